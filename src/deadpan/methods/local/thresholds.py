"""Chooses the probability from which a text is called sarcastic."""

import numpy as np

from deadpan.methods.local.settings import LocalOptions


def choose_threshold(probabilities: np.ndarray, labels: np.ndarray, options: LocalOptions) -> float:
    """Return the threshold for `options.precision` if it is set, or else for `options.objective`."""
    order = np.argsort(-probabilities, kind="stable")
    probabilities, weights = probabilities[order], compute_row_weights(labels, options)[order]
    thresholds = (probabilities + np.append(probabilities[1:], 0)) / 2  # each flags its row and all before it
    if options.precision:
        # Choose the lowest threshold that reaches the precision or, if none does, the one that comes nearest.
        reached = np.minimum(compute_precisions(labels[order], weights), options.precision)
        threshold = float(thresholds[np.flatnonzero(reached == reached.max())[-1]])
        # Rows from `deadpan pick` overstate how many texts are near certain, so each text must reach it by itself.
        return threshold if options.prevalence else max(threshold, options.precision)
    if options.objective == "accuracy" or np.ptp(probabilities) == 0:
        return 0.5
    return float(thresholds[compute_expected_macro_f1(probabilities, weights).argmax()])


def compute_best_precision(probabilities: np.ndarray, labels: np.ndarray, options: LocalOptions) -> float:
    """Return the highest precision at any threshold."""
    order = np.argsort(-probabilities, kind="stable")
    return float(compute_precisions(labels[order], compute_row_weights(labels, options)[order]).max())


def compute_row_weights(labels: np.ndarray, options: LocalOptions) -> np.ndarray:
    """Return weights that make the rows represent texts with `options.prevalence`."""
    prevalence = options.prevalence or labels.mean()
    return np.where(labels, prevalence / labels.mean(), (1 - prevalence) / (1 - labels.mean()))


def compute_precisions(labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the precision of each prefix. One false alarm is added, as none among a few rows proves little."""
    return (weights * labels).cumsum() / (weights.cumsum() + weights[~labels].mean())


def compute_expected_macro_f1(probabilities: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the macro-F1 of flagging each prefix, expected from `probabilities`, which is less noisy than labels."""
    true_positives = (weights * probabilities).cumsum()
    false_positives = (weights * (1 - probabilities)).cumsum()
    true_negatives = false_positives[-1] - false_positives
    errors = false_positives + true_positives[-1] - true_positives
    return true_positives / (2 * true_positives + errors) + true_negatives / (2 * true_negatives + errors)
