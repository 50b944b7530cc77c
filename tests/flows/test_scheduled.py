"""The two scheduled flows, against a real Prefect server."""

import os
import signal

import pytest
from workspaces import read_csv, read_sample_rows, wait_until, write_csv

ROW_COUNT = 60
API_KEY = "sk-not-for-prefect"
INHERIT_OUTPUT = {"stdout": None, "stderr": None}


@pytest.fixture
def llm_workspace(workspace, server):
    write_csv(workspace.path / "data/mine.csv", read_sample_rows(ROW_COUNT))
    workspace.set_parameters(
        datasets=["mine"],
        methods=["wmsar"],
        sources={"mine": {"path": "data/mine.csv"}},
        llm={"base_url": server.url, "model": "m", "name": "scripted"},
        run={"concurrency": 4, "api_key_env": "MY_KEY"},
    )
    return workspace


def get_task_names(prefect, run):
    tasks = prefect.list_objects("task_runs", flow_runs={"id": {"any_": [run["id"]]}})
    return {task["name"].rpartition("-")[0] for task in tasks}


def get_latest_run(prefect, flow, state):
    filters = {"flows": {"name": {"any_": [flow]}}, "flow_runs": {"state": {"type": {"any_": [state]}}}}
    return next(iter(prefect.list_objects("flow_runs", sort="START_TIME_DESC", **filters)), None)


def test_killed_run_is_completed_by_the_next_with_one_task_per_stage(llm_workspace, server, prefect, tmp_path):
    llm_workspace.run_command("dvc", "remote", "add", "--default", "team", str(tmp_path / "remote"))
    env = prefect.env | {"MY_KEY": API_KEY}
    server.latency = 0.05
    with llm_workspace.start_command("python", "-m", "flows", "reproduce", env=env, **INHERIT_OUTPUT) as process:
        wait_until(lambda: len(server.requests) > ROW_COUNT or process.poll() is not None)
        os.killpg(process.pid, signal.SIGKILL)
    server.latency = 0
    assert ROW_COUNT < len(server.requests) < 4 * ROW_COUNT

    llm_workspace.run_command("python", "-m", "flows", "reproduce", env=env)
    assert len(server.requests) <= 4 * ROW_COUNT + 4  # Only the requests that were in flight are repeated.
    assert len((llm_workspace.path / "data/traces/mine/wmsar/traces.jsonl").read_text().splitlines()) == ROW_COUNT
    run = get_latest_run(prefect, "reproduce", "COMPLETED")
    stages = {"configure", "score@mine-wmsar", "features@mine-wmsar", "train@mine-wmsar", "audit", "evaluate"}
    wait_until(lambda: get_task_names(prefect, run) == {"pull", *stages, "push"}, 30)
    assert {"metrics", "quality-mine"} <= {artifact["key"] for artifact in prefect.list_objects("artifacts")}
    assert not (llm_workspace.path / "packs").exists(), "a private source was pushed"
    assert API_KEY in server.headers[0]["Authorization"]
    database_dump = prefect.dump_database()
    assert not [
        secret
        for secret in (API_KEY, *(row["text"][:25] for row in read_sample_rows(ROW_COUNT)))
        if secret in database_dump
    ]


def test_dvc_lock_of_a_zombie_process_is_released(workspace):
    (workspace.path / "dvc.yaml").write_text(
        "stages: {slow: {cmd: touch started && sleep $SLEEP_SECONDS && touch x, outs: [x]}}"
    )
    release = ("python", "-c", "from flows.reproduce import release_dead_locks; release_dead_locks()")
    with workspace.start_command("dvc", "repro", env={"SLEEP_SECONDS": "120"}) as holder:
        wait_until((workspace.path / "started").exists)
        workspace.run_command(*release)
        assert "is busy" in workspace.run_command("dvc", "repro", env={"SLEEP_SECONDS": "0"}, fails=True)
        os.killpg(holder.pid, signal.SIGKILL)
        workspace.run_command(*release)
        workspace.run_command("dvc", "repro", env={"SLEEP_SECONDS": "0"})


def test_failed_quality_check_fails_the_run_before_any_call(llm_workspace, server, prefect):
    rows = [row | {"text": row["text"] + " #tellingtag" * int(row["label"])} for row in read_sample_rows(2 * ROW_COUNT)]
    write_csv(llm_workspace.path / "data/mine.csv", rows)
    assert "quality@mine" in llm_workspace.run_command(
        "python", "-m", "flows", "reproduce", env=prefect.env | {"MY_KEY": API_KEY}, fails=True
    )
    assert not server.requests
    assert "tellingtag" not in prefect.dump_database()


def test_scheduled_inbox_run_rejects_an_invalid_file_and_scores_the_rest(workspace, prefect, kill_on_exit):
    inbox = workspace.path / "inbox"
    inbox.mkdir()
    (inbox / "a-broken.csv").write_text("secret-one,secret-two\n1,2\n")
    write_csv(inbox / "tickets.csv", read_sample_rows(5))
    command = ("python", "-m", "flows", "serve", "--inbox-seconds", "5", "--settle-seconds", "0")
    with kill_on_exit(workspace.start_command(*command, env=prefect.env, **INHERIT_OUTPUT)):
        wait_until((workspace.path / "outbox/tickets.csv/receipt.json").exists)
        assert wait_until(lambda: get_latest_run(prefect, "score-inbox", "COMPLETED"))["auto_scheduled"]
    assert len(read_csv(workspace.path / "outbox/tickets.csv/scored.csv")) == 5
    assert "text column" in next(inbox.glob("rejected/*/a-broken.csv.reason.txt")).read_text()
    limits = [deployment["global_concurrency_limit"]["limit"] for deployment in prefect.list_objects("deployments")]
    assert limits == [1, 1]
    assert "secret-one" not in prefect.dump_database()
