"""A logistic regression on the TF-IDF of words and word pairs. It learns a corpus's own vocabulary from few rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Self
from zlib import crc32

import numpy as np

from deadpan.arbiters.base import TrainingSet
from deadpan.arbiters.vocabulary import find_frequent_columns
from deadpan.encoders.words import Word, simplify_text, split_words
from deadpan.methods.local.regression import fit_regression

UNKNOWN_HASH = 2**32  # above every CRC-32
PENALTY = 0.2


@dataclass(frozen=True)
class PhraseWeights:
    """Weights on hashed words and word pairs. The last entry of each array stands for every unknown phrase.

    Attributes:
        hashes: In ascending order.
        rarity: The inverse document frequency of each phrase.
        weights: The weight of each phrase.
        bias: The intercept, as an array of one element.
    """

    hashes: np.ndarray
    rarity: np.ndarray
    weights: np.ndarray
    bias: np.ndarray = field(default_factory=lambda: np.zeros(1))

    def compute_features(self, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the column and the value of each of a text's `hashes`."""
        columns = np.searchsorted(self.hashes, hashes)
        columns[self.hashes[columns] != hashes] = len(self.hashes) - 1
        rarity, shares = self.rarity[columns], self.weigh_occurrences(hashes)
        return columns, shares * rarity / np.sqrt(shares @ rarity**2)

    def weigh_occurrences(self, hashes: np.ndarray) -> np.ndarray:
        """Return a weight for each of `hashes`. The occurrences of a repeated phrase share a weight of 1."""
        _, indices, counts = np.unique(hashes, return_inverse=True, return_counts=True)
        return 1 / counts[indices]

    def compute_contributions(self, words: Sequence[Word]) -> np.ndarray:
        """Return each word's contribution to the intention logit. That of a pair is split between its words."""
        if not words:
            return np.zeros(0)
        columns, values = self.compute_features(hash_phrases(words))
        single, paired = np.split(values * self.weights[columns], [len(words)])
        return single + (np.pad(paired, (0, 1)) + np.pad(paired, (1, 0))) / 2

    def rescale(self, factor: float) -> Self:
        """Return the weights whose logit is `factor` times this one."""
        return replace(self, weights=factor * self.weights, bias=factor * self.bias)


def hash_phrases(words: Sequence[Word]) -> np.ndarray:
    """Return the hash of each word, and then of each pair of adjacent words."""
    spellings = [word.text.lower() for word in words]
    return np.array([crc32(phrase.encode()) for phrase in (*spellings, *map(" ".join, pairwise(spellings)))], np.int64)


def fit_phrases(training: TrainingSet) -> tuple[PhraseWeights, np.ndarray]:
    """Return the weights fitted on all rows, and each row's logit from weights fitted without its fold."""
    texts = [case.example.text for case in training.cases]
    row_hashes = [hash_phrases(split_words(simplify_text(text))) for text in texts]
    hashes = np.unique(np.concatenate(row_hashes))
    counts = stack_rows([(np.searchsorted(hashes, row), np.ones(len(row))) for row in row_hashes], len(hashes))
    columns = find_frequent_columns(counts, texts, training.groups)
    rarity = 1 + np.log((1 + len(texts)) / (1 + np.append(counts.getnnz(axis=0)[columns], 0)))
    phrases = PhraseWeights(np.append(hashes[columns], UNKNOWN_HASH), rarity, weights=np.zeros(len(rarity)))

    matrix = stack_rows([phrases.compute_features(row) for row in row_hashes], len(rarity))
    weights, bias, logits = fit_regression(matrix, training, PENALTY)
    return replace(phrases, weights=weights, bias=np.array([bias])), logits


def stack_rows(rows: Sequence[tuple[np.ndarray, np.ndarray]], column_count: int) -> Any:
    """Return a sparse matrix from each row's columns and values. The values of a repeated column are summed."""
    from scipy.sparse import csr_matrix

    columns, values = map(np.concatenate, zip(*rows, strict=True))
    row_indices = np.repeat(np.arange(len(rows)), [len(row_columns) for row_columns, _ in rows])
    return csr_matrix((values, (row_indices, columns)), shape=(len(rows), column_count))
