"""Trains a general model further on a user's rows, and keeps the change unless held-out rows show harm."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import batched

import numpy as np

from deadpan.arbiters.base import TrainingSet
from deadpan.arbiters.logistic import rows_to_columns
from deadpan.data.example import Example
from deadpan.encoders.batches import Target, TrainingText
from deadpan.encoders.encoder import Encoder
from deadpan.encoders.weights import EncoderWeights
from deadpan.methods.local.arbiter import LocalArbiter
from deadpan.methods.local.calibration import compute_auc_error, fit_calibration, list_label_cautions
from deadpan.methods.local.probe import Probe
from deadpan.methods.local.roles import Roles
from deadpan.methods.local.scoring import CHUNK_SIZE, find_sentence_spans, get_context_text, score_examples
from deadpan.methods.local.settings import LocalOptions
from deadpan.methods.local.stacking import ScoredRoles, Signals, add_regressions

BATCH_SIZE = 16
MAX_TRAINING_SENTENCES = 60  # of one text; bounds the memory of a batch
MIN_TRAINING_COUNT = 25  # rows of each label; with fewer, the general model is only calibrated
MIN_FINE_TUNING_COUNT = 200  # rows; with fewer, the held-out fold is too small to calibrate a fine-tuned encoder
MAX_HELD_OUT_COUNT = 500
# With fewer rows than this, two epochs and half of the update rank dev rows best. With more, one epoch and all of it.
MIN_SINGLE_EPOCH_COUNT = 1_000
SMOOTHING = 0.02  # the distance of a label's target from 0 or 1
# Standard errors by which the fine-tuned encoder may trail the general one, which may have seen the held-out rows.
AUC_TOLERANCE = 1.0


def train_local(
    general: Roles,
    training: TrainingSet,
    options: LocalOptions,
    probe: Probe | None = None,
    new_weights: EncoderWeights | None = None,
) -> LocalArbiter:
    """Return a model for `training`.

    Args:
        general: The model to start from.
        training: The labelled rows. One fold is held out to judge the fine-tuned encoder and to calibrate it.
        options: The training settings.
        probe: A probe to fit beside the encoder.
        new_weights: An untrained encoder to train in place of the general model's. It is always kept.
    """
    training.check_labels()
    examples, labels = [case.example for case in training.cases], training.labels
    scored = ScoredRoles(general, np.arange(len(labels)), compute_signals(general, examples))
    has_enough_rows = min(labels.sum(), (~labels).sum()) >= MIN_TRAINING_COUNT
    should_fine_tune = len(labels) >= MIN_FINE_TUNING_COUNT if options.epochs is None else options.epochs > 0
    if new_weights:
        scored = fine_tune_roles(scored, new_weights, training, options)
    elif has_enough_rows and should_fine_tune:
        tuned = fine_tune_roles(scored, general.encoders[0].weights, training, options)
        before = scored.signals["intention"][tuned.indices]
        if not ranks_worse(tuned.signals["intention"], before, labels[tuned.indices]):
            scored = tuned
    if has_enough_rows:
        scored = add_regressions(scored, training, probe)

    calibration = fit_calibration(scored.signals, labels[scored.indices], options)
    calibration.cautions += list_label_cautions(labels)
    return LocalArbiter(scored.roles, calibration)


def fine_tune_roles(
    general: ScoredRoles, start: EncoderWeights, training: TrainingSet, options: LocalOptions
) -> ScoredRoles:
    """Train `start` on all but one fold, and return it as the encoder of `general`, with that fold's signals."""
    from deadpan.encoders.training import Schedule, train_encoder

    examples = [case.example for case in training.cases]
    texts = build_training_texts(examples, training.targets.clip(SMOOTHING, 1 - SMOOTHING), general.signals)
    fit_indices, held_out_indices = select_held_out_fold(training, options)
    has_few_rows = len(fit_indices) < MIN_SINGLE_EPOCH_COUNT
    schedule = Schedule(options.epochs or (2 if has_few_rows else 1), BATCH_SIZE, options.learning_rate)
    weights = train_encoder(start, [texts[index] for index in fit_indices], schedule)
    if has_few_rows and start.adapter:
        weights = start.interpolate(weights, 0.5)
    roles = replace(general.roles, encoders=(Encoder(weights),))
    return ScoredRoles(roles, held_out_indices, compute_signals(roles, [examples[index] for index in held_out_indices]))


def ranks_worse(scores: np.ndarray, baseline_scores: np.ndarray, labels: np.ndarray) -> bool:
    """Return whether the ROC AUC of `scores` trails that of `baseline_scores` by more than `AUC_TOLERANCE`."""
    from sklearn.metrics import roc_auc_score

    gap = roc_auc_score(labels, baseline_scores) - roc_auc_score(labels, scores)
    return bool(gap > AUC_TOLERANCE * compute_auc_error(labels))


def select_held_out_fold(training: TrainingSet, options: LocalOptions) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices to train on and to hold out. Of all folds, the held-out one has most of its rarer label."""
    fold_count = max(options.folds, round(len(training.labels) / MAX_HELD_OUT_COUNT))
    folds = training.iter_folds(fold_count)
    return max(folds, key=lambda fold: np.bincount(training.labels[fold[1]], minlength=2).min())


def compute_signals(roles: Roles, examples: Sequence[Example]) -> Signals:
    """Return a column for each signal."""
    chunks = batched(examples, CHUNK_SIZE, strict=False)
    return rows_to_columns([scores.signals for chunk in chunks for scores in score_examples(roles, chunk)])


def build_training_texts(
    examples: Sequence[Example], probabilities: np.ndarray, general_signals: Signals
) -> list[TrainingText]:
    """Return each example with its target probability.

    The targets of the norm and sentiment heads are the general model's values, so that those heads survive the
    change of the encoder.
    """
    texts = []
    for index, example in enumerate(examples):
        spans = find_sentence_spans(example)[:MAX_TRAINING_SENTENCES]
        sentences = [example.text[start:end] for start, end in spans]
        targets = [Target(0, len(sentences), probabilities[index])]
        norm, sentiment = general_signals["norm"][index], general_signals["sentiment"][index]
        texts.append(TrainingText(sentences, get_context_text(example), targets, norm, sentiment))
    return texts
