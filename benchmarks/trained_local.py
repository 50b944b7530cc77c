"""Trains `local` and scores its test rows: python -m benchmarks.trained_local [--preset PRESET] DATASET ..."""

import time
from argparse import ArgumentParser

from deadpan.data.datasets import load_dataset
from deadpan.data.settings import IngestSettings
from deadpan.data.trace import Case
from deadpan.evaluation.metrics import Predictions
from deadpan.methods import build_method
from deadpan.pipeline.outputs import ScoredRows
from deadpan.pipeline.training import cross_validate

parser = ArgumentParser()
parser.add_argument("datasets", nargs="+")
parser.add_argument("--preset", default="accurate")
arguments = parser.parse_args()

for name in arguments.datasets:
    start_time = time.process_time()
    rows, _ = load_dataset(name, {}, IngestSettings(), ())
    scored = ScoredRows(rows, [Case(row.example) for row in rows])
    verdicts, _ = cross_validate(build_method({"method": "local", "preset": arguments.preset}), scored)
    labels = [row.label for row in rows if row.fold is not None]
    metrics = Predictions.from_verdicts(labels, list(verdicts.values())).compute_metrics()
    cells = [name, f"{len(labels):,}", *(f"{metrics[key]:.3f}" for key in ("macro_f1", "sarcastic_f1", "roc_auc"))]
    print(f"| {' | '.join(cells)} | {(time.process_time() - start_time) / 60:.0f} |", flush=True)
