"""Creates input files in the current directory, and reads their columns back."""

import csv
import io
from pathlib import Path

from openpyxl import Workbook

from deadpan.data.tables.reader import open_table
from deadpan.data.tables.table import require_text


def format_csv(rows, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows(rows)
    return buffer.getvalue()


def write_file(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def write_workbook(**rows_by_title):
    book = Workbook(write_only=True)
    for title, rows in rows_by_title.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save("a.xlsx")
    return Path("a.xlsx")


def read_column(path, role="text", name=None, encoding="utf-8"):
    table = open_table(Path(path), encoding, name)
    column = table.require_column(role, name)
    return [require_text(location, cells, column) for location, cells in table.iter_rows()]
