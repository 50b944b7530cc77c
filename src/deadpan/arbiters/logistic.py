"""Logistic regression with a cross-validated C and threshold, as in section 3.4.2 of the WM-SAR paper."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, Field, PositiveFloat

from deadpan.arbiters.base import TrainingSet
from deadpan.options import Options


class LogisticOptions(Options):
    """The `arbiter` settings of a logistic regression.

    Args:
        c: The candidate values of the inverse L2 penalty.
        folds: The number of cross-validation folds used to select among them.
        objective: The metric that C and the threshold maximise. The other metric breaks ties.
    """

    c: tuple[PositiveFloat, ...] = Field(default=(0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0), min_length=1)
    folds: int = Field(default=5, ge=2)
    objective: Literal["accuracy", "macro_f1"] = "accuracy"


class LogisticModel(BaseModel):
    """A fitted regression whose weights apply to unstandardised features.

    Args:
        weights: The weight of each feature.
        means: The training mean of each feature.
        bias: The intercept.
        threshold: The lowest probability that is classified as sarcastic.
        c: The inverse L2 penalty that cross-validation selected.
    """

    weights: dict[str, float]
    means: dict[str, float]
    bias: float
    threshold: float
    c: float

    def compute_logits(self, columns: dict[str, np.ndarray]) -> np.ndarray:
        """Return each row's logit. `columns` holds an array for every feature in `weights`."""
        return self.bias + np.sum([weight * columns[name] for name, weight in self.weights.items()], axis=0)


class ThresholdScore(NamedTuple):
    """A threshold with the objective and the tie-breaking metric that it reaches."""

    threshold: float
    primary_score: float
    secondary_score: float


def sigmoid(logits: np.ndarray) -> np.ndarray:
    """Convert logits to probabilities without overflow."""
    return np.exp(-np.logaddexp(0, -logits))


def rows_to_columns(rows: Sequence[dict[str, float]]) -> dict[str, np.ndarray]:
    """Transpose dictionaries with the same keys into one array per key."""
    return {name: np.array([row[name] for row in rows], dtype=float) for name in rows[0]}


def fit_logistic(columns: dict[str, np.ndarray], training: TrainingSet, options: LogisticOptions) -> LogisticModel:
    """Select C and the threshold by cross-validation, then fit on all rows.

    C maximises the mean score of the folds at their best thresholds. The threshold is the median of those.

    Args:
        columns: One array per feature, aligned with `training`.
        training: The labels and groups.
        options: The candidate values of C, the fold count and the objective.
    """
    matrix = np.column_stack(list(columns.values()))
    labels = training.labels

    def score_folds(c: float) -> np.ndarray:
        fold_scores = []
        for train_indices, held_out_indices in training.iter_folds(options.folds):
            regression = build_regression(c).fit(matrix[train_indices], labels[train_indices])
            probabilities = regression.predict_proba(matrix[held_out_indices])[:, 1]
            fold_scores.append(find_best_threshold(probabilities, labels[held_out_indices], options.objective))
        return np.array(fold_scores)

    scores_by_c = {c: score_folds(c) for c in options.c}
    best_c = max(scores_by_c, key=lambda c: tuple(scores_by_c[c][:, 1:].mean(axis=0).round(12)))
    scaler, classifier = build_regression(best_c).fit(matrix, labels).named_steps.values()
    weights = classifier.coef_[0] / scaler.scale_
    return LogisticModel(
        weights=dict(zip(columns, weights.tolist(), strict=True)),
        means=dict(zip(columns, scaler.mean_.tolist(), strict=True)),
        bias=float(classifier.intercept_[0] - weights @ scaler.mean_),
        threshold=float(np.median(scores_by_c[best_c][:, 0])),
        c=best_c,
    )


def build_regression(c: float) -> Any:
    """Return an unfitted pipeline that standardises features and weights both labels equally."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(), LogisticRegression(alpha=1 / c, class_weight="balanced", max_iter=1000))


def find_best_threshold(probabilities: np.ndarray, labels: np.ndarray, objective: str) -> ThresholdScore:
    """Find the threshold that maximises `objective`. Ties go to the other metric, then to the value nearest 0.5.

    Args:
        probabilities: The predicted probability of each row.
        labels: A boolean array of the true labels.
        objective: "accuracy" or "macro_f1".
    """
    distinct_values = np.unique(np.concatenate([[0.0], probabilities, [1.0]]))
    thresholds = (distinct_values[:-1] + distinct_values[1:]) / 2
    true_positives = labels.sum() - np.searchsorted(np.sort(probabilities[labels]), thresholds)
    true_negatives = np.searchsorted(np.sort(probabilities[~labels]), thresholds)
    errors = len(labels) - true_positives - true_negatives

    accuracy = 1 - errors / len(labels)
    positive_f1 = 2 * true_positives / np.maximum(2 * true_positives + errors, 1)
    negative_f1 = 2 * true_negatives / np.maximum(2 * true_negatives + errors, 1)
    macro_f1 = (positive_f1 + negative_f1) / 2

    primary, secondary = (accuracy, macro_f1) if objective == "accuracy" else (macro_f1, accuracy)
    best_index = np.lexsort((-abs(thresholds - 0.5), secondary, primary))[-1]
    return ThresholdScore(float(thresholds[best_index]), float(primary[best_index]), float(secondary[best_index]))
