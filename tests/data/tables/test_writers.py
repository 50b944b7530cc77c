import codecs
import json
import os
import stat
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook

from deadpan.data.tables.output import workbook
from deadpan.data.tables.reader import open_table
from deadpan.data.tables.writers import open_table_writer
from deadpan.errors import DeadpanError

EXTENSIONS = ["csv", "tsv", "jsonl", "parquet", "xlsx"]
FORMULAS = ["=1+1", " =A1", "+1+1", "-2+3", "- great", "@SUM(1)", "@x|'y'!A0", '=HYPERLINK("x")']


def write_batches(extension, *batches):
    path = Path(f"out.{extension}")
    with open_table_writer(path, ["id", "text"]) as write_batch:
        for cells in batches:
            write_batch([{"id": "x", "text": cell} for cell in cells])
    return path


def round_trip(extension, *batches):
    return [cells["text"] for _, cells in open_table(write_batches(extension, *batches)).iter_rows()]


@pytest.mark.parametrize("extension", EXTENSIONS)
@settings(derandomize=True, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck))
@given(texts=st.lists(st.text('a0 ,;"\t\r\n\x01\x1b\x85\u2028é😀', max_size=9).filter(str.strip), max_size=6))
@example(texts=["007", "NA", "@name hi", "-5", "+1.5e3", "_x0041_", "_x000D_", "#N/A", "1e5", "TRUE", " a "])
def test_round_trip_keeps_texts_and_their_order(extension, texts):
    assert round_trip(extension, texts[:2], [], texts[2:]) == texts


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_lone_surrogate_is_replaced(extension):
    assert round_trip(extension, ["a\ud83db"]) == ["a?b"]


def test_csv_starts_with_a_byte_order_mark_for_excel():
    assert write_batches("csv", ["é"]).read_bytes() == codecs.BOM_UTF8 + "id,text\r\nx,é\r\n".encode()


@pytest.mark.parametrize("extension", ["csv", "tsv"])
def test_formulas_are_escaped_in_delimited_files(extension):
    assert round_trip(extension, [*FORMULAS, -3]) == [*(f"'{text}" for text in FORMULAS), "-3"]


def test_workbook_stores_formulas_as_text_and_numbers_as_numbers():
    sheet = load_workbook(write_batches("xlsx", [*FORMULAS, 10**17, 0.25, True])).active
    expected = [*((text, "s") for text in FORMULAS), (str(10**17), "s"), (0.25, "n"), (True, "b")]
    assert [(cell.value, cell.data_type) for cell in sheet["B"][1:]] == expected


def test_json_lines_has_one_strict_json_object_per_line():
    path = write_batches("jsonl", [float("nan"), [{"a": float("inf")}], "a\u2028b"])
    lines = path.read_text("utf-8").splitlines()
    assert [json.loads(line)["text"] for line in lines] == [None, [{"a": "inf"}], "a\u2028b"]


@pytest.mark.parametrize(
    ("batches", "expected"),
    [
        ([[None], [1], [2.5]], [None, 1.0, 2.5]),
        ([[1], ["007"]], ["1", "007"]),
        ([[1.5, True]], ["1.5", "true"]),
        ([[["a"], "bc"]], ['["a"]', "bc"]),
        ([[[]], [["a"]]], [[], ["a"]]),
        ([[{}]], ["{}"]),
        ([[2**70]], [str(2**70)]),
        ([[2**60 + 1], [0.5]], [str(2**60 + 1), "0.5"]),
        ([[{"a": 1}], [{"a": "x"}]], ['{"a": 1}', '{"a": "x"}']),
    ],
)
def test_parquet_column_type_holds_every_cell(batches, expected):
    assert round_trip("parquet", *batches) == expected


def test_parquet_output_keeps_the_types_of_a_parquet_input():
    original = pa.table(
        {
            "text": pa.array(["a", None]).dictionary_encode(),
            "small": pa.array([1, None], pa.int8()),
            "at": pa.array([datetime(2020, 1, 1, tzinfo=UTC), None], pa.timestamp("ms", "UTC")),
        }
    )
    pq.write_table(original, "in.parquet")
    table = open_table(Path("in.parquet"))
    with open_table_writer(Path("out.parquet"), table.columns, table.types) as write_batch:
        write_batch([cells for _, cells in table.iter_rows()])
    assert pq.read_table("out.parquet").equals(original)


@pytest.mark.parametrize(
    ("cells", "expected_message"), [(["a" * 40_000], "Row 2 has a cell over"), ("abc", "at most 3 rows")]
)
def test_exceeding_a_worksheet_limit_keeps_the_existing_file(cells, expected_message, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_SHEET_ROWS", 3)
    Path("out.xlsx").write_text("old")
    with pytest.raises(DeadpanError, match=expected_message):
        write_batches("xlsx", cells)
    assert [file.read_text() for file in Path().iterdir()] == ["old"]


@pytest.mark.parametrize("extension", EXTENSIONS)
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_overwritten_file_keeps_its_mode(extension, mode):
    write_batches(extension, ["old"]).chmod(mode)
    assert stat.S_IMODE(write_batches(extension, ["new"]).stat().st_mode) == mode


def test_temporary_file_of_a_dead_process_is_removed_and_that_of_a_live_one_is_kept():
    with subprocess.Popen([sys.executable, "-S", "-c", ""]) as exited_process:
        exited_process.wait()
    live_name = f".{os.getppid()}.out.csv"
    for name in (f".{exited_process.pid}.out.csv", live_name):
        Path(name).touch()
    write_batches("csv", ["a"])
    assert {file.name for file in Path().iterdir()} == {"out.csv", live_name}


def test_unknown_extension_is_refused():
    with pytest.raises(DeadpanError, match="End its name in .csv"):
        write_batches("doc")
