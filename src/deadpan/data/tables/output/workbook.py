"""Writes Excel workbooks."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from datetime import date, time, timedelta
from pathlib import Path
from typing import Any

from deadpan.data.tables.cell_formats import CellFormat, CellStyle, FormattedCells, get_cell_formats
from deadpan.data.tables.cells import format_cell
from deadpan.data.tables.output.schema import Batch, OutputSchema, WriteBatch
from deadpan.errors import DeadpanError

MAX_SHEET_ROWS = 1_048_576
MAX_SHEET_CELL_CHARACTERS = 32_767
MAX_EXACT_INTEGER = 10**15 - 1
# Characters that XML cannot hold, and an underscore that would start an `_xHHHH_` escape.
NEEDS_ESCAPE_PATTERN = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


@contextmanager
def open_workbook_writer(path: Path, schema: OutputSchema) -> Iterator[WriteBatch]:
    """Open a workbook with one worksheet for writing, and write its header."""
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    writer = WorksheetWriter(book.create_sheet("deadpan"), schema)
    try:
        writer.write_header()
        yield writer.write_batch
    finally:
        book.save(path)  # Saving also deletes openpyxl's temporary file.


class WorksheetWriter:
    """Appends rows to a write-only worksheet, with the formats that they were read with."""

    def __init__(self, sheet: Any, schema: OutputSchema) -> None:
        self.sheet = sheet
        self.schema = schema
        self.row_count = 0
        self.registered_styles: dict[CellStyle, Any] = {}

    def write_header(self) -> None:
        """Set the column widths, and write the column names."""
        from openpyxl.utils import get_column_letter

        for position, column in enumerate(self.schema.columns, 1):
            width = self.schema.header_formats.get(column, CellFormat()).column_width
            if width:
                self.sheet.column_dimensions[get_column_letter(position)].width = width
        names = {column: column for column in self.schema.columns}
        self.write_batch([FormattedCells(names, self.schema.header_formats)])

    def write_batch(self, rows: Batch) -> None:
        """Append `rows`, and refuse to exceed a worksheet's limits."""
        for cells in rows:
            self.row_count += 1
            if self.row_count > MAX_SHEET_ROWS:
                raise DeadpanError(f"A worksheet holds at most {MAX_SHEET_ROWS:,} rows. Write CSV or Parquet instead.")
            formats = get_cell_formats(cells)
            self.sheet.append([self.build_cell(cells.get(name), formats.get(name)) for name in self.schema.columns])

    def build_cell(self, value: Any, cell_format: CellFormat | None) -> Any:
        """Build a cell. A value that Excel cannot store exactly is stored as text, and never as a formula."""
        from openpyxl.cell import WriteOnlyCell

        if value is None and cell_format is None:
            return None
        if value is None or is_native_value(value):
            cell = WriteOnlyCell(self.sheet, value)
        else:
            text = NEEDS_ESCAPE_PATTERN.sub(lambda match: f"_x{ord(match[0]):04X}_", format_cell(value))
            if len(text) > MAX_SHEET_CELL_CHARACTERS:
                raise DeadpanError(
                    f"Row {self.row_count} has a cell over Excel's {MAX_SHEET_CELL_CHARACTERS:,} characters. "
                    "Write CSV instead."
                )
            cell = WriteOnlyCell(self.sheet, text)
            cell.data_type = "s"
        if cell_format and cell_format.style:
            self.apply_style(cell, cell_format.style)
        if cell_format and cell_format.hyperlink and value is not None:
            cell.hyperlink = cell_format.hyperlink
        return cell

    def apply_style(self, cell: Any, style: CellStyle) -> None:
        """Style `cell`. Registering a style with the workbook is slow, so its indices are reused."""
        if style in self.registered_styles:
            cell._style = copy(self.registered_styles[style])
            return
        cell.number_format = style.number_format
        cell.font = style.font
        cell.fill = style.fill
        cell.border = style.border
        cell.alignment = style.alignment
        self.registered_styles[style] = copy(cell._style)


def is_native_value(value: Any) -> bool:
    """Return whether Excel stores `value` exactly. It keeps 15 digits, and no time zone."""
    if isinstance(value, int):
        return abs(value) <= MAX_EXACT_INTEGER
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, date | time | timedelta) and getattr(value, "tzinfo", None) is None
