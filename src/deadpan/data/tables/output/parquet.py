"""Writes Parquet files.

A column's type is known only after its last cell, so batches are spooled to a temporary file and converted at the end.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from deadpan.data.tables.cells import format_cell
from deadpan.data.tables.output.schema import Batch, OutputSchema, WriteBatch

ARROW_TYPES = {str: pa.string(), float: pa.float64(), bool: pa.bool_(), int: pa.int64()}


@contextmanager
def open_parquet_writer(path: Path, schema: OutputSchema) -> Iterator[WriteBatch]:
    """Open a Parquet file for writing. A column whose cells have no common type becomes text."""
    with TemporaryFile(dir=path.parent) as file:
        spool = BatchSpool(file, schema)
        yield spool.write_batch
        arrow_schema = pa.schema({column: spool.find_common_type(column) for column in schema.columns})
        with pq.ParquetWriter(path, arrow_schema) as writer:
            for table in spool.iter_tables():
                arrays = list(map(convert_array, table.columns, arrow_schema.types, strict=True))
                writer.write_table(pa.table(arrays, schema=arrow_schema))


class BatchSpool:
    """Stores batches as Arrow streams in `file`, and records the types that each column has had."""

    def __init__(self, file: IO[bytes], schema: OutputSchema) -> None:
        self.file = file
        self.columns = schema.columns
        self.declared_types = {column: ARROW_TYPES.get(declared, declared) for column, declared in schema.types.items()}
        self.seen_types = {column: [self.declared_types.get(column, pa.null())] for column in schema.columns}
        self.batch_sizes: list[int] = []

    def write_batch(self, rows: Batch) -> None:
        """Append `rows` to the spool."""
        arrays = {
            column: build_array([cells.get(column) for cells in rows], self.declared_types.get(column))
            for column in self.columns
        }
        for column, array in arrays.items():
            if array.type not in self.seen_types[column]:
                self.seen_types[column].append(array.type)
        table = pa.table(arrays)
        buffer = pa.BufferOutputStream()
        with pa.ipc.new_stream(buffer, table.schema) as stream:
            stream.write_table(table)
        self.batch_sizes.append(self.file.write(buffer.getvalue()))

    def iter_tables(self) -> Iterator[Any]:
        """Yield each spooled batch as an Arrow table."""
        self.file.seek(0)
        for size in self.batch_sizes:
            yield pa.ipc.open_stream(self.file.read(size)).read_all()

    def find_common_type(self, column: str) -> Any:
        """Return an Arrow type that holds every cell of `column` exactly."""
        schemas = [pa.schema({column: arrow_type}) for arrow_type in self.seen_types[column]]
        with suppress(pa.ArrowException):
            common_type = pa.unify_schemas(schemas, promote_options="permissive").types[0]
            if len(schemas) <= 2:  # The initial type and one other, so no cell is converted.
                return common_type
            # Promotion can lose data: a float cannot hold every 64-bit integer.
            if all(convert_array(table[column], common_type).type == common_type for table in self.iter_tables()):
                return common_type
        return pa.string()


def build_array(cells: list[Any], arrow_type: Any) -> Any:
    """Build an array of `arrow_type`, or of an inferred type if that is None. Cells that do not fit become strings."""
    python_types = {float if type(cell) is int else type(cell) for cell in cells if cell is not None}
    if len(python_types) <= 1:  # Arrow would convert True in a mixed column to 1.0.
        with suppress(pa.ArrowException, OverflowError, UnicodeError, TypeError):
            array = pa.array(cells, arrow_type)
            if "struct<>" not in str(array.type):  # Parquet cannot store an empty object.
                return array
    return pa.array([None if cell is None else format_cell(cell) for cell in cells], pa.string())


def convert_array(array: Any, arrow_type: Any) -> Any:
    """Convert `array` to `arrow_type`, or to strings if its cells do not fit."""
    return array if array.type == arrow_type else build_array(array.to_pylist(), arrow_type)
