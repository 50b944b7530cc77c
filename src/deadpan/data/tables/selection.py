"""Selects the column for a role, from the column names and a sample of rows."""

import re
from collections.abc import Collection, Mapping, Sequence
from statistics import fmean
from typing import Any

from deadpan.data.tables.cells import format_cell
from deadpan.data.tables.columns import (
    DUPLICATE_SUFFIX_PATTERN,
    TEXT_COLUMN_NAMES,
    WEAK_TEXT_COLUMN_NAMES,
    find_matching_columns,
    normalise_name,
)
from deadpan.data.tables.nested import collect_leaf_values, get_value, is_within
from deadpan.errors import DeadpanError

type SampleRows = Sequence[Mapping[str, Any]]

MAX_LISTED_COLUMNS = 30
MAX_INSPECTED_CHARACTERS = 500
# A column whose name ends in one of these words may hold prose, but describes the text or its author.
METADATA_WORDS = frozenset(
    {
        *("address", "agent", "author", "bio", "category", "context", "explanation", "link", "location", "name"),
        *("product", "rationale", "rephrase", "source", "subject", "summary", "tags", "title", "topic", "url"),
    }
)
METADATA_OBJECTS = frozenset({"author", "channel", "owner", "place", "profile", "sender", "subject", "title", "user"})
GENERATED_COLUMNS = frozenset({"reason", "error", "sentence", "warning"})  # As `deadpan detect` writes them.
CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")
# Scripts without spaces count one word for every two characters.
WORD_PATTERN = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{1,2}|(?<!\S)\W?[^\W\d_]\S*")
SENTENCE_ENDINGS = tuple(".!?…。！？")


class ColumnError(DeadpanError):
    """A column is missing or ambiguous. `candidates` lists the names or dotted paths to choose from."""

    def __init__(self, message: str, candidates: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.candidates = list(candidates)


def select_column(
    columns: Sequence[str],
    rows: SampleRows,
    role: str,
    name: str | None = None,
    *,
    source: str = "The table",
    option: str | None = None,
) -> str | None:
    """Return the column called `name` or, without a name, the column with a default name for `role`, if any.

    Args:
        columns: The names of the table's columns.
        rows: A sample of rows, in which dotted paths are looked up.
        role: What the column holds, such as "label" or "context".
        name: The column name or dotted path that the user gave.
        source: What error messages call the table.
        option: How error messages tell the user to name a column. The default is the CLI option and source setting.

    Raises:
        ColumnError: `name` matches no column, or several columns match.
    """
    if name in columns:
        return name
    matches = find_matching_columns(columns, role, name)
    if not matches and name is not None:
        if any(get_value(row, name) is not None for row in rows):
            return name
        paths = list(collect_leaf_values(columns, rows))
        matches = find_matching_columns(paths, role, name)
        if not matches:
            raise build_column_error(f"{source} has no column {name!r}. Its columns are", paths, role, option)
    if len(matches) > 1:
        raise build_column_error(f"{source}: the {role} column could be", matches, role, option, separator=" or ")
    return matches[0] if matches else None


def select_text_column(
    columns: Sequence[str],
    rows: SampleRows,
    name: str | None = None,
    *,
    exclude: Collection[str] = (),
    source: str = "The table",
    option: str | None = None,
) -> str:
    """Return the name or dotted path of the text column. The arguments are those of `select_column`.

    Without `name`, a column called "text" is selected, or else the only column whose name or values suggest text
    and that is not in `exclude`.

    Raises:
        ColumnError: No column or more than one is plausible, or the named column holds objects.
    """
    values_by_path = collect_leaf_values(columns, rows)
    if name is not None or find_matching_columns(values_by_path, "text", "text"):
        column = select_column(columns, rows, "text", name, source=source, option=option)
        child_paths = [path for path in values_by_path if path.startswith(f"{column}.")]
        if child_paths and column in columns and column not in values_by_path:
            problem = f"{source}: column {column!r} holds objects, not text. Its fields are"
            raise build_column_error(problem, child_paths, "text", option)
        return str(column)
    if len(columns) == 1 and list(values_by_path) == list(columns):
        return columns[0]

    candidates = [
        path for path in find_text_candidates(values_by_path) if not any(is_within(path, other) for other in exclude)
    ]
    if len(candidates) > 1:
        raise build_column_error(f"{source}: the text column could be", candidates, "text", option, separator=" or ")
    if candidates and is_safe_default(candidates[0], values_by_path):
        return candidates[0]
    paths = list(dict.fromkeys([*candidates, *values_by_path]))
    hint = " If its first row is data, add a header row." if any(map(is_number, columns)) else ""
    raise build_column_error(f"{source} has no text column.{hint} Its columns are", paths, "text", option)


def build_column_error(
    problem: str, candidates: Sequence[str], role: str, option: str | None = None, separator: str = ", "
) -> ColumnError:
    """Build an error that lists `candidates` after `problem`, and says how to name one."""
    names = separator.join(repr(candidate[:120]) for candidate in candidates[:MAX_LISTED_COLUMNS])
    option = option or f"--{role}-column or, for a source, with `{role}:`"
    return ColumnError(f"{problem} {names}. Name one with {option}.", candidates)


def find_text_candidates(values_by_path: Mapping[str, list[Any]]) -> list[str]:
    """Return the paths that plausibly hold the text."""
    is_scored_file = {"probability", "reason"} <= values_by_path.keys()
    candidates = [
        path
        for path, values in values_by_path.items()
        if is_plausible_text(path, values)
        and not (is_scored_file and path.removeprefix("deadpan_") in GENERATED_COLUMNS)
    ]
    # `quoted_tweet.full_text` is an embedded copy of another record, and no rival to `full_text`.
    return [path for path in candidates if not any(is_embedded_copy(path, other) for other in candidates)]


def is_embedded_copy(path: str, other_path: str) -> bool:
    """Return whether `path` is the same field as `other_path`, in an object beside it."""
    parent, dot, field = other_path.rpartition(".")
    return path != other_path and path.startswith(parent + dot) and path.endswith(f".{field}")


def get_field_name(path: str) -> str:
    """Return the normalised last component of `path`, with camelCase split into words."""
    field_name = normalise_name(CAMEL_CASE_BOUNDARY.sub(" ", path.rpartition(".")[2]))
    return DUPLICATE_SUFFIX_PATTERN.sub("", field_name)


def is_plausible_text(path: str, values: list[Any]) -> bool:
    """Return whether a column's name and non-blank sample values suggest that it holds the text."""
    if METADATA_OBJECTS.intersection(map(normalise_name, path.split(".")[:-1])):
        return False
    field_name = get_field_name(path)
    if field_name in TEXT_COLUMN_NAMES:
        return not values or not all(map(is_number, values))

    last_word = field_name.rpartition(" ")[2]
    texts = [value[:MAX_INSPECTED_CHARACTERS] for value in values if isinstance(value, str)]
    if last_word in METADATA_WORDS or not texts:
        return False
    mean_word_count = fmean(len(WORD_PATTERN.findall(text)) for text in texts)
    if last_word in TEXT_COLUMN_NAMES | WEAK_TEXT_COLUMN_NAMES:
        return mean_word_count >= 2
    if fmean(text.rstrip().endswith(SENTENCE_ENDINGS) for text in texts) >= 0.5:
        return mean_word_count >= 2
    is_categorical = len(set(texts)) <= len(texts) / 2  # Such as the choices of a survey question.
    return mean_word_count >= (8 if is_categorical else 4)


def is_number(value: Any) -> bool:
    """Return whether `value` is a number, or a string that holds one."""
    return format_cell(value).strip().replace(".", "", 1).isdecimal()


def is_safe_default(path: str, values_by_path: Mapping[str, list[Any]]) -> bool:
    """Return whether the only plausible column can be used without being named.

    It cannot if it is one item of a list, or if the header may be the first row of a file without a header.
    """
    if "0" in path.split(".")[1:]:
        return False
    if get_field_name(path) in TEXT_COLUMN_NAMES:
        return True
    for other_path, values in values_by_path.items():
        if other_path and values and all(format_cell(value)[:1].isdigit() for value in values):
            return not other_path[0].isdigit()  # A column of numbers or dates shows whether its name is a value.
    return re.fullmatch(r"[\w.-]+( [\w-]+)?", path) is not None and not path.endswith(".")
