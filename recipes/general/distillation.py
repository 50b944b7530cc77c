"""Gives training texts the targets that larger encoders predict for them."""

from collections.abc import Sequence
from itertools import islice
from math import isnan

import numpy as np
import torch

from deadpan.encoders.batches import Target, TrainingText, group_by_length, measure_lengths
from deadpan.encoders.device import enable_autocast, get_device
from deadpan.encoders.loss import pool_token_scores
from deadpan.encoders.network import EncoderNetwork
from deadpan.encoders.tokenization import PassageTokenizer
from deadpan.encoders.training import load_batches
from deadpan.encoders.weights import EncoderWeights

BATCH_SIZE = 512
WORKER_COUNT = 8
TEACHER_WEIGHT = 3.0  # of a prediction, when it is averaged with a target that has its own weight
MIN_TEXT_WEIGHT, MIN_SENTENCE_WEIGHT = 1.0, 0.2


def add_sentence_targets(text: TrainingText) -> TrainingText:
    """Give each sentence of a text that has only one target a target of no weight, for the teacher to fill."""
    if len(text.targets) > 1 or len(text.sentences) == 1:
        return text
    sentence_targets = [Target(index, index + 1, probability=0, weight=0) for index in range(len(text.sentences))]
    return text._replace(targets=[*text.targets, *sentence_targets])


@torch.no_grad()
def predict_targets(weights: EncoderWeights, texts: Sequence[TrainingText]) -> np.ndarray:
    """Return one flat array with, for each text in turn, its norm, its sentiment and each target's probability."""
    network, tokenizer = EncoderNetwork(weights).to(get_device()).eval(), PassageTokenizer(weights.backbone)
    plan = list(group_by_length(measure_lengths(tokenizer, texts), np.arange(len(texts)), BATCH_SIZE))
    predictions = {}
    for indices, batch in zip(plan, load_batches(tokenizer, texts, plan, WORKER_COUNT), strict=True):
        with enable_autocast():
            token_scores = network(batch.windows)
        logits, norms, sentiments = pool_token_scores(token_scores, batch)
        probabilities = iter(logits.sigmoid().tolist())
        for index, norm, sentiment in zip(indices, norms.tolist(), sentiments.tolist(), strict=True):
            predictions[index] = [norm, sentiment, *islice(probabilities, len(texts[index].targets))]
    return np.concatenate([predictions[index] for index in range(len(texts))])


def blend_targets(texts: Sequence[TrainingText], predictions: np.ndarray) -> list[TrainingText]:
    """Return `texts` with their targets averaged with `predictions`, and their unknown valences taken from those."""
    expected_count = sum(2 + len(text.targets) for text in texts)
    if len(predictions) != expected_count:
        raise ValueError(f"Expected {expected_count:,} predictions, got {len(predictions):,}. Delete the checkpoints.")
    values = iter(predictions.tolist())
    blended_texts = []
    for text in texts:
        norm, sentiment = islice(values, 2)
        blended = text._replace(
            targets=[blend_target(target, next(values), len(text.sentences)) for target in text.targets],
            norm=norm if isnan(text.norm) else text.norm,
            sentiment=sentiment if isnan(text.sentiment) else text.sentiment,
        )
        blended_texts.append(blended)
    return blended_texts


def blend_target(target: Target, predicted: float, sentence_count: int) -> Target:
    start, stop, probability, weight = target
    blended = (weight * probability + TEACHER_WEIGHT * predicted) / (weight + TEACHER_WEIGHT)
    min_weight = MIN_TEXT_WEIGHT if stop - start == sentence_count else MIN_SENTENCE_WEIGHT
    return Target(start, stop, blended, max(weight, min_weight))
