"""The `deadpan review` command."""

import signal
import webbrowser
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

import click

from deadpan.cli.options import (
    INPUT_PATH,
    add_input_options,
    add_language_option,
    add_model_options,
    add_raw_option,
    load_detector,
    open_input_file,
)


@click.command()
@click.argument("path", metavar="[FILE]", type=INPUT_PATH, required=False)
@add_input_options
@add_raw_option
@add_language_option
@add_model_options
@click.option(
    "--directory",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where to store labels and trained models. Default: ~/.local/share/deadpan/review.",
)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: a free port.")
@click.option("--no-browser", is_flag=True, help="Print the address without opening it.")
def review(
    path: Path | None,
    raw: bool,
    language: str | None,
    model: Path | None,
    method: str | None,
    directory: Path | None,
    port: int,
    no_browser: bool,
    **input_options: Any,
) -> None:
    """Score a file, then read, label and train on it in a browser."""
    from deadpan.review.app import create_app
    from deadpan.review.session import ReviewSession, get_default_directory
    from deadpan.server.connections import bind_socket, get_url, run_server

    # SIGTERM must unwind the block below as Ctrl-C does, to stop training and delete dropped files.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    detector = load_detector(model, method, raw=raw, language=language)
    with (
        bind_socket("127.0.0.1", port) as listener,
        TemporaryDirectory(prefix="deadpan-review-") as temporary_directory,
        closing(ReviewSession(detector, directory or get_default_directory())) as session,
    ):
        if path is not None:
            session.open_file(open_input_file(path, **input_options))
        url = get_url(listener)
        click.echo(f"Labels are saved in {session.directory}.\nReview at {url} (Ctrl-C to stop)")
        if not no_browser:
            Thread(target=webbrowser.open, args=(url,), daemon=True).start()  # Some browsers block until they exit.
        run_server(create_app(session, Path(temporary_directory)), listener)
