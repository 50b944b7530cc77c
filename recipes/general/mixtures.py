"""Draws training rows from the pool, and gives each a target probability and a weight."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from deadpan.encoders.batches import Target, TrainingText
from recipes.general import written

SINCERE, SARCASTIC = 0.01, 0.97  # the targets of a certain label
SCORE_SHARE = 0.75  # of the target of a row that has both a model's score and a corpus label
ALL_ROWS = 10**9
LENGTH_BIN_COUNT = 6
MAX_BALANCING_FACTOR = 3


class Trust(NamedTuple):
    """The targets and the weight of a source's labels."""

    sincere: float
    sarcastic: float
    weight: float = 1.0


CERTAIN = Trust(SINCERE, SARCASTIC, weight=2.0)
WRITTEN_SOURCES = [name for name, read in written.READERS.items() if read is not written.read_triples]
TRUST = {
    **dict.fromkeys(WRITTEN_SOURCES, CERTAIN),
    "headlines": CERTAIN._replace(weight=1.0),
    **dict.fromkeys(["iac_v1", "iac_v2", "csc", "multipico", "irosva", "arsarcasm_v2", "tosarcasm"], Trust(0.06, 0.85)),
    **dict.fromkeys(["sarc", "figlang_reddit", "id_twitter"], Trust(0.08, 0.85)),
    **dict.fromkeys(["social", "prose"], Trust(0.03, 0.9, weight=0.4)),
    "isarcasmeval": Trust(0.04, 0.8),
    "banking77": Trust(SINCERE, SARCASTIC, weight=0.3),
    "sign": Trust(0.04, 0.7, weight=0.5),
    "cliche": Trust(0.06, 0.7, weight=0.5),
    "ghosh": Trust(0.08, 0.45, weight=0.3),
}


class Draw(NamedTuple):
    """A seeded sample of the training rows."""

    query: str  # for `DataFrame.query`; `length` counts characters
    row_count: int = ALL_ROWS


def select_training_rows(pool: pd.DataFrame) -> pd.DataFrame:
    """Return the training rows with their targets. A corpus row with a context appears with and without it."""
    rows = pool[pool["split"] == "train"]
    has_context = rows["context"] != ""
    needs_context = rows["source"].isin(["support", "dialogue", "multilingual"])
    without_context = rows[has_context & ~needs_context].assign(context="")
    rows = rows.assign(score=rows["score"].mask(has_context))  # the scores were given without the context
    rows = pd.concat([rows, without_context], ignore_index=True)

    trust = pd.DataFrame(TRUST.values(), index=list(TRUST)).reindex(rows["source"]).set_index(rows.index)
    from_label = trust["sincere"] + rows["label"] * (trust["sarcastic"] - trust["sincere"])
    from_score = rows["score"].clip(SINCERE, SARCASTIC)
    target = (SCORE_SHARE * from_score + (1 - SCORE_SHARE) * from_label).fillna(from_score).fillna(from_label)
    return rows.assign(
        target=target.fillna(0),
        weight=trust["weight"].mask(from_score.notna(), CERTAIN.weight).fillna(0),
        length=rows["sentences"].map(lambda sentences: sum(map(len, sentences))),
        is_written=rows["source"].isin(WRITTEN_SOURCES),
    )


def draw_rows(rows: pd.DataFrame, draws: Iterable[Draw]) -> pd.DataFrame:
    """Return the rows of all `draws`. A row that two draws select appears twice."""
    samples = []
    for draw in draws:
        matches = rows.query(draw.query)
        samples.append(matches.sample(min(draw.row_count, len(matches)), random_state=0))
    return pd.concat(samples)


def balance_lengths(rows: pd.DataFrame) -> pd.DataFrame:
    """Weight the model-written rows so that length does not predict the label. Their sarcastic texts are longer."""
    rows = rows.reset_index(drop=True)
    for _, group in rows[rows["is_written"]].groupby("source"):
        labels = group["label"]
        rates = labels.groupby(pd.qcut(group["length"], LENGTH_BIN_COUNT, duplicates="drop")).transform("mean")
        factors = (labels.mean() / rates).where(labels == 1, (1 - labels.mean()) / (1 - rates))
        rows.loc[group.index, "weight"] *= factors.clip(upper=MAX_BALANCING_FACTOR)
    return rows


def to_training_texts(rows: pd.DataFrame) -> list[TrainingText]:
    """Convert rows to training texts. Marked sentences get targets of their own."""
    texts = []
    for row in rows.itertuples():
        targets = [Target(0, len(row.sentences), row.target, row.weight)]
        for index, is_sarcastic in enumerate(row.marks):
            targets.append(Target(index, index + 1, SARCASTIC if is_sarcastic else SINCERE, 0.5))
        texts.append(TrainingText(list(row.sentences), row.context, targets, row.norm, row.sentiment))
    return texts
