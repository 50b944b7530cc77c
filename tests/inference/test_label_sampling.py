from collections import Counter
from pathlib import Path

import pytest
from click.testing import CliRunner
from ruamel.yaml import YAML
from workspaces import read_csv, write_csv

from deadpan import Detector
from deadpan.cli import main
from deadpan.data.datasets import load_dataset
from deadpan.data.settings import IngestSettings, SourceSettings
from deadpan.errors import DeadpanError
from deadpan.inference import label_sampling
from deadpan.inference.input_file import InputFile
from deadpan.inference.label_sampling import sample_rows_to_label


def build_text(number):
    punctuation = {0: "!", 1: "?"}.get(number % 50, ".")
    return f"This is ticket {number}{punctuation}"


@pytest.fixture
def input_file():
    rows = [{"id": f"T{index:04}", "body": build_text(index % 3000)} for index in range(3500)]
    return InputFile(write_csv("in.csv", rows))


def test_training_rows_are_likely_or_uncertain_and_test_rows_are_representative(marker, input_file):
    result = sample_rows_to_label(marker, input_file, Path("label.csv"), row_count=160, random_count=100)
    rows = read_csv("label.csv")
    counts = Counter((row["split"], row["body"][-1]) for row in rows)
    assert (result.train_count, result.test_count) == (60, 100)
    assert (counts["train", "!"], counts["train", "?"]) == (30, 30)
    assert counts["test", "."] > 90
    assert len({row["body"] for row in rows}) == 160
    assert list(rows[0]) == ["id", "body", "row", "split", "label"]
    assert all(row["id"] == f"T{int(row['row']) - 1:04}" for row in rows)


def test_selection_does_not_depend_on_pruning(marker, input_file, monkeypatch):
    sample_rows_to_label(marker, input_file, Path("first.csv"), row_count=90, random_count=30)
    monkeypatch.setattr(label_sampling, "PRUNING_INTERVAL", 77)
    sample_rows_to_label(marker, input_file, Path("second.csv"), row_count=90, random_count=30)
    assert read_csv("first.csv") == read_csv("second.csv")


def test_existing_output_is_not_replaced(marker, input_file):
    Path("label.csv").write_text("labels")
    with pytest.raises(DeadpanError, match="may contain labels"):
        sample_rows_to_label(marker, input_file, Path("label.csv"), row_count=10, random_count=3)


def test_printed_settings_read_the_labelled_file_with_its_split_and_context(marker, monkeypatch):
    monkeypatch.setattr(Detector, "load", lambda _, **settings: marker)
    write_csv("in.csv", [{"thread": index % 40, "label": "billing", "said": build_text(index)} for index in range(200)])
    options = ["--rows", "30", "--text-column", "said", "--conversation-column", "thread"]
    result = CliRunner().invoke(main, ["pick", "in.csv", "--output", str(Path("picked.csv").absolute()), *options])
    source = SourceSettings(**YAML().load(result.stdout.split("\n\n")[1])["sources"]["mine"])
    picked_rows = read_csv("picked.csv")
    write_csv("picked.csv", [row | {source.label: "yes"} for row in picked_rows])

    rows, _ = load_dataset("mine", {"mine": source}, IngestSettings(), ())
    assert [(row.example.text, row.split) for row in rows] == [(row["said"], row["split"]) for row in picked_rows]
    assert [len(row.example.context) for row in rows] == [(int(row["row"]) - 1) // 40 for row in picked_rows]
    assert Counter(row.split for row in rows) == {"train": 20, "test": 10}
    assert len({(row.meta["thread"], row.split) for row in rows}) == len({row.meta["thread"] for row in rows})
