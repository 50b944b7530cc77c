"""The `deadpan detect` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from deadpan.cli.options import (
    EXISTING_FILE_PATH,
    FILE_PATH,
    INPUT_PATH,
    add_input_options,
    add_language_option,
    add_model_options,
    add_raw_option,
    load_detector,
    open_input_file,
)
from deadpan.cli.terminal import print_verdict
from deadpan.errors import DeadpanError

if TYPE_CHECKING:
    from deadpan.data.trace import Verdict
    from deadpan.inference.detector import Detector


@click.command()
@click.argument("text", required=False)
@click.option("--context", metavar="TURN", multiple=True, help="An earlier turn. Repeat it, oldest first.")
@click.option("--media", type=EXISTING_FILE_PATH, help="An audio or video clip, for a method such as pragcot.")
@click.option("--start", type=float, help="Where in the clip to start, in seconds.")
@click.option("--end", type=float, help="Where in the clip to end, in seconds.")
@click.option("--json", "as_json", is_flag=True, help="Print the whole verdict as JSON.")
@click.option("--input", "input_path", type=INPUT_PATH, help="A file of texts, a directory, or a quoted glob pattern.")
@click.option("--output", "output_path", type=FILE_PATH, help="CSV, TSV, JSONL, Parquet or xlsx, by its extension.")
@add_input_options
@click.option("--media-column", metavar="NAME", help="Paths of clips, relative to the input.")
@add_raw_option
@add_language_option
@add_model_options
def detect(
    text: str | None,
    context: tuple[str, ...],
    media: Path | None,
    start: float | None,
    end: float | None,
    as_json: bool,
    input_path: Path | None,
    output_path: Path | None,
    raw: bool,
    language: str | None,
    model: Path | None,
    method: str | None,
    **input_options: Any,
) -> None:
    """Detect sarcasm in one text or clip, or in every row of a file."""
    has_single_input = text is not None or media is not None
    if has_single_input == bool(input_path) or bool(input_path) != bool(output_path):
        raise click.UsageError("Give a TEXT or --media, or else both --input and --output.")
    if input_path and (context or as_json):
        raise click.UsageError("--context and --json are for one text. For a file, use --context-column.")

    input_file = open_input_file(input_path, **input_options) if input_path else None
    detector = load_detector(model, method, raw=raw, language=language)
    if media or input_options["media_column"]:
        check_reads_media(detector)
    if input_file and output_path:
        from deadpan.inference.file_detection import detect_file

        statistics = detect_file(detector, input_file, output_path)
        click.echo(f"{output_path}: {statistics}", err=True)
        statistics.check_failures(detector.run.max_failed_share)
    else:
        from deadpan.data.example import Media

        clip = Media(path=str(media), start=start, end=end) if media else None
        [verdict] = detector.detect_examples([detector.build_example(text, context, media=clip)])
        report_verdict(verdict, as_json)


def check_reads_media(detector: Detector) -> None:
    """Refuse clips for a model that would ignore them."""
    if not any(part.reads_media for part in detector.parts.values()):
        raise DeadpanError(f"{detector.model.name} reads text only. For clips, add --method pragcot.")


def report_verdict(verdict: Verdict, as_json: bool) -> None:
    """Print the verdict, and raise `DeadpanError` if it is an error."""
    if as_json:
        click.echo(verdict.model_dump_json(indent=2))
    if verdict.error:
        raise DeadpanError(verdict.error)
    if not as_json:
        print_verdict(verdict)
