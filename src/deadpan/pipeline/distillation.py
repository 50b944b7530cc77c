"""The steps that only `distill` needs: row selection, the teacher's labels, and the held-out comparison."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel

from deadpan.arbiters.base import Arbiter, TrainingSet
from deadpan.data.example import Row, SourceRow
from deadpan.data.records import read_records, write_records
from deadpan.data.trace import Case, Verdict
from deadpan.methods.cases import assemble_cases, predict_cases
from deadpan.methods.distill.base import DistillingMethod
from deadpan.pipeline.outputs import ScoredRows, iter_labelled_rows, iter_required_rows, load_cases_by_part
from deadpan.pipeline.paths import Experiment, get_unlabelled_rows_path


class TeacherVerdict(NamedTuple):
    """A selected row, and the teacher's verdict on it."""

    row: SourceRow
    verdict: Verdict


class AgreementRecord(BaseModel):
    """One line of agreement.jsonl: a held-out row with the verdicts of the teacher and of the saved model."""

    version: Literal[1] = 1
    id: str
    text: str
    group: str
    teacher: Verdict
    student: Verdict


def get_agreement_path(experiment: Experiment) -> Path:
    """Return the file of the experiment's `AgreementRecord`s."""
    return experiment.get_output_directory("predictions") / "agreement.jsonl"


def write_selection(experiment: Experiment, method: DistillingMethod) -> None:
    """Select the rows for the teacher of `method`, and write them to `experiment.selection_path`."""
    unlabelled_rows = read_records(get_unlabelled_rows_path(experiment.dataset), SourceRow)
    rows = method.select_rows(unlabelled_rows, list(iter_labelled_rows(experiment)))
    write_records(experiment.selection_path, rows)
    test_count = sum(row.split == "test" for row in rows)
    print(f"Selected {len(rows):,} unlabelled rows for {method.teacher_name}, of which {test_count:,} are held out.")


def load_teacher_verdicts(experiment: Experiment, repeat: int) -> list[TeacherVerdict]:
    """Return the teacher's verdict on each selected row. The list is empty if the method has no teacher."""
    method = experiment.method
    if not isinstance(method, DistillingMethod):
        return []
    rows = list(iter_required_rows(experiment))
    cases = assemble_cases(method.teacher_name, load_cases_by_part(experiment, rows, repeat))
    # The teacher needs no training, so `fit` reads at most the language of the cases.
    arbiter = method.teacher.fit(TrainingSet(cases, np.zeros(len(cases), dtype=bool), np.arange(len(cases))))
    return list(map(TeacherVerdict, rows, predict_cases(arbiter, cases), strict=True))


def add_teacher_labels(scored: ScoredRows, teacher_verdicts: Sequence[TeacherVerdict]) -> ScoredRows:
    """Return `scored` with the selected rows as training rows, except those that are held out or failed."""
    rows, cases, soft_labels = list(scored.rows), list(scored.cases), {}
    for row, verdict in teacher_verdicts:
        if row.split != "test" and verdict.probability is not None:
            rows.append(Row(example=row.example, label=bool(verdict.sarcastic), split="train", group=row.group))
            cases.append(Case(row.example))
            soft_labels[row.example.id] = verdict.probability
    return ScoredRows(rows, cases, soft_labels)


def compare_with_teacher(student: Arbiter, teacher_verdicts: Sequence[TeacherVerdict]) -> Iterator[AgreementRecord]:
    """Yield a record for each held-out row."""
    held_out = [(row, verdict) for row, verdict in teacher_verdicts if row.split == "test"]
    student_verdicts = predict_cases(student, [Case(row.example) for row, _ in held_out])
    for (row, teacher_verdict), student_verdict in zip(held_out, student_verdicts, strict=True):
        yield AgreementRecord(
            id=row.example.id, text=row.example.text, group=row.group, teacher=teacher_verdict, student=student_verdict
        )
