"""The intention logit of a text, and how much of it each sentence and word accounts for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deadpan.encoders.aggregation import aggregate_logits
from deadpan.encoders.encoder import PassageScores
from deadpan.encoders.passages import Passage
from deadpan.methods.local.roles import Roles


class Intention(NamedTuple):
    logit: float
    sentence_logits: np.ndarray
    word_contributions: np.ndarray  # they sum to `logit`


def compute_intention(
    roles: Roles, passages: Sequence[Passage], scores: Sequence[PassageScores], text_logit: float
) -> Intention:
    """Combine the scores of a text's passages, and add those of its phrases.

    Args:
        roles: The model.
        passages: The passages of one text.
        scores: The encoders' scores of each passage.
        text_logit: A logit for the whole text, from the probe or from a version 1 model's head on the context.
    """
    offsets = np.cumsum([0, *(passage.sentence_count for passage in passages)])
    sentence_indices = np.concatenate([passage.sentence_indices + offsets[i] for i, passage in enumerate(passages)])
    encoder_logits = np.concatenate([score.sentence_logits for score in scores])
    encoder_logit, sentence_weights = aggregate_logits(encoder_logits, roles.scoring.excess_length_weight)
    word_weights = sentence_weights[sentence_indices] * np.concatenate([score.word_weights for score in scores])
    contributions = sentence_weights[sentence_indices] * np.concatenate([score.word_contributions for score in scores])

    factor, offset = roles.scoring.encoder_weight, roles.scoring.intention_bias + text_logit
    logit, sentence_logits = factor * encoder_logit + offset, factor * encoder_logits + offset
    contributions, explained = factor * contributions, factor * (sentence_weights @ encoder_logits)
    if roles.phrases:
        words, [bias] = [word for passage in passages for word in passage.words], roles.phrases.bias
        phrase_contributions = roles.phrases.compute_contributions(words)
        phrase_logits = np.bincount(sentence_indices, phrase_contributions, len(sentence_logits))
        content_contributions = phrase_contributions * [word.is_content for word in words]
        logit += float(phrase_logits.sum() + bias)
        sentence_logits += phrase_logits + bias
        contributions += content_contributions
        explained += content_contributions.sum()

    # The words share by weight what none accounts for: `text_logit`, penalties, biases and function words' phrases.
    return Intention(logit, sentence_logits, contributions + (logit - explained) * word_weights)
