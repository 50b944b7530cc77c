"""Methods from a workspace's methods/ directory and from installed packages."""

import json
import shutil
from pathlib import Path

import pytest
from extensions import write_example_method

from deadpan import DeadpanError, Detector
from deadpan.methods.plugins import find_entry_points
from deadpan.settings import load_settings
from deadpan.stages.features import compute_features
from deadpan.stages.train import train_model

METHOD_SOURCE = "from deadpan import Method\n\nclass Mine(Method):\n    level: int = 1\n"


@pytest.fixture
def extended_project(project):
    write_example_method(project.path)
    project.set_parameters(methods=["restate"])
    project.enter_workspace()
    return project


@pytest.fixture
def trained_model(extended_project):
    extended_project.score_experiments()
    compute_features("mine", "restate")
    train_model("mine", "restate")
    return extended_project.path / "models/mine/restate"


@pytest.fixture
def installed_package(tmp_path, monkeypatch):
    metadata_directory = tmp_path / "site/sample_plugin-1.dist-info"
    metadata_directory.mkdir(parents=True)
    (metadata_directory / "METADATA").write_text("Name: sample-plugin\nVersion: 1\n")
    entries = "[deadpan.methods]\npackaged = sample_plugin:Mine\nmissing = sample_plugin:Absent\n"
    (metadata_directory / "entry_points.txt").write_text(entries)
    (tmp_path / "site/sample_plugin.py").write_text(METHOD_SOURCE)
    monkeypatch.syspath_prepend(tmp_path / "site")
    find_entry_points.cache_clear()
    yield
    find_entry_points.cache_clear()


def test_documented_method_works_in_detect(extended_project, server):
    verdict = json.loads(extended_project.run_deadpan("detect", "Oh good, more rain.", "--method", "restate", "--json"))

    assert server.call_counts == {"restate_bluntly": 1, "restate_compare": 1}
    assert verdict["rationales"]["meaning"] in server.requests[1]["messages"][1]["content"]


def test_model_of_a_workspace_method_loads_in_that_workspace(trained_model):
    [verdict] = Detector.load(trained_model).detect(["Oh good, more rain."])

    assert verdict.error is None
    assert "meaning" in verdict.rationales


@pytest.mark.parametrize("run_inside_model", [False, True])
def test_code_in_a_model_directory_is_never_imported(trained_model, tmp_path, monkeypatch, run_inside_model):
    model_directory = Path(shutil.copytree(trained_model, tmp_path / "received"))
    (model_directory / "methods").mkdir()
    (model_directory / "methods/restate.py").write_text(f"open({str(tmp_path / 'imported')!r}, 'w')")
    (model_directory / "params.yaml").touch()
    (model_directory / "dvc.yaml").touch()
    monkeypatch.chdir(model_directory if run_inside_model else tmp_path)

    with pytest.raises(DeadpanError, match="contains Python methods" if run_inside_model else "Unknown method"):
        Detector.load(model_directory)
    assert not (tmp_path / "imported").exists()


def test_workspace_method_reads_its_section_and_imports_helpers(extended_project):
    Path("methods/_base.py").write_text(METHOD_SOURCE)
    Path("methods/derived.py").write_text("from ._base import Mine\n\nclass Derived(Mine):\n    pass\n")
    extended_project.set_parameters(derived={"level": 3})

    assert load_settings().build_method("derived").level == 3


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("mine", "value = 1", "one subclass of deadpan.Method, found 0"),
        ("mine", METHOD_SOURCE + "class Other(Method): ...", "found 2"),
        ("mine", "\nimport absent_module", r"mine.py, line 2: ModuleNotFoundError"),
        ("mine", "def broken(:", r"SyntaxError.*line 1"),
        ("tfidf", METHOD_SOURCE, "name of a built-in method"),
    ],
)
def test_invalid_method_file_is_reported(extended_project, name, source, message):
    Path(f"methods/{name}.py").write_text(source)

    with pytest.raises(DeadpanError, match=message):
        load_settings().build_method(name)


def test_entry_point_registers_a_method_with_its_section(extended_project, installed_package):
    extended_project.set_parameters(packaged={"level": 2})
    settings = load_settings()

    assert settings.build_method("packaged").level == 2
    with pytest.raises(DeadpanError, match="entry point `missing = sample_plugin:Absent`"):
        settings.build_method("missing")
