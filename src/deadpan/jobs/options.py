"""The command-line options of `python -m flows`."""

import click

from deadpan.cli import CommandGroup
from deadpan.cli.options import add_input_options, add_language_option, add_raw_option, combine_options

__all__ = ["CommandGroup", "add_cluster_options", "add_inbox_options"]

add_detection_options = combine_options(
    click.option("--model", type=click.Path(exists=True), help="A trained model. Default: the general one."),
    add_input_options,
    add_raw_option,
    add_language_option,
)
# The options that `score_pending_files` takes.
add_inbox_options = combine_options(
    click.option("--inbox", default="inbox", show_default=True, help="The directory to watch."),
    click.option("--outbox", default="outbox", show_default=True, help="The directory for the results."),
    click.option("--settle-seconds", default=30.0, show_default=True, help="How long a file must stay unchanged."),
    add_detection_options,
)
# The options that `score_file_on_cluster` takes.
add_cluster_options = combine_options(
    click.option("--method", help="A method that needs no training."), add_detection_options
)
