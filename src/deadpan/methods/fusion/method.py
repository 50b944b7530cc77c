"""`fusion`: stacks several methods, and verdicts from input columns."""

from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from deadpan.arbiters.base import Arbiter, TrainingSet
from deadpan.arbiters.logistic import LogisticOptions
from deadpan.errors import DeadpanError
from deadpan.methods import build_member
from deadpan.methods.base import Method
from deadpan.methods.fusion.arbiter import FusionArbiter, read_column_probabilities
from deadpan.methods.fusion.stacking import StackingModel


class Fusion(Method):
    """A logistic regression over the out-of-fold probabilities of other methods.

    Args:
        members: The methods by name. The first classifies every row.
        columns: Input columns that hold a verdict or a probability.
        escalate: The share of rows, least certain first, that the other members see, or None for all rows.
        arbiter: The settings of the regression.
    """

    needs_training = True

    members: dict[str, Annotated[SerializeAsAny[Method], BeforeValidator(build_member)]] = Field(min_length=1)
    columns: tuple[str, ...] = ()
    escalate: float | None = Field(default=None, gt=0, le=1)
    arbiter: LogisticOptions = LogisticOptions(objective="macro_f1")

    @model_validator(mode="after")
    def check_members(self) -> Self:
        names = [*self.members, *self.columns]
        if len(names) < 2 or len(set(names)) < len(names):
            raise ValueError(f"a fusion needs two or more members and columns with distinct names, but has {names}")
        if self.escalate and self.members[names[0]].uses_llm:
            raise ValueError(f"with `escalate`, the first member must call no LLM, but {names[0]} does")
        return self

    @property
    def required_columns(self) -> tuple[str, ...]:
        member_columns = (column for member in self.members.values() for column in member.required_columns)
        return (*self.columns, *member_columns)

    def get_parts(self, name: str) -> dict[str, Method]:
        return self.members

    def fit(self, training: TrainingSet) -> Arbiter:
        column_probabilities = {column: read_training_column(training, column) for column in self.columns}
        arbiters = {}
        member_probabilities = {}
        for name, member in self.members.items():
            member_cases = [case.members[name] for case in training.cases]
            member_training = TrainingSet(member_cases, training.labels, training.groups)
            arbiters[name] = member.fit(member_training)
            member_probabilities[name] = predict_out_of_fold(member, member_training)
        first_threshold = next(iter(arbiters.values())).threshold
        probabilities = member_probabilities | column_probabilities
        stacking_model = StackingModel.fit(probabilities, first_threshold, training, self.arbiter)
        return FusionArbiter(arbiters, self.columns, stacking_model, self.escalate)

    def load(self, directory: Path) -> Arbiter:
        arbiters = {name: member.load(directory / "members" / name) for name, member in self.members.items()}
        stacking_model = StackingModel.model_validate_json((directory / "blend.json").read_bytes())
        return FusionArbiter(arbiters, self.columns, stacking_model, self.escalate)


def read_training_column(training: TrainingSet, column: str) -> np.ndarray:
    """Return the probabilities in `column`, or raise `DeadpanError` if a training row has none."""
    probabilities = read_column_probabilities(training.cases, column)
    invalid_indices = np.flatnonzero(np.isnan(probabilities)).tolist()
    if invalid_indices:
        raise DeadpanError(
            f"The column {column!r} must have a verdict or a probability in every training row, but "
            f"{len(invalid_indices)} rows have none. The first is {training.cases[invalid_indices[0]].example.id}."
        )
    return probabilities


def predict_out_of_fold(method: Method, training: TrainingSet) -> np.ndarray:
    """Return each row's probability from an arbiter of `method` that was fitted without that row."""
    probabilities = np.empty(len(training.labels))
    for train_indices, held_out_indices in training.iter_folds():
        arbiter = method.fit(training.select_rows(train_indices))
        probabilities[held_out_indices] = arbiter.predict_probabilities(training.select_rows(held_out_indices).cases)
    return probabilities
