"""Reads Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from deadpan.data.tables.columns import deduplicate_names
from deadpan.data.tables.table import RowLocation, Rows, Table
from deadpan.errors import DeadpanError

BATCH_SIZE = 4096
BUFFER_BYTES = 1 << 20


@contextmanager
def open_parquet_file(path: Path) -> Iterator[Any]:
    """Open a `ParquetFile`, and convert Arrow's errors to `DeadpanError`."""
    from pyarrow import ArrowException
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path, pre_buffer=False, buffer_size=BUFFER_BYTES) as file:
            yield file
    except (ArrowException, OSError, ValueError) as error:
        raise DeadpanError(f"{path} cannot be read as Parquet ({error}). Export it again.") from None


def open_parquet(path: Path, encoding: str, text_column: str | None) -> Table:
    """Open a Parquet file, with its column types."""
    with open_parquet_file(path) as file:
        columns = deduplicate_names(file.schema_arrow.names)
        types = dict(zip(columns, file.schema_arrow.types, strict=True))

    def read() -> Rows:
        with open_parquet_file(path) as file:
            batches = (batch.rename_columns(columns) for batch in file.iter_batches(BATCH_SIZE))
            rows = (cells for batch in batches for cells in batch.to_pylist())
            for number, cells in enumerate(rows, 1):
                yield RowLocation(path, number), cells

    return Table(path, columns, read, types)
