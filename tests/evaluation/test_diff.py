"""Test `deadpan diff` on stored predictions, model directories and revisions."""

import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner
from studies import make_labelled_texts, train_methods, write_dataset
from workspaces import read_csv, write_csv

from deadpan.cli.diff import diff
from deadpan.data.records import write_records
from deadpan.data.trace import Trace
from deadpan.errors import DeadpanError
from deadpan.pipeline.dvc import run_dvc
from deadpan.pipeline.paths import get_rows_path
from deadpan.settings import load_settings
from deadpan.workspace import TEMPLATE_DIRECTORY

TEXTS = make_labelled_texts(80)


def create_workspace(methods, datasets="d"):
    (TEMPLATE_DIRECTORY / "prompts").copy("prompts")
    Path("dvc.yaml").write_text("stages: {}\n")
    Path("params.yaml").write_text(f"datasets: [{datasets}]\nmethods: [{methods}]\n")
    return load_settings()


def store_predictions(settings, texts, wrong_texts_by_method):
    """Store predictions that are wrong on the given texts."""

    def make_trace(index, method, repeat):
        is_wrong = texts[index] in wrong_texts_by_method[method]
        reason = f"{method} is {'wrong' if is_wrong else 'right'}\x1b[2J"
        return Trace(verdict=(index % 2 == 0) != is_wrong, rationales={"verdict": reason})

    train_methods(settings, {"d": write_dataset("d", texts, 1)}, make_trace)


def run_diff(*arguments):
    return CliRunner().invoke(diff, arguments, catch_exceptions=False).output


def get_metric_cells(output, title):
    [line] = [line for line in output.splitlines() if line.strip().startswith(title)]
    return line.split()[1:]


def run_git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True, text=True).stdout.strip()


def test_two_methods_are_compared_with_paired_intervals_and_both_rationales(monkeypatch):
    settings = create_workspace("zero_shot, coc")
    store_predictions(settings, TEXTS, {"zero_shot": TEXTS[:20], "coc": TEXTS[18:22]})
    monkeypatch.chdir("data")
    output = run_diff("zero_shot", "coc", "--output", "changes.csv", "--limit", "1")
    assert "B fixed 18 and broke 2 of the rows. The change of +0.200 in macro-F1 is significant" in output
    before, after, change, low, high = get_metric_cells(output, "Accuracy")
    assert (before, after, change) == ("0.750", "0.950", "+0.200")
    assert (float(low.strip("[,")), float(high.strip("]"))) == pytest.approx((0.1, 0.3), abs=0.02)
    assert "Broken (1 of 2)\n  20, labelled sarcastic: yeah right number 20" in output
    assert "B: sincere, P(sarcasm) 0.00. coc is wrong" in output
    assert "\x1b" not in output
    records = read_csv("data/changes.csv")
    assert [record["change"] for record in records] == ["fixed"] * 18 + ["broken"] * 2
    assert (records[0]["a_reason"][:18], records[0]["b_reason"][:12]) == ("zero_shot is wrong", "coc is right")


def test_revisions_and_experiments_are_read_from_the_dvc_cache_and_matched_by_text():
    settings = create_workspace("zero_shot")
    run_git("init")
    run_git("commit", "--allow-empty", "-m", "empty")
    store_predictions(settings, TEXTS, {"zero_shot": TEXTS[:10]})
    run_dvc("init")
    Path("dvc.yaml").write_text("stages: {train: {cmd: exit, outs: [data/rows/d, data/predictions/d/zero_shot]}}")
    run_dvc("commit", "--force")
    run_git("add", "-A")
    run_git("commit", "-m", "first")
    commit = run_git("rev-parse", "HEAD")
    run_git("update-ref", f"refs/exps/{commit[:2]}/{commit[2:]}/trial", commit)
    store_predictions(settings, ["new", "newer", *TEXTS], {"zero_shot": TEXTS[:4]})  # renumbers every row

    output = run_diff("trial", "workspace")
    assert "B fixed 6 and broke 0 of the rows." in output
    assert "2 rows that only B has are left out." in output
    with pytest.raises(DeadpanError, match="dvc.lock must record zero_shot on d"):
        run_diff("HEAD~1", "zero_shot")


def test_model_directories_are_compared_on_test_rows_or_on_a_file():
    settings = create_workspace("majority, tfidf")
    train_methods(settings, {"d": write_dataset("d", TEXTS)})
    Path("models/d/majority").copy("earlier")
    assert get_metric_cells(run_diff("earlier", "models/d/tfidf"), "Accuracy")[:3] == ["0.500", "1.000", "+0.500"]
    write_csv("held_out.csv", [{"body": "yeah right", "gold": 1}, {"body": "thank you", "gold": 0}])
    options = ["--input", "held_out.csv", "--text-column", "body", "--label-column", "gold"]
    assert "2 test rows" in run_diff("earlier", "models/d/tfidf", *options)
    assert "'tfidf' has no model.json" in run_diff("earlier", "tfidf", *options)
    assert "must not be the --input file" in run_diff("earlier", "earlier", *options, "--output", "held_out.csv")


def test_model_is_not_tested_on_its_training_rows():
    settings = create_workspace("tfidf", "d, other")
    rows = write_dataset("d", TEXTS)
    train_methods(settings, {"d": rows, "other": write_dataset("other", make_labelled_texts(100))})
    assert "10 rows that only B has" in run_diff("models/other/tfidf", "tfidf", "--dataset", "d")

    write_records(get_rows_path("d"), [row.model_copy(update={"fold": int(row.example.id) % 5}) for row in rows])
    train_methods(settings, {"d": [row.model_copy(update={"fold": 0}) for row in rows]})
    Path("models/d/tfidf").copy("earlier")
    with pytest.raises(DeadpanError, match="d is cross-validated"):
        run_diff("earlier", "tfidf", "--dataset", "d")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tfdif", "majority"], r"'tfdif' is not a method with predictions \(majority, tfidf\)"),
        (["tfidf", "majority"], "tfidf has no predictions on d"),
        (["workspace", "workspace"], "Give --method"),
    ],
)
def test_unresolvable_operand_is_named(arguments, message):
    create_workspace("majority, tfidf")
    with pytest.raises(DeadpanError, match=message):
        run_diff(*arguments)
