"""The logistic regressions that the parts of a `local` model are fitted with."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from deadpan.arbiters.base import TrainingSet


def compute_logit(probabilities: np.ndarray | float) -> np.ndarray:
    return np.log(probabilities) - np.log1p(-np.asarray(probabilities))


def compute_log_loss(parameters: np.ndarray, matrix: np.ndarray, labels: np.ndarray) -> float:
    """Return the summed loss. `parameters` holds the bias and then the weights."""
    logits = matrix @ parameters[1:] + parameters[0]
    return float(np.sum(np.logaddexp(0, logits) - labels * logits))


def fit_weights(
    matrix: np.ndarray,
    labels: np.ndarray,
    prior: Sequence[float],
    c: float | np.ndarray,
    min_weight: float | None = None,
) -> np.ndarray:
    """Return the bias and the weights of a regression on a few columns, of which the first is the intention logit.

    Args:
        matrix: A row of features for each label.
        labels: True for each sarcastic row.
        prior: The weight of each column, if there were no rows.
        c: The inverse L2 penalty on the distance from `prior`, for all weights or for each.
        min_weight: A lower bound on the weights after the first, whose bound is 0.
    """
    from scipy.optimize import minimize

    def compute_objective(parameters: np.ndarray) -> float:
        return compute_log_loss(parameters, matrix, labels) + float(np.sum((parameters[1:] - prior) ** 2 / (2 * c)))

    # A negative weight on intention would make the explanation contradict the verdict.
    bounds = [(None, None), (0, None), *[(min_weight, None)] * (len(prior) - 1)]
    return np.asarray(minimize(compute_objective, np.append(0, prior), bounds=bounds).x)


def fit_regression(matrix: Any, training: TrainingSet, penalty: float) -> tuple[np.ndarray, float, np.ndarray]:
    """Return the weights and the bias fitted on all rows, and each row's logit from a fit without its fold.

    Args:
        matrix: A dense or sparse row of features for each row of `training`.
        training: The labels and the folds.
        penalty: The L2 penalty on the weights.
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    regression = LogisticRegression(alpha=penalty, max_iter=1000)
    logits = cross_val_predict(
        regression, matrix, training.labels, cv=training.iter_folds(), method="decision_function"
    )
    regression.fit(matrix, training.labels)
    return regression.coef_[0], float(regression.intercept_[0]), logits
