"""The paths of stage outputs, relative to the workspace root. dvc.yaml declares the same paths."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from deadpan.methods.base import Method
from deadpan.settings import Settings

SPECS_DIRECTORY = Path("data/spec")
REPORTS_DIRECTORY = Path("reports")
PROMPTS_DIRECTORY = Path("prompts")
# The spending of the current `dvc repro`. A DVC experiment in a temporary copy has its own.
SPENDING_JOURNAL_PATH = Path(".deadpan/spending")


def get_rows_path(dataset: str) -> Path:
    """Return the file to which `ingest` writes the labelled rows of `dataset`."""
    return Path("data/rows", dataset, "rows.jsonl")


def get_unlabelled_rows_path(dataset: str) -> Path:
    """Return the file to which `ingest` writes the unlabelled rows of `dataset`. It is empty without `distill`."""
    return get_rows_path(dataset).with_name("unlabelled.jsonl")


@dataclass(frozen=True)
class Experiment:
    """One method on one dataset.

    Args:
        dataset: The dataset's name.
        name: The method or variant, as listed in params.yaml.
        method: The method with its settings.
    """

    dataset: str
    name: str
    method: Method

    @classmethod
    def from_settings(cls, settings: Settings, dataset: str, name: str) -> Self:
        """Create the experiment of the method or variant `name` on `dataset`."""
        return cls(dataset, name, settings.build_method(name))

    @property
    def parts(self) -> dict[str, Method]:
        """The methods that produce traces: the method itself, the members of a fusion, or a teacher."""
        return self.method.get_parts(self.name)

    @property
    def repeats(self) -> range:
        """The indices of the repeated LLM runs."""
        return range(max((part.llm.repeats for part in self.parts.values() if part.uses_llm), default=1))

    @property
    def model_directory(self) -> Path:
        """The directory to which `train` saves the model."""
        return Path("models", self.dataset, self.name)

    @property
    def selection_path(self) -> Path:
        """The file to which `keywords` writes the rows that `distill` selects for its teacher."""
        return self.get_output_directory("keywords") / "selection.jsonl"

    def get_output_directory(self, output: str, part: str | None = None, repeat: int = 0) -> Path:
        """Return the directory of a stage output.

        Args:
            output: The directory under data/, such as `traces`.
            part: A member of a fusion, which has a subdirectory.
            repeat: The index of a repeat. Each one after the first has a subdirectory.
        """
        directory = Path("data", output, self.dataset, self.name)
        if repeat:
            directory /= f"repeat.{repeat}"
        if part is not None and part != self.name:
            directory /= part
        return directory


def list_experiments(settings: Settings) -> list[Experiment]:
    """List every combination of the datasets and methods in `settings`."""
    methods = {name: settings.build_method(name) for name in settings.methods}
    return [Experiment(dataset, name, method) for dataset in settings.datasets for name, method in methods.items()]
