"""An input file held in memory, so that it can be searched quickly and may change on disk during the review."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from deadpan.data.strings import STRAIGHT_QUOTES
from deadpan.data.tables.cells import format_cell
from deadpan.data.tables.nested import collect_leaf_values, get_value
from deadpan.data.tables.table import SAMPLE_ROW_COUNT
from deadpan.errors import DeadpanError
from deadpan.inference.input_file import InputFile, InputRow
from deadpan.review.groupings import Grouping, find_groupings
from deadpan.review.labels import compute_row_key

PREVIEW_ROW_COUNT = 2000
MAX_ROW_COUNT = 1_000_000
MAX_GROUPED_COLUMNS = 100


def normalise_for_search(text: str) -> str:
    """Remove the differences in case and quotation marks that a search ignores."""
    return text.casefold().translate(STRAIGHT_QUOTES)


def get_turns(row: InputRow) -> list[dict[str, Any]]:
    """Return a row's non-blank earlier turns, each as a dictionary with `text` and optionally `speaker`."""
    turns = [{"text": turn} if isinstance(turn, str) else turn for turn in row.context]
    return [turn for turn in turns if turn["text"].strip()]


class Document:
    """The rows of an input file, with their label keys and groupings.

    Args:
        input_file: The file that the rows come from. It is never written.
        rows: Its rows, in file order.
        is_complete: False if `rows` are only the first rows. Such a document has no groupings.
    """

    def __init__(self, input_file: InputFile, rows: list[InputRow], is_complete: bool = True) -> None:
        self.input_file = input_file
        self.rows = rows
        self.is_complete = is_complete
        self.row_keys = [compute_row_key(row.text, (turn["text"] for turn in get_turns(row))) for row in self.rows]
        self.first_index_by_key: dict[str, int] = {}
        # For each row, the index of the first row with the same key. Duplicates share one label.
        self.first_indices = np.array(
            [self.first_index_by_key.setdefault(row_key, index) for index, row_key in enumerate(self.row_keys)]
        )
        self.groupings = self._find_groupings() if is_complete else []
        self._search_texts = [normalise_for_search(row.text) for row in self.rows]

    def search_rows(self, query: str, indices: np.ndarray) -> np.ndarray:
        """Return those of `indices` whose text contains every word of `query`, in any order."""
        matches = indices.tolist()
        for word in normalise_for_search(query).split():
            matches = [index for index in matches if word in self._search_texts[index]]
        return np.array(matches, dtype=int)

    def _find_groupings(self) -> list[Grouping]:
        roles = self.input_file.column_by_role
        sample_rows = [row.cells for row in self.rows[:SAMPLE_ROW_COUNT]]
        columns = collect_leaf_values(self.input_file.table.columns, sample_rows)
        groupings = []
        for column in islice(columns, MAX_GROUPED_COLUMNS):
            if column != roles["text"] and column.partition(".")[0] != roles.get("context"):
                groupings += find_groupings(column, [format_cell(get_value(row.cells, column)) for row in self.rows])
        # Dates come first, then the columns with the fewest categories.
        return sorted(groupings, key=lambda grouping: (grouping.period_count == 0, len(grouping.group_names)))


def read_documents(input_file: InputFile) -> Iterator[Document]:
    """Yield the complete document, preceded by one of the first `PREVIEW_ROW_COUNT` rows if the file has more.

    Raises:
        DeadpanError: The file is unreadable, empty, or has over `MAX_ROW_COUNT` rows.
    """
    remaining_rows = islice(input_file.iter_rows(), MAX_ROW_COUNT + 1)
    rows = list(islice(remaining_rows, PREVIEW_ROW_COUNT + 1))
    if not rows:
        raise DeadpanError(f"{input_file.path.name} has no rows.")
    if len(rows) > PREVIEW_ROW_COUNT:
        yield Document(input_file, rows[:PREVIEW_ROW_COUNT], is_complete=False)
    rows += remaining_rows
    if len(rows) > MAX_ROW_COUNT:
        raise DeadpanError(
            f"{input_file.path.name} has over {MAX_ROW_COUNT:,} rows. Split it, or score it with `deadpan detect`."
        )
    yield Document(input_file, rows)
