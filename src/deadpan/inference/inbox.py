"""Scores each file of an inbox directory once, into `outbox/<file name>/scored.csv` with a `receipt.json`."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from deadpan.errors import DeadpanError
from deadpan.hashing import hash_file
from deadpan.inference.detector import Detector
from deadpan.inference.file_detection import detect_file
from deadpan.inference.input_file import InputFile
from deadpan.inference.monitoring import VerdictStatistics
from deadpan.workspace import write_atomically

HIDDEN_PREFIXES = (".", "~$")
INCOMPLETE_EXTENSIONS = (".part", ".partial", ".tmp", ".crdownload", ".filepart")
RECEIPT_NAME = "receipt.json"


class Receipt(BaseModel):
    """Marks a file as processed. It is written after the results, so a run killed in between repeats the file.

    Attributes:
        content: The hash of the input file.
        stamp: The input file's `get_file_stamp`, which avoids hashing an unchanged file.
        model: The model's fingerprint.
        tally: The statistics of the file's verdicts.
        columns: The column that was used for each role.
    """

    version: Literal[1] = 1
    content: str
    stamp: tuple[int, int]
    model: str
    tally: VerdictStatistics
    columns: dict[str, str] = {}


def get_file_stamp(path: Path) -> tuple[int, int]:
    """Return the file's size and ctime in nanoseconds. Unlike the mtime, the ctime changes when a file is copied."""
    status = path.stat()
    return status.st_size, status.st_ctime_ns


@dataclass(frozen=True)
class Inbox:
    """A directory of input files, and a directory for their results.

    Args:
        directory: The directory to watch.
        outbox: The directory for the results.
        settle_seconds: How long a file must remain unchanged before it is read.
        input_options: Keyword arguments of `InputFile`, which apply to every file.
    """

    directory: Path
    outbox: Path
    settle_seconds: float = 30
    input_options: Mapping[str, Any] = field(default_factory=dict)

    def list_pending_files(self) -> list[Path]:
        """Return the new or changed files that are no longer being written."""
        if self.outbox.resolve() == self.directory.resolve():
            raise DeadpanError("The inbox and the outbox must be different directories.")
        self.directory.mkdir(parents=True, exist_ok=True)
        files = sorted(path for path in self.directory.iterdir() if path.is_file())
        return [path for path in files if self.is_complete(path) and not self.is_processed(path)]

    def is_complete(self, path: Path) -> bool:
        """Return whether `path` has a final name and has not changed for `settle_seconds`."""
        if path.name.startswith(HIDDEN_PREFIXES) or path.suffix in INCOMPLETE_EXTENSIONS:
            return False
        return time.time() - path.stat().st_ctime >= self.settle_seconds

    def is_processed(self, path: Path) -> bool:
        """Return whether there is a receipt for the current content of `path`."""
        receipt_path = self.outbox / path.name / RECEIPT_NAME
        if not receipt_path.exists():
            return False
        receipt = Receipt.model_validate_json(receipt_path.read_bytes())
        return receipt.stamp == get_file_stamp(path) or receipt.content == hash_file(path)

    def load_previous_statistics(self, detector: Detector) -> VerdictStatistics:
        """Return the signal moments of all files that the detector's model has scored into this outbox."""
        statistics = VerdictStatistics()
        fingerprint = detector.model.compute_fingerprint()
        for receipt_path in self.outbox.glob(f"*/{RECEIPT_NAME}"):
            receipt = Receipt.model_validate_json(receipt_path.read_bytes())
            if receipt.model == fingerprint:
                statistics.add_moments(receipt.tally.signals)
        return statistics

    def score_file(self, path: Path, detector: Detector) -> VerdictStatistics | None:
        """Score `path`, or reject it and return None if it is unreadable or too many of its rows fail.

        An error that stops the detector, such as an invalid API key, propagates and leaves the file pending.
        """
        input_file = InputFile(path, **self.input_options)
        stamp = get_file_stamp(path)
        try:
            content_hash = hash_file(path)
            if not input_file.row_count:
                raise DeadpanError(f"{path} has no rows.")
        except (DeadpanError, PermissionError) as error:
            if get_file_stamp(path) == stamp:  # Otherwise the file is still being copied.
                self.reject_file(path, str(error))
            return None

        output_directory = self.outbox / path.name
        statistics = detect_file(detector, input_file, output_directory / "scored.csv")
        try:
            statistics.check_failures(detector.run.max_failed_share)
        except DeadpanError as error:
            (output_directory / RECEIPT_NAME).unlink(missing_ok=True)  # It describes the output that was replaced.
            self.reject_file(path, f"{error}\nTo try again, move the file back to {self.directory}.")
            return None
        receipt = Receipt(
            content=content_hash,
            stamp=stamp,
            model=detector.model.compute_fingerprint(),
            tally=statistics,
            columns=input_file.column_by_role,
        )
        with write_atomically(output_directory / RECEIPT_NAME) as temporary_path:
            temporary_path.write_text(receipt.model_dump_json(indent=1), encoding="utf-8")
        return statistics

    def reject_file(self, path: Path, reason: str) -> None:
        """Move `path` to `rejected/<time>/`, beside a text file with `reason`."""
        rejected_directory = self.directory / "rejected" / time.strftime("%Y-%m-%dT%H%M%S")
        rejected_directory.mkdir(parents=True, exist_ok=True)
        (rejected_directory / f"{path.name}.reason.txt").write_text(reason + "\n", encoding="utf-8")
        path.move_into(rejected_directory)
