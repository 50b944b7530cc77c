"""Check a dataset's rows and build its quality report."""

from collections.abc import Iterable

import pandas as pd

from deadpan.data.dataset_info import DatasetInfo
from deadpan.data.example import Row, SourceRow
from deadpan.data.splits import hash_example
from deadpan.quality.report import Finding, QualityReport, QuotedRow
from deadpan.quality.row_checks import check_fields, check_labels
from deadpan.quality.shortcut_check import ShortcutCheck


def check_rows(
    rows: Iterable[SourceRow],
    info: DatasetInfo,
    acknowledged: Iterable[str],
    *,
    ingested: bool,
    needs_text: bool = False,
    needs_training: bool = False,
) -> QualityReport:
    """Run every check on a dataset.

    Args:
        rows: The rows, which are iterated once.
        info: The dataset's description. It is read after `rows`, whose reader may fill it in.
        acknowledged: The cues and column names that must not fail the check.
        ingested: Whether the rows come from the ingest stage, which collapses whitespace.
        needs_text: Whether a listed method cannot score a clip that has no transcript.
        needs_training: Whether a listed method is trained.
    """
    shortcut_check = ShortcutCheck(info.known_shortcuts, acknowledged, ingested)
    quoted_rows = []
    records = []
    for row in rows:
        example = row.example
        quoted_row = QuotedRow(example.id, row.raw or example.text, row.label, row.split, example.context)
        quoted_rows.append(quoted_row)
        if isinstance(row, Row):
            shortcut_check.add_row(row, quoted_row)
        fold = -1 if row.fold is None else row.fold
        records.append((example.id, int(hash_example(example), 16), row.label, len(example.text), fold))

    report = QualityReport(
        title=info.title,
        private=not info.shared,
        notes=info.format_summary() if ingested else info.describe_excluded_rows(),
        rows=len(records),
    )
    if not records:
        found = "No row has both a text and a label."
        report.checks = [Finding(name="Rows", status="fail", found=found, remedy="Label some rows.")]
        return report
    frame = pd.DataFrame(records, columns=["id", "identity", "label", "length", "fold"])
    report.checks = check_fields(frame, quoted_rows, info, needs_text)
    # Beside unlabelled rows, a few labels only correct the teacher of `distill`, and may all be of one class.
    if frame.label.notna().all() or (frame.fold >= 0).any():
        labelled_frame = frame[frame.label.notna()].astype({"label": bool})
        shortcut_finding, report.shortcuts = shortcut_check.run()
        report.checks += [*check_labels(labelled_frame, quoted_rows, needs_training), shortcut_finding]
    return report
