"""Time `dvc repro`, the flow and the lightweight commands: python benchmarks/pipeline.py

The encoders must have been downloaded. The larger source joins pairs of the sample's texts, so no row is cached.
"""

import csv
import json
import os
import random
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from llm.workspace import run_module

os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])  # Stages run `python`.


def measure_command(workspace_root: Path, title: str, command: str, repeats: int = 1) -> None:
    seconds, _, megabytes = min(run_module(workspace_root, command) for _ in range(repeats))
    print(f"| {title} | {seconds:.2f} | {megabytes:,.0f} |", flush=True)


def write_synthetic_source(workspace_root: Path, row_count: int) -> None:
    with (workspace_root / "data/sample.csv").open(encoding="utf-8", newline="") as file:
        sample = list(csv.DictReader(file))
    pairs = (random.Random(row).sample(sample, 2) for row in range(row_count))
    lines = (
        json.dumps({"text": f"{first['text']} {last['text']}", "label": row % 2})
        for row, (first, last) in enumerate(pairs)
    )
    (workspace_root / "data/mine.jsonl").write_text("\n".join(lines))
    params = {"datasets": ["mine"], "methods": ["local"], "sources": {"mine": {"path": "data/mine.jsonl"}}}
    (workspace_root / "params.yaml").write_text(json.dumps(params | {"local": {"preset": "fast"}}))


print("| Command | Seconds | Peak MB |\n| --- | --- | --- |")
with TemporaryDirectory() as temporary_directory:
    workspace_root = Path(temporary_directory)
    measure_command(workspace_root, "`deadpan --help`", "deadpan --help", 3)
    measure_command(workspace_root, "`deadpan init`", "deadpan init .")
    measure_command(workspace_root, "`dvc repro`, the default run", "dvc repro")
    measure_command(workspace_root, "with nothing to do", "dvc repro", 3)
    measure_command(workspace_root, "every stage forced, with the encoders' states cached", "dvc repro --force")
    measure_command(workspace_root, "`deadpan plan`", "deadpan plan", 2)
    measure_command(workspace_root, "the flow, with nothing to do, on a temporary server", "flows reproduce")
    for row_count in (500, 5000):
        write_synthetic_source(workspace_root, row_count)
        shutil.rmtree(workspace_root / ".deadpan/states")
        measure_command(workspace_root, f"`dvc repro`, {row_count:,} rows, preset `fast`", "dvc repro")
        measure_command(workspace_root, "with nothing to do", "dvc repro", 3)
