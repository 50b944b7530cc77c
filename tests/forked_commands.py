"""Runs a command in a process that a test can signal. It is forked after the slow imports, so it starts at once."""

import multiprocessing
import os
import signal
from contextlib import suppress
from time import monotonic, sleep

from deadpan.cli import main
from deadpan.errors import DeadpanError

TIMEOUT_SECONDS = 300
PRELOADED_MODULES = [
    "projects",
    "deadpan.inference.file_detection",
    "deadpan.llm.batch.api",
    "deadpan.llm.client.transport",
    "deadpan.operations.batch",
    "genai_prices.data",
]

process_context = multiprocessing.get_context("forkserver")
process_context.set_forkserver_preload(PRELOADED_MODULES)


def execute_command(project, arguments):
    os.setsid()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits SIG_IGN
    project.enter_workspace()
    if arguments != ["score"]:
        main(arguments)
    try:
        project.score_experiments()
    except DeadpanError, KeyboardInterrupt:
        raise SystemExit(1) from None


def run_command(project, arguments, should_signal=lambda: False, signal_number=signal.SIGKILL, delay_seconds=0):
    """Run `deadpan ARGUMENTS`, or the stages up to `score`, and return the exit code.

    The command's process group receives `signal_number` at `delay_seconds` after `should_signal()` becomes true.
    """
    process = process_context.Process(target=execute_command, args=(project, arguments))
    process.start()
    deadline = monotonic() + TIMEOUT_SECONDS
    try:
        while process.is_alive() and not should_signal():
            assert monotonic() < deadline, f"{arguments} did not exit"
            sleep(0.001)
        sleep(delay_seconds)
        signal_process_group(process, signal_number)
        process.join(TIMEOUT_SECONDS)
        assert process.exitcode is not None, f"{arguments} did not exit after signal {signal_number}"
    finally:
        signal_process_group(process, signal.SIGKILL)
    return process.exitcode


def signal_process_group(process, signal_number):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal_number)
