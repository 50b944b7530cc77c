"""Writes the scored file, and the labels as a source for params.yaml."""

import re
from collections.abc import Iterator, Mapping
from itertools import batched
from pathlib import Path
from typing import Any

from deadpan.data.tables.writers import open_table_writer
from deadpan.data.trace import Verdict
from deadpan.inference.file_detection import write_scored_file
from deadpan.inference.verdict_columns import get_unique_column_name
from deadpan.inference.verdict_stream import ScoredBatch
from deadpan.review.document import Document, get_turns
from deadpan.review.scoring import DocumentScorer

DATASET_NAME = "reviewed"
BATCH_SIZE = 1024
UNSCORED_VERDICT = Verdict(error="This row had not been scored when the file was exported.")


def export_scored_file(
    scorer: DocumentScorer, labels: Mapping[str, bool], threshold: float | None, output_path: Path
) -> None:
    """Write what `deadpan detect` writes, and a `label` column.

    Args:
        scorer: The document and its verdicts so far.
        labels: The labels of the document's rows, by row key.
        threshold: If not None, a `flagged` column says whether each probability reaches it.
        output_path: The file to write. Its extension selects the format.
    """
    document = scorer.document
    label_column = get_unique_column_name("label", document.input_file.table.columns)
    flagged_column = get_unique_column_name("flagged", document.input_file.table.columns)

    def iter_batches() -> Iterator[ScoredBatch]:
        for indices in batched(range(len(document.rows)), BATCH_SIZE, strict=False):
            rows = []
            verdicts = [scorer.get_verdict(index) or UNSCORED_VERDICT for index in indices]
            for index, verdict in zip(indices, verdicts, strict=True):
                added_cells = {label_column: labels.get(document.row_keys[index])}
                if threshold is not None and verdict.probability is not None:
                    added_cells[flagged_column] = verdict.probability >= threshold
                row = document.rows[index]
                rows.append(row._replace(cells=row.cells | added_cells))
            yield rows, verdicts

    added_columns = [label_column] if threshold is None else [flagged_column, label_column]
    interprets = any(part.interprets for part in scorer.detector.parts.values())
    column_types = dict.fromkeys(added_columns, bool)
    write_scored_file(document.input_file, iter_batches(), output_path, column_types, interprets=interprets)


def export_labels(document: Document, labels: Mapping[str, bool], output_path: Path) -> None:
    """Write one record for each distinct labelled row that has text, in file order. Its `id` is the row key."""
    records = []
    for index in sorted(document.first_index_by_key[row_key] for row_key in labels):
        row, row_key = document.rows[index], document.row_keys[index]
        if not row.text.strip():
            continue
        records.append(
            {
                "id": row_key,
                "text": row.text,
                "context": get_turns(row),
                "label": int(labels[row_key]),
                # Rows of one conversation share their turns, so they must stay on one side of a split.
                "split_group": document.input_file.get_role_value(row, "conversation"),
            }
        )
    optional_columns = [name for name in ("context", "split_group") if any(record[name] for record in records)]
    with open_table_writer(output_path, ["id", "text", "label", *optional_columns]) as write_rows:
        write_rows(records)


def get_labels_file_name(document: Document) -> str:
    """Return a name for the exported labels. JSON Lines holds every text unchanged, whereas CSV escapes formulas."""
    stem = re.sub(r"[^\w-]+", "_", document.input_file.path.name.partition(".")[0])
    return f"{stem}-labels.jsonl"


def build_source_parameters(scorer: DocumentScorer) -> dict[str, Any]:
    """Return the entries of params.yaml that train on the exported labels, once they are saved in `data/`."""
    source: dict[str, Any] = {"path": f"data/{get_labels_file_name(scorer.document)}"}
    if scorer.detector.raw:
        source["raw"] = True
    return {"datasets": [DATASET_NAME], "sources": {DATASET_NAME: source}}
