"""Read the parts of the reports that contain no private text, for publication as Prefect artifacts."""

import json
from typing import Any

from deadpan.pipeline.paths import REPORTS_DIRECTORY

METRIC_NAMES = ("accuracy", "macro_f1", "sarcastic_f1", "failed")


def read_quality_summary(dataset: str) -> str | None:
    """Return the Markdown summary of the quality report on `dataset`, or None if there is none."""
    path = REPORTS_DIRECTORY / "quality" / dataset / "summary.md"
    return path.read_text(encoding="utf-8") if path.exists() else None


def read_metrics_table() -> list[dict[str, Any]]:
    """Return one row of metrics for each dataset and method."""
    metrics = json.loads((REPORTS_DIRECTORY / "metrics.json").read_bytes())
    return [
        {"dataset": dataset, "method": method} | {name: scores.get(name) for name in METRIC_NAMES}
        for dataset, scores_by_method in metrics.items()
        for method, scores in scores_by_method.items()
    ]
