import json

import pytest
from table_files import format_csv, read_column, write_file

from deadpan.data.tables.selection import ColumnError, select_text_column
from deadpan.errors import DeadpanError

TEXTS = ["Lovely, a third delay this week.", "The kettle arrived and works well."]
REPLIES = ["We are sorry for the wait.", "Thank you for letting us know."]


def select_from_columns(**values_by_column):
    rows = [dict(zip(values_by_column, values, strict=True)) for values in zip(*values_by_column.values(), strict=True)]
    return select_text_column(list(values_by_column), rows)


@pytest.mark.parametrize(
    ("columns", "expected_column"),
    [
        ({"text": TEXTS, "response": REPLIES}, "text"),
        ({"subject": REPLIES, "body": TEXTS}, "body"),
        ({"product_name": REPLIES, "review": TEXTS, "notes": ["", ""]}, "review"),
        ({"id": [1, 2], "description": TEXTS}, "description"),
        ({"review": [5, 4], "customerComment": TEXTS}, "customerComment"),
        ({"id": [1, 2], "评论": ["真是太棒了，又坏了一次", "快递今天早上已经到了"]}, "评论"),
        ({"body": TEXTS, "probability": [0.9, 0.1], "reason": REPLIES, "sentence": TEXTS}, "body"),
    ],
)
def test_only_plausible_column_is_selected(columns, expected_column):
    assert select_from_columns(**columns) == expected_column


@pytest.mark.parametrize(
    "names",
    [
        ("description", "response"),
        ("body", "comment"),
        ("customer_said", "message"),
        ("Q1", "Q2"),
        ("text", "text (2)"),
    ],
)
def test_two_plausible_columns_are_refused_by_name(names):
    with pytest.raises(ColumnError, match="Name one with --text-column") as error:
        select_from_columns(id=[1, 2], **dict(zip(names, (TEXTS, REPLIES), strict=True)))
    assert error.value.candidates == list(names)


@pytest.mark.parametrize(
    ("first_cells", "expected_message"), [("123", "add a header row"), ("abc", "has no text column")]
)
def test_first_row_of_a_file_without_header_is_not_silently_lost(first_cells, expected_message):
    content = format_csv(zip(first_cells, [*TEXTS, REPLIES[0]], strict=True))
    with pytest.raises(ColumnError, match=expected_message):
        read_column(write_file("a.csv", content))


NESTED_DOCUMENTS = {
    "wrapped records": [{"tweet": {"id_str": "1", "full_text": text, "lang": "en"}} for text in TEXTS],
    "author profile": [{"full_text": text, "user": {"description": REPLIES[0]}} for text in TEXTS],
    "embedded copy": [{"full_text": text, "quoted_status": {"full_text": REPLIES[0]}} for text in TEXTS],
    "second list": {"members": [{"name": "A"}, {"name": "B"}], "messages": [{"content": text} for text in TEXTS]},
    "search hits": {"took": 3, "hits": {"hits": [{"_source": {"body": text}} for text in TEXTS]}},
    "listing": {"data": {"children": [{"kind": "t1", "data": {"body": text}} for text in TEXTS]}},
    "text object": [{"text": {"body": text}, "type": "text"} for text in TEXTS],
    "segments": [
        {"text": ["Lovely, a ", {"type": "bold", "text": "third"}, " delay this week."]},
        {"text": TEXTS[1]},
    ],
}


@pytest.mark.parametrize("name", NESTED_DOCUMENTS)
def test_text_is_found_in_nested_json(name):
    assert read_column(write_file("a.json", json.dumps(NESTED_DOCUMENTS[name]))) == TEXTS


@pytest.mark.parametrize("serialise", [json.dumps, repr])
def test_text_is_found_in_serialised_csv_cells(serialise):
    path = write_file("a.csv", format_csv([["id", "message"], *([1, serialise({"body": text})] for text in TEXTS)]))
    assert read_column(path) == read_column(path, name="message.body") == TEXTS
    with pytest.raises(ColumnError, match="holds objects, not text. Its fields are 'message.body'"):
        read_column(path, name="message")


def test_json_pasted_into_one_text_stays_text():
    texts = ['{"error": 500}', *TEXTS]
    assert read_column(write_file("a.csv", format_csv([["text"], *([text] for text in texts)]))) == texts


@pytest.mark.parametrize("name", ["ticket.question", "Ticket.Question", "open.ticket.question", "history.0.note"])
def test_dotted_path_selects_a_field(name):
    records = [
        {"ticket": {"question": text, "answer": reply}, "history": [{"note": text}]}
        for text, reply in zip(TEXTS, REPLIES, strict=True)
    ]
    path = write_file("a.json", json.dumps({"open": records}))
    with pytest.raises(ColumnError, match="'ticket.question' or 'ticket.answer'"):
        read_column(path)
    assert read_column(path, name=name) == TEXTS


def test_dotted_path_is_found_beyond_the_sample():
    records = [{"post": {"id": index}} for index in range(300)] + [{"post": {"caption": TEXTS[0]}}]
    assert read_column(write_file("a.json", json.dumps(records)), name="post.caption")[-2:] == ["", TEXTS[0]]


def test_list_of_messages_is_not_joined_or_truncated():
    records = [{"messages": [{"role": "user", "text": TEXTS[0]}, {"role": "agent", "text": REPLIES[0]}]}]
    with pytest.raises(ColumnError, match="'messages.0.text'"):
        read_column(write_file("a.json", json.dumps(records)))


def test_object_in_a_text_column_is_refused_with_its_row():
    path = write_file("a.json", json.dumps([{"text": TEXTS[0]}, {"text": {"html": TEXTS[1]}}]))
    with pytest.raises(DeadpanError, match="row 2: 'text' holds objects, not text.*'text.html'"):
        read_column(path)
