"""Writes CSV, TSV and JSON Lines files."""

import csv
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from deadpan.data.tables.cell_formats import CellFormat, get_cell_formats
from deadpan.data.tables.cells import format_cell
from deadpan.data.tables.output.schema import OutputSchema, WriteBatch

# What a spreadsheet evaluates: "=...", a sign before anything but a number, or "@" before a call or a DDE link.
FORMULA_PATTERN = re.compile(r"\s*(?:=|[-+](?![\d.,]*(?:[eE][-+]?\d+)?\s*$)|@(?:.*?\w\(|[^|]*\|.*!\s*\S))", re.DOTALL)
# JSON allows these characters in a string, but some readers end a line at them.
LINE_SEPARATOR_ESCAPES = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def format_delimited_cell(cell: Any, cell_format: CellFormat | None = None) -> str:
    """Convert a cell to a string that a spreadsheet will not evaluate, with any leading zeros of its format."""
    text = format_cell(cell)
    if isinstance(cell, str | bytes):
        return f"'{text}" if FORMULA_PATTERN.match(text) else text
    if cell_format and cell_format.style and text.isdecimal() and set(cell_format.style.number_format) == {"0"}:
        return text.zfill(len(cell_format.style.number_format))
    return text


@contextmanager
def open_delimited_writer(path: Path, schema: OutputSchema, separator: str, encoding: str) -> Iterator[WriteBatch]:
    """Open a CSV or TSV file for writing, and write its header."""

    def format_row(cells: Mapping[str, Any]) -> list[str]:
        formats = get_cell_formats(cells)
        return [format_delimited_cell(cells.get(column), formats.get(column)) for column in schema.columns]

    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerow(map(format_delimited_cell, schema.columns))
        yield lambda rows: writer.writerows(map(format_row, rows))


@contextmanager
def open_json_lines_writer(path: Path, schema: OutputSchema) -> Iterator[WriteBatch]:
    """Open a JSON Lines file for writing."""

    def format_line(cells: Mapping[str, Any]) -> str:
        record = {column: replace_non_finite_numbers(cells.get(column)) for column in schema.columns}
        return format_cell(record).translate(LINE_SEPARATOR_ESCAPES) + "\n"

    with path.open("w", encoding="utf-8", newline="") as file:
        yield lambda rows: file.writelines(map(format_line, rows))


def replace_non_finite_numbers(value: Any) -> Any:
    """Replace NaN with None and infinity with a string, at any depth, because JSON has neither."""
    if isinstance(value, dict):
        return {key: replace_non_finite_numbers(child) for key, child in value.items()}
    if isinstance(value, list):
        return list(map(replace_non_finite_numbers, value))
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
