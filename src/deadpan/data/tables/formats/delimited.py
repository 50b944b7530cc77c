"""Reads CSV, TSV and plain text files."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from deadpan.data.tables.formats.grid import Grid, find_layout, sample_grid, warn_about_missing_header
from deadpan.data.tables.formats.headers import HeaderCandidate, find_header_candidates
from deadpan.data.tables.formats.lines import read_lines
from deadpan.data.tables.table import MAX_CELL_CHARACTERS, RowLocation, Rows, Table, warn_once
from deadpan.errors import DeadpanError

NO_SEPARATOR = "\x1e"  # A control character that texts do not contain, so that a single column keeps its commas.
SEPARATORS = (NO_SEPARATOR, ",", ";", "\t", "|")
MAX_SNIFFED_ROWS = 1000
LINE_BREAK_PATTERN = re.compile(r"[\r\n]+")
NUMBER_PATTERN = re.compile(r"\d+")


@dataclass(frozen=True)
class Dialect:
    """One way to split a file into cells. If `uses_quotes` is false, each line is a row and quotes are text."""

    path: Path
    encoding: str
    separator: str
    uses_quotes: bool = True

    def read_grid(self, strict: bool = True) -> Grid:
        """Yield `(row_number, cells)`. Invalid quoting is an error if `strict` is true, and is tolerated otherwise."""
        lines = read_lines(self.path, self.encoding)
        if not self.uses_quotes:
            for number, line in enumerate(lines, 1):
                content = line.rstrip("\r\n")
                yield number, content.split(self.separator) if content else []
            return
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS + 1))
        number = 0
        try:
            for number, cells in enumerate(csv.reader(lines, delimiter=self.separator, strict=strict), 1):
                yield number, cells
        except csv.Error as error:
            if strict:
                raise DeadpanError(
                    f"{self.path}, row {number + 1}: a quote is left open or a cell is too long ({error}). Close the "
                    f'quote, write a quote inside a cell as "", and keep cells to {MAX_CELL_CHARACTERS:,} characters.'
                ) from None

    def build_table(self, header: HeaderCandidate | None) -> Table:
        """Build a table of the rows below `header`."""
        layout = find_layout(self.path, sample_grid(self.read_grid()), header)

        def read() -> Rows:
            for number, values in self.read_grid():
                location = RowLocation(self.path, number)
                cells = layout.build_cells(location, values, blank="")
                if cells is not None:
                    yield location, cells

        return Table(self.path, layout.columns, read)

    def iter_header_candidates(self, text_column: str | None) -> Iterator[HeaderCandidate]:
        """Yield the rows that may be the header under this dialect."""
        return find_header_candidates(sample_grid(islice(self.read_grid(strict=False), MAX_SNIFFED_ROWS)), text_column)

    def has_literal_quotes(self, header: HeaderCandidate | None) -> bool:
        """Return whether every line is a complete row, and parsing quotes would fail or, in a TSV file, merge rows."""
        first_number, column_count = (header.number, len(header.names)) if header else (0, 1)
        line_count = 0
        for line_count, cells in replace(self, uses_quotes=False).read_grid():
            if line_count >= first_number and len(cells) not in (0, column_count):
                return False
        try:
            row_count = sum(1 for _ in self.read_grid())
        except DeadpanError:
            return True
        return row_count < line_count and self.separator == "\t"

    def check_merged_rows(self, column_count: int) -> None:
        """Refuse a file in which two stray quotes enclose several rows, which is valid CSV but loses those rows."""
        first_line = 1
        for _, cells in self.read_grid():
            record = self.separator.join(cells)
            extra_line_count = record.count("\n") + record.count("\r") - record.count("\r\n")
            if extra_line_count and resembles_rows(LINE_BREAK_PATTERN.split(record), self.separator, column_count):
                raise DeadpanError(
                    f"{self.path}, line {first_line}: a quote opens here and closes on line "
                    f"{first_line + extra_line_count}, but each of these lines looks like a row. Close or remove the "
                    "quote. If the lines are one cell, save the file as xlsx or JSON Lines."
                )
            first_line += 1 + extra_line_count


def resembles_rows(lines: Sequence[str], separator: str, column_count: int) -> bool:
    """Return whether each line of one multi-line record has the fields of a complete row."""
    if column_count == 1:
        # Nothing separates the fields of one column, but a stray pair of quotes usually closes at an inch mark.
        return len(lines) > 2 and all(map(str.strip, lines)) and bool(re.search(r"[a-z] \d\d?$", lines[-1]))
    # In prose, a comma precedes a space or groups thousands.
    field_separator = re.compile(rf"{re.escape(separator)}(?! |(?<=\d,)\d{{3}}\b)")
    rows = [field_separator.split(line) for line in lines]
    if any(len(fields) != column_count or sum(map(bool, fields)) < 2 for fields in rows):
        return False
    has_uniform_column = any(
        len({NUMBER_PATTERN.sub("0", field) for field in column}) == 1 for column in zip(*rows, strict=True)
    )
    return has_uniform_column or len(rows) > 2 or column_count > 2


def open_delimited(path: Path, encoding: str, text_column: str | None) -> Table:
    """Open a CSV or TSV file with the separator that gives the most likely header."""
    dialects = [Dialect(path, encoding, separator) for separator in SEPARATORS]
    candidates = [(header, dialect) for dialect in dialects for header in dialect.iter_header_candidates(text_column)]
    header, dialect = max(candidates, key=lambda candidate: candidate[0], default=(None, dialects[0]))
    if header is None:
        warn_about_missing_header(path)
    if dialect.has_literal_quotes(header):
        dialect = replace(dialect, uses_quotes=False)
        if dialect.separator != "\t":  # TSV files are often written without quoting.
            warn_once(f"{path} has quotes that do not enclose a cell, so each line is a row and every quote is text.")
    else:
        dialect.check_merged_rows(len(header.names) if header else 1)
    return dialect.build_table(header)


def open_text(path: Path, encoding: str, text_column: str | None) -> Table:
    """Open a file with one text per line, or a tab-separated table as spreadsheets save it."""
    for header in Dialect(path, encoding, "\t").iter_header_candidates(text_column):
        if header.is_recognised and (header.width > 1 or (header.has_requested_name and header.number == 1)):
            return open_delimited(path, encoding, text_column)
    return Dialect(path, encoding, "\0", uses_quotes=False).build_table(header=None)
