"""The regression from the roles' signals to a probability, fitted for the texts that the model will meet."""

import numpy as np

from deadpan.arbiters.logistic import LogisticModel, sigmoid
from deadpan.arbiters.world_model import SIGNAL_NAMES
from deadpan.methods.local.regression import compute_log_loss, compute_logit, fit_weights
from deadpan.methods.local.settings import LocalOptions
from deadpan.methods.local.thresholds import choose_threshold, compute_best_precision

INTENTION_LOGIT = "logit(T)"
FEATURE_NAMES = (INTENTION_LOGIT, "D", "SD")
PRIOR_WEIGHTS = (1, 0, 0)
MIN_USEFUL_AUC = 0.56
MIN_LABEL_COUNT = 30  # with fewer rows of a label, a rate is uncertain by more than 18 points either way


class Calibration(LogisticModel):
    """The contents of arbiter.json. The weights name WM-SAR's features, or the logit of intention."""

    cautions: list[str] = []

    def compute_logits(self, columns: dict[str, np.ndarray]) -> np.ndarray:
        return super().compute_logits(columns | {INTENTION_LOGIT: compute_logit(columns["T"])})


def fit_calibration(signals: dict[str, np.ndarray], labels: np.ndarray, options: LocalOptions) -> Calibration:
    """Fit the regression and the threshold.

    Args:
        signals: A column for each signal, from an encoder that was not trained on these rows.
        labels: True for each sarcastic row.
        options: The values of C to choose from by cross-validation, and the aim of the threshold.
    """
    means = {symbol: float(signals[name].mean()) for symbol, name in SIGNAL_NAMES.items()} | {"T": 0.5}
    matrix = np.column_stack(
        [compute_logit(signals["intention"]), signals["discrepancy"], signals["sign_disagreement"]]
    )

    fold_indices = np.arange(len(labels)) % options.folds

    def cross_validate(c: float) -> float:
        masks = (fold_indices == fold for fold in range(options.folds))
        return sum(
            compute_log_loss(fit_weights(matrix[~mask], labels[~mask], PRIOR_WEIGHTS, c), matrix[mask], labels[mask])
            for mask in masks
        )

    c = min(options.c, key=cross_validate)
    parameters = fit_weights(matrix, labels, PRIOR_WEIGHTS, c)
    if is_uninformative(matrix @ parameters[1:], labels):  # the prior weights must not pass for learning
        parameters = np.append(compute_logit(labels.mean()), np.zeros(len(FEATURE_NAMES)))
    bias = parameters[0] + compute_logit(options.prevalence or labels.mean()) - compute_logit(labels.mean())
    probabilities = sigmoid(matrix @ parameters[1:] + bias)
    return Calibration(
        weights=dict(zip(FEATURE_NAMES, parameters[1:].tolist(), strict=True)),
        means=means,
        bias=float(bias),
        threshold=choose_threshold(probabilities, labels, options),
        c=c,
        cautions=list_calibration_cautions(probabilities, labels, options),
    )


def compute_auc_error(labels: np.ndarray) -> float:
    """Return the standard error of the ROC AUC of random scores."""
    return float(np.sqrt(len(labels) / (12 * labels.sum() * (~labels).sum())))


def is_uninformative(scores: np.ndarray, labels: np.ndarray) -> bool:
    """Return whether there are enough rows to show that `scores` rank them no better than chance."""
    from sklearn.metrics import roc_auc_score

    return bool(roc_auc_score(labels, scores) + 2 * compute_auc_error(labels) < MIN_USEFUL_AUC)


def list_calibration_cautions(probabilities: np.ndarray, labels: np.ndarray, options: LocalOptions) -> list[str]:
    cautions = []
    if np.ptp(probabilities) == 0:
        cautions.append("Nothing in the training texts predicted their labels, so all score alike. Check the labels.")
    best_precision = compute_best_precision(probabilities, labels, options)
    if options.precision and best_precision < options.precision:
        cautions.append(
            f"The training rows show a precision of {best_precision:.2f} at best, not {options.precision:.2f}."
        )
    return cautions


def list_label_cautions(labels: np.ndarray) -> list[str]:
    """Return a warning for each label that has too few training rows."""
    return [
        f"Trained on only {count} {kind} rows, too few to tell how well it does. Label at least {MIN_LABEL_COUNT}."
        for kind, count in (("sarcastic", labels.sum()), ("sincere", (~labels).sum()))
        if count < MIN_LABEL_COUNT
    ]
