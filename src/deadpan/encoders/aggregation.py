"""The logit of a text, from the logits of its sentences.

It is a soft maximum minus a penalty for length. A mean never crosses the threshold in a long text, and a plain
maximum gives a long sincere text more chances of a false alarm.
"""

import numpy as np

SHARPNESS = 2.0
PENALTY_SCALE = 16  # sentences
TRAINING_SENTENCE_COUNT = 8  # few training texts have more
MAX_NET_PENALTY = 0.5  # by which the logit of a text may fall below that of its sentences, if those are all equal


def compute_length_penalty(sentence_count: np.ndarray | int) -> np.ndarray:
    """Return the amount that training subtracts from the soft maximum. It is zero for one sentence."""
    return np.log1p((np.asarray(sentence_count) - 1) / PENALTY_SCALE)


def aggregate_logits(sentence_logits: np.ndarray, excess_length_weight: float = 0.0) -> tuple[float, np.ndarray]:
    """Return the text's logit and each sentence's weight in it. The weights sum to 1.

    Args:
        sentence_logits: The logit of each sentence.
        excess_length_weight: The factor on a second penalty, for the sentences beyond `TRAINING_SENTENCE_COUNT`.
    """
    sentence_count = len(sentence_logits)
    excess_penalty = compute_length_penalty(1 + max(sentence_count - TRAINING_SENTENCE_COUNT, 0))
    penalty = compute_length_penalty(sentence_count) + excess_length_weight * excess_penalty
    # Sentence logits saturate, so under a faster-growing penalty no long text could cross the threshold.
    max_penalty = np.log(sentence_count) / SHARPNESS + MAX_NET_PENALTY
    scaled = SHARPNESS * sentence_logits
    total = np.logaddexp.reduce(scaled)
    return float(total / SHARPNESS - min(penalty, max_penalty)), np.exp(scaled - total)
