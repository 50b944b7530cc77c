import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from scripted import get_agent_name, get_request_text
from synthetic import make_tone, write_clip
from workspaces import read_csv, write_csv

from deadpan.cli import main
from deadpan.data.dataset_info import DatasetInfo
from deadpan.data.settings import SourceSettings
from deadpan.data.sources import read_source
from deadpan.media.evidence import DESCRIPTION_COLUMNS
from deadpan.workspace import TEMPLATE_DIRECTORY


@pytest.fixture
def run_explain(server):
    rows = [
        {
            "text": "Oh, great.",
            "label": "1",
            "context": "The bus has gone.",
            "clip": write_clip("a.wav", make_tone(200)),
        },
        {"text": "Thank you.", "label": "0", "context": "", "clip": ""},
    ]
    Path("dvc.yaml").touch()
    Path("prompts").symlink_to(TEMPLATE_DIRECTORY / "prompts")

    def invoke_command(*options, more=()):
        write_csv("mine.csv", [*rows, *more])
        params = {
            "datasets": ["mine"],
            "methods": ["pragcot"],
            "sources": {"mine": {"path": "mine.csv", "media": "clip"}},
            "llm": {"base_url": server.url, "model": "writer"},
        }
        Path("params.yaml").write_text(json.dumps(params))
        return CliRunner().invoke(main, ["explain", "mine", "--output", "out.csv", *options])

    return invoke_command


def test_only_the_second_stage_sees_the_label(run_explain, server):
    result = run_explain()
    assert result.exit_code == 0, result.output
    assert server.call_counts == {"perception_utterance": 2, "explain_write": 2}
    for request in server.requests:
        shown = get_request_text(request, "user")
        label = "<label>sarcastic</label>" if "Oh, great." in shown else "<label>not sarcastic</label>"
        assert label in shown if get_agent_name(request) == "explain_write" else "sarcastic" not in shown


def test_the_output_is_marked_as_model_written_and_can_be_a_source(run_explain):
    run_explain()
    assert [line["missing"] for line in read_csv("out.csv")] == ["face, scene", "face, scene, voice"]
    source = SourceSettings(path="out.csv", explanation="explanation")
    heard, read = read_source(source, DatasetInfo(title="out"), list(DESCRIPTION_COLUMNS.values()))
    assert (heard.label, read.label) == (True, False)
    assert (heard.meta["tier"], heard.meta["model"]) == ("model-written", "writer")
    assert heard.meta["explanation"].startswith("Scripted")
    assert [turn.text for turn in heard.example.context] == ["The bus has gone."]
    assert "median 200 Hz" in heard.example.extras["voice_description"]


def test_a_failed_row_keeps_its_place_and_its_error(run_explain):
    result = run_explain(more=[{"text": "Lovely.", "label": "1", "context": "", "clip": "absent.mp4"}])
    assert result.exit_code == 1 and "1 failed" in result.output
    *written, failed = read_csv("out.csv")
    assert all(line["explanation"] for line in written)
    assert "no such file" in failed["error"] and not failed["explanation"]


def test_an_existing_file_is_never_replaced(run_explain, server):
    Path("out.csv").write_text("corrections")
    assert "exists" in run_explain().output
    assert Path("out.csv").read_text() == "corrections" and not server.requests


def test_a_method_that_reads_text_only_is_refused(run_explain):
    assert "does not perceive clips" in run_explain("--method", "pmp").output
