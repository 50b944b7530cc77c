import csv
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from table_files import format_csv, read_column, write_file, write_workbook

from deadpan.data.tables.reader import open_table
from deadpan.data.tables.table import warn_once
from deadpan.errors import DeadpanError

TEXTS = ["Lovely, a third delay.", "The kettle works well.", "So glad it broke again.", "Please send an invoice."]


@settings(derandomize=True, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck))
@given(
    texts=st.lists(st.text(alphabet="ab ,;|\t\"'\r\n\\é\u2028", max_size=12), min_size=1, max_size=8),
    separator=st.sampled_from(",;|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    title_rows=st.sampled_from([[], [["Export"]]]),
    text_index=st.integers(0, 2),
)
def test_no_row_is_lost_merged_or_changed(texts, separator, quoting, title_rows, text_index):
    def build_row(text, other_cells):
        return [*other_cells[:text_index], text, *other_cells[text_index:]]

    rows = [*title_rows, build_row("text", ["id", "label"]), *(build_row(text, ["7", "1"]) for text in texts)]
    try:
        table = open_table(write_file("a.csv", format_csv(rows, delimiter=separator, quoting=quoting)))
    except DeadpanError as error:  # A cell whose every line has the fields of a row is ambiguous.
        assert "each of these lines looks like a row" in str(error)
        assert any(separator in text and len(re.split("[\r\n]", text)) > 1 for text in texts)
        return
    assert [cells["text"] for _, cells in table.iter_rows()] == texts


@pytest.mark.parametrize(
    ("content", "expected_line"),
    [
        ('id,text\n7,Fine\n8,"Best day ever\n9,It came late\n10,The screen is 24"\n11,Bye\n', 3),
        ('id,text\n1,"Best day, really\n2,A 6"\n3,Bye\n', 2),
        ('text;label\n"Best day ever;1\nIt came late;0\nA 24";0\n', 2),
        ('user,date,text\nkim,2027-01-01,"Best day\nlee,2027-01-02,A 24"\n', 2),
        ('text\nFine\n"Best day ever\nIt came late\nThe screen is 24"\nBye\n', 3),
    ],
)
def test_stray_quotes_that_enclose_rows_are_refused_with_the_line(content, expected_line):
    with pytest.raises(DeadpanError, match=f"a.csv, line {expected_line}: a quote opens here"):
        open_table(write_file("a.csv", content))


@pytest.mark.parametrize(
    "text",
    ["Hi,\nWell, thanks\nBye, Kim", "I paid\n1,000 dollars", "Steps:\n1, open it\n2, wait", "a\n\nb", "Hi,\nKim"],
)
def test_multi_line_cell_is_one_row(text):
    for rows in ([["id", "text"], [1, text]], [["text", "id"], [text, 1]], [["text"], [text]]):
        assert read_column(write_file("a.csv", format_csv(rows))) == [text]


def test_unquoted_tsv_keeps_its_rows_separate():
    path = write_file("a.tsv", 'label\ttext\n1\t"Great, he said\n0\tplain\n1\tand left"\n')
    assert read_column(path) == ['"Great, he said', "plain", 'and left"']


def test_single_column_keeps_its_commas():
    path = write_file("a.csv", "text\nWell, thanks\nreview\nNo; never\n")
    assert read_column(path) == ["Well, thanks", "review", "No; never"]


def test_each_line_of_plain_text_is_a_row():
    assert read_column(write_file("a.txt", 'text\r\n"One, two\n\n007\u2028x\n')) == ["text", '"One, two', "007\u2028x"]


@pytest.mark.parametrize("text_name", ["text", "body", "Meinung"])
@pytest.mark.parametrize("kinds", [["post", "review", "post", "review"], ["mail", "message", "call", "fax"]])
def test_data_row_with_column_names_as_values_is_not_the_header(text_name, kinds):
    labels = ["sincere", "sarcastic", "sincere", "irony"]
    rows = [[text_name, "kind", "verdict"], *map(list, zip(TEXTS, kinds, labels, strict=True))]
    assert read_column(write_file("a.csv", format_csv(rows))) == TEXTS
    assert read_column(write_workbook(data=rows)) == TEXTS


def test_column_name_in_a_file_without_header_is_a_row():
    texts = ["Fine", "feedback", "Good", "Bad", "Late", "Slow"]
    assert read_column(write_file("a.csv", "\n".join(texts))) == texts


def test_title_that_is_a_column_name_is_not_the_header():
    rows = [["Feedback"], ["Nr", "Meinung"], *enumerate(TEXTS)]
    assert read_column(write_file("a.csv", format_csv(rows))) == TEXTS
    assert read_column(write_workbook(data=rows)) == TEXTS


@pytest.mark.parametrize("template", ["sep=,\n{}", "# Exported: 2027-01-04\n# Rows: 4\n{}", "```csv\n{}```\n"])
@pytest.mark.parametrize("other_cells", [[], ["id"]])
def test_preamble_and_markdown_fence_are_not_rows(template, other_cells):
    rows = [["description", *other_cells], *([text, *"7" * len(other_cells)] for text in TEXTS)]
    assert read_column(write_file("a.csv", template.format(format_csv(rows)))) == TEXTS


def test_named_column_identifies_the_header():
    assert read_column(write_file("a.csv", "Meinung\nNa toll\n"), name="meinung") == ["Na toll"]


QUALTRICS_NAMES = ["EndDate", "ResponseId", "Q4"]
QUALTRICS_QUESTIONS = ["End Date", "Response ID", "How was your stay?"]
QUALTRICS_IMPORT_IDS = ['{"ImportId":"endDate","timeZone":"Z"}', '{"ImportId":"_recordId"}', '{"ImportId":"QID4"}']


@pytest.mark.parametrize(
    ("header_rows", "name"),
    [
        ([QUALTRICS_NAMES, QUALTRICS_QUESTIONS, QUALTRICS_IMPORT_IDS], None),
        ([QUALTRICS_NAMES, QUALTRICS_QUESTIONS, QUALTRICS_IMPORT_IDS], "q4"),
        ([QUALTRICS_NAMES, QUALTRICS_QUESTIONS, QUALTRICS_IMPORT_IDS], "How was your stay?"),
        ([QUALTRICS_NAMES, QUALTRICS_QUESTIONS], None),
        ([["End Date", "Respondent ID", "How was your stay?"], ["", "", "Open-Ended Response"]], None),
        ([["End Date", "Respondent ID", "How was your stay?"], ["", "Response", "Open-Ended Response"]], None),
    ],
)
def test_extra_header_rows_of_a_survey_are_skipped(header_rows, name):
    rows = [*header_rows, *(["2027-01-04", f"R_{index}", text] for index, text in enumerate(TEXTS))]
    assert read_column(write_file("a.csv", format_csv(rows)), name=name) == TEXTS
    assert read_column(write_workbook(data=rows), name=name) == TEXTS


@pytest.mark.parametrize(
    ("content", "expected_warning"),
    [("Export\nid,text\n1,hi\n", "skipped as a title"), ("hi\nho\n", "no header"), ('text\n"a" b\n', "quote is text")],
)
def test_layout_decision_is_logged(content, expected_warning, caplog):
    warn_once.cache_clear()
    open_table(write_file("a.csv", content))
    assert expected_warning in caplog.text
