"""Compares a wmsar stage, and a single verdict, with the limit that the server sets: llm_stage.py [ROW_COUNT]"""

import os
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from llm.server import LATENCY_SECONDS, start_server
from llm.workspace import create_workspace, run_module

from deadpan import Detector

ROW_COUNT = int(sys.argv[1]) if sys.argv[1:] else 4000
CONCURRENCY = 64
VERDICT_COUNT = 15
CALLS_PER_ROW = 4

with start_server() as base_url, TemporaryDirectory() as temporary_directory:
    workspace = Path(temporary_directory)
    create_workspace(workspace, ROW_COUNT, "wmsar", base_url, CONCURRENCY)
    stage = run_module(workspace, "tasks score rows wmsar")
    replay = run_module(workspace, "tasks score rows wmsar")
    run_module(workspace, "tasks features rows wmsar")
    run_module(workspace, "tasks train rows wmsar")
    os.environ["DEADPAN_CACHE"] = str(workspace / ".deadpan")
    detector = Detector.load(workspace / "models/rows/wmsar")
    latency_ratios, cpu_milliseconds = [], []
    for index in range(VERDICT_COUNT):
        start_time, start_cpu_time = time.perf_counter(), time.process_time()
        assert detector.detect([f"Lovely, rain on day {index} of the holiday."])[0].error is None
        latency_ratios.append((time.perf_counter() - start_time) / LATENCY_SECONDS)
        cpu_milliseconds.append((time.process_time() - start_cpu_time) * 1000)

call_rate = CALLS_PER_ROW * ROW_COUNT / stage.seconds
max_call_rate = CONCURRENCY / LATENCY_SECONDS
print(f"""\
wmsar, {ROW_COUNT:,} rows, concurrency {CONCURRENCY}, latency {LATENCY_SECONDS * 1000:.0f} ms, start-up included.

| Measure | Result | CPU |
| --- | --- | --- |
| Score stage | {call_rate:.0f} calls/s, {call_rate / max_call_rate:.1%} of the limit | {stage.cpu_seconds:.1f} s |
| The same from the cache | {replay.seconds:.1f} s | {replay.cpu_seconds:.1f} s |
| One verdict, median | {median(latency_ratios):.2f} latencies | {median(cpu_milliseconds):.0f} ms |
| The first verdict, with its imports | {latency_ratios[0]:.2f} latencies | {cpu_milliseconds[0]:.0f} ms |""")
