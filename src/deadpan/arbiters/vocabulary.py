"""Selects the n-grams that a model may store. Anyone can hash candidates and compare them with a model's columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

MIN_NGRAM_GROUP_COUNT = 5


def find_frequent_columns(counts: Any, texts: Sequence[str], groups: np.ndarray) -> np.ndarray:
    """Return the columns of `counts` that occur in `MIN_NGRAM_GROUP_COUNT` or more groups, ignoring repeated texts."""
    from scipy.sparse import csr_matrix

    distinct_indices = np.array(list({text: index for index, text in enumerate(texts)}.values()))
    _, group_indices = np.unique(groups[distinct_indices], return_inverse=True)
    membership = csr_matrix((np.ones(len(distinct_indices)), (group_indices, np.arange(len(distinct_indices)))))
    group_counts = (membership @ counts[distinct_indices]).getnnz(axis=0)
    return np.flatnonzero(group_counts >= MIN_NGRAM_GROUP_COUNT)
