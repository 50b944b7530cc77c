"""Fits the phrases and the probe, and weighs their logits against the encoder's."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from deadpan.arbiters.base import TrainingSet
from deadpan.arbiters.logistic import sigmoid
from deadpan.methods.local.phrases import fit_phrases
from deadpan.methods.local.probe import Probe, fit_probe
from deadpan.methods.local.regression import compute_logit, fit_weights
from deadpan.methods.local.roles import Roles
from deadpan.methods.local.scoring import MAX_INTENTION, get_context_text, segment_example

# The inverse L2 penalty on the weights of the encoder, the probe and the phrases. The last varies most by corpus.
STACKING_C = np.array([0.05, 0.05, 0.3])
PRIOR_PROBE_WEIGHT = 0.5  # the encoder has the rest

type Signals = dict[str, np.ndarray]


class ScoredRoles(NamedTuple):
    """Roles with their signals for the training rows at `indices`, which they were not trained on."""

    roles: Roles
    indices: np.ndarray
    signals: Signals


def add_regressions(scored: ScoredRoles, training: TrainingSet, probe: Probe | None) -> ScoredRoles:
    """Return `scored` with phrases and `probe` fitted on all of `training`. One that adds nothing is left out."""
    roles, indices, signals = scored
    phrases, phrase_logits = fit_phrases(training)
    probe_logits, prior_probe_weight = np.zeros(len(phrase_logits)), 0.0
    if probe:
        texts = [segment_example(roles, case.example, get_context_text(case.example))[1] for case in training.cases]
        probe, probe_logits = fit_probe(probe, texts, training)
        prior_probe_weight = PRIOR_PROBE_WEIGHT

    matrix = np.column_stack([compute_logit(signals["intention"]), probe_logits[indices], phrase_logits[indices]])
    prior = [1 - prior_probe_weight, prior_probe_weight, 0]
    bias, *weights = fit_weights(matrix, training.labels[indices], prior, STACKING_C, min_weight=0).tolist()
    encoder_weight, probe_weight, phrase_weight = weights
    roles = replace(
        roles,
        scoring=roles.scoring.model_copy(update={"encoder_weight": encoder_weight, "intention_bias": bias}),
        probe=probe.rescale(probe_weight) if probe and probe_weight else None,
        phrases=phrases.rescale(phrase_weight) if phrase_weight else None,
    )
    intentions = sigmoid(matrix @ weights + bias).clip(1 - MAX_INTENTION, MAX_INTENTION)
    return ScoredRoles(roles, indices, signals | {"intention": intentions})
