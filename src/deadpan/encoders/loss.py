"""The training loss: token scores are pooled as detection pools them, and compared with the targets."""

from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from deadpan.encoders.aggregation import SHARPNESS
from deadpan.encoders.batches import Batch
from deadpan.encoders.weights import Head

VALENCE_LOSS_WEIGHT = 0.25
MAX_SENTENCE_LOGIT = 20.0  # keeps the soft maximum finite in float32


def pool_token_scores(token_scores: Tensor, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
    """Return the logit of each target, and the norm and sentiment of each text."""
    scores = token_scores.T
    to_tensor = partial(torch.as_tensor, device=scores.device)

    def average_by(indices: np.ndarray, count: int, values: Tensor, weights: Tensor) -> Tensor:
        totals = scores.new_zeros(2, count).index_add(1, to_tensor(indices), torch.stack([weights * values, weights]))
        return totals[0] / totals[1].clamp(min=1e-9)

    gates = scores[Head.GATE].sigmoid() * to_tensor(batch.is_content)
    sentence_count, text_count = batch.target_sentences.shape[1], len(batch.norms)
    passage_count = batch.passage_indices[-1] + 1
    passage_logits = average_by(batch.passage_indices, passage_count, scores[Head.PASSAGE], torch.ones_like(gates))
    intentions = scores[Head.INTENTION] + passage_logits[to_tensor(batch.passage_indices)]
    sentence_logits = average_by(batch.sentence_indices, sentence_count, intentions, gates)
    exponentials = (SHARPNESS * sentence_logits.clamp(-MAX_SENTENCE_LOGIT, MAX_SENTENCE_LOGIT)).exp()
    soft_maxima = (to_tensor(batch.target_sentences) * exponentials).sum(dim=1).log() / SHARPNESS
    norms = average_by(batch.text_indices, text_count, scores[Head.NORM], to_tensor(batch.is_situation).float())
    sentiments = average_by(batch.text_indices, text_count, scores[Head.SENTIMENT], to_tensor(batch.is_word).float())
    return soft_maxima - to_tensor(batch.length_penalties), norms.tanh(), sentiments.tanh()


def compute_loss(token_scores: Tensor, batch: Batch) -> Tensor:
    """Return the summed cross-entropy of the targets plus the squared error of the known valences."""
    logits, norms, sentiments = pool_token_scores(token_scores, batch)
    to_tensor = partial(torch.as_tensor, device=logits.device)
    probabilities, weights = to_tensor(batch.probabilities), to_tensor(batch.weights)
    loss = functional.binary_cross_entropy_with_logits(logits, probabilities, weights, reduction="sum")
    for predicted, expected in ((norms, to_tensor(batch.norms)), (sentiments, to_tensor(batch.sentiments))):
        errors = (predicted - expected.nan_to_num()) * ~expected.isnan()
        loss = loss + VALENCE_LOSS_WEIGHT * errors.square().sum()
    return loss
