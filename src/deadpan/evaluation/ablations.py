"""Measure what each signal contributes, by refitting WM-SAR's regression or by subtracting stored shares."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import BaseModel

from deadpan.arbiters.logistic import fit_logistic, rows_to_columns, sigmoid
from deadpan.arbiters.world_model import FEATURE_VERSION, SIGNAL_NAMES, compute_features
from deadpan.evaluation.experiment_result import ExperimentResult
from deadpan.evaluation.metrics import Predictions
from deadpan.evaluation.result_cache import load_or_compute
from deadpan.hashing import hash_files
from deadpan.pipeline.outputs import load_scored_rows
from deadpan.pipeline.training import build_training_set

type Columns = dict[str, np.ndarray]


class Ablation(BaseModel):
    """The cached predictions of one refitted model."""

    name: str
    predicted: list[bool]
    probabilities: list[float]


def select_feature_sets(columns: Columns) -> dict[str, Columns]:
    """Return the features of each ablation, which drops every feature that derives from its signal."""
    feature_sets = {
        f"without {symbol}": {
            name: column for name, column in columns.items() if symbol not in re.findall("SD|D|T", name)
        }
        for symbol in SIGNAL_NAMES
    }
    feature_sets["without interactions"] = {symbol: columns[symbol] for symbol in SIGNAL_NAMES}
    return feature_sets


def ablate_by_refitting(result: ExperimentResult) -> dict[str, Predictions]:
    """Return the first repeat's predictions for each ablation of `wmsar`, from the cache where possible."""
    experiment = result.experiment
    hashes = hash_files([experiment.model_directory, experiment.get_output_directory("predictions")])
    return {
        ablation.name: replace(
            result.predictions[0],
            predicted=np.array(ablation.predicted),
            probabilities=np.array(ablation.probabilities),
        )
        for ablation in load_or_compute(Ablation, lambda: refit_ablations(result), result, hashes)
    }


def refit_ablations(result: ExperimentResult) -> list[Ablation]:
    """Refit the regression on each feature set in each fold, and predict that fold's rows."""
    method: Any = result.experiment.method
    scored = load_scored_rows(result.experiment)
    full = result.predictions[0]
    folds = np.array([row.fold for row in result.rows])
    ablations: dict[str, Predictions] = {}
    for fold in np.unique(folds[~full.failed]):
        training = build_training_set(scored, without={row.example.id for row in result.rows if row.fold == fold})
        training_signals = rows_to_columns([case.trace.signals for case in training.cases if case.trace])
        training_columns = compute_features(training_signals, FEATURE_VERSION)
        test_indices = np.flatnonzero((folds == fold) & ~full.failed)
        test_signals = rows_to_columns([result.repeats[0].verdicts[index].signals for index in test_indices])
        test_columns = compute_features(test_signals, FEATURE_VERSION)
        for name, columns in select_feature_sets(training_columns).items():
            model = fit_logistic(columns, training, method.arbiter)
            ablation = ablations.setdefault(name, copy_predictions(full))
            ablation.probabilities[test_indices] = sigmoid(model.compute_logits(test_columns))
            ablation.predicted[test_indices] = ablation.probabilities[test_indices] >= model.threshold
    return [
        Ablation(name=name, predicted=ablation.predicted.tolist(), probabilities=ablation.probabilities.tolist())
        for name, ablation in ablations.items()
    ]


def ablate_by_shares(result: ExperimentResult) -> dict[str, Predictions]:
    """Return the first repeat's predictions with each signal's share subtracted from the logit. Nothing is refitted.

    A row that has no share of a signal keeps its stored prediction.
    """
    verdicts = result.repeats[0].verdicts
    full = result.predictions[0]
    logits = np.array([sum(verdict.shares.values()) for verdict in verdicts])
    thresholds = infer_thresholds(result)
    ablations = {}
    for signal in list_shared_signals(result):
        shares = np.array([verdict.shares.get(signal, 0.0) for verdict in verdicts])
        changed = (shares != 0) & ~full.failed
        ablation = copy_predictions(full)
        ablation.probabilities[changed] = sigmoid(logits - shares)[changed]
        ablation.predicted[changed] = (ablation.probabilities >= thresholds)[changed]
        ablations[f"without {signal}"] = ablation
    return ablations


def list_shared_signals(result: ExperimentResult) -> list[str]:
    """List the signals that have a share of the logit in any verdict of the first repeat."""
    names = dict.fromkeys(name for verdict in result.repeats[0].verdicts for name in verdict.shares)
    return [name for name in names if name != "baseline"]


def infer_thresholds(result: ExperimentResult) -> np.ndarray:
    """Return each row's decision threshold: the value nearest to 0.5 that reproduces its fold's predictions."""
    predictions = result.predictions[0]
    folds = np.array([row.fold for row in result.rows])
    thresholds = np.empty(len(folds))
    for fold in np.unique(folds):
        in_fold = (folds == fold) & ~predictions.failed
        highest_sincere = predictions.probabilities[in_fold & ~predictions.predicted].max(initial=0)
        lowest_sarcastic = predictions.probabilities[in_fold & predictions.predicted].min(initial=1)
        thresholds[folds == fold] = np.clip(0.5, np.nextafter(highest_sincere, 1), lowest_sarcastic)
    return thresholds


def copy_predictions(predictions: Predictions) -> Predictions:
    """Return a copy whose predicted labels and probabilities can be overwritten."""
    return replace(predictions, predicted=predictions.predicted.copy(), probabilities=predictions.probabilities.copy())
