"""Saving and loading a model directory."""

import errno

import numpy as np
import pytest
from safetensors.numpy import save_file

from deadpan.arbiters.base import PassThroughArbiter, TrainingSet
from deadpan.data.example import Example
from deadpan.data.trace import Case
from deadpan.errors import DeadpanError
from deadpan.methods import build_method
from deadpan.models.persistence import load_model, save_model
from deadpan.stages.features import compute_features
from deadpan.stages.train import train_model


@pytest.fixture
def model_directory(tmp_path):
    method = build_method({"method": "tfidf"})
    cases = [Case(Example(id=str(index), text="so great" if index % 2 else "thank you")) for index in range(40)]
    arbiter = method.fit(TrainingSet(cases, np.arange(40) % 2 == 1, np.arange(40)))
    save_model(tmp_path / "model", "tfidf", method, arbiter, tmp_path / "prompts")
    return tmp_path / "model"


@pytest.mark.parametrize("retained_share", [0, 0.5, 0.9])
@pytest.mark.parametrize("pattern", ["model.json", "*.safetensors"])
def test_truncated_file_is_named(model_directory, pattern, retained_share):
    path = next(model_directory.glob(pattern))
    content = path.read_bytes()
    path.write_bytes(content[: int(len(content) * retained_share)])

    with pytest.raises(DeadpanError, match=f"{path.name} is truncated or corrupt.*dvc repro"):
        load_model(model_directory)


def test_missing_file_is_named(model_directory):
    path = next(model_directory.glob("*.safetensors"))
    path.unlink()

    with pytest.raises(DeadpanError, match=f"{path.name}.*dvc repro"):
        load_model(model_directory)


def raise_disk_full(directory):
    raise OSError(errno.ENOSPC, "No space left on device")


def fail_in_safetensors(directory):
    save_file({"weights": np.zeros(1)}, directory / "absent/weights.safetensors")


@pytest.mark.parametrize("save_arbiter", [raise_disk_full, fail_in_safetensors])
def test_failed_write_names_the_remedy_and_leaves_no_loadable_model(model_directory, monkeypatch, save_arbiter):
    monkeypatch.setattr(PassThroughArbiter, "save", staticmethod(save_arbiter))

    with pytest.raises(DeadpanError, match="free disk space"):
        save_model(model_directory, "tfidf", build_method({"method": "tfidf"}), PassThroughArbiter(), model_directory)
    with pytest.raises(DeadpanError, match="has no model.json"):
        load_model(model_directory)


def test_model_records_the_genre_and_label_definition_of_its_dataset(project):
    source = {"path": "data/mine.csv", "genre": "ticket", "label_definition": "Any verbal irony."}
    project.set_parameters(methods=["majority"], sources={"mine": source})
    project.score_experiments()
    compute_features("mine", "majority")
    train_model("mine", "majority")

    model = load_model(project.path / "models/mine/majority")

    assert (model.genre, model.label_definition) == ("ticket", "Any verbal irony.")
