"""Tracks whether the detector can serve, from the outcome of its recent batches."""

import time
from math import inf
from typing import Literal

from deadpan.data.trace import Verdict
from deadpan.inference.detector import Detector
from deadpan.llm.budget import BudgetExceededError

type HealthStatus = Literal["ok", "overloaded", "budget_spent", "model_failing"]

# A load balancer sends no traffic to a failing server, so a failure must expire without a successful request.
FAILURE_EXPIRY_SECONDS = 30.0


class HealthMonitor:
    """Runs a detector's batches and records their failures."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._last_failure_time = -inf
        self._spent_at_budget_error: float | None = None

    def detect(self, texts: list[str], contexts: list[list[str]]) -> list[Verdict]:
        """Call `Detector.detect`, and record whether it raised."""
        try:
            verdicts = self._detector.detect(texts, contexts)
        except BudgetExceededError:
            self._spent_at_budget_error = self._detector.budget.spent
            raise
        except Exception:
            self._last_failure_time = time.monotonic()
            raise
        self._last_failure_time = -inf
        return verdicts

    def get_status(self) -> HealthStatus:
        """Return "ok", or the reason why the next request is expected to fail."""
        # Cached answers still succeed once the budget is spent, so only a later paid call clears that status.
        if self._spent_at_budget_error == self._detector.budget.spent:
            return "budget_spent"
        if time.monotonic() - self._last_failure_time < FAILURE_EXPIRY_SECONDS:
            return "model_failing"
        return "ok"
