"""Scores a document in a background thread."""

from threading import Event, Thread
from typing import Literal
from uuid import uuid4

import numpy as np

from deadpan.cancellation import OperationCancelled, cancel_on, raise_if_cancelled
from deadpan.data.trace import Verdict
from deadpan.errors import DeadpanError
from deadpan.inference.detector import Detector
from deadpan.review.document import Document
from deadpan.review.verdict_cache import VerdictCache

FIRST_BATCH_SIZE = 16
MAX_BATCH_SIZE = 256


class DocumentScorer:
    """The verdicts of one detector on one document. They can be read while scoring is in progress.

    Args:
        document: The rows to score, in file order.
        detector: The detector to run.
    """

    def __init__(self, document: Document, detector: Detector) -> None:
        self.id = uuid4().hex
        self.document = document
        self.detector = detector
        self.model_version = detector.model.compute_fingerprint()
        self.error: str | None = None
        self._cache = VerdictCache(detector)
        self._probabilities = np.full(len(document.rows), np.nan)
        self._is_sarcastic = np.zeros(len(document.rows), dtype=bool)
        self._verdicts: list[bytes] = []  # JSON takes a fraction of the memory of `Verdict` objects.
        self._cancel_event = Event()
        self._thread: Thread | None = None

    @property
    def processed_count(self) -> int:
        """The number of leading rows that have a verdict or an error."""
        return len(self._verdicts)

    @property
    def state(self) -> Literal["running", "stopped", "finished"]:
        if self.processed_count == len(self.document.rows):
            return "finished"
        is_running = self._thread is not None and self._thread.is_alive() and not self._cancel_event.is_set()
        return "running" if is_running else "stopped"

    def start(self) -> None:
        """Start or resume scoring. It has no effect unless the scorer is stopped."""
        if self.state != "stopped":
            return
        self.error = None
        self._cancel_event = Event()
        self._thread = Thread(target=self._run, args=(self._cancel_event, self._thread), daemon=True)
        self._thread.start()

    def cancel(self) -> None:
        """Stop scoring, and keep the verdicts so far."""
        self._cancel_event.set()

    def wait(self, timeout_seconds: float | None = None) -> None:
        """Block until the scoring thread has ended."""
        if self._thread is not None:
            self._thread.join(timeout_seconds)

    def create_successor(self, document: Document) -> DocumentScorer:
        """Stop, and return a scorer that continues on `document`, whose first rows are those of this one."""
        was_cancelled = self._cancel_event.is_set()
        self.cancel()
        self.wait()
        successor = DocumentScorer(document, self.detector)
        successor.id, successor.error = self.id, self.error
        successor._verdicts = self._verdicts.copy()
        successor._probabilities[: len(self._probabilities)] = self._probabilities
        successor._is_sarcastic[: len(self._is_sarcastic)] = self._is_sarcastic
        if not was_cancelled and self.error is None:
            successor.start()
        return successor

    def get_verdict(self, index: int) -> Verdict | None:
        """Return a row's verdict, or None if the row has not been processed yet."""
        return Verdict.model_validate_json(self._verdicts[index]) if index < self.processed_count else None

    def get_scores(self, threshold: float | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return a snapshot of `(probabilities, is_flagged)` for all rows. A row without a score has NaN and False.

        Args:
            threshold: The probability from which a row is flagged. With None, the model's own verdicts apply.
        """
        probabilities = self._probabilities.copy()
        if threshold is None:
            return probabilities, self._is_sarcastic & ~np.isnan(probabilities)
        return probabilities, probabilities >= threshold

    def _run(self, cancel_event: Event, previous_thread: Thread | None) -> None:
        if previous_thread is not None:
            previous_thread.join()
        try:
            with cancel_on(cancel_event):
                self._score_remaining_rows()
        except OperationCancelled:
            pass
        except (DeadpanError, OSError) as error:
            self.error = str(error)
        except Exception as error:
            self.error = f"Scoring failed with {type(error).__name__}. The terminal shows the traceback."
            raise

    def _score_remaining_rows(self) -> None:
        # A batch is shown only when it is complete, so an LLM batch holds just one round of requests.
        max_batch_size = self.detector.run.concurrency if self.detector.uses_services else MAX_BATCH_SIZE
        batch_size = FIRST_BATCH_SIZE
        while self.processed_count < len(self.document.rows):
            raise_if_cancelled()
            batch_size = min(batch_size, max_batch_size)
            rows = self.document.rows[self.processed_count : self.processed_count + batch_size]
            examples = self.document.input_file.build_examples(rows, self.detector)
            for verdict in self._cache.get_or_detect(examples):
                self._append_verdict(verdict)
            batch_size *= 2

    def _append_verdict(self, verdict: Verdict) -> None:
        if verdict.probability is not None:
            self._is_sarcastic[self.processed_count] = verdict.sarcastic
            self._probabilities[self.processed_count] = verdict.probability
        self._verdicts.append(verdict.model_dump_json(exclude_defaults=True).encode())
