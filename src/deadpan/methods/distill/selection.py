"""Selects the unlabelled rows that the teacher scores.

All candidates are put in one order that does not depend on the row count, so a larger selection contains a smaller one.
"""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from heapq import nsmallest
from itertools import islice
from operator import itemgetter

import numpy as np

from deadpan.data.example import Example, SourceRow
from deadpan.data.splits import hash_example, hash_values

POOL_SIZE = 20_000  # candidates that are ranked; it bounds the encoder's work
TEST_GROUP_INTERVAL = 5  # one group in this many is held out
LOGIT_STEP = 0.5  # Logits are rounded to this, so that floating-point differences between machines rarely matter.
WORD_PATTERN = re.compile(r"[^\W\d_]+")


def select_teacher_rows(
    unlabelled_rows: Iterable[SourceRow],
    labelled_rows: Sequence[SourceRow],
    row_count: int,
    compute_logits: Callable[[Sequence[Example]], np.ndarray],
) -> list[SourceRow]:
    """Return up to `row_count` distinct rows. A random fifth has `split="test"`, and shares no group with the others.

    Args:
        unlabelled_rows: The candidates, which are iterated once.
        labelled_rows: Their copies are never selected, and their groups are never held out.
        row_count: The maximum number of rows.
        compute_logits: Returns the general model's sarcasm logit for each example.
    """
    hashed_rows = iter_distinct_rows(unlabelled_rows, {hash_example(row.example) for row in labelled_rows})
    labelled_groups = {row.group for row in labelled_rows}
    candidates = []
    for _, row in nsmallest(max(row_count, POOL_SIZE), hashed_rows, key=itemgetter(0)):
        is_held_out = int(hash_values("held out", row.group), 16) % TEST_GROUP_INTERVAL == 0
        is_test = is_held_out and row.group not in labelled_groups
        candidates.append(row.model_copy(update={"split": "test"}) if is_test else row)
    pool = candidates[:POOL_SIZE]
    order = [*islice(iter_pool_order(pool, compute_logits), row_count), *range(len(pool), len(candidates))]
    return [candidates[index] for index in order[:row_count]]


def iter_distinct_rows(rows: Iterable[SourceRow], excluded_hashes: set[str]) -> Iterator[tuple[str, SourceRow]]:
    """Yield the first copy of each example with its hash, unless the hash is in `excluded_hashes`."""
    seen_hashes = set(excluded_hashes)
    for row in rows:
        example_hash = hash_example(row.example)
        if example_hash not in seen_hashes:
            seen_hashes.add(example_hash)
            yield example_hash, row


def iter_pool_order(
    pool: Sequence[SourceRow], compute_logits: Callable[[Sequence[Example]], np.ndarray]
) -> Iterator[int]:
    """Yield each index of `pool` once, in cycles of a held-out, a likely, an uncertain and two varied rows.

    `pool` is in hash order, which the stable sorts use to break ties. The varied rows do not depend on the general
    model, so they include sarcasm that only the teacher recognises.
    """
    test_indices = [index for index, row in enumerate(pool) if row.split == "test"]
    train_indices = np.array([index for index, row in enumerate(pool) if row.split != "test"], dtype=int)
    examples = [pool[index].example for index in train_indices]
    steps = np.rint(compute_logits(examples) / LOGIT_STEP) if examples else np.empty(0)
    likely, uncertain, varied = (
        iter(train_indices[np.argsort(ranks, kind="stable")].tolist())
        for ranks in (-steps, abs(steps), count_similar_predecessors(examples))
    )
    rankings = [iter(test_indices), likely, uncertain, varied, varied]
    selected_indices: set[int] = set()
    while len(selected_indices) < len(pool):
        for ranking in rankings:
            index = next((index for index in ranking if index not in selected_indices), None)
            if index is not None:
                selected_indices.add(index)
                yield index


def count_similar_predecessors(examples: Sequence[Example]) -> np.ndarray:
    """Return, for each example, the number of earlier ones with the same MinHash, as texts from one template have."""
    bucket_sizes: Counter[int] = Counter()
    counts = []
    for example in examples:
        words = WORD_PATTERN.findall(example.text.casefold())
        min_hash = min((zlib.crc32(word.encode()) for word in words), default=0)
        counts.append(bucket_sizes[min_hash])
        bucket_sizes[min_hash] += 1
    return np.array(counts)
