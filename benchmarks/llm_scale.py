"""Measures the time and memory of a zero_shot stage, and of sharing its answers: llm_scale.py [ROW_COUNT]..."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from llm.server import LATENCY_SECONDS, start_server
from llm.workspace import create_workspace, run_module

ROW_COUNTS = [int(argument) for argument in sys.argv[1:]] or [10_000, 100_000]
CONCURRENCY = 256

print(f"zero_shot, concurrency {CONCURRENCY}, latency {LATENCY_SECONDS * 1000:.0f} ms, a directory as the remote.\n")
print("| Rows | Command | Seconds | CPU seconds | Peak MB |\n| ---: | --- | ---: | ---: | ---: |")
for row_count in ROW_COUNTS:
    with start_server() as base_url, TemporaryDirectory() as temporary_directory:
        workspace = Path(temporary_directory)
        create_workspace(workspace, row_count, "zero_shot", base_url, CONCURRENCY)
        run_module(workspace, f"dvc remote add --default team {workspace}/remote")
        results = {
            "score stage": run_module(workspace, "tasks score rows zero_shot"),
            "push": run_module(workspace, "deadpan cache push"),
        }
        # Remove what a teammate's clone would not have.
        next(workspace.glob("packs/*.jsonl")).unlink()
        shutil.rmtree(workspace / ".deadpan")
        shutil.rmtree(workspace / ".dvc/cache")
        results["pull"] = run_module(workspace, "deadpan cache pull")
        for command, (seconds, cpu_seconds, megabytes) in results.items():
            print(f"| {row_count:,} | {command} | {seconds:.1f} | {cpu_seconds:.1f} | {megabytes:.0f} |", flush=True)
