"""Reads Excel workbooks."""

import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import ZipFile

from deadpan.data.tables.cell_formats import CellFormat, FormattedCells
from deadpan.data.tables.columns import TEXT_COLUMN_NAMES
from deadpan.data.tables.formats.grid import Grid, find_layout, sample_grid, warn_about_missing_header
from deadpan.data.tables.formats.headers import HeaderCandidate, TextRows, find_header_candidates, normalise_names
from deadpan.data.tables.selection import build_column_error
from deadpan.data.tables.shards import concatenate_tables
from deadpan.data.tables.table import MAX_LOADED_BYTES, RowLocation, Rows, Table, warn_once
from deadpan.errors import DeadpanError

if TYPE_CHECKING:
    from deadpan.data.tables.formats.worksheet import WorksheetReader

# A workbook may unpack to this many times its size, or to this many bytes if that is more.
MAX_COMPRESSION_RATIO = 100
MIN_UNPACKED_LIMIT = 20_000_000


def check_unpacked_size(path: Path) -> None:
    """Refuse a workbook that is too large, or that unpacks out of all proportion to its size."""
    limit = min(MAX_LOADED_BYTES, max(MIN_UNPACKED_LIMIT, MAX_COMPRESSION_RATIO * path.stat().st_size))
    with ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > limit:
            raise DeadpanError(f"{path} unpacks to over {limit:,} bytes, the limit for its size. Save it as CSV.")


@contextmanager
def open_worksheets(path: Path) -> Iterator[dict[str, WorksheetReader]]:
    """Yield a reader for each visible worksheet by title, and convert any parsing error to `DeadpanError`."""
    from openpyxl import load_workbook

    from deadpan.data.tables.formats.worksheet import WorksheetReader

    warnings.filterwarnings("ignore", module="openpyxl")  # It warns about extensions that are not read.
    try:
        check_unpacked_size(path)
        with closing(load_workbook(path, read_only=True, data_only=True)) as book:
            yield {sheet.title: WorksheetReader(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}
    except DeadpanError:
        raise
    except Exception as error:  # openpyxl raises many exception types for a damaged workbook.
        remedy = "Correct it and save it again as .xlsx, without a password, or as CSV."
        raise DeadpanError(f"{path} cannot be read as a workbook ({error}). {remedy}") from None


def read_values(reader: WorksheetReader) -> Grid:
    """Yield each stored row's number and values."""
    for number, cells in reader.iter_cells():
        yield number, reader.get_values(number, cells)


def find_header(sample: TextRows, text_column: str | None) -> HeaderCandidate | None:
    """Return the most likely header of a worksheet, padded to the width of the sample."""
    width = max(len(cells) for _, cells in sample)
    padded_rows = [(number, cells + [""] * (width - len(cells))) for number, cells in sample]
    return max(find_header_candidates(padded_rows, text_column), default=None)


def select_worksheets(
    path: Path, samples: dict[str, TextRows], headers: dict[str, HeaderCandidate | None]
) -> list[str]:
    """Return the titles of the worksheets that have the most likely text column."""
    recognised = {title: header for title, header in headers.items() if header and header.is_recognised}
    requested_titles = [title for title, header in recognised.items() if header.has_requested_name]
    if requested_titles:
        return requested_titles
    names_by_title = {title: set(normalise_names(header.names)) for title, header in recognised.items()}
    for text_names in ({"text"}, TEXT_COLUMN_NAMES):
        matches = {title: names & text_names for title, names in names_by_title.items() if names & text_names}
        if not matches:
            continue
        if not set.intersection(*matches.values()):
            candidates = sorted(set.union(*matches.values()))
            raise build_column_error(f"{path}: its sheets' text column could be", candidates, "text", separator=" or ")
        return list(matches)
    # No header has a usual name, so the largest table is preferred to a cover sheet.
    largest_title = max(headers, key=lambda title: sum(len(cells) for _, cells in samples[title]))
    header_names = {title: header.names if header else None for title, header in headers.items()}
    return [title for title, names in header_names.items() if names == header_names[largest_title]]


def open_worksheet(path: Path, title: str, header: HeaderCandidate | None, sheet_label: str) -> Table:
    """Open one worksheet. Its rows are `FormattedCells`, and `sheet_label` appears in their locations."""
    with open_worksheets(path) as readers:
        reader = readers[title]
        layout = find_layout(path, sample_grid(read_values(reader)), header)
        header_formats = read_header_formats(reader, header.number, layout.columns) if header else {}

    def read() -> Rows:
        with open_worksheets(path) as readers:
            reader = readers[title]
            for number, cells in reader.iter_cells():
                location = RowLocation(path, number, sheet_label)
                values = layout.build_cells(location, reader.get_values(number, cells), blank=None)
                if values is not None:
                    formats = reader.get_formats(number, cells, layout.columns)
                    yield location, FormattedCells(values, formats)

    return Table(path, layout.columns, read, header_formats=header_formats)


def read_header_formats(reader: WorksheetReader, header_number: int, columns: list[str]) -> dict[str, CellFormat]:
    """Return the style of each header cell, with the width of its column."""
    cells = next(cells for number, cells in reader.iter_cells() if number == header_number)
    styles = {cell["column"] - 1: reader.get_style(cell["style_id"]) for cell in cells if cell["style_id"]}
    return {
        column: CellFormat(styles.get(index), column_width=reader.get_column_width(index))
        for index, column in enumerate(columns)
    }


def open_workbook(path: Path, encoding: str, text_column: str | None) -> Table:
    """Open the visible worksheets that have the text column, as one table."""
    with open_worksheets(path) as readers:
        samples = {title: sample_grid(read_values(reader)) for title, reader in readers.items()}
    headers = {title: find_header(sample, text_column) for title, sample in samples.items() if sample}
    if not headers:
        raise DeadpanError(f"{path} has no rows.")
    titles = select_worksheets(path, samples, headers)
    skipped_titles = [title for title in headers if title not in titles]
    if skipped_titles:
        warn_once(
            f"{path}: these sheets lack the text column, and are skipped: {', '.join(map(repr, skipped_titles))}."
        )
    if headers[titles[0]] is None:
        warn_about_missing_header(path)
    if len(titles) == 1:
        return open_worksheet(path, titles[0], headers[titles[0]], sheet_label="")
    return concatenate_tables(path, [open_worksheet(path, title, headers[title], title) for title in titles])
