"""Expands a directory or glob pattern into files, and concatenates their tables."""

import glob
import mimetypes
import os
from collections.abc import Sequence
from pathlib import Path

from deadpan.data.ordering import get_natural_sort_key
from deadpan.data.tables.cell_formats import FormattedCells, get_cell_formats
from deadpan.data.tables.columns import normalise_name
from deadpan.data.tables.table import RowLocation, Rows, Table
from deadpan.errors import DeadpanError

IGNORED_PREFIXES = (".", "_", "~$")  # Hidden files, Spark's markers and Excel's lock files.
DOCUMENTATION_STEMS = ("readme", "license", "licence")
MEDIA_TYPE_PREFIXES = ("image/", "audio/", "video/")


def list_input_files(path: Path) -> list[Path]:
    """Return `path` if it is a file, or else the files in that directory or glob pattern, in natural order."""
    if path.is_file():
        return [path]
    base_directory = get_base_directory(path)
    matches = base_directory.glob(get_glob_pattern(path))
    files = [file for file in matches if file.is_file() and is_data_file(file.relative_to(base_directory))]
    if not files:
        problem = "matches no data file" if base_directory != path or path.is_dir() else "does not exist"
        raise DeadpanError(f"{path} {problem}. Check the path.")
    return sorted(files, key=lambda file: get_natural_sort_key(file.as_posix()))


def get_base_directory(path: Path) -> Path:
    """Return the longest prefix of `path` that has no wildcard."""
    return next(prefix for prefix in (path, *path.parents) if prefix.exists() or not glob.has_magic(str(prefix)))


def get_glob_pattern(path: Path) -> str:
    """Return the pattern that selects the files of `path`, relative to its base directory."""
    base_directory = get_base_directory(path)
    return "**/*" if base_directory == path else path.relative_to(base_directory).as_posix()


def is_data_file(relative_path: Path) -> bool:
    """Return False for the hidden files, documentation and media that exports include beside their data."""
    media_type, _ = mimetypes.guess_file_type(relative_path)
    return not (
        any(part.startswith(IGNORED_PREFIXES) for part in relative_path.parts)
        or relative_path.stem.lower() in DOCUMENTATION_STEMS
        or (media_type or "").startswith(MEDIA_TYPE_PREFIXES)
    )


def includes_file(path: Path, file: Path) -> bool:
    """Return whether reading `path` includes `file`, or would once `file` exists."""
    if file.exists() and any(map(file.samefile, list_input_files(path))):
        return True
    if path.is_file():
        return False
    relative_path = Path(os.path.relpath(file.resolve(), get_base_directory(path).resolve()))
    return relative_path.full_match(get_glob_pattern(path)) and is_data_file(relative_path)


def concatenate_tables(path: Path, tables: Sequence[Table]) -> Table:
    """Concatenate tables. Columns are matched by normalised name, and a missing column gives None."""
    parts = [table for table in tables if next(table.iter_rows(), None)] or [tables[0]]
    column_by_normalised_name: dict[str, str] = {}
    renamings = []
    for part in parts:
        renaming: dict[str, str] = {}
        for column in part.columns:
            shared_name = column_by_normalised_name.setdefault(normalise_name(column), column)
            renaming[column] = shared_name if shared_name not in part.columns else column
        renamings.append(renaming)
    blank_cells = dict.fromkeys(column for renaming in renamings for column in renaming.values())

    def read() -> Rows:
        for part, renaming in zip(parts, renamings, strict=True):
            for location, cells in part.read():
                values = blank_cells | {renaming[column]: value for column, value in cells.items()}
                formats = {renaming[column]: cell_format for column, cell_format in get_cell_formats(cells).items()}
                yield location, FormattedCells(values, formats) if formats else values

    first = parts[0]
    types = {
        column: arrow_type
        for column, arrow_type in first.types.items()
        if all(part.types.get(column) == arrow_type for part in parts)
    }
    return Table(path, list(blank_cells), read, types, first.header_formats, first.records_path, tuple(parts))


def get_part_name(table: Table, location: RowLocation) -> str:
    """Return the shard and worksheet that a row comes from, or "" if `table` is not a concatenation."""
    if not table.parts:
        return ""
    is_shard = location.path != table.path
    shard = location.path.relative_to(get_base_directory(table.path)).as_posix() if is_shard else ""
    return "/".join(filter(None, [shard, location.sheet]))
