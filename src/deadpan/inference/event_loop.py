"""Runs a coroutine from synchronous code, also when the calling thread already has an event loop."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

from deadpan.cancellation import raise_if_cancelled

CANCELLATION_POLL_SECONDS = 0.05


def run_coroutine[T](coroutine: Coroutine[Any, Any, T]) -> T:
    """Run `coroutine` in a worker thread and return its result.

    If the caller is interrupted, as by Ctrl-C, the coroutine is cancelled and unwound before the exception propagates.
    """
    loop = asyncio.new_event_loop()
    task = loop.create_task(coroutine)

    def run_loop() -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(asyncio.wait([task]))

    with ThreadPoolExecutor(max_workers=1) as executor:
        try:
            future = executor.submit(run_loop)
            while not wait([future], CANCELLATION_POLL_SECONDS).done:
                raise_if_cancelled()
        except BaseException:
            with suppress(RuntimeError):  # the loop has already closed
                loop.call_soon_threadsafe(task.cancel)
            raise
    future.result()
    return task.result()
