import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from deadpan import Detector
from deadpan.cli import main


def run_deadpan(*arguments):
    return CliRunner().invoke(main, arguments)


@pytest.fixture(autouse=True)
def quick_model(marker, monkeypatch):
    monkeypatch.setattr(Detector, "load", lambda directory, **settings: Detector(marker.model, **settings))


def test_help_imports_nothing_heavy():
    code = "import sys, deadpan.cli; print(*{'numpy', 'pydantic', 'torch', 'yaml'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_json_holds_the_whole_verdict():
    verdict = json.loads(run_deadpan("detect", "Great!", "--json").stdout)
    assert (verdict["probability"], verdict["sarcastic"], verdict["reason"]) == (0.9, True, "Great!")


def test_a_text_cannot_drive_the_terminal():
    output = run_deadpan("detect", "\x1b]0;title\x07 Great!", "--raw").stdout
    assert output.startswith("Sarcastic (probability 0.90)")
    assert "\\x1b]0;title\\x07" in output
    assert "\x1b" not in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["detect"], "Give a TEXT"),
        (["detect", " "], "The text is empty"),
        (["detect", "--input", "a.csv"], "both --input and --output"),
        (["detect", "--input", "a.csv", "--output", "b.csv"], "no text column"),
        (["detect", "--input", "a.csv", "--text-column", "x", "--output", "b.doc"], "not in a format"),
        (["detect", "--media", "a.csv"], "reads text only"),
        (["detect", "Hi", "--model", ".", "--method", "pmp"], "not both"),
        (["serve", "--host", "0.0.0.0"], "DEADPAN_TOKEN"),
    ],
)
def test_a_mistake_gets_a_message(arguments, message, monkeypatch):
    monkeypatch.delenv("DEADPAN_TOKEN", raising=False)
    Path("a.csv").write_text("x,y\none,two\n")
    result = run_deadpan(*arguments)
    assert result.exit_code
    assert message in result.stderr


def test_init_changes_nothing_where_it_would_replace_a_file():
    Path("params.yaml").write_text("mine")
    assert "already has params.yaml" in run_deadpan("init", ".").stderr
    assert [path.name for path in Path().iterdir()] == ["params.yaml"]
