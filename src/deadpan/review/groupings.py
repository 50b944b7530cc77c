"""Finds the date and category columns of a file, and assigns each row to a group of each."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

MAX_CATEGORY_COUNT = 50
MAX_PERIOD_COUNT = 60
MAX_CATEGORY_LENGTH = 80
MIN_DATE_SHARE = 0.9
DATE_SAMPLE_SIZE = 200
MIN_YEAR, MAX_YEAR = 1971, 2100  # Exports write 0001-01-01, 1970-01-01 or 9999-12-31 for a missing date.
MAX_UNIX_SECONDS = 10**10

TIME_COLUMN_NAME = re.compile(r"date|time|created|updated|(?<![a-z])(ts|at|utc)$", re.IGNORECASE)
UNIX_TIME = re.compile(r"\d{9,10}(\.\d+)?|\d{12,13}")
NUMERIC_DATE = re.compile(r"^(\d\d?)[./-](\d\d?)[./-](\d{4}|\d\d)(?!\d)")
TEXTUAL_DATE = re.compile(r"(?=.*\b\d{4}\b).*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", re.IGNORECASE)
YEAR_FIRST_DATE = re.compile(r"\d{4}[./-]\d\d?(?!\d)")
TIME_OF_DAY = re.compile(r"[T ]?\d\d?:\d\d(:\d\d)?(\.\d+)?( ?[AP]M)?( ?(Z|[+-]\d\d:?\d\d))?", re.IGNORECASE)
PERIOD_NAME_FORMATS = {"D": "%Y-%m-%d", "W": "Week of %Y-%m-%d", "M": "%Y-%m", "Y": "%Y"}


@dataclass(frozen=True)
class Grouping:
    """A partition of a file's rows by one column.

    Args:
        column: The column's name.
        title: The name to display.
        group_names: The name of each group.
        group_indices: For each row, the index of its group.
        period_count: How many of the leading groups are consecutive periods of time. It is 0 for a category column.
    """

    column: str
    title: str
    group_names: list[str]
    group_indices: np.ndarray
    period_count: int = 0


def find_groupings(column: str, cells: Sequence[str]) -> list[Grouping]:
    """Return the groupings of one column: none, one, or two if its dates can be read day first and month first."""
    values = pd.Series([cell.strip() for cell in cells], dtype=object)
    groupings = [group_by_period(column, title, dates) for title, dates in parse_dates(column, values)]
    if not groupings and is_categorical(values):
        groupings.append(group_by_category(column, values))
    return groupings


def parse_dates(column: str, values: pd.Series) -> Iterator[tuple[str, pd.Series]]:
    """Yield `(title, dates)` for each way in which nearly all non-empty values are dates."""
    non_empty = values[values != ""]
    sample = non_empty.head(DATE_SAMPLE_SIZE)
    if sample.empty:
        return

    def sample_matches(pattern: re.Pattern[str]) -> bool:
        return float(np.mean([pattern.match(value) is not None for value in sample])) >= MIN_DATE_SHARE

    if TIME_COLUMN_NAME.search(column) and sample_matches(UNIX_TIME):
        candidates = {column: parse_unix_times(values)}
    elif sample_matches(NUMERIC_DATE):
        candidates = {
            f"{column} (day first)": parse_numeric_dates(values, day_group=0, month_group=1),
            f"{column} (month first)": parse_numeric_dates(values, day_group=1, month_group=0),
        }
    elif sample_matches(YEAR_FIRST_DATE) or sample_matches(TEXTUAL_DATE):
        candidates = {column: parse_unambiguous_dates(values)}
    else:
        return

    max_date_count = max(dates.count() for dates in candidates.values())
    for title, dates in candidates.items():
        is_plausible = dates.dt.year.between(MIN_YEAR, MAX_YEAR)
        if dates.count() == max_date_count >= MIN_DATE_SHARE * len(non_empty) and is_plausible.any():
            yield title, dates.where(is_plausible)


def parse_unix_times(values: pd.Series) -> pd.Series:
    """Parse seconds or milliseconds since 1970 as UTC times."""
    numbers = pd.to_numeric(values, errors="coerce")
    seconds = numbers.where(numbers < MAX_UNIX_SECONDS, numbers / 1000)
    return pd.to_datetime(seconds.where(seconds.between(0, MAX_UNIX_SECONDS)), unit="s")


def parse_numeric_dates(values: pd.Series, day_group: int, month_group: int) -> pd.Series:
    """Parse dates such as 03/04/2027, given which of the first two numbers is the day."""
    numbers = values.str.extract(NUMERIC_DATE).astype(float)
    years = numbers[2].where(numbers[2] >= 100, numbers[2] + 2000)
    return pd.to_datetime({"year": years, "month": numbers[month_group], "day": numbers[day_group]}, errors="coerce")


def parse_unambiguous_dates(values: pd.Series) -> pd.Series:
    """Parse dates that start with the year or name the month. Each keeps the calendar day of its own time zone."""
    # Without the time of day few distinct values remain, which keeps format="mixed" fast.
    value_indices, distinct_days = pd.factorize(values.str.replace(TIME_OF_DAY, "", regex=True))
    dates = pd.to_datetime(distinct_days, format="mixed", errors="coerce", utc=True).tz_localize(None)
    return pd.Series(dates[value_indices])


def group_by_period(column: str, title: str, dates: pd.Series) -> Grouping:
    """Group by day, week, month or year, whichever is the shortest to give at most `MAX_PERIOD_COUNT` periods."""
    for frequency in PERIOD_NAME_FORMATS:
        periods = pd.period_range(dates.min(), dates.max(), freq=frequency)
        if len(periods) <= MAX_PERIOD_COUNT:
            break
    names = list(periods.start_time.strftime(PERIOD_NAME_FORMATS[frequency]))
    indices = periods.get_indexer(dates.dt.to_period(frequency))
    return Grouping(column, title, [*names, "(no date)"], np.where(indices < 0, len(names), indices), len(names))


def is_categorical(values: pd.Series) -> bool:
    """Return whether the values are short, vary, and repeat often enough to be categories."""
    distinct_values = values.unique()
    if not 2 <= len(distinct_values) <= len(values) / 2:
        return False
    return float(np.median([len(value) for value in distinct_values])) <= MAX_CATEGORY_LENGTH


def group_by_category(column: str, values: pd.Series) -> Grouping:
    """Group by value, most frequent first. Values past the first `MAX_CATEGORY_COUNT` share one group."""
    categories = values.value_counts().index[:MAX_CATEGORY_COUNT]
    names = [category[:MAX_CATEGORY_LENGTH] or "(empty)" for category in categories]
    indices = categories.get_indexer(values)
    return Grouping(column, column, [*names, "(other values)"], np.where(indices < 0, len(names), indices))
