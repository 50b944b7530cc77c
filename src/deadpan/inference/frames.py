"""Reads texts and contexts from a pandas DataFrame, and converts verdicts to one."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from deadpan.data.conversations import build_contexts
from deadpan.data.tables.cells import format_cell
from deadpan.data.tables.columns import find_matching_columns
from deadpan.data.tables.nested import get_text, get_value
from deadpan.data.tables.selection import select_column, select_text_column
from deadpan.data.trace import Verdict
from deadpan.errors import DeadpanError
from deadpan.inference.inputs import convert_to_list
from deadpan.inference.verdict_columns import VERDICT_COLUMNS, get_verdict_cells

SAMPLE_ROW_COUNT = 200
PANDAS_DTYPES = {float: "float64", bool: "boolean", str: "str"}


class FrameRow(NamedTuple):
    """The uncleaned inputs of one example."""

    text: str
    context: Any
    extras: dict[str, str]


def read_frame(
    frame: pd.DataFrame,
    text_column: str | None = None,
    *,
    context_column: str | None = None,
    conversation_column: str | None = None,
    order_column: str | None = None,
    extra_columns: Sequence[str] = (),
) -> list[FrameRow]:
    """Return the inputs of each row. The arguments are those of `Detector.detect_frame`.

    Args:
        extra_columns: The columns to copy to `extras`, where they exist.
    """
    if order_column is not None and conversation_column is None:
        raise DeadpanError("order_column requires conversation_column.")
    if context_column is not None and conversation_column is not None:
        raise DeadpanError("Pass either context_column or conversation_column, not both.")
    columns = [str(column) for column in frame.columns]
    if len(set(columns)) < len(columns):
        duplicates = sorted({column for column in columns if columns.count(column) > 1})
        raise DeadpanError(f"The frame has duplicate column names: {duplicates}. Rename them.")
    column_values = [convert_to_list(values, "frame") for _, values in frame.items()]
    rows = [dict(zip(columns, values, strict=True)) for values in zip(*column_values, strict=True)]
    sample_rows = rows[:SAMPLE_ROW_COUNT]

    def read_column(role: str, name: str | None) -> list[Any]:
        path = select_column(columns, sample_rows, role, name, source="The frame", option=f"{role}_column=")
        return [None if path is None else get_value(row, path) for row in rows]

    text_name = None if text_column is None else str(text_column)
    text_path = select_text_column(columns, sample_rows, text_name, source="The frame", option="text_column=")
    texts = [get_text(row, text_path) for row in rows]
    if conversation_column is None:
        contexts = read_column("context", context_column)
    else:
        order_values = None if order_column is None else read_column("order", order_column)
        contexts = build_contexts(texts, read_column("conversation", conversation_column), order_values)
    extra_paths = {name: column for name in extra_columns for column in find_matching_columns(columns, name, name)}
    return [
        FrameRow(text, context, {name: format_cell(row[column]) for name, column in extra_paths.items()})
        for text, context, row in zip(texts, contexts, rows, strict=True)
    ]


def build_verdict_frame(verdicts: Sequence[Verdict], index: pd.Index) -> pd.DataFrame:
    """Return one row for each verdict, with the columns that `deadpan detect` adds to a file."""
    frame = pd.DataFrame(list(map(get_verdict_cells, verdicts)), columns=list(VERDICT_COLUMNS), index=index)
    return frame.astype({name: PANDAS_DTYPES[column_type] for name, column_type in VERDICT_COLUMNS.items()})
