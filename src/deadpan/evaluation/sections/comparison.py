"""Tabulate each method's scores, and test which differences are significant."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

from deadpan.evaluation.experiment_result import ExperimentResult
from deadpan.evaluation.figures import Figure, IntervalChart, Table
from deadpan.evaluation.metrics import METRIC_TITLES
from deadpan.evaluation.ranking import Ranking
from deadpan.evaluation.results import DatasetResults
from deadpan.evaluation.statistics import SIGNIFICANCE_LEVEL, Interval

TABULATED_METRICS = ("macro_f1", "accuracy", "macro_precision", "macro_recall", "sarcastic_f1", "roc_auc", "pr_auc")


def get_macro_f1(result: ExperimentResult) -> tuple[float, Interval]:
    """Return a result's macro-F1 and its interval, as `IntervalChart` takes them."""
    return result.metrics["macro_f1"], result.intervals["macro_f1"]


def build_overview(datasets: Sequence[DatasetResults]) -> Iterator[Figure]:
    """Yield the chart and the table of every method on every dataset."""
    results_by_method = list(zip(*(dataset_results.results for dataset_results in datasets), strict=True))
    if len(datasets) == 1:
        series = {"": {result.name: get_macro_f1(result) for result in datasets[0].ranking.results}}
    else:
        series = {
            results[0].name: {result.experiment.dataset: get_macro_f1(result) for result in results}
            for results in results_by_method
        }
    yield IntervalChart("Macro-F1 of all methods", series)

    rows = []
    for results in results_by_method:
        row: dict[str, str | float] = {"Method": results[0].name}
        for metric, title in ("macro_f1", "macro-F1"), ("accuracy", "accuracy"):
            if len(results) > 1:
                row[f"Mean {title}"] = fmean(result.metrics[metric] for result in results)
            row |= {f"{result.experiment.dataset} {title}": result.metrics[metric] for result in results}
        rows.append(row)
    yield Table("Overview", rows)


def build_figures(dataset_results: DatasetResults) -> Iterator[Figure]:
    """Yield the scores, the paired tests and the intervals, with the methods in ranked order."""
    ranking = dataset_results.ranking
    metrics = ranking.results[0].metrics
    yield Table(
        "Scores",
        [build_score_row(result, result.name in ranking.above_chance) for result in ranking.results],
        note="Failed rows count as wrong. Scores are means over repeats, with their SD where there are several. "
        "“Above chance” means that macro recall is significantly above 0.5. "
        f"At chance, PR AUC is the share of sarcastic rows: {metrics['positives'] / metrics['rows']:.3f}.",
    )
    yield build_test_table(ranking)
    yield Table(
        "Intervals",
        [
            {"Method": result.name} | {METRIC_TITLES[name]: result.intervals.get(name) for name in TABULATED_METRICS}
            for result in ranking.results
        ],
        note="95% bootstrap intervals over the test rows. They do not include the variance of training.",
    )


def build_score_row(result: ExperimentResult, is_above_chance: bool) -> dict[str, Any]:
    """Build one method's row of the table of scores."""
    row: dict[str, Any] = {"Method": result.name}
    for name in TABULATED_METRICS:
        row[METRIC_TITLES[name]] = result.metrics[name]
        if name == "macro_f1":
            row["95% interval"] = result.intervals[name]
        row[f"{METRIC_TITLES[name]} SD"] = result.metrics.get(f"{name}_std")
    row["Calibration error"] = result.metrics["calibration_error"]
    row["Failed"] = result.metrics["failed"]
    row["Above chance"] = "yes" if is_above_chance else "no"
    return row


def build_test_table(ranking: Ranking) -> Table:
    """Build the table of paired tests between all methods."""
    rows = [
        {
            "Method": first,
            "Against": second,
            "Finding": ranking.get_finding(first, second),
            "Gain in macro-F1": test.gain,
            "95% interval": test.interval,
            "p": p_value,
            "Corrected p": test.p_value,
        }
        for ((first, second), test), p_value in zip(ranking.tests.items(), ranking.uncorrected_p_values, strict=True)
    ]
    note = (
        "Paired permutation tests, with Holm's correction over this table. “Better” needs a corrected p below "
        f"{SIGNIFICANCE_LEVEL} and a method that is above chance. The intervals are not corrected."
    )
    return Table("Paired tests", rows, note=note)
