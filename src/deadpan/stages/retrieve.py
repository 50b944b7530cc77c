"""The `retrieve` stage."""

from deadpan.methods.runner import run_retrieve_step
from deadpan.pipeline.paths import Experiment
from deadpan.pipeline.scoring import run_retrieval_step
from deadpan.settings import load_settings


def retrieve_definitions(dataset: str, method: str) -> None:
    """Write the definitions of the keywords that `method` found in `dataset` to data/definitions."""
    settings = load_settings()
    experiment = Experiment.from_settings(settings, dataset, method)
    run_retrieval_step(experiment, run_retrieve_step, "keywords", "definitions", settings.run)
