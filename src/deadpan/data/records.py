"""Streams stage outputs to and from JSON Lines files, with one record per line."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel

from deadpan.workspace import write_atomically


def serialise_record(record: BaseModel) -> bytes:
    """Serialise `record` as one line of JSON."""
    return record.model_dump_json().encode() + b"\n"


def write_records(path: Path, records: Iterable[BaseModel]) -> None:
    """Write `records` to `path`, which is replaced only after the last one."""
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        file.writelines(map(serialise_record, records))


def read_records[R: BaseModel](path: Path, record_type: type[R]) -> Iterator[R]:
    """Yield each line of `path` as an instance of `record_type`."""
    with path.open("rb") as file:
        yield from map(record_type.model_validate_json, file)
