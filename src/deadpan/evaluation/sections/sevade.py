"""Show how often each SEVADE analyst is active and how much sarcasm it finds, as in the paper's figure 3."""

from collections.abc import Iterator
from statistics import mean
from typing import Any

from deadpan.evaluation.experiment_result import ExperimentResult
from deadpan.evaluation.figures import BarChart, Figure, Table
from deadpan.evaluation.results import DatasetResults

type Intensities = dict[str, float]  # by active analyst


def build_figures(dataset_results: DatasetResults) -> Iterator[Figure]:
    """Yield the analysts' intensity and activation rate, by class and by kind of error."""
    for result in dataset_results.filter_by_method("sevade"):
        subsets = split_by_outcome(result)
        analysts = sorted({analyst for subset in subsets.values() for intensities in subset for analyst in intensities})
        rows = [build_analyst_row(analyst, subsets) for analyst in analysts]
        note = "Intensity is the mean over the rows in which the analyst was active."
        yield Table(f"Analysts: {result.name}", rows, note=note)
        for measure in ("Intensity", "Activation"):
            series = {}
            for label in ("sarcastic", "sincere"):
                column = f"{measure}, {label}"
                series[f"{label} rows"] = {row["Analyst"]: row[column] for row in rows if column in row}
            yield BarChart(f"{measure} by class: {result.name}", measure, series)


def split_by_outcome(result: ExperimentResult) -> dict[str, list[Intensities]]:
    """Collect the first repeat's intensities for each class and each kind of error, without failed rows."""
    subsets: dict[str, list[Intensities]] = {
        "sarcastic": [],
        "sincere": [],
        "false positives": [],
        "false negatives": [],
    }
    repeat = result.repeats[0]
    for row, case, verdict in zip(result.rows, repeat.cases, repeat.verdicts, strict=True):
        if case.trace is None or verdict.error is not None:
            continue
        subsets["sarcastic" if row.label else "sincere"].append(case.trace.signals)
        if verdict.sarcastic != row.label:
            subsets["false negatives" if row.label else "false positives"].append(case.trace.signals)
    return subsets


def build_analyst_row(analyst: str, subsets: dict[str, list[Intensities]]) -> dict[str, Any]:
    """Compute one analyst's mean intensity and activation rate in each non-empty subset."""
    active = {name: [row[analyst] for row in subset if analyst in row] for name, subset in subsets.items()}
    return {
        "Analyst": analyst,
        **{f"Intensity, {name}": mean(intensities) for name, intensities in active.items() if intensities},
        **{f"Activation, {name}": len(active[name]) / len(subset) for name, subset in subsets.items() if subset},
    }
