"""Define `deadpan check`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from deadpan.cli.options import EXISTING_FILE_PATH, add_input_options, add_raw_option
from deadpan.cli.terminal import escape_control_characters
from deadpan.errors import DeadpanError

if TYPE_CHECKING:
    from deadpan.data.dataset_info import DatasetInfo
    from deadpan.data.example import SourceRow
    from deadpan.data.settings import SourceSettings


@click.command()
@click.argument("file", type=EXISTING_FILE_PATH)
@click.option("--test", type=EXISTING_FILE_PATH, help="The test rows, if they are in a separate file.")
@click.option(
    "--output", required=True, type=click.Path(file_okay=False, path_type=Path), help="The report's directory."
)
@add_input_options
@add_raw_option
@click.option("--label-column", metavar="NAME", help="Needed only where it is not obvious.")
@click.option("--acknowledge", metavar="CUE", multiple=True, help="A shortcut that should not fail the check.")
@click.option("--share", is_flag=True, help="Let summary.md quote the file's words, ids and column names.")
def check(
    file: Path, test: Path | None, output: Path, acknowledge: tuple[str, ...], share: bool, **reader_options: Any
) -> None:
    """Check a labelled file for errors and label leaks. Exits with 1 if a check fails."""
    from deadpan.data.dataset_info import DatasetInfo
    from deadpan.data.sources import resolve_source_path
    from deadpan.quality.report import QualityReport
    from deadpan.quality.rows import check_rows

    source, configured_cues = find_source_settings(file)
    # A source's `share` does not extend to a test file that is given on the command line.
    info = DatasetInfo(title=file.name, shared=share or (source.share and test is None))
    test = test or (source.test and resolve_source_path(source.test))
    source = source.model_copy(update={"path": file, "test": test})
    try:
        rows = read_labelled_file(source, info, reader_options)
        report = check_rows(rows, info, [*acknowledge, *configured_cues], ingested=False)
    except DeadpanError as error:
        # Overwrite any earlier report, which may say that the file passed.
        QualityReport.from_read_error(info.title, not info.shared, str(error)).write(output)
        raise
    report.write(output)
    for line in report.format_lines():
        click.echo(escape_control_characters(line))
    click.echo(f"{'Passed' if report.passed else 'Failed'}: {report.rows:,} rows. See {output / 'index.html'}.")
    raise SystemExit(0 if report.passed else 1)


def find_source_settings(path: Path) -> tuple[SourceSettings, list[str]]:
    """Return the settings and acknowledged cues of the workspace's source at `path`, or else the defaults."""
    from deadpan.data.settings import SourceSettings
    from deadpan.data.sources import resolve_source_path
    from deadpan.settings import load_settings
    from deadpan.workspace import find_workspace_root

    if find_workspace_root():
        settings = load_settings()
        for name, source in settings.sources.items():
            if resolve_source_path(source.path).resolve() == path.resolve():
                return source, settings.quality.acknowledge.get(name, [])
    return SourceSettings(path=path), []


def read_labelled_file(
    source: SourceSettings, info: DatasetInfo, reader_options: dict[str, Any]
) -> Iterator[SourceRow]:
    """Read the rows of `source`, with the options of the command line overriding its settings."""
    from deadpan.data.sources import read_source

    defaults = (None, False, "utf-8")
    overrides = {name.removesuffix("_column"): value for name, value in reader_options.items() if value not in defaults}
    source = source.model_copy(update=overrides)
    if source.order and not source.conversation:
        raise click.UsageError("--order-column sorts each conversation, so it requires --conversation-column.")
    return read_source(source, info)
