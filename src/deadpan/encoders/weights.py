"""What training adds to a pretrained encoder: a LoRA adapter, and linear heads on each token's hidden states."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np

from deadpan.encoders.backbone import Backbone

INITIAL_INTENTION_BIAS = -1.0
RANGE_PREFIX = "input_range."


class Head(IntEnum):
    """The outputs for each token."""

    INTENTION = 0  # a sarcasm logit
    GATE = 1  # the logit of the token's weight in its sentence
    NORM = 2  # the valence of the situation, before tanh
    SENTIMENT = 3  # the intended valence, before tanh
    PASSAGE = 4  # a sarcasm logit for the whole input; version 1 models apply it to the context alone


@dataclass(frozen=True, eq=False)
class EncoderWeights:
    """A backbone with its trained weights.

    Attributes:
        backbone: The pretrained encoder.
        heads: One row for each `Head`, over the concatenated hidden states of `backbone.layers`.
        biases: One value for each `Head`.
        adapter: LoRA matrices by peft's parameter names. A layer's weight is `W + lora_B @ lora_A`. It is empty for
            a frozen encoder.
        input_ranges: The typical magnitude of each input feature of each linear layer, for quantization. Without
            them the encoder runs in float32.
    """

    backbone: Backbone
    heads: np.ndarray
    biases: np.ndarray
    adapter: dict[str, np.ndarray]
    input_ranges: dict[str, np.ndarray]

    @classmethod
    def initialize(cls, backbone: Backbone) -> Self:
        """Return untrained weights for `backbone`."""
        width = backbone.load_config()["hidden_size"] * len(backbone.layers)
        heads = np.zeros((len(Head), width), np.float32)
        # With zeros here, the adapter would get almost no gradient in the first steps.
        heads[Head.INTENTION] = np.random.default_rng(0).uniform(-1, 1, width) / np.sqrt(width)
        biases = np.zeros(len(Head), np.float32)
        biases[Head.INTENTION] = INITIAL_INTENTION_BIAS
        return cls(backbone, heads, biases, {}, {})

    @classmethod
    def from_tensors(cls, backbone: Backbone, tensors: dict[str, np.ndarray]) -> Self:
        """Return the weights that `to_tensors` stored."""
        adapter = {name: tensor for name, tensor in tensors.items() if ".lora_" in name}
        ranges = {name.removeprefix(RANGE_PREFIX): tensors[name] for name in tensors if name.startswith(RANGE_PREFIX)}
        return cls(backbone, tensors["heads"], tensors["biases"], adapter, ranges)

    def to_tensors(self) -> dict[str, np.ndarray]:
        """Return the contents of a safetensors file."""
        ranges = {RANGE_PREFIX + name: tensor for name, tensor in self.input_ranges.items()}
        return {"heads": self.heads, "biases": self.biases} | self.adapter | ranges

    def interpolate(self, trained: Self, update_share: float) -> Self:
        """Return these weights plus `update_share` of their change in `trained`, which was trained from them."""
        start, end = self.to_tensors(), trained.to_tensors()
        tensors = {name: start[name] + update_share * (end[name] - start[name]) for name in end}
        return self.from_tensors(self.backbone, tensors)
