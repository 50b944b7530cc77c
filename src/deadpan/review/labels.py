"""Durable storage of labels, keyed by a row's content."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from deadpan.errors import DeadpanError
from deadpan.review.database import initialize_database, open_transaction

FORMAT_VERSION = 1
# Changes are only appended. A row's label is that of its last change, and NULL means unlabelled.
SCHEMA = """
CREATE TABLE IF NOT EXISTS label_changes (
    revision INTEGER PRIMARY KEY,
    row_key TEXT NOT NULL,
    label INTEGER,
    changed_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);
CREATE INDEX IF NOT EXISTS label_changes_by_row ON label_changes (row_key, revision);
CREATE TABLE IF NOT EXISTS training_rows (
    model_version TEXT NOT NULL,
    row_key TEXT NOT NULL,
    PRIMARY KEY (model_version, row_key)
)
"""


class LabelConflictError(DeadpanError):
    """The stored label differs from both the expected label and the new one."""


def compute_row_key(text: str, turns: Iterable[str]) -> str:
    """Hash a text and its earlier turns, ignoring differences in whitespace.

    The key does not depend on the file's name, format or row order. It is part of the stored format, so it must not
    depend on text cleaning either, which changes between releases.
    """
    parts = [" ".join(part.split()) for part in (*turns, text)]
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=16).hexdigest()


class LabelStore:
    """The labels of every reviewed file. Several threads and processes may use one store.

    Args:
        directory: The directory of `labels.sqlite`. It is created if missing.
    """

    def __init__(self, directory: Path) -> None:
        self.path = directory / "labels.sqlite"
        initialize_database(self.path, SCHEMA, FORMAT_VERSION)

    def get_revision(self) -> int:
        """Return a number that increases with each change."""
        with open_transaction(self.path) as connection:
            return connection.execute("SELECT coalesce(max(revision), 0) FROM label_changes").fetchone()[0]

    def load_labels(self) -> dict[str, bool]:
        """Return the current label of each labelled row key. True means sarcastic."""
        with open_transaction(self.path) as connection:
            latest = dict(connection.execute("SELECT row_key, label FROM label_changes ORDER BY revision"))
        return {row_key: bool(label) for row_key, label in latest.items() if label is not None}

    def set_label(self, row_key: str, label: bool | None, expected: bool | None) -> None:
        """Commit a label to disk.

        Args:
            row_key: The result of `compute_row_key`.
            label: The new label, or None to remove it.
            expected: The label that the caller last saw.

        Raises:
            LabelConflictError: Another caller has stored a different label since then.
        """
        with open_transaction(self.path) as connection:
            connection.execute("BEGIN IMMEDIATE")
            query = "SELECT label FROM label_changes WHERE row_key = ? ORDER BY revision DESC LIMIT 1"
            [stored_label] = connection.execute(query, (row_key,)).fetchone() or [None]
            if stored_label == label:
                return
            if stored_label != expected:
                raise LabelConflictError("Its label was changed in another tab. Label it again to overwrite that.")
            connection.execute("INSERT INTO label_changes (row_key, label) VALUES (?, ?)", (row_key, label))

    def add_training_keys(self, model_version: str, row_keys: Iterable[str]) -> None:
        """Record the rows that a model was trained on, so that it is never evaluated on them."""
        with open_transaction(self.path) as connection:
            records = ((model_version, row_key) for row_key in row_keys)
            connection.executemany("INSERT OR IGNORE INTO training_rows VALUES (?, ?)", records)

    def load_training_keys(self, model_version: str) -> set[str]:
        """Return the keys of the rows that a model was trained on. It is empty for a model trained elsewhere."""
        with open_transaction(self.path) as connection:
            query = "SELECT row_key FROM training_rows WHERE model_version = ?"
            return {row_key for [row_key] in connection.execute(query, (model_version,))}
