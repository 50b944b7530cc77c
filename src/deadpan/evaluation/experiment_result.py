"""Load what the earlier stages stored for one dataset and method, and compute its metrics."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from deadpan.data.example import Row
from deadpan.data.trace import Case, Usage, Verdict
from deadpan.evaluation.metrics import Predictions
from deadpan.evaluation.statistics import Interval, compute_intervals, compute_ranking_intervals, count_by_unit
from deadpan.hashing import hash_files
from deadpan.pipeline.outputs import load_predictions, load_scored_rows
from deadpan.pipeline.paths import Experiment, get_rows_path

USAGE_FIELDS = ("calls", "input_tokens", "output_tokens", "cost_usd", "seconds")
HEADLINE_METRICS = ("accuracy", "macro_f1", "sarcastic_f1")


@dataclass(frozen=True)
class RepeatResult:
    """One run of a method: a case and a verdict for each test row."""

    cases: list[Case]
    verdicts: list[Verdict]


@dataclass(frozen=True)
class ExperimentResult:
    """One method's output on the test rows of one dataset.

    Args:
        experiment: The dataset and the method.
        rows: The test rows.
        repeats: One entry for each of `llm.repeats`.
    """

    experiment: Experiment
    rows: list[Row]
    repeats: list[RepeatResult]

    @classmethod
    def load(cls, experiment: Experiment) -> Self:
        """Read the rows, traces and predictions of `experiment`, without encoder states."""
        repeats = []
        for repeat_index in experiment.repeats:
            scored = load_scored_rows(experiment, repeat_index, states=False)
            verdicts = load_predictions(experiment, repeat_index)
            cases = [case for case in scored.cases if case.example.id in verdicts]
            repeats.append(RepeatResult(cases, [verdicts[case.example.id] for case in cases]))
        return cls(experiment, [row for row in scored.rows if row.example.id in verdicts], repeats)

    @property
    def name(self) -> str:
        """The name of the method or variant."""
        return self.experiment.name

    @property
    def groups(self) -> list[str]:
        """The group of each test row."""
        return [row.group for row in self.rows]

    @cached_property
    def input_hashes(self) -> dict[str, str]:
        """The hashes of the row, trace and feature files."""
        directories = [self.experiment.get_output_directory(output) for output in ("traces", "features")]
        return hash_files([get_rows_path(self.experiment.dataset), *directories])

    @cached_property
    def predictions(self) -> list[Predictions]:
        """The predictions of each repeat."""
        labels = [row.label for row in self.rows]
        return [Predictions.from_verdicts(labels, repeat.verdicts) for repeat in self.repeats]

    @cached_property
    def unit_counts(self) -> np.ndarray:
        """The confusion matrix of each resampling unit, averaged over the repeats."""
        return count_by_unit(self.predictions, self.groups)

    @cached_property
    def intervals(self) -> dict[str, Interval]:
        """The 95% bootstrap interval of each metric."""
        return compute_intervals(self.unit_counts) | compute_ranking_intervals(self.predictions, self.groups)

    @cached_property
    def row_usages(self) -> list[list[Usage]]:
        """The usages of each row of every repeat. A fusion pays for its members only on escalated rows."""
        return [
            collect_usages(case) if verdict.signals.get("escalated", 1) else []
            for repeat in self.repeats
            for case, verdict in zip(repeat.cases, repeat.verdicts, strict=True)
        ]

    @cached_property
    def row_latencies(self) -> list[float]:
        """The critical path of each row of every repeat, in seconds. A fusion's members run one after another."""
        return [sum(map(get_latency, usages)) for usages in self.row_usages]

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """The entry of metrics.json: means over the repeats, counts, intervals and usage."""
        repeat_metrics = [predictions.compute_metrics() for predictions in self.predictions]
        values: dict[str, Any] = {name: [metrics[name] for metrics in repeat_metrics] for name in repeat_metrics[0]}
        metrics: dict[str, Any] = {
            name: None if None in repeat_values else float(np.mean(repeat_values))
            for name, repeat_values in values.items()
        }
        failed_count = float(np.mean([predictions.failed.sum() for predictions in self.predictions]))
        metrics["failed"] = int(failed_count) if failed_count.is_integer() else failed_count
        metrics["rows"] = len(self.rows)
        metrics["positives"] = sum(row.label for row in self.rows)
        metrics["repeats"] = len(self.repeats)
        for name in HEADLINE_METRICS:
            metrics[f"{name}_low"], metrics[f"{name}_high"] = self.intervals[name]
            metrics[f"{name}_std"] = float(np.std(values[name], ddof=1)) if len(self.repeats) > 1 else None
        for name in USAGE_FIELDS:
            total = sum(getattr(usage, name) for usages in self.row_usages for usage in usages)
            metrics[f"{name}_per_row"] = total / len(self.row_usages)
        metrics["critical_path_seconds_per_row"] = float(np.mean(self.row_latencies))
        return {name: round(value, 9) if isinstance(value, float) else value for name, value in metrics.items()}


def collect_usages(case: Case) -> list[Usage]:
    """Return the usage of a case's own trace and of each member's."""
    return [part.trace.usage for part in (case, *case.members.values()) if part.trace]


def get_latency(usage: Usage) -> float:
    """Return the critical path in seconds. Usage files of release 0.1.0 have only the sum of the calls."""
    return usage.critical_path_seconds or usage.seconds
