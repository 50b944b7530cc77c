"""Compares column names, and lists the names that each role usually has."""

import re
from collections.abc import Iterable, Mapping

TEXT_COLUMN_NAMES = frozenset(
    {
        *("text", "texts", "body", "comment", "content", "feedback", "headline", "message", "post", "response"),
        *("review", "sentence", "tweet", "utterance", "comment text", "full text", "review body", "review text"),
        *("tweet text", "message text", "message body", "comment body"),
    }
)
# These names often belong to an auxiliary column, so they identify the text only if the values look like text.
WEAK_TEXT_COLUMN_NAMES = frozenset(
    {"answer", "caption", "comments", "description", "messages", "note", "notes", "reply", "reviews", "transcript"}
)
# For each role, sets of names in descending priority. Two columns from one set are ambiguous.
DEFAULT_COLUMN_NAMES: dict[str, tuple[Iterable[str], ...]] = {
    "text": ({"text"}, TEXT_COLUMN_NAMES),
    "label": (
        {"label"},
        {"is sarcastic", "labels", "sarcastic"},
        {"class", "ironic", "irony", "is ironic", "is sarcasm", "sarcasm", "target"},
    ),
    "context": ({"context"},),
    "id": ({"id"},),
    "split": ({"split"},),
    "group": ({"split group"},),  # A column named "group" is as likely to hold a team or a category.
}
ROLE_BY_COLUMN_NAME = dict.fromkeys(WEAK_TEXT_COLUMN_NAMES, "text") | {
    name: role for role, name_sets in DEFAULT_COLUMN_NAMES.items() for names in name_sets for name in names
}
SEPARATOR_PATTERN = re.compile(r"[\s_\-\ufeff]+")
DUPLICATE_SUFFIX_PATTERN = re.compile(r" \(\d+\)$")


def normalise_name(name: object) -> str:
    """Casefold `name`, and replace each run of whitespace, underscores and hyphens with one space."""
    return SEPARATOR_PATTERN.sub(" ", str(name)).strip().casefold()


def find_matching_columns(columns: Iterable[str], role: str, name: str | None) -> list[str]:
    """Return the columns called `name` or, if it is None, those with the best default name for `role`.

    Columns that `deduplicate_names` numbered are returned together with the original.
    """
    normalised_names = {column: normalise_name(column) for column in columns}
    name_sets = DEFAULT_COLUMN_NAMES.get(role, ()) if name is None else [{normalise_name(name)}]
    for names in name_sets:
        if any(normalised_name in names for normalised_name in normalised_names.values()):
            return [
                column
                for column, normalised_name in normalised_names.items()
                if normalised_name in names or DUPLICATE_SUFFIX_PATTERN.sub("", normalised_name) in names
            ]
    return []


def deduplicate_names(names: Iterable[str]) -> list[str]:
    """Append its position to each repeated name, so that no column shadows another."""
    unique_names: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        while name in unique_names:
            name = f"{name} ({position})".lstrip()
        unique_names[name] = None
    return list(unique_names)


def describe_columns(column_by_role: Mapping[str, str]) -> str:
    """Return a sentence that names the column used for each role."""
    descriptions = [f"{role} column {column!r}" for role, column in column_by_role.items()]
    return f"Using the {', '.join(descriptions)}."
