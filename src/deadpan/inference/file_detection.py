"""Writes a file's rows with their verdicts."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from deadpan.data.tables.shards import get_part_name
from deadpan.data.tables.writers import open_table_writer
from deadpan.inference.detector import Detector
from deadpan.inference.input_file import InputFile
from deadpan.inference.monitoring import VerdictStatistics
from deadpan.inference.verdict_columns import get_unique_column_name, get_verdict_cells, get_verdict_columns
from deadpan.inference.verdict_stream import ScoredBatch, open_verdict_stream

PART_COLUMN = "source"  # The shard or worksheet of each row, if the input has several.


def detect_file(detector: Detector, input_file: InputFile, output_path: Path) -> VerdictStatistics:
    """Score every row of `input_file`, and write the rows with their verdicts to `output_path`."""
    interprets = any(part.interprets for part in detector.parts.values())
    with open_verdict_stream(detector, input_file, output_path) as batches:
        return write_scored_file(input_file, batches, output_path, interprets=interprets)


def write_scored_file(
    input_file: InputFile,
    batches: Iterable[ScoredBatch],
    output_path: Path,
    extra_columns: Mapping[str, type] | None = None,
    *,
    interprets: bool = False,
) -> VerdictStatistics:
    """Write the input's columns followed by the verdict columns, which are renamed if their names are taken.

    Args:
        input_file: The file that the rows come from. It is not read again.
        batches: Rows with their verdicts.
        output_path: The file to write.
        extra_columns: Names and types of final columns, whose values the caller has added to each row's cells.
        interprets: Whether to include the columns `meaning`, `target` and `kind`.
    """
    table = input_file.table
    verdict_columns = get_verdict_columns(interprets)
    added_columns = verdict_columns | {PART_COLUMN: str} if len(table.parts) > 1 else verdict_columns
    output_names = {name: get_unique_column_name(name, table.columns) for name in added_columns}
    added_types = {output_names[name]: column_type for name, column_type in added_columns.items()}
    added_types |= extra_columns or {}
    columns = [*table.columns, *added_types]

    statistics = VerdictStatistics()
    with open_table_writer(output_path, columns, table.types | added_types, table.header_formats) as write_batch:
        for rows, verdicts in batches:
            output_rows = []
            for row, verdict in zip(rows, verdicts, strict=True):
                values = get_verdict_cells(verdict, verdict_columns) | {PART_COLUMN: get_part_name(table, row.location)}
                output_rows.append(
                    row.cells | {output_name: values[name] for name, output_name in output_names.items()}
                )
            write_batch(output_rows)
            statistics.add_verdicts(verdicts)
    return statistics
