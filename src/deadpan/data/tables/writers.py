"""Writes rows in batches, in the format that the file extension selects."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from deadpan.data.tables.cell_formats import CellFormat
from deadpan.data.tables.output.schema import OutputSchema, WriteBatch
from deadpan.data.tables.output.text_formats import open_delimited_writer, open_json_lines_writer
from deadpan.data.tables.output.workbook import open_workbook_writer
from deadpan.errors import DeadpanError
from deadpan.workspace import write_atomically


def open_parquet_writer(path: Path, schema: OutputSchema) -> AbstractContextManager[WriteBatch]:
    """Import the Parquet writer on first use, because importing pyarrow is slow."""
    from deadpan.data.tables.output import parquet

    return parquet.open_parquet_writer(path, schema)


WRITERS: dict[str, Callable[[Path, OutputSchema], AbstractContextManager[WriteBatch]]] = {
    # Excel reads a CSV file as UTF-8 only if it starts with a byte-order mark.
    ".csv": partial(open_delimited_writer, separator=",", encoding="utf-8-sig"),
    ".tsv": partial(open_delimited_writer, separator="\t", encoding="utf-8"),
    ".jsonl": open_json_lines_writer,
    ".parquet": open_parquet_writer,
    ".xlsx": open_workbook_writer,
}


def check_output_format(path: Path) -> None:
    """Raise `DeadpanError` unless there is a writer for the extension of `path`."""
    if path.suffix.lower() not in WRITERS:
        raise DeadpanError(f"{path} is not in a format that deadpan writes. End its name in {', '.join(WRITERS)}.")


@contextmanager
def open_table_writer(
    path: Path,
    columns: Sequence[str],
    types: Mapping[str, Any] | None = None,
    header_formats: Mapping[str, CellFormat] | None = None,
) -> Iterator[WriteBatch]:
    """Yield a function that writes a batch of rows. The file appears only if the block succeeds.

    Args:
        path: The output file.
        columns: The column names, in order. A row's other keys are ignored, and a missing key gives an empty cell.
        types: Python or Arrow types of columns, for Parquet. Other columns' types are inferred.
        header_formats: Styles and widths of header cells, for xlsx.
    """
    check_output_format(path)
    schema = OutputSchema(columns, types or {}, header_formats or {})
    with write_atomically(path) as temporary_path, WRITERS[path.suffix.lower()](temporary_path, schema) as write_batch:
        yield write_batch
