import json
from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from scripted import build_error_response, build_refusal_response
from table_files import write_file
from workspaces import read_csv

from deadpan import Detector
from deadpan.errors import DeadpanError
from deadpan.inference.inbox import Inbox
from deadpan.jobs.inbox import score_pending_files
from deadpan.jobs.options import add_inbox_options


@pytest.fixture
def inbox():
    return Inbox(Path("in"), Path("out"), settle_seconds=0)


def add_file(name, *texts):
    return write_file(f"in/{name}", "\n".join(["text", *texts]))


def read_rejected_file(name):
    [path] = Path("in/rejected").glob(f"*/{name}")
    return path.read_bytes()


def test_file_is_scored_once_until_its_content_changes(inbox, marker):
    inbox.score_file(add_file("a.csv", "Great!"), marker)
    add_file("a.csv", "Great!")
    assert inbox.list_pending_files() == []
    changed_path = add_file("a.csv", "Great!", "Fine.")
    assert inbox.list_pending_files() == [changed_path]
    inbox.score_file(changed_path, marker)
    assert [row["sarcastic"] for row in read_csv("out/a.csv/scored.csv")] == ["true", "false"]


def test_file_that_is_still_being_written_is_not_pending(inbox):
    add_file("a.csv.part", "Gre")
    assert inbox.list_pending_files() == []
    add_file("b.csv", "Gre")
    assert Inbox(inbox.directory, inbox.outbox, settle_seconds=60).list_pending_files() == []


@pytest.mark.parametrize(("name", "separator", "encoding"), [("a.csv", ";", "cp1252"), ("a.txt", "\t", "utf-16")])
def test_inbox_takes_the_options_of_detect(marker, monkeypatch, name, separator, encoding):
    @click.command()
    @add_inbox_options
    def run_inbox(**options):
        score_pending_files(lambda function: function, **options)

    monkeypatch.setattr(Detector, "load", lambda _, **settings: Detector(marker.model, **settings))
    write_file(f"inbox/{name}", f"thread{separator}said\n1{separator}<b>Nice café!</b>\n".encode(encoding))
    options = f"--settle-seconds 0 --encoding {encoding} --text-column said --conversation-column thread --raw"
    CliRunner().invoke(run_inbox, options, catch_exceptions=False)
    assert [row["reason"] for row in read_csv(f"outbox/{name}/scored.csv")] == ["<b>Nice café!</b>"]
    receipt = json.loads(Path(f"outbox/{name}/receipt.json").read_text())
    assert receipt["columns"] == {"text": "said", "conversation": "thread"}


def test_unreadable_file_is_rejected_with_its_reason(inbox, marker):
    assert inbox.score_file(write_file("in/bad.csv", b"text\ncaf\xe9\n"), marker) is None
    assert inbox.list_pending_files() == []
    assert read_rejected_file("bad.csv") == b"text\ncaf\xe9\n"
    assert b"--encoding" in read_rejected_file("bad.csv.reason.txt")


def test_file_with_too_many_failures_is_rejected_without_a_receipt(inbox, asker, server):
    server.script = build_refusal_response
    assert inbox.score_file(add_file("a.csv", "Great!"), asker) is None
    assert b"1 of 1 rows failed" in read_rejected_file("a.csv.reason.txt")
    assert [path.name for path in Path("out/a.csv").iterdir()] == ["scored.csv"]


def test_invalid_api_key_leaves_the_file_pending(inbox, asker, server):
    server.script = lambda request: build_error_response(401)
    with pytest.raises(DeadpanError):
        inbox.score_file(add_file("a.csv", "Great!"), asker)
    assert inbox.list_pending_files() == [Path("in/a.csv")]


def test_large_change_in_the_sarcasm_rate_is_drift_and_a_small_one_is_not(inbox, marker):
    def score_with_rate(name, percent):
        return inbox.score_file(add_file(name, *["Great!"] * percent, *["Fine."] * (100 - percent)), marker)

    score_with_rate("a.csv", 10)
    previous_statistics = inbox.load_previous_statistics(marker)
    small_change = score_with_rate("b.csv", 13).measure_drift(previous_statistics)[0]
    large_change = score_with_rate("c.csv", 40).measure_drift(previous_statistics)[0]
    assert not small_change.drifted
    assert large_change == ("sarcastic", 0.1, 0.4, pytest.approx(4.899, abs=1e-3), True)
