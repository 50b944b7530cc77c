"""Identify the texts on which a dataset's saved models were trained, so that no model is tested on them."""

from collections.abc import Iterable

from deadpan.data.example import Row, SourceRow
from deadpan.data.records import read_records
from deadpan.data.splits import get_dedup_key
from deadpan.pipeline.paths import get_rows_path, get_unlabelled_rows_path


def is_cross_validated(rows: Iterable[Row]) -> bool:
    """Return whether the rows have several folds, in which case the saved models were trained on every row."""
    return len({row.fold for row in rows} - {None}) > 1


def read_training_keys(dataset: str) -> set[str]:
    """Return the deduplication keys of the texts on which the saved models of `dataset` were trained."""
    rows = list(read_records(get_rows_path(dataset), Row))
    if not is_cross_validated(rows):
        rows = [row for row in rows if row.fold is None]
    keys = {get_dedup_key(row.example.text) for row in rows}
    unlabelled_path = get_unlabelled_rows_path(dataset)
    if unlabelled_path.exists():  # `distill` may have trained on any of these rows.
        keys.update(get_dedup_key(row.example.text) for row in read_records(unlabelled_path, SourceRow))
    return keys
