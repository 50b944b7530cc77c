"""Measures the CPU time and peak memory of reading and checking a labelled file, at two sizes.

python benchmarks/reading.py [--rows 100000 1000000] [--format csv]
"""

import argparse
import os
import random
import subprocess
import sys
from itertools import accumulate, batched
from pathlib import Path
from tempfile import TemporaryDirectory

from deadpan.data.tables.writers import open_table_writer

VOCABULARY = [f"w{number}" for number in range(50_000)]
CUMULATIVE_ZIPF_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))
DEADPAN_COMMAND = [sys.executable, "-m", "deadpan"]
STAGE_COMMAND = [sys.executable, "-m", "tasks"]


def write_rows(path: Path, row_count: int) -> None:
    """Write texts of 15 words, a hashtag and a unique token, so that the vocabulary grows with the file."""
    rng = random.Random(0)

    def generate_row(index: int) -> dict[str, object]:
        words = rng.choices(VOCABULARY, cum_weights=CUMULATIVE_ZIPF_WEIGHTS, k=15)
        text = " ".join([*words, f"#t{rng.randrange(999)}", f"n{index}"])
        return {"id": index, "queue": f"queue {rng.randrange(20)}", "text": text, "label": rng.randrange(2)}

    with open_table_writer(path, ["id", "queue", "text", "label"]) as write_batch:
        for batch in batched(map(generate_row, range(row_count)), 10_000, strict=False):
            write_batch(batch)


def measure_command(command: list[str], directory: Path) -> tuple[float, float]:
    """Run `command` in `directory`, and return its CPU seconds and peak resident megabytes on Linux."""
    process = subprocess.Popen(command, cwd=directory, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {' '.join(command)}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--format", choices=["csv", "tsv", "jsonl", "parquet", "xlsx"], default="csv")
    arguments = parser.parse_args()
    file_name = f"rows.{arguments.format}"
    commands = {
        "`deadpan check`": [*DEADPAN_COMMAND, "check", file_name, "--output", "report"],
        "`ingest` stage": [*STAGE_COMMAND, "ingest", "mine"],
        "`quality` stage": [*STAGE_COMMAND, "quality", "mine"],
    }
    print("| Step | Rows | CPU seconds | Peak MB |\n| --- | ---: | ---: | ---: |")
    with TemporaryDirectory() as temporary_directory:
        workspace = Path(temporary_directory, "workspace")
        measure_command([*DEADPAN_COMMAND, "init", str(workspace)], workspace.parent)
        params = f"datasets: [mine]\nmethods: [majority]\nsources: {{mine: {{path: {file_name}}}}}\n"
        (workspace / "params.yaml").write_text(params)
        for row_count in arguments.rows:
            write_rows(workspace / file_name, row_count)
            measure_command([*STAGE_COMMAND, "configure"], workspace)
            for step, command in commands.items():
                seconds, megabytes = measure_command(command, workspace)
                print(f"| {step} | {row_count:,} | {seconds:.1f} | {megabytes:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
