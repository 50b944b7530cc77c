"""Show each method's errors and the quality of its probabilities, with all methods in each chart."""

from collections.abc import Iterator
from typing import Any

from deadpan.evaluation.figures import Figure, LineChart, Table
from deadpan.evaluation.metrics import Point, Predictions
from deadpan.evaluation.results import DatasetResults

DIAGONAL = ((0.0, 0.0), (1.0, 1.0))


def build_figures(dataset_results: DatasetResults) -> Iterator[Figure]:
    """Yield the ROC, precision-recall and reliability charts and the confusion matrices of the first repeat."""
    predictions_by_method = {result.name: result.predictions[0] for result in dataset_results.results}
    sarcastic_share = float(dataset_results.results[0].predictions[0].labels.mean())
    if 0 < sarcastic_share < 1:
        curves = {name: get_curves(predictions) for name, predictions in predictions_by_method.items()}
        yield LineChart(
            "ROC curve",
            "False positive rate",
            "True positive rate",
            {name: roc_curve for name, (roc_curve, _) in curves.items()},
            unit_axes=True,
            reference_line=DIAGONAL,
            note="The dashed line is chance. A method without graded probabilities is a single point.",
        )
        yield LineChart(
            "Precision against recall",
            "Recall",
            "Precision",
            {name: precision_curve for name, (_, precision_curve) in curves.items() if precision_curve},
            unit_axes=True,
            reference_line=((0.0, sarcastic_share), (1.0, sarcastic_share)),
            note="For the sarcastic class. The dashed line is chance.",
        )
    yield LineChart(
        "Reliability",
        "Predicted probability",
        "Share of sarcastic rows",
        {
            name: [(probability, share) for _, probability, share in predictions.compute_reliability_bins().tolist()]
            for name, predictions in predictions_by_method.items()
            if predictions.has_graded_probabilities
        },
        unit_axes=True,
        reference_line=DIAGONAL,
        note="A calibrated method follows the dashed line.",
    )
    yield Table(
        "False positives against false negatives",
        [{"Method": name} | count_outcomes(predictions) for name, predictions in predictions_by_method.items()],
        note="This section shows the first repeat. Failed rows are counted among the false ones.",
    )


def get_curves(predictions: Predictions) -> tuple[list[Point], list[Point]]:
    """Return the ROC and precision-recall curves or, without graded probabilities, the operating point of each."""
    if predictions.has_graded_probabilities:
        return predictions.compute_curves()
    tn, fp, fn, tp = predictions.confusion_indicators.sum(axis=0).tolist()
    recall = tp / (tp + fn)
    precision_points = [(recall, tp / (tp + fp))] if tp + fp else []  # undefined if nothing is predicted sarcastic
    return [(fp / (fp + tn), recall)], precision_points


def count_outcomes(predictions: Predictions) -> dict[str, Any]:
    """Return the confusion matrix, the failure count and the sarcastic class's precision and recall."""
    tn, fp, fn, tp = predictions.confusion_indicators.sum(axis=0).astype(int).tolist()
    return {
        "False positives": fp,
        "False negatives": fn,
        "True positives": tp,
        "True negatives": tn,
        "Failed": int(predictions.failed.sum()),
        "Sarcastic precision": tp / (tp + fp) if tp + fp else None,
        "Sarcastic recall": tp / (tp + fn) if tp + fn else None,
    }
