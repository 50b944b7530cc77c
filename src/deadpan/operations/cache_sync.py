"""Exchanges packs through the DVC remote. Each pack has its own .dvc file, so git merges never conflict."""

from collections import Counter
from functools import cache
from pathlib import Path

from deadpan.data.datasets import is_shared, load_dataset
from deadpan.errors import DeadpanError
from deadpan.llm.cache.packs import get_merge_priority, merge_entries, read_pack, verify_pack, write_pack
from deadpan.llm.cache.store import CacheEntry, ResponseCache
from deadpan.llm.providers import is_self_hosted
from deadpan.llm.request import Origin, hash_example_text
from deadpan.operations.locks import acquire_command_lock
from deadpan.pipeline.dvc import run_dvc
from deadpan.settings import Settings

PACKS_DIRECTORY = Path("packs")
PRIVATE_TEXT = "are for private text; a source is shared only with `share: true`"
UNNAMED_SERVER = "came from a self-hosted server with no llm.name, which teammates could not tell from their own"


def get_pointer_path(pack: Path) -> Path:
    return pack.with_suffix(".jsonl.dvc")


def list_tracked_packs() -> list[Path]:
    """Return the packs that have a .dvc file, fetched or not. Deleting that file withdraws a pack."""
    return [pointer.with_suffix("") for pointer in sorted(PACKS_DIRECTORY.glob("*.jsonl.dvc"))]


def push_pack(settings: Settings, store: ResponseCache) -> tuple[Path | None, int, Counter[str]]:
    """Write the shareable answers that no pack holds to a new pack, and upload every pack that the remote lacks.

    Returns:
        The new pack or None, its number of answers, and the number of answers withheld for each reason.
    """
    with acquire_command_lock("cache push"):
        discard_unfinished_pack(store)
        entries, withheld_counts = select_shareable_entries(settings, store)
        local_packs = [pack for pack in list_tracked_packs() if pack.exists()]
        packed_hashes = {value for pack in local_packs for entry in read_pack(pack) for value in hash_uses(entry)}
        new_entries = [entry for entry in entries if not hash_uses(entry) <= packed_hashes]
        if not new_entries:
            upload_packs(local_packs)
            return None, 0, withheld_counts

        PACKS_DIRECTORY.mkdir(exist_ok=True)
        # Without this file, DVC would add a line to it for each pack, and those lines would conflict.
        (PACKS_DIRECTORY / ".gitignore").write_text("*.jsonl\n")
        pack = write_pack(PACKS_DIRECTORY, sorted(new_entries, key=lambda entry: entry.key))
        try:
            store.set_raw_entry("unfinished pack", pack.name)
            run_dvc("add", pack)
            upload_packs([*local_packs, pack])
            with store.transaction():
                # Marked as merged, since merging it would restore the failures that `retry` clears later.
                store.add_raw_entry(f"pulled {pack.stem}", "")
                store.remove_raw_entry("unfinished pack")
        finally:
            discard_unfinished_pack(store)
        return pack, len(new_entries), withheld_counts


def upload_packs(packs: list[Path]) -> None:
    if packs:
        run_dvc("push", *map(get_pointer_path, packs))


def discard_unfinished_pack(store: ResponseCache) -> None:
    """Delete the files of a push that failed or was killed, so that its answers go into the next pack."""
    name = store.get_raw_entry("unfinished pack")
    if name:
        get_pointer_path(PACKS_DIRECTORY / name).unlink(missing_ok=True)
        (PACKS_DIRECTORY / name).unlink(missing_ok=True)
        store.remove_raw_entry("unfinished pack")


def hash_uses(entry: CacheEntry) -> set[int]:
    """Return one hash for each pair of the entry's answer and a row that uses it."""
    return {hash((entry.key, get_merge_priority(entry.answer), origin)) for origin in entry.origins}


def select_shareable_entries(settings: Settings, store: ResponseCache) -> tuple[list[CacheEntry], Counter[str]]:
    """Return the entries that may be shared, without their private origins, and a count of the others by reason."""

    @cache
    def load_text_hashes(source: str) -> set[str]:
        ingest = settings.ingest.model_copy(update={"limit": None})
        rows, _ = load_dataset(source, settings.sources, ingest, (), require_labels=False)
        return {hash_example_text(row.example) for row in rows}

    def is_shareable(origin: Origin) -> bool:
        """Rows that were removed or edited before their source was shared stay private."""
        if not is_shared(origin.dataset, settings.sources):
            return False
        return origin.dataset not in settings.sources or origin.text in load_text_hashes(origin.dataset)

    entries: list[CacheEntry] = []
    withheld_counts: Counter[str] = Counter()
    for key, answer, origins in store.iter_entries():
        shared_origins = sorted(filter(is_shareable, origins))
        if not shared_origins:
            withheld_counts[PRIVATE_TEXT] += 1
        elif is_self_hosted(answer.provider):
            withheld_counts[UNNAMED_SERVER] += 1
        else:
            entries.append(CacheEntry(key, answer.model_copy(update={"origin": shared_origins[0]}), shared_origins))
    return entries, withheld_counts


def pull_packs(store: ResponseCache) -> tuple[int, int, list[str]]:
    """Fetch and merge every tracked pack. An invalid pack does not prevent the others from being merged.

    Returns:
        The number of answers added, the number replaced, and a message for each error.
    """
    with acquire_command_lock("cache push"):
        discard_unfinished_pack(store)  # the remote may lack it
    added_count, replaced_count, errors = 0, 0, []
    try:
        if list_tracked_packs():
            # Packs are immutable, so --force can only overwrite the partial copy that a killed pull left.
            run_dvc("pull", "--force", "--recursive", PACKS_DIRECTORY)
    except DeadpanError as error:
        errors.append(str(error))
    for pack in list_tracked_packs():
        try:
            entries = read_unmerged_pack(store, pack)
        except DeadpanError as error:
            errors.append(f"{error} Nothing was taken from it. Its author can `git rm` its .dvc file and push again.")
            continue
        with store.transaction():
            pack_added_count, pack_replaced_count = merge_entries(store, entries)
            store.add_raw_entry(f"pulled {pack.stem}", "")
        added_count += pack_added_count
        replaced_count += pack_replaced_count
    return added_count, replaced_count, errors


def read_unmerged_pack(store: ResponseCache, pack: Path) -> list[CacheEntry]:
    """Return the pack's entries. A pack that was merged before is only verified, and gives none."""
    if not pack.exists():  # DVC discards a download that does not match its hash
        raise DeadpanError(f"{pack} could not be fetched: the remote is unreachable, lacks it or has it corrupt.")
    if store.get_raw_entry(f"pulled {pack.stem}") is None:
        return read_pack(pack)
    verify_pack(pack)
    return []
