"""The `score` stage."""

from deadpan.methods.runner import ScoringJob, run_analyse_step
from deadpan.pipeline.paths import PROMPTS_DIRECTORY, Experiment
from deadpan.pipeline.scoring import encode_rows, run_step
from deadpan.settings import load_settings


def score_dataset(dataset: str, method: str) -> None:
    """Analyse each row of `dataset` with `method`, without its label, and write the traces to data/traces."""
    settings = load_settings()
    experiment = Experiment.from_settings(settings, dataset, method)
    for name, part in experiment.parts.items():
        input_directory = experiment.get_output_directory("definitions", name) if part.keywords else None
        for repeat in experiment.repeats:
            output_directory = experiment.get_output_directory("traces", name, repeat)
            if part.uses_llm:
                job = ScoringJob(name, part, PROMPTS_DIRECTORY, repeat)
                run_step(experiment, job, run_analyse_step, input_directory, output_directory, settings.run)
            else:
                encode_rows(experiment, part, input_directory, output_directory)
