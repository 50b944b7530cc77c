from compression import gzip
from pathlib import Path

import pytest
from table_files import read_column, write_file

from deadpan.data.tables.reader import open_table
from deadpan.data.tables.shards import includes_file
from deadpan.errors import DeadpanError


@pytest.fixture(autouse=True)
def shards():
    write_file("export/part-2.csv", "id,text\n1,first\n")
    write_file("export/part-10.csv.gz", gzip.compress(b"Text;stars\nsecond;5\n"))
    write_file("export/week/part-1.jsonl", '{"text": "third"}\n')
    write_file("export/part-11.csv", "")
    for name in ("_SUCCESS", ".part-2.csv.crc", "README.txt", "photo.jpg", ".cache/a.csv"):
        write_file(f"export/{name}", "not data")


def test_directory_is_read_in_natural_order_with_the_union_of_its_columns():
    assert [cells for _, cells in open_table(Path("export")).iter_rows()] == [
        {"id": "1", "text": "first", "stars": None},
        {"id": None, "text": "second", "stars": "5"},
        {"id": None, "text": "third", "stars": None},
    ]


@pytest.mark.parametrize(
    ("pattern", "expected_texts"), [("export/part-*", ["first", "second"]), ("exp*/**/*.jsonl", ["third"])]
)
def test_glob_pattern_selects_shards(pattern, expected_texts):
    assert read_column(pattern) == expected_texts


def test_existing_name_with_brackets_is_not_a_pattern():
    write_file("copy [1]/a.csv", "text\nonly\n")
    assert read_column("copy [1]") == read_column("copy [1]/*.csv") == read_column("copy [1]/a.csv") == ["only"]


@pytest.mark.parametrize(
    ("name", "content", "expected_message"),
    [
        ("old.xls", "text\na\n", "old.xls is not in a format"),
        ("other.csv", "id,body\n1,a\n", "other.csv has no column 'text'"),
        ("wide.csv", "id,text\n1,a\n2,b, c\n", "wide.csv, row 3: it has 3 cells"),
    ],
)
def test_unusable_shard_is_refused_and_not_skipped(name, content, expected_message):
    write_file(f"export/{name}", content)
    with pytest.raises(DeadpanError, match=expected_message):
        read_column("export")


@pytest.mark.parametrize(("path", "expected_message"), [("export/*.tsv", "matches no"), ("absent.csv", "not exist")])
def test_path_without_files_is_refused(path, expected_message):
    with pytest.raises(DeadpanError, match=expected_message):
        open_table(Path(path))


@pytest.mark.parametrize(
    ("path", "output", "expected"),
    [
        ("export", "export/out.csv", True),
        ("export", "out.csv", False),
        ("export/*.csv", "export/out.csv", True),
        ("export/*.csv", "export/out.xlsx", False),
        ("export/part-2.csv", "export/out.csv", False),
    ],
)
def test_includes_file_predicts_whether_an_output_would_be_read(path, output, expected):
    assert includes_file(Path(path), Path(output)) == expected
