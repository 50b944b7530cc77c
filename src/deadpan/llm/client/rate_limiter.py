"""Limits the concurrency and the rate of requests to one server."""

import asyncio
from time import monotonic, time

from deadpan.llm.cache.store import ResponseCache
from deadpan.llm.settings import RunSettings

DECREASE_FACTOR = 0.7  # applied to the concurrency limit on overload
INCREASE_STEP = 0.1  # added to it on each success


class AdaptiveRateLimiter:
    """An async context manager that holds one concurrency slot. The slot count adapts to the server's load.

    Args:
        base_url: The server's address.
        run: The maximum concurrency, and the limits per minute.
        store: Holds the request schedule, so that all processes that share the cache share the limits per minute.
    """

    def __init__(self, base_url: str, run: RunSettings, store: ResponseCache) -> None:
        self.run = run
        self.store = store
        self.schedule_name = f"schedule {base_url}"
        self.semaphore = asyncio.Semaphore(run.concurrency)
        self.concurrency_limit = float(run.concurrency)
        self.disabled_slot_count = 0
        self.send_lock = asyncio.Lock()
        self.cooldown_end_time = 0.0
        self.last_decrease_time = 0.0

    async def __aenter__(self) -> None:
        await self.semaphore.acquire()

    async def __aexit__(self, *_: object) -> None:
        self.disabled_slot_count += 1
        while self.run.concurrency - self.disabled_slot_count < int(self.concurrency_limit):
            self.disabled_slot_count -= 1
            self.semaphore.release()

    async def wait_for_capacity(self, token_count: int) -> None:
        """Wait until the cooldown has ended and a request of `token_count` tokens fits the limits per minute."""
        interval_seconds = 0.0
        if self.run.requests_per_minute:
            interval_seconds = 60 / self.run.requests_per_minute
        if self.run.tokens_per_minute:
            interval_seconds = max(interval_seconds, 60 * token_count / self.run.tokens_per_minute)
        async with self.send_lock:
            await asyncio.sleep(0)  # lets the previous request be sent; otherwise hundreds are built first
            await self.wait_for_cooldown()
            if interval_seconds:
                await asyncio.sleep(self.schedule_request(interval_seconds))
                await self.wait_for_cooldown()

    async def wait_for_cooldown(self) -> None:
        while self.cooldown_end_time > monotonic():
            await asyncio.sleep(self.cooldown_end_time - monotonic())

    def schedule_request(self, interval_seconds: float) -> float:
        """Reserve the next free interval of the shared schedule, and return the seconds until it starts."""
        with self.store.transaction():
            now = time()
            update_time, next_free_time = map(float, (self.store.get_raw_entry(self.schedule_name) or "0 0").split())
            start_time = max(now, next_free_time) if update_time <= now else now  # the clock may have been set back
            self.store.set_raw_entry(self.schedule_name, f"{now} {start_time + interval_seconds}")
        return start_time - now

    def record_success(self) -> None:
        self.concurrency_limit = min(self.concurrency_limit + INCREASE_STEP, self.run.concurrency)

    def record_overload(self, send_time: float, cooldown_seconds: float = 0) -> None:
        """Pause all requests and lower the concurrency limit.

        Args:
            send_time: When the rejected request was sent. Requests that were in flight together count once.
            cooldown_seconds: How long to send nothing.
        """
        self.cooldown_end_time = max(self.cooldown_end_time, monotonic() + cooldown_seconds)
        if send_time >= self.last_decrease_time:
            self.concurrency_limit = max(self.concurrency_limit * DECREASE_FACTOR, 1)
            self.last_decrease_time = monotonic()
