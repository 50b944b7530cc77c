"""Converts cell values of any file format to strings, labels, turns and times."""

import ast
import json
import warnings
from contextlib import suppress
from typing import Any

from deadpan.data.example import Turn, normalise_text
from deadpan.data.strings import replace_lone_surrogates
from deadpan.data.tables.columns import normalise_name

SARCASM_WORDS = ("sarcastic", "sarcasm", "ironic", "irony")
POSITIVE_LABELS = ("yes", "y", "true", "t", "sarc", *SARCASM_WORDS)
NEGATIVE_LABELS = (
    *("no", "n", "false", "f", "sincere", "literal", "notsarc", "nonsarcastic"),
    *(f"{negation} {word}" for negation in ("not", "non", "no") for word in SARCASM_WORDS),
)
LABEL_BY_NAME = dict.fromkeys(POSITIVE_LABELS, True) | dict.fromkeys(NEGATIVE_LABELS, False)
LABEL_BY_NUMBER = {0.0: False, 1.0: True}
CONTAINER_PREFIXES = ('["', "['", "[{", "[]", "[\n", "[ ", "{")


def format_cell(cell: Any) -> str:
    """Convert a cell to a valid Unicode string. None and NaN become the empty string, and containers become JSON."""
    if isinstance(cell, str):
        return replace_lone_surrogates(cell)
    if cell is None or cell != cell:  # Only NaN and NaT differ from themselves.
        return ""
    if isinstance(cell, bool | list | dict):
        return replace_lone_surrogates(json.dumps(cell, ensure_ascii=False, default=format_cell))
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return str(cell)


def parse_container(cell: Any) -> Any:
    """Parse a string that holds a list or dictionary, as JSON or as pandas writes it. Return other cells unchanged."""
    if not isinstance(cell, str) or not cell.startswith(CONTAINER_PREFIXES):
        return cell
    with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                container = parse(cell)
                if isinstance(container, list | dict):
                    return container
    return cell


def parse_label(cell: Any) -> bool | None:
    """Parse a sarcasm label. Return None for an unknown value, such as 2 or -1."""
    text = format_cell(cell).strip()
    try:
        return LABEL_BY_NUMBER.get(float(text.replace(",", ".")))
    except ValueError:
        return LABEL_BY_NAME.get(normalise_name(text))


def split_turns(cell: Any) -> list[Any]:
    """Split a context cell into uncleaned turns, each a string or a dictionary with `text` and `speaker`.

    The cell is a list, a serialised list, or a text with one turn per line.
    """
    turns = cell.tolist() if hasattr(cell, "tolist") else parse_container(cell)  # pandas stores lists as arrays.
    if not isinstance(turns, list | tuple):
        return format_cell(cell).splitlines()
    return list(map(format_turn, turns))


def format_turn(value: Any) -> str | dict[str, Any]:
    """Convert one item of a context list to a string, or to a dictionary with `text` and `speaker`."""
    if isinstance(value, dict) and "text" in value:
        speaker = normalise_text(format_cell(value.get("speaker")))
        return {"text": format_cell(value["text"]), "speaker": speaker or None}
    return format_cell(value)


def parse_turns(cell: Any) -> tuple[Turn, ...]:
    """Parse a context cell into its non-empty turns, without cleaning them."""
    turns = (Turn(text=turn) if isinstance(turn, str) else Turn(**turn) for turn in split_turns(cell))
    return tuple(turn for turn in turns if turn.text)


def parse_seconds(cell: Any) -> float:
    """Parse a time such as 83.5, 1:23.5 or 0:01:23.5 as seconds."""
    seconds = 0.0
    for field in format_cell(cell).split(":"):
        seconds = seconds * 60 + float(field)
    return seconds
