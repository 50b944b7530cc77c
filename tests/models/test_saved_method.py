import shutil
from pathlib import Path

import numpy as np
import pytest
from scripted import get_request_text, run_method
from workspaces import read_sample_rows

from deadpan import Detector
from deadpan.arbiters.base import TrainingSet
from deadpan.data.example import Example
from deadpan.data.trace import Case
from deadpan.errors import DeadpanError
from deadpan.methods import build_method
from deadpan.methods.cases import assemble_cases
from deadpan.models.persistence import Model, save_model
from deadpan.pipeline.specs import build_part_spec
from deadpan.workspace import TEMPLATE_DIRECTORY

PROMPTS_DIRECTORY = TEMPLATE_DIRECTORY / "prompts"
ROWS = read_sample_rows(50)
TEST_TEXTS = [row["text"] for row in ROWS[40:]]


def train_model(method, directory):
    """Train `method` on 40 rows of the sample, and save it to `directory`."""
    examples = [Example(id=str(index), text=row["text"]) for index, row in enumerate(ROWS[:40])]
    cases_by_part = {}
    for name, part in method.get_parts("trained").items():
        traces = run_method(part, examples)
        cases_by_part[name] = list(map(Case, examples, traces, map(part.features, traces), strict=True))
    labels = np.array([row["label"] == "1" for row in ROWS[:40]])
    arbiter = method.fit(TrainingSet(assemble_cases("trained", cases_by_part), labels, np.arange(40)))
    save_model(directory, "trained", method, arbiter, PROMPTS_DIRECTORY)


def build_saved_detector(directory):
    method = build_method({"method": "saved", "model": directory})
    return Detector(Model("last_month", method, method.load(Path()), PROMPTS_DIRECTORY))


@pytest.fixture(params=["tfidf", "wmsar", "fusion"])
def model_directory(request, server, tmp_path):
    members = {"tfidf": {"method": "tfidf"}, "zero_shot": server.build_method("zero_shot")}
    settings = {"members": members, "escalate": 0.5} if request.param == "fusion" else {}
    train_model(server.build_method(request.param, **settings), tmp_path / "kept")
    return tmp_path / "kept"


def test_saved_gives_the_models_verdicts_with_the_same_requests(server, model_directory):
    expected = Detector.load(model_directory).detect(TEST_TEXTS)
    request_count = len(server.requests)
    assert build_saved_detector(model_directory).detect(TEST_TEXTS) == expected
    assert len(server.requests) == request_count


def test_model_saved_from_saved_is_self_contained(model_directory, tmp_path):
    detector = build_saved_detector(model_directory)
    expected = detector.detect(TEST_TEXTS)
    save_model(tmp_path / "copy", "last_month", detector.model.method, detector.model.arbiter, PROMPTS_DIRECTORY)
    shutil.rmtree(model_directory)
    assert Detector.load(tmp_path / "copy").detect(TEST_TEXTS) == expected


def test_saved_uses_the_models_prompts_and_not_the_workspaces(server, tmp_path):
    train_model(server.build_method("zero_shot"), tmp_path / "kept")
    prompt_path = tmp_path / "kept/prompts/zero_shot/ask.jinja"
    prompt_path.write_text(prompt_path.read_text().replace("Say whether", "OLD PROMPT"))
    build_saved_detector(tmp_path / "kept").detect(TEST_TEXTS[:1])
    assert "OLD PROMPT" in get_request_text(server.requests[-1])


def test_replacing_the_model_changes_the_train_spec(tmp_path):
    def build_spec():
        return build_part_spec("train", build_method({"method": "saved", "model": tmp_path / "kept"}), "sample")

    train_model(build_method({"method": "tfidf"}), tmp_path / "kept")
    old_spec = build_spec()
    train_model(build_method({"method": "tfidf", "arbiter": {"c": 9}}), tmp_path / "kept")
    assert build_spec() != old_spec


def test_saved_llm_model_is_refused_as_a_fusion_member(server, tmp_path):
    train_model(server.build_method("zero_shot"), tmp_path / "kept")
    members = {"tfidf": {"method": "tfidf"}, "old": {"method": "saved", "model": tmp_path / "kept"}}
    with pytest.raises(DeadpanError, match="member of a fusion"):
        train_model(build_method({"method": "fusion", "members": members}), tmp_path / "fused")


def test_missing_directory_is_reported(tmp_path):
    with pytest.raises(DeadpanError, match="has no model.json"):
        build_saved_detector(tmp_path / "missing")
