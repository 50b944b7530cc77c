"""Reads JSON and JSON Lines files."""

import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from deadpan.data.strings import replace_lone_surrogates
from deadpan.data.tables.formats.json_records import find_records
from deadpan.data.tables.formats.lines import read_lines
from deadpan.data.tables.table import MAX_JSON_DEPTH, MAX_LOADED_BYTES, RowLocation, Rows, Table, warn_once
from deadpan.errors import DeadpanError

# A Twitter archive assigns its JSON to a variable: `window.YTD.tweets.part0 = [...]`.
ASSIGNMENT_PATTERN = re.compile(r"\s*(?:(?:var|let|const) +)?[A-Za-z_$][\w$.]* *= *")


def build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build a dictionary, and refuse duplicate keys, of which `json` would silently keep the last."""
    result = dict(pairs)
    if len(result) < len(pairs):
        raise ValueError("an object has the same key twice")
    return result


DECODER = json.JSONDecoder(object_pairs_hook=build_object)


def exceeds_max_depth(value: Any) -> bool:
    """Return whether `value` has containers nested more than `MAX_JSON_DEPTH` levels deep."""
    containers = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_JSON_DEPTH):
        containers = [
            child
            for container in containers
            for child in (container.values() if isinstance(container, dict) else container)
            if isinstance(child, dict | list)
        ]
        if not containers:
            return False
    return True


def repair_strings(value: Any, path: Path) -> Any:
    """Replace the lone surrogates in every key and string of `value`."""
    source = json.dumps(value, ensure_ascii=False)
    repaired_source = replace_lone_surrogates(source)
    if repaired_source == source:
        return value
    warn_once(f"{path} has escapes such as \\ud83d that are half of an emoji. Each is read as '?'.")
    return json.loads(repaired_source)


def parse_json(source: str, path: Path, line_number: int | None = None) -> Any:
    """Parse a whole document or, if `line_number` is given, one line of a JSON Lines file."""
    location = f"{path}, line {line_number}" if line_number else str(path)
    try:
        value = DECODER.decode(source)
        if source.count("[") + source.count("{") > MAX_JSON_DEPTH and exceeds_max_depth(value):
            raise RecursionError
    except json.JSONDecodeError as error:
        if line_number and source.strip() in ("[", "{"):
            remedy = "If it is one list or object, name it .json."
        elif not line_number and error.msg == "Extra data":
            remedy = "If it has one object per line, name it .jsonl."
        else:
            remedy = "Correct it, or export it again."
        location = f"{path}, line {line_number or error.lineno}, column {error.colno}"
        raise DeadpanError(f"{location} is not valid JSON: {error.msg}. {remedy}") from None
    except RecursionError:
        raise DeadpanError(f"{location} nests over {MAX_JSON_DEPTH} levels deep. Export flat rows.") from None
    except ValueError as error:
        raise DeadpanError(f"{location}: {error}. Correct it, or export it again.") from None
    return repair_strings(value, path) if "\\ud" in source or "\\uD" in source else value


def build_records_table(
    path: Path, read_records: Callable[[], Iterable[tuple[int, Any]]], records_path: str = ""
) -> Table:
    """Build a table from numbered objects or strings. Its columns are the union of the objects' keys."""

    def read_objects() -> Rows:
        for number, record in read_records():
            location = RowLocation(path, number)
            if not isinstance(record, dict | str):
                raise DeadpanError(f'{location} is not an object such as {{"text": "..."}}. Make it one.')
            yield location, record if isinstance(record, dict) else {"text": record}

    blank_cells = dict.fromkeys(key for _, cells in read_objects() for key in cells) or {"text": None}

    def read() -> Rows:
        return ((location, blank_cells | cells) for location, cells in read_objects())

    return Table(path, list(blank_cells), read, records_path=records_path)


def open_json_lines(path: Path, encoding: str, text_column: str | None) -> Table:
    """Open a file with one JSON value per line."""

    def read_records() -> Iterable[tuple[int, Any]]:
        for number, line in enumerate(read_lines(path, encoding), 1):
            if line.strip():
                yield number, parse_json(line, path, number)

    return build_records_table(path, read_records)


def open_json(path: Path, encoding: str, text_column: str | None) -> Table:
    """Open a JSON document, or JSON Lines that was saved as .json."""
    size_error = DeadpanError(f"{path} has over {MAX_LOADED_BYTES:,} bytes. Save it as .jsonl, which has no limit.")
    if path.stat().st_size > MAX_LOADED_BYTES:
        raise size_error
    lines = []
    character_count = 0
    for line in read_lines(path, encoding, MAX_LOADED_BYTES):
        lines.append(line)
        if len(lines) == 2 and all(line.startswith("{") and line.rstrip().endswith("}") for line in lines):
            return open_json_lines(path, encoding, text_column)
        character_count += len(line)
        if character_count > MAX_LOADED_BYTES:  # The file is compressed.
            raise size_error
    source = "".join(lines)
    assignment = ASSIGNMENT_PATTERN.match(source)
    if assignment:
        source = source[assignment.end() :].rstrip().removesuffix(";")
    records_path, records = find_records(parse_json(source, path), path, text_column)
    return build_records_table(path, lambda: enumerate(records, 1), records_path)
