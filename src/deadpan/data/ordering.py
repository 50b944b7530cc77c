"""Sorts rows by a column of numbers, timestamps or numbered IDs."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from dateutil import parser as date_parser

from deadpan.data.tables.cells import format_cell
from deadpan.errors import DeadpanError

NUMBER_PATTERN = re.compile(r"[-+]?\d+(?:[.,]\d+)?(?:[eE][-+]?\d{1,4})?")
DIGITS_PATTERN = re.compile(r"(\d{1,100})")
# A date such as 04/01/2027, whose first two fields are a day and a month in either order.
NUMERIC_DATE_PATTERN = re.compile(r"(?<![\d./-])(\d{1,2})[./-](\d{1,2})[./-]\d{2,4}")
DEFAULT_DATE = datetime(2000, 1, 1)  # Completes a value that has only a time of day.


class OrderError(DeadpanError):
    """An order value cannot be used. `row_index` is the zero-based index of its row."""

    def __init__(self, message: str, row_index: int) -> None:
        super().__init__(message)
        self.row_index = row_index


def sort_within_groups(groups: Sequence[list[int]], values: Sequence[Any]) -> list[list[int]]:
    """Sort each group of row indices by `values[index]`. The sort is stable."""
    texts = {index: format_cell(values[index]).strip() for group in groups for index in group}
    for index, text in texts.items():
        if not text:
            raise OrderError("The order value is empty. Fill it in, or omit the order column to use row order.", index)

    if all(map(NUMBER_PATTERN.fullmatch, texts.values())):
        return sort_by_keys(groups, {index: Decimal(text.replace(",", ".")) for index, text in texts.items()})
    if are_numbered_ids(list(texts.values())):
        return sort_by_keys(groups, {index: get_natural_sort_key(text) for index, text in texts.items()})
    return sort_by_timestamps(groups, texts)


def sort_by_keys(groups: Sequence[list[int]], keys: dict[int, Any]) -> list[list[int]]:
    """Sort each group of row indices by `keys[index]`."""
    return [sorted(group, key=keys.__getitem__) for group in groups]


def are_numbered_ids(texts: Sequence[str]) -> bool:
    """Return whether `texts` differ only in one number, as "msg-9" and "msg-10" do."""
    templates = {DIGITS_PATTERN.sub("0", text) for text in texts}
    return len(templates) == 1 and templates.pop().count("0") == 1


def get_natural_sort_key(text: str) -> list[str | int]:
    """Return a key that compares runs of digits by value, so that "part-9" precedes "part-10"."""
    return [int(part) if index % 2 else part for index, part in enumerate(DIGITS_PATTERN.split(text))]


def sort_by_timestamps(groups: Sequence[list[int]], texts: dict[int, str]) -> list[list[int]]:
    """Sort by time, and refuse if day-first and month-first dates are both valid but give different orders."""
    orders = []
    for day_first in list_day_first_options(texts):
        timestamps = {index: parse_timestamp(text, day_first, index) for index, text in texts.items()}
        orders.append(sort_by_keys(groups, timestamps))
    for first_order, last_order in zip(orders[0], orders[-1], strict=True):
        if first_order != last_order:
            index = first_order[0]
            raise OrderError(
                f"The order value {texts[index]!r} is ambiguous: day/month and month/day order its conversation "
                "differently. Write dates as YYYY-MM-DD.",
                index,
            )
    return orders[0]


def list_day_first_options(texts: dict[int, str]) -> list[bool]:
    """Return the values of `day_first` under which every numeric date in `texts` has a valid month."""
    options = [False, True]
    has_numeric_date = False
    for index, text in texts.items():
        match = NUMERIC_DATE_PATTERN.search(text)
        if match is None:
            continue
        has_numeric_date = True
        options = [day_first for day_first in options if int(match[2 if day_first else 1]) <= 12]
        if not options:
            raise OrderError(f"The order value {text!r} does not fit the other dates. Use YYYY-MM-DD.", index)
    return options if has_numeric_date else [False]


def parse_timestamp(text: str, day_first: bool, row_index: int) -> datetime:
    """Parse a date or time. A value without a UTC offset is treated as UTC."""
    timestamp = None
    if not NUMBER_PATTERN.fullmatch(text):  # dateutil would take a plain number for a day of the month.
        with suppress(ValueError):
            timestamp = datetime.fromisoformat(text)
        with suppress(ValueError, OverflowError):
            timestamp = timestamp or date_parser.parse(
                text,
                default=DEFAULT_DATE,
                dayfirst=day_first and bool(NUMERIC_DATE_PATTERN.search(text)),
                tzinfos=lambda name, offset: offset,
            )
    if timestamp is None:
        raise OrderError(
            f"Cannot sort by the order value {text[:40]!r}. Expected only numbers, or only dates and times.", row_index
        )
    return timestamp if timestamp.tzinfo else timestamp.replace(tzinfo=UTC)
