import numpy as np
import pandas as pd
import pytest

from deadpan import DeadpanError
from deadpan.inference.frames import read_frame
from deadpan.inference.verdict_columns import VERDICT_COLUMNS


def test_detect_frame_keeps_the_index_and_leaves_the_input_unchanged(marker):
    frame = pd.DataFrame({"id": [1, 2, 3], "text": ["<p>Yes!</p>", None, "No"]}, index=["c", "a", "a"])
    original = frame.copy()
    result = marker.detect_frame(frame)
    pd.testing.assert_frame_equal(frame, original)
    assert (list(result.index), list(result.columns)) == (["c", "a", "a"], list(VERDICT_COLUMNS))
    assert result["error"].notna().tolist() == [False, True, False]
    assert frame[result["sarcastic"]]["id"].tolist() == [1]


def test_an_empty_frame_gives_an_empty_result(marker):
    assert marker.detect_frame(pd.DataFrame({"text": []})).shape == (0, len(VERDICT_COLUMNS))


def test_interleaved_conversations_become_contexts():
    frame = pd.DataFrame(
        {
            "ticket": pd.array([1, 2, 1, 2, None], dtype="Int64"),
            "sent": pd.to_datetime(["2027-01-03", "2027-01-01", "2027-01-02", "2027-01-04", None]),
            "message": ["A2", "B1", "A1", "B2", "Alone"],
        }
    )
    rows = read_frame(frame, "message", conversation_column="ticket", order_column="sent")
    assert [row.context for row in rows] == [["A1"], [], [], ["B1"], []]


def test_nested_texts_array_contexts_and_extras_are_read():
    frame = pd.DataFrame({"post": [{"body": "Yes!"}], "context": [np.array(["One", "Two"])], "Vendor": [0.5]})
    [row] = read_frame(frame, "post.body", extra_columns=["vendor"])
    assert row == ("Yes!", ["One", "Two"], {"vendor": "0.5"})


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ({}, "'message' or 'comment'.*text_column="),
        ({"text_column": "missing"}, "no column 'missing'"),
        ({"text_column": "message", "order_column": "comment"}, "requires conversation_column"),
        ({"text_column": "message", "context_column": "comment", "conversation_column": "comment"}, "not both"),
    ],
)
def test_invalid_columns_are_rejected(marker, arguments, expected_message):
    frame = pd.DataFrame({"message": ["This is one text."], "comment": ["This is another text."]})
    with pytest.raises(DeadpanError, match=expected_message):
        marker.detect_frame(frame, **arguments)
