"""Loads a dataset by name: the bundled sample, a public corpus or one of the user's sources."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

from deadpan.data.clips import attach_clip, find_clips, list_media_files
from deadpan.data.corpora import CORPORA
from deadpan.data.dataset_info import DatasetInfo
from deadpan.data.example import Row, SourceRow
from deadpan.data.records import serialise_record
from deadpan.data.settings import IngestSettings, SourceSettings
from deadpan.data.sources import read_source, resolve_source_path
from deadpan.data.splits import (
    MIN_TEST_ROWS_PER_CLASS,
    SplitEntry,
    add_unlabelled_entries,
    check_groups_are_unsplit,
    remove_test_copies,
    split_by_hash,
    split_stratified,
    subsample_entries,
)
from deadpan.data.tables.shards import list_input_files
from deadpan.errors import DeadpanError
from deadpan.hashing import compute_sha256

type Sources = Mapping[str, SourceSettings]

BUILT_IN_NAMES = ("sample", *CORPORA)
SAMPLE_SOURCE = SourceSettings(path=Path("data/sample.csv"), raw=True, share=True)
SAMPLE_INFO = DatasetInfo(
    title="The bundled sample",
    model_written=True,
    notes=["The sample is model-written and model-labelled, so its scores are no benchmark."],
)


class DatasetInputs(NamedTuple):
    """The settings and files that a dataset's rows depend on."""

    settings: dict[str, Any]
    files: list[Path]


def resolve_source(name: str, sources: Sources) -> SourceSettings | None:
    """Return the settings of the dataset `name` with resolved paths, or None for a public corpus."""
    if name in sources and name in BUILT_IN_NAMES:
        raise DeadpanError(f"params.yaml: the source {name!r} has the name of a built-in dataset. Rename it.")
    if name in CORPORA:
        return None
    source = SAMPLE_SOURCE if name == "sample" else sources.get(name)
    if source is None:
        valid_names = [*BUILT_IN_NAMES, *sources]
        suggestion = "".join(f" Did you mean {match!r}?" for match in get_close_matches(name, valid_names, n=1))
        remedy = f"Choose from {', '.join(valid_names)}, or add it under `sources`."
        raise DeadpanError(f"params.yaml: unknown dataset {name!r}.{suggestion} {remedy}")
    test_path = resolve_source_path(source.test) if source.test else None
    return source.model_copy(update={"path": resolve_source_path(source.path), "test": test_path})


def is_shared(name: str, sources: Sources) -> bool:
    """Return whether the dataset's texts may appear in pushed packs and published reports."""
    return sources[name].share if name in sources else name in BUILT_IN_NAMES


def get_dataset_inputs(name: str, sources: Sources, ingest: IngestSettings, columns: Sequence[str]) -> DatasetInputs:
    """Return what the rows depend on, for staleness checks. The arguments are those of `stream_dataset`."""
    settings: dict[str, Any] = {"ingest": ingest.model_dump(mode="json")}
    files = list(find_clips(resolve_source_path(ingest.clips)).values()) if ingest.clips else []
    source = resolve_source(name, sources)
    if source is None:  # A corpus's files are pinned in the code.
        return DatasetInputs(settings, files)
    files += list_input_files(source.path)
    if source.test:
        files += list_input_files(source.test)
    if source.media:
        rows = read_source(source, DatasetInfo(title=name), require_labels=False)
        files += sorted({file for row in rows for file in list_media_files(row.example)})
    return DatasetInputs(settings | {"source": source.model_dump(mode="json"), "columns": list(columns)}, files)


def load_dataset(
    name: str, sources: Sources, ingest: IngestSettings, columns: Sequence[str], *, require_labels: bool = True
) -> tuple[list[SourceRow], DatasetInfo]:
    """Return all rows of a dataset, and its metadata. The arguments are those of `stream_dataset`."""
    rows, info = stream_dataset(name, sources, ingest, columns, require_labels=require_labels)
    return list(rows), info


def stream_dataset(
    name: str, sources: Sources, ingest: IngestSettings, columns: Sequence[str], *, require_labels: bool = True
) -> tuple[Iterator[SourceRow], DatasetInfo]:
    """Return an iterator of a dataset's split rows, and metadata that is complete once the iterator is exhausted.

    Args:
        name: "sample", the name of a public corpus, or a key of `sources`.
        sources: The user's sources from params.yaml.
        ingest: How to split and subsample the rows.
        columns: Columns of a source that methods read from `Example.extras`.
        require_labels: If false, a source's unlabelled rows are kept as training rows with `label=None`.
    """
    rows: Iterable[SourceRow]
    source = resolve_source(name, sources)
    if source is None:
        info = CORPORA[name].info.model_copy(deep=True)
        rows = CORPORA[name].read_rows(info)
    else:
        info = SAMPLE_INFO.model_copy(deep=True) if name == "sample" else DatasetInfo(title=name, shared=source.share)
        rows = read_source(source, info, columns, require_labels=require_labels)
    kept_rows = split_rows(rows, name, source, ingest, info)
    if ingest.clips or (source and source.media):
        kept_rows = attach_media(kept_rows, ingest.clips, info)
    return kept_rows, info


def split_rows(
    rows: Iterable[SourceRow], name: str, source: SourceSettings | None, ingest: IngestSettings, info: DatasetInfo
) -> Iterator[SourceRow]:
    """Yield the rows that are kept, with their splits. They are spooled to disk while the split is computed."""
    with TemporaryFile() as spool:
        entries = []
        for index, row in enumerate(rows):
            entries.append(SplitEntry.from_row(index, row))
            spool.write(serialise_record(row))
        if not entries:
            raise DeadpanError(f"The dataset {name!r} has no row with both a text and a label. Label some rows.")
        labelled_entries = [entry for entry in entries if entry.label is not None]
        unlabelled_entries = [entry for entry in entries if entry.label is None]
        labelled_entries = split_entries(labelled_entries, source, ingest, info, bool(unlabelled_entries))
        entries = add_unlabelled_entries(labelled_entries, unlabelled_entries, info)
        if ingest.limit:
            entries = subsample_entries(entries, ingest.limit, ingest.seed)
            info.notes.append(f"A trial on at most {ingest.limit:,} rows of each split.")
        info.kept = dict(Counter(entry.split for entry in entries))
        info.notes += info.describe_excluded_rows()

        spool.seek(0)
        lines = enumerate(spool)
        for entry in entries:
            row_type = SourceRow if entry.label is None else Row
            row = row_type.model_validate_json(next(line for index, line in lines if index == entry.index))
            example = row.example.model_copy(update={"dataset": name})
            yield row.model_copy(
                update={"example": example, "split": entry.split, "fold": entry.fold, "group": entry.group}
            )


def split_entries(
    entries: list[SplitEntry],
    source: SourceSettings | None,
    ingest: IngestSettings,
    info: DatasetInfo,
    has_unlabelled_rows: bool,
) -> list[SplitEntry]:
    """Apply the split that `ingest` requests, or else the dataset's own, or else the default one."""
    if not entries:
        info.split = "No row is labelled, so none is tested."
        return []
    if ingest.split:
        return split_stratified(entries, ingest.split, ingest, info)
    if any(entry.fold is not None for entry in entries):
        if source and source.conversation:
            check_groups_are_unsplit(entries, info)
        info.split = info.split or ("The source's own split." if source else "The published split.")
        return remove_test_copies(entries, info)
    if "test" in info.read:  # Another split would test on rows that were selected for training.
        raise DeadpanError(
            f"None of the {info.read['test']:,} test rows of {info.title} has both a text and a label. "
            "Label them, or set `ingest.split: kfold` to cross-validate on the others."
        )
    minority_count = min(sum(entry.label == label for entry in entries) for label in (False, True))
    if has_unlabelled_rows and minority_count < MIN_TEST_ROWS_PER_CLASS:
        info.split = f"No row is tested, as a class has fewer than {MIN_TEST_ROWS_PER_CLASS} labelled rows."
        return entries
    if source:
        return split_by_hash(entries, ingest, info)
    return split_stratified(entries, "kfold", ingest, info)


def attach_media(rows: Iterable[SourceRow], clips_directory: Path | None, info: DatasetInfo) -> Iterator[SourceRow]:
    """Yield the rows with their clips from `clips_directory`, then record the clips' count and hash in `info`."""
    clips = find_clips(resolve_source_path(clips_directory)) if clips_directory else {}
    files: set[Path] = set()
    clip_count = 0
    for row in rows:
        example = attach_clip(row.example, clips)
        files.update(list_media_files(example))
        if example.media and Path(example.media.path) in files:
            clip_count += 1
        yield row.model_copy(update={"example": example})
    if files:
        digests = b"".join(bytes.fromhex(compute_sha256(file)) for file in sorted(files))
        info.media_hash = hashlib.sha256(digests).hexdigest()
    info.notes.append(f"A clip was found for {clip_count:,} of {sum(info.kept.values()):,} rows.")
