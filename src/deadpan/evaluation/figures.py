"""Define the tables and charts that the report's sections yield."""

import re
from dataclasses import dataclass, field
from typing import Any

from deadpan.evaluation.metrics import Point
from deadpan.evaluation.statistics import Interval


@dataclass(frozen=True)
class Figure:
    """A table or a chart. Exported figures are pushed to the DVC remote, so they must not quote a row's text.

    Args:
        title: The caption, from which the file name is derived.
        note: An explanation, shown below the figure.
    """

    title: str
    note: str = field(default="", kw_only=True)

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing to show."""
        return False

    @property
    def slug(self) -> str:
        """The file name without its extension."""
        return "-".join(re.findall(r"[\w-]+", self.title)).lower()


@dataclass(frozen=True)
class Table(Figure):
    """A table.

    Args:
        rows: One dictionary for each row. A cell is a string, a number, an interval or None.
        quotes_rows: Whether cells quote the rows' text. Such a table is exported only to the private directory.
    """

    rows: list[dict[str, Any]]
    quotes_rows: bool = False

    @property
    def is_empty(self) -> bool:
        return not self.rows

    @property
    def columns(self) -> list[str]:
        """The names of the columns that have at least one value."""
        names = dict.fromkeys(name for row in self.rows for name in row)
        return [name for name in names if any(row.get(name) is not None for row in self.rows)]

    def is_text_column(self, column: str) -> bool:
        """Return whether `column` has a string, and so is aligned left."""
        return any(isinstance(row.get(column), str) for row in self.rows)


@dataclass(frozen=True)
class BarChart(Figure):
    """Horizontal bars from zero, with one bar for each series in each category.

    Args:
        x_label: The title of the value axis.
        series: The values by series name, then by category. A single series has no legend.
    """

    x_label: str
    series: dict[str, dict[str, float]]

    @property
    def is_empty(self) -> bool:
        return not any(self.series.values())


@dataclass(frozen=True)
class IntervalChart(Figure):
    """Macro-F1 scores as points within their intervals.

    Args:
        series: `(score, interval)` by series name, then by category. A single series has no legend.
    """

    series: dict[str, dict[str, tuple[float, Interval]]]

    @property
    def is_empty(self) -> bool:
        return not any(self.series.values())


@dataclass(frozen=True)
class LineChart(Figure):
    """One line for each series. A series of one point is drawn as a marker.

    Args:
        x_label: The title of the horizontal axis.
        y_label: The title of the vertical axis.
        series: The points by series name.
        unit_axes: Whether both axes run from 0 to 1.
        reference_line: The ends of a dashed line, such as the result of chance.
    """

    x_label: str
    y_label: str
    series: dict[str, list[Point]]
    unit_axes: bool = False
    reference_line: tuple[Point, Point] | None = None

    @property
    def is_empty(self) -> bool:
        return not self.series


def format_value(cell: Any) -> str:
    """Format a table cell. Numbers get three decimals, or four where three would print a p-value as zero."""
    if isinstance(cell, tuple):
        return f"[{', '.join(map(format_value, cell))}]"
    if isinstance(cell, float):
        return f"{cell:.4f}" if 5e-5 < abs(cell) < 5e-4 else f"{cell:z.3f}"
    return "" if cell is None else str(cell)
