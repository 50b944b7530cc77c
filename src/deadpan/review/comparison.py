"""Compares two models on labelled rows that neither was trained on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from deadpan.data.example import Row
from deadpan.data.trace import Verdict
from deadpan.evaluation.metrics import Predictions
from deadpan.evaluation.statistics import count_by_unit, run_paired_test


@dataclass(frozen=True)
class Comparison:
    """Both models' metrics, and the new model's gain in macro-F1 with its 95% paired bootstrap interval."""

    row_count: int
    sarcastic_count: int
    current_scores: dict[str, float | None]
    new_scores: dict[str, float | None]
    gain: float
    gain_interval: tuple[float, float]


def compare_models(
    rows: Sequence[Row], current_verdicts: Mapping[str, Verdict], new_verdicts: Mapping[str, Verdict]
) -> Comparison | None:
    """Evaluate both models on the rows for which both have a held-out verdict.

    Args:
        rows: The labelled rows.
        current_verdicts: The current model's verdicts by row id, without the rows that it was trained on.
        new_verdicts: The same for the new model.

    Returns:
        The comparison, or None unless those rows include both labels.
    """
    shared_ids = current_verdicts.keys() & new_verdicts.keys()
    test_rows = [row for row in rows if row.example.id in shared_ids]
    labels = [row.label for row in test_rows]
    if len(set(labels)) < 2:
        return None

    groups = [row.group for row in test_rows]
    current = Predictions.from_verdicts(labels, [current_verdicts[row.example.id] for row in test_rows])
    new = Predictions.from_verdicts(labels, [new_verdicts[row.example.id] for row in test_rows])
    difference = run_paired_test(count_by_unit([new], groups), count_by_unit([current], groups))
    return Comparison(
        row_count=len(labels),
        sarcastic_count=sum(labels),
        current_scores=current.compute_metrics(),
        new_scores=new.compute_metrics(),
        gain=difference.gain,
        gain_interval=difference.interval,
    )
