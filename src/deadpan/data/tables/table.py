"""The table that every reader returns, and the limits that all readers enforce."""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from deadpan.data.tables.cell_formats import CellFormat
from deadpan.data.tables.columns import normalise_name
from deadpan.data.tables.nested import get_text, get_value, is_within, join_segments
from deadpan.data.tables.selection import build_column_error, select_column, select_text_column
from deadpan.errors import DeadpanError

MAX_CELL_CHARACTERS = 1_000_000
MAX_LINE_CHARACTERS = 20_000_000
MAX_COLUMNS = 16_384  # The limit of an Excel worksheet.
MAX_JSON_DEPTH = 100
MAX_LOADED_BYTES = 1_000_000_000  # Applies to JSON documents and unpacked workbooks. Other formats are streamed.
SAMPLE_ROW_COUNT = 200

type Cells = dict[str, Any]
type Rows = Iterator[tuple[RowLocation, Cells]]


@cache
def warn_once(message: str) -> None:
    """Log a warning once per process, although a file is read several times."""
    logging.getLogger("deadpan").warning(message)


class RowLocation(NamedTuple):
    """A row's file and number, as a spreadsheet shows it. `sheet` is set if several worksheets are read."""

    path: Path
    number: int
    sheet: str = ""

    def __str__(self) -> str:
        sheet = f", sheet {self.sheet!r}" if self.sheet else ""
        return f"{self.path}{sheet}, row {self.number}"

    def build_error(self, problem: str) -> DeadpanError:
        """Build an error that names this row."""
        return DeadpanError(f"{self}: {problem}")


@dataclass(frozen=True)
class Table:
    """Rows with named columns, which can be iterated any number of times.

    Args:
        path: The file, directory or glob pattern that the rows come from.
        columns: The unique column names, in file order.
        read: Returns a new iterator of `(location, cells)`.
        types: The Arrow type of each column, if the file declares it.
        header_formats: The formats of a worksheet's header cells.
        records_path: The dotted path of the rows within a JSON document. A column name may be prefixed with it.
        parts: The shards or worksheets that were concatenated into this table, if any.
    """

    path: Path
    columns: list[str]
    read: Callable[[], Rows]
    types: dict[str, Any] = field(default_factory=dict)
    header_formats: dict[str, CellFormat] = field(default_factory=dict)
    records_path: str = ""
    parts: tuple[Table, ...] = ()

    def __post_init__(self) -> None:
        if len(self.columns) > MAX_COLUMNS:
            raise DeadpanError(f"{self.path} has over {MAX_COLUMNS:,} columns. Remove those that you do not need.")

    def iter_rows(self) -> Rows:
        """Yield each row's location and its cells by column name."""
        for location, cells in self.read():
            for cell in cells.values():
                if isinstance(cell, str) and len(cell) > MAX_CELL_CHARACTERS:
                    raise location.build_error(
                        f"a cell has over {MAX_CELL_CHARACTERS:,} characters. Shorten or split it."
                    )
            yield location, cells

    @cached_property
    def sample_rows(self) -> list[Cells]:
        """The first rows, from which columns are selected."""
        return [cells for _, cells in islice(self.iter_rows(), SAMPLE_ROW_COUNT)]

    def find_column(self, role: str, name: str | None = None) -> str | None:
        """Return the column or dotted path `name` or, without one, the column with a default name for `role`."""
        name = self.remove_records_path(name)
        return select_column(self.columns, self.get_sample_with(name), role, name, source=str(self.path))

    def require_column(self, role: str, name: str | None = None, exclude: Collection[str] = ()) -> str:
        """Return the column for `role`, or raise `ColumnError`.

        Args:
            role: What the column holds, such as "text" or "label".
            name: The column name or dotted path that the user gave.
            exclude: Columns that have another role, and so are not candidates for the text.
        """
        if role == "text":
            name = self.remove_records_path(name)
            sample = self.get_sample_with(name)
            column = select_text_column(self.columns, sample, name, exclude=exclude, source=str(self.path))
        else:
            match = self.find_column(role, name)
            if match is None:
                raise build_column_error(f"{self.path} has no {role} column. Its columns are", self.columns, role)
            column = match
        for part in self.parts:
            if not part.has_column(column):
                raise DeadpanError(
                    f"{part.path} has no column {column!r}, unlike other files in {self.path}. "
                    "Rename its column, or select the files with a glob pattern."
                )
        return column

    def select_columns(self, name_by_role: Mapping[str, str | None]) -> dict[str, str]:
        """Return the column for each role that has one. The text is required, unless speech can be transcribed.

        Args:
            name_by_role: For "text" and each optional role, the name that the user gave, or None for the default.
        """
        matches = {role: self.find_column(role, name) for role, name in name_by_role.items() if role != "text"}
        other_columns = {role: column for role, column in matches.items() if column is not None}
        if "media" in other_columns:
            text_column = self.find_column("text", name_by_role["text"])
        else:
            text_column = self.require_column("text", name_by_role["text"], exclude=other_columns.values())
        return other_columns if text_column is None else {"text": text_column} | other_columns

    def has_column(self, path: str) -> bool:
        """Return whether `path` is a column or a dotted path into one."""
        return any(is_within(normalise_name(path), normalise_name(column)) for column in self.columns)

    def remove_records_path(self, name: str | None) -> str | None:
        """Convert a path from the root of a JSON document to a path from a row."""
        if name is None or not self.records_path or self.has_column(name):
            return name
        return name.removeprefix(f"{self.records_path}.")

    def get_sample_with(self, path: str | None) -> list[Cells]:
        """Return the sample, extended by the first row that has a value at the dotted `path`."""
        if path is None or path in self.columns or not self.has_column(path):
            return self.sample_rows
        rows_with_value = (cells for _, cells in self.iter_rows() if get_value(cells, path) is not None)
        return [*self.sample_rows, *islice(rows_with_value, 1)]


def require_text(location: RowLocation, cells: Mapping[str, Any], column: str) -> str:
    """Return the text in `column`, and refuse a value that would otherwise be scored as raw JSON."""
    value = get_value(cells, column)
    if isinstance(value, dict | list) and value and join_segments(value) is None:
        first_key = next(iter(value)) if isinstance(value, dict) else 0
        raise location.build_error(
            f"{column!r} holds objects, not text. Name one field as the text column, such as '{column}.{first_key}'."
        )
    return get_text(cells, column)
