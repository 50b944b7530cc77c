import json
import re
from compression import bz2, gzip, lzma, zstd
from csv import QUOTE_ALL

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from table_files import format_csv, read_column, write_file

from deadpan.data.tables.formats import json_files
from deadpan.data.tables.reader import open_table
from deadpan.data.tables.table import MAX_CELL_CHARACTERS, MAX_LINE_CHARACTERS
from deadpan.errors import DeadpanError

HEADER = ["id", "text", "label"]
ROWS = [["1", 'Oh, "great"; thanks', "1"], ["2", "NA", "0"], ["3", "007", "0"], ["4", "null", "0"], ["5", "é\n😀", "1"]]
TEXTS = [text for _, text, _ in ROWS]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
FILE_VARIANTS = {
    "clean.csv": format_csv([HEADER, *ROWS]),
    "semicolons.csv": format_csv([HEADER, *ROWS], delimiter=";"),
    "tabs.tsv": format_csv([HEADER, *ROWS], delimiter="\t"),
    "tabs.txt": format_csv([HEADER, *ROWS], delimiter="\t"),
    "byte_order_mark.csv": "\ufeff" + format_csv([HEADER, *ROWS], quoting=QUOTE_ALL),
    "carriage_returns.csv": format_csv([HEADER, *ROWS], lineterminator="\r", quoting=QUOTE_ALL),
    "upper_case.CSV": format_csv([[" ID", "Text ", " LABEL "], *ROWS]),
    "blank_rows.csv": format_csv([[], HEADER, ROWS[0], [], ["", "", ""], *ROWS[1:], []]),
    "title.csv": format_csv([["Tickets, March"], ["Exported by", "support"], [], HEADER, *ROWS]),
    "separator_hint.csv": "sep=;\n" + format_csv([HEADER, *ROWS], delimiter=";"),
    "empty_column.csv": format_csv([*row, ""] for row in [HEADER, *ROWS]),
    "concatenated.csv": format_csv([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "list.json": json.dumps(RECORDS, indent=1),
    "wrapped.json": json.dumps({"count": 5, "rows": RECORDS}),
    "deeply_wrapped.json": json.dumps({"result": {"page": {"items": RECORDS}}}),
    "columns.json": json.dumps({name: [record[name] for record in RECORDS] for name in HEADER}),
    "pandas.json": json.dumps({name: {record["id"]: record[name] for record in RECORDS} for name in HEADER}),
    "pandas_split.json": json.dumps({"columns": HEADER, "index": list(range(5)), "data": ROWS}),
    "keyed.json": json.dumps({row_id: {"text": text, "label": label} for row_id, text, label in ROWS}),
    "lines.json": "\n".join(map(json.dumps, RECORDS)),
    "archive.js": f"window.YTD.posts.part0 = {json.dumps(RECORDS, indent=1)};\n",
    "blank_lines.jsonl": "\ufeff" + "\r\n\r\n".join(map(json.dumps, RECORDS)),
}
COMPRESSORS = {"gz": gzip.compress, "zst": zstd.compress, "bz2": bz2.compress, "xz": lzma.compress}


@pytest.mark.parametrize("name", FILE_VARIANTS)
def test_file_variant_gives_the_rows_of_the_clean_file(name):
    path = write_file(name, FILE_VARIANTS[name])
    columns = [read_column(path, role) for role in HEADER]
    assert list(zip(*columns, strict=True)) == list(map(tuple, ROWS))


@pytest.mark.parametrize("extension", COMPRESSORS)
@pytest.mark.parametrize("name", ["semicolons.csv", "list.json", "blank_lines.jsonl"])
def test_compressed_file_is_read_and_truncated_one_is_refused(name, extension):
    content = COMPRESSORS[extension](FILE_VARIANTS[name].encode())
    assert read_column(write_file(f"{name}.{extension}", content)) == TEXTS
    with pytest.raises(DeadpanError, match=f"{name}.{extension} cannot be read"):
        read_column(write_file(f"{name}.{extension}", content[:-9]))


@settings(derandomize=True, deadline=None, max_examples=200, suppress_health_check=list(HealthCheck))
@given(
    content=st.lists(st.sampled_from([b"text", b"label", b"1", b"\xff", b"\0", *map(str.encode, ',;\t\n"[]{}: ')])),
    extension=st.sampled_from(["csv", "tsv", "txt", "json", "jsonl", "parquet", "xlsx", "csv.gz"]),
)
def test_arbitrary_bytes_are_read_or_refused_with_the_file_name(content, extension):
    try:
        table = open_table(write_file(f"a.{extension}", b"".join(content)))
        assert all(list(cells) == table.columns for _, cells in table.iter_rows())
    except DeadpanError as error:
        assert f"a.{extension}" in str(error)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encoding_is_read_only_when_named(encoding):
    path = write_file("a.csv", "id,text\n1,café\n".encode(encoding))
    with pytest.raises(DeadpanError, match=r"a.csv, line \d is not utf-8 .* --encoding"):
        read_column(path)
    assert read_column(path, encoding=encoding) == ["café"]


@pytest.mark.parametrize(
    ("name", "content", "expected_message"),
    [
        ("a.csv", "id,text\n1,fine\n2,well, then\n", "row 3: it has 3 cells, but the table has 2"),
        ("a.csv", 'id,text\n1,"a,b"\n2,"open\n3,c\n', "row 3: a quote is left open"),
        ("a.jsonl", '{"text": "a"}\n{"text": }\n', "line 2, column 10 is not valid JSON"),
        ("a.jsonl", '[\n{"text": "a"}\n]\n', "name it .json."),
        ("a.jsonl", '{"text": "a", "text": "b"}\n', "line 1: an object has the same key twice"),
        ("a.json", "[1]", "row 1 is not an object"),
        ("a.json", '{"a": [{"text": "x"}], "b": [{"text": "y"}]}', "could be 'a.text' or 'b.text'"),
        ("a.json", '{"a": [1], "b": [2]}', "cannot tell where the rows are"),
        ("a.xlsx", "id,text", "cannot be read as a workbook"),
        ("a.parquet", "id,text", "cannot be read as Parquet"),
        ("a.xls", "id,text", "Save it as .csv"),
        ("a.xlsx.gz", "id,text", "A text format may be compressed"),
    ],
)
def test_invalid_file_is_refused_with_its_cause(name, content, expected_message):
    with pytest.raises(DeadpanError, match=f"{name}.*{re.escape(expected_message)}"):
        read_column(write_file(name, content))


OVERSIZED_FILES = {
    "cell.csv": ("id,text\n1," + "a" * (MAX_CELL_CHARACTERS + 1), "over 1,000,000 characters"),
    "cell.jsonl": (json.dumps({"text": "a" * (MAX_CELL_CHARACTERS + 1)}), "over 1,000,000 characters"),
    "line.txt": ("a" * (MAX_LINE_CHARACTERS + 1), "over 20,000,000 characters"),
    "deep.json": ("[" * 200 + "]" * 200, "over 100 levels"),
    "deeper.jsonl": ("[" * 200_000, "over 100 levels"),
    "wide.json": (json.dumps([{f"key {index}": 1} for index in range(20_000)]), "over 16,384 columns"),
}


@pytest.mark.parametrize("name", OVERSIZED_FILES)
def test_file_over_a_limit_is_refused(name):
    content, expected_message = OVERSIZED_FILES[name]
    with pytest.raises(DeadpanError, match=expected_message):
        read_column(write_file(name, content))


def test_json_size_limit_applies_after_decompression(monkeypatch):
    monkeypatch.setattr(json_files, "MAX_LOADED_BYTES", 200)
    content = json.dumps(["text"] * 100, indent=1).encode()
    for path in (write_file("a.json", content), write_file("a.json.gz", gzip.compress(content))):
        with pytest.raises(DeadpanError, match="over 200 bytes"):
            open_table(path)


def test_lone_surrogate_is_replaced_and_surrogate_pair_is_kept():
    assert read_column(write_file("a.jsonl", r'{"text": "a\ud83d \ud83d\ude00"}')) == ["a? 😀"]
