"""The task registry. Each script runs in a workspace, whose `tasks` package it imports."""

DESCRIBE_TASKS = """
from prefect import Task
from ruamel.yaml import YAML
from tasks import get_task

stages = [name for name in YAML().load(open("dvc.yaml"))["stages"] if " " not in name]
for name in [*stages, "pull", "push"]:
    task = get_task(name).create_prefect_task()
    assert isinstance(task, Task) and task.name == name and task.description
    print(name, task.retries)
"""

# Run `python -m tasks ingest sample` with a body that fails twice with the given exception.
RUN_FLAKY_INGEST = """
import runpy, sys
from dataclasses import replace
import tasks.ingest
from deadpan import errors

attempts = []

def ingest(dataset):
    attempts.append(dataset)
    if len(attempts) < 3:
        raise getattr(errors, error_name)("private text")

error_name = sys.argv[1]
tasks.ingest.ingest = replace(tasks.ingest.ingest, function=ingest, retry_delays=(0.01, 0.01))
sys.argv[1:] = ["ingest", "sample"]
try:
    runpy.run_module("tasks", run_name="__main__")
finally:
    print("attempts:", len(attempts), "prefect:", "prefect" in sys.modules)
"""


def test_every_stage_is_a_prefect_task_and_only_transfers_are_retried(workspace):
    retry_counts = dict(line.split() for line in workspace.run_command("python", "-c", DESCRIBE_TASKS).splitlines())

    assert len(retry_counts) == 12
    assert {name for name, count in retry_counts.items() if count != "0"} == {"ingest", "pull", "push"}


def test_retry_policy_is_the_same_with_and_without_a_server(workspace, prefect):
    workspace.run_command("python", "-m", "tasks", "configure")
    for environment in ({}, prefect.env):
        command = ("python", "-c", RUN_FLAKY_INGEST)
        uses_prefect = bool(environment)

        assert f"attempts: 3 prefect: {uses_prefect}" in workspace.run_command(
            *command, "DownloadError", env=environment
        )
        assert "attempts: 1" in workspace.run_command(*command, "DeadpanError", env=environment, fails=True)
    assert "private text" not in prefect.dump_database()
