"""Stores files that are dropped on the page, and opens them with the columns that the user chooses."""

from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from pydantic import BaseModel

from deadpan.data.tables.nested import collect_leaf_values
from deadpan.data.tables.reader import open_table
from deadpan.errors import DeadpanError
from deadpan.inference.input_file import InputFile

MAX_UPLOAD_BYTES = 2_000_000_000


class ReadOptions(BaseModel):
    """The fields of the Columns form. A column that is None is inferred or absent."""

    text: str | None = None
    context: str | None = None
    conversation: str | None = None
    order: str | None = None
    encoding: str = "utf-8"


class SourceRegistry:
    """Gives each readable file an id, so that a request never names a path.

    Args:
        upload_directory: A private, temporary directory for dropped files.
    """

    def __init__(self, upload_directory: Path) -> None:
        self._upload_directory = upload_directory
        self._paths: dict[str, Path] = {}

    def add_path(self, path: Path) -> str:
        """Register a file and return its id."""
        source_id = uuid4().hex
        self._paths[source_id] = path
        return source_id

    async def add_upload(self, file_name: str, chunks: AsyncIterator[bytes]) -> str:
        """Save an upload under its own name, whose extension selects the reader, and return its id."""
        if Path(file_name).name != file_name or file_name in ("", "..") or "\0" in file_name:
            raise DeadpanError(f"name must be a file name without a directory, got {file_name!r}.")
        path = self._upload_directory / uuid4().hex / file_name
        path.parent.mkdir()
        try:
            with path.open("wb") as file:
                async for chunk in chunks:
                    if file.tell() + len(chunk) > MAX_UPLOAD_BYTES:
                        raise DeadpanError(f"{file_name} has over {MAX_UPLOAD_BYTES:,} bytes. Split the file.")
                    file.write(chunk)
        except BaseException:
            path.unlink(missing_ok=True)
            raise
        return self.add_path(path)

    def build_input_file(self, source_id: str, options: ReadOptions) -> InputFile:
        """Return the registered file, to be read with `options`."""
        if source_id not in self._paths:
            raise DeadpanError("The app has restarted since this file was opened. Open the file again.")
        return InputFile(
            self._paths[source_id],
            text_column=options.text,
            context_column=options.context,
            conversation_column=options.conversation,
            order_column=options.order,
            encoding=options.encoding,
        )


def describe_source(source_id: str, input_file: InputFile, error: str | None = None) -> dict[str, Any]:
    """Return what the Columns form shows: the current options, the columns to choose from, and any read error."""
    columns: list[str] = []
    with suppress(DeadpanError):  # The form is also shown for an unreadable file, to change its encoding.
        table = open_table(input_file.path, input_file.encoding, input_file.text_column)
        columns = [*table.columns, *collect_leaf_values(table.columns, table.sample_rows)]
    options = ReadOptions(
        text=input_file.text_column,
        context=input_file.context_column,
        conversation=input_file.conversation_column,
        order=input_file.order_column,
        encoding=input_file.encoding,
    )
    chosen_columns = options.model_dump(exclude={"encoding"}, exclude_none=True).values()
    return {
        "source_id": source_id,
        "name": input_file.path.name,
        "columns": list(dict.fromkeys([*columns, *chosen_columns])),
        "options": options.model_dump(),
        "error": error and error.replace(str(input_file.path), input_file.path.name),
    }
