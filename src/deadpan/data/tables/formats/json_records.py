"""Locates the records in a JSON document."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from deadpan.data.tables.columns import deduplicate_names, find_matching_columns
from deadpan.data.tables.nested import collect_leaf_values, get_value
from deadpan.data.tables.selection import build_column_error, find_text_candidates
from deadpan.data.tables.table import SAMPLE_ROW_COUNT
from deadpan.errors import DeadpanError

type Document = dict[str, Any]


def find_records(document: Any, path: Path, text_column: str | None) -> tuple[str, list[Any]]:
    """Return the dotted path of the document's records, which is empty at the root, and the records."""
    if isinstance(document, list):
        return "", document
    if isinstance(document, dict):
        for convert in (convert_columns, convert_split_frame, convert_single_record, convert_keyed_texts):
            records = convert(document, text_column)
            if records is not None:
                return "", records
        lists_by_path = dict(iter_lists(document))
        records_path = select_list(lists_by_path, path, text_column)
        if records_path is not None:
            return records_path, lists_by_path[records_path]
        if document and all(isinstance(value, dict) for value in document.values()):
            return "", convert_keyed_records(document)
    raise DeadpanError(f'{path}: cannot tell where the rows are. Save them as a list: [{{"text": "..."}}, ...].')


def is_record_list(value: Any) -> bool:
    """Return whether `value` is a list that starts with an object."""
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def convert_columns(document: Document, text_column: str | None) -> list[Any] | None:
    """Convert `{"text": [...], "id": [...]}`, or the same with objects keyed by index as pandas writes it."""
    matches = find_matching_columns(document, "text", text_column)
    if not matches:
        return None
    texts = document[matches[0]]
    columns = list(document.values())
    if all(isinstance(column, list) for column in columns) and not is_record_list(texts):
        if all(len(column) == len(texts) for column in columns):
            return [dict(zip(document, cells, strict=True)) for cells in zip(*columns, strict=True)]
    elif all(isinstance(column, dict) for column in columns):
        has_same_keys = all(column.keys() == texts.keys() for column in columns)
        if has_same_keys and not any(map(is_record_list, texts.values())):
            return [{name: column[key] for name, column in document.items()} for key in texts]
    return None


def convert_split_frame(document: Document, text_column: str | None) -> list[Any] | None:
    """Convert `{"columns": [...], "data": [[...], ...]}`, which is pandas' "split" orientation."""
    names, rows = document.get("columns"), document.get("data")
    if not isinstance(names, list) or not isinstance(rows, list):
        return None
    if not all(isinstance(row, list) and len(row) == len(names) for row in rows):
        return None
    return [dict(zip(deduplicate_names(map(str, names)), row, strict=True)) for row in rows]


def convert_single_record(document: Document, text_column: str | None) -> list[Any] | None:
    """Convert an object that has a text, and no list of other texts."""
    matches = find_matching_columns(document, "text", text_column)
    if not matches or isinstance(document[matches[0]], list | dict):
        return None
    if any(is_record_list(values) for _, values in iter_lists(document)):
        return None
    return [document]


def convert_keyed_texts(document: Document, text_column: str | None) -> list[Any] | None:
    """Convert `{"id1": {"text": ...}, "id2": {"text": ...}}`, whose records may contain lists of their own."""
    if not document or not all(isinstance(record, dict) for record in document.values()):
        return None
    first_record = next(iter(document.values()))
    matches = find_matching_columns(first_record, "text", text_column)
    if not matches:
        return None
    text = first_record[matches[0]]
    return None if isinstance(text, list) and len(document) == 1 else convert_keyed_records(document)


def convert_keyed_records(document: Document) -> list[Any]:
    """Convert an object of records to a list, with each key in the column `id`, or `key` if that is taken."""
    return [{"key" if "id" in record else "id": key} | record for key, record in document.items()]


def iter_lists(document: Document, prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """Yield `(dotted_path, list)` for each list that is reachable through objects."""
    for key, value in document.items():
        if isinstance(value, list):
            yield prefix + key, value
        elif isinstance(value, dict):
            yield from iter_lists(value, f"{prefix}{key}.")


def select_list(lists_by_path: dict[str, list[Any]], path: Path, text_column: str | None) -> str | None:
    """Return the path of the only list whose records have a text column, or else of the only top-level list."""
    text_paths_by_list = {}
    for list_path, values in lists_by_path.items():
        if not is_record_list(values):
            continue
        if text_column is not None and text_column.startswith(f"{list_path}."):
            return list_path
        text_paths = find_text_paths(values[:SAMPLE_ROW_COUNT], text_column)
        if text_paths:
            text_paths_by_list[list_path] = text_paths
    if len(text_paths_by_list) > 1:
        candidates = [f"{list_path}.{name}" for list_path, names in text_paths_by_list.items() for name in names]
        raise build_column_error(f"{path}: the text column could be", candidates, "text", separator=" or ")
    if text_paths_by_list:
        return next(iter(text_paths_by_list))
    top_level_paths = [list_path for list_path in lists_by_path if "." not in list_path]
    record_paths = [list_path for list_path in top_level_paths if is_record_list(lists_by_path[list_path])]
    remaining_paths = record_paths or top_level_paths
    return remaining_paths[0] if len(remaining_paths) == 1 else None


def find_text_paths(values: list[Any], text_column: str | None) -> list[str]:
    """Return the paths within a sample of records that may hold the text."""
    records = [record for record in values if isinstance(record, dict)]
    columns = list(dict.fromkeys(key for record in records for key in record))
    if text_column is None:
        return find_text_candidates(collect_leaf_values(columns, records))
    if any(get_value(record, text_column) is not None for record in records):
        return [text_column]
    return find_matching_columns(columns, "text", text_column)
