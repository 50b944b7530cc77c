"""Compares requests per second with other runners: python benchmarks/llm_peers.py [DIRECTORY]

The peers' requirements conflict, so DIRECTORY holds a virtual environment for each: curator (bespokelabs-curator),
dspy (dspy) and inspect_ai (inspect_ai and openai[aiohttp]). Without it, only deadpan runs.
Curator caches a whole run and the others cache each request, so a replay is also timed with one row added.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

from llm.server import LATENCY_SECONDS, start_server

REQUEST_COUNT = 4000
CONCURRENCY = 256
RUNNERS_SCRIPT = Path(__file__).parent / "llm/runners.py"
# Disables telemetry, viewers and the download of price lists.
OFFLINE_ENVIRONMENT = {
    "TELEMETRY_ENABLED": "false",
    "CURATOR_VIEWER": "0",
    "CURATOR_DISABLE_RICH_DISPLAY": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "HF_HUB_OFFLINE": "1",
}


def measure_runner(name: str, python: str | Path, base_url: str, cache: str, row_count: int) -> tuple[str, int]:
    """Run one process, and return its formatted speed and the number of calls that it made."""
    command = [python, RUNNERS_SCRIPT, name, base_url, cache, str(row_count), str(CONCURRENCY)]
    result = subprocess.run(command, env=os.environ | OFFLINE_ENVIRONMENT, capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{name} failed:\n{result.stderr[-3000:]}")
    seconds, cpu_seconds = json.loads(Path(cache, "seconds.json").read_text())
    with urlopen(f"{base_url}/count") as response:
        return f"{row_count / seconds:,.0f}/s ({cpu_seconds / row_count * 1e6:,.0f} µs)", int(response.read())


interpreters: dict[str, str | Path] = {"deadpan": sys.executable}
for directory in map(Path, sys.argv[1:]):
    interpreters |= {name: directory / name / "bin/python" for name in ("curator", "dspy", "inspect_ai")}
    # Otherwise tiktoken would download the vocabularies that litellm already includes.
    [tokenizer_directory, *_] = directory.glob("curator/lib/*/*/litellm/litellm_core_utils/tokenizers")
    OFFLINE_ENVIRONMENT["TIKTOKEN_CACHE_DIR"] = str(tokenizer_directory)

print(f"{REQUEST_COUNT:,} requests, concurrency {CONCURRENCY}, latency {LATENCY_SECONDS * 1000:.0f} ms, cache on.")
print("Imports are not timed. The CPU time per request is in brackets.\n")
print("| Runner | Empty cache | Replay | Replay with one row added | Calls for that row |\n|" + " --- |" * 5)
with start_server() as base_url:
    with TemporaryDirectory() as cache:
        speed, _ = measure_runner("sdk", sys.executable, base_url, cache, REQUEST_COUNT)
        print(f"| openai SDK alone | {speed} | | | |", flush=True)
    for name, python in interpreters.items():
        with TemporaryDirectory() as cache:  # shared by the three runs
            row_counts = (REQUEST_COUNT, REQUEST_COUNT, REQUEST_COUNT + 1)
            results = [measure_runner(name, python, base_url, cache, row_count) for row_count in row_counts]
        speeds, call_counts = zip(*results, strict=True)
        assert call_counts[:2] == (REQUEST_COUNT, 0), f"{name} made {call_counts} calls"
        print(f"| {name} | {' | '.join(speeds)} | {call_counts[2]:,} |", flush=True)
