"""Opens the review app's SQLite files."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from deadpan.errors import DeadpanError

LOCK_TIMEOUT_SECONDS = 30


@contextmanager
def open_transaction(path: Path) -> Iterator[sqlite3.Connection]:
    """Yield a connection that commits if the block succeeds. Each call has its own, so threads share none."""
    try:
        with closing(sqlite3.connect(path, timeout=LOCK_TIMEOUT_SECONDS)) as connection, connection:
            yield connection
    except sqlite3.Error as error:
        raise DeadpanError(f"Cannot use {path}: {error}.") from None


def initialize_database(path: Path, schema: str, version: int) -> None:
    """Create the database, readable by its owner alone, or check the format version of an existing one.

    Args:
        path: The SQLite file.
        schema: Idempotent SQL statements that create the tables.
        version: The format version, stored as `PRAGMA user_version`.
    """
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)
    with open_transaction(path) as connection:
        [stored_version] = connection.execute("PRAGMA user_version").fetchone()
        if stored_version > version:
            raise DeadpanError(f"{path} has format version {stored_version}, expected {version}. Upgrade deadpan.")
        connection.executescript(f"{schema}; PRAGMA user_version = {version}")
