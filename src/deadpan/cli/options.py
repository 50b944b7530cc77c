"""Options that several commands share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from deadpan.inference.detector import Detector
    from deadpan.inference.input_file import InputFile
    from deadpan.settings import Settings

type Command = Callable[..., Any]

FILE_PATH = click.Path(dir_okay=False, path_type=Path)
EXISTING_FILE_PATH = click.Path(exists=True, dir_okay=False, path_type=Path)
EXISTING_DIRECTORY_PATH = click.Path(exists=True, file_okay=False, path_type=Path)
INPUT_PATH = click.Path(path_type=Path)  # A file, a directory or a glob pattern. The reader checks that it exists.


def combine_options(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Return a decorator that adds `options`, in the order in which --help lists them."""

    def add_options(command: Command) -> Command:
        for add_option in reversed(options):
            command = add_option(command)
        return command

    return add_options


add_trained_model_option = click.option(
    "--model", type=EXISTING_DIRECTORY_PATH, help="A trained model's directory. Default: the general model."
)
add_model_options = combine_options(
    add_trained_model_option,
    click.option("--method", metavar="NAME", help="A method that needs no training, such as pmp."),
)
add_column_options = combine_options(
    click.option("--text-column", metavar="NAME", help="A name or dotted path. Needed if several are plausible."),
    click.option("--context-column", metavar="NAME", help="Earlier turns, one per line."),
    click.option("--encoding", default="utf-8", show_default=True, help="The input's encoding."),
)
# Each of these options is named after an argument of `InputFile`.
add_input_options = combine_options(
    add_column_options,
    click.option("--conversation-column", metavar="NAME", help="Use the earlier rows with the same value as context."),
    click.option("--order-column", metavar="NAME", help="Numbers or times that order each conversation."),
)
add_raw_option = click.option("--raw", is_flag=True, help="Keep markup, quoted replies and signatures.")
add_language_option = click.option(
    "--language", metavar="CODE", help="The language of every text, such as es. Default: identified for each text."
)


def enter_workspace() -> Settings:
    """Change to the workspace's root directory, where stages run, and load its settings."""
    from deadpan.settings import load_settings
    from deadpan.workspace import find_workspace_root

    root = find_workspace_root()
    if root is None:
        raise click.ClickException("This is not a workspace. Change to one, or create one with `deadpan init DIR`.")
    os.chdir(root)
    return load_settings()


def load_detector(
    model: Path | None, method: str | None, *, raw: bool = False, language: str | None = None
) -> Detector:
    """Load the detector that the options --model, --method, --raw and --language select."""
    if model and method:
        raise click.UsageError("Give --model or --method, not both.")
    from deadpan.inference.detector import Detector

    if method:
        return Detector.from_method(method, raw=raw, language=language)
    return Detector.load(model, raw=raw, language=language)


def open_input_file(path: Path, **input_options: Any) -> InputFile:
    """Open the input with the options of `add_input_options`, and print the columns that will be used."""
    from deadpan.data.tables.columns import describe_columns
    from deadpan.inference.input_file import InputFile

    input_file = InputFile(path, **input_options)
    click.echo(describe_columns(input_file.column_by_role), err=True)
    return input_file
