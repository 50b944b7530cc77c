"""Finds the header among the first rows of a CSV file or worksheet."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from deadpan.data.tables.columns import ROLE_BY_COLUMN_NAME, normalise_name
from deadpan.data.tables.nested import is_within

type TextRows = Sequence[tuple[int, list[str]]]  # Non-blank rows, each with its number.

MAX_TITLE_ROWS = 12
MAX_NAME_CHARACTERS = 1000
MIN_FITTING_SHARE = 0.75
PREAMBLE_PREFIXES = ("# ", "sep=", "```")  # A comment, Excel's separator hint and a Markdown fence.
VALUE_PATTERN = re.compile(r"\d[\d\W]*|.* .*[.!]", re.DOTALL)  # A number, a date or a sentence.


class HeaderCandidate(NamedTuple):
    """A row that may be the header. Candidates compare by likelihood."""

    has_requested_name: bool  # It has the text column that the user named.
    is_recognised: bool  # It has the requested name or a default name of a text column.
    fits_rows: bool  # Most rows below it have the same number of cells.
    width: int
    negated_number: int  # An earlier row is more likely.
    names: list[str]

    @property
    def number(self) -> int:
        """The row number."""
        return -self.negated_number


def get_row_width(cells: Sequence[str]) -> int:
    """Return the one-based position of the last cell that is not blank."""
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return width


def normalise_names(cells: Sequence[str]) -> list[str]:
    """Normalise the non-blank cells of a row as column names."""
    return [normalise_name(cell[:MAX_NAME_CHARACTERS]) for cell in cells if cell.strip()]


def has_text_name(cells: Sequence[str]) -> bool:
    """Return whether a cell is a default name of a text column."""
    return any(ROLE_BY_COLUMN_NAME.get(name) == "text" for name in normalise_names(cells))


def has_requested_name(cells: Sequence[str], text_column: str | None) -> bool:
    """Return whether a cell is `text_column`, or the column that this dotted path leads into."""
    if text_column is None:
        return False
    return any(is_within(normalise_name(text_column), name) for name in normalise_names(cells))


def find_header_candidates(rows: TextRows, text_column: str | None) -> Iterator[HeaderCandidate]:
    """Yield the rows that name a text column, and the first row that is as wide as most rows."""
    widths = [get_row_width(cells) for _, cells in rows]
    usual_width = Counter(widths).most_common(1)[0][0] if rows else 0
    found_requested_name = False
    for index, (number, cells) in enumerate(rows[:MAX_TITLE_ROWS]):
        rows_below = rows[index + 1 :]
        fitting_count = sum(len(other_cells) == len(cells) for _, other_cells in rows_below)
        fits_rows = fitting_count >= MIN_FITTING_SHARE * len(rows_below)
        is_requested = has_requested_name(cells, text_column)
        if is_requested and not found_requested_name:
            found_requested_name = True
            yield HeaderCandidate(True, True, fits_rows, widths[index], -number, cells)
        elif (is_requested or has_text_name(cells)) and follows_title(rows, index):
            yield HeaderCandidate(is_requested, True, fits_rows, widths[index], -number, cells)
        elif fits_rows and widths[index] >= usual_width > max([1, *widths[:index]]):
            # Rank this row above a title such as "Feedback", which would otherwise be the header of one column.
            outranks_title = bool(rows_below) and has_misleading_title(rows, index)
            yield HeaderCandidate(False, outranks_title, fits_rows, widths[index], -number, cells)


def follows_title(rows: TextRows, index: int) -> bool:
    """Return whether `rows[index]` is a header with at most a title above it, rather than a row of data.

    A value such as "comment" or "post" in a data row looks like the name of a text column.
    """
    if all(cells[0].startswith(PREAMBLE_PREFIXES) for _, cells in rows[:index]):
        return True
    if looks_like_data(rows, index):
        return False
    _, cells = rows[index]
    width = get_row_width(cells)
    rows_as_wide = [other_cells for _, other_cells in rows[:index] if get_row_width(other_cells) >= width]
    if not rows_as_wide:
        return True
    if any(map(has_text_name, rows_as_wide)):
        return False
    names = normalise_names(cells)
    gaps = [next_number - previous_number for (previous_number, _), (next_number, _) in pairwise(rows)]
    follows_blank_row = gaps[index - 1] > min(gaps)  # Some files have a blank row after every row.
    if width == 1:
        has_more_rows_below = index < 4 and len(rows) > 2 * index + 1
        return has_more_rows_below and (names == ["text"] or follows_blank_row)
    return follows_blank_row or "text" in names or all(name in ROLE_BY_COLUMN_NAME for name in names)


def looks_like_data(rows: TextRows, index: int) -> bool:
    """Return whether a row has a number, a sentence, or a value that recurs further down its column."""
    _, cells = rows[index]
    rows_below = [other_cells for _, other_cells in rows[index + 1 :] if other_cells != cells]
    for column_index, cell in enumerate(cells):
        if VALUE_PATTERN.fullmatch(cell.strip()[-MAX_NAME_CHARACTERS:]):
            return True
        if cell.strip() and any(other_cells[column_index : column_index + 1] == [cell] for other_cells in rows_below):
            return True
    return False


def has_misleading_title(rows: TextRows, index: int) -> bool:
    """Return whether `rows[index]` is a row of names below a title that is also a name of a text column."""
    first_cells, cells = rows[0][1], rows[index][1]
    is_split_prose = any(cell.startswith(" ") for cell in cells)
    return (
        has_text_name(first_cells)
        and normalise_names(first_cells) != ["text"]
        and not is_split_prose
        and not looks_like_data(rows, index)
    )


def find_survey_header_rows(rows: TextRows, header: HeaderCandidate) -> list[int]:
    """Return the numbers of the extra header rows that Qualtrics and SurveyMonkey write below the column names."""
    next_rows = [(number, cells) for number, cells in rows if number > header.number][:2]
    for count, (_, cells) in enumerate(next_rows, 1):
        if all(cell.startswith('{"ImportId"') for cell in cells if cell):
            return [number for number, _ in next_rows[:count]]
    if next_rows and is_question_row(next_rows[0][1], header.names):
        return [next_rows[0][0]]
    return []


def is_question_row(cells: Sequence[str], names: Sequence[str]) -> bool:
    """Return whether a row describes the columns, as "Start Date" describes "StartDate"."""
    if "Open-Ended Response" in cells and not cells[0]:
        return True
    respelled_count = sum(
        " " in cell and " " not in name and cell.replace(" ", "").casefold() == name.casefold()
        for cell, name in zip(cells, names, strict=False)
    )
    return respelled_count >= 2
