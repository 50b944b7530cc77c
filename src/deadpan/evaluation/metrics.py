"""Compute classification metrics. A failed row counts as a wrong prediction made with full confidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from deadpan.data.trace import Verdict

CALIBRATION_BIN_COUNT = 10
CURVE_POINT_COUNT = 100
METRIC_TITLES = {
    "macro_f1": "Macro-F1",
    "accuracy": "Accuracy",
    "macro_precision": "Macro precision",
    "macro_recall": "Macro recall",
    "sarcastic_precision": "Sarcastic precision",
    "sarcastic_recall": "Sarcastic recall",
    "sarcastic_f1": "Sarcastic F1",
    "roc_auc": "ROC AUC",
    "pr_auc": "PR AUC",
    "calibration_error": "Calibration error",
}

type Point = tuple[float, float]


@dataclass(frozen=True)
class Predictions:
    """One method's predictions beside the labels, as arrays with one element for each row.

    Args:
        labels: Whether each row is sarcastic.
        predicted: Whether each row was predicted to be sarcastic.
        probabilities: The predicted probability of sarcasm.
        failed: Whether the method failed on each row.
    """

    labels: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray
    failed: np.ndarray

    @classmethod
    def from_verdicts(cls, labels: Sequence[bool], verdicts: Sequence[Verdict]) -> Self:
        """Pair `labels` with `verdicts`, replacing each failed verdict with the wrong label."""
        label_array = np.array(labels, dtype=bool)
        failed = np.array([verdict.error is not None for verdict in verdicts], dtype=bool)
        predicted = np.array([verdict.sarcastic for verdict in verdicts], dtype=bool)
        probabilities = np.array([verdict.probability for verdict in verdicts], dtype=float)
        return cls(
            labels=label_array,
            predicted=np.where(failed, ~label_array, predicted),
            probabilities=np.where(failed, ~label_array, probabilities),
            failed=failed,
        )

    @cached_property
    def confusion_indicators(self) -> np.ndarray:
        """A one-hot confusion matrix for each row, in the order TN, FP, FN, TP."""
        return np.eye(4)[2 * self.labels + self.predicted]

    @cached_property
    def ranks(self) -> np.ndarray:
        """Each row's index among the distinct probabilities, in descending order."""
        return np.unique(-self.probabilities, return_inverse=True)[1]

    @property
    def has_graded_probabilities(self) -> bool:
        """Whether the probabilities carry more information than the predicted labels."""
        return len(np.unique(self.probabilities[~self.failed])) > 2

    def compute_metrics(self, weights: np.ndarray | float = 1.0) -> dict[str, float | None]:
        """Compute every metric of `METRIC_TITLES`.

        Args:
            weights: How many times each row counts, as in a bootstrap sample.
        """
        weights = np.broadcast_to(weights, self.labels.shape)
        count_metrics = compute_confusion_metrics(weights @ self.confusion_indicators)
        row_counts, mean_probabilities, sarcastic_shares = self.compute_reliability_bins(weights).T
        calibration_error = np.average(abs(mean_probabilities - sarcastic_shares), weights=row_counts)
        return {
            **{name: float(value) for name, value in count_metrics.items()},
            **self.compute_ranking_metrics(weights),
            "calibration_error": float(calibration_error),
        }

    def count_by_rank(self, weights: np.ndarray | float = 1.0) -> tuple[np.ndarray, np.ndarray]:
        """Return the weighted numbers of sarcastic rows and of sincere rows at each rank."""
        return np.bincount(self.ranks, weights * self.labels), np.bincount(self.ranks, weights * ~self.labels)

    def compute_ranking_metrics(self, weights: np.ndarray | float = 1.0) -> dict[str, float | None]:
        """Compute ROC AUC and average precision, which are None unless both labels occur.

        scikit-learn's functions are too slow for a bootstrap, because each call sorts the rows again.
        """
        positives, negatives = self.count_by_rank(weights)
        true_positives = positives.cumsum()
        false_positives = negatives.cumsum()
        positive_count, negative_count = true_positives[-1], false_positives[-1]
        if not positive_count or not negative_count:
            return {"roc_auc": None, "pr_auc": None}
        precisions = safe_divide(true_positives, true_positives + false_positives)
        return {
            "roc_auc": float(negatives @ (true_positives - positives / 2) / (positive_count * negative_count)),
            "pr_auc": float(positives @ precisions / positive_count),
        }

    def compute_curves(self) -> tuple[list[Point], list[Point]]:
        """Return the ROC curve and the precision-recall curve, thinned to `CURVE_POINT_COUNT` steps of recall."""
        true_positives, false_positives = (counts.cumsum() for counts in self.count_by_rank())
        recall_steps = np.arange(1, CURVE_POINT_COUNT + 1) / CURVE_POINT_COUNT
        indices = np.unique(np.searchsorted(true_positives, true_positives[-1] * recall_steps))
        recalls = (true_positives / true_positives[-1])[indices].tolist()
        false_positive_rates = (false_positives / false_positives[-1])[indices].tolist()
        precisions = (true_positives / (true_positives + false_positives))[indices].tolist()
        roc_curve = [(0.0, 0.0), *zip(false_positive_rates, recalls, strict=True), (1.0, 1.0)]
        return roc_curve, list(zip(recalls, precisions, strict=True))

    def compute_reliability_bins(self, weights: np.ndarray | float = 1.0) -> np.ndarray:
        """Return `(row_count, mean_probability, sarcastic_share)` for each non-empty bin of probability."""
        bins = np.minimum((self.probabilities * CALIBRATION_BIN_COUNT).astype(int), CALIBRATION_BIN_COUNT - 1)
        row_counts = np.bincount(bins, weights * np.ones(len(bins)))
        means = [
            safe_divide(np.bincount(bins, weights * values), row_counts) for values in (self.probabilities, self.labels)
        ]
        return np.column_stack([row_counts, *means])[row_counts > 0]


def safe_divide(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Divide a count by its total, giving zero where the total is zero, as scikit-learn does."""
    return numerator / np.where(denominator, denominator, 1)


def compute_confusion_metrics(confusion_matrices: np.ndarray) -> dict[str, np.ndarray]:
    """Compute accuracy, precision, recall and F1 for an array whose last axis is TN, FP, FN, TP."""
    tn, fp, fn, tp = np.moveaxis(confusion_matrices, -1, 0)
    precision = safe_divide(tp, tp + fp)
    recall = safe_divide(tp, tp + fn)
    f1 = safe_divide(2 * tp, 2 * tp + fp + fn)
    return {
        "accuracy": safe_divide(tp + tn, tp + tn + fp + fn),
        "macro_precision": (precision + safe_divide(tn, tn + fn)) / 2,
        "macro_recall": (recall + safe_divide(tn, tn + fp)) / 2,
        "macro_f1": (f1 + safe_divide(2 * tn, 2 * tn + fp + fn)) / 2,
        "sarcastic_precision": precision,
        "sarcastic_recall": recall,
        "sarcastic_f1": f1,
    }
