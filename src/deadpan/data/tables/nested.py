"""Reads values from nested cells by dotted path, and joins text that is stored in segments."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from deadpan.data.tables.cells import format_cell, parse_container

MAX_PATH_DEPTH = 8
SEGMENT_TEXT_KEYS = ("text", "plain_text")
SEGMENT_CHILD_KEYS = ("content", "elements", "children")
# An object with one of these keys is a message in a list of messages, not a segment of one text.
AUTHOR_KEYS = frozenset({"author", "author_id", "from", "role", "sender", "sender_name", "speaker", "user", "username"})


def get_value(cells: Any, path: str) -> Any:
    """Return the value at a column name or a dotted path such as `tweet.full_text` or `replies.0.body`.

    A string that holds JSON is parsed when the path leads into it. A missing path gives None.
    """
    if isinstance(cells, Mapping) and path in cells:
        return cells[path]
    container = parse_container(cells)
    if isinstance(container, list):
        container = {str(index): item for index, item in enumerate(container)}
    if not isinstance(container, Mapping):
        return None
    if path in container:
        return container[path]
    for key, value in container.items():  # A key may itself contain dots.
        if path.startswith(f"{key}."):
            return get_value(value, path.removeprefix(f"{key}."))
    return None


def is_within(path: str, parent: str) -> bool:
    """Return whether the dotted `path` is `parent` or one of its descendants."""
    return f"{path}.".startswith(f"{parent}.")


def get_text(cells: Mapping[str, Any], path: str) -> str:
    """Return the text at a column name or a dotted path, with its segments joined."""
    value = get_value(cells, path)
    text = join_segments(parse_container(value))
    return format_cell(value if text is None else text)


def join_segments(segments: Any) -> str | None:
    """Join a list of rich-text segments, as chat exports store a message. Return None for any other value."""
    if not isinstance(segments, list):
        return None
    texts = []
    for segment in segments:
        text = get_segment_text(segment)
        if text is None:
            return None
        texts.append(text)
    # Styled segments include their own spaces. A list of plain strings is a list of lines.
    separator = "\n" if all(isinstance(segment, str) for segment in segments) else ""
    return separator.join(texts)


def get_segment_text(segment: Any) -> str | None:
    """Return the text of one segment, or None if `segment` is not a segment."""
    if isinstance(segment, str):
        return segment
    if not isinstance(segment, dict) or AUTHOR_KEYS & segment.keys():
        return None
    for key in SEGMENT_TEXT_KEYS:
        if isinstance(segment.get(key), str):
            return str(segment[key])
    for key in SEGMENT_CHILD_KEYS:
        block_text = join_segments(segment.get(key))
        if block_text is not None:
            return f"{block_text}\n"
    has_text = any(isinstance(value, str) and " " in value for value in segment.values())
    return " " if "type" in segment and not has_text else None  # An image, an emoji or a line break.


def collect_leaf_values(columns: Sequence[str], rows: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """Map the path of each scalar or segmented text in `rows` to its non-blank values.

    A list of objects is represented by its first item, under the path component `0`.
    """
    return {
        path: values
        for column in columns
        for path, values in iter_leaves(column, [row.get(column) for row in rows], depth=1)
    }


def iter_leaves(path: str, values: list[Any], depth: int) -> Iterator[tuple[str, list[Any]]]:
    """Yield `(path, values)` for each leaf at or below `path`."""
    values = [value for value in values if isinstance(value, dict | list) or format_cell(value).strip()]
    containers = list(map(parse_container, values))
    if all(isinstance(container, dict | list) for container in containers):  # One pasted JSON text is still a text.
        values = containers

    leaf_values = []
    values_by_key = defaultdict(list)
    for value in values:
        if isinstance(value, dict):
            for key, child in value.items():
                values_by_key[key].append(child)
        elif isinstance(value, list) and join_segments(value) is None:
            values_by_key[0].append(value[0])
        elif value != []:
            leaf_values.append(value)

    if leaf_values or not values_by_key:
        yield path, leaf_values
    if depth < MAX_PATH_DEPTH:
        for key, children in values_by_key.items():
            yield from iter_leaves(f"{path}.{key}", children, depth + 1)
