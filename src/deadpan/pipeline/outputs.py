"""Join the stage outputs of an experiment into the cases and predictions that arbiters and reports read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel

from deadpan.data.example import Row, SourceRow
from deadpan.data.records import read_records
from deadpan.data.trace import Case, Trace, Verdict
from deadpan.methods.cases import assemble_cases
from deadpan.methods.distill.base import DistillingMethod
from deadpan.methods.runner import attach_definitions
from deadpan.pipeline.paths import Experiment, get_rows_path
from deadpan.pipeline.traces import read_traces


class FeatureRecord(BaseModel):
    """One line of features.jsonl."""

    id: str
    features: dict[str, float]


class PredictionRecord(BaseModel):
    """One line of predictions.jsonl."""

    id: str
    verdict: Verdict


@dataclass(frozen=True)
class ScoredRows:
    """The rows of an experiment and, in the same order, their cases. `soft_labels` has a teacher's, by row id."""

    rows: list[Row]
    cases: list[Case]
    soft_labels: dict[str, float] = field(default_factory=dict)


def iter_required_rows(experiment: Experiment) -> Iterator[SourceRow]:
    """Yield the rows that the experiment scores: a teacher's selection, or else labelled rows."""
    if isinstance(experiment.method, DistillingMethod):
        return read_records(experiment.selection_path, SourceRow)
    return iter_labelled_rows(experiment)


def iter_labelled_rows(experiment: Experiment) -> Iterator[Row]:
    """Yield all labelled rows if the experiment's method is trained, else only the test rows."""
    needs_training = experiment.method.needs_training
    rows = read_records(get_rows_path(experiment.dataset), Row)
    return (row for row in rows if needs_training or row.fold is not None)


def load_scored_rows(experiment: Experiment, repeat: int = 0, states: bool = True) -> ScoredRows:
    """Load the labelled rows, traces and features of an experiment.

    Args:
        experiment: The dataset and method.
        repeat: The index of the repeated LLM run.
        states: Whether to load the encoder states too.
    """
    rows = list(iter_labelled_rows(experiment))
    if isinstance(experiment.method, DistillingMethod):  # Its traces are the teacher's, for unlabelled rows.
        return ScoredRows(rows, [Case(row.example, Trace(id=row.example.id)) for row in rows])
    return ScoredRows(rows, assemble_cases(experiment.name, load_cases_by_part(experiment, rows, repeat, states)))


def load_cases_by_part(
    experiment: Experiment, rows: Sequence[SourceRow], repeat: int, states: bool = True
) -> dict[str, list[Case]]:
    """Load each part's cases for `rows`, which are those of `iter_required_rows`."""
    cases_by_part = {}
    for part in experiment.parts:
        traces = read_traces(experiment.get_output_directory("traces", part, repeat), states)
        features_path = experiment.get_output_directory("features", part, repeat) / "features.jsonl"
        cases_by_part[part] = [
            Case(attach_definitions(row.example, trace), trace, record.features)
            for row, trace, record in zip(rows, traces, read_records(features_path, FeatureRecord), strict=True)
        ]
    return cases_by_part


def load_predictions(experiment: Experiment, repeat: int = 0) -> dict[str, Verdict]:
    """Map the id of each test row to its verdict, which comes from an arbiter that was not fitted on that row."""
    path = experiment.get_output_directory("predictions", repeat=repeat) / "predictions.jsonl"
    return {prediction.id: prediction.verdict for prediction in read_records(path, PredictionRecord)}
