"""Enforces a spending limit that includes the calls in flight."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from deadpan.errors import DeadpanError

POLL_SECONDS = 0.02  # an asyncio.Event would bind the budget to one event loop


class BudgetExceededError(DeadpanError):
    """The next call could exceed the spending limit."""


class Budget:
    """The dollars that a run has spent and reserved. Threads may share it.

    Args:
        limit: The maximum total cost.
        journal: A file with one line per charge. Processes that use it one after another share the limit.
    """

    def __init__(self, limit: float, journal: Path | None = None) -> None:
        self.limit = limit
        self.journal = journal
        self.spent = 0.0
        self.reservations: list[float] = []
        self.lock = threading.Lock()
        if journal:
            journal.parent.mkdir(parents=True, exist_ok=True)
            if journal.exists():
                self.spent = sum(map(float, journal.read_text().split()))

    @property
    def remaining(self) -> float:
        return self.limit - self.spent

    @asynccontextmanager
    async def reserve_cost(self, get_max_cost: Callable[[], float]) -> AsyncIterator[None]:
        """Reserve the maximum cost of a call for the duration of the block.

        Calls usually cost less than their reservation, so a call that does not fit waits for those in flight.

        Args:
            get_max_cost: Returns the amount to reserve. It is called again after each wait.

        Raises:
            BudgetExceededError: The amount does not fit, and no call is in flight.
        """
        cost = get_max_cost()
        while not self.try_reserve_cost(cost):
            await asyncio.sleep(POLL_SECONDS)
            cost = get_max_cost()
        try:
            yield
        finally:
            with self.lock:
                self.reservations.remove(cost)

    def try_reserve_cost(self, cost: float) -> bool:
        """Reserve `cost` if it fits. Return False if it may fit once other reservations are released."""
        with self.lock:
            if not cost or cost <= self.remaining - sum(self.reservations):
                self.reservations.append(cost)
                return True
            if not self.reservations:
                raise self.build_exhausted_error()
            return False

    def charge_cost(self, cost: float) -> None:
        """Add `cost` to the amount spent."""
        with self.lock:
            self.spent += cost
        if self.journal and cost:
            with self.journal.open("ab", buffering=0) as file:
                file.write(b"%.12f\n" % cost)

    def build_exhausted_error(self) -> DeadpanError:
        return BudgetExceededError(
            f"Stopped at ${self.spent:.4f}, because the next call could exceed run.max_cost_usd (${self.limit:g}). "
            "Answers so far are cached. `deadpan plan` shows the remaining cost; raise the limit, or run again to "
            "start a new budget."
        )
