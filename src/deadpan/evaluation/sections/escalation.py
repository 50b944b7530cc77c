"""Show what a fusion would score and cost if it escalated only the rows on which its first member is uncertain."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from deadpan.data.trace import Verdict
from deadpan.evaluation.experiment_result import ExperimentResult, collect_usages
from deadpan.evaluation.figures import Figure, LineChart, Table
from deadpan.evaluation.metrics import Predictions
from deadpan.evaluation.results import DatasetResults
from deadpan.evaluation.sections.cost import COST_TITLE
from deadpan.evaluation.statistics import compute_intervals, count_by_unit

ESCALATION_SHARES = (0.0, 0.05, 0.1, 0.25, 0.5, 0.75, 1.0)


def build_figures(dataset_results: DatasetResults) -> Iterator[Figure]:
    """Yield each fusion's accuracy and cost at each of `ESCALATION_SHARES`."""
    for result in dataset_results.filter_by_method("fusion"):
        rows = [simulate_escalation(result, share) for share in ESCALATION_SHARES]
        note = "From the first repeat. A share chosen from this table is tuned on test rows."
        failed_count = result.predictions[0].failed.sum()
        if failed_count:
            note += f" The {failed_count:,} failed rows count as wrong at every share."
        yield Table(f"Asking only about uncertain rows: {result.name}", rows, note=note)
        for quantity, column in {"share": "Share asked", "cost": COST_TITLE}.items():
            if rows[-1][column]:
                points = [(row[column], row["Accuracy"]) for row in rows]
                yield LineChart(f"Accuracy against {quantity}: {result.name}", column, "Accuracy", {"": points})


def simulate_escalation(result: ExperimentResult, share: float) -> dict[str, Any]:
    """Score the first repeat as if the fusion's `escalate` setting were `share`."""
    repeat = result.repeats[0]
    escalated = [share > 0 and verdict.signals.get("uncertainty_rank", 0) <= share for verdict in repeat.verdicts]
    verdicts = list(map(restore_verdict, repeat.verdicts, escalated, strict=True))
    predictions = Predictions.from_verdicts([row.label for row in result.rows], verdicts)
    costs = np.array([sum(usage.cost_usd for usage in collect_usages(case)) for case in repeat.cases])
    metrics = predictions.compute_metrics()
    return {
        "Share aimed at": share,
        "Share asked": float(np.mean(escalated)),
        "Accuracy": metrics["accuracy"],
        "Macro-F1": metrics["macro_f1"],
        "95% interval": compute_intervals(count_by_unit([predictions], result.groups))["macro_f1"],
        COST_TITLE: float(1000 * (costs * escalated).mean()) if costs.any() else None,
    }


def restore_verdict(verdict: Verdict, escalated: bool) -> Verdict:
    """Restore a fusion's verdict with or without its other members, both of which its signals store."""
    prefix = "fused" if escalated else "local"
    signals = verdict.signals
    if f"{prefix}_sarcastic" not in signals:
        return Verdict(error="failed")
    return Verdict(probability=signals[f"{prefix}_probability"], sarcastic=bool(signals[f"{prefix}_sarcastic"]))
