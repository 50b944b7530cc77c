"""Running statistics of verdicts: counts, the share of failures, and drift from earlier verdicts."""

from collections.abc import Iterable, Mapping
from math import sqrt
from typing import NamedTuple

from pydantic import BaseModel, Field

from deadpan.data.trace import Verdict
from deadpan.errors import DeadpanError
from deadpan.inference.routing import is_unsupported_language

MIN_DRIFT_ROWS = 30  # Required in both samples.
DRIFT_Z_THRESHOLD = 3.5
MIN_VARIANCE = 1e-12


def is_failure(verdict: Verdict) -> bool:
    """Return whether scoring was attempted and failed. An invalid text has no language, and is not attempted."""
    return verdict.error is not None and verdict.language is not None and not is_unsupported_language(verdict)


class Moments(NamedTuple):
    """The count, sum and sum of squares of a signal."""

    row_count: int = 0
    total: float = 0.0
    sum_of_squares: float = 0.0

    def merge(self, other: Moments) -> Moments:
        """Return the moments of both samples together."""
        return Moments(
            self.row_count + other.row_count, self.total + other.total, self.sum_of_squares + other.sum_of_squares
        )

    @property
    def mean(self) -> float:
        return self.total / self.row_count

    @property
    def variance(self) -> float:
        return self.sum_of_squares / self.row_count - self.mean**2


class Drift(NamedTuple):
    """The change in a signal's mean, with its z-score."""

    signal: str
    before: float
    now: float
    z: float
    drifted: bool


class VerdictStatistics(BaseModel):
    """Totals over verdicts. Inbox receipts store `failed`, `flagged` and `signals` under these names.

    Attributes:
        failed: The number of rows without a verdict, for any reason.
        flagged: The number of rows with a warning.
        signals: The moments of each signal, including "sarcastic" and "probability".
        failure_count: The number of rows for which `is_failure` is true.
        example_error: The error of the latest failure or, without one, of the first row without a verdict.
    """

    failed: int = 0
    flagged: int = 0
    signals: dict[str, Moments] = {}
    failure_count: int = Field(default=0, exclude=True)
    example_error: str = Field(default="", exclude=True)

    @property
    def scored_count(self) -> int:
        return self.signals.get("sarcastic", Moments()).row_count

    def add_verdicts(self, verdicts: Iterable[Verdict]) -> None:
        """Count `verdicts`."""
        for verdict in verdicts:
            if verdict.warning is not None:
                self.flagged += 1
            if verdict.probability is None:
                self.add_error(verdict)
                continue
            values = {"sarcastic": float(bool(verdict.sarcastic)), "probability": verdict.probability}
            self.add_moments({name: Moments(1, value, value**2) for name, value in (values | verdict.signals).items()})

    def add_error(self, verdict: Verdict) -> None:
        """Count a row without a verdict."""
        self.failed += 1
        if is_failure(verdict):
            self.failure_count += 1
        if is_failure(verdict) or not self.example_error:
            self.example_error = verdict.error or ""

    def add_moments(self, signals: Mapping[str, Moments]) -> None:
        """Merge another sample's moments into `signals`."""
        for name, moments in signals.items():
            self.signals[name] = self.signals.get(name, Moments()).merge(moments)

    def check_failures(self, max_failed_share: float) -> None:
        """Raise `DeadpanError` if over `max_failed_share` of the attempted rows failed, or none was attempted."""
        attempted_count = self.scored_count + self.failure_count
        if self.failure_count > max_failed_share * attempted_count:
            raise DeadpanError(
                f"{self.failure_count:,} of {attempted_count:,} rows failed, more than run.max_failed_share "
                f"({max_failed_share:g}) allows. The output has each row's error. Last error: {self.example_error}"
            )
        if self.failed and not attempted_count:
            raise DeadpanError(f"None of the {self.failed:,} rows has a verdict. First error: {self.example_error}")

    def measure_drift(self, earlier: VerdictStatistics) -> list[Drift]:
        """Compare each signal's mean with that in `earlier`, by a two-sample z-test."""
        drifts = []
        for name, current in self.signals.items():
            previous = earlier.signals.get(name)
            if previous is None:
                continue
            pooled_variance = max(current.merge(previous).variance, MIN_VARIANCE)
            standard_error = sqrt(pooled_variance * (1 / current.row_count + 1 / previous.row_count))
            z_score = (current.mean - previous.mean) / standard_error
            has_enough_rows = min(current.row_count, previous.row_count) >= MIN_DRIFT_ROWS
            has_drifted = has_enough_rows and abs(z_score) > DRIFT_Z_THRESHOLD
            drifts.append(Drift(name, previous.mean, current.mean, z_score, has_drifted))
        return drifts

    def __str__(self) -> str:
        sarcastic_count = self.signals.get("sarcastic", Moments()).total
        parts = [f"{self.scored_count + self.failed:,} rows, {sarcastic_count:,.0f} sarcastic"]
        if self.failed:
            parts.append(f"{self.failed:,} without a verdict (see the error column)")
        if self.flagged:
            parts.append(f"{self.flagged:,} with a warning")
        return ", ".join(parts)
