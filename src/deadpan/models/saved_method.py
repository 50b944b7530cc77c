"""`saved`: evaluates an existing model directory as a method, without training it."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import model_validator

from deadpan.arbiters.base import Arbiter, TrainingSet
from deadpan.data.trace import Case, Verdict
from deadpan.errors import DeadpanError
from deadpan.knowledge.settings import LocalFile
from deadpan.methods.base import Method
from deadpan.methods.cases import assemble_cases
from deadpan.models.persistence import Model, load_model
from deadpan.options import Options
from deadpan.workspace import resolve_resource_path

PART_PREFIX = "saved."  # Variant names cannot contain a dot, so part names never collide with them.


class ModelLocation(Options):
    """A model directory. In params.yaml it is written as a plain path."""

    path: Path  # Like every setting named `path`, it is copied into the model that the `train` stage saves.

    @model_validator(mode="before")
    @classmethod
    def accept_plain_path(cls, value: Any) -> Any:
        return value if isinstance(value, dict) else {"path": value}


class Saved(Method):
    """A trained model, which runs with its own settings, prompts and documents.

    Args:
        model: The model directory, absolute or relative to the workspace.
    """

    needs_training = False

    model: ModelLocation

    @cached_property
    def loaded_model(self) -> Model:
        return load_model(resolve_resource_path(self.model.path))

    @property
    def required_columns(self) -> tuple[str, ...]:
        return self.loaded_model.method.required_columns

    def list_local_files(self, dataset: str) -> list[LocalFile]:
        return [LocalFile("score", self.model.path, self.model.path)]

    def get_parts(self, name: str) -> dict[str, Method]:
        """Return this method, which tracks the directory, and the model's parts that call an LLM or retrieve."""
        model = self.loaded_model
        prompts_directory = Path(os.path.relpath(model.prompts))  # Stage specs contain this path.
        parts: dict[str, Method] = {}
        for part_name, part in model.method.get_parts(model.name).items():
            if needs_traces(part):
                parts[PART_PREFIX + part_name] = part.bind_prompts(prompts_directory)
        return {PART_PREFIX + "_files": self, **parts} if parts else {name: self}

    def fit(self, training: TrainingSet) -> Arbiter:
        return SavedArbiter(self.loaded_model)

    def load(self, directory: Path) -> Arbiter:
        return SavedArbiter(self.loaded_model)


class SavedArbiter(Arbiter):
    """Passes cases to a model's arbiter in the form that a detector would.

    Args:
        model: The loaded model.
    """

    def __init__(self, model: Model) -> None:
        self.model = model

    @property
    def threshold(self) -> float:
        return self.model.arbiter.threshold

    def predict_verdicts(self, cases: Sequence[Case]) -> list[Verdict]:
        return self.model.arbiter.predict_verdicts(self.convert_cases(cases))

    def predict_probabilities(self, cases: Sequence[Case]) -> np.ndarray:
        return self.model.arbiter.predict_probabilities(self.convert_cases(cases))

    def predict_without_llm(self, cases: Sequence[Case]) -> list[Verdict | None]:
        return self.model.arbiter.predict_without_llm(self.convert_cases(cases, allow_missing_traces=True))

    def save(self, directory: Path) -> None:
        """Write nothing, because `Saved.list_local_files` has the directory copied."""

    def convert_cases(self, cases: Sequence[Case], allow_missing_traces: bool = False) -> list[Case]:
        """Return `cases` under the part names that the model was trained with."""
        cases_by_part = {}
        for name, part in self.model.method.get_parts(self.model.name).items():
            key = PART_PREFIX + name
            if needs_traces(part) and not allow_missing_traces and any(key not in case.members for case in cases):
                raise DeadpanError(
                    f"{self.model.directory} calls an LLM or retrieves definitions, so `saved` cannot use it as a "
                    f"member of a fusion. Use {part.method} itself as the member."
                )
            cases_by_part[name] = [case.members.get(key) or Case(case.example) for case in cases]
        return assemble_cases(self.model.name, cases_by_part)


def needs_traces(method: Method) -> bool:
    """Return whether the arbiter of `method` reads the output of an LLM or of retrieval."""
    return method.uses_llm or method.keywords is not None
