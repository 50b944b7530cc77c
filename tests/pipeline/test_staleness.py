"""Editing one input changes the specs of exactly the stages that read it. DVC reruns a stage when its spec changes."""

import random
from pathlib import Path

import pytest
from extensions import write_example_method
from jinja2 import FileSystemLoader
from scripted import run_method

from deadpan import hashing
from deadpan.methods.base import list_prompt_directories
from deadpan.methods.templates import find_templates
from deadpan.pipeline.specs import build_all_specs
from deadpan.pipeline.status import get_stage_name
from deadpan.settings import load_settings
from deadpan.workspace import PACKAGE_DIRECTORY, TEMPLATE_DIRECTORY

METHOD_NAMES = ["tfidf", "coc", "terse", "pmp_wg", "restate", "tagged"]
ALL_STAGES = "keywords retrieve score features train"


def name_stages(stages, *methods):
    return {f"{stage}@mine-{method}" for stage in stages.split() for method in methods}


# For each file, the stages that read it.
READERS_BY_FILE = {
    "data/mine.csv": {"ingest@mine"},
    "data/sample.csv": set(),
    "data/glossary.csv": name_stages("retrieve train", "pmp_wg", "tagged"),
    "prompts/coc/contrast.jinja": name_stages("score train", "coc"),
    "prompts-terse/coc/contrast.jinja": name_stages("score train", "terse"),
    "prompts/extra/first.jinja": name_stages("score train", "coc"),
    "prompts/extra/second.jinja": name_stages("score train", "coc"),
    "prompts/extra/unused.jinja": set(),
    "prompts/wmsar/norm.jinja": set(),
    "prompts/pmp/id/reflect.jinja": name_stages("score train", "pmp_wg"),
    "prompts/knowledge/word.jinja": name_stages("keywords retrieve train", "pmp_wg"),
    "prompts/restate/compare.jinja": name_stages("score train", "restate"),
    "methods/restate.py": name_stages("score features train", "restate"),
    "methods/_helper.py": name_stages("score features train", "restate"),
    "methods/unlisted.py": set(),
    "tagger/model.safetensors": name_stages("keywords score train", "tagged"),
    "tasks/train.py": name_stages("train", *METHOD_NAMES),
    "tasks/quality.py": {"quality@mine"},
    "flows/reproduce.py": set(),
}
READERS_BY_SETTING = [
    (lambda number: {"run": {"concurrency": number}}, set()),
    (lambda number: {"tfidf": {"arbiter": {"c": number}}}, name_stages("train", "tfidf")),
    (lambda number: {"wmsar": {"llm": {"model": f"m{number}"}}}, set()),
    (lambda number: {"coc": {"llm": {"model": f"m{number}"}}}, name_stages("score features train", "coc", "terse")),
    (lambda number: {"quality": {"acknowledge": {"mine": [f"cue{number}"]}}}, {"quality@mine"}),
]


def append_text(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    with Path(name).open("a") as file:
        file.write(text)


def build_specs():
    return {get_stage_name(path): spec for path, spec in build_all_specs(load_settings()).items()}


def find_changed_stages(old_specs, new_specs):
    return {stage for stage in new_specs if new_specs[stage] != old_specs[stage]}


@pytest.fixture
def varied_project(project):
    project.enter_workspace()
    write_example_method(project.path)
    for name in READERS_BY_FILE:
        append_text(name, "")
    append_text("methods/restate.py", "from . import _helper\n")
    append_text("prompts-terse/coc/contrast.jinja", "{% block system %}{% endblock %}{% block user %}{% endblock %}")
    append_text("prompts/coc/contrast.jinja", '{% include "extra/first.jinja" %}')
    append_text("prompts/extra/first.jinja", '{% import "extra/second.jinja" as macros %}')
    variants = {
        "terse": {"method": "coc", "prompts": "prompts-terse"},
        "tagged": {"method": "majority", "keywords": "tagger", "tagger": "tagger"},
    }
    project.set_parameters(methods=METHOD_NAMES, variants=variants)
    return project


def test_each_edit_in_a_random_sequence_invalidates_exactly_its_readers(varied_project):
    edits = [*READERS_BY_FILE.items(), *READERS_BY_SETTING]
    random.Random(0).shuffle(edits)
    specs = build_specs()
    for number, (edit, expected_stages) in enumerate(edits, start=2):
        if isinstance(edit, str):
            append_text(edit, "\n")
        else:
            varied_project.set_parameters(**edit(number))
        previous_specs, specs = specs, build_specs()
        assert find_changed_stages(previous_specs, specs) == expected_stages, edit


@pytest.mark.parametrize(
    ("module", "expected_stages"),
    [
        (
            "llm/client/rate_limiter.py",
            name_stages("score", "coc", "terse", "pmp_wg", "restate")
            | name_stages("keywords retrieve", "pmp_wg", "tagged"),
        ),
        ("methods/pmp.py", name_stages(ALL_STAGES, "pmp_wg")),
        ("stages/features.py", name_stages("features", *METHOD_NAMES)),
        ("evaluation/statistics.py", {"evaluate"}),
        ("server/app.py", set()),
    ],
)
def test_library_edit_invalidates_exactly_its_importers(varied_project, monkeypatch, module, expected_stages):
    specs = build_specs()
    edited_path = PACKAGE_DIRECTORY / module
    assert edited_path.is_file()
    compute_sha256 = hashing.compute_sha256
    monkeypatch.setattr(hashing, "compute_sha256", lambda path: "new" if path == edited_path else compute_sha256(path))

    assert find_changed_stages(specs, build_specs()) == expected_stages


def test_template_with_a_computed_name_makes_every_prompt_an_input(varied_project):
    append_text("prompts/coc/contrast.jinja", '{% include "extra/" ~ example.language ~ ".jinja" %}')
    specs = build_specs()
    append_text("prompts/extra/en.jinja", "New")

    assert find_changed_stages(specs, build_specs()) == name_stages("score train", "coc")


def test_every_template_that_a_built_in_method_loads_is_tracked(server, monkeypatch):
    loaded_names = set()
    get_source = FileSystemLoader.get_source

    def record_source(loader, environment, name):
        source = get_source(loader, environment, name)
        loaded_names.add(name)
        return source

    monkeypatch.setattr(FileSystemLoader, "get_source", record_source)
    for name in ("wmsar", "sevade", "pmp_wg_fs", "goc", "boc", "caf_i", "pragcot", "mm_icl"):
        method = server.build_method(name)
        loaded_names.clear()
        run_method(method, ["Oh good, more rain."])
        assert loaded_names, name
        assert loaded_names <= find_templates(list_prompt_directories(method), [TEMPLATE_DIRECTORY / "prompts"]).keys()
