import pytest

from deadpan.review.groupings import MAX_CATEGORY_COUNT, find_groupings


def get_row_groups(grouping):
    return [grouping.group_names[index] for index in grouping.group_indices]


@pytest.mark.parametrize(
    "cells",
    [
        ["2027-01-13", "2027-01-15"],
        ["2027-01-13T23:30:00-08:00", "2027-01-15T00:10:00.123Z"],
        ["2027-01-13 09:00:00", "2027/01/15"],
        ["13/01/2027 09:00", "15/01/2027 17:00"],
        ["13.01.27", "15.01.27"],
        ["1/13/2027 9:00 AM", "1/15/2027 5:00 PM"],
        ["Wed Jan 13 09:00:00 +0000 2027", "Fri Jan 15 17:00:00 +0000 2027"],
        ["January 13, 2027", "15 Jan 2027"],
        ["1799830800", "1800003600000"],
    ],
)
def test_dates_are_grouped_by_day(cells):
    [grouping] = find_groupings("created_at", [*cells, ""])
    assert get_row_groups(grouping) == ["2027-01-13", "2027-01-15", "(no date)"]
    assert grouping.group_names[: grouping.period_count] == ["2027-01-13", "2027-01-14", "2027-01-15"]


def test_ambiguous_dates_give_both_readings():
    day_first, month_first = find_groupings("date", ["03/04/2027", "05/04/2027"])
    assert (day_first.title, get_row_groups(day_first)[0]) == ("date (day first)", "2027-04-03")
    assert (month_first.title, get_row_groups(month_first)[0]) == ("date (month first)", "Week of 2027-03-01")


@pytest.mark.parametrize(("last_date", "expected"), [("2029-06-30", "2029-06"), ("2040-06-30", "2040")])
def test_longer_ranges_use_longer_periods_and_ignore_placeholder_dates(last_date, expected):
    [grouping] = find_groupings("date", ["2027-01-01", last_date, "9999-12-31"])
    assert get_row_groups(grouping)[1:] == [expected, "(no date)"]


@pytest.mark.parametrize("cells", [["1799830800", "1800003600"], ["same"] * 4, ["", ""], ["a", "b", "c", "d"]])
def test_identifiers_and_constant_columns_are_not_grouped(cells):
    assert find_groupings("id", cells) == []


def test_rare_categories_share_one_group():
    cells = [f"team {number}" for number in range(MAX_CATEGORY_COUNT + 5)] * 2 + [""] * 3
    [grouping] = find_groupings("team", cells)
    assert grouping.group_names[0] == "(empty)"
    assert get_row_groups(grouping).count("(other values)") == 2 * 6
