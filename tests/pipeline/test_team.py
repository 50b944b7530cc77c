"""The budget, retries and cache sharing, through real runs of `dvc repro`."""

import json
import shutil
from types import SimpleNamespace

import pytest
from projects import Project
from scripted import ScriptedServer, build_refusal_response, chain_scripts, get_agent_name, get_request_text

ROW_COUNT = 60
API_KEY = "sk-not-a-real-key"
CALL_COST_USD = (200 * 0.10 + 50 * 0.50) / 1e6


@pytest.fixture(scope="module")
def initial_run(tmp_path_factory):
    """Run with one refused row and a budget that covers only one of two methods, then complete the run."""
    root = tmp_path_factory.mktemp("team")
    with ScriptedServer() as server:
        server.script = lambda request: (
            build_refusal_response(request)
            if " 3." in get_request_text(request) and "coc" in get_agent_name(request)
            else None
        )
        project = Project.create_with_server(root / "first", server, ROW_COUNT)
        project.use_remote(root / "remote")
        project.set_parameters(
            methods=["zero_shot", "coc"],
            llm={"name": "team", "base_url": server.url, "max_tokens": 50},
            run={"max_cost_usd": 1.5 * ROW_COUNT * CALL_COST_USD, "api_key_env": "TEAM_KEY"},
        )
        output = project.run_command("dvc", "repro", fails=True, env={"TEAM_KEY": API_KEY})
        stopped = SimpleNamespace(output=output, call_counts=server.call_counts)
        output += project.run_command("dvc", "repro", env={"TEAM_KEY": API_KEY})
        output += project.run_command("deadpan", "cache", "push")
        project.commit_changes()
        yield SimpleNamespace(
            project=project, server=server, stopped=stopped, call_counts=server.call_counts, output=output
        )


@pytest.fixture
def project_copy(initial_run, tmp_path):
    initial_run.server.requests.clear()
    return Project(shutil.copytree(initial_run.project.path, tmp_path / "copy"))


def test_one_budget_spans_the_stages_of_a_repro_and_the_next_pays_only_for_the_rest(initial_run):
    assert "run.max_cost_usd" in initial_run.stopped.output
    assert initial_run.stopped.call_counts["zero_shot_ask"] == ROW_COUNT
    assert 1.4 * ROW_COUNT < initial_run.stopped.call_counts.total() <= 1.5 * ROW_COUNT
    assert initial_run.call_counts.total() <= 2 * ROW_COUNT + 2  # The refused row is retried, possibly in both runs.


def test_key_reaches_the_server_and_no_file_or_log(initial_run):
    assert initial_run.server.headers[0]["Authorization"] == f"Bearer {API_KEY}"
    assert not initial_run.project.find_files_containing(API_KEY)
    assert API_KEY not in initial_run.output


def test_plain_pull_succeeds_in_a_fresh_clone_and_no_output_is_pushed(project_copy, tmp_path):
    project_copy.run_deadpan("share", "models/mine/coc")
    project_copy.commit_changes()
    assert "Everything is up to date" in project_copy.run_command("dvc", "push")
    clone = project_copy.create_clone(tmp_path / "second")
    clone.run_command("dvc", "pull")
    assert (clone.path / "shared-models/mine-coc/model.json").exists()
    assert not list(clone.path.glob("data/rows/*/*"))


def test_earlier_outputs_are_restored_and_compared_from_the_local_cache(project_copy):
    project_copy.edit_file("prompts/zero_shot/ask.jinja", "Say whether", "Tell whether")
    project_copy.run_command("dvc", "repro", "train@mine-zero_shot", env={"TEAM_KEY": API_KEY})
    assert "B fixed 0 and" not in project_copy.run_deadpan("diff", "HEAD", "zero_shot")

    project_copy.edit_file("prompts/zero_shot/ask.jinja", "Tell whether", "Say whether")
    assert project_copy.run_repro("train@mine-zero_shot") == ["configure"]
    assert "B fixed 0 and broke 0" in project_copy.run_deadpan("diff", "HEAD", "zero_shot")


def test_clone_reproduces_the_metrics_with_no_key_and_no_call(initial_run, project_copy, tmp_path):
    clone = project_copy.create_clone(tmp_path / "second")
    (clone.path / "reports/metrics.json").unlink()
    assert f"Added {2 * ROW_COUNT} answers" in clone.run_command("deadpan", "cache", "pull")
    assert "score@mine-coc" in clone.run_repro()
    assert clone.metrics == project_copy.metrics
    assert clone.metrics["mine"]["coc"]["failed"] == 1
    assert not initial_run.server.requests


def test_retry_makes_one_call_and_brings_the_metrics_up_to_date(initial_run, project_copy):
    initial_run.server.script = chain_scripts()
    output = project_copy.run_command("deadpan", "retry", env={"TEAM_KEY": API_KEY})
    assert "Running stage 'score@mine-zero_shot'" not in output
    assert initial_run.server.call_counts == {"coc_contrast": 1}
    assert project_copy.metrics["mine"]["coc"]["failed"] == 0


def test_plan_says_which_stages_are_stale_and_why(project_copy):
    assert "Every stage is up to date" in project_copy.run_deadpan("plan")
    project_copy.edit_file("prompts/zero_shot/ask.jinja", "Say whether", "Tell whether")
    stale = json.loads(project_copy.run_deadpan("plan", "--json"))["stale"]
    assert stale["score@mine-zero_shot"] == "changed: prompts/zero_shot/ask.jinja"
    assert stale["audit"] == "follows score@mine-zero_shot"
    assert not [stage for stage in stale if "coc" in stage or stage.startswith(("ingest", "keywords"))]
