from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from studies import (
    make_labelled_texts,
    read_report_table,
    run_evaluation,
    run_stages,
    train_methods,
    write_dataset,
    write_predictions,
)

from deadpan.arbiters.logistic import sigmoid
from deadpan.arbiters.world_model import compute_features, compute_prediction_error
from deadpan.data.trace import Trace, Verdict
from deadpan.evaluation import ablations
from deadpan.pipeline.paths import Experiment
from deadpan.settings import Settings


def build_settings(c=1):
    return Settings(datasets=["d"], methods=["wmsar"], by_method={"wmsar": {"arbiter": {"c": [c]}}})


def make_informative_trace(index, method, repeat):
    """Return a trace in which only the intention depends on the label."""
    literal, norm = np.random.default_rng(index).uniform(-1, 1, 2).tolist()
    signals = {"literal": literal, "norm": norm, "intention": 0.2 if index % 2 else 0.8}
    return Trace(signals=signals | compute_prediction_error(literal, norm), rationales={"intention": "."})


def test_ablation_drops_every_feature_of_its_signal():
    columns = compute_features({"discrepancy": 0.5, "intention": 0.5, "sign_disagreement": 1})
    feature_sets = ablations.select_feature_sets(columns)
    expected = {"T", "SD", "T^2", "sqrt(T)", "log(1+T)", "sigmoid(T)", "SD*T", "1-SD", "(1-SD)*T"}
    assert set(feature_sets["without D"]) == expected
    assert [len(features) for features in feature_sets.values()] == [9, 9, 16, 3]


@pytest.mark.usefixtures("blank_charts")
def test_ablations_are_refitted_only_after_a_change(monkeypatch):
    refit = Mock(wraps=ablations.refit_ablations)
    monkeypatch.setattr(ablations, "refit_ablations", refit)
    rows = {"d": write_dataset("d", make_labelled_texts(40))}
    call_counts = []
    for c in (1, 1, 2):
        run_stages(build_settings(c), rows, make_informative_trace)
        call_counts.append(refit.call_count)
    assert call_counts == [1, 1, 2]


def test_only_the_ablation_of_the_informative_signal_falls_to_chance():
    def make_trace(index, method, repeat):
        return Trace(error="truncated") if index in (0, 239) else make_informative_trace(index, method, repeat)

    run_stages(build_settings(), {"d": write_dataset("d", make_labelled_texts(240))}, make_trace)
    table = read_report_table("d/ablations-wmsar")
    accuracies = {name: float(row["Accuracy"]) for name, row in table.items()}
    assert float(table["without T"]["ROC AUC"]) < 0.65
    assert accuracies.pop("without T") == pytest.approx(0.5, abs=0.12)
    assert list(accuracies.values()) == pytest.approx([119 / 120] * 4, abs=1e-6)
    assert read_report_table("d/mean-signals-wmsar")["intention"]["Sarcastic"] == "0.8"
    assert "T" in next(iter(read_report_table("d/top-weights-wmsar")))


def test_method_that_failed_on_every_test_row_scores_zero():
    def make_trace(index, method, repeat):
        return make_informative_trace(index, method, repeat) if index < 10 else Trace(error="truncated")

    metrics = run_stages(build_settings(), {"d": write_dataset("d", make_labelled_texts(20))}, make_trace)["d"]["wmsar"]
    assert (metrics["accuracy"], metrics["failed"]) == (0, 10)


@pytest.mark.parametrize("baseline", [0.0, 2.0])
@pytest.mark.usefixtures("blank_charts")
def test_share_ablations_use_only_stored_predictions_and_their_threshold(baseline, monkeypatch):
    def make_verdict(row):
        shares = {"baseline": baseline, "intention": 1.0 if row.label else -1.0, "noise": 0.0}
        if row.example.id in ("20", "21"):
            shares["noise"] = -0.5 * shares["intention"]
        logit = sum(shares.values())
        probability = float(sigmoid(np.array(logit)))
        return Verdict(probability=probability, sarcastic=logit >= baseline, shares=shares, signals={"noise": 1})

    settings = Settings(datasets=["d"], methods=["majority"])
    rows = write_dataset("d", make_labelled_texts(40))
    train_methods(settings, {"d": rows})
    experiment = Experiment("d", "majority", settings.build_method("majority"))
    write_predictions(experiment, {row.example.id: make_verdict(row) for row in rows[20:]})
    monkeypatch.setattr(type(experiment.method), "fit", Mock(side_effect=AssertionError("fit was called")))
    run_evaluation(settings)
    accuracies = {name: row["Accuracy"] for name, row in read_report_table("d/share-ablations-majority").items()}
    assert accuracies == {"all features": "1.0", "without intention": "0.45", "without noise": "1.0"}
    assert "Not refitted" in Path("reports/index.html").read_text(encoding="utf-8")
