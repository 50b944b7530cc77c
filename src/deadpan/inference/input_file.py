"""Reads a user's unlabelled file as rows and examples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

from deadpan.data.conversations import iter_rows_with_context
from deadpan.data.example import Example, Media
from deadpan.data.tables.cells import format_cell
from deadpan.data.tables.columns import find_matching_columns
from deadpan.data.tables.nested import get_value
from deadpan.data.tables.reader import open_table
from deadpan.data.tables.table import Cells, RowLocation, Table, require_text
from deadpan.errors import DeadpanError
from deadpan.inference.detector import Detector


class InputRow(NamedTuple):
    """A row's cells, with its uncleaned text and its uncleaned earlier turns."""

    location: RowLocation
    cells: Cells
    text: str
    context: list[Any]


@dataclass(frozen=True)
class InputFile:
    """A table of texts, and the columns to read. Each column is a name or a dotted path.

    Args:
        path: A file, a directory or a glob pattern.
        text_column: The texts. By default it is the only plausible column.
        context_column: Each row's earlier turns. By default it is the column "context", if there is one.
        media_column: Paths of clips, relative to the file.
        encoding: The codec of a text format.
        conversation_column: Conversation IDs. A row's context then includes the earlier rows of its conversation.
        order_column: Numbers or times that order each conversation. The default is the order of the rows.
    """

    path: Path
    text_column: str | None = None
    context_column: str | None = None
    media_column: str | None = None
    encoding: str = "utf-8"
    conversation_column: str | None = None
    order_column: str | None = None

    def __post_init__(self) -> None:
        if self.order_column is not None and self.conversation_column is None:
            raise DeadpanError("--order-column sorts the rows of each conversation, so it needs --conversation-column.")

    @cached_property
    def table(self) -> Table:
        """The opened table."""
        return open_table(self.path, self.encoding, self.text_column or self.media_column)

    @cached_property
    def column_by_role(self) -> dict[str, str]:
        """The selected column for each of "text", "context", "conversation", "order" and "media" that is in use."""
        return self.table.select_columns(
            {
                "text": self.text_column,
                "context": self.context_column,
                "conversation": self.conversation_column,
                "order": self.order_column,
                "media": self.media_column,
            }
        )

    @cached_property
    def row_count(self) -> int:
        """The number of rows. Counting reads the whole file, so it finds any error before a row is scored."""
        return sum(1 for _ in self.iter_rows())

    def iter_rows(self) -> Iterator[InputRow]:
        """Yield the rows in file order."""
        text_column = self.column_by_role.get("text")
        for location, cells, context in iter_rows_with_context(self.table, self.column_by_role):
            text = "" if text_column is None else require_text(location, cells, text_column)
            yield InputRow(location, cells, text, context)

    def iter_chunks(self, detector: Detector) -> Iterator[tuple[Sequence[InputRow], list[Example]]]:
        """Yield batches of `detector.batch_size` rows with their examples."""
        for rows in batched(self.iter_rows(), detector.batch_size, strict=False):
            yield rows, self.build_examples(rows, detector)

    def build_examples(self, rows: Sequence[InputRow], detector: Detector) -> list[Example]:
        """Build each row's example, with its clip and the extra columns that the detector's method reads."""
        extra_columns = {
            name: column
            for name in detector.model.method.required_columns
            for column in find_matching_columns(self.table.columns, name, name)
        }
        examples = []
        for row in rows:
            clip_path = self.get_role_value(row, "media")
            media = Media(path=str(row.location.path.parent / clip_path)) if clip_path else None
            extras = {name: format_cell(row.cells[column]) for name, column in extra_columns.items()}
            examples.append(detector.build_example(row.text, row.context, media=media, extras=extras))
        return examples

    def get_role_value(self, row: InputRow, role: str) -> str:
        """Return the row's stripped value in the column for `role`, or "" if there is no such column."""
        column = self.column_by_role.get(role)
        return "" if column is None else format_cell(get_value(row.cells, column)).strip()
