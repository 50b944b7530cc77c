"""Reading, validating and merging packs."""

import pickle
from itertools import permutations
from pathlib import Path

import pytest

from deadpan.errors import DeadpanError
from deadpan.hashing import compute_sha256
from deadpan.llm.answer import Answer
from deadpan.llm.cache.packs import merge_entries, read_pack, write_pack
from deadpan.llm.cache.store import CacheEntry, ResponseCache
from deadpan.llm.cache.tombstones import DeletionFilter
from deadpan.llm.request import Origin

ORIGIN = Origin("sample", "1", "wmsar", "abc")


class FileCreatingPickle:
    def __reduce__(self):
        return Path("unpickled").touch, ()


def build_entry(key_digit, **answer_fields):
    return CacheEntry(key_digit * 64, Answer(origin=ORIGIN, **answer_fields), [ORIGIN])


def test_merge_order_has_no_effect_and_an_answer_beats_a_failure():
    packs = [
        [build_entry("a", author="1", failure="refused"), build_entry("b", author="1", value="first")],
        [build_entry("a", author="2", value="second"), build_entry("b", author="2", value="a second")],
        [build_entry("a", author="3", value="a third"), build_entry("c", author="3", value="third")],
    ]
    for ordered_packs in permutations(packs):
        store = ResponseCache()
        for pack in ordered_packs:
            merge_entries(store, pack)
        assert [store.get(key_digit * 64).value for key_digit in "abc"] == ["second", "first", "third"]


def test_only_answers_dated_after_a_deletion_are_merged():
    store = ResponseCache()
    DeletionFilter("sample", None, None, None, "2027-01-04").write_tombstones(store, [build_entry("a")])
    dates = {"a": "2027-01-05", "b": "2027-01-04", "c": "2027-01-05"}
    merge_entries(store, [build_entry(key_digit, date=date) for key_digit, date in dates.items()])
    assert [entry.key[0] for entry in store.iter_entries()] == ["c"]


def test_modified_pack_is_rejected(tmp_path):
    pack = write_pack(tmp_path, [build_entry("a", value="1")])
    pack.write_text(pack.read_text().replace('"value":"1"', '"value":"2"'))
    with pytest.raises(DeadpanError, match="is corrupt"):
        read_pack(pack)


@pytest.mark.parametrize(
    "corrupt_content",
    [
        lambda content: pickle.dumps(FileCreatingPickle()),
        lambda content: content[:-20],
        lambda content: content.replace(b'"version":1', b'"version":2', 1),
        lambda content: content.replace(b"b" * 64, b"author"),
        lambda content: content.replace(b'"cost_usd":0.0', b'"cost_usd":-1'),
    ],
    ids=["pickle", "truncated", "later version", "invalid key", "negative cost"],
)
def test_invalid_pack_with_a_matching_hash_is_rejected(tmp_path, corrupt_content):
    entries = [build_entry("a", value="1"), build_entry("b", value="2")]
    pack = write_pack(tmp_path, entries)
    assert read_pack(pack) == entries
    pack.write_bytes(corrupt_content(pack.read_bytes()))
    with pytest.raises(DeadpanError, match="is not a pack"):
        read_pack(pack.rename(tmp_path / f"{compute_sha256(pack)}.jsonl"))
    assert not Path("unpickled").exists()
