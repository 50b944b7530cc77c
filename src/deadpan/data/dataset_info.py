"""A dataset's metadata: its provenance, its split and its row counts."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field

from deadpan.data.tables.columns import describe_columns

# Reasons for excluding a row. They are stored as keys of `DatasetInfo.left_out`.
NO_TEXT = "no text"
NO_LABEL = "no label"
TEST_COPY = "a copy among the test rows"
TEST_GROUP = "no label, in the group of a test row"
MAX_LISTED_IDS = 5


class DatasetInfo(BaseModel):
    """The contents of a dataset's about.json. The field names are part of the stored format."""

    version: Literal[1] = 1
    title: str
    credit: str = ""
    terms: str = ""
    notes: list[str] = []
    split: str = ""  # A sentence that describes the split.
    shared: bool = True  # Whether the texts may appear in pushed packs and published reports.
    model_written: bool = False
    known_shortcuts: dict[str, str] = {}  # For each cue, why it does not fail the quality check.
    read: dict[str, int] = {}  # Row counts in the files, by split.
    kept: dict[str, int] = {}  # Row counts after ingest, by split.
    left_out: dict[str, list[str]] = {}  # IDs of excluded rows, by reason.
    columns: dict[str, str] = Field(default={}, exclude=True)  # A source's columns by role. Printed, but not stored.
    media_hash: str | None = None  # Makes later stages stale when a clip changes.

    def count_row(self, split: str) -> None:
        """Count a row that was read from a file."""
        self.read[split] = self.read.get(split, 0) + 1

    def exclude_row(self, row_id: str, reason: str) -> None:
        """Record that a row is not part of the dataset."""
        self.left_out.setdefault(reason, []).append(row_id)

    def describe_excluded_rows(self) -> list[str]:
        """Return one sentence for each reason for which rows were excluded."""
        return [
            f"Left out {len(row_ids):,} row(s) with {reason}: {format_ids(row_ids)}."
            for reason, row_ids in self.left_out.items()
        ]

    def format_summary(self) -> list[str]:
        """Return the lines that the ingest stage prints."""
        read_counts = format_split_counts(self.read) if len(self.read) > 1 else f"{sum(self.read.values()):,}"
        lines = [f"{self.title}: read {read_counts} rows; kept {format_split_counts(self.kept)}. {self.split}"]
        if self.columns:
            lines.append(describe_columns(self.columns))
        if self.credit:
            lines.append(f"Labelled by: {self.credit}. Terms: {self.terms}")
        return lines + self.notes


def format_split_counts(counts: dict[str, int]) -> str:
    """Format row counts as in "1,200 train, 300 test"."""
    return ", ".join(f"{counts[split]:,} {split}" for split in ("train", "val", "test") if split in counts)


def format_ids(row_ids: Sequence[str]) -> str:
    """List the first IDs, followed by an ellipsis if there are more."""
    listed_ids = ", ".join(row_ids[:MAX_LISTED_IDS])
    return f"{listed_ids}, ..." if len(row_ids) > MAX_LISTED_IDS else listed_ids
