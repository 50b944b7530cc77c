"""Assigns rows to training and test splits, so that duplicates and groups stay on one side."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from deadpan.data.dataset_info import TEST_COPY, TEST_GROUP, DatasetInfo
from deadpan.data.example import Example, SourceRow
from deadpan.data.settings import IngestSettings
from deadpan.errors import DeadpanError

type Split = Literal["train", "val", "test"]

MIN_TEST_ROWS_PER_CLASS = 10  # Required on each side of a test split.
MIN_SUBSAMPLED_ROWS_PER_CLASS = 2
# Everything except letters, digits, combining marks and emoji.
IGNORED_CHARACTERS = re.compile(r"[^\w\u0300-\u1fff\u2600-\u27bf\U0001f000-\U0001faff]+")


def hash_values(*values: object) -> str:
    """Return a short, stable hash of the values' string forms."""
    return hashlib.blake2b("\0".join(map(str, values)).encode(), digest_size=8).hexdigest()


def get_dedup_key(text: str) -> str:
    """Return a key that ignores case, spacing and punctuation."""
    return IGNORED_CHARACTERS.sub("", text.casefold()) or text


def hash_example(example: Example) -> str:
    """Return a hash that duplicates share. The same text with another context or clip is not a duplicate."""
    context_keys = [get_dedup_key(turn.text) for turn in example.context]
    return hash_values(get_dedup_key(example.text), *context_keys, example.media or "")


@dataclass(slots=True)
class SplitEntry:
    """The part of a row that splitting needs. The functions below update `split`, `fold` and `group` in place.

    It holds no text, so a large dataset can be split without its rows in memory.
    """

    index: int
    id: str
    label: bool | None
    split: Split
    fold: int | None
    group: str  # Starts as `initial_group`, and changes when groups are merged.
    initial_group: str  # The group that the dataset gave or, without one, a hash of the text.
    has_explicit_group: bool
    example_hash: str
    speaker: str | None

    @classmethod
    def from_row(cls, index: int, row: SourceRow) -> Self:
        """Summarise the row at `index`."""
        example = row.example
        group = row.group or hash_values(get_dedup_key(example.text) or example.media)
        return cls(
            index=index,
            id=example.id,
            label=row.label,
            split=row.split,
            fold=row.fold,
            group=group,
            initial_group=group,
            has_explicit_group=bool(row.group),
            example_hash=hash_example(example),
            speaker=example.speaker,
        )

    @property
    def link_keys(self) -> list[str]:
        """Rows that share one of these keys must be in the same split."""
        return [self.initial_group, f"~{self.example_hash}"]


def find_connected_components(key_sets: Iterable[Iterable[str]]) -> list[str]:
    """Return an ID for each set of keys. Sets that share a key, directly or transitively, get the same ID."""
    parents: dict[str, str] = {}

    def find_root(key: str) -> str:
        while parents.setdefault(key, key) != key:
            parents[key] = parents[parents[key]]
            key = parents[key]
        return key

    representatives = []
    for keys in key_sets:
        roots = sorted(map(find_root, keys))
        parents.update(dict.fromkeys(roots, roots[0]))
        representatives.append(roots[0])
    return list(map(find_root, representatives))


def merge_linked_groups(entries: Sequence[SplitEntry], by_speaker: bool = False) -> None:
    """Merge the groups that share a duplicate example or, if `by_speaker` is true, a speaker."""

    def get_keys(entry: SplitEntry) -> list[str]:
        if not by_speaker:
            return entry.link_keys
        # The hash of the text is not a key here: lines such as "Yeah." would connect all speakers.
        group_keys = [f"~group {entry.initial_group}"] if entry.has_explicit_group else []
        return [str(entry.speaker), f"~{entry.example_hash}", *group_keys]

    for entry, group in zip(entries, find_connected_components(map(get_keys, entries)), strict=True):
        entry.group = group


def stratify_groups(entries: Sequence[SplitEntry], shares: Sequence[float], seed: int) -> dict[str, int]:
    """Map each group to an index of `shares`. Each, largest first, joins the partition that most lacks its classes."""
    sizes_by_label = {
        label: Counter(entry.group for entry in entries if entry.label == label) for label in (False, True)
    }
    label_totals = {label: sizes.total() for label, sizes in sizes_by_label.items()}
    group_sizes = Counter(entry.group for entry in entries)
    partition_counts = [Counter[bool]() for _ in shares]
    partition_by_group = {}
    for group in sorted(group_sizes, key=lambda group: (-group_sizes[group], hash_values(seed, group))):
        label_counts = {label: sizes[group] for label, sizes in sizes_by_label.items() if group in sizes}
        fill_ratios = [
            sum(
                size * (counts[label] + size / 2) / (label_totals[label] * share)
                for label, size in label_counts.items()
            )
            for counts, share in zip(partition_counts, shares, strict=True)
        ]
        partition = fill_ratios.index(min(fill_ratios))
        partition_counts[partition].update(label_counts)
        partition_by_group[group] = partition
    return partition_by_group


def remove_test_copies(entries: Sequence[SplitEntry], info: DatasetInfo) -> list[SplitEntry]:
    """Return the entries without the training rows that duplicate a test row, and record those in `info`."""
    test_hashes = {entry.example_hash for entry in entries if entry.fold is not None}
    remaining_entries = []
    for entry in entries:
        if entry.fold is None and entry.example_hash in test_hashes:
            info.exclude_row(entry.id, TEST_COPY)
        else:
            remaining_entries.append(entry)
    return remaining_entries


def add_unlabelled_entries(
    labelled_entries: list[SplitEntry], unlabelled_entries: Sequence[SplitEntry], info: DatasetInfo
) -> list[SplitEntry]:
    """Return all entries in file order, without the unlabelled ones that share a group or text with a test row."""
    if not unlabelled_entries:
        return labelled_entries
    test_keys = {key for entry in labelled_entries if entry.fold is not None for key in entry.link_keys}
    entries = list(labelled_entries)
    for entry in unlabelled_entries:
        if test_keys.isdisjoint(entry.link_keys):
            entries.append(entry)
        else:
            info.exclude_row(entry.id, TEST_GROUP)
    return sorted(entries, key=lambda entry: entry.index)


def check_groups_are_unsplit(entries: Sequence[SplitEntry], info: DatasetInfo) -> None:
    """Refuse a given split that has rows of one conversation or group on both sides."""
    first_entries: dict[str, SplitEntry] = {}
    for entry in entries:
        first = first_entries.setdefault(entry.group, entry) if entry.has_explicit_group else entry
        if first.split != entry.split:
            raise DeadpanError(
                f"{info.title}: {first.id} ({first.split}) and {entry.id} ({entry.split}) are in one conversation or "
                "group, so one split would reveal the other. Move them to one split, or set `ingest.split: random`."
            )


def split_by_hash(entries: Sequence[SplitEntry], ingest: IngestSettings, info: DatasetInfo) -> list[SplitEntry]:
    """Split by a hash of each row's group, so that adding rows moves no existing row."""

    def get_fold(entry: SplitEntry) -> int:
        return int(hash_values(ingest.seed, entry.group), 16) % ingest.folds

    for entry in entries:
        entry.split, entry.fold = ("test", 0) if get_fold(entry) == 0 else ("train", None)
    counts = Counter((entry.split, entry.label) for entry in entries)
    smallest_count = min(counts[split, label] for split in ("train", "test") for label in (False, True))
    if smallest_count >= MIN_TEST_ROWS_PER_CLASS:
        info.split = f"One group in {ingest.folds} is tested, chosen by its hash."
        return remove_test_copies(entries, info)

    info.split = f"{ingest.folds}-fold cross-validation, as a class is too small for a test split."
    merge_linked_groups(entries)
    for entry in entries:
        entry.split, entry.fold = "test", get_fold(entry)
    return list(entries)


def split_stratified(
    entries: Sequence[SplitEntry], strategy: str, ingest: IngestSettings, info: DatasetInfo
) -> list[SplitEntry]:
    """Pool all rows and split them by `strategy`: "random", "kfold" or "speaker"."""
    by_speaker = strategy == "speaker"
    if by_speaker and not all(entry.speaker for entry in entries):
        raise DeadpanError(f"`ingest.split: speaker` needs a speaker for each row of {info.title}. Use `kfold`.")
    partitions: list[tuple[Split, int | None]]
    if strategy == "random":
        info.split = f"Stratified 80/10/10, seed {ingest.seed}."
        partitions = [("train", None), ("val", None), ("test", 0)]
        shares = [0.8, 0.1, 0.1]
    else:
        constraint = ", with no speaker in two folds" if by_speaker else ""
        info.split = f"Stratified {ingest.folds}-fold cross-validation{constraint}, seed {ingest.seed}."
        partitions = [("test", fold) for fold in range(ingest.folds)]
        shares = [1.0] * ingest.folds
    merge_linked_groups(entries, by_speaker)
    partition_by_group = stratify_groups(entries, shares, ingest.seed)
    for entry in entries:
        entry.split, entry.fold = partitions[partition_by_group[entry.group]]
    return list(entries)


def subsample_entries(entries: Sequence[SplitEntry], limit: int, seed: int) -> list[SplitEntry]:
    """Keep at most `limit` rows of each split, in proportion by class. A larger limit keeps a smaller one's rows."""
    strata = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: hash_values(seed, entry.id)):
        strata[entry.split, entry.label].append(entry.index)
    priorities_by_split = defaultdict(list)
    for (split, _), indices in strata.items():
        for rank, index in enumerate(indices):
            # The first rows of each class precede all others, so that the smallest subsample can still be trained on.
            tier = min(rank, MIN_SUBSAMPLED_ROWS_PER_CLASS)
            priorities_by_split[split].append((tier, (rank + 0.5) / len(indices), index))
    selected_indices = {
        index for priorities in priorities_by_split.values() for _, _, index in sorted(priorities)[:limit]
    }
    return [entry for entry in entries if entry.index in selected_indices]
