"""The files of `deadpan batch`: a record of each active job, and results until they are in the cache."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

import orjson
from pydantic import BaseModel

from deadpan.errors import DeadpanError
from deadpan.hashing import compute_sha256
from deadpan.llm.client.errors import Response
from deadpan.workspace import get_state_directory, write_atomically

VISIBLE_NAME = "[!.]*"  # a killed `write_atomically` leaves a hidden, incomplete file with the same suffix


def get_batch_directory() -> Path:
    return get_state_directory() / "batch"


class BatchJob(BaseModel):
    """The state of a submitted job, saved after each step so that a restart resumes it."""

    version: Literal[1, 2] = 2  # version 1 has no `is_downloaded`
    base_url: str
    model: str
    file: str  # the id of the input file
    batch: str | None = None  # the id of the job, once it is known to have started
    is_downloaded: bool = False

    def save(self, path: Path) -> None:
        with write_atomically(path) as temporary_path:
            temporary_path.write_text(self.model_copy(update={"version": 2}).model_dump_json())


def list_active_jobs() -> dict[Path, BatchJob]:
    """Return the jobs that have not been collected, by the path of their record."""
    paths = sorted(get_batch_directory().glob(f"{VISIBLE_NAME}.job.json"))
    return {path: BatchJob.model_validate_json(path.read_bytes()) for path in paths}


def list_result_files() -> list[Path]:
    """Return the result files, oldest first."""
    paths = get_batch_directory().glob(f"{VISIBLE_NAME}.results.jsonl")
    return sorted(paths, key=lambda path: path.stat().st_mtime_ns)


def add_results(path: Path) -> Path:
    """Validate a result file and copy it to the batch directory. Return the copy's path.

    The copy is named by its content, so that importing a file twice does not count as a second try.
    """
    for _ in read_results(path):
        pass
    destination = get_batch_directory() / f"{compute_sha256(path)}.results.jsonl"
    with write_atomically(destination) as temporary_path:
        path.copy(temporary_path)
    return destination


def drop_results(is_done: Callable[[str], object]) -> None:
    """Remove the results whose key `is_done`. Otherwise they would restore answers after `retry` or `forget`."""
    for path in list_result_files():
        remaining_lines = [line for key, line in read_results(path) if not is_done(key)]
        if remaining_lines:
            with write_atomically(path) as temporary_path:
                temporary_path.write_bytes(b"".join(remaining_lines))
        else:
            path.unlink()


def read_results(path: Path) -> Iterator[tuple[str, bytes]]:
    """Yield the cache key and the raw line of each result."""
    with path.open("rb") as file:
        for line_number, line in enumerate(file, 1):
            if not line.strip():
                continue
            try:
                key, _ = parse_result(line)
            except ValueError, LookupError, TypeError, AttributeError:
                raise DeadpanError(
                    f"Line {line_number} of {path} is not a Batch result. Nothing was imported."
                ) from None
            yield key, line


def parse_result(line: bytes) -> tuple[str, Response]:
    """Return a result's cache key and response. A request that expired or was never run has status 503."""
    result = orjson.loads(line)
    response = result["response"] or {}
    body = response.get("body") or {"error": result.get("error")}
    return str(result["custom_id"]), Response(int(response.get("status_code", 503)), body)
