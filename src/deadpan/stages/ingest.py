"""The `ingest` stage."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

from deadpan.data.example import Row, SourceRow
from deadpan.data.records import serialise_record, write_records
from deadpan.pipeline.paths import get_rows_path, get_unlabelled_rows_path
from deadpan.pipeline.requirements import stream_required_rows
from deadpan.settings import load_settings
from deadpan.workspace import write_atomically


def ingest_dataset(dataset: str) -> None:
    """Read and split `dataset`, and write its rows to data/rows."""
    rows, dataset_info = stream_required_rows(load_settings(), dataset)
    rows_path = get_rows_path(dataset)
    with write_atomically(get_unlabelled_rows_path(dataset)) as path, path.open("wb") as unlabelled_file:
        write_records(rows_path, divert_unlabelled_rows(rows, unlabelled_file))
    write_records(rows_path.with_name("about.json"), [dataset_info])
    print("\n".join(dataset_info.format_summary()))


def divert_unlabelled_rows(rows: Iterable[SourceRow], unlabelled_file: BinaryIO) -> Iterator[Row]:
    """Yield the labelled rows, and write the others to `unlabelled_file`."""
    for row in rows:
        if isinstance(row, Row):
            yield row
        else:
            unlabelled_file.write(serialise_record(row))
