"""Match two sets of predictions row by row, and measure what changed."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

from deadpan.data.example import Row
from deadpan.data.splits import hash_example
from deadpan.data.trace import Verdict
from deadpan.errors import DeadpanError
from deadpan.evaluation.diff.operands import PredictedRows
from deadpan.evaluation.metrics import METRIC_TITLES, Predictions
from deadpan.evaluation.statistics import (
    Interval,
    PairedTest,
    compute_paired_intervals,
    count_by_unit,
    run_paired_test,
)

CHANGE_COLUMNS = (
    *("dataset", "change", "id", "text", "label"),
    *(f"{side}_{field}" for side in "ab" for field in ("sarcastic", "probability", "reason")),
)


class MatchedRow(NamedTuple):
    """A row with the verdicts of operands A and B."""

    row: Row
    before: Verdict
    after: Verdict

    @property
    def probability_shift(self) -> float:
        """The absolute change in probability, which is 0 if either verdict failed."""
        if self.before.probability is None or self.after.probability is None:
            return 0.0
        return abs(self.after.probability - self.before.probability)


class MetricChange(NamedTuple):
    """One metric of operands A and B, with the 95% paired interval of B minus A."""

    title: str
    before: float
    after: float
    interval: Interval | None


@dataclass(frozen=True)
class Comparison:
    """The predictions of operands A and B on the rows that they share.

    Args:
        dataset: The name of the dataset or file.
        matches: The shared rows, with B's ids and labels.
        unmatched_counts: The numbers of rows that only A and only B have.
        relabelled_count: The number of shared rows whose label differs between A and B.
    """

    dataset: str
    matches: list[MatchedRow]
    unmatched_counts: tuple[int, int]
    relabelled_count: int

    @classmethod
    def match_rows(cls, dataset: str, before: PredictedRows, after: PredictedRows) -> Self:
        """Match rows by text, context and clip. Ids are not used, because inserting a row renumbers later rows."""
        candidates: dict[str, deque[tuple[Row, Verdict]]] = defaultdict(deque)
        for row, verdict in before:
            candidates[hash_example(row.example)].append((row, verdict))
        matches = []
        relabelled_count = 0
        for row, verdict in after:
            copies = candidates[hash_example(row.example)]
            if copies:
                earlier_row, earlier_verdict = copies.popleft()
                matches.append(MatchedRow(row, earlier_verdict, verdict))
                relabelled_count += earlier_row.label != row.label
        if not matches:
            raise DeadpanError(f"A ({len(before):,} rows) and B ({len(after):,} rows) share no test row of {dataset}.")
        return cls(dataset, matches, (len(before) - len(matches), len(after) - len(matches)), relabelled_count)

    @property
    def groups(self) -> list[str]:
        """The resampling group of each shared row."""
        return [match.row.group or hash_example(match.row.example) for match in self.matches]

    @cached_property
    def predictions(self) -> tuple[Predictions, Predictions]:
        """The predictions of A and of B."""
        labels = [match.row.label for match in self.matches]
        return (
            Predictions.from_verdicts(labels, [match.before for match in self.matches]),
            Predictions.from_verdicts(labels, [match.after for match in self.matches]),
        )

    def compare_metrics(self) -> Iterator[MetricChange]:
        """Yield the change in each metric that is defined on these rows."""
        before, after = self.predictions
        intervals = compute_paired_intervals(after, before, self.groups)
        before_metrics, after_metrics = before.compute_metrics(), after.compute_metrics()
        for name, title in METRIC_TITLES.items():
            before_value, after_value = before_metrics[name], after_metrics[name]
            if before_value is not None and after_value is not None:
                yield MetricChange(title, before_value, after_value, intervals.get(name))

    def test_macro_f1(self) -> PairedTest:
        """Test B's macro-F1 against A's."""
        before_counts, after_counts = (count_by_unit([side], self.groups) for side in self.predictions)
        return run_paired_test(after_counts, before_counts)

    @cached_property
    def changes(self) -> dict[str, list[MatchedRow]]:
        """The rows that B fixed and that B broke, largest change in probability first. A failed row is wrong."""
        changes: dict[str, list[MatchedRow]] = {"fixed": [], "broken": []}
        for match in sorted(self.matches, key=lambda match: -match.probability_shift):
            was_correct = match.before.sarcastic == match.row.label
            is_correct = match.after.sarcastic == match.row.label
            if was_correct != is_correct:
                changes["fixed" if is_correct else "broken"].append(match)
        return changes

    def build_change_records(self) -> list[dict[str, Any]]:
        """Return the fixed and broken rows as records with `CHANGE_COLUMNS`."""
        records = []
        for change, matches in self.changes.items():
            for row, before, after in matches:
                cells: list[Any] = [self.dataset, change, row.example.id, row.example.text, int(row.label)]
                for verdict in before, after:
                    predicted = None if verdict.sarcastic is None else int(verdict.sarcastic)
                    cells += [predicted, verdict.probability, verdict.error or verdict.reason]
                records.append(dict(zip(CHANGE_COLUMNS, cells, strict=True)))
        return records
