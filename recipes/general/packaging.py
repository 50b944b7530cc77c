"""Calibrates trained encoders on the dev rows, and writes them as model directories."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from deadpan.arbiters.world_model import compute_shares
from deadpan.data.example import Example, Turn
from deadpan.encoders.weights import EncoderWeights, Head
from deadpan.methods.local.arbiter import LocalArbiter
from deadpan.methods.local.calibration import fit_calibration
from deadpan.methods.local.method import Local
from deadpan.methods.local.probe import Probe
from deadpan.methods.local.roles import Roles
from deadpan.methods.local.settings import LocalOptions
from deadpan.methods.local.training import compute_signals
from deadpan.models.persistence import save_model

OPTIONS = LocalOptions(c=(0.003,), objective="accuracy")
CUSTOMER_SOURCES = ["complaints", "support", "tickets", "reviews", "long", "multilingual"]
# Among the sincere dev rows of those sources, at a probability of one half. Many were written to look sarcastic.
FALSE_ALARM_RATE = 0.04


def select_dev_rows(pool: pd.DataFrame, sources: list[str]) -> pd.DataFrame:
    """Return the dev rows of `sources` that have a label or a score, with the column `is_sarcastic`."""
    rows = pool[(pool["split"] == "dev") & pool["source"].isin(sources)]
    labels = rows["label"].fillna(rows["score"]).dropna()
    return rows.loc[labels.index].assign(is_sarcastic=labels > 0.5)


def to_examples(rows: pd.DataFrame) -> list[Example]:
    return [
        Example(id="", text=" ".join(row.sentences), context=(Turn(text=row.context),) if row.context else ())
        for row in rows.itertuples()
    ]


def write_model(directory: Path, roles: Roles, rows: pd.DataFrame) -> None:
    """Fit the arbiter on the dev `rows`, set its bias for `FALSE_ALARM_RATE`, and save the model."""
    signals, labels = compute_signals(roles, to_examples(rows)), rows["is_sarcastic"].to_numpy()
    calibration = fit_calibration(signals, labels, OPTIONS)
    logits = np.sum(list(compute_shares(calibration, signals).values()), axis=0)
    sincere_logits = logits[rows["source"].isin(CUSTOMER_SOURCES) & ~labels]
    calibration.bias -= float(np.quantile(sincere_logits, 1 - FALSE_ALARM_RATE))
    save_model(directory, "local", Local(method="local"), LocalArbiter(roles, calibration), Path())


def write_probe(directory: Path, weights: EncoderWeights) -> None:
    """Save the probe that the preset `accurate` starts from. Call it before `write_model`, which sets its mode."""
    directory.mkdir(parents=True, exist_ok=True)
    sarcasm_head = weights.heads[Head.INTENTION] + weights.heads[Head.PASSAGE]
    probe = replace(Probe.from_weights(weights), weights=sarcasm_head)
    (probe if weights.adapter else probe.rescale(0)).save(directory)  # the heads of a pretrained encoder are random
