"""Selects and describes the rows that the Rows and Queue views display."""

from collections.abc import Collection, Mapping
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt

from deadpan.data.tables.cells import format_cell
from deadpan.data.tables.nested import get_value
from deadpan.errors import DeadpanError
from deadpan.inference.label_sampling import Candidate, compute_text_key, select_rows
from deadpan.review.document import Document, get_turns
from deadpan.review.groupings import Grouping
from deadpan.review.scoring import DocumentScorer

QUEUE_SIZE = 30
QUEUE_POOL_SIZE = 2000  # Each order contributes this many candidates, because hashing every text takes seconds.
MAX_METADATA_COLUMNS = 3
MAX_METADATA_LENGTH = 40


class RowQuery(BaseModel):
    """The filters and order of the Rows view. `grouping` and `group` are indices."""

    search: str = ""
    verdict: Literal["any", "sarcastic", "sincere", "failed"] = "any"
    label: Literal["any", "unlabelled", "labelled", "corrected"] = "any"
    sort: Literal["most_sarcastic", "least_sarcastic", "least_certain", "file"] = "most_sarcastic"
    grouping: NonNegativeInt | None = None
    group: NonNegativeInt | None = None
    threshold: float | None = Field(None, ge=0, le=1)
    limit: NonNegativeInt = 50


def get_grouping(document: Document, index: int) -> Grouping:
    """Return the document's grouping at `index`."""
    if not 0 <= index < len(document.groupings):
        raise DeadpanError(f"grouping must be below {len(document.groupings)}, got {index}. Reload the page.")
    return document.groupings[index]


def build_label_array(document: Document, labels: Mapping[str, bool]) -> np.ndarray:
    """Return each row's label as 1 (sarcastic), 0 (sincere) or NaN (unlabelled)."""
    values = np.full(len(document.rows), np.nan)
    for row_key, label in labels.items():
        values[document.first_index_by_key[row_key]] = label
    return values[document.first_indices]


def find_matches(scorer: DocumentScorer, labels: Mapping[str, bool], query: RowQuery) -> np.ndarray:
    """Return the indices of all rows that match `query`, in its order. Rows without a score sort last."""
    is_processed = np.arange(len(scorer.document.rows)) < scorer.processed_count
    probabilities, is_flagged = scorer.get_scores(query.threshold)
    is_scored = ~np.isnan(probabilities)
    row_labels = build_label_array(scorer.document, labels)
    is_labelled = ~np.isnan(row_labels)

    verdict_masks = {"sarcastic": is_flagged, "sincere": is_scored & ~is_flagged, "failed": is_processed & ~is_scored}
    label_masks = {
        "unlabelled": ~is_labelled,
        "labelled": is_labelled,
        "corrected": is_labelled & is_scored & (row_labels != is_flagged),
    }
    mask = np.ones(len(probabilities), dtype=bool)
    if query.verdict != "any":
        mask &= verdict_masks[query.verdict]
    if query.label != "any":
        mask &= label_masks[query.label]
    if query.grouping is not None:
        mask &= get_grouping(scorer.document, query.grouping).group_indices == query.group
    indices = scorer.document.search_rows(query.search, np.flatnonzero(mask))

    if query.sort == "file":
        return indices
    sort_keys = {
        "most_sarcastic": -probabilities,
        "least_sarcastic": probabilities,
        "least_certain": abs(probabilities - resolve_threshold(scorer, query.threshold)),
    }
    return indices[np.argsort(sort_keys[query.sort][indices], kind="stable")]


def resolve_threshold(scorer: DocumentScorer, threshold: float | None) -> float:
    """Return `threshold`, or the model's own if it is None."""
    return scorer.detector.model.arbiter.threshold if threshold is None else threshold


def select_queue(
    scorer: DocumentScorer, labels: Mapping[str, bool], threshold: float | None, excluded_indices: Collection[int]
) -> list[int]:
    """Return the indices of the next rows to label, sampled as `deadpan pick` samples them, in file order."""
    document = scorer.document
    probabilities, _ = scorer.get_scores()
    indices = np.arange(len(document.rows))
    is_candidate = (
        ~np.isnan(probabilities)
        & np.isnan(build_label_array(document, labels))
        & (document.first_indices == indices)
        & ~np.isin(indices, list(excluded_indices))
    )
    threshold = resolve_threshold(scorer, threshold)

    def list_candidates(*orders: np.ndarray) -> list[Candidate]:
        pool = np.concatenate([order[is_candidate[order]][:QUEUE_POOL_SIZE] for order in orders])
        return [Candidate(index, document.rows[index].text, probabilities[index]) for index in np.unique(pool).tolist()]

    random_count = QUEUE_SIZE // 3
    shuffled_indices = np.random.default_rng(0).permutation(indices)
    random_rows, _ = select_rows(list_candidates(shuffled_indices), threshold, random_count, random_count)
    random_keys = {compute_text_key(candidate.text) for candidate in random_rows}
    ranked_rows = list_candidates(np.argsort(-probabilities), np.argsort(abs(probabilities - threshold)))
    remaining_rows = [candidate for candidate in ranked_rows if compute_text_key(candidate.text) not in random_keys]
    _, informative_rows = select_rows(remaining_rows, threshold, QUEUE_SIZE - random_count, random_count=0)
    return sorted(candidate.row_index for candidate in [*random_rows, *informative_rows])


def describe_row(scorer: DocumentScorer, index: int) -> dict[str, Any]:
    """Return the JSON object from which the page renders a row."""
    document = scorer.document
    if not 0 <= index < len(document.rows):
        raise DeadpanError(f"index must be below {len(document.rows):,}, got {index}. Reload the page.")
    row = document.rows[index]
    verdict = scorer.get_verdict(index)
    columns = list(dict.fromkeys(grouping.column for grouping in document.groupings))
    metadata = {column: format_cell(get_value(row.cells, column)) for column in columns[:MAX_METADATA_COLUMNS]}
    return {
        "index": index,
        "key": document.row_keys[index],
        "text": row.text,
        "context": get_turns(row),
        "metadata": {column: value[:MAX_METADATA_LENGTH] for column, value in metadata.items() if value},
        "verdict": None if verdict is None else verdict.model_dump(),
    }
