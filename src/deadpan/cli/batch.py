"""deadpan batch"""

import asyncio
from pathlib import Path

import click

from deadpan.cli.options import enter_workspace
from deadpan.cli.tables import escape_control_characters
from deadpan.errors import DeadpanError

COMPLETE_MESSAGE = "Nothing is missing. `dvc repro` will make no call."


def print_progress(message: str) -> None:
    click.echo(escape_control_characters(message), err=True)


@click.group(invoke_without_command=True)
@click.option("--wave-size", type=click.IntRange(1), default=200_000, show_default=True, help="Requests per round.")
@click.option("--poll", type=click.FloatRange(0), default=30, show_default=True, help="Seconds between status checks.")
@click.pass_context
def batch(context: click.Context, wave_size: int, poll: float) -> None:
    """Get every missing answer through the OpenAI Batch API, at half price. Run it again to resume."""
    if context.invoked_subcommand is None:
        from deadpan.operations.batch import run_batch_rounds
        from deadpan.operations.locks import acquire_command_lock

        settings = enter_workspace()
        with acquire_command_lock("batch"):
            asyncio.run(run_batch_rounds(settings, wave_size, poll, print_progress))
        click.echo(COMPLETE_MESSAGE)


@batch.command("export")
@click.argument("file", type=click.Path(dir_okay=False, resolve_path=True, path_type=Path))
def export_file(file: Path) -> None:
    """Write the requests that are missing now as Batch JSONL."""
    from deadpan.operations.batch import export_requests

    request_count = asyncio.run(export_requests(enter_workspace(), file))
    click.echo(f"Wrote {request_count:,} requests to {file}." if request_count else COMPLETE_MESSAGE)


@batch.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path))
def import_file(file: Path) -> None:
    """Store the results of an exported file."""
    from deadpan.llm.batch.jsonl import add_results
    from deadpan.llm.batch.session import BatchSession
    from deadpan.operations.batch import import_results
    from deadpan.operations.locks import acquire_command_lock

    settings = enter_workspace()
    with acquire_command_lock("batch"):
        add_results(file)
        session = BatchSession(settings.run)
        missing_count = asyncio.run(import_results(settings, session))
    if isinstance(session.last_error, DeadpanError):  # another round would fail in the same way
        raise DeadpanError(f"Stored {session.misses:,} answers. {session.last_error}")
    if session.last_error:
        print_progress(f"Some results are errors. The last: {session.last_error}")
    next_step = f"Export again for the next {missing_count:,}." if missing_count else COMPLETE_MESSAGE
    click.echo(f"Stored {session.misses:,} answers. {next_step}")
