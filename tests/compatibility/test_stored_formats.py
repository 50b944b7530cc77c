"""Open each version 1 format as release 0.1.0 wrote it, and compare the values with those recorded then."""

import json
import shutil
import subprocess
from pathlib import Path
from pkgutil import resolve_name

import pytest

from deadpan import Detector
from deadpan.inference.inbox import Inbox, Receipt
from deadpan.pipeline.traces import read_traces

EXPECTED = json.loads(Path(__file__).with_name("expected_values.json").read_text())
# The encoders of `local` run in reduced precision, whose rounding depends on the processor.
ENCODER_TOLERANCE = 0.03


def assert_verdicts_match(detector, expected_verdicts, tolerance=1e-4):
    verdicts = detector.detect(EXPECTED["texts"], EXPECTED["contexts"])
    assert [verdict.error for verdict in verdicts] == [None] * len(expected_verdicts)
    assert [verdict.sarcastic for verdict in verdicts] == [expected["sarcastic"] for expected in expected_verdicts]
    expected_probabilities = [expected["probability"] for expected in expected_verdicts]
    assert [verdict.probability for verdict in verdicts] == pytest.approx(expected_probabilities, abs=tolerance)


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_model_gives_its_recorded_verdicts(name, released_workspace, server):
    tolerance = ENCODER_TOLERANCE if name.startswith("local") else 1e-4
    assert_verdicts_match(Detector.load(f"models/tickets/{name}"), EXPECTED["models"][name], tolerance)
    assert server.requests == []


def test_local_model_counts_every_occurrence_of_a_phrase(released_workspace):
    phrases = Detector.load("models/tickets/local").model.arbiter.roles.phrases
    _, values = phrases.compute_features(phrases.hashes[:1].repeat(4))
    assert values == pytest.approx([0.5] * 4)


@pytest.mark.parametrize("variant", EXPECTED["hosted"])
def test_call_cache_answers_for_hosted_providers(variant, released_workspace):
    """No API key is set, so a cache miss raises an error before any connection is opened."""
    assert_verdicts_match(Detector.from_method(variant), EXPECTED["hosted"][variant])


def test_call_cache_replays_a_stored_failure(released_workspace, server):
    [verdict] = Detector.from_method("zero_shot").detect(["The model declined to read this message."])
    assert "refused" in verdict.error
    assert server.requests == []


def test_pack_fills_an_empty_cache(released_workspace, run_deadpan):
    shutil.rmtree(".deadpan")
    subprocess.run(["git", "init", "--quiet"], check=True)

    run_deadpan("cache", "pull")

    statistics = run_deadpan("cache", "stats")
    [wmsar_line] = [line for line in statistics.splitlines() if "wmsar" in line]
    assert {f"{total:,}" for total in EXPECTED["pack_totals"]} <= set(wmsar_line.split())


@pytest.mark.parametrize("name", EXPECTED["traces"])
def test_traces_keep_their_values(name, released_workspace):
    traces = list(read_traces(Path("data/traces/tickets", name), True))

    expected = EXPECTED["traces"][name]
    assert len(traces) == expected["row_count"]
    assert traces[0].model_dump(mode="json", include=set(expected["first"])) == expected["first"]
    assert traces[0].usage.model_dump(include=set(expected["usage"])) == expected["usage"]
    assert (None if traces[0].states is None else len(traces[0].states)) == expected["state_size"]


def test_inbox_receipt_marks_its_file_as_done(released_workspace):
    inbox = Inbox(Path("inbox"), Path("outbox"), 0)

    assert inbox.list_pending_files() == []
    receipt = Receipt.model_validate_json(Path("outbox/monday.csv/receipt.json").read_bytes())
    assert receipt.model_dump(mode="json")["tally"]["signals"]["probability"] == pytest.approx(
        EXPECTED["receipt_moments"]
    )

    shutil.copy("inbox/monday.csv", "inbox/tuesday.csv")
    assert inbox.list_pending_files() == [Path("inbox/tuesday.csv")]


@pytest.mark.parametrize(
    "documented_path",
    [
        "deadpan.data.example:Example",
        "deadpan.data.trace:Trace",
        *(f"deadpan.llm.agents:{name}" for name in ("Agent", "Agents", "Phrase", "Reply", "gather")),
        "deadpan.methods.base:Method",
        "deadpan.methods.replies:Judgment",
        "deadpan.methods.replies:decided",
    ],
)
def test_import_path_documented_by_the_release_resolves(documented_path):
    assert resolve_name(documented_path) is not None
