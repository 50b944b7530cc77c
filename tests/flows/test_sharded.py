"""A real Dask scheduler with two worker processes."""

import os
import signal
from contextlib import ExitStack

import psutil
import pytest
from scripted import ScriptedServer
from workspaces import Workspace, find_free_port, read_csv, read_sample_rows, wait_until, write_csv

ROW_COUNT = 120
INHERIT_OUTPUT = {"stdout": None, "stderr": None}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, kill_on_exit):
    from distributed import Client

    cluster_workspace = Workspace(tmp_path_factory.mktemp("cluster"))
    port = str(find_free_port())
    address = f"tcp://127.0.0.1:{port}"
    commands = [
        ("dask", "scheduler", "--host", "127.0.0.1", "--port", port, "--no-dashboard"),
        *[("dask", "worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard")] * 2,
    ]
    env = {"XDG_CACHE_HOME": str(cluster_workspace.path), "OMP_NUM_THREADS": "1"}
    with ExitStack() as stack:
        _, *workers = [
            stack.enter_context(kill_on_exit(cluster_workspace.start_command(*command, env=env, **INHERIT_OUTPUT)))
            for command in commands
        ]
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, workers
    assert not list(cluster_workspace.path.rglob("calls")), "a worker kept a call cache on disk"


@pytest.fixture
def job(workspace, cluster, prefect):
    with ScriptedServer() as llm:
        rows = read_sample_rows(ROW_COUNT)
        write_csv(workspace.path / "in.csv", rows + rows[:20])
        write_csv(workspace.path / "some.csv", rows[:30])
        workspace.set_parameters(llm={"base_url": llm.url, "model": "m"}, run={"concurrency": 8})
        yield llm, ("python", "-m", "flows", "score", "in.csv", "out.csv", "--scheduler", cluster[0])


def detect_in_one_process(workspace, *options, source="in.csv", cache="elsewhere"):
    command = ("deadpan", "detect", "--input", source, "--output", "single.csv", *options)
    workspace.run_command(*command, env={"DEADPAN_CACHE": cache})
    return read_csv(workspace.path / "single.csv")


def test_workers_receive_cached_answers_and_return_new_ones(workspace, job, prefect):
    llm, command = job
    detect_in_one_process(workspace, "--method", "pmp", source="some.csv", cache=".deadpan")
    llm.latency = 0.02
    workspace.run_command(*command, "--method", "pmp", env=prefect.env)
    assert llm.max_active_requests <= 8
    assert read_csv(workspace.path / "out.csv") == detect_in_one_process(workspace, "--method", "pmp", cache=".deadpan")
    assert len(llm.requests) == 2 * ROW_COUNT
    assert read_sample_rows(1)[0]["text"][:25] not in prefect.dump_database()
    wait_until(lambda: any(task["name"].startswith("shard") for task in prefect.list_objects("task_runs")), 30)


def test_budget_holds_for_the_whole_job(workspace, job, prefect):
    llm, command = job
    workspace.set_parameters(
        run={"max_cost_usd": 1, "prices": {"m": {"input": 0, "output": 200}}}
    )  # One cent per call.
    workspace.set_parameters(llm={"base_url": llm.url, "model": "m", "max_tokens": 50})
    assert "run.max_cost_usd" in workspace.run_command(*command, "--method", "pmp", env=prefect.env, fails=True)
    assert 90 <= len(llm.requests) <= 100
    assert not (workspace.path / "out.csv").exists()


def test_general_model_gives_the_same_probabilities_and_no_worker_starts_a_prefect_server(workspace, job, cluster):
    workspace.run_command(*job[1])
    children = [child.cmdline() for worker in cluster[1] for child in psutil.Process(worker.pid).children()]
    assert "prefect" not in str(children)
    tables = read_csv(workspace.path / "out.csv"), detect_in_one_process(workspace)
    sharded, single = ([float(row["probability"]) for row in table] for table in tables)
    assert sharded == pytest.approx(single, abs=0.01)


def test_killed_worker_changes_no_result(workspace, job, prefect, cluster):
    """This test runs last, because it leaves the cluster with one worker."""
    llm, command = job
    llm.latency = 0.1
    with workspace.start_command(*command, "--method", "pmp", env=prefect.env, **INHERIT_OUTPUT) as process:
        wait_until(lambda: llm.max_active_requests == 8 or process.poll() is not None)
        os.killpg(cluster[1][0].pid, signal.SIGKILL)
        llm.latency = 0
    assert process.returncode == 0
    assert read_csv(workspace.path / "out.csv") == detect_in_one_process(workspace, "--method", "pmp")
