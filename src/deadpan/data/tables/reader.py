"""Opens a user's file, directory or glob pattern as a table."""

from pathlib import Path

from deadpan.data.tables.formats.delimited import open_delimited, open_text
from deadpan.data.tables.formats.json_files import open_json, open_json_lines
from deadpan.data.tables.formats.lines import DECOMPRESSORS, get_format_extension
from deadpan.data.tables.formats.parquet import open_parquet
from deadpan.data.tables.formats.workbook import open_workbook
from deadpan.data.tables.shards import concatenate_tables, list_input_files
from deadpan.data.tables.table import Table
from deadpan.errors import DeadpanError

TEXT_READERS = {
    ".csv": open_delimited,
    ".tsv": open_delimited,
    ".txt": open_text,
    ".json": open_json,
    ".js": open_json,
    ".jsonl": open_json_lines,
    ".ndjson": open_json_lines,
}
READERS = TEXT_READERS | {".parquet": open_parquet, ".xlsx": open_workbook, ".xlsm": open_workbook}


def open_table(path: Path, encoding: str = "utf-8", text_column: str | None = None) -> Table:
    """Open a file, or the concatenated files of a directory or glob pattern.

    Args:
        path: A file, a directory or a glob pattern. Each file's extension selects its format.
        encoding: The codec of text formats.
        text_column: The text column's name, if the user gave one. It identifies the header row and the JSON records.
    """
    if path.is_file():
        return open_file(path, encoding, text_column)
    return concatenate_tables(path, [open_file(file, encoding, text_column) for file in list_input_files(path)])


def open_file(path: Path, encoding: str, text_column: str | None) -> Table:
    """Open one file with the reader for its extension."""
    readers = TEXT_READERS if path.suffix.lower() in DECOMPRESSORS else READERS
    extension = get_format_extension(path)
    if extension not in readers:
        raise DeadpanError(
            f"{path} is not in a format that deadpan reads. Save it as {', '.join(READERS)}. "
            f"A text format may be compressed, as in rows.csv.gz ({', '.join(DECOMPRESSORS)})."
        )
    return readers[extension](path, encoding, text_column)
