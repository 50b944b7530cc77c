"""What every writer is given, and what it yields."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from deadpan.data.tables.cell_formats import CellFormat

type Batch = Sequence[Mapping[str, Any]]
type WriteBatch = Callable[[Batch], None]


class OutputSchema(NamedTuple):
    """The columns of an output file. See `open_table_writer` for the fields."""

    columns: Sequence[str]
    types: Mapping[str, Any]
    header_formats: Mapping[str, CellFormat]
