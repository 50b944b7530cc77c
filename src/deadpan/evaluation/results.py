"""Collect the results of every listed method on one dataset."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from deadpan.data.dataset_info import DatasetInfo
from deadpan.data.example import Row
from deadpan.evaluation.experiment_result import ExperimentResult
from deadpan.evaluation.ranking import Ranking
from deadpan.pipeline.paths import Experiment, get_rows_path
from deadpan.settings import Settings


def load_dataset_info(dataset: str) -> DatasetInfo:
    """Read the description that the ingest stage stored."""
    return DatasetInfo.model_validate_json(get_rows_path(dataset).with_name("about.json").read_bytes())


@dataclass(frozen=True)
class DatasetResults:
    """Every method's result on one dataset.

    Args:
        dataset: The dataset's name.
        info: The dataset's description.
        results: One result for each of `settings.methods`, in that order.
        settings: The workspace's settings.
    """

    dataset: str
    info: DatasetInfo
    results: list[ExperimentResult]
    settings: Settings

    @classmethod
    def load(cls, dataset: str, settings: Settings) -> Self:
        """Read the stored outputs of every listed method on `dataset`."""
        results = [
            ExperimentResult.load(Experiment(dataset, name, settings.build_method(name))) for name in settings.methods
        ]
        return cls(dataset, load_dataset_info(dataset), results, settings)

    @property
    def rows(self) -> list[Row]:
        """The test rows, which are the same for every method."""
        return self.results[0].rows

    @cached_property
    def ranking(self) -> Ranking:
        """The methods in ranked order, with the significance tests between them."""
        return Ranking.compute(self.results)

    def filter_by_method(self, *methods: str) -> list[ExperimentResult]:
        """Return the results of `methods` and of their variants."""
        return [result for result in self.results if result.experiment.method.method in methods]
