"""Selects the rows of an unlabelled file that are most useful to label."""

import hashlib
import zlib
from collections.abc import Callable, Iterable, Iterator
from heapq import nsmallest
from itertools import batched, chain
from pathlib import Path
from typing import Any, NamedTuple

from deadpan.data.example import normalise_text
from deadpan.data.tables.writers import open_table_writer
from deadpan.data.text.cleaning import build_example
from deadpan.errors import DeadpanError
from deadpan.inference.detector import Detector
from deadpan.inference.input_file import InputFile, InputRow
from deadpan.inference.verdict_columns import get_unique_column_name
from deadpan.inference.verdict_stream import ScoredBatch, open_verdict_stream

PRUNING_INTERVAL = 8192  # The number of candidates between two prunings of the pool.


class Candidate(NamedTuple):
    """A scored row. `row_index` is its index in the file."""

    row_index: int
    text: str
    probability: float
    conversation_id: str = ""
    row: Any = None


type CandidatePool = dict[bytes, Candidate]  # Keyed by a hash of the text, which duplicates share.


class Strategy(NamedTuple):
    """Selects the `row_count` eligible candidates with the lowest rank. The hash of the text breaks ties."""

    row_count: int
    get_rank: Callable[[Candidate], float]
    is_eligible: Callable[[Candidate], bool]

    def select_keys(self, pool: CandidatePool, count: int) -> list[bytes]:
        """Return the keys of the best `count` candidates."""
        ranks = ((self.get_rank(candidate), key) for key, candidate in pool.items() if self.is_eligible(candidate))
        return [key for _, key in nsmallest(count, ranks)]


class SamplingResult(NamedTuple):
    """The numbers of rows written, and the source settings with which the labelled file is read back."""

    train_count: int
    test_count: int
    source_settings: dict[str, Any]


def compute_text_key(text: str) -> bytes:
    """Return a hash that the duplicates of `text` share."""
    return hashlib.sha256(normalise_text(text).casefold().encode()).digest()


def select_rows(
    candidates: Iterable[Candidate], threshold: float, row_count: int, random_count: int
) -> tuple[list[Candidate], list[Candidate]]:
    """Return a random sample for testing, and the most likely and most uncertain rows for training.

    Duplicate texts are selected once, and no conversation has rows in both lists. Memory does not grow with the input.

    Args:
        candidates: The scored rows.
        threshold: The probability at which the model is most uncertain.
        row_count: The maximum total number of rows.
        random_count: How many of them form the random sample.
    """

    def is_test_conversation(candidate: Candidate) -> bool:
        return zlib.crc32(candidate.conversation_id.encode()) % row_count < random_count

    def can_test(candidate: Candidate) -> bool:
        return not candidate.conversation_id or is_test_conversation(candidate)

    def can_train(candidate: Candidate) -> bool:
        return not candidate.conversation_id or not is_test_conversation(candidate)

    train_count = row_count - random_count
    strategies = [
        Strategy(random_count, lambda candidate: 0, can_test),  # It selects first, so the model cannot bias it.
        Strategy(train_count // 2, lambda candidate: -candidate.probability, can_train),
        Strategy((train_count + 1) // 2, lambda candidate: abs(candidate.probability - threshold), can_train),
    ]
    pool: CandidatePool = {}
    for batch in batched(candidates, PRUNING_INTERVAL, strict=False):
        for candidate in batch:
            pool.setdefault(compute_text_key(candidate.text), candidate)
        pool = {key: pool[key] for strategy in strategies for key in strategy.select_keys(pool, row_count)}
    selections = []
    for strategy in strategies:
        selections.append([pool.pop(key) for key in strategy.select_keys(pool, strategy.row_count)])
    random_rows, likely_rows, uncertain_rows = selections
    return random_rows, likely_rows + uncertain_rows


def iter_candidates(input_file: InputFile, batches: Iterable[ScoredBatch]) -> Iterator[Candidate]:
    """Yield a candidate for each row that has a verdict."""
    scored_rows = chain.from_iterable(zip(rows, verdicts, strict=True) for rows, verdicts in batches)
    for index, (row, verdict) in enumerate(scored_rows):
        if verdict.probability is not None:
            yield Candidate(index, row.text, verdict.probability, input_file.get_role_value(row, "conversation"), row)


def sample_rows_to_label(
    detector: Detector, input_file: InputFile, output_path: Path, row_count: int, random_count: int
) -> SamplingResult:
    """Write the rows that `select_rows` selects, with all of their columns, a split and an empty label.

    The rows are in file order and have no scores, so that the model does not influence the person who labels them.
    """
    if output_path.exists():
        raise DeadpanError(f"{output_path} exists, and may contain labels. Choose another name for the output.")
    table = input_file.table
    has_conversations = "conversation" in input_file.column_by_role
    added_roles = ["row", "context", "split", "label"] if has_conversations else ["row", "split", "label"]
    added_columns = {role: get_unique_column_name(role, table.columns) for role in added_roles}
    columns = [*table.columns, *added_columns.values()]

    with open_verdict_stream(detector, input_file, output_path) as batches:
        candidates = iter_candidates(input_file, batches)
        test_rows, train_rows = select_rows(candidates, detector.model.arbiter.threshold, row_count, random_count)
        test_indices = {candidate.row_index for candidate in test_rows}
        output_rows = []
        for candidate in sorted(test_rows + train_rows, key=lambda candidate: candidate.row_index):
            values = {
                "row": candidate.row_index + 1,
                "context": format_context(candidate.row, detector.raw),
                "split": "test" if candidate.row_index in test_indices else "train",
                "label": None,
            }
            output_rows.append(candidate.row.cells | {column: values[role] for role, column in added_columns.items()})
        with open_table_writer(output_path, columns, table.types, table.header_formats) as write_batch:
            write_batch(output_rows)

    column_by_role = input_file.column_by_role | added_columns
    settings: dict[str, Any] = {"path": output_path.as_posix()}
    settings |= {role: column_by_role[role] for role in ("text", "context", "split", "label") if role in column_by_role}
    if detector.raw:
        settings["raw"] = True
    return SamplingResult(len(train_rows), len(test_rows), settings)


def format_context(row: InputRow, raw: bool) -> str:
    """Return the row's earlier turns as the model sees them, one per line."""
    return "\n".join(turn.text for turn in build_example("", row.context, raw=raw, id="").context)
