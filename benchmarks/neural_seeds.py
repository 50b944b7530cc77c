"""Measure a neural baseline's test scores as the mean and standard deviation over training seeds.

python benchmarks/neural_seeds.py --datasets iac_v1 --methods saws --seeds 5
"""

import argparse
from statistics import mean, stdev

from sklearn.metrics import accuracy_score, f1_score

from deadpan.data.datasets import load_dataset
from deadpan.data.example import Row
from deadpan.data.settings import IngestSettings
from deadpan.data.trace import Case
from deadpan.methods import build_method
from deadpan.pipeline.outputs import ScoredRows
from deadpan.pipeline.training import cross_validate


def score_seed(method_name: str, rows: list[Row], seed: int) -> tuple[float, float]:
    """Train with `seed` as the `train` stage does, and return the test macro-F1 and accuracy."""
    method = build_method({"method": method_name, "seed": seed})
    verdicts, _ = cross_validate(method, ScoredRows(rows, [Case(row.example) for row in rows]))
    test_rows = [row for row in rows if row.fold is not None]
    labels = [row.label for row in test_rows]
    predictions = [verdicts[row.example.id].sarcastic for row in test_rows]
    return f1_score(labels, predictions, average="macro"), accuracy_score(labels, predictions)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", nargs="+", default=["semeval2018", "iac_v1", "iac_v2"])
    parser.add_argument("--methods", nargs="+", default=["miarn", "saws", "dcnet"])
    parser.add_argument("--seeds", type=int, choices=range(2, 101), metavar="COUNT", default=3)
    arguments = parser.parse_args()

    print("| Dataset | Method | Seeds | Macro-F1 | SD | Min | Max | Accuracy |")
    print("| --- | --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    for dataset in arguments.datasets:
        rows, _ = load_dataset(dataset, {}, IngestSettings(), ())
        for method_name in arguments.methods:
            scores = [score_seed(method_name, rows, seed) for seed in range(arguments.seeds)]
            macro_f1s, accuracies = zip(*scores, strict=True)
            summary = (mean(macro_f1s), stdev(macro_f1s), min(macro_f1s), max(macro_f1s), mean(accuracies))
            cells = " | ".join(f"{value:.3f}" for value in summary)
            print(f"| {dataset} | {method_name} | {arguments.seeds} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
