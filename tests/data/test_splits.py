from collections import Counter, defaultdict
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deadpan.data.dataset_info import TEST_COPY, DatasetInfo
from deadpan.data.settings import IngestSettings
from deadpan.data.sources import build_row
from deadpan.data.splits import SplitEntry, remove_test_copies, split_by_hash, split_stratified, subsample_entries
from deadpan.errors import DeadpanError

seeded = settings(derandomize=True, deadline=None, max_examples=60)


class RowSpec(NamedTuple):
    text: int
    is_upper_case: bool
    label: bool
    group: int | None
    speaker: int


ROW_SPECS = st.builds(
    RowSpec, st.integers(0, 400), st.booleans(), st.booleans(), st.none() | st.integers(1, 99), st.integers(0, 200)
)


def build_entries(rows):
    return [SplitEntry.from_row(index, row) for index, row in enumerate(rows)]


def build_linked_entries(specs):
    return build_entries(
        build_row(
            str(index),
            f"TEXT  {spec.text}!" if spec.is_upper_case else f"text {spec.text}",
            spec.label,
            "train",
            group=f"group {spec.group}" if spec.group else "",
            speaker=f"speaker {spec.speaker}",
        )
        for index, spec in enumerate(specs)
    )


def build_distinct_entries(count, positive_interval=2):
    rows = (build_row(str(index), f"text {index}", index % positive_interval == 0, "train") for index in range(count))
    return build_entries(rows)


def find_divided_values(entries, specs, field):
    partitions_by_value = defaultdict(set)
    for entry in entries:
        partitions_by_value[getattr(specs[entry.index], field)].add((entry.split, entry.fold))
    return [value for value, partitions in partitions_by_value.items() if value is not None and len(partitions) > 1]


def get_partitions(entries):
    return {entry.id: (entry.split, entry.fold) for entry in entries}


@seeded
@given(st.lists(ROW_SPECS, min_size=1, max_size=80), st.sampled_from(["random", "kfold", "speaker"]), st.integers(0, 9))
def test_stratified_split_keeps_every_row_and_divides_no_duplicates_or_groups(specs, strategy, seed):
    entries = split_stratified(build_linked_entries(specs), strategy, IngestSettings(seed=seed), DatasetInfo(title=""))
    assert [entry.index for entry in entries] == list(range(len(specs)))
    assert find_divided_values(entries, specs, "text") == []
    assert find_divided_values(entries, specs, "group") == []
    if strategy == "speaker":
        assert find_divided_values(entries, specs, "speaker") == []


@seeded
@given(st.randoms(use_true_random=True), st.sampled_from([20, 400]))
def test_hash_split_accounts_for_every_row_and_divides_no_duplicates_or_groups(random, count):
    specs = [
        RowSpec(random.randrange(400), index % 3 > 0, index % 2 > 0, random.choice([None, random.randrange(1, 99)]), 0)
        for index in range(count)
    ]
    info = DatasetInfo(title="")
    entries = split_by_hash(build_linked_entries(specs), IngestSettings(), info)
    assert find_divided_values(entries, specs, "text") == []
    assert find_divided_values(entries, specs, "group") == []
    assert len(entries) + len(info.left_out.get(TEST_COPY, [])) == count


@pytest.mark.parametrize(("count", "seed"), [(200, 0), (300, 1), (499, 2)])
def test_adding_and_reordering_rows_moves_no_existing_row(count, seed):
    before = split_by_hash(build_distinct_entries(count), IngestSettings(seed=seed), DatasetInfo(title=""))
    after = split_by_hash(build_distinct_entries(500)[::-1], IngestSettings(seed=seed), DatasetInfo(title=""))
    assert get_partitions(before).items() <= get_partitions(after).items()
    assert {entry.split for entry in before} == {"train", "test"}


def test_small_class_falls_back_to_cross_validation():
    info = DatasetInfo(title="")
    entries = split_by_hash(build_distinct_entries(300, positive_interval=20), IngestSettings(), info)
    assert {entry.fold for entry in entries} == set(range(5))
    assert "cross-validation, as a class is too small" in info.split


def test_random_split_is_80_10_10_in_each_class_and_depends_on_the_seed():
    first, repeated, reseeded = (
        split_stratified(build_distinct_entries(1000, 5), "random", IngestSettings(seed=seed), DatasetInfo(title=""))
        for seed in (1, 1, 2)
    )
    assert Counter(entry.split for entry in first if entry.label) == {"train": 160, "val": 20, "test": 20}
    assert Counter(entry.split for entry in first) == {"train": 800, "val": 100, "test": 100}
    assert get_partitions(first) == get_partitions(repeated) != get_partitions(reseeded)


def test_speaker_split_requires_speakers():
    with pytest.raises(DeadpanError, match="needs a speaker for each row"):
        split_stratified(build_distinct_entries(9), "speaker", IngestSettings(), DatasetInfo(title=""))


def test_only_training_copies_of_test_rows_are_removed():
    rows = [
        build_row("copy", "Oh,  GREAT.", True, "train"),
        build_row("other context", "oh great", True, "train", context=[{"text": "We won."}]),
        build_row("other emoji", "oh great 🙄", True, "train"),
        build_row("tested", "oh great", True, "test"),
    ]
    info = DatasetInfo(title="")
    entries = remove_test_copies(build_entries(rows), info)
    assert [entry.id for entry in entries] == ["other context", "other emoji", "tested"]
    assert info.describe_excluded_rows() == ["Left out 1 row(s) with a copy among the test rows: copy."]


@seeded
@given(st.integers(4, 90), st.integers(0, 9))
def test_subsample_keeps_the_class_balance_and_is_a_subset_of_a_larger_one(limit, seed):
    entries = build_distinct_entries(100, positive_interval=4)
    smaller, larger = (subsample_entries(entries, size, seed) for size in (limit, limit + 7))
    assert len(smaller) == limit
    assert abs(sum(entry.label for entry in smaller) - max(2, limit / 4)) <= 1
    assert get_partitions(smaller).keys() <= get_partitions(larger).keys()
