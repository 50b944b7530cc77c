"""Aggregates scores for the sidebar and the Overview view."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from deadpan.review.groupings import Grouping
from deadpan.review.scoring import DocumentScorer

BIN_COUNT = 20


def compute_distributions(
    scorer: DocumentScorer, threshold: float | None, group_indices: np.ndarray, group_count: int
) -> list[dict[str, Any]]:
    """Return each group's histogram of probabilities, for all its scored rows and for the flagged ones."""
    probabilities, is_flagged = scorer.get_scores(threshold)

    def count_by_group_and_bin(mask: np.ndarray) -> list[list[int]]:
        bins = np.minimum((probabilities[mask] * BIN_COUNT).astype(int), BIN_COUNT - 1)
        counts = np.bincount(group_indices[mask] * BIN_COUNT + bins, minlength=group_count * BIN_COUNT)
        return counts.reshape(group_count, BIN_COUNT).tolist()

    histograms = zip(count_by_group_and_bin(~np.isnan(probabilities)), count_by_group_and_bin(is_flagged), strict=True)
    return [
        {"scored_count": sum(counts), "flagged_count": sum(flagged), "counts": counts, "flagged_counts": flagged}
        for counts, flagged in histograms
    ]


def summarise_scores(
    scorer: DocumentScorer, threshold: float | None, labels: Mapping[str, bool], training_keys: Collection[str]
) -> dict[str, Any]:
    """Return the whole file's distribution, and the confusion matrix on the labelled rows.

    Args:
        scorer: The scores.
        threshold: The probability from which a row is flagged. With None, the model's own verdicts apply.
        labels: The labels of the document's rows, by row key.
        training_keys: The rows that the model was trained on. The confusion matrix excludes them.
    """
    probabilities, is_flagged = scorer.get_scores(threshold)
    outcomes: Counter[tuple[bool, bool]] = Counter()
    for row_key, label in labels.items():
        index = scorer.document.first_index_by_key[row_key]
        if row_key not in training_keys and not np.isnan(probabilities[index]):
            outcomes[label, bool(is_flagged[index])] += 1
    [distribution] = compute_distributions(scorer, threshold, np.zeros(len(probabilities), dtype=int), group_count=1)
    return {
        "distribution": distribution,
        "label_count": len(labels),
        "confusion": {
            "true_positives": outcomes[True, True],
            "false_positives": outcomes[False, True],
            "false_negatives": outcomes[True, False],
            "true_negatives": outcomes[False, False],
        },
    }


def summarise_groups(scorer: DocumentScorer, threshold: float | None, grouping: Grouping) -> dict[str, Any]:
    """Return the row count and the distribution of each group."""
    group_count = len(grouping.group_names)
    distributions = compute_distributions(scorer, threshold, grouping.group_indices, group_count)
    row_counts = np.bincount(grouping.group_indices, minlength=group_count).tolist()
    groups = [
        {"index": index, "name": name, "row_count": row_counts[index], "distribution": distributions[index]}
        for index, name in enumerate(grouping.group_names)
    ]
    return {"title": grouping.title, "period_count": grouping.period_count, "groups": groups}
