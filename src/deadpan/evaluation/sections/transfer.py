"""Test each trained model on the other datasets."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np

from deadpan.arbiters.base import Arbiter
from deadpan.data.splits import get_dedup_key
from deadpan.data.trace import Case, Verdict
from deadpan.evaluation.experiment_result import ExperimentResult
from deadpan.evaluation.figures import Figure, IntervalChart, Table
from deadpan.evaluation.metrics import Predictions
from deadpan.evaluation.probability_only import wrap_probability_only
from deadpan.evaluation.result_cache import load_or_compute
from deadpan.evaluation.results import DatasetResults
from deadpan.evaluation.statistics import compute_intervals, count_by_unit
from deadpan.evaluation.training_overlap import read_training_keys
from deadpan.hashing import hash_files
from deadpan.methods.cases import predict_cases
from deadpan.models.persistence import load_model
from deadpan.pipeline.outputs import load_scored_rows

DEFAULT_PREDICTION_BUDGET = 10_000  # for each method, over all pairs, unless report.transfer is set
MIN_SAMPLE_SIZE = 100


def build_figures(datasets: Sequence[DatasetResults]) -> dict[str, list[Figure]]:
    """Return the transfer figures of each target dataset. Each model is loaded at most once."""
    results_by_dataset = {dataset_results.dataset: dataset_results for dataset_results in datasets}
    method_indices = [
        index for index, result in enumerate(datasets[0].results) if result.experiment.method.needs_training
    ]
    unseen_indices = find_unseen_rows(results_by_dataset) if method_indices else {}
    sample_size = get_sample_size(unseen_indices) if datasets[0].settings.report.transfer is None else None

    table_rows = defaultdict(list)
    for method_index in method_indices:
        results = {name: results_by_dataset[name].results[method_index] for name in results_by_dataset}
        case_loaders = {name: cache(partial(load_test_cases, result)) for name, result in results.items()}
        for source, indices_by_target in unseen_indices.items():
            model_directory = results[source].experiment.model_directory
            model_hashes = hash_files([model_directory])
            load_arbiter = cache(partial(load_probability_arbiter, model_directory))
            for target, unseen in indices_by_target.items():
                indices = sorted(unseen[:sample_size])
                verdicts = predict_rows(results[target], indices, case_loaders[target], load_arbiter, model_hashes)
                removed_count = len(results[target].rows) - len(unseen)
                table_rows[target].append(build_transfer_row(source, results[target], indices, verdicts, removed_count))

    note = "Test rows worded like a training row of the other dataset are removed, also from the in-domain score. "
    note += "From the first repeat."
    if sample_size:
        note += f" To bound the run time, each pair uses at most {sample_size:,} random test rows; "
        note += "set report.transfer to “all”, or to a list of pairs, to use every row."
    return {
        target: [Table("Trained elsewhere", table_rows[target], note=note), build_chart(table_rows[target])]
        for target in results_by_dataset
    }


def find_unseen_rows(results_by_dataset: dict[str, DatasetResults]) -> dict[str, dict[str, list[int]]]:
    """Return, by source and then by target, the shuffled indices of the test rows that the source did not train on."""
    pairs = next(iter(results_by_dataset.values())).settings.report.transfer
    if not isinstance(pairs, list):
        languages = {name: results.rows[0].example.language for name, results in results_by_dataset.items()}
        pairs = [
            (source, target) for source, target in permutations(languages, 2) if languages[source] == languages[target]
        ]

    pairs = [pair for pair in pairs if results_by_dataset.keys() >= set(pair)]  # Both need labelled test rows.

    @cache
    def shuffle_test_keys(target: str) -> list[tuple[int, str]]:
        rows = results_by_dataset[target].rows
        order = np.random.default_rng(0).permutation(len(rows)).tolist()
        return [(index, get_dedup_key(rows[index].example.text)) for index in order]

    unseen_indices: dict[str, dict[str, list[int]]] = {}
    for source in dict.fromkeys(source for source, _ in pairs):
        training_keys = read_training_keys(source)
        unseen_indices[source] = {
            target: [index for index, key in shuffle_test_keys(target) if key not in training_keys]
            for pair_source, target in pairs
            if pair_source == source
        }
    return unseen_indices


def get_sample_size(unseen_indices: dict[str, dict[str, list[int]]]) -> int | None:
    """Return the number of rows to predict for each pair, or None if all rows fit the default budget."""
    row_counts = [len(indices) for by_target in unseen_indices.values() for indices in by_target.values()]
    if sum(row_counts) <= DEFAULT_PREDICTION_BUDGET:
        return None
    return max(MIN_SAMPLE_SIZE, DEFAULT_PREDICTION_BUDGET // len(row_counts))


def load_test_cases(result: ExperimentResult) -> list[Case]:
    """Load the cases of the test rows, with their encoder states."""
    scored = load_scored_rows(result.experiment)
    return [case for row, case in zip(scored.rows, scored.cases, strict=True) if row.fold is not None]


def load_probability_arbiter(model_directory: Path) -> Arbiter:
    """Load a saved model's arbiter in the form that skips explanations."""
    return wrap_probability_only(load_model(model_directory).arbiter)


def predict_rows(
    target: ExperimentResult,
    indices: list[int],
    load_cases: Callable[[], list[Case]],
    load_arbiter: Callable[[], Arbiter],
    model_hashes: dict[str, str],
) -> list[Verdict]:
    """Return the source model's verdicts on the target's rows at `indices`. A cache hit calls neither loader."""

    def compute_verdicts() -> Iterator[Verdict]:
        cases = load_cases()
        for verdict in predict_cases(load_arbiter(), [cases[index] for index in indices]):
            error = verdict.error and "failed"  # the message may quote the row, and the cache holds no text
            yield Verdict(probability=verdict.probability, sarcastic=verdict.sarcastic, error=error)

    return load_or_compute(Verdict, compute_verdicts, target, [model_hashes, indices]) if indices else []


def build_transfer_row(
    source: str, target: ExperimentResult, indices: list[int], verdicts: list[Verdict], removed_count: int
) -> dict[str, Any]:
    """Score the source model's `verdicts` beside the target's own verdicts on the same rows."""
    labels = [target.rows[index].label for index in indices]
    row = {
        "Trained on": source,
        "Method": target.name,
        "Rows": len(labels),
        "Sarcastic": sum(labels),
        "Removed": removed_count,
    }
    if not labels:
        return row
    transferred = Predictions.from_verdicts(labels, verdicts)
    in_domain = Predictions.from_verdicts(labels, [target.repeats[0].verdicts[index] for index in indices])
    unit_counts = count_by_unit([transferred], [target.rows[index].group for index in indices])
    metrics = transferred.compute_metrics()
    return row | {
        "Macro-F1": metrics["macro_f1"],
        "95% interval": compute_intervals(unit_counts)["macro_f1"],
        "In-domain macro-F1": in_domain.compute_metrics()["macro_f1"],
        "Accuracy": metrics["accuracy"],
        "ROC AUC": metrics["roc_auc"],
        "PR AUC": metrics["pr_auc"],
        "Failed": int(transferred.failed.sum()),
    }


def build_chart(table_rows: list[dict[str, Any]]) -> IntervalChart:
    """Chart every method's macro-F1 by source dataset."""
    series: dict[str, dict[str, Any]] = defaultdict(dict)
    for row in table_rows:
        if row["Rows"]:
            series[row["Method"]][row["Trained on"]] = (row["Macro-F1"], row["95% interval"])
    return IntervalChart("Macro-F1 when trained elsewhere", series)
