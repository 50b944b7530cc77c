"""Reads a user's labelled files as rows."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from pathlib import Path
from typing import Any

from deadpan.data.conversations import iter_rows_with_context
from deadpan.data.dataset_info import NO_LABEL, NO_TEXT, DatasetInfo, format_ids
from deadpan.data.example import Example, Media, Row, SourceRow
from deadpan.data.settings import SourceSettings
from deadpan.data.splits import Split, find_connected_components
from deadpan.data.tables.cells import format_cell, parse_label, parse_seconds
from deadpan.data.tables.columns import find_matching_columns, normalise_name
from deadpan.data.tables.nested import get_value, is_within
from deadpan.data.tables.reader import open_table
from deadpan.data.tables.shards import get_part_name
from deadpan.data.tables.table import Cells, RowLocation, require_text
from deadpan.data.text.cleaning import build_example
from deadpan.errors import DeadpanError
from deadpan.workspace import resolve_resource_path

SPLIT_BY_NAME: dict[str, Split] = {
    **dict.fromkeys(["", "train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}
ROLES = (
    *("text", "id", "context", "conversation", "order", "split", "group"),
    *("speaker", "media", "start", "end", "explanation"),
)
MAX_LISTED_LABELS = 20


def resolve_source_path(path: Path) -> Path:
    """Resolve a path from params.yaml. A relative path stays relative, so that stage outputs are portable."""
    path = path.expanduser()
    return path if path.is_absolute() else Path(os.path.relpath(resolve_resource_path(path)))


def build_row(
    row_id: str,
    text: str,
    label: bool,
    split: Split,
    *,
    fold: int | None = None,
    group: str = "",
    meta: dict[str, str] | None = None,
    **example_fields: Any,
) -> Row:
    """Build a row from a text that needs no cleaning.

    Args:
        row_id: The example's ID.
        text: The text as the file has it.
        label: Whether the text is sarcastic.
        split: The split that the file assigns.
        fold: The fold that tests the row. The default is 0 for a test row.
        group: Rows of one group stay in one split. If it is empty, rows are grouped by their text.
        meta: Columns for quality checks and reports, which no method sees.
        **example_fields: Other fields of `Example`.
    """
    example = Example(id=row_id, text=text, **example_fields)
    return wrap_example(Row, example, text, label, split, fold, group, meta or {})


def wrap_example[R: SourceRow](
    row_type: type[R],
    example: Example,
    raw_text: str,
    label: bool | None,
    split: Split,
    fold: int | None,
    group: str,
    meta: dict[str, str],
) -> R:
    """Build a row around `example`, and keep `raw_text` if it differs from the example's text."""
    if fold is None and split == "test":
        fold = 0
    raw = raw_text if raw_text != example.text else None
    return row_type(example=example, label=label, split=split, fold=fold, group=group, raw=raw, meta=meta)


def read_source(
    source: SourceSettings, info: DatasetInfo, extras: Sequence[str] = (), *, require_labels: bool = True
) -> Iterator[SourceRow]:
    """Yield the rows of a source's files.

    Args:
        source: The source, with resolved paths.
        info: Receives the row counts, the columns that were used, and the IDs of rows without a text or a label.
        extras: Columns to copy into `Example.extras`.
        require_labels: If false, the label column is optional, and a training row without a label has `label=None`.
    """
    yield from SourceReader(source, source.path, extras, is_test=False, require_labels=require_labels).read_rows(info)
    if source.test:
        yield from SourceReader(source, source.test, extras, is_test=True, require_labels=True).read_rows(info)


class SourceReader:
    """Converts the table at `path` to rows. If `is_test` is true, all of them are test rows.

    The other arguments are those of `read_source`.
    """

    def __init__(
        self, source: SourceSettings, path: Path, extras: Sequence[str], *, is_test: bool, require_labels: bool
    ) -> None:
        self.source = source
        self.require_labels = require_labels
        self.is_test = is_test
        self.table = open_table(path, source.encoding, source.text)
        self.column_by_role = self.table.select_columns({role: getattr(source, role) for role in ROLES})
        if require_labels or self.table.find_column("label", source.label) is not None:
            self.column_by_role["label"] = self.table.require_column("label", source.label)
        self.extra_columns = {
            name: column for name in extras for column in find_matching_columns(self.table.columns, name, name)
        }
        self.meta_columns = {column: column for column in self.table.columns if not self.is_used_by_role(column)}
        if source.explanation:
            self.meta_columns["explanation"] = self.column_by_role["explanation"]

    def is_used_by_role(self, column: str) -> bool:
        """Return whether `column`, or a field within it, has a role."""
        return any(is_within(path, column) for path in self.column_by_role.values())

    def get_role_values(self, cells: Cells) -> dict[str, str]:
        """Return a row's stripped values by role. A role without a column gives the empty string."""
        values = {role: format_cell(get_value(cells, column)).strip() for role, column in self.column_by_role.items()}
        return defaultdict(str, values)

    def read_rows(self, info: DatasetInfo) -> Iterator[SourceRow]:
        """Yield the usable rows. Unknown labels are reported together, after the last row."""
        info.columns = info.columns or self.column_by_role
        rows_by_unknown_label: dict[str, list[str]] = defaultdict(list)
        rows = iter_rows_with_context(self.table, self.column_by_role)
        for (location, cells, context), conversation_group in zip(rows, self.find_conversation_groups(), strict=False):
            values = self.get_role_values(cells)
            split = self.parse_split(location, values["split"])
            info.count_row(split)
            text = require_text(location, cells, self.column_by_role["text"]) if values["text"] else ""
            example = self.build_example(location, cells, values, text, context)
            label = parse_label(values["label"])
            if not example.text and not example.media:
                info.exclude_row(example.id, NO_TEXT)
            elif not values["label"] and (self.require_labels or split != "train"):
                info.exclude_row(example.id, NO_LABEL)
            elif values["label"] and label is None:
                rows_by_unknown_label[values["label"][:40]].append(self.format_position(location))
            else:
                group = conversation_group or values["group"]
                meta = {name: format_cell(get_value(cells, column)) for name, column in self.meta_columns.items()}
                meta = {name: value for name, value in meta.items() if value}
                row_type = SourceRow if label is None else Row
                yield wrap_example(row_type, example, text, label, split, None, group, meta)
        if rows_by_unknown_label:
            raise self.build_label_error(rows_by_unknown_label)

    def find_conversation_groups(self) -> Iterable[str]:
        """Return each row's group if there is a conversation column, and empty strings otherwise.

        Conversations that share a value of the group column form one group.
        """
        if "conversation" not in self.column_by_role:
            return repeat("")
        key_sets = []
        for _, cells in self.table.iter_rows():
            values = self.get_role_values(cells)
            keys = [f"{role} {values[role]}" for role in ("conversation", "group") if values[role]]
            key_sets.append(keys or [""])
        return find_connected_components(key_sets)

    def parse_split(self, location: RowLocation, name: str) -> Split:
        """Return the split that a row's split cell names."""
        split = "test" if self.is_test else SPLIT_BY_NAME.get(normalise_name(name))
        if split is None:
            raise location.build_error(f"{name[:40]!r} is not a split. Write train, val or test, or rename the column.")
        return split

    def format_position(self, location: RowLocation) -> str:
        """Return a name for a row that is unique within the table, such as "row-2" or "part-1.csv/row-2"."""
        return "/".join(filter(None, [get_part_name(self.table, location), f"row-{location.number}"]))

    def build_example(
        self, location: RowLocation, cells: Cells, values: Mapping[str, str], text: str, context: list[Any]
    ) -> Example:
        """Build a row's example, cleaned as detection cleans it."""
        id_prefix = "test-" if self.is_test else ""
        return build_example(
            text,
            context,
            raw=self.source.raw,
            id=id_prefix + (values["id"] or self.format_position(location)),
            speaker=values["speaker"] or None,
            language=self.source.language,
            genre=self.source.genre,
            label_definition=self.source.label_definition,
            media=build_media(location, values) if values["media"] else None,
            extras={name: format_cell(cells[column]) for name, column in self.extra_columns.items()},
        )

    def build_label_error(self, rows_by_label: Mapping[str, list[str]]) -> DeadpanError:
        """Build an error that lists each unknown label with its rows."""
        descriptions = [
            f"{label!r} ({len(rows):,} row(s): {format_ids(rows)})" for label, rows in rows_by_label.items()
        ]
        return DeadpanError(
            f"{self.table.path}: column {self.column_by_role['label']!r} has {len(descriptions):,} unknown label(s): "
            f"{', '.join(descriptions[:MAX_LISTED_LABELS])}. "
            "Write 1 or 0, yes or no, true or false, sarcastic or not sarcastic."
        )


def build_media(location: RowLocation, values: Mapping[str, str]) -> Media:
    """Build a clip whose path is relative to the row's file."""
    try:
        times = {role: parse_seconds(values[role]) for role in ("start", "end") if values[role]}
    except ValueError:
        raise location.build_error("its start or end is not a time. Write seconds, such as 83.5, or 1:23.5.") from None
    return Media(path=(location.path.parent / values["media"]).as_posix(), **times)
