"""Measure how often a distilled model agrees with its teacher on the held-out random rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from deadpan.data.records import read_records
from deadpan.evaluation.figures import BarChart, Figure, Table, format_value
from deadpan.evaluation.metrics import Predictions
from deadpan.evaluation.statistics import compute_intervals, count_by_unit
from deadpan.evaluation.summary import MIN_CLASS_SIZE
from deadpan.methods.distill.base import DistillingMethod
from deadpan.pipeline.distillation import AgreementRecord, get_agreement_path
from deadpan.pipeline.paths import list_experiments
from deadpan.settings import Settings

NOTE = (
    "These rows are model-labelled: the scores take the teacher's verdicts as labels, and so are not accuracy. "
    "The rows are a random sample of the distinct unlabelled rows, and the model was not trained on them."
)
SCORE_TITLES = {
    "macro_f1": "Macro-F1",
    "sarcastic_precision": "Precision",
    "sarcastic_recall": "Recall",
    "roc_auc": "ROC AUC",
    "pr_auc": "PR AUC",
}


@dataclass(frozen=True)
class Agreement:
    """One distilled model beside its teacher.

    Args:
        dataset: The dataset's name.
        name: The method or variant.
        teacher_name: Its teacher.
        records: The held-out rows on which the teacher gave a verdict. There is at least one.
        failed_count: The number of held-out rows on which it gave none.
    """

    dataset: str
    name: str
    teacher_name: str
    records: list[AgreementRecord]
    failed_count: int

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """The entry `model_labelled` of metrics.json."""
        labels = [bool(record.teacher.sarcastic) for record in self.records]
        predictions = Predictions.from_verdicts(labels, [record.student for record in self.records])
        scores = predictions.compute_metrics()
        intervals = compute_intervals(count_by_unit([predictions], [record.group for record in self.records]))
        metrics = {
            "rows": len(labels),
            "positives": sum(labels),
            "failed": self.failed_count,
            "agreement": scores["accuracy"],
            **{name: scores[name] for name in SCORE_TITLES},
            "macro_f1_low": intervals["macro_f1"][0],
            "macro_f1_high": intervals["macro_f1"][1],
        }
        return {name: round(value, 9) if isinstance(value, float) else value for name, value in metrics.items()}

    def format_headline(self) -> str:
        """State the agreement in one sentence."""
        return (
            f"{self.name} agrees with {self.teacher_name} on {self.metrics['agreement']:.1%} of {len(self.records):,} "
            f"held-out rows of {self.dataset} (model-labelled; macro-F1 {format_value(self.metrics['macro_f1'])})."
        )

    def list_caveats(self) -> list[str]:
        """List what a reader must know before quoting the agreement."""
        sarcastic_count = self.metrics["positives"]
        caveats = [
            f"{self.teacher_name} called only {row_count} held-out rows {label}, so the scores are unreliable."
            for label, row_count in (("sarcastic", sarcastic_count), ("sincere", len(self.records) - sarcastic_count))
            if row_count < MIN_CLASS_SIZE
        ]
        if self.failed_count:
            caveats.append(f"{self.teacher_name} failed on {self.failed_count:,} held-out rows, which are left out.")
        return caveats

    def build_figures(self) -> Iterator[Figure]:
        """Yield the scores as a table and a chart, and the rows on which the verdicts differ."""
        metrics = self.metrics
        scores = {title: metrics[name] for name, title in SCORE_TITLES.items() if metrics[name] is not None}
        summary = {
            "Teacher": self.teacher_name,
            "Model-labelled rows": metrics["rows"],
            "Called sarcastic": metrics["positives"],
            "Agreement": metrics["agreement"],
            **scores,
            "95% interval of macro-F1": (metrics["macro_f1_low"], metrics["macro_f1_high"]),
        }
        yield Table(f"Agreement with the teacher: {self.name}", [summary], note=NOTE)
        yield BarChart(f"Model-labelled scores: {self.name}", "Against the teacher's verdicts", {self.name: scores})
        disagreements = [
            {
                "Id": record.id,
                "Text": record.text,
                "Teacher's probability": record.teacher.probability,
                "Model's probability": record.student.probability,
                "Teacher's reason": record.teacher.reason,
            }
            for record in self.records
            if record.teacher.sarcastic != record.student.sarcastic
        ]
        yield Table(f"Disagreements with the teacher: {self.name}", disagreements, quotes_rows=True)


def load_agreements(settings: Settings) -> list[Agreement]:
    """Return the agreement of each listed experiment whose teacher gave a verdict on a held-out row."""
    agreements = []
    for experiment in list_experiments(settings):
        if not isinstance(experiment.method, DistillingMethod):
            continue
        records = list(read_records(get_agreement_path(experiment), AgreementRecord))
        answered_records = [record for record in records if record.teacher.error is None]
        if answered_records:
            teacher_name, failed_count = experiment.method.teacher_name, len(records) - len(answered_records)
            agreements.append(
                Agreement(experiment.dataset, experiment.name, teacher_name, answered_records, failed_count)
            )
    return agreements
