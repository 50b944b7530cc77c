"""Scores a file in batches, with a journal from which an interrupted run resumes.

Each line of the journal is a batch's key followed by its verdicts as JSON. The key hashes `JOURNAL_VERSION`, the model,
the detector's options and the batch's examples, so a line is replayed only for exactly the same work.
"""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from pydantic import TypeAdapter
from tqdm import tqdm

from deadpan.data.example import Example
from deadpan.data.tables.shards import includes_file
from deadpan.data.tables.writers import check_output_format
from deadpan.data.trace import Verdict
from deadpan.errors import DeadpanError
from deadpan.inference.detector import Detector
from deadpan.inference.input_file import InputFile, InputRow
from deadpan.inference.monitoring import is_failure

type ScoredBatch = tuple[Sequence[InputRow], Sequence[Verdict]]

JOURNAL_VERSION = 2
UNJOURNALLED_FIELDS = {"rationales", "shares", "words", "spans"}  # No output column needs them.
VERDICT_LIST = TypeAdapter(list[Verdict])


@contextmanager
def open_verdict_stream(
    detector: Detector, input_file: InputFile, output_path: Path
) -> Iterator[Iterator[ScoredBatch]]:
    """Yield an iterator of scored batches. The journal, beside `output_path`, is deleted if the block succeeds."""
    check_output_format(output_path)
    if includes_file(input_file.path, output_path):
        raise DeadpanError(f"{output_path} is the input, or would become part of it. Choose another output path.")
    row_count = input_file.row_count
    journal_path = output_path.with_name(f".{output_path.name}.partial")
    journal_path.parent.mkdir(parents=True, exist_ok=True)
    journal_path.touch(mode=0o600)  # Verdicts quote the user's texts.
    with journal_path.open("a+b") as journal, tqdm(total=row_count, unit="row", delay=1, smoothing=0) as progress:
        journal.seek(0)
        yield iter_scored_batches(detector, input_file, journal, progress)
    journal_path.unlink(missing_ok=True)


def iter_scored_batches(
    detector: Detector, input_file: InputFile, journal: IO[bytes], progress: tqdm
) -> Iterator[ScoredBatch]:
    """Replay each batch whose journal line is complete and has its key. Score and journal the others."""
    run_key = f"{JOURNAL_VERSION} {detector.model.compute_fingerprint()} {detector.raw} {detector.language_override}"
    for rows, examples in input_file.iter_chunks(detector):
        content = "".join([run_key, *(example.model_dump_json() for example in examples)])
        key = hashlib.sha256(content.encode()).hexdigest().encode()
        line_offset = journal.tell()
        line = journal.readline()
        if line.startswith(key) and line.endswith(b"\n"):
            verdicts = retry_failures(detector, examples, VERDICT_LIST.validate_json(line.removeprefix(key)))
        else:
            verdicts = detector.detect_examples(examples)
            journal.truncate(line_offset)
            journal.write(key + VERDICT_LIST.dump_json(verdicts, exclude={"__all__": UNJOURNALLED_FIELDS}) + b"\n")
            journal.flush()
        yield rows, verdicts
        progress.update(len(rows))


def retry_failures(detector: Detector, examples: Sequence[Example], verdicts: list[Verdict]) -> list[Verdict]:
    """Score the failed rows again, since an outage may be over. A permanent failure is cached, so it costs nothing."""
    failed_examples = [example for example, verdict in zip(examples, verdicts, strict=True) if is_failure(verdict)]
    new_verdicts = iter(detector.detect_examples(failed_examples))
    return [next(new_verdicts) if is_failure(verdict) else verdict for verdict in verdicts]
