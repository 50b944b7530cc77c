"""Run the whole pipeline through `dvc repro`, and count the LLM calls that each kind of change costs."""

import json
import os
import shutil
import signal

import pytest
from scripted import ScriptedServer
from workspaces import Workspace, read_sample_rows, wait_until, write_csv

from deadpan import Detector
from deadpan.data.example import Row
from deadpan.data.records import read_records

ROW_COUNT = 80
AGENTS = ("wmsar_literal", "wmsar_context", "wmsar_norm", "wmsar_intention")
TRAIN_STAGE = "train@mine-wmsar"
TRACES_PATH = "data/traces/mine/wmsar/traces.jsonl"


@pytest.fixture(scope="module")
def llm_server():
    with ScriptedServer() as server:
        yield server


@pytest.fixture(scope="module")
def first_run(llm_server, tmp_path_factory):
    workspace = Workspace.create(tmp_path_factory.mktemp("first") / "workspace")
    write_csv(workspace.path / "data/mine.csv", read_sample_rows(ROW_COUNT))
    workspace.set_parameters(
        datasets=["mine"],
        methods=["wmsar", "tfidf"],
        sources={"mine": {"path": "data/mine.csv", "context": "context"}},
        llm={"base_url": llm_server.url, "model": "first"},
    )
    output = workspace.run_command("dvc", "repro")
    return workspace, llm_server.call_counts, output


@pytest.fixture
def completed_workspace(first_run, llm_server, tmp_path):
    """Return a copy of the workspace after its first run, and reset the server's request log."""
    llm_server.requests.clear()
    llm_server.latency = 0
    return Workspace(shutil.copytree(first_run[0].path, tmp_path / "workspace"))


def test_first_run_calls_each_agent_once_per_row_and_reports_every_method(first_run):
    workspace, call_counts, _ = first_run
    assert call_counts == dict.fromkeys(AGENTS, ROW_COUNT)
    assert {method: scores["failed"] for method, scores in workspace.metrics["mine"].items()} == {
        "wmsar": 0,
        "tfidf": 0,
    }
    assert str(workspace.path) not in (workspace.path / "dvc.lock").read_text()


def test_successful_run_prints_no_dvc_warning(first_run):
    *_, output = first_run
    assert "WARNING" not in output


def test_change_to_run_settings_reruns_only_configure(completed_workspace, llm_server):
    completed_workspace.set_parameters(run={"concurrency": 3, "max_cost_usd": 1})
    assert completed_workspace.run_repro() == ["configure"]
    assert not llm_server.requests


def test_edited_prompt_repeats_only_the_calls_of_its_agent(completed_workspace, llm_server):
    prompt = completed_workspace.path / "prompts/wmsar/norm.jinja"
    prompt.write_text(prompt.read_text().replace("ordinary", "average"))
    completed_stages = completed_workspace.run_repro()
    assert llm_server.call_counts == {"wmsar_norm": ROW_COUNT}
    assert TRAIN_STAGE in completed_stages
    assert not [stage for stage in completed_stages if "tfidf" in stage]


def test_new_model_repeats_every_call(completed_workspace, llm_server):
    completed_workspace.set_parameters(llm={"base_url": llm_server.url, "model": "second"})
    completed_workspace.run_repro("score@mine-wmsar")
    assert llm_server.call_counts == dict.fromkeys(AGENTS, ROW_COUNT)


def test_change_to_the_arbiter_only_retrains(completed_workspace, llm_server):
    completed_workspace.set_parameters(wmsar={"arbiter": {"c": [0.5]}})
    completed_stages = completed_workspace.run_repro(TRAIN_STAGE)
    assert TRAIN_STAGE in completed_stages
    assert "score@mine-wmsar" not in completed_stages
    assert not llm_server.requests
    assert json.loads((completed_workspace.path / "models/mine/wmsar/arbiter.json").read_text())["c"] == 0.5


def test_ten_new_rows_cost_forty_calls(completed_workspace, llm_server):
    write_csv(completed_workspace.path / "data/mine.csv", read_sample_rows(ROW_COUNT + 10))
    completed_workspace.run_repro("score@mine-wmsar")
    assert llm_server.call_counts == dict.fromkeys(AGENTS, 10)


def test_killed_stage_repeats_only_the_calls_in_flight_and_gives_the_same_traces(completed_workspace, llm_server):
    expected = (completed_workspace.path / TRACES_PATH).read_bytes()
    shutil.rmtree(completed_workspace.path / ".deadpan")
    completed_workspace.set_parameters(run={"concurrency": 8})
    completed_workspace.run_repro("configure")
    llm_server.latency = 0.05
    with completed_workspace.start_command("dvc", "repro", "--force", "--single-item", "score@mine-wmsar") as process:
        wait_until(lambda: len(llm_server.requests) > 2 * ROW_COUNT)
        os.killpg(process.pid, signal.SIGKILL)
    assert len(llm_server.requests) < 4 * ROW_COUNT
    assert "score@mine-wmsar" in completed_workspace.run_repro("--force", "--single-item", "score@mine-wmsar")
    assert 4 * ROW_COUNT <= len(llm_server.requests) <= 4 * ROW_COUNT + 8
    assert (completed_workspace.path / TRACES_PATH).read_bytes() == expected


def test_stage_refuses_to_run_under_an_outdated_spec(completed_workspace, llm_server):
    completed_workspace.set_parameters(llm={"base_url": llm_server.url, "model": "second"})
    assert "since `configure` ran" in completed_workspace.run_command(
        "dvc", "repro", "-f", "-s", "score@mine-wmsar", fails=True
    )
    assert not llm_server.requests


def test_moved_model_replays_cached_answers(completed_workspace, llm_server, tmp_path, monkeypatch):
    monkeypatch.setenv("DEADPAN_CACHE", str(completed_workspace.path / ".deadpan"))
    shutil.rmtree(completed_workspace.path / "prompts")
    detector = Detector.load(shutil.move(completed_workspace.path / "models/mine/wmsar", tmp_path / "moved"))
    rows = list(read_records(completed_workspace.path / "data/rows/mine/rows.jsonl", Row))
    traces = map(json.loads, (completed_workspace.path / TRACES_PATH).read_text().splitlines())
    verdicts = detector.detect([row.example.text for row in rows], [[t.text for t in r.example.context] for r in rows])
    assert [verdict.signals for verdict in verdicts] == [trace["signals"] for trace in traces]
    assert not llm_server.requests


def test_dvc_shows_metrics_and_plots_and_runs_experiments(completed_workspace):
    assert "macro_f1" in completed_workspace.run_command("dvc", "metrics", "show")
    assert "index.html" in completed_workspace.run_command("dvc", "plots", "show")
    for command in ("config user.name test", "config user.email test@example.com", "add -A", "commit -qm first"):
        completed_workspace.run_command("git", *command.split())
    command = "dvc exp run --name trial -S run.concurrency=2"
    assert "Ran experiment" in completed_workspace.run_command(*command.split())
    [commit] = completed_workspace.run_command(
        "git", "for-each-ref", "--format=%(objectname)", "refs/exps/*/*/trial"
    ).split()
    committed_paths = completed_workspace.run_command(
        "git", "ls-tree", "-r", "--name-only", commit, "data", "models"
    ).split()
    assert committed_paths == ["data/glossary.csv", "data/sample.csv"]
