"""Fit a method's arbiter once for each fold, never on the rows that it then predicts."""

from collections.abc import Container

import numpy as np

from deadpan.arbiters.base import Arbiter, TrainingSet
from deadpan.data.trace import Verdict
from deadpan.methods.base import Method
from deadpan.methods.cases import predict_cases
from deadpan.pipeline.outputs import ScoredRows


def build_training_set(scored: ScoredRows, without: Container[str] = ()) -> TrainingSet:
    """Return the rows of `scored` that did not fail and whose id is not in `without`."""
    usable_pairs = [
        (row, case)
        for row, case in zip(scored.rows, scored.cases, strict=True)
        if case.error is None and row.example.id not in without
    ]
    return TrainingSet(
        [case for _, case in usable_pairs],
        np.array([row.label for row, _ in usable_pairs], dtype=bool),
        np.array([row.group for row, _ in usable_pairs]),
        np.array([scored.soft_labels.get(row.example.id, row.label) for row, _ in usable_pairs], dtype=float),
    )


def cross_validate(method: Method, scored: ScoredRows) -> tuple[dict[str, Verdict], list[Arbiter]]:
    """Return the verdict on each test row, by id and in input order, and the arbiter of each fold."""
    test_rows = [row for row in scored.rows if row.fold is not None]
    verdicts: dict[str, Verdict] = {}
    arbiters = []
    for fold in sorted({row.fold for row in scored.rows if row.fold is not None}):
        test_cases = {
            row.example.id: case for row, case in zip(scored.rows, scored.cases, strict=True) if row.fold == fold
        }
        arbiter = method.fit(build_training_set(scored, without=test_cases))
        verdicts.update(zip(test_cases, predict_cases(arbiter, list(test_cases.values())), strict=True))
        arbiters.append(arbiter)
    return {row.example.id: verdicts[row.example.id] for row in test_rows}, arbiters
