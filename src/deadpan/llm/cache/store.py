"""The response cache: answers by key, and the rows that use them. Entries are JSON text and are never evicted."""

import secrets
import sqlite3
import sys
import time
import weakref
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import diskcache
import orjson
from pydantic import ValidationError

from deadpan.errors import DeadpanError
from deadpan.llm.answer import Answer
from deadpan.llm.request import Origin
from deadpan.workspace import get_state_directory


class CacheEntry(NamedTuple):
    key: str
    answer: Answer
    origins: list[Origin]  # every row that depends on the answer


class ResponseCache:
    """An in-memory cache, for a worker without a disk. A raw entry maps "<kind> <id>" to text."""

    def __init__(self) -> None:
        self.entries: Any = {}
        self.key_locks: dict[str, object] = {}

    @cached_property
    def author(self) -> str:
        """The id of this cache. Ids sort by age, and the oldest wins where two caches answered one request."""
        return self.add_raw_entry("author", f"{time.time_ns():x}-{secrets.token_hex(4)}")

    def get(self, key: str) -> Answer | None:
        """Return the answer stored under `key`, if any."""
        text = self.get_raw_entry(f"answer {key}")
        return None if text is None else self.parse_answer(text)

    def put_if_absent(self, key: str, answer: Answer) -> Answer:
        """Store `answer` unless `key` has one, and return the stored answer, so that all processes agree."""
        answer.author = answer.author or self.author
        text = answer.model_dump_json()
        stored_text = self.add_raw_entry(f"answer {key}", text)
        return answer if stored_text == text else self.parse_answer(stored_text)

    def replace(self, key: str, answer: Answer) -> None:
        self.set_raw_entry(f"answer {key}", answer.model_dump_json())

    def remove(self, entry: CacheEntry) -> None:
        for origin in entry.origins:
            self.remove_raw_entry(format_use_name(entry.key, origin))
        self.remove_raw_entry(f"answer {entry.key}")

    def record_use(self, key: str, origin: Origin) -> None:
        """Record that a row other than the answer's own origin depends on `key`."""
        self.add_raw_entry(format_use_name(key, origin), "")

    def iter_entries(self) -> Iterator[CacheEntry]:
        """Yield every answer with all the rows that depend on it."""
        origins_by_key = defaultdict(list)
        for use_id in self.list_ids("use"):
            key, origin_json = use_id.split(" ", 1)
            origins_by_key[key].append(Origin(*orjson.loads(origin_json)))
        for key in self.list_ids("answer"):
            answer = self.get(key)
            if answer:  # another process may have removed it
                yield CacheEntry(key, answer, list(dict.fromkeys([answer.origin, *origins_by_key.get(key, ())])))

    def parse_answer(self, text: str) -> Answer:
        return Answer.model_validate_json(text)

    def get_raw_entry(self, name: str) -> str | None:
        return self.entries.get(name)

    def add_raw_entry(self, name: str, text: str) -> str:
        """Store `text` unless `name` exists, and return the stored text."""
        return self.entries.setdefault(name, text)

    def set_raw_entry(self, name: str, text: str) -> None:
        self.entries[name] = text

    def remove_raw_entry(self, name: str) -> None:
        self.entries.pop(name, None)

    def list_ids(self, kind: str) -> list[str]:
        """Return the ids of the raw entries of one kind."""
        prefix = f"{kind} "
        return [name.removeprefix(prefix) for name in self.entries if name.startswith(prefix)]

    def transaction(self) -> AbstractContextManager[None]:
        """Make the block's changes visible to other processes all at once, or not at all."""
        return nullcontext()

    @contextmanager
    def try_lock_key(self, key: str) -> Iterator[bool]:
        """Lock `key` against other threads and processes for the block, and yield whether that succeeded."""
        token = object()
        if self.key_locks.setdefault(key, token) is not token:
            yield False
            return
        try:
            with self.try_lock_key_in_file(key) as is_locked:
                yield is_locked
        finally:
            del self.key_locks[key]

    def try_lock_key_in_file(self, key: str) -> AbstractContextManager[bool]:
        return nullcontext(True)


def format_use_name(key: str, origin: Origin) -> str:
    return f"use {key} {orjson.dumps(tuple(origin)).decode()}"


class TextOnlyDisk(diskcache.Disk):
    """Reads only inline text. The base class would unpickle a value or open a file if a database row said so."""

    def get(self, key: Any, raw: bool) -> str:
        return self.fetch(diskcache.core.MODE_RAW if raw else None, None, key, False)

    def fetch(self, mode: int | None, filename: str | None, value: Any, read: bool) -> str:
        if mode != diskcache.core.MODE_RAW or not isinstance(value, str):
            raise DeadpanError(f"The cache in {self._directory} holds an entry that deadpan did not write. Remove it.")
        return value


class DiskResponseCache(ResponseCache):
    """A cache in SQLite, which any number of processes on one machine can share.

    Args:
        directory: The location of the database. The default is `calls` in the workspace's state directory.
    """

    def __init__(self, directory: Path | None = None) -> None:
        super().__init__()
        self.directory = directory or get_state_directory() / "calls"
        try:
            self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.entries = diskcache.Cache(
                self.directory,
                disk=TextOnlyDisk,
                eviction_policy="none",
                cull_limit=0,
                disk_min_file_size=2**30,
                sqlite_secure_delete=1,  # so that `forget` leaves no text in the file
                sqlite_mmap_size=0,
                sqlite_cache_size=512,  # pages; the operating system caches the file too
            )
            self.lock_file = (self.directory / "claims").open("ab")
        except (sqlite3.Error, OSError) as error:
            raise self.build_storage_error(error) from None
        weakref.finalize(self, self.lock_file.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self.entries.close()
        self.lock_file.close()
        if isinstance(error, sqlite3.Error):
            raise self.build_storage_error(error) from None

    def parse_answer(self, text: str) -> Answer:
        try:
            return super().parse_answer(text)
        except ValidationError:
            raise self.build_corruption_error("an entry is not a valid answer") from None

    def get_raw_entry(self, name: str) -> str | None:
        try:
            return self.entries.get(name)
        except sqlite3.Error as error:
            raise self.build_storage_error(error) from None

    def add_raw_entry(self, name: str, text: str) -> str:
        stored_text = self.get_raw_entry(name)  # a read needs no write lock
        if stored_text is not None:
            return stored_text
        try:
            return text if self.entries.add(name, text, retry=True) else self.entries.get(name, text)
        except sqlite3.Error as error:
            raise self.build_storage_error(error) from None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        try:
            with self.entries.transact(retry=True):
                yield
        except sqlite3.Error as error:
            raise self.build_storage_error(error) from None

    def truncate_wal(self) -> None:
        """Empty SQLite's write-ahead log, which keeps removed text for as long as any process has the cache open."""
        with closing(sqlite3.connect(self.directory / diskcache.core.DBNAME, timeout=60)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def build_storage_error(self, error: Exception) -> DeadpanError:
        error_name = getattr(error, "sqlite_errorname", "")
        if error_name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            return self.build_corruption_error(str(error))
        if "UTF-8" in str(error):  # the message quotes the entry
            return self.build_corruption_error("an entry is not valid UTF-8")
        return DeadpanError(
            f"Cannot use the cache in {self.directory}: {error}. Answers stored so far are kept. Check the free "
            "space and the permissions, or set DEADPAN_CACHE to another directory."
        )

    def build_corruption_error(self, cause: str) -> DeadpanError:
        return DeadpanError(
            f"Cannot use the cache in {self.directory}: it is corrupt ({cause}). Restore that directory from a backup, "
            "or rename it to start an empty cache. `deadpan cache pull` then restores the answers that were pushed."
        )

    if sys.platform != "win32":

        @contextmanager
        def try_lock_key_in_file(self, key: str) -> Iterator[bool]:
            """Lock one byte of the lock file, chosen by `key`. The kernel releases a killed process's locks."""
            import fcntl

            offset = int(key[:15], 16)
            try:
                fcntl.lockf(self.lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, offset)
                is_locked = True
            except BlockingIOError, PermissionError:
                is_locked = False
            try:
                yield is_locked
            finally:
                fcntl.lockf(self.lock_file, fcntl.LOCK_UN, 1, offset)
