"""The state of a running review app: its detector, open file, labels and training run."""

import os
from collections.abc import Iterator
from pathlib import Path
from threading import Lock, Thread

from deadpan.errors import DeadpanError
from deadpan.inference.detector import Detector
from deadpan.inference.input_file import InputFile
from deadpan.review.document import Document, read_documents
from deadpan.review.labels import LabelStore
from deadpan.review.scoring import DocumentScorer
from deadpan.review.training import TrainingRun

SHUTDOWN_TIMEOUT_SECONDS = 10


def get_default_directory() -> Path:
    """Return the user's directory for labels and trained models. It is not a cache, and is safe from cache cleaning."""
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "deadpan/review"


class ReviewSession:
    """Holds one open file, which every browser tab shares.

    Args:
        detector: The detector that scores the open file, until the user switches to a trained model.
        directory: Where labels and training workspaces are stored.
        training_method: The method that `start_training` trains.
    """

    def __init__(self, detector: Detector, directory: Path, training_method: str = "local") -> None:
        self.detector = detector
        self.directory = directory.absolute()
        self.label_store = LabelStore(self.directory)
        self.scorer: DocumentScorer | None = None
        self.training_run: TrainingRun | None = None
        self.read_error: str | None = None
        self._reader: Thread | None = None
        self._training_method = training_method
        self._lock = Lock()

    def open_file(self, input_file: InputFile) -> None:
        """Start scoring a file's first rows, and read the rest in the background.

        If the first rows cannot be read, the previous file stays open. An error in a later row sets `read_error`.
        """
        documents = read_documents(input_file)
        document = next(documents)
        with self._lock:
            self._replace_scorer(document, self.detector)
            self.read_error = None
            if not document.is_complete:
                self._reader = Thread(target=self._finish_reading, args=(document, documents), daemon=True)
                self._reader.start()

    def require_scorer(self) -> DocumentScorer:
        """Return the open file's scorer, or raise `DeadpanError` if no file is open."""
        if self.scorer is None:
            raise DeadpanError("No file is open. Drop a file on the page.")
        return self.scorer

    def require_complete_scorer(self) -> DocumentScorer:
        """Wait until the whole file has been read, and return its scorer. Raise `DeadpanError` if reading failed."""
        with self._lock:
            reader = None if self.require_scorer().document.is_complete else self._reader
        if reader is not None:
            reader.join()
        scorer = self.require_scorer()
        if not scorer.document.is_complete:
            raise DeadpanError(self.read_error or "Another file has been opened. Try again.")
        return scorer

    def cancel_scoring(self) -> None:
        """Stop scoring, and keep the verdicts so far."""
        with self._lock:
            self.require_scorer().cancel()

    def resume_scoring(self) -> None:
        """Resume scoring after a cancellation or an error."""
        with self._lock:
            self.require_scorer().start()

    def load_labels(self, document: Document) -> dict[str, bool]:
        """Return the labels of the rows in `document`, by row key."""
        labels = self.label_store.load_labels()
        return {row_key: label for row_key, label in labels.items() if row_key in document.first_index_by_key}

    def start_training(self) -> None:
        """Start training on the open file's labels."""
        scorer = self.require_complete_scorer()
        with self._lock:
            if self.training_run is not None and self.training_run.state == "running":
                raise DeadpanError("Training is already running.")
            labels = self.load_labels(scorer.document)
            workspaces_directory = self.directory / "workspaces"
            self.training_run = TrainingRun(
                scorer, labels, self.label_store, workspaces_directory, self._training_method
            )

    def cancel_training(self) -> None:
        """Stop the training run, if one is in progress."""
        if self.training_run is not None:
            self.training_run.cancel()

    def switch_model(self) -> None:
        """Score the open file with the model of the last training run."""
        with self._lock:
            if self.training_run is None or self.training_run.state != "finished":
                raise DeadpanError("There is no trained model to switch to. Train one first.")
            detector = Detector.load(
                self.training_run.model_directory, raw=self.detector.raw, language=self.detector.language_override
            )
            self._replace_scorer(self.require_scorer().document, detector)

    def close(self) -> None:
        """Stop scoring and training."""
        self.cancel_training()
        if self.scorer is not None:
            self.cancel_scoring()
            self.scorer.wait(SHUTDOWN_TIMEOUT_SECONDS)

    def _finish_reading(self, preview: Document, documents: Iterator[Document]) -> None:
        try:
            document = next(documents)
        except Exception as error:
            with self._lock:
                if self.require_scorer().document is preview:
                    self.require_scorer().cancel()
                    self.read_error = f"Only the first {len(preview.rows):,} rows are open. {error}"
            if not isinstance(error, DeadpanError | OSError):
                raise
            return
        with self._lock:
            if self.require_scorer().document is preview:  # Otherwise another file has been opened.
                self.scorer = self.require_scorer().create_successor(document)

    def _replace_scorer(self, document: Document, detector: Detector) -> None:
        scorer = DocumentScorer(document, detector)
        if self.scorer is not None:
            self.scorer.cancel()
        scorer.start()
        self.scorer = scorer
        self.detector = detector
