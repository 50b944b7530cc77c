from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deadpan.data.conversations import MAX_CONTEXT_TURNS, build_contexts
from deadpan.data.ordering import OrderError


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.permutations([(conversation, position) for conversation in "ab" for position in range(13)]))
def test_context_does_not_depend_on_row_order(rows):
    turns = [f"{conversation}{position}" for conversation, position in rows]
    conversation_ids, positions = zip(*rows, strict=True)
    expected = [
        [f"{conversation}{earlier}" for earlier in range(position)][-MAX_CONTEXT_TURNS:]
        for conversation, position in rows
    ]
    assert build_contexts(turns, conversation_ids, list(map(str, positions))) == expected


def test_row_order_is_the_default_and_blank_values_are_skipped():
    turns = ["a", "x", " ", "y", "b", "z"]
    assert build_contexts(turns, [1, None, 1, "", "1", float("nan")]) == [[], [], ["a"], [], ["a"], []]


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("9", "10"),
        ("1612345678901234567", "1612345678901234568"),
        ("1700000000.000900", "1700000000.001"),
        ("msg-9", "msg-10"),
        ("9:05", "10:01"),
        ("2027-01-04T10:00+02:00", "2027-01-04T09:00Z"),
        (datetime(2027, 1, 4, 9), "2027-01-04 09:01"),
        ("1/4/2027 11:30 AM", "1/4/2027 1:15 PM"),
        ("31.01.2027 09:00", "01.02.2027 08:00"),
        ("12/31/2026", "1/2/2027"),
        ("Wed Jan 06 20:19:24 +0000 2027", "Fri Jan 08 07:00:00 +0000 2027"),
    ],
)
def test_order_values_are_compared_by_meaning(earlier, later):
    assert build_contexts(["second", "first"], ["c", "c"], [later, earlier]) == [["first"], []]


@pytest.mark.parametrize(
    ("order_values", "expected_message"),
    [
        (["01/02/2027", "02/01/2027"], "is ambiguous"),
        (["13/01/2027", "01/13/2027"], "does not fit the other dates"),
        (["1", ""], "is empty"),
        (["3", "2027-01-04"], "Cannot sort by the order value '3'"),
        (["soon", "later"], "Cannot sort by the order value 'soon'"),
    ],
)
def test_unusable_order_values_are_refused(order_values, expected_message):
    with pytest.raises(OrderError, match=expected_message):
        build_contexts(["a", "b"], ["c", "c"], order_values)
