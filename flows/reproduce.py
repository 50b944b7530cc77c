"""Bring a workspace up to date, with one Prefect task run for each stale stage of dvc.yaml."""

import pkgutil
import re
from dataclasses import replace
from pathlib import Path

import networkx
import psutil
from dvc.repo import Repo
from prefect import flow
from prefect.artifacts import create_markdown_artifact, create_table_artifact

import tasks
from deadpan.jobs.reports import read_metrics_table, read_quality_summary
from deadpan.jobs.runtime import acquire_flow_lock, run_module


@flow(name="reproduce", persist_result=False)
def reproduce() -> list[str]:
    """Pull the team's answers, run the stale stages, push the new answers, and return the stages that ran."""
    completed_stages = []
    with acquire_flow_lock("reproduce"):
        release_dead_locks()
        shares_cache = has_default_remote()
        if shares_cache:
            tasks.get_task("pull").create_prefect_task()()
        try:
            for stage in list_stages():
                try:
                    if is_stale(stage):
                        run_stage_task(stage)
                        completed_stages.append(stage)
                finally:
                    if stage.startswith("quality@"):
                        publish_quality_summary(stage.removeprefix("quality@"))
        finally:
            if shares_cache:  # Answers that were paid for before a failure are shared too.
                tasks.get_task("push").create_prefect_task()()
        create_table_artifact(read_metrics_table(), key="metrics")
    return completed_stages


def run_stage_task(stage: str) -> None:
    """Run the task of `stage` through DVC, which records the outputs. The subprocess applies the retry policy."""

    def reproduce_stage() -> None:
        run_module("dvc", "repro", "--single-item", stage)

    task_name = stage.partition("@")[0]
    if task_name in {module.name for module in pkgutil.iter_modules(tasks.__path__)}:
        declaration = replace(tasks.get_task(task_name), function=reproduce_stage, name=stage, retry_on=())
    else:  # The user has added this stage to dvc.yaml with a command of its own.
        declaration = tasks.TaskDeclaration(reproduce_stage, stage)
    declaration.create_prefect_task()()


def list_stages() -> list[str]:
    """List the stages in dependency order, with ingestion and quality checks as early as possible."""
    with Repo() as repo:
        graph = networkx.relabel_nodes(repo.index.graph.reverse(), lambda stage: stage.addressing)
    names = networkx.lexicographical_topological_sort(graph, lambda name: not name.startswith(("ingest", "quality")))
    return [name for name in names if not name.endswith(".dvc")]


def is_stale(stage: str) -> bool:
    with Repo() as repo:
        return bool(repo.status([stage]))


def has_default_remote() -> bool:
    with Repo() as repo:
        return bool(repo.config["core"].get("remote"))


def publish_quality_summary(dataset: str) -> None:
    summary = read_quality_summary(dataset)
    if summary is not None:
        create_markdown_artifact(summary, key="quality-" + dataset.lower().replace("_", "-"))


def release_dead_locks() -> None:
    """Delete DVC's read-write lock file if none of its holders is alive.

    DVC tests only whether a process id exists, and containers reuse ids or leave zombie processes.
    """
    with Repo() as repo, repo.lock:
        lock_path = Path(repo.tmp_dir, "rwlock")
        if not lock_path.exists():
            return
        holder_ids = map(int, re.findall(r'"pid": (\d+)', lock_path.read_text(encoding="utf-8")))
        if not any(is_process_alive(process_id, lock_path.stat().st_mtime) for process_id in holder_ids):
            lock_path.unlink()


def is_process_alive(process_id: int, started_before: float) -> bool:
    """Return whether `process_id` belongs to a running process that existed at the timestamp `started_before`."""
    try:
        process = psutil.Process(process_id)
        return bool(process.status() != psutil.STATUS_ZOMBIE and process.create_time() <= started_before + 1)
    except psutil.NoSuchProcess:
        return False
