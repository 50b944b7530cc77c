"""What the pipeline needs to know of `distill`. It imports no encoder, so a change to one leaves other stages valid."""

from collections.abc import Iterable, Sequence
from typing import Annotated

from pydantic import BeforeValidator, Field, SerializeAsAny

from deadpan.data.example import SourceRow
from deadpan.methods import build_member
from deadpan.methods.base import Method

TEACHER_REQUIREMENT = (
    "`teacher` must name a method or variant that needs no training, such as interpret or zero_shot. "
    "To learn from a trained model, name a variant of `saved`"
)


class DistillingMethod(Method):
    """A method whose teacher scores selected unlabelled rows, and whose saved model no longer needs the teacher.

    Attributes:
        teacher_name: The method or variant that `teacher` names in params.yaml.
        teacher: That method with its settings.
        rows: The number of unlabelled rows that the teacher scores, including the held-out ones.
    """

    teacher_name: str
    teacher: Annotated[SerializeAsAny[Method], BeforeValidator(build_member)]
    rows: int = Field(default=2000, ge=10)

    @property
    def required_columns(self) -> tuple[str, ...]:
        return self.teacher.required_columns

    def get_parts(self, name: str) -> dict[str, Method]:
        return self.teacher.get_parts(self.teacher_name)

    def select_rows(self, unlabelled_rows: Iterable[SourceRow], labelled_rows: Sequence[SourceRow]) -> list[SourceRow]:
        """Return the rows for the teacher. Those with `split="test"` are held out of training."""
        raise NotImplementedError

    def build_student(self) -> Method:
        """Return the method that the saved model runs."""
        raise NotImplementedError
