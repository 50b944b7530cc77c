"""Names the cells of numbered rows, as CSV files and worksheets hold them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from deadpan.data.tables.cells import format_cell
from deadpan.data.tables.columns import deduplicate_names
from deadpan.data.tables.formats.headers import HeaderCandidate, TextRows, find_survey_header_rows, get_row_width
from deadpan.data.tables.table import Cells, RowLocation, warn_once

type Grid = Iterator[tuple[int, Sequence[Any]]]

HEADER_SAMPLE_SIZE = 60
CODE_FENCE = "```"


def sample_grid(grid: Iterable[tuple[int, Sequence[Any]]]) -> TextRows:
    """Return the first non-blank rows, with their cells as strings."""
    rows = ((number, list(map(format_cell, cells))) for number, cells in grid)
    return list(islice(((number, cells) for number, cells in rows if get_row_width(cells)), HEADER_SAMPLE_SIZE))


def warn_about_missing_header(path: Path) -> None:
    """Warn that a file which usually has a header is read as one column of texts."""
    warn_once(f"{path}: no header found, so each row is a text. If there is a header, name it as the text column.")


@dataclass(frozen=True)
class GridLayout:
    """The column names of a grid, and the number of its first data row."""

    columns: list[str]
    first_number: int = 1

    def build_cells(self, location: RowLocation, values: Sequence[Any], blank: str | None) -> Cells | None:
        """Return a row's values by column, padded with `blank`, or None if the row is not data."""
        column_count = len(self.columns)
        if location.number < self.first_number or is_blank_row(values, column_count):
            return None
        if self.first_number > 2 and values == [CODE_FENCE]:  # The opening fence was skipped as a title.
            return None
        if column_count > 1 and values == self.columns:
            warn_once(f"{location.path}: the header is repeated further down. The copies are skipped.")
            return None
        if len(values) > column_count:
            width = get_row_width(list(map(format_cell, values)))
            if width > column_count:
                raise location.build_error(
                    f"it has {width} cells, but the table has {column_count} column(s). "
                    "Quote cells that contain the separator, and name every column."
                )
        padding = [blank] * (column_count - len(values))
        return dict(zip(self.columns, [*values, *padding], strict=False))


def find_layout(path: Path, sample: TextRows, header: HeaderCandidate | None) -> GridLayout:
    """Return the layout below `header`, and warn about skipped rows. Without a header, there is one column of texts."""
    if header is None:
        return GridLayout(["text"])
    title_count = sum(number < header.number for number, _ in sample)
    if title_count:
        warn_once(
            f"{path}: row {header.number} is the header, so {title_count} row(s) above it are skipped as a title."
        )
    survey_rows = find_survey_header_rows(sample, header)
    if survey_rows:
        warn_once(f"{path}: {len(survey_rows)} row(s) below the header are skipped as a survey's extra header rows.")
    return GridLayout(deduplicate_names(header.names), max([header.number, *survey_rows]) + 1)


def is_blank_row(cells: Sequence[Any], column_count: int) -> bool:
    """Return whether a row has no value. In a single column, `""` is a row whose text is empty."""
    if column_count == 1 and cells == [""]:
        return False
    return not any(format_cell(cell).strip() for cell in cells)
