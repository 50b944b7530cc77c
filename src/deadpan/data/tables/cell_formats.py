"""Carries the formats of worksheet cells from the reader to the writers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self


@dataclass(frozen=True, eq=False)
class CellStyle:
    """A number format and openpyxl's style objects. Cells of one style share an instance."""

    number_format: str
    font: Any
    fill: Any
    border: Any
    alignment: Any


class CellFormat(NamedTuple):
    """What a worksheet cell has besides its value. Only a header cell has a `column_width`."""

    style: CellStyle | None = None
    hyperlink: str | None = None
    column_width: float | None = None


class FormattedCells(dict[str, Any]):
    """A worksheet row: values by column name, with their formats in `formats`."""

    def __init__(self, values: Mapping[str, Any], formats: Mapping[str, CellFormat]) -> None:
        super().__init__(values)
        self.formats = formats

    def __or__(self, other: Mapping[str, Any]) -> Self:  # type: ignore[override]
        return type(self)({**self, **other}, self.formats)


def get_cell_formats(cells: Mapping[str, Any]) -> Mapping[str, CellFormat]:
    """Return the formats of a row by column name. Only a row from a worksheet has any."""
    return cells.formats if isinstance(cells, FormattedCells) else {}
