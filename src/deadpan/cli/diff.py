"""Define `deadpan diff`."""

import shutil
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from deadpan.cli.check import read_labelled_file
from deadpan.cli.options import EXISTING_FILE_PATH, FILE_PATH, add_column_options, enter_workspace
from deadpan.cli.tables import print_table
from deadpan.cli.terminal import escape_control_characters

if TYPE_CHECKING:
    from deadpan.data.trace import Verdict
    from deadpan.evaluation.diff.comparison import Comparison

MAX_PRINTED_CHARACTERS = 600


@click.command()
@click.argument("first", metavar="A")
@click.argument("second", metavar="B")
@click.option("--method", metavar="NAME", help="The method to compare at two revisions, if several are listed.")
@click.option("--dataset", "datasets", metavar="NAME", multiple=True, help="Default: every listed dataset.")
@click.option("--input", "input_path", type=EXISTING_FILE_PATH, help="A labelled file for two model directories.")
@add_column_options
@click.option("--label-column", metavar="NAME", help="Needed only where it is not obvious.")
@click.option("--output", type=FILE_PATH, help="A file for all fixed and broken rows, such as changes.csv.")
@click.option("--limit", type=click.IntRange(0), default=5, show_default=True, help="Rows to print of each kind.")
def diff(
    first: str,
    second: str,
    method: str | None,
    datasets: tuple[str, ...],
    input_path: Path | None,
    output: Path | None,
    limit: int,
    **reader_options: Any,
) -> None:
    """Compare B with A: the change in each metric, and the rows that B fixed and broke.

    A and B are each a method, a model directory, a git revision, a DVC experiment, or "workspace".
    """
    from deadpan.data.tables.writers import open_table_writer
    from deadpan.evaluation.diff.comparison import CHANGE_COLUMNS

    operands = [Path(name).resolve() if Path(name, "model.json").is_file() else name for name in (first, second)]
    if input_path is None:
        comparisons = compare_in_workspace(operands, method, datasets)
    elif output and output.exists() and output.samefile(input_path):
        raise click.UsageError("--output must not be the --input file.")
    else:
        comparisons = compare_on_file(operands, input_path, reader_options)
    with ExitStack() as stack:  # resolves `output` before `comparisons` changes the working directory
        write_rows = stack.enter_context(open_table_writer(output.resolve(), CHANGE_COLUMNS)) if output else None
        for comparison in comparisons:
            print_metrics(comparison, first, second)
            print_changed_rows(comparison, limit)
            if write_rows:
                write_rows(comparison.build_change_records())
    if output:
        click.echo(f"All fixed and broken rows are in {output}.")


def compare_in_workspace(
    operands: Sequence[str | Path], method: str | None, datasets: Sequence[str]
) -> Iterator[Comparison]:
    """Yield the comparison on each of `datasets`, or on each listed dataset."""
    from deadpan.evaluation.diff.comparison import Comparison
    from deadpan.evaluation.diff.operands import resolve_operands

    settings = enter_workspace()
    load_first, load_second = resolve_operands(operands, method, settings.methods)
    for dataset in datasets or settings.datasets:
        yield Comparison.match_rows(dataset, load_first(dataset), load_second(dataset))


def compare_on_file(operands: Sequence[str | Path], path: Path, reader_options: dict[str, Any]) -> Iterator[Comparison]:
    """Yield the comparison of two model directories on a file's test rows or, if it marks none, on all its rows."""
    from deadpan.data.dataset_info import DatasetInfo
    from deadpan.data.example import Row
    from deadpan.data.settings import SourceSettings
    from deadpan.evaluation.diff.comparison import Comparison
    from deadpan.evaluation.diff.operands import predict_rows
    from deadpan.inference.detector import Detector

    for operand in operands:
        if isinstance(operand, str):
            raise click.UsageError(f"--input needs two model directories, and {operand!r} has no model.json.")
    info = DatasetInfo(title=path.name)
    source_rows = read_labelled_file(SourceSettings(path=path), info, reader_options)
    rows = [row for row in source_rows if isinstance(row, Row)]
    for note in info.describe_excluded_rows():
        click.echo(escape_control_characters(note), err=True)
    rows = [row for row in rows if row.split == "test"] or rows
    before, after = (predict_rows(Detector.load(operand), rows) for operand in operands)
    yield Comparison.match_rows(path.name, before, after)


def print_metrics(comparison: Comparison, first: str, second: str) -> None:
    """Print the outcome and the table of metrics."""
    from deadpan.evaluation.figures import format_value
    from deadpan.evaluation.statistics import SIGNIFICANCE_LEVEL

    click.secho(f"{comparison.dataset}, {len(comparison.matches):,} test rows. A: {first}  B: {second}", bold=True)
    test = comparison.test_macro_f1()
    significance = "significant" if test.p_value < SIGNIFICANCE_LEVEL else "not significant"
    click.echo(
        f"B fixed {len(comparison.changes['fixed']):,} and broke {len(comparison.changes['broken']):,} of the rows. "
        f"The change of {test.gain:+z.3f} in macro-F1 is {significance} (p = {format_value(test.p_value)})."
    )
    for side, unmatched_count, predictions in zip(
        "AB", comparison.unmatched_counts, comparison.predictions, strict=True
    ):
        if unmatched_count:
            click.echo(f"{unmatched_count:,} rows that only {side} has are left out.")
        if predictions.failed.any():
            click.echo(f"{side} failed on {predictions.failed.sum():,} rows, which count as wrong.")
    if comparison.relabelled_count:
        click.echo(f"{comparison.relabelled_count:,} rows changed their label. Both sides are scored with B's labels.")
    click.echo()
    table_rows = [
        (title, format_value(before), format_value(after), f"{after - before:+z.3f}", format_value(interval))
        for title, before, after, interval in comparison.compare_metrics()
    ]
    print_table(("Metric", "A", "B", "Change", "95% interval"), table_rows)
    click.echo()


def print_changed_rows(comparison: Comparison, limit: int) -> None:
    """Print the first `limit` fixed rows and broken rows, with both rationales."""
    for change, matches in comparison.changes.items():
        if not matches or not limit:
            continue
        click.secho(f"{change.capitalize()} ({min(limit, len(matches))} of {len(matches):,})", bold=True)
        for row, before, after in matches[:limit]:
            print_wrapped("  ", f"{row.example.id}, labelled {format_label(row.label)}: {row.example.text}")
            print_wrapped("    A: ", format_verdict(before))
            print_wrapped("    B: ", format_verdict(after))
        click.echo()


def format_label(sarcastic: bool | None) -> str:
    """Return the name of a label."""
    return "sarcastic" if sarcastic else "sincere"


def format_verdict(verdict: Verdict) -> str:
    """Format a verdict's prediction, probability and reason, or its error."""
    if verdict.error is not None:
        return f"failed. {verdict.error}"
    return f"{format_label(verdict.sarcastic)}, P(sarcasm) {verdict.probability:.2f}. {verdict.reason}"


def print_wrapped(prefix: str, text: str) -> None:
    """Print `text` after `prefix`, truncated to `MAX_PRINTED_CHARACTERS` and wrapped to the terminal's width."""
    if len(text) > MAX_PRINTED_CHARACTERS:
        text = text[:MAX_PRINTED_CHARACTERS] + "…"
    width = max(40, min(shutil.get_terminal_size().columns, 120))
    indent = " " * len(prefix)
    click.echo(textwrap.fill(escape_control_characters(text), width, initial_indent=prefix, subsequent_indent=indent))
