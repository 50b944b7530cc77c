"""Define the checks on a dataset's ids, lengths, labels, duplicates and splits."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import pandas as pd

from deadpan.data.dataset_info import NO_LABEL, NO_TEXT, DatasetInfo
from deadpan.data.splits import MIN_TEST_ROWS_PER_CLASS
from deadpan.quality.checks import (
    Check,
    expect_between,
    expect_mean_between,
    expect_none_flagged,
    expect_not_constant,
    run_checks,
)
from deadpan.quality.report import Finding, QuotedRow, RowGroup

MAX_EMPTY_SHARE = 0.05
MAX_OVERLAP_SHARE = 0.05
MAX_CONFLICT_SHARE = 0.2
MIN_CLASS_SHARE = 0.2
MIN_TRAINING_CLASS_SIZE = 20
MAX_TEXT_LENGTH = 10_000


def check_fields(frame: pd.DataFrame, rows: Sequence[QuotedRow], info: DatasetInfo, needs_text: bool) -> list[Finding]:
    """Run the checks that apply to unlabelled rows too.

    Args:
        frame: The columns id, identity, label, length and fold. The fold of a row that is never tested is -1.
        rows: The rows, at the positions that the index of `frame` gives.
        info: The dataset's description, with the ids that the reader left out.
        needs_text: Whether a clip without a transcript fails the check.
    """
    frame = frame.assign(repeated_id=frame.id.duplicated(), untranscribed=(frame.length == 0) & needs_text)
    checks = list(build_field_checks(frame, rows, info))
    read_count = sum(info.read.values())
    left_out_shares = {reason: len(info.left_out.get(reason, ())) / read_count for reason in (NO_TEXT, NO_LABEL)}
    return run_checks(frame.drop(columns=["id", "identity", "label"]).assign(**left_out_shares), checks)


def check_labels(frame: pd.DataFrame, rows: Sequence[QuotedRow], needs_training: bool) -> list[Finding]:
    """Run the checks on classes, duplicates and splits.

    Args:
        frame: The labelled rows of the frame that `check_fields` takes.
        rows: The rows, at the positions that the index of `frame` gives.
        needs_training: Whether a dataset without training rows fails the check.
    """
    copies = frame.groupby("identity")
    is_test = frame.fold >= 0
    frame = frame.assign(
        duplicate=frame.identity.duplicated(),
        conflicting=copies.label.transform("nunique") > 1,
        overlapping=(copies.fold.transform("nunique") > 1).where(is_test),
        test_label=frame.label.where(is_test),
        test_length=frame.length.where(is_test),
        training_minority_size=get_training_minority_size(frame),
        test_minority_size=get_minority_size(frame.label[is_test]),
    )
    checks = [
        *build_class_checks(frame, needs_training or not is_test.any()),
        *build_duplicate_checks(frame, rows),
    ]
    if is_test.any():
        checks.extend(build_split_checks(frame, rows))
    return run_checks(frame.drop(columns=["id", "identity"]), checks)


def get_minority_size(labels: pd.Series) -> int:
    """Return the number of rows in the smaller class."""
    return int(min(labels.sum(), (~labels).sum()))


def get_training_minority_size(frame: pd.DataFrame) -> int:
    """Return the size of the smaller training class, in the fold where it is smallest."""
    folds = set(frame.fold) - {-1}
    if not folds:
        return get_minority_size(frame.label)
    return min(get_minority_size(frame.label[frame.fold != fold]) for fold in folds)


def group_with_partners(rows: Sequence[QuotedRow], keys: pd.Series, flags: pd.Series) -> list[RowGroup]:
    """Group each flagged row with every row that has the same key, largest group first."""
    affected_keys = keys[keys.isin(keys[flags.eq(True)])]
    rows_by_key = defaultdict(list)
    for index, key in affected_keys.items():
        rows_by_key[key].append(rows[index])
    return [RowGroup(partners) for partners in sorted(rows_by_key.values(), key=len, reverse=True)]


def group_together(rows: list[QuotedRow]) -> list[RowGroup]:
    """Put rows that have no partners in a single group."""
    return [RowGroup(rows)] if rows else []


def build_field_checks(frame: pd.DataFrame, rows: Sequence[QuotedRow], info: DatasetInfo) -> Iterator[Check]:
    """Yield the checks on labels, texts and ids. The reader has already rejected missing columns and bad labels."""
    unlabelled_rows = [QuotedRow(row_id) for row_id in info.left_out.get(NO_LABEL, ())]
    yield Check(
        "Schema",
        f"Rows with an id, a text and a known label: {frame.label.count():,}. "
        f"Left out for having no label: {len(unlabelled_rows):,}.",
        "Label the rows that should count.",
        recommended=[expect_none_flagged(NO_LABEL)],
        row_groups=group_together(unlabelled_rows),
    )
    empty_rows = [QuotedRow(row_id) for row_id in info.left_out.get(NO_TEXT, ())]
    empty_rows.extend(rows[index] for index in frame.index[frame.untranscribed])
    yield Check(
        "Empty text",
        f"Rows with no text: {len(empty_rows):,}.",
        "Fill in or delete them, and check that the text column is the right one. Only clip methods need no text.",
        required=[expect_mean_between(NO_TEXT, maximum=MAX_EMPTY_SHARE), expect_none_flagged("untranscribed")],
        recommended=[expect_none_flagged(NO_TEXT)],
        row_groups=group_together(empty_rows),
    )
    yield Check(
        "Unique ids",
        f"Rows that repeat an earlier id: {frame.repeated_id.sum():,}.",
        "Give each row its own id, or rename the id column so that rows are numbered.",
        required=[expect_none_flagged("repeated_id")],
        row_groups=group_with_partners(rows, frame.id, frame.repeated_id),
    )
    yield Check(
        "Lengths",
        f"From {frame.length.min():,} to {frame.length.max():,} characters; median {frame.length.median():,.0f}.",
        f"Texts over {MAX_TEXT_LENGTH:,} characters are slow and costly to score. Check that they are not merged rows.",
        recommended=[expect_between("length", maximum=MAX_TEXT_LENGTH)],
        row_groups=group_together([rows[index] for index in frame.index[frame.length > MAX_TEXT_LENGTH]]),
    )


def build_class_checks(frame: pd.DataFrame, needs_training: bool) -> Iterator[Check]:
    """Yield the checks on the class sizes. Untrained methods need only test rows."""
    yield Check(
        "Label set",
        f"Training rows of the smaller class: {frame.training_minority_size.min():,}.",
        f"Training needs both classes, and at least {MIN_TRAINING_CLASS_SIZE} rows of each to be of use. "
        "Label more rows.",
        required=[
            expect_not_constant("label"),
            expect_between("training_minority_size", minimum=1 if needs_training else 0),
        ],
        recommended=[
            expect_between("training_minority_size", minimum=MIN_TRAINING_CLASS_SIZE if needs_training else 0)
        ],
    )
    yield Check(
        "Balance",
        f"{frame.label.mean():.1%} of the rows are sarcastic.",
        "Accuracy overstates a detector's quality here. Read macro-F1 and the sarcastic class's F1.",
        recommended=[expect_mean_between("label", MIN_CLASS_SHARE, 1 - MIN_CLASS_SHARE)],
    )


def build_duplicate_checks(frame: pd.DataFrame, rows: Sequence[QuotedRow]) -> Iterator[Check]:
    """Yield the checks on rows that have the same text, context and clip."""
    yield Check(
        "Conflicting labels",
        f"Rows with a copy that has the other label: {frame.conflicting.sum():,} ({frame.conflicting.mean():.1%}).",
        "Correct their labels, or add the context that distinguishes them. "
        "If each row is one rater's label, keep one row for each text, with the majority label.",
        required=[expect_mean_between("conflicting", maximum=MAX_CONFLICT_SHARE)],
        recommended=[expect_none_flagged("conflicting")],
        row_groups=group_with_partners(rows, frame.identity, frame.conflicting),
    )
    yield Check(
        "Duplicates",
        f"Rows that repeat an earlier row: {frame.duplicate.sum():,}.",
        "Each copy counts again in training and in scores. Delete the accidental copies.",
        recommended=[expect_none_flagged("duplicate")],
        row_groups=group_with_partners(rows, frame.identity, frame.duplicate),
    )


def build_split_checks(frame: pd.DataFrame, rows: Sequence[QuotedRow]) -> Iterator[Check]:
    """Yield the checks that compare the test rows with the training rows."""
    yield Check(
        "Test size",
        f"Test rows of the smaller class: {frame.test_minority_size.min():,}.",
        "Scores will be mostly noise. Label more test rows, or set ingest.split to kfold to cross-validate.",
        recommended=[expect_between("test_minority_size", minimum=MIN_TEST_ROWS_PER_CLASS)],
    )
    yield Check(
        "Overlap between splits",
        f"Test rows that are also training rows: {frame.overlapping.eq(True).sum():,}.",
        "Delete the training copies. The pipeline's ingest stage does this automatically.",
        required=[expect_mean_between("overlapping", maximum=MAX_OVERLAP_SHARE)],
        recommended=[expect_none_flagged("overlapping")],
        row_groups=group_with_partners(rows, frame.identity, frame.overlapping),
    )
    training = frame[frame.fold < 0]
    if training.empty:
        return
    sarcastic_share = training.label.mean()
    mean_length = training.length.mean()
    margin = max(0.1, 1.5 / frame.test_label.count() ** 0.5)  # three standard errors, for a small test split
    length_factor = 1 + 3 * margin
    yield Check(
        "Drift between splits",
        f"{sarcastic_share:.1%} sarcastic in training and {frame.test_label.mean():.1%} in test; "
        f"mean length {mean_length:,.0f} and {frame.test_length.mean():,.0f}.",
        "The splits may come from different sources, so a threshold chosen on one may not suit the other.",
        recommended=[
            expect_mean_between("test_label", sarcastic_share - margin, sarcastic_share + margin),
            expect_mean_between("test_length", mean_length / length_factor, mean_length * length_factor),
        ],
    )
