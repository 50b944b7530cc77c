from functools import partial

import numpy as np
import pytest
from scipy.stats import binomtest, bootstrap
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

from deadpan.evaluation.metrics import Predictions
from deadpan.evaluation.statistics import (
    apply_holm_correction,
    compute_chance_p_value,
    compute_intervals,
    compute_paired_intervals,
    compute_ranking_intervals,
    count_by_unit,
    run_paired_test,
)

ROW_COUNT = 320
LABELS = np.arange(ROW_COUNT) % 2 == 0
GROUPS = [str(index) for index in range(ROW_COUNT)]


def make_predictions(probabilities, labels=LABELS):
    return Predictions(labels, probabilities > 0.5, probabilities, np.zeros(len(labels), dtype=bool))


def make_probabilities(separation, seed=0):
    return np.random.default_rng(seed).random(ROW_COUNT) * (1 - separation) + separation * LABELS


def make_erring_predictions(wrong_indices):
    return make_predictions((LABELS ^ np.isin(np.arange(ROW_COUNT), wrong_indices)).astype(float))


def make_unit_counts(wrong_indices):
    return make_erring_predictions(wrong_indices).confusion_indicators


def bootstrap_with_scipy(statistic, *columns):
    result = bootstrap(columns, statistic, paired=True, vectorized=False, n_resamples=400, method="percentile", rng=0)
    return tuple(result.confidence_interval)


def test_accuracy_interval_matches_the_normal_approximation():
    margin = 1.96 * (0.7 * 0.3 / ROW_COUNT) ** 0.5
    interval = compute_intervals(make_unit_counts(range(96)))["accuracy"]
    assert interval == pytest.approx((0.7 - margin, 0.7 + margin), abs=0.004)


def test_macro_f1_interval_agrees_with_scipy():
    expected = bootstrap_with_scipy(
        partial(f1_score, average="macro"), LABELS, make_erring_predictions(range(96)).predicted
    )
    assert compute_intervals(make_unit_counts(range(96)))["macro_f1"] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(("name", "metric"), [("roc_auc", roc_auc_score), ("pr_auc", average_precision_score)])
def test_auc_interval_agrees_with_scipy(name, metric):
    probabilities = make_probabilities(0.3)
    intervals = compute_ranking_intervals([make_predictions(probabilities)], GROUPS)
    assert intervals[name] == pytest.approx(bootstrap_with_scipy(metric, LABELS, probabilities), abs=0.01)


def test_paired_interval_agrees_with_scipy():
    def compute_difference(labels, first, second):
        return roc_auc_score(labels, first) - roc_auc_score(labels, second)

    first, second = make_probabilities(0.3), make_probabilities(0.2)
    intervals = compute_paired_intervals(make_predictions(first), make_predictions(second), GROUPS)
    expected = bootstrap_with_scipy(compute_difference, LABELS, first, second)
    assert intervals["roc_auc"] == pytest.approx(expected, abs=0.005)


def test_single_label_has_no_auc_interval():
    assert compute_ranking_intervals([make_predictions(np.zeros(4), np.zeros(4, dtype=bool))], list("abcd")) == {}


def test_copies_within_a_group_do_not_narrow_the_interval():
    predictions = make_erring_predictions(range(96))
    copies = make_predictions(np.tile(predictions.probabilities, 4), np.tile(LABELS, 4))
    expected = compute_intervals(predictions.confusion_indicators)["macro_f1"]
    assert compute_intervals(count_by_unit([copies], GROUPS * 4))["macro_f1"] == pytest.approx(expected)


def test_paired_test_agrees_with_mcnemar_on_balanced_errors():
    test = run_paired_test(make_unit_counts(range(60)), make_unit_counts(range(20, 96)))  # 20 and 36 discordant rows
    assert test.gain == pytest.approx(16 / ROW_COUNT)
    assert binomtest(19, 56).pvalue < test.p_value <= binomtest(20, 56).pvalue + 0.005
    assert 0 <= test.interval[0] < test.gain < test.interval[1]


def test_method_does_not_differ_from_itself():
    test = run_paired_test(make_unit_counts(range(60)), make_unit_counts(range(60)))
    assert (test.gain, test.interval, test.p_value) == (0, (0, 0), 1)


@pytest.mark.parametrize("sarcastic_share", [0.1, 0.5])
def test_random_predictions_are_rarely_above_chance(sarcastic_share, monkeypatch):
    monkeypatch.setattr("deadpan.evaluation.statistics.SAMPLE_COUNT", 1000)
    generator = np.random.default_rng(0)
    p_values = []
    for _ in range(500):
        predictions = make_predictions(generator.random(ROW_COUNT), generator.random(ROW_COUNT) < sarcastic_share)
        p_values.append(compute_chance_p_value(predictions.confusion_indicators))
    assert np.mean(np.array(p_values) < 0.05) <= 0.05
    assert compute_chance_p_value(make_unit_counts(range(128))) < 0.01


def test_holm_correction_keeps_the_input_order():
    assert apply_holm_correction([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
