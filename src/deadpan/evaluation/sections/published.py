"""Show published scores beside ours, each with the rows and the metric on which it was measured."""

import csv
from collections.abc import Iterator
from typing import Any

from deadpan.evaluation.figures import Figure, Table
from deadpan.evaluation.results import DatasetResults
from deadpan.workspace import PACKAGE_DIRECTORY

PUBLISHED_METRIC_TITLES = {"macro_f1": "macro-F1", "sarcastic_f1": "sarcastic F1", "f1": "F1, kind not stated"}


def build_figures(dataset_results: DatasetResults) -> Iterator[Figure]:
    """Yield the table of published scores, if published.csv has any for the dataset."""
    corpus = dataset_results.dataset.removesuffix("_leaky")
    with (PACKAGE_DIRECTORY / "evaluation/published.csv").open(encoding="utf-8") as file:
        records = [record for record in csv.DictReader(file) if record["dataset"] == corpus]
    if not records:
        return
    our_metrics = {result.name: result.metrics for result in dataset_results.results}
    published_pairs = {(record["method"], record["metric"]) for record in records}
    rows = [build_published_row(record, our_metrics) for record in records]
    for metric in dict.fromkeys(record["metric"] for record in records):
        for name, metrics in our_metrics.items():
            if metric in metrics and (name, metric) not in published_pairs:
                rows.append({"Our method": name, "Ours": metrics[metric], "Metric": PUBLISHED_METRIC_TITLES[metric]})
    note = (
        f"Ours are on {len(dataset_results.rows):,} test rows. {dataset_results.info.split} "
        "Figures on other rows, or from another LLM or encoder, are context and not a comparison."
    )
    yield Table("Published figures", sorted(rows, key=lambda row: row["Ours"] is None), note=note)


def build_published_row(record: dict[str, str], our_metrics: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Build the row of one record of published.csv, with our score if its method is listed."""
    return {
        "Our method": record["method"] if record["method"] in our_metrics else None,
        "Ours": our_metrics.get(record["method"], {}).get(record["metric"]),
        "Metric": PUBLISHED_METRIC_TITLES[record["metric"]],
        "Published": float(record["score"]),
        "System": record["system"],
        "Their accuracy": float(record["accuracy"]) if record["accuracy"] else None,
        "Their test rows": record["split"],
        "Source": record["source"],
    }
