"""Show the definitions that each method retrieved, as in table IV of the PMP paper."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import Any

from deadpan.data.trace import Case
from deadpan.evaluation.experiment_result import ExperimentResult
from deadpan.evaluation.figures import Figure, Table
from deadpan.evaluation.results import DatasetResults


def build_figures(dataset_results: DatasetResults) -> Iterator[Figure]:
    """Yield the coverage of the definitions, and a table of them for each method that looks up keywords."""
    results = [
        result for result in dataset_results.results if any(part.keywords for part in result.experiment.parts.values())
    ]
    yield Table(
        "Coverage of definitions",
        [build_coverage_row(result) for result in results],
        note="From the test rows of the first repeat. Rows with and without a definition may differ in difficulty.",
    )
    for result in results:
        yield Table(
            f"Definitions: {result.name}",
            build_definition_rows(result),
            quotes_rows=True,
            note="Most frequent first. A wrong definition often shows as a low accuracy on its rows.",
        )


def collect_keywords(case: Case) -> dict[str, tuple[str, str] | None]:
    """Return each keyword of a case and of its members, in lower case, with its `(definition, source)` or None."""
    traces = [part.trace for part in (case, *case.members.values()) if part.trace]
    keywords: dict[str, tuple[str, str] | None] = {word.lower(): None for trace in traces for word in trace.keywords}
    for trace in traces:
        for definition in trace.definitions:
            keywords[definition.word.lower()] = (definition.text, definition.source)
    return keywords


def iterate_rows(result: ExperimentResult) -> Iterator[tuple[dict[str, tuple[str, str] | None], bool]]:
    """Yield each test row's keywords, and whether the row was predicted correctly."""
    predictions = result.predictions[0]
    is_correct = (predictions.predicted == predictions.labels).tolist()
    return zip(map(collect_keywords, result.repeats[0].cases), is_correct, strict=True)


def build_coverage_row(result: ExperimentResult) -> dict[str, Any]:
    """Count a method's keywords and definitions, and compare its accuracy with and without a definition."""
    keywords: set[str] = set()
    defined_keywords: set[str] = set()
    outcomes: dict[bool, list[bool]] = {True: [], False: []}  # by whether the row has a definition
    for row_keywords, is_correct in iterate_rows(result):
        keywords.update(row_keywords)
        defined_keywords.update(word for word, definition in row_keywords.items() if definition)
        outcomes[any(row_keywords.values())].append(is_correct)
    return {
        "Method": result.name,
        "Distinct keywords": len(keywords),
        "Defined": len(defined_keywords),
        "Rows with a definition": len(outcomes[True]),
        "Accuracy with": fmean(outcomes[True]) if outcomes[True] else None,
        "Accuracy without": fmean(outcomes[False]) if outcomes[False] else None,
    }


def build_definition_rows(result: ExperimentResult) -> list[dict[str, Any]]:
    """List each definition with its source, its number of rows and the accuracy on them."""
    outcomes = defaultdict(list)
    for row_keywords, is_correct in iterate_rows(result):
        for word, definition in row_keywords.items():
            if definition:
                outcomes[word, *definition].append(is_correct)
    return [
        {"Word": word, "Definition": text, "Source": source, "Rows": len(correct), "Accuracy": fmean(correct)}
        for (word, text, source), correct in sorted(outcomes.items(), key=lambda item: (-len(item[1]), item[0]))
    ]
