"""A logistic regression on the mean hidden state of a second, frozen encoder.

Alone it is about as accurate as the fine-tuned encoder, but it makes other errors, so their sum beats both.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import batched
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from deadpan.arbiters.base import TrainingSet
from deadpan.encoders.backbone import Backbone
from deadpan.encoders.encoder import Encoder
from deadpan.encoders.passages import Passage
from deadpan.encoders.tokenization import TokenizedPassage
from deadpan.encoders.weights import EncoderWeights
from deadpan.methods.local.regression import fit_regression

PROBE_FILE_NAME = "probe.safetensors"
PENALTY = 1.0  # for each standardized feature
START_LOGIT_SCALE = 30  # makes the penalty on the starting probe's logit negligible
WINDOW_CHUNK_SIZE = 256  # bounds the memory of the tokens' states


@dataclass(frozen=True)
class Probe:
    """A frozen encoder with one weight for each feature of its hidden states.

    Attributes:
        encoder: Its heads are the identity, so that its scores are the hidden states.
        weights: The weight of each feature.
        bias: The intercept.
    """

    encoder: Encoder
    weights: np.ndarray
    bias: float = 0.0

    @classmethod
    def from_weights(cls, weights: EncoderWeights) -> Self:
        """Return the probe that has the adapter and the first head of `weights`."""
        width = weights.heads.shape[1]
        identity = replace(weights, heads=np.eye(width, dtype=np.float32), biases=np.zeros(width, np.float32))
        return cls(Encoder(identity), weights.heads[0], float(weights.biases[0]))

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Read the probe in `directory`. Its encoder is downloaded and loaded on first use."""
        path = directory / PROBE_FILE_NAME
        with safe_open(path, "numpy") as file:
            backbone = Backbone.model_validate_json(file.metadata()["backbone"])
        return cls.from_weights(EncoderWeights.from_tensors(backbone, load_file(path)))

    def save(self, directory: Path) -> None:
        weights = replace(self.encoder.weights, heads=self.weights[None], biases=np.array([self.bias]))
        save_file(weights.to_tensors(), directory / PROBE_FILE_NAME, {"backbone": weights.backbone.model_dump_json()})

    def compute_states(self, texts: Sequence[Sequence[Passage]]) -> np.ndarray:
        """Return the mean hidden state of each text's own tokens, which attend to its context."""
        text_indices = [index for index, passages in enumerate(texts) for _ in passages]
        tokenized = self.encoder.tokenizer.tokenize_passages([passage for passages in texts for passage in passages])
        windows = [
            (text_index, window, mask)
            for text_index, tokens in zip(text_indices, tokenized, strict=True)
            for window, mask in zip(tokens.windows, get_word_masks(tokens), strict=True)
        ]
        windows.sort(key=lambda entry: len(entry[1]))  # windows of equal length share a batch
        sums, token_counts = np.zeros((len(texts), len(self.weights))), np.zeros((len(texts), 1))
        for chunk in batched(windows, WINDOW_CHUNK_SIZE, strict=False):
            window_states = self.encoder.score_windows([window for _, window, _ in chunk])
            for (text_index, _, mask), states in zip(chunk, window_states, strict=True):
                sums[text_index] += states[mask].sum(axis=0)
                token_counts[text_index] += mask.sum()
        return sums / token_counts

    def compute_logits(self, texts: Sequence[Sequence[Passage]]) -> np.ndarray:
        """Return the logit of each text. It does not depend on the other texts."""
        return np.asarray((self.compute_states(texts) * self.weights).sum(axis=1) + self.bias)

    def rescale(self, factor: float) -> Self:
        """Return the probe whose logit is `factor` times this one."""
        return replace(self, weights=factor * self.weights, bias=factor * self.bias)


def get_word_masks(tokens: TokenizedPassage) -> list[np.ndarray]:
    """Return, for each window, which of its tokens belong to a word. In a passage with no word, all tokens count."""
    is_word = tokens.is_word
    return np.split(is_word | ~is_word.any(), np.cumsum([len(window) for window in tokens.windows[:-1]], dtype=int))


@lru_cache(maxsize=1)
def get_state_cache(encoder: Encoder) -> dict[tuple[tuple[str, str], ...], np.ndarray]:
    """Return the states that `encoder` gave for training texts, by the context and the text of each passage."""
    return {}


def compute_training_states(probe: Probe, texts: Sequence[Sequence[Passage]]) -> np.ndarray:
    """Return `probe.compute_states(texts)`. A text that several folds train on is encoded only once."""
    cache = get_state_cache(probe.encoder)
    keys = [tuple((passage.context, passage.text) for passage in passages) for passages in texts]
    new_texts = {key: passages for key, passages in zip(keys, texts, strict=True) if key not in cache}
    cache.update(zip(new_texts, probe.compute_states(list(new_texts.values())), strict=True))
    return np.array([cache[key] for key in keys])


def fit_probe(start: Probe, texts: Sequence[Sequence[Passage]], training: TrainingSet) -> tuple[Probe, np.ndarray]:
    """Return the probe fitted on all rows, and each row's logit from a probe fitted without its fold.

    Args:
        start: The probe whose encoder to use. Its logit is one more feature, which helps with few rows and on texts
            that are unlike them.
        texts: The passages of each row of `training`.
        training: The labelled rows.
    """
    from sklearn.preprocessing import StandardScaler

    states = compute_training_states(start, texts)
    features = np.column_stack([states, states @ start.weights])
    scaler = StandardScaler().fit(features)
    scaler.scale_[-1] /= START_LOGIT_SCALE
    weights, bias, logits = fit_regression(scaler.transform(features), training, PENALTY * states.shape[1])
    weights /= scaler.scale_
    state_weights = weights[:-1] + weights[-1] * start.weights
    return replace(start, weights=state_weights, bias=float(bias - weights @ scaler.mean_)), logits
