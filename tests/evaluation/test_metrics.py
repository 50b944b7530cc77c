import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sklearn_metrics

from deadpan.data.trace import Verdict
from deadpan.evaluation.metrics import Predictions

PROBABILITIES = st.sampled_from([0, 0.1, 0.5, 0.7, 1]) | st.floats(0, 1)


def make_predictions(labels, probabilities):
    """Build predictions at a threshold of 0.5. A probability of None is a failed row."""
    verdicts = [
        Verdict(error="refused")
        if probability is None
        else Verdict(probability=probability, sarcastic=probability > 0.5)
        for probability in probabilities
    ]
    return Predictions.from_verdicts(labels, verdicts)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(st.booleans(), PROBABILITIES)))
def test_metrics_agree_with_scikit_learn(rows):
    labels, probabilities = map(np.array, zip((True, 0.3), (False, 0.3), *rows, strict=True))
    predicted = probabilities > 0.5
    expected = {
        "accuracy": sklearn_metrics.accuracy_score(labels, predicted),
        "roc_auc": sklearn_metrics.roc_auc_score(labels, probabilities),
        "pr_auc": sklearn_metrics.average_precision_score(labels, probabilities),
    }
    for prefix, average in ("macro", "macro"), ("sarcastic", "binary"):
        scores = sklearn_metrics.precision_recall_fscore_support(labels, predicted, average=average, zero_division=0)
        expected |= {f"{prefix}_{name}": scores[index] for index, name in enumerate(("precision", "recall", "f1"))}
    metrics = make_predictions(labels, probabilities).compute_metrics()
    assert {name: metrics[name] for name in expected} == pytest.approx(expected)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(st.booleans(), PROBABILITIES, st.integers(0, 3))))
def test_weights_are_equivalent_to_repeated_rows(rows):
    labels, probabilities, weights = map(np.array, zip((True, 0.3, 1), *rows, strict=True))
    expected = make_predictions(labels.repeat(weights), probabilities.repeat(weights)).compute_metrics()
    assert make_predictions(labels, probabilities).compute_metrics(weights) == pytest.approx(expected)


def test_metrics_match_a_worked_example():
    metrics = make_predictions([1, 1, 1, 0, 0], [0.95, 0.95, 0.25, 0.65, 0.25]).compute_metrics()
    assert metrics["accuracy"] == pytest.approx(3 / 5)
    assert metrics["macro_f1"] == pytest.approx((2 / 3 + 1 / 2) / 2)
    assert metrics["roc_auc"] == pytest.approx(4.5 / 6)
    assert metrics["pr_auc"] == pytest.approx(2 / 3 * 1 + 1 / 3 * 3 / 5)
    assert metrics["calibration_error"] == pytest.approx((2 * 0.05 + 2 * 0.25 + 0.65) / 5)


def test_failed_row_is_wrong_whatever_its_label():
    predictions = make_predictions([1, 0, 1, 0], [None, None, 0.9, 0.1])
    assert predictions.confusion_indicators.sum(axis=0).tolist() == [1, 1, 1, 1]
    assert predictions.failed.sum() == 2
    assert predictions.compute_metrics()["roc_auc"] == 0.25


def test_curves_are_subsets_of_those_of_scikit_learn():
    generator = np.random.default_rng(0)
    labels = generator.random(300) < 0.2
    probabilities = generator.random(300).round(2)
    roc_curve, precision_curve = make_predictions(labels, probabilities).compute_curves()
    precisions, recalls, _ = sklearn_metrics.precision_recall_curve(labels, probabilities)
    false_rates, true_rates, _ = sklearn_metrics.roc_curve(labels, probabilities, drop_intermediate=False)
    assert set(precision_curve) <= set(zip(recalls, precisions, strict=True))
    assert set(roc_curve) <= set(zip(false_rates, true_rates, strict=True))
    assert len(precision_curve) > 30
    assert precision_curve[-1][0] == 1


def test_single_label_has_no_auc():
    metrics = make_predictions([0, 0], [0.2, 0.7]).compute_metrics()
    assert (metrics["roc_auc"], metrics["pr_auc"], metrics["accuracy"]) == (None, None, 0.5)
