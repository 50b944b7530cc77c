"""Removes answers from the cache: failures, so that they are requested again, or those that match a filter."""

import re
from pathlib import Path

from deadpan.llm.batch.jsonl import get_batch_directory
from deadpan.llm.cache.packs import list_packs
from deadpan.llm.cache.revisions import bump_revision, bump_revisions
from deadpan.llm.cache.store import CacheEntry, DiskResponseCache, ResponseCache
from deadpan.llm.cache.tombstones import DeletionFilter
from deadpan.operations.cache_sync import PACKS_DIRECTORY
from deadpan.pipeline.paths import REPORTS_DIRECTORY, Experiment
from deadpan.workspace import get_state_directory

STAGE_OUTPUTS = ("rows", "keywords", "definitions", "traces", "predictions")
PACK_LINE_KEY = re.compile(rb'^\{"key":"(\w+)"', re.MULTILINE)  # a pattern also works on a corrupt pack


def remove_entries(store: ResponseCache, entries: list[CacheEntry]) -> None:
    """Remove `entries`, and make the stages that used them stale."""
    bump_revisions(origin for entry in entries for origin in entry.origins)
    with store.transaction():
        for entry in entries:
            store.remove(entry)


def clear_failures(store: ResponseCache, experiments: list[Experiment]) -> tuple[int, int]:
    """Make the failed rows of `experiments`, and of any detector, send their requests again.

    Returns:
        The number of cached failures removed, and the number of failed rows in the traces. They can differ: a stage
        that failed has incomplete traces, and a transient error is never cached.
    """
    failed_row_counts = {
        (experiment.dataset, part): count_failed_rows(experiment, part)
        for experiment in experiments
        for part in experiment.parts
    }
    for (dataset, part), row_count in failed_row_counts.items():
        if row_count:
            bump_revision(dataset, part)
    failures = [
        entry
        for entry in store.iter_entries()
        if entry.answer.failure
        and any(not origin.dataset or (origin.dataset, origin.method) in failed_row_counts for origin in entry.origins)
    ]
    remove_entries(store, failures)
    return len(failures), sum(failed_row_counts.values())


def count_failed_rows(experiment: Experiment, part: str) -> int:
    row_count = 0
    for repeat in experiment.repeats:
        path = experiment.get_output_directory("traces", part, repeat) / "traces.jsonl"
        if path.exists():
            with path.open("rb") as file:  # not parsed, since a killed stage leaves a partial line
                row_count += sum(b',"error":"' in line for line in file)
    return row_count


def delete_matching_entries(store: DiskResponseCache, deletion_filter: DeletionFilter) -> list[CacheEntry]:
    """Permanently delete the entries that match `deletion_filter`, and return them."""
    entries = list(filter(deletion_filter.matches, store.iter_entries()))
    with store.transaction():
        deletion_filter.write_tombstones(store, entries)
        remove_entries(store, entries)
    store.truncate_wal()
    return entries


def list_residual_data_locations(entries: list[CacheEntry]) -> list[str]:
    """Describe each location outside the cache that may still hold the text behind `entries`."""
    keys = {entry.key.encode() for entry in entries}
    datasets = sorted({origin.dataset for entry in entries for origin in entry.origins} - {""})
    providers = sorted({entry.answer.provider for entry in entries} - {""})
    packs = [pack for pack in list_packs(PACKS_DIRECTORY) if keys & set(PACK_LINE_KEY.findall(pack.read_bytes()))]
    paths = [Path("data", output, dataset) for output in STAGE_OUTPUTS for dataset in datasets]
    if datasets:
        paths += [REPORTS_DIRECTORY, Path(".dvc/cache")]
    paths += [get_batch_directory(), get_state_directory() / "review-verdicts.sqlite"]
    return [
        *(f"the source of {dataset}" for dataset in datasets),
        *(str(path) for path in paths if path.exists()),
        *(f"{pack}, its copy on the DVC remote, and the cache of whoever has pulled it" for pack in packs),
        *(f"whatever {provider} keeps" for provider in providers),
    ]
