"""Show MUStReason's tables: what each strategy perceived, and how its rationales compare with the explanations."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Iterator
from statistics import fmean
from typing import Any, get_args

from deadpan.data.example import Row
from deadpan.errors import DeadpanError
from deadpan.evaluation.experiment_result import ExperimentResult
from deadpan.evaluation.figures import Figure, Table
from deadpan.evaluation.metrics import Predictions
from deadpan.evaluation.rationales.judge import ErrorKind
from deadpan.evaluation.rationales.scoring import ScoredRationale, score_rationales
from deadpan.evaluation.results import DatasetResults
from deadpan.media.evidence import MISSING_PREFIX, MODALITIES
from deadpan.settings import RationaleSettings, Settings

type TableRow = dict[str, Any]
type RationaleGroups = list[tuple[TableRow, list[ScoredRationale]]]  # the tier and method cells of each group


def build_figures(dataset_results: DatasetResults) -> Iterator[Figure]:
    """Yield the table of multimodal strategies and, for a dataset with explanations, the tables of rationales."""
    results = dataset_results.results
    yield Table(
        "Multimodal strategies",
        [build_strategy_row(result) for result in results if result.experiment.method.reads_media],
        note="Each modality's column gives the share of rows that had it. Zeros mean a run on transcripts alone.",
    )
    settings = dataset_results.settings
    options = settings.report.rationales
    if dataset_results.dataset not in options.datasets:
        return
    tiers = sorted({get_tier(row) for row in dataset_results.rows if "explanation" in row.meta})
    if not tiers:
        raise DeadpanError(
            f"report.rationales.datasets lists {dataset_results.dataset}, but no test row has an `explanation`."
        )
    yield Table("Verdicts by tier", [build_tier_row(result, tier) for tier in tiers for result in results])

    scored = {result.name: score_result(result, settings) for result in results if should_score(result, options)}
    groups: RationaleGroups = []
    for tier in tiers:
        for name, rationales in scored.items():
            in_tier = [rationale for rationale in rationales if get_tier(rationale.row) == tier]
            if in_tier:
                groups.append(({"Tier": tier, "Method": name}, in_tier))
    if options.metrics:
        yield build_similarity_table(groups, options)
    if options.judge:
        yield from build_judge_tables(groups, settings.get_judge_llm().model)


def should_score(result: ExperimentResult, options: RationaleSettings) -> bool:
    """Return whether a method's rationales are scored. By default, only those that an LLM wrote are."""
    if options.methods is None:
        return any(part.uses_llm for part in result.experiment.parts.values())
    return result.name in options.methods


def get_tier(row: Row) -> str:
    """Return the quality tier of a row's explanation, such as gold or silver."""
    return row.meta.get("tier", "all")


def average_present(values: Iterable[float | None]) -> float | None:
    """Return the mean of the values that are not None, or None if there are none."""
    present = [value for value in values if value is not None]
    return fmean(present) if present else None


def build_strategy_row(result: ExperimentResult) -> TableRow:
    """Build the row with a multimodal method's scores and the share of rows that had each modality."""
    descriptions = [verdict.rationales for verdict in result.repeats[0].verdicts if verdict.error is None]
    row: TableRow = {"Method": result.name, "LLM": result.experiment.method.llm.model}
    for modality in MODALITIES:
        is_present = (not description.get(modality, "").startswith(MISSING_PREFIX) for description in descriptions)
        row[modality.capitalize()] = average_present(is_present)
    return row | {"Accuracy": result.metrics["accuracy"], "Macro-F1": result.metrics["macro_f1"]}


def build_tier_row(result: ExperimentResult, tier: str) -> TableRow:
    """Score a method's verdicts on the rows whose explanation is of `tier`."""
    indices = [index for index, row in enumerate(result.rows) if "explanation" in row.meta and get_tier(row) == tier]
    labels = [result.rows[index].label for index in indices]
    repeat_metrics = [
        Predictions.from_verdicts(labels, [repeat.verdicts[index] for index in indices]).compute_metrics()
        for repeat in result.repeats
    ]
    return {
        "Tier": tier,
        "Method": result.name,
        "Rows": len(indices),
        "With a rationale": sum(bool(result.repeats[0].verdicts[index].reason.strip()) for index in indices),
        "Accuracy": average_present(metrics["accuracy"] for metrics in repeat_metrics),
        "Macro-F1": average_present(metrics["macro_f1"] for metrics in repeat_metrics),
    }


def score_result(result: ExperimentResult, settings: Settings) -> list[ScoredRationale]:
    """Score the first repeat's rationales, for the rows that have both a rationale and an explanation."""
    pairs = [
        (row, verdict)
        for row, verdict in zip(result.rows, result.repeats[0].verdicts, strict=True)
        if "explanation" in row.meta and verdict.reason.strip()
    ]
    return asyncio.run(score_rationales(pairs, result.name, settings))


def build_similarity_table(groups: RationaleGroups, options: RationaleSettings) -> Table:
    """Tabulate the mean of each similarity metric in each group."""
    note = "Means over the first repeat's rows that have a rationale."
    if "bertscore" in options.metrics:
        note += f" BERTScore is F1 at layer {options.layer} of {options.encoder}."
    if not options.judge:
        note += " For an LLM's ratings and the kinds of error, set report.rationales.judge."
    rows = []
    for cells, rationales in groups:
        titles = rationales[0].similarities
        means = {title: fmean(rationale.similarities[title] for rationale in rationales) for title in titles}
        rows.append(cells | {"Rows": len(rationales)} | means)
    return Table("Similarity of rationales", rows, note=note)


def build_judge_tables(groups: RationaleGroups, judge_model: str) -> Iterator[Table]:
    """Yield the judge's mean ratings, the count of each kind of error, and the kind of each error."""
    yield Table(
        "Ratings of rationales",
        [cells | average_ratings(rationales) for cells, rationales in groups],
        note=f"By {judge_model}, from 1 to 5. A modality is rated where the explanation cites it.",
    )
    yield Table(
        "Kinds of error",
        [cells | count_error_kinds(rationales) for cells, rationales in groups],
        note="Wrong verdicts, classified from the judge's ratings.",
    )
    yield Table("Each error", [cells | error for cells, rationales in groups for error in list_errors(rationales)])


def average_ratings(rationales: list[ScoredRationale]) -> TableRow:
    """Average the ratings of each modality and of the reasoning."""
    rated = [(rationale.ratings, rationale.is_correct) for rationale in rationales if rationale.ratings]
    row: TableRow = {"Rated": len(rated), "Judge failed": len(rationales) - len(rated)}
    for name in (*MODALITIES, "reasoning"):
        row[name.capitalize()] = average_present(getattr(ratings, name) for ratings, _ in rated)
    for title, expected in ("Reasoning, right verdicts", True), ("Reasoning, wrong verdicts", False):
        row[title] = average_present(ratings.reasoning for ratings, is_correct in rated if is_correct == expected)
    return row


def list_errors(rationales: list[ScoredRationale]) -> list[TableRow]:
    """List the id and the kind of error of each wrong verdict."""
    return [
        {
            "Row": rationale.row.example.id,
            "Kind": rationale.ratings.classify_error() if rationale.ratings else "unrated",
        }
        for rationale in rationales
        if not rationale.is_correct
    ]


def count_error_kinds(rationales: list[ScoredRationale]) -> TableRow:
    """Count the wrong verdicts, in total and by kind of error."""
    counts = Counter(error["Kind"] for error in list_errors(rationales))
    return {"Errors": counts.total()} | {kind.capitalize(): counts[kind] for kind in (*get_args(ErrorKind), "unrated")}
