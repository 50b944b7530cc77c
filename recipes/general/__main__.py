"""Rebuilds the shipped models: python -m recipes.general

The corpora are downloaded at pinned commits, or read from DEADPAN_MIRROR. Checkpoints go to .deadpan/recipe, and an
interrupted run resumes from them. The sizes suit a GPU.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from deadpan.encoders.encoder import Encoder
from deadpan.encoders.network import EncoderNetwork
from deadpan.encoders.weights import EncoderWeights
from deadpan.methods.local.method import GENERAL_MODEL_DIRECTORY, MULTILINGUAL_MODEL_DIRECTORY, SMALL_MODEL_DIRECTORY
from deadpan.methods.local.roles import Roles, ScoringSettings
from deadpan.workspace import get_state_directory, write_atomically
from recipes.general import training_sets
from recipes.general.distillation import blend_targets, predict_targets
from recipes.general.encoders import MULTILINGUAL_PROBE_BACKBONE, load_or_train_encoder
from recipes.general.mixtures import select_training_rows
from recipes.general.packaging import CUSTOMER_SOURCES, select_dev_rows, write_model, write_probe
from recipes.general.pool import build_pool

TEACHER_NAMES = ("teacher", "probe")
SCORING = ScoringSettings(excess_length_weight=1.25)
# Languages with training rows of their own.
MULTILINGUAL_LANGUAGES = ("ar", "de", "en", "es", "fr", "hi", "id", "it", "ja", "nl", "pl", "pt", "ru", "tr", "zh")


def train_encoders(pool: pd.DataFrame, checkpoint_directory: Path) -> dict[str, EncoderWeights]:
    """Train the teachers, and then the students on the mean of their predictions."""
    rows = select_training_rows(pool)
    teacher_texts, texts = training_sets.build_teacher_texts(rows), training_sets.build_student_texts(rows)
    encoders, predictions = {}, []
    for name in TEACHER_NAMES:
        encoders[name] = load_or_train_encoder(name, teacher_texts, checkpoint_directory)
        checkpoint = checkpoint_directory / f"{name}-predictions.npy"
        if not checkpoint.exists():
            with write_atomically(checkpoint) as temporary_path:
                np.save(temporary_path, predict_targets(encoders[name], texts))
        predictions.append(np.load(checkpoint))
    texts = blend_targets(texts, np.mean(predictions, axis=0))
    texts_by_name = {
        "english": texts,
        "small": texts,
        "multilingual": training_sets.build_multilingual_texts(rows, texts),
    }
    for name, student_texts in texts_by_name.items():
        encoders[name] = load_or_train_encoder(name, student_texts, checkpoint_directory)
    return encoders


def write_models(pool: pd.DataFrame, encoders: dict[str, EncoderWeights]) -> None:
    write_probe(GENERAL_MODEL_DIRECTORY, encoders["probe"])
    # This one has no adapter. Exporting it measures its ranges for int8.
    pretrained = EncoderNetwork(EncoderWeights.initialize(MULTILINGUAL_PROBE_BACKBONE)).export_weights()
    write_probe(MULTILINGUAL_MODEL_DIRECTORY, pretrained)
    rows = select_dev_rows(pool, [*CUSTOMER_SOURCES, "dialogue"])
    for name, directory in (("english", GENERAL_MODEL_DIRECTORY), ("small", SMALL_MODEL_DIRECTORY)):
        write_model(directory, Roles(("en",), (Encoder(encoders[name]),), SCORING), rows[rows["language"] == "en"])
    multilingual = Roles(MULTILINGUAL_LANGUAGES, (Encoder(encoders["multilingual"]),), SCORING)
    write_model(MULTILINGUAL_MODEL_DIRECTORY, multilingual, rows)


def main() -> None:
    checkpoint_directory = get_state_directory() / "recipe"
    checkpoint_directory.mkdir(parents=True, exist_ok=True)
    pool = build_pool()
    write_models(pool, train_encoders(pool, checkpoint_directory))


if __name__ == "__main__":
    main()
