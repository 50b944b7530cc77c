"""The texts that the teacher and the students are trained on."""

import random

import pandas as pd

from deadpan.encoders.batches import TrainingText
from recipes.general import augmentation
from recipes.general.distillation import add_sentence_targets
from recipes.general.mixtures import CERTAIN, Draw, balance_lengths, draw_rows, to_training_texts

# A row that two draws select is seen twice in an epoch.
TEACHER_DRAWS = [
    Draw("weight >= 0.4"),
    Draw(f"weight == {CERTAIN.weight} or source in ('iac_v1', 'iac_v2', 'figlang_reddit', 'csc', 'headlines')"),
    Draw("source == 'goemotions' and weight == 0", 25_000),
    Draw("source == 'banking77'", 3_000),
]
STUDENT_DRAWS = [Draw("length > 0"), Draw("is_written or source in ('complaints', 'csc', 'iac_v1', 'iac_v2')")]
MULTILINGUAL_DRAWS = [
    Draw("language != 'en' and source != 'multipico'"),
    Draw("language != 'en' and is_written"),
]
MAX_LENGTH = 2_500  # characters; bounds the memory of a batch
MULTILINGUAL_ENGLISH_COUNT = 250_000


def build_labelled_texts(rows: pd.DataFrame, draws: list[Draw], long_text_count: int, seed: int) -> list[TrainingText]:
    """Return the English rows of `draws`, and texts that are derived from reliably labelled ones."""
    rows = rows[(rows["language"] == "en") & (rows["length"] < MAX_LENGTH)]
    reliable = rows[(rows["weight"] == CERTAIN.weight) | (rows["source"] == "banking77")]
    tables = [
        balance_lengths(draw_rows(rows, draws)),
        augmentation.remove_sarcastic_sentences(reliable),
        augmentation.add_markers(reliable, 1_500),
        augmentation.add_unrelated_contexts(reliable, 2_000),
    ]
    return to_training_texts(pd.concat(tables)) + augmentation.compose_long_texts(reliable, long_text_count, seed)


def build_teacher_texts(rows: pd.DataFrame) -> list[TrainingText]:
    return build_labelled_texts(rows, TEACHER_DRAWS, long_text_count=20_000, seed=0)


def build_student_texts(rows: pd.DataFrame) -> list[TrainingText]:
    """Return the English texts for the teacher to score. A target of no weight has no label."""
    alone = rows[(rows["language"] == "en") & (rows["context"] == "") & (rows["length"] < MAX_LENGTH)]
    texts = [
        *build_labelled_texts(rows, STUDENT_DRAWS, long_text_count=50_000, seed=1),
        *augmentation.extract_sentences(alone, 80_000),
        *augmentation.perturb_texts(alone[alone["length"] < 300], 250_000),
    ]
    return [add_sentence_targets(text) for text in texts]


def build_multilingual_texts(rows: pd.DataFrame, english_texts: list[TrainingText]) -> list[TrainingText]:
    """Return the rows in other languages with a sample of `english_texts`, from which the encoder transfers."""
    other_texts = to_training_texts(balance_lengths(draw_rows(rows, MULTILINGUAL_DRAWS)))
    return other_texts + random.Random(0).sample(english_texts, MULTILINGUAL_ENGLISH_COUNT)
