"""A variant's `prompts` setting, and the templates that a saved model includes."""

import shutil
from pathlib import Path

import pytest
from scripted import get_request_text

from deadpan import DeadpanError, Detector
from deadpan.pipeline.preflight import run_preflight_checks
from deadpan.settings import load_settings
from deadpan.stages.features import compute_features
from deadpan.stages.train import train_model

TERSE_PROMPT = '{% block system %}Be terse.{% endblock %}{% block user %}{% include "extra/text.jinja" %}{% endblock %}'


def write_file(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(content)


def count_terse_requests(server):
    return sum("Be terse." in get_request_text(request) for request in server.requests)


@pytest.fixture
def terse_project(project):
    project.enter_workspace()
    write_file("prompts-terse/pmp/reflect.jinja", TERSE_PROMPT)
    write_file("prompts/extra/text.jinja", "{{ example.text }}")
    project.set_parameters(methods=["pmp", "terse"], variants={"terse": {"method": "pmp", "prompts": "prompts-terse"}})
    return project


def test_variant_pays_only_for_the_overridden_prompt(terse_project, server):
    terse_project.score_experiments()

    assert server.call_counts == {"pmp_analyse": 10, "pmp_reflect": 20}
    assert count_terse_requests(server) == 10


@pytest.mark.parametrize("path", ["prompts-terse/pmp/reflect.jinja", "prompts/pmp/analyse.jinja"])
def test_text_outside_the_blocks_is_refused_before_any_call(terse_project, path):
    prompt = Path(path).read_text()
    write_file(path, "{# A comment #}\n" + prompt)
    run_preflight_checks(load_settings())

    write_file(path, "Be brief.\n" + prompt)
    with pytest.raises(DeadpanError, match=f"{path}, near line 1: text outside"):
        run_preflight_checks(load_settings())


def test_saved_model_includes_its_overrides_and_included_templates(terse_project, server, tmp_path, monkeypatch):
    terse_project.score_experiments()
    compute_features("mine", "terse")
    train_model("mine", "terse")
    model_directory = shutil.move("models/mine/terse", tmp_path / "moved")
    shutil.rmtree("prompts")
    shutil.rmtree("prompts-terse")
    monkeypatch.chdir(tmp_path)
    server.requests.clear()

    [verdict] = Detector.load(model_directory).detect(["Oh good, a text that is new."])

    assert verdict.error is None
    assert count_terse_requests(server) == 1


def test_fingerprint_changes_with_an_override(terse_project):
    original_fingerprint = Detector.from_method("terse").model.compute_fingerprint()
    terse_project.edit_file("prompts-terse/pmp/reflect.jinja", "terse", "brief")

    assert Detector.from_method("terse").model.compute_fingerprint() != original_fingerprint


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("other/pmp/reflet.jinja", "overrides nothing"),
        ("other/reflect.jinja", "overrides nothing"),
        ("other/wmsar/norm.jinja", "no file that this method loads"),
        ("misspelt/pmp/reflect.jinja", "no file that this method loads"),
    ],
)
def test_override_without_effect_is_rejected(terse_project, path, message):
    write_file(path, TERSE_PROMPT)
    terse_project.set_parameters(variants={"terse": {"method": "pmp", "prompts": "other"}})

    with pytest.raises(DeadpanError, match=message):
        load_settings().build_method("terse")
