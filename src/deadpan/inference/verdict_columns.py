"""The columns that a verdict adds to a table."""

from collections.abc import Iterable
from typing import Any

from deadpan.data.tables.columns import normalise_name
from deadpan.data.trace import Verdict

VERDICT_COLUMNS: dict[str, type] = {
    "probability": float,
    "sarcastic": bool,
    "reason": str,
    "error": str,
    "sentence": str,
    "sentiment": str,
    "language": str,
    "warning": str,
}
INTERPRETATION_COLUMNS: dict[str, type] = {"meaning": str, "target": str, "kind": str}
PROBABILITY_DECIMALS = 6


def get_verdict_columns(interprets: bool) -> dict[str, type]:
    """Return the type of each output column. If `interprets` is true, the columns include the interpretation."""
    return VERDICT_COLUMNS | INTERPRETATION_COLUMNS if interprets else VERDICT_COLUMNS


def get_verdict_cells(verdict: Verdict, columns: Iterable[str] = VERDICT_COLUMNS) -> dict[str, Any]:
    """Return the verdict's value for each of `columns`. An empty string becomes None."""
    values = {name: getattr(verdict, name) for name in columns}
    if verdict.probability is not None:
        values["probability"] = round(verdict.probability, PROBABILITY_DECIMALS)
    return {name: None if value == "" else value for name, value in values.items()}


def get_unique_column_name(name: str, columns: Iterable[str]) -> str:
    """Prefix `name` with "deadpan_" until it differs from all of `columns`."""
    existing_names = set(map(normalise_name, columns))
    while normalise_name(name) in existing_names:
        name = f"deadpan_{name}"
    return name
