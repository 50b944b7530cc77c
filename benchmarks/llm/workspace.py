"""Creates a workspace whose rows are ready to score, and measures commands in it."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple


class ResourceUsage(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def run_module(workspace: Path, command: str) -> ResourceUsage:
    """Run `python -m COMMAND` in `workspace`. The measurement includes start-up."""
    environment = {name: value for name, value in os.environ.items() if name != "PREFECT_API_URL"}
    environment["DEADPAN_CACHE"] = str(workspace / ".deadpan")
    with TemporaryFile("w+") as log:
        start_time = time.perf_counter()
        arguments = [sys.executable, "-m", *command.split()]
        process = subprocess.Popen(arguments, cwd=workspace, env=environment, stdout=log, stderr=log)
        _, exit_status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start_time
        if exit_status:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read()[-3000:]}")
    return ResourceUsage(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def create_workspace(workspace: Path, row_count: int, method: str, base_url: str, concurrency: int) -> None:
    """Create and ingest a dataset named `rows`. It is split into folds, so that every row is scored."""
    run_module(workspace, "deadpan init .")
    with (workspace / "data/rows.csv").open("w") as file:
        file.write("text,label\n")
        for index in range(row_count):
            file.write(f"Oh good: delay number {index}. I did hope to see more of this.,{index % 2}\n")
    params = {
        "datasets": ["rows"],
        "methods": [method],
        "sources": {"rows": {"path": "data/rows.csv", "share": True}},
        "ingest": {"split": "kfold"},
        "llm": {"name": "benchmark", "base_url": base_url, "model": "gpt-4o-mini"},  # priced, to exercise the budget
        "run": {"concurrency": concurrency, "max_cost_usd": 100},
    }
    (workspace / "params.yaml").write_text(json.dumps(params))
    run_module(workspace, "tasks configure")
    run_module(workspace, "tasks ingest rows")
