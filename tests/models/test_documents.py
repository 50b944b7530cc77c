import json
import shutil

import pytest
from lookups import get_agent_prompts, script_replies

from deadpan import Detector
from deadpan.arbiters.base import PassThroughArbiter
from deadpan.errors import DeadpanError
from deadpan.methods import build_method
from deadpan.models.persistence import load_model, save_model
from deadpan.pipeline.specs import build_part_spec
from deadpan.workspace import TEMPLATE_DIRECTORY

STAGES = ("keywords", "retrieve", "score", "train")


@pytest.fixture
def file_settings(tmp_path):
    """Return settings that name a glossary, and demonstrations for the dataset `tickets`."""
    (tmp_path / "prompts").symlink_to(TEMPLATE_DIRECTORY / "prompts")
    (tmp_path / "slang.csv").write_text("word,definition\nbluebird,Our billing app.\n")
    (tmp_path / "own.yaml").write_text("- {text: OWN EXAMPLE, reflection: {}, sarcastic: true}")
    return {"search": {"path": tmp_path / "slang.csv"}, "examples": {"datasets": {"tickets": tmp_path / "own.yaml"}}}


def test_moved_model_includes_its_glossary_and_demonstrations(server, file_settings, tmp_path):
    method = server.build_method("pmp_wg_fs", **file_settings)
    save_model(
        tmp_path / "model", "pmp_wg_fs", method, PassThroughArbiter(), TEMPLATE_DIRECTORY / "prompts", dataset="tickets"
    )
    for name in ("slang.csv", "own.yaml"):
        (tmp_path / name).unlink()
    server.script = script_replies(knowledge_unknown={"words": ["bluebird"]})
    (verdict,) = Detector.load(shutil.move(tmp_path / "model", tmp_path / "moved")).detect(["bluebird is down"])
    assert verdict.error is None
    assert (
        "Our billing app." in get_agent_prompts(server, "knowledge_define")[0]
        and "OWN EXAMPLE" in get_agent_prompts(server, "pmp_reflect")[0]
    )


def test_model_omits_an_unused_glossary(server, tmp_path):
    save_model(
        tmp_path / "model", "pmp", server.build_method("pmp"), PassThroughArbiter(), TEMPLATE_DIRECTORY / "prompts"
    )
    assert not (tmp_path / "model/documents").exists()


def test_model_cannot_read_files_outside_its_directory(server, file_settings, tmp_path):
    save_model(
        tmp_path / "model",
        "pmp_wg",
        server.build_method("pmp_wg"),
        PassThroughArbiter(),
        TEMPLATE_DIRECTORY / "prompts",
    )
    description = json.loads((tmp_path / "model/model.json").read_text())
    description["settings"]["search"]["path"] = "../slang.csv"
    (tmp_path / "model/model.json").write_text(json.dumps(description))
    with pytest.raises(DeadpanError, match="outside it"):
        load_model(tmp_path / "model")


@pytest.mark.parametrize(
    ("settings", "dataset", "edited_name", "expected_stages"),
    [
        ({"method": "pmp_wg_fs"}, "tickets", "slang.csv", ["retrieve", "train"]),
        ({"method": "pmp_wg_fs"}, "tickets", "own.yaml", ["score", "train"]),
        ({"method": "pmp_wg_fs"}, "other", "own.yaml", []),
        ({"method": "pmp_wl_fs"}, "tickets", "slang.csv", []),
        ({"method": "sevade"}, "tickets", "slang.csv", ["score", "train"]),
        ({"method": "sevade", "lookup": False}, "tickets", "slang.csv", []),
        ({"method": "coc", "keywords": "glossary"}, "tickets", "slang.csv", ["keywords", "retrieve", "train"]),
    ],
)
def test_edited_document_invalidates_only_its_readers(
    file_settings, tmp_path, settings, dataset, edited_name, expected_stages
):
    method = build_method(
        settings | (file_settings if "pmp" in settings["method"] else {"search": file_settings["search"]})
    )
    original_specs = {stage: build_part_spec(stage, method, dataset) for stage in STAGES}
    (tmp_path / edited_name).write_text("edited")
    assert [
        stage for stage in STAGES if build_part_spec(stage, method, dataset) != original_specs[stage]
    ] == expected_stages
