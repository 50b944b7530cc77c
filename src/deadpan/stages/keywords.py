"""The `keywords` stage."""

from deadpan.methods.distill.base import DistillingMethod
from deadpan.methods.runner import run_keywords_step
from deadpan.pipeline.distillation import write_selection
from deadpan.pipeline.paths import Experiment
from deadpan.pipeline.scoring import run_retrieval_step
from deadpan.settings import load_settings


def extract_keywords(dataset: str, method: str) -> None:
    """Write the keywords that `method` finds in each row of `dataset` to data/keywords, with any row selection."""
    settings = load_settings()
    experiment = Experiment.from_settings(settings, dataset, method)
    if isinstance(experiment.method, DistillingMethod):
        write_selection(experiment, experiment.method)
    run_retrieval_step(experiment, run_keywords_step, None, "keywords", settings.run)
