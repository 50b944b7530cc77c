import json
from pathlib import Path

from click.testing import CliRunner
from workspaces import write_csv

from deadpan.cli import main


def run_check(*options):
    return CliRunner().invoke(main, ["check", "a.csv", "--output", "report", *options], catch_exceptions=False)


def get_check_status(name, *options):
    run_check(*options)
    checks = json.loads(Path("report/summary.json").read_text())["checks"]
    return next(check["status"] for check in checks if check["name"] == name)


def test_conversation_and_raw_options_distinguish_otherwise_equal_rows():
    texts = ["It broke.", "<b>Great.</b>", "It works.", "Great."]
    write_csv("a.csv", [{"thread": index // 2, "text": text, "label": index == 1} for index, text in enumerate(texts)])
    assert get_check_status("Conflicting labels") == "fail"
    assert get_check_status("Conflicting labels", "--conversation-column", "thread") == "pass"
    assert get_check_status("Conflicting labels", "--raw") == "pass"
    assert "requires --conversation-column" in run_check("--order-column", "thread").output
