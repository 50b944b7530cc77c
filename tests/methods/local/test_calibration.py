import numpy as np
import pytest
from sklearn.metrics import f1_score

from deadpan.arbiters.logistic import sigmoid
from deadpan.arbiters.world_model import compute_shares
from deadpan.methods.local.calibration import fit_calibration
from deadpan.methods.local.settings import LocalOptions


def draw_rows(row_count, prevalence, seed, separation=2.0):
    """Return signals of which only intention predicts the labels, and the labels."""
    generator = np.random.default_rng(seed)
    labels = generator.random(row_count) < prevalence
    signals = {
        "intention": sigmoid(generator.normal(separation * labels)),
        "discrepancy": generator.uniform(0.05, 2, row_count),
        "sign_disagreement": generator.integers(0, 2, row_count).astype(float),
    }
    return signals, labels


def calibrate(signals, labels, **options):
    return fit_calibration(signals, labels, LocalOptions(**options))


def predict_probabilities(calibration, signals):
    return sigmoid(sum(compute_shares(calibration, signals).values()))


@pytest.mark.parametrize(("training_prevalence", "stated_prevalence"), [(0.05, None), (0.5, 0.05)])
def test_probabilities_average_to_the_prevalence(training_prevalence, stated_prevalence):
    calibration = calibrate(*draw_rows(3000, training_prevalence, seed=0), prevalence=stated_prevalence)
    signals, _ = draw_rows(50_000, 0.05, seed=1)
    assert predict_probabilities(calibration, signals).mean() == pytest.approx(0.05, abs=0.01)


@pytest.mark.parametrize("precision", [0.3, 0.6])
def test_requested_precision_is_reached_at_the_stated_prevalence(precision):
    calibration = calibrate(*draw_rows(3000, 0.5, seed=0), prevalence=0.05, precision=precision)
    signals, labels = draw_rows(50_000, 0.05, seed=1)
    is_flagged = predict_probabilities(calibration, signals) >= calibration.threshold
    assert labels[is_flagged].mean() == pytest.approx(precision, abs=0.08)


def test_threshold_is_near_the_best_for_macro_f1_on_skewed_rows():
    calibration = calibrate(*draw_rows(3000, 0.05, seed=0))
    signals, labels = draw_rows(20_000, 0.05, seed=1)
    probabilities = predict_probabilities(calibration, signals)
    thresholds = (calibration.threshold, 0.1, 0.2, 0.3, 0.5)
    scores = [f1_score(labels, probabilities >= threshold, average="macro") for threshold in thresholds]
    assert scores[0] > max(scores) - 0.01


def test_unreachable_precision_is_reported():
    rows = draw_rows(400, 0.5, seed=0, separation=0.5)
    assert "at best, not 0.99" in calibrate(*rows, precision=0.99).cautions[0]
    assert calibrate(*rows, precision=0.55).cautions == []


def test_rows_picked_by_score_give_the_prevalence_of_the_whole_file():
    signals, labels = draw_rows(200_000, 0.02, seed=0)
    order = np.argsort(-signals["intention"])
    indices = np.append(order[:300], order[20_000:20_300])
    calibration = calibrate({name: column[indices] for name, column in signals.items()}, labels[indices], precision=0.4)
    probabilities = predict_probabilities(calibration, signals)
    assert labels[indices].mean() > 0.4
    assert probabilities.mean() < 0.06
    assert labels[probabilities >= calibration.threshold].mean() > 0.4


def test_unpredictable_labels_override_the_prior_and_are_reported():
    signals, labels = draw_rows(3000, 0.3, seed=0, separation=0)
    calibration = calibrate(signals, labels)
    assert predict_probabilities(calibration, signals) == pytest.approx(labels.mean())
    assert "Check the labels" in calibration.cautions[0]
