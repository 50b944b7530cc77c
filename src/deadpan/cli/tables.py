"""Prints tables of untrusted text to standard output."""

import re
import sys
from collections.abc import Collection, Iterable, Sequence

# Includes the bidirectional overrides, and excludes the line feed.
CONTROL_CHARACTER = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
UNWRAPPED_WIDTH = 1_000_000  # in a pipe or a file, each row stays on one line


def escape_control_characters(text: str) -> str:
    """Replace control characters with their escape sequences, so that no text can control the terminal."""
    return CONTROL_CHARACTER.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], right_aligned: Collection[int] = ()) -> None:
    """Print aligned columns. Cells are plain text: markup is not interpreted, and control characters are escaped.

    Args:
        header: The column titles.
        rows: The cells. Integers get thousands separators.
        right_aligned: The indices of the columns to align to the right.
    """
    from rich.console import Console
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for index, title in enumerate(header):
        table.add_column(format_cell(title), justify="right" if index in right_aligned else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(format_cell, row))
    width = None if sys.stdout.isatty() else UNWRAPPED_WIDTH
    console = Console(width=width, markup=False, emoji=False, highlight=False)
    with console.capture() as capture:
        console.print(table)
    for line in capture.get().splitlines():
        print(line.rstrip())


def format_cell(cell: object) -> str:
    return f"{cell:,}" if isinstance(cell, int) else escape_control_characters(str(cell))
