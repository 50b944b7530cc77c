"""Streams the values and formats of one worksheet.

openpyxl's public read-only interface pads every gap between cells, drops hyperlinks, and returns either formulas or
their results. This module therefore uses the parser beneath it.
"""

import re
from collections.abc import Iterator
from copy import copy
from datetime import datetime, time
from functools import cached_property
from typing import Any

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.styles.numbers import is_datetime
from openpyxl.utils.cell import get_column_letter, range_boundaries
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from deadpan.data.strings import replace_lone_surrogates
from deadpan.data.tables.cell_formats import CellFormat, CellStyle

# How a workbook stores what XML cannot: control characters, surrogates, and the underscore of a literal escape.
ESCAPE_PATTERN = re.compile(r"_x(00[01][0-9A-F]|005F|D[89A-F][0-9A-F]{2}|FFF[EF])_")
HYPERLINK_FORMULA_PATTERN = re.compile(r'HYPERLINK\("(https?://[^"]+)"\s*[,)]', re.IGNORECASE)
MAX_COLUMN_GAP = 1000


class CellParser(WorkSheetParser):
    """Parses a formula as its saved result, and keeps its source under the key `formula`."""

    def parse_cell(self, element: Any) -> dict[str, Any]:
        cell: dict[str, Any] = super().parse_cell(element)
        cell["formula"] = element.findtext(FORMULA_TAG) or ""
        # A formula without a result is a text such as "=)" that a script stored as a formula.
        if cell["formula"] and cell["value"] is None and cell["data_type"] == "n":
            cell["value"] = f"={cell['formula']}"
        return cell


class WorksheetReader:
    """Reads an openpyxl read-only worksheet in time proportional to its stored cells."""

    def __init__(self, sheet: Any) -> None:
        self.sheet = sheet
        self.styles: dict[int, CellStyle] = {}
        self.column_dimensions: list[dict[str, str]] = []
        self.parsed_hyperlinks: list[Any] = []

    def iter_cells(self) -> Iterator[tuple[int, list[dict[str, Any]]]]:
        """Yield the number and the parsed cells of each stored row."""
        book = self.sheet.parent
        with self.sheet._get_source() as source:
            parser = CellParser(
                source, self.sheet._shared_strings, True, book.epoch, book._date_formats, book._timedelta_formats
            )
            for number, cells in parser.parse():
                parser.row_dimensions.clear()
                self.column_dimensions = list(parser.column_dimensions.values())
                yield number, cells
            self.parsed_hyperlinks = parser.hyperlinks.hyperlink

    def get_values(self, number: int, cells: list[dict[str, Any]]) -> list[Any]:
        """Return a row's values by column index, up to its last non-empty cell."""
        values: list[Any] = []
        for cell in sorted(cells, key=lambda cell: cell["column"]):
            if cell["value"] is None or cell["value"] == "":
                continue
            gap = cell["column"] - len(values) - 1
            if gap > MAX_COLUMN_GAP and len(values) < MAX_COLUMN_GAP:
                raise ValueError(f"cell {get_column_letter(cell['column'])}{number} is far outside the table")
            values += [None] * gap
            values.append(self.convert_value(cell))
        return values

    def convert_value(self, cell: dict[str, Any]) -> Any:
        """Unescape a string, and convert a midnight that is displayed without its time to a date."""
        value = cell["value"]
        if isinstance(value, str):
            return unescape_text(value)
        if isinstance(value, datetime) and value.time() == time():
            number_format = self.get_style(cell["style_id"]).number_format
            if is_datetime(number_format.lower()) == "date":
                return value.date()
        return value

    def get_formats(self, number: int, cells: list[dict[str, Any]], columns: list[str]) -> dict[str, CellFormat]:
        """Return the formats of a row's styled or linked cells, by their names in `columns`."""
        formats = {}
        for cell in cells:
            formula_link = HYPERLINK_FORMULA_PATTERN.match(cell["formula"])
            hyperlink = formula_link[1] if formula_link else self.hyperlinks.get((number, cell["column"]))
            if (cell["style_id"] or hyperlink) and cell["column"] <= len(columns):
                formats[columns[cell["column"] - 1]] = CellFormat(self.get_style(cell["style_id"]), hyperlink)
        return formats

    def get_style(self, style_id: int) -> CellStyle:
        """Return the shared style object for `style_id`."""
        if style_id not in self.styles:
            cell = ReadOnlyCell(self.sheet, 1, 1, None, style_id=style_id or 0)
            parts = map(copy, (cell.font, cell.fill, cell.border, cell.alignment))
            self.styles[style_id] = CellStyle(cell.number_format, *parts)
        return self.styles[style_id]

    def get_column_width(self, index: int) -> float | None:
        """Return the width of the column at `index`. Widths are known once a row has been read."""
        for dimension in self.column_dimensions:
            if int(dimension["min"]) <= index + 1 <= int(dimension["max"]) and "width" in dimension:
                return float(dimension["width"])
        return None

    @cached_property
    def hyperlinks(self) -> dict[tuple[int, int], str]:
        """External links by `(row, column)`. They are stored after the last row, so finding them takes a full pass."""
        archive = self.sheet.parent._archive
        relationships_path = get_rels_path(self.sheet._worksheet_path)
        if relationships_path not in archive.namelist():
            return {}
        relationships = get_dependents(archive, relationships_path)
        targets = {link.Id: link.Target for link in relationships if link.Type.endswith("/hyperlink")}
        if not targets:
            return {}
        last_row = max((number for number, _ in self.iter_cells()), default=0)
        hyperlinks: dict[tuple[int, int], str] = {}
        for link in self.parsed_hyperlinks:
            if link.id in targets:
                column, first_row, _, end_row = range_boundaries(link.ref)
                target = targets[link.id] + (f"#{link.location}" if link.location else "")
                hyperlinks |= {(row, column): target for row in range(first_row, min(end_row, last_row) + 1)}
        return hyperlinks


def unescape_text(text: str) -> str:
    """Decode the `_xHHHH_` escapes of a cell, and combine surrogate pairs."""
    if "_x" not in text:
        return text
    code_units = ESCAPE_PATTERN.sub(lambda match: chr(int(match[1], 16)), text)
    return replace_lone_surrogates(code_units.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass"))
