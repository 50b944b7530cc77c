import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lookups import script_replies
from scripted import get_agent_name, get_request_text, run_method

from deadpan.arbiters.base import TrainingSet
from deadpan.arbiters.logistic import LogisticModel, find_best_threshold
from deadpan.arbiters.world_model import FEATURE_VERSION, compute_features, compute_prediction_error
from deadpan.data.example import Example, Turn
from deadpan.data.trace import Case, Trace
from deadpan.methods import build_method

WMSAR = build_method({"method": "wmsar"})


def build_case(literal, norm, intention):
    signals = {"literal": literal, "norm": norm, "intention": intention} | compute_prediction_error(literal, norm)
    trace = Trace(signals=signals, rationales={"intention": "Why."})
    return Case(Example(id="", text="x"), trace, WMSAR.features(trace))


@pytest.mark.parametrize(
    ("literal", "norm", "expected_discrepancy", "expected_disagreement"),
    [(10, 60, 0.5, 0), (80, 80, 0.0, 0), (80, -70, 1.5, 1), (5, -5, 0.1, 0), (6, 5, 0.01, 1)],
    ids=["case study 4.5.3", "case study 4.5.4", "inverted", "both neutral", "just past neutral"],
)
def test_prediction_error(server, literal, norm, expected_discrepancy, expected_disagreement):
    server.script = script_replies(wmsar_literal={"valence": literal}, wmsar_norm={"valence": norm})
    [trace] = run_method(server.build_method("wmsar"), ["A text."])
    assert trace.signals["discrepancy"] == pytest.approx(expected_discrepancy)
    assert trace.signals["sign_disagreement"] == expected_disagreement


def test_each_agent_receives_only_the_inputs_of_its_role(server):
    server.script = script_replies(wmsar_context={"event": "EVENT"})
    run_method(server.build_method("wmsar"), [Example(id="1", text="WORDING", context=(Turn(text="TURN"),))])
    inputs_by_agent = {
        get_agent_name(request): {word for word in ("WORDING", "TURN", "EVENT") if word in get_request_text(request)}
        for request in server.requests
    }
    assert inputs_by_agent == {
        "wmsar_literal": {"WORDING"},
        "wmsar_context": {"WORDING", "TURN"},
        "wmsar_norm": {"EVENT"},
        "wmsar_intention": {"WORDING", "TURN", "EVENT"},
    }


@pytest.mark.parametrize(
    ("sign_disagreement", "expected_gated"), [(1, [1.44, 0.25, 1.69, 1.19, 0, 0, 0]), (0, [0, 0, 0, 0, 1, 1.44, 0.25])]
)
def test_features_match_the_equations(sign_disagreement, expected_gated):
    signals = {"discrepancy": 1.44, "intention": 0.25, "sign_disagreement": sign_disagreement}
    expected_algebraic = [
        1.44,
        0.25,
        sign_disagreement,
        1.69,
        1.19,
        -1.19,
        0.36,
        5.76,
        0.173611,
        2.0736,
        0.0625,
        1.2,
        0.5,
    ]
    expected_squashed = [0.891998, 0.223144, 0.808455, 0.562177]
    features = list(compute_features(signals, FEATURE_VERSION).values())
    assert features == pytest.approx([*expected_algebraic, *expected_squashed, *expected_gated], abs=1e-4)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(st.integers(1, 19), st.booleans()), min_size=1, max_size=30))
def test_no_threshold_is_more_accurate_than_the_best(rows):
    probabilities = np.array([twentieths / 20 for twentieths, _ in rows])
    labels = np.array([label for _, label in rows])
    threshold, accuracy, _ = find_best_threshold(probabilities, labels, "accuracy")
    assert accuracy == pytest.approx(np.mean((probabilities >= threshold) == labels))
    assert accuracy == pytest.approx(max(np.mean((probabilities >= step / 20) == labels) for step in range(21)))


def test_arbiter_learns_the_informative_signal_and_its_shares_sum_to_the_logit():
    signal_rows = np.random.default_rng(0).uniform([-1, -1, 0], 1, (300, 3))
    cases = [build_case(*signals) for signals in signal_rows]
    labels = signal_rows[:, 2] > 0.7

    arbiter = WMSAR.fit(TrainingSet(cases[:200], labels[:200], np.arange(200)))
    verdicts = arbiter.predict_verdicts(cases[200:])

    assert np.mean([verdict.sarcastic for verdict in verdicts] == labels[200:]) > 0.9
    for case, verdict in zip(cases[200:], verdicts, strict=True):
        logit = arbiter.model.bias + sum(weight * case.features[name] for name, weight in arbiter.model.weights.items())
        assert sum(verdict.shares.values()) == pytest.approx(logit)
        assert verdict.probability == pytest.approx(1 / (1 + math.exp(-logit)))


@pytest.mark.parametrize("seed", range(3))
def test_zero_divisor_that_training_lacked_gives_a_bounded_logit(seed, tmp_path):
    rng = np.random.default_rng(seed)
    labels = np.arange(40) % 2 == 0
    discrepancies = np.where(labels, rng.uniform(0.4, 1.6, 40), rng.uniform(0.05, 0.6, 40))
    intentions = np.where(labels, rng.uniform(0.4, 0.95, 40), rng.uniform(0.05, 0.6, 40))
    cases = [build_case(0.8, 0.8 - gap, intention) for gap, intention in zip(discrepancies, intentions, strict=True)]
    WMSAR.fit(TrainingSet(cases, labels, np.arange(40))).save(tmp_path)

    verdicts = WMSAR.load(tmp_path).predict_verdicts([build_case(0.8, 0.8, 0.2), build_case(0.8, 0.5, 0.0)])

    assert all(-10 < sum(verdict.shares.values()) < 0 for verdict in verdicts)


def test_version_1_model_keeps_its_own_ratio_features(tmp_path):
    means = {"D": 0.5, "T": 0.5, "SD": 0.5}
    version_1_model = LogisticModel(weights={"T/D": 1e-6}, means=means, bias=0, threshold=0.5, c=1)
    (tmp_path / "arbiter.json").write_text(version_1_model.model_dump_json())
    [verdict] = WMSAR.load(tmp_path).predict_verdicts([build_case(0.8, 0.8, 0.2)])
    assert sum(verdict.shares.values()) == pytest.approx(0.2)
