"""The `deadpan pick` command."""

import json
from pathlib import Path
from typing import Any

import click

from deadpan.cli.options import (
    FILE_PATH,
    INPUT_PATH,
    add_input_options,
    add_language_option,
    add_raw_option,
    add_trained_model_option,
    load_detector,
    open_input_file,
)


@click.command()
@click.argument("input_path", metavar="FILE", type=INPUT_PATH)
@click.option(
    "--output",
    "output_path",
    type=FILE_PATH,
    required=True,
    help="The file to label: CSV, TSV, JSONL, Parquet or xlsx.",
)
@click.option(
    "--rows", "row_count", type=click.IntRange(1), default=300, show_default=True, help="How many you will label."
)
@click.option(
    "--random", "random_count", type=click.IntRange(0), help="How many of them are a random test sample. [a third]"
)
@add_input_options
@add_raw_option
@add_language_option
@add_trained_model_option
def pick(
    input_path: Path,
    output_path: Path,
    row_count: int,
    random_count: int | None,
    raw: bool,
    language: str | None,
    model: Path | None,
    **input_options: Any,
) -> None:
    """Select the rows of an unlabelled file that are most useful to label."""
    if random_count is None:
        random_count = row_count // 3
    if random_count > row_count:
        raise click.UsageError("--random cannot be more than --rows.")
    from deadpan.inference.label_sampling import sample_rows_to_label

    input_file = open_input_file(input_path, **input_options)
    detector = load_detector(model, None, raw=raw, language=language)
    result = sample_rows_to_label(detector, input_file, output_path, row_count, random_count)
    settings = ", ".join(f"{name}: {json.dumps(value)}" for name, value in result.source_settings.items())
    click.echo(
        f"{output_path}: {result.train_count} rows to train on, and {result.test_count} random ones to test on.\n"
        f"Fill in its `{result.source_settings['label']}` column with yes or no. In params.yaml, replace `datasets` "
        "and `sources` with this, and run `dvc repro`:\n\n"
        f"datasets: [mine]\nsources:\n  mine: {{{settings}}}"
    )
