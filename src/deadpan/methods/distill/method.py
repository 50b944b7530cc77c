"""The method `distill`."""

from collections.abc import Iterable, Sequence
from typing import Self

from pydantic import model_validator

from deadpan.arbiters.base import Arbiter, TrainingSet
from deadpan.data.example import SourceRow
from deadpan.errors import DeadpanError
from deadpan.methods.base import Method
from deadpan.methods.distill.base import TEACHER_REQUIREMENT, DistillingMethod
from deadpan.methods.distill.screening import compute_screen_logits
from deadpan.methods.distill.selection import select_teacher_rows
from deadpan.methods.local.method import General, Local, Preset
from deadpan.methods.local.training import MIN_TRAINING_COUNT


class Distill(DistillingMethod, Local):
    """Trains as `local` does, with the same settings, on a teacher's probabilities and any labels of the source."""

    preset: Preset = "balanced"  # the model is meant for large files

    @model_validator(mode="after")
    def check_teacher(self) -> Self:
        if self.teacher.needs_training and not isinstance(self.teacher, General):
            raise ValueError(f"{self.teacher_name} needs training. {TEACHER_REQUIREMENT}")
        if self.keywords or self.prompt_overrides:
            raise ValueError("set `keywords` and `prompts` on the teacher, because the trained model uses neither")
        return self

    def select_rows(self, unlabelled_rows: Iterable[SourceRow], labelled_rows: Sequence[SourceRow]) -> list[SourceRow]:
        rows = select_teacher_rows(unlabelled_rows, labelled_rows, self.rows, compute_screen_logits)
        if not labelled_rows and len({row.split for row in rows}) < 2:
            raise DeadpanError(
                f"distill cannot split {len(rows):,} distinct row(s) in {len({row.group for row in rows}):,} group(s) "
                "into training rows and held-out rows. Add rows, or check the source's group and conversation columns."
            )
        return rows

    def build_student(self) -> Method:
        student_fields = Local.model_fields.keys() - Method.model_fields.keys()
        return Local(method="local", **{name: getattr(self, name) for name in student_fields})

    def fit(self, training: TrainingSet) -> Arbiter:
        try:
            training.check_labels()
        except DeadpanError:
            raise DeadpanError(
                f"{training.labels.sum():,} of the {len(training.labels):,} training rows are sarcastic according to "
                f"{self.teacher_name} and the source's labels. Training needs 2 distinct rows of each class, and "
                f"only calibrates under {MIN_TRAINING_COUNT}. Raise `rows` (now {self.rows:,}), which pays only for "
                "the new rows, or label some rows."
            ) from None
        return super().fit(training)
