"""Fuse `local` with recorded LLM verdicts, cross-validated over the test rows, which are all that they cover.

Run it in a workspace after `dvc repro` with the method local on iac_v1, iac_v2 and mustard:
    python benchmarks/fusion.py DIRECTORY
DIRECTORY contains <dataset>.csv, with `row` (the index in the test file), `label`, and a column for each LLM.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from deadpan.arbiters.base import TrainingSet
from deadpan.arbiters.logistic import LogisticOptions
from deadpan.methods import build_method
from deadpan.methods.fusion.stacking import StackingModel
from deadpan.models.persistence import load_model
from deadpan.pipeline.outputs import load_predictions
from deadpan.pipeline.paths import Experiment

DATASETS = ("iac_v1", "iac_v2", "mustard")
ESCALATED_SHARE = 0.24  # The actual share varies between files, and should stay below 0.25.


def measure_fusion(dataset: str, recorded: pd.DataFrame, llm: str) -> dict[str, float]:
    """Return the macro-F1 of each strategy for the column `llm` of `recorded`, and the escalated share."""
    experiment = Experiment(dataset, "local", build_method({"method": "local"}))
    verdicts_by_id = load_predictions(experiment)
    threshold = load_model(experiment.model_directory).arbiter.threshold
    recorded = recorded.dropna(subset=llm)
    row_ids = recorded.get("id", "test-" + recorded["row"].astype(str))
    verdicts = [verdicts_by_id[row_id] for row_id in row_ids]
    labels = recorded["label"].to_numpy(bool)
    probabilities = {
        "local": np.array([verdict.probability for verdict in verdicts]),
        llm: recorded[llm].to_numpy(float),
    }

    rows = TrainingSet(verdicts, labels, np.arange(len(labels)))
    options = LogisticOptions(objective="macro_f1")
    fused_predictions = np.zeros_like(labels)
    is_escalated = np.zeros_like(labels)
    for train_indices, held_out_indices in rows.iter_folds():
        train_probabilities = {name: values[train_indices] for name, values in probabilities.items()}
        held_out_probabilities = {name: values[held_out_indices] for name, values in probabilities.items()}
        model = StackingModel.fit(train_probabilities, threshold, rows.select_rows(train_indices), options)
        logits = sum(model.compute_shares(held_out_probabilities).values())
        fused_predictions[held_out_indices] = model.is_sarcastic(logits)
        ranks = model.compute_uncertainty_ranks(held_out_probabilities["local"])
        is_escalated[held_out_indices] = ranks <= ESCALATED_SHARE

    local_predictions = np.array([verdict.sarcastic for verdict in verdicts])
    predictions = {
        "local": local_predictions,
        "LLM": probabilities[llm] == 1,
        "fused": fused_predictions,
        "escalated": np.where(is_escalated, fused_predictions, local_predictions),
    }
    scores = {name: f1_score(labels, values, average="macro") for name, values in predictions.items()}
    return scores | {"calls": is_escalated.mean()}


def main() -> None:
    frames = {dataset: pd.read_csv(Path(sys.argv[1], f"{dataset}.csv"), dtype={"id": str}) for dataset in DATASETS}
    llms = frames[DATASETS[0]].columns.difference(["row", "id", "label"])
    scores = {(llm, dataset): measure_fusion(dataset, frames[dataset], llm) for llm in llms for dataset in DATASETS}
    table = pd.DataFrame(scores).T
    print(table.round(3))
    print("\nMean macro-F1 of the three datasets")
    print(table.groupby(level=0).mean().round(3))


if __name__ == "__main__":
    main()
