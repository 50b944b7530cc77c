"""The `local.arbiter` section of params.yaml."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveFloat

from deadpan.arbiters.logistic import LogisticOptions


class LocalOptions(LogisticOptions):
    """The settings that affect only training.

    Attributes:
        epochs: Passes over the training rows, by default none under 200 rows, then two, and one for many rows.
            With 0, the encoder is left as it is.
        learning_rate: The peak learning rate of the adapter. The heads train at a multiple of it.
        precision: A precision to aim at, in place of `objective`.
        prevalence: The share of sarcasm where the model will be used, if the rows were chosen by their labels.
    """

    epochs: NonNegativeInt | None = None
    learning_rate: PositiveFloat = 4e-4
    c: tuple[PositiveFloat, ...] = Field(default=(0.03, 0.3), min_length=1)
    objective: Literal["accuracy", "macro_f1"] = "macro_f1"
    precision: float | None = Field(default=None, gt=0, lt=1)
    prevalence: float | None = Field(default=None, gt=0, lt=1)
