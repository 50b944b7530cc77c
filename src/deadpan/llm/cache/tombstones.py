"""Records what `cache forget` removed, so that a pull does not restore it."""

from typing import NamedTuple

import orjson

from deadpan.llm.cache.store import CacheEntry, ResponseCache


class DeletionFilter(NamedTuple):
    """The options of one `cache forget`. None matches anything. Filters are stored as arrays in this field order."""

    dataset: str | None
    row: str | None
    method: str | None
    model: str | None
    date: str  # answers that were paid for after this ISO date are pulled again

    def matches(self, entry: CacheEntry) -> bool:
        if self.model not in (None, entry.answer.model, entry.answer.served_by):
            return False
        return any(
            self.dataset in (None, origin.dataset)
            and self.row in (None, origin.row)
            and self.method in (None, origin.method)
            for origin in entry.origins
        )

    def write_tombstones(self, store: ResponseCache, entries: list[CacheEntry]) -> None:
        """Store this filter, and a tombstone for the key of each of `entries`."""
        filters = [tuple(deletion_filter) for deletion_filter in (*load_deletion_filters(store), self)]
        store.set_raw_entry("selections", orjson.dumps(filters).decode())
        for entry in entries:
            store.add_raw_entry(f"forgotten {entry.key}", "")


def load_deletion_filters(store: ResponseCache) -> list[DeletionFilter]:
    return [DeletionFilter(*fields) for fields in orjson.loads(store.get_raw_entry("selections") or "[]")]


def has_tombstone(store: ResponseCache, key: str) -> bool:
    return store.get_raw_entry(f"forgotten {key}") is not None


def exclude_deleted_entries(store: ResponseCache, entries: list[CacheEntry]) -> list[CacheEntry]:
    """Return the entries that have no tombstone and match no stored filter.

    Tombstones alone are not enough: a teammate's follow-up requests about the same rows have other keys.
    """
    filters = load_deletion_filters(store)

    def is_deleted(entry: CacheEntry) -> bool:
        return has_tombstone(store, entry.key) or any(
            entry.answer.date <= deletion_filter.date and deletion_filter.matches(entry) for deletion_filter in filters
        )

    return [entry for entry in entries if not is_deleted(entry)]
