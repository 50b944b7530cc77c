import random
from collections import Counter

import numpy as np
import pytest

from deadpan.data.example import Example, SourceRow
from deadpan.methods.distill import selection
from deadpan.methods.distill.selection import select_teacher_rows


def make_row(index, text=None, group=None, label=None):
    example = Example(id=str(index), text=text or f"Ticket {index}")
    return SourceRow(example=example, label=label, split="train", group=group or str(index))


def compute_logits(examples):
    """Return 4 for one row in 20, 0 for another, and -4 for the rest."""
    return np.array([{0: 4.0, 1: 0.0}.get(int(example.id) % 20, -4.0) for example in examples])


def select_ids(rows, row_count, compute=compute_logits):
    return [(row.example.id, row.split) for row in select_teacher_rows(rows, [], row_count, compute)]


def test_larger_selection_extends_a_smaller_one_whatever_the_file_order(monkeypatch):
    monkeypatch.setattr(selection, "POOL_SIZE", 200)
    rows = [make_row(index) for index in range(300)]
    full_order = select_ids(rows, 1000)
    assert len(dict(full_order)) == len(full_order) == 300
    generator = random.Random(0)
    for row_count in generator.sample(range(1, 300), 12):
        generator.shuffle(rows)
        assert select_ids(rows, row_count) == full_order[:row_count]


def test_selection_has_likely_uncertain_and_model_independent_test_rows():
    rows = [make_row(index) for index in range(1000)]
    selected = select_ids(rows, 100)
    residues = Counter(int(row_id) % 20 for row_id, split in selected if split == "train")
    assert 20 <= residues[0] < 30
    assert 20 <= residues[1] < 30

    test_entries = [entry for entry in selected if entry[1] == "test"]
    reversed_selection = select_ids(rows, 100, lambda examples: -compute_logits(examples))
    assert len(test_entries) == 20
    assert [entry for entry in reversed_selection if entry[1] == "test"] == test_entries


def test_varied_rows_are_not_dominated_by_one_template():
    words = [first + second for first in "abcdefgh" for second in "aeiou"]
    rows = [make_row(index, word) for index, word in enumerate(words)] + [make_row(index) for index in range(40, 1000)]
    assert sum(int(row_id) < 40 for row_id, _ in select_ids(rows, 50)) >= 19


@pytest.mark.parametrize("seed", range(3))
def test_floating_point_noise_does_not_change_the_selection(seed):
    def compute_noisy_logits(examples):
        return compute_logits(examples) + np.random.default_rng(seed).normal(0, 1e-4, len(examples))

    rows = [make_row(index) for index in range(500)]
    assert select_ids(rows, 50, compute_noisy_logits) == select_ids(rows, 50)


def test_encoder_scores_only_the_pool(monkeypatch):
    monkeypatch.setattr(selection, "POOL_SIZE", 100)
    scored_examples = []

    def record_examples(examples):
        scored_examples.extend(examples)
        return compute_logits(examples)

    assert len(select_ids(map(make_row, range(2000)), 150, record_examples)) == 150
    assert 0 < len(scored_examples) <= 100


def test_copies_and_labelled_texts_are_skipped_and_no_group_is_split():
    rows = [make_row(index, f"Ticket {index % 200}", group=f"thread {index % 50}") for index in range(400)]
    labelled_rows = [make_row(900 + index, "TICKET 7!", f"thread {index}", True) for index in range(25)]
    selected_rows = select_teacher_rows(rows, labelled_rows, 1000, compute_logits)
    assert sorted(int(row.example.id) for row in selected_rows) == [index for index in range(200) if index != 7]
    test_groups = {row.group for row in selected_rows if row.split == "test"}
    assert test_groups
    assert test_groups.isdisjoint(row.group for row in [*selected_rows, *labelled_rows] if row.split == "train")
