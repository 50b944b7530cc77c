"""The arbiters of `majority` and `tfidf`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors.numpy import load_file, save_file

from deadpan.arbiters.base import Arbiter, TrainingSet
from deadpan.arbiters.logistic import sigmoid
from deadpan.arbiters.vocabulary import find_frequent_columns
from deadpan.data.trace import Case, Verdict

HASH_BUCKET_COUNT = 2**20


@dataclass(frozen=True)
class MajorityArbiter(Arbiter):
    """Gives every text the same probability.

    Args:
        sarcastic_share: The share of sarcastic training rows.
    """

    sarcastic_share: float

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Load the arbiter that `save` wrote to `directory`."""
        return cls(json.loads((directory / "prior.json").read_bytes())["share"])

    def save(self, directory: Path) -> None:
        (directory / "prior.json").write_text(json.dumps({"share": self.sarcastic_share}))

    def predict_verdicts(self, cases: Sequence[Case]) -> list[Verdict]:
        share = self.sarcastic_share
        reason = f"{share:.0%} of the training rows were sarcastic."
        return [Verdict(probability=share, sarcastic=share > 0.5, reason=reason) for _ in cases]


@dataclass(frozen=True)
class TfidfArbiter(Arbiter):
    """Logistic regression on hashed n-grams. The field names are the keys of ngrams.safetensors.

    Args:
        columns: The sorted hash buckets that the model uses.
        idf: The inverse document frequency of each column.
        weights: The weight of each column.
        bias: The intercept, as an array of one element.
    """

    columns: np.ndarray
    idf: np.ndarray
    weights: np.ndarray
    bias: np.ndarray

    @classmethod
    def fit(cls, training: TrainingSet, c: float) -> Self:
        """Fit on the n-grams that `find_frequent_columns` selects, with the inverse L2 penalty `c`."""
        from sklearn.linear_model import LogisticRegression

        training.check_labels()
        texts = [case.example.glossed for case in training.cases]
        counts = count_ngrams(texts)
        columns = find_frequent_columns(counts, texts, training.groups)
        document_counts = counts[:, columns].getnnz(axis=0)
        idf = 1 + np.log((1 + len(texts)) / (1 + document_counts))
        if columns.size == 0:
            return cls(columns, idf, weights=np.zeros(0), bias=np.zeros(1))
        regression = LogisticRegression(alpha=1 / c, class_weight="balanced", max_iter=1000)
        regression.fit(compute_tfidf(counts, columns, idf), training.labels)
        return cls(columns, idf, regression.coef_[0], regression.intercept_)

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Load the arbiter that `save` wrote to `directory`."""
        return cls(**load_file(directory / "ngrams.safetensors"))

    def save(self, directory: Path) -> None:
        save_file({name: array.copy() for name, array in vars(self).items()}, directory / "ngrams.safetensors")

    def predict_verdicts(self, cases: Sequence[Case]) -> list[Verdict]:
        matrix = compute_tfidf(count_ngrams([case.example.glossed for case in cases]), self.columns, self.idf)
        probabilities = sigmoid(matrix @ self.weights + self.bias)
        return [build_baseline_verdict(probability) for probability in probabilities.tolist()]


def count_ngrams(texts: Sequence[str]) -> Any:
    """Return a sparse matrix with word n-grams in the first `HASH_BUCKET_COUNT` columns, then character n-grams."""
    from scipy.sparse import hstack
    from sklearn.feature_extraction.text import HashingVectorizer

    options = {"n_features": HASH_BUCKET_COUNT, "alternate_sign": False, "norm": None}
    word_counts = HashingVectorizer(analyzer="word", ngram_range=(1, 2), **options).transform(texts)
    character_counts = HashingVectorizer(analyzer="char_wb", ngram_range=(2, 5), **options).transform(texts)
    return hstack([word_counts, character_counts], format="csr")


def compute_tfidf(counts: Any, columns: np.ndarray, idf: np.ndarray) -> Any:
    """Return sublinear TF-IDF for `columns`, with the word part and the character part each of unit length."""
    from scipy.sparse import hstack
    from sklearn.preprocessing import normalize

    matrix = counts[:, columns]
    if columns.size == 0:
        return matrix
    matrix.data = (1 + np.log(matrix.data)) * idf[matrix.indices]
    is_word_column = columns < HASH_BUCKET_COUNT
    blocks = [normalize(matrix[:, mask]) for mask in (is_word_column, ~is_word_column) if mask.any()]
    return hstack(blocks, format="csr")


def build_baseline_verdict(probability: float) -> Verdict:
    """Return the verdict of a trained baseline, which has a probability but no signals."""
    is_sarcastic = probability > 0.5
    reason = f"The wording is more like that of the {'sarcastic' if is_sarcastic else 'sincere'} training rows."
    return Verdict(probability=probability, sarcastic=is_sarcastic, reason=reason)
