"""Show WM-SAR's analyses: ablations, mean signals and weights. Methods that store shares get the first two."""

from collections.abc import Iterator
from statistics import fmean
from typing import Any

from deadpan.arbiters.logistic import LogisticModel
from deadpan.evaluation.ablations import ablate_by_refitting, ablate_by_shares, list_shared_signals
from deadpan.evaluation.experiment_result import ExperimentResult
from deadpan.evaluation.figures import BarChart, Figure, IntervalChart, Table
from deadpan.evaluation.metrics import Predictions
from deadpan.evaluation.results import DatasetResults
from deadpan.evaluation.statistics import compute_intervals, count_by_unit, run_paired_test

FULL_MODEL = "all features"
TOP_WEIGHT_COUNT = 10
REFITTING_NOTE = (
    "D is the discrepancy, T the sarcastic intention and SD the sign disagreement. "
    "Each ablation is refitted, and scored on the first repeat."
)
SHARES_NOTE = (
    "Not refitted: each row subtracts one signal's Shapley share from the stored logits of the first repeat. "
    "It shows how much this model relies on the signal, not what a model trained without it would score."
)


def build_figures(dataset_results: DatasetResults) -> Iterator[Figure]:
    """Yield the analyses of `wmsar`, and those of each other method that splits its logit among signals."""
    for result in dataset_results.results:
        method = result.experiment.method.method
        if method == "wmsar":
            yield from build_ablation_figures(result, "Ablations", ablate_by_refitting(result), REFITTING_NOTE)
            yield build_signal_table(result)
            yield from build_weight_figures(result)
        elif method != "fusion" and list_shared_signals(result):
            yield from build_ablation_figures(result, "Share ablations", ablate_by_shares(result), SHARES_NOTE)
            yield build_signal_table(result)


def build_ablation_figures(
    result: ExperimentResult, title: str, ablations: dict[str, Predictions], note: str
) -> Iterator[Figure]:
    """Yield the table and the chart that compare `ablations` with the stored predictions."""
    full_counts = count_by_unit(result.predictions[:1], result.groups)
    rows = []
    scores = {}
    for name, predictions in ({FULL_MODEL: result.predictions[0]} | ablations).items():
        metrics: dict[str, Any] = predictions.compute_metrics()
        unit_counts = count_by_unit([predictions], result.groups)
        scores[name] = (metrics["macro_f1"], compute_intervals(unit_counts)["macro_f1"])
        row = {
            "Features": name,
            "Accuracy": metrics["accuracy"],
            "Macro-F1": metrics["macro_f1"],
            "ROC AUC": metrics["roc_auc"],
        }
        if name != FULL_MODEL:
            test = run_paired_test(unit_counts, full_counts)
            row |= {"Change in macro-F1": test.gain, "95% interval": test.interval}
        rows.append(row)
    yield Table(f"{title}: {result.name}", rows, note=note)
    yield IntervalChart(f"Macro-F1 of the {title.lower()}: {result.name}", {"": scores})


def build_signal_table(result: ExperimentResult) -> Table:
    """Tabulate each signal's mean over the correct, wrong, sarcastic and sincere rows of the first repeat."""
    subsets: dict[str, list[dict[str, float]]] = {"Correct": [], "Wrong": [], "Sarcastic": [], "Sincere": []}
    for row, verdict in zip(result.rows, result.repeats[0].verdicts, strict=True):
        if verdict.error is None:
            subsets["Correct" if verdict.sarcastic == row.label else "Wrong"].append(verdict.signals)
            subsets["Sarcastic" if row.label else "Sincere"].append(verdict.signals)
    rows = []
    for name in dict.fromkeys(name for verdict in result.repeats[0].verdicts for name in verdict.signals):
        values = {title: [signals[name] for signals in subset if name in signals] for title, subset in subsets.items()}
        rows.append({"Signal": name} | {title: fmean(values[title]) if values[title] else None for title in subsets})
    return Table(f"Mean signals: {result.name}", rows)


def build_weight_figures(result: ExperimentResult) -> Iterator[Figure]:
    """Yield the largest weights of the saved regression, as a chart and a table."""
    model = LogisticModel.model_validate_json((result.experiment.model_directory / "arbiter.json").read_bytes())
    weights = dict(sorted(model.weights.items(), key=lambda item: -abs(item[1]))[:TOP_WEIGHT_COUNT])
    title = f"Top weights: {result.name}"
    note = "On the features' own scale. Positive is towards sarcasm. The features overlap, so read them together."
    yield BarChart(title, "Weight", {"": weights}, note=note)
    yield Table(title, [{"Feature": name, "Weight": weight} for name, weight in weights.items()])
