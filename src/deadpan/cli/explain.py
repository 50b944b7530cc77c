"""The `deadpan explain` command."""

from pathlib import Path

import click

from deadpan.cli.options import FILE_PATH
from deadpan.cli.terminal import escape_control_characters
from deadpan.errors import DeadpanError


@click.command()
@click.argument("dataset")
@click.option("--output", type=FILE_PATH, required=True, help="A new CSV, TSV, JSONL, Parquet or xlsx file.")
@click.option(
    "--method",
    metavar="NAME",
    default="pragcot",
    show_default=True,
    help="The method whose llm and media settings to use.",
)
def explain(dataset: str, output: Path, method: str) -> None:
    """Have the LLM explain each label of DATASET, a corpus or a source in params.yaml."""
    import asyncio

    from deadpan.data.datasets import load_dataset
    from deadpan.methods.multimodal import MultimodalMethod
    from deadpan.operations.explanations import write_explanations
    from deadpan.settings import load_settings

    if output.exists():  # It may be the source itself, or contain manual corrections.
        raise DeadpanError(f"{output} exists. Delete it, or choose another name.")
    settings = load_settings()
    multimodal_method = settings.build_method(method)
    if not isinstance(multimodal_method, MultimodalMethod):
        raise DeadpanError(f"{method} does not perceive clips. Choose pragcot, or a variant of it.")
    rows, _ = load_dataset(dataset, settings.sources, settings.ingest, multimodal_method.required_columns)
    errors = asyncio.run(write_explanations(rows, multimodal_method, settings.run, output))
    click.echo(f"{output}: {len(rows) - len(errors):,} model-written explanations, {len(errors):,} failed.", err=True)
    if len(errors) > settings.run.max_failed_share * len(rows):
        raise DeadpanError(f"Failures exceed run.max_failed_share. The first: {escape_control_characters(errors[0])}")
