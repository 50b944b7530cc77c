"""The arbiter interface and its training data."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from deadpan.data.trace import Case, Verdict
from deadpan.errors import DeadpanError

type Fold = tuple[np.ndarray, np.ndarray]  # training indices and held-out indices


@dataclass(frozen=True)
class TrainingSet:
    """The training rows that were analysed without an error.

    Args:
        cases: One case per row.
        labels: A boolean array that is true for sarcastic rows.
        groups: Each row's group id. Rows of one group are never split across folds.
        probabilities: Each row's soft label, where a teacher gave the labels. An arbiter may ignore them.
    """

    cases: Sequence[Case]
    labels: np.ndarray
    groups: np.ndarray
    probabilities: np.ndarray | None = None
    cached_folds: dict[int, list[Fold]] = field(default_factory=dict, init=False, repr=False)

    @property
    def targets(self) -> np.ndarray:
        """The probability to learn for each row: its soft label, or else its label as 0 or 1."""
        return self.labels.astype(float) if self.probabilities is None else self.probabilities

    def select_rows(self, indices: np.ndarray) -> TrainingSet:
        """Return the subset at `indices`."""
        cases = [self.cases[index] for index in indices]
        probabilities = None if self.probabilities is None else self.probabilities[indices]
        return TrainingSet(cases, self.labels[indices], self.groups[indices], probabilities)

    def check_labels(self) -> int:
        """Return the group count of the minority label, or raise `DeadpanError` if it is below 2."""
        minority_count = min(len(set(self.groups[self.labels == label])) for label in (False, True))
        if minority_count < 2:
            raise DeadpanError(
                f"Training needs at least 2 distinct rows of each label, but the minority label has {minority_count}. "
                "Label more rows, or raise ingest.limit."
            )
        return minority_count

    def iter_folds(self, max_fold_count: int = 5) -> Iterator[Fold]:
        """Iterate over seeded, stratified folds that keep each group on one side.

        Args:
            max_fold_count: The number of folds, unless the minority label has fewer groups.
        """
        from sklearn.model_selection import StratifiedGroupKFold

        if max_fold_count not in self.cached_folds:  # Splitting costs as much as many of the fits that use it.
            splitter = StratifiedGroupKFold(min(max_fold_count, self.check_labels()), shuffle=True, random_state=0)
            self.cached_folds[max_fold_count] = list(splitter.split(self.labels, self.labels, self.groups))
        return iter(self.cached_folds[max_fold_count])


class Arbiter(ABC):
    """A fitted classifier that turns a method's cases into verdicts."""

    @property
    def threshold(self) -> float:
        """The lowest probability that is classified as sarcastic."""
        return 0.5

    @abstractmethod
    def predict_verdicts(self, cases: Sequence[Case]) -> list[Verdict]:
        """Return one verdict per case, in order.

        Args:
            cases: At least one case. The caller has removed those with an error.
        """

    @abstractmethod
    def save(self, directory: Path) -> None:
        """Write the fitted parameters as JSON or safetensors files.

        Args:
            directory: An existing model directory, in which the name model.json is reserved.
        """

    def predict_probabilities(self, cases: Sequence[Case]) -> np.ndarray:
        """Return each case's probability. Override this if it is cheaper than building verdicts."""
        return np.array([verdict.probability for verdict in self.predict_verdicts(cases)], dtype=float)

    def predict_without_llm(self, cases: Sequence[Case]) -> list[Verdict | None]:
        """Return the verdict of each case that needs no LLM analysis, and None for the others."""
        return [None] * len(cases)


class PassThroughArbiter(Arbiter):
    """Copies the verdict, and any `probability` signal, from the trace of a method that needs no training."""

    def predict_verdicts(self, cases: Sequence[Case]) -> list[Verdict]:
        traces = [case.trace for case in cases if case.trace]
        return [
            Verdict(
                probability=trace.signals.get("probability", float(bool(trace.verdict))),
                sarcastic=trace.verdict,
                reason=trace.rationales.get("verdict", ""),
                signals=trace.signals,
                rationales=trace.rationales,
            )
            for trace in traces
        ]

    def save(self, directory: Path) -> None:
        """Write nothing, because there are no fitted parameters."""
