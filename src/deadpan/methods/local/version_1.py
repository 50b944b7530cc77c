"""Converts the weights of version 1 models: linear heads on frozen encoders, and TF-IDF over words and word pairs."""

from typing import Any

import numpy as np

from deadpan.encoders.backbone import Backbone
from deadpan.encoders.weights import EncoderWeights, Head
from deadpan.methods.local.phrases import PhraseWeights


class CountedPhraseWeights(PhraseWeights):
    """Version 1 counts every occurrence of a repeated phrase."""

    def weigh_occurrences(self, hashes: np.ndarray) -> np.ndarray:
        return np.ones(len(hashes))


def convert_version_1(
    description: dict[str, Any], tensors: dict[str, np.ndarray]
) -> tuple[list[EncoderWeights], PhraseWeights]:
    """Return the weights of each encoder and of the phrases.

    Args:
        description: The contents of roles.json.
        tensors: The contents of roles.safetensors. `intention` concatenates the head on each encoder and then the
            head on the first encoder's states of the context.
    """
    encoders = [EncoderWeights.initialize(Backbone(**backbone)) for backbone in description["backbones"]]
    widths = [weights.heads.shape[1] for weights in encoders]
    *intention_heads, context_head = np.split(tensors["intention"], np.cumsum(widths))
    for weights, head in zip(encoders, intention_heads, strict=True):
        weights.heads[Head.INTENTION] = head
        weights.biases[Head.INTENTION] = 0
    first = encoders[0]
    first.heads[Head.NORM] = tensors["norm"]
    first.heads[Head.PASSAGE] = context_head
    first.biases[Head.INTENTION] = description["intention_bias"]
    first.biases[Head.NORM] = description["norm_bias"]
    first.biases[Head.PASSAGE] = -description["typical_setting"]
    return encoders, CountedPhraseWeights(tensors["hashes"], tensors["rarity"], tensors["weights"])
