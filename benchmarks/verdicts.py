"""Score verdicts made elsewhere with the report's metrics: python benchmarks/verdicts.py FILE...

Each file is a CSV with a `label` column and a column of 1s and 0s for each system. An empty cell is a failed row.
"""

import csv
import sys
from pathlib import Path

from deadpan.data.trace import Verdict
from deadpan.evaluation.figures import format_value
from deadpan.evaluation.metrics import Predictions
from deadpan.evaluation.statistics import compute_intervals


def parse_verdict(cell: str) -> Verdict:
    """Parse a probability or a 0 or 1. An empty cell is a failure."""
    return Verdict(probability=float(cell), sarcastic=float(cell) > 0.5) if cell else Verdict(error="missing")


def print_scores(path: Path) -> None:
    """Print one Markdown table row for each system in the file at `path`."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    labels = [row["label"] == "1" for row in rows]
    for system in (column for column in rows[0] if column not in ("row", "id", "label")):
        predictions = Predictions.from_verdicts(labels, [parse_verdict(row[system]) for row in rows])
        metrics = predictions.compute_metrics()
        interval = compute_intervals(predictions.confusion_indicators)["macro_f1"]
        cells = (
            path.stem,
            system,
            len(rows),
            predictions.failed.sum(),
            metrics["accuracy"],
            metrics["macro_f1"],
            interval,
        )
        print("|", " | ".join(map(format_value, cells)), "|")


if __name__ == "__main__":
    print("| File | System | Rows | Failed | Accuracy | Macro-F1 | 95% interval |\n" + "| --- " * 7 + "|")
    for argument in sys.argv[1:]:
        print_scores(Path(argument))
