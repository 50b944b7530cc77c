import re
from datetime import date, datetime
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from openpyxl import Workbook, load_workbook
from openpyxl.styles import Font
from table_files import read_column, write_workbook
from workspaces import read_csv

from deadpan.data.tables.reader import open_table
from deadpan.data.tables.writers import open_table_writer
from deadpan.errors import DeadpanError


def edit_workbook_xml(path, pattern, replacement):
    with ZipFile(path) as original, ZipFile("edited.xlsx", "w", ZIP_DEFLATED) as edited:
        for name in original.namelist():
            edited.writestr(name, re.sub(pattern, replacement, original.read(name)))
    return Path("edited.xlsx")


def copy_table(input_path, output_path):
    table = open_table(input_path)
    with open_table_writer(output_path, table.columns, table.types, table.header_formats) as write_batch:
        write_batch([cells | {} for _, cells in table.iter_rows()])
    return output_path


@pytest.fixture
def formatted_workbook():
    book = Workbook()
    sheet = book.active
    sheet.append(["zip", "discount", "day", "time", "ticket", "text"])
    sheet.append([210, 0.35, date(2027, 1, 4), datetime(2027, 1, 4, 9, 30), "T-1", "Fine."])
    for cell, number_format in zip(sheet[2], ["00000", "0%", "dd/mm/yyyy", "d mmm h:mm"], strict=False):
        cell.number_format = number_format
    sheet["E2"].hyperlink = "https://example.com/t/1"
    sheet["F1"].font = sheet["F2"].font = Font(bold=True)
    sheet.column_dimensions["F"].width = 60
    book.save("a.xlsx")
    return Path("a.xlsx")


def test_workbook_copy_keeps_values_formats_links_and_widths(formatted_workbook):
    def describe_cells(path):
        cells = [cell for row in load_workbook(path).active.rows for cell in row]
        return [
            (cell.value, cell.number_format, cell.font.b, getattr(cell.hyperlink, "target", None)) for cell in cells
        ]

    output_path = copy_table(formatted_workbook, Path("out.xlsx"))
    assert describe_cells(output_path) == describe_cells(formatted_workbook)
    assert load_workbook(output_path).active.column_dimensions["F"].width == 60


def test_csv_copy_keeps_leading_zeros_and_adds_no_time(formatted_workbook):
    [row] = read_csv(copy_table(formatted_workbook, Path("out.csv")))
    assert (row["zip"], row["day"], row["time"]) == ("00210", "2027-01-04", "2027-01-04 09:30:00")


def test_every_sheet_with_the_text_column_is_read():
    path = write_workbook(
        notes=[["Read me"]], january=[["Tickets"], [], ["id", "text"], [1, "a"]], february=[["Text", "id"], ["b", 2]]
    )
    assert [(str(location), cells) for location, cells in open_table(path).iter_rows()] == [
        ("a.xlsx, sheet 'january', row 4", {"id": 1, "text": "a"}),
        ("a.xlsx, sheet 'february', row 2", {"id": 2, "text": "b"}),
    ]


def test_cover_sheet_is_not_read_in_place_of_the_data():
    texts = ["The room was lovely and cold.", "Breakfast was served on time."]
    path = write_workbook(cover=[["Notes"], ["Exported on Monday."]], answers=[["id", "Q1"], *enumerate(texts)])
    assert read_column(path) == texts


def test_sheets_with_different_text_columns_need_a_name():
    path = write_workbook(shop=[["id", "review"], [1, "a"]], support=[["id", "message"], [2, "b"]])
    with pytest.raises(DeadpanError, match="could be 'message' or 'review'"):
        read_column(path)
    assert read_column(path, name="message") == ["b"]


def test_formula_gives_its_result_or_else_its_source():
    path = write_workbook(data=[["id", "text"], [1, "=) so glad"], [2, "plain"], [3, "=LOWER(A1)"]])
    path = edit_workbook_xml(path, rb'<c r="B4".*?</c>', rb'<c r="B4" t="str"><f>LOWER(A1)</f><v>id</v></c>')
    assert read_column(path) == ["=) so glad", "plain", "id"]


def test_escapes_are_decoded():
    assert read_column(write_workbook(data=[["text"], ["a_xD83D_ _xD83D__xDE00_ b_x000D_"]])) == ["a? 😀 b\r"]


def test_gap_before_a_far_row_is_not_iterated():
    path = edit_workbook_xml(write_workbook(data=[["text"], ["a"], ["b"]]), rb'r="(A?)3"', rb'r="\g<1>2000000000"')
    assert [location.number for location, _ in open_table(path).iter_rows()] == [2, 2_000_000_000]


def test_cell_in_a_far_column_is_refused_by_name():
    path = edit_workbook_xml(write_workbook(data=[["text", "x"], ["a"]]), rb'r="B1"', rb'r="XFD1"')
    with pytest.raises(DeadpanError, match="cell XFD1 is far outside the table"):
        open_table(path)


def test_workbook_with_an_extreme_compression_ratio_is_refused():
    path = edit_workbook_xml(
        write_workbook(data=[["text"], ["a"]]), rb"</sheetData>", lambda match: b" " * 21_000_000 + match[0]
    )
    with pytest.raises(DeadpanError, match="unpacks to over 20,000,000 bytes"):
        open_table(path)
