"""Summarise the results in sentences, for the top of the page and for the terminal."""

from collections.abc import Sequence
from statistics import fmean

from deadpan.evaluation.figures import format_value
from deadpan.evaluation.results import DatasetResults
from deadpan.evaluation.statistics import MIN_GROUP_COUNT

MIN_CLASS_SIZE = 30


def format_overall_headline(datasets: Sequence[DatasetResults]) -> str:
    """State which method won over all datasets."""
    if len(datasets) == 1:
        return datasets[0].ranking.format_headline()
    method_names = [result.name for result in datasets[0].results]
    rankings = [dataset_results.ranking for dataset_results in datasets]
    if len(method_names) == 1:
        above_chance_count = sum(bool(ranking.above_chance) for ranking in rankings)
        return f"{method_names[0]} is above chance on {above_chance_count} of {len(datasets)} datasets."
    mean_scores = {
        name: fmean(dataset_results.results[index].metrics["macro_f1"] for dataset_results in datasets)
        for index, name in enumerate(method_names)
        if any(name in ranking.above_chance for ranking in rankings)
    }
    if not mean_scores:
        return "No method is significantly above chance on any dataset."
    leader = max(mean_scores, key=mean_scores.__getitem__)
    win_count = sum(ranking.winner == leader for ranking in rankings)
    return (
        f"{leader} leads with a mean macro-F1 of {format_value(mean_scores[leader])}, "
        f"and won significantly on {win_count} of {len(datasets)} datasets."
    )


def list_caveats(dataset_results: DatasetResults) -> list[str]:
    """List what a reader must know before quoting a score."""
    rows = dataset_results.rows
    caveats = []
    if dataset_results.info.model_written:
        caveats.append("These rows are model-written and model-labelled, so their scores are no benchmark.")
    limit = dataset_results.settings.ingest.limit
    if limit:
        caveats.append(f"This is a trial on at most {limit:,} rows of each split (ingest.limit).")
    sarcastic_count = sum(row.label for row in rows)
    for label, row_count in ("sarcastic", sarcastic_count), ("sincere", len(rows) - sarcastic_count):
        if row_count < MIN_CLASS_SIZE:
            caveats.append(f"Too few {label} test rows: with only {row_count}, scores and intervals are unreliable.")
    group_count = len({row.group for row in rows})
    if group_count < min(MIN_GROUP_COUNT, len(rows) / 2):
        caveats.append(
            f"The test rows come from only {group_count} group(s), so the intervals say nothing about other groups."
        )
    for result in dataset_results.results:
        failed_count = result.metrics["failed"]
        if failed_count:
            caveats.append(f"{result.name} failed on {failed_count:g} of {len(rows):,} rows, which count as wrong.")
    return caveats
