"""The `train` stage."""

from deadpan.data.records import write_records
from deadpan.methods.distill.base import DistillingMethod
from deadpan.models.persistence import save_model
from deadpan.pipeline.distillation import (
    add_teacher_labels,
    compare_with_teacher,
    get_agreement_path,
    load_teacher_verdicts,
)
from deadpan.pipeline.outputs import PredictionRecord, load_scored_rows
from deadpan.pipeline.paths import PROMPTS_DIRECTORY, Experiment
from deadpan.pipeline.training import build_training_set, cross_validate
from deadpan.settings import load_settings


def train_model(dataset: str, method: str) -> None:
    """Fit `method` on `dataset`, write its test predictions to data/predictions, and save the model to models."""
    experiment = Experiment.from_settings(load_settings(), dataset, method)
    for repeat in experiment.repeats:
        teacher_verdicts = load_teacher_verdicts(experiment, repeat)
        scored = add_teacher_labels(load_scored_rows(experiment, repeat), teacher_verdicts)
        verdicts, arbiters = cross_validate(experiment.method, scored)
        predictions = (PredictionRecord(id=row_id, verdict=verdict) for row_id, verdict in verdicts.items())
        write_records(experiment.get_output_directory("predictions", repeat=repeat) / "predictions.jsonl", predictions)
        if repeat == 0:
            # After cross-validation, the saved model is refitted on every row.
            arbiter = arbiters[0] if len(arbiters) == 1 else experiment.method.fit(build_training_set(scored))
            saved_method = experiment.method
            if isinstance(experiment.method, DistillingMethod):
                write_records(get_agreement_path(experiment), compare_with_teacher(arbiter, teacher_verdicts))
                saved_method = experiment.method.build_student()
            example = scored.rows[0].example
            save_model(
                experiment.model_directory,
                method,
                saved_method,
                arbiter,
                PROMPTS_DIRECTORY,
                example.language,
                dataset,
                genre=example.genre,
                label_definition=example.label_definition,
            )
