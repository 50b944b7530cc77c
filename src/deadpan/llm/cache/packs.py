"""Packs: immutable JSON Lines files of answers, named by the SHA-256 of their content."""

from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from deadpan.data.records import serialise_record
from deadpan.errors import DeadpanError
from deadpan.hashing import compute_sha256
from deadpan.llm.answer import Answer
from deadpan.llm.cache.revisions import bump_revisions
from deadpan.llm.cache.store import CacheEntry, ResponseCache
from deadpan.llm.cache.tombstones import exclude_deleted_entries
from deadpan.llm.request import Origin


class PackHeader(BaseModel):
    """The first line. Its timestamp gives a pack that is pushed again a new name, as DVC never replaces a file."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    format: Literal["deadpan-pack"]
    version: Literal[1]
    written: datetime


class PackLine(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    key: str = Field(pattern=r"^[0-9a-f]{64}$")
    answer: Answer
    origins: list[Origin] = Field(min_length=1)


def write_pack(directory: Path, entries: Iterable[CacheEntry]) -> Path:
    """Write `entries` to a new pack in `directory`, and return its path. Only one process may do so at a time."""
    temporary_path = directory / "incomplete.jsonl"
    with temporary_path.open("wb") as file:
        file.write(serialise_record(PackHeader(format="deadpan-pack", version=1, written=datetime.now(UTC))))
        file.writelines(serialise_record(PackLine(**entry._asdict())) for entry in entries)
    return temporary_path.replace(directory / f"{compute_sha256(temporary_path)}.jsonl")


def verify_pack(path: Path) -> None:
    """Raise `DeadpanError` unless the pack's content matches its name."""
    if compute_sha256(path) != path.stem:
        raise DeadpanError(f"{path} is corrupt: its content does not match its name.")


def read_pack(path: Path) -> list[CacheEntry]:
    """Return all of a pack's entries, or raise `DeadpanError` if any part of it is invalid."""
    verify_pack(path)
    try:
        with path.open("rb") as file:
            PackHeader.model_validate_json(file.readline())
            return [CacheEntry(line.key, line.answer, line.origins) for line in map(PackLine.model_validate_json, file)]
    except ValidationError:
        raise DeadpanError(f"{path} is not a pack that this release of deadpan can read.") from None


def list_packs(directory: Path) -> list[Path]:
    return sorted(directory.glob("*.jsonl"))


def get_merge_priority(answer: Answer) -> tuple[bool, str, str]:
    """Return a sort key; the lowest wins. Ordering by author keeps a reply together with its follow-up calls."""
    return answer.failure is not None, answer.author, answer.value


def merge_entries(store: ResponseCache, entries: list[CacheEntry]) -> tuple[int, int]:
    """Merge `entries` into `store`. The result does not depend on the order of merges.

    Returns:
        The number of answers added, and the number replaced.
    """
    entries = exclude_deleted_entries(store, entries)
    existing_answers = {entry.key: answer for entry in entries if (answer := store.get(entry.key))}
    replacements = {
        key: answer
        for key, answer, _ in entries
        if key in existing_answers and get_merge_priority(answer) < get_merge_priority(existing_answers[key])
    }
    if replacements:
        replaced_entries = (entry for entry in store.iter_entries() if entry.key in replacements)
        bump_revisions(origin for entry in replaced_entries for origin in entry.origins)
    for key, answer in replacements.items():
        store.replace(key, answer.model_copy(update={"origin": existing_answers[key].origin}))
    for key, answer, origins in entries:
        stored_answer = existing_answers.get(key) or store.put_if_absent(key, answer)
        for origin in set(origins) - {stored_answer.origin}:
            store.record_use(key, origin)
    return len(entries) - len(existing_answers), len(replacements)
