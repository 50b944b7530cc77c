"""Trains on the labels by running the pipeline in a new workspace."""

import re
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from tempfile import mkdtemp
from threading import Event, Thread
from typing import Literal

import psutil
from ruamel.yaml import YAML

from deadpan.cancellation import OperationCancelled, cancel_on, raise_if_cancelled
from deadpan.data.example import Row
from deadpan.data.records import read_records
from deadpan.data.trace import Verdict
from deadpan.errors import DeadpanError
from deadpan.methods import build_method
from deadpan.models.persistence import load_model
from deadpan.pipeline.dvc import start_dvc
from deadpan.pipeline.outputs import PredictionRecord
from deadpan.pipeline.paths import Experiment, get_rows_path
from deadpan.review.comparison import Comparison, compare_models
from deadpan.review.exports import DATASET_NAME, build_source_parameters, export_labels, get_labels_file_name
from deadpan.review.labels import LabelStore
from deadpan.review.scoring import DocumentScorer
from deadpan.scaffold.layout import create_workspace

MIN_LABELS_PER_CLASS = 5
POLL_INTERVAL_SECONDS = 0.2
MAX_ERROR_LINES = 12
STAGE_LINE = re.compile(r"Running stage '(\w+).*\n(?:> .*\n)?")


class TrainingRun:
    """One run of the pipeline on a snapshot of the labels, in a background thread that starts at once.

    Args:
        scorer: The current model's verdicts on the labelled document.
        labels: The labels of the document's rows, by row key.
        label_store: Records which rows each model was trained on.
        parent_directory: The directory in which to create the workspace.
        method_name: The method to train.

    Raises:
        DeadpanError: A class has fewer than `MIN_LABELS_PER_CLASS` labels.
    """

    def __init__(
        self,
        scorer: DocumentScorer,
        labels: Mapping[str, bool],
        label_store: LabelStore,
        parent_directory: Path,
        method_name: str,
    ) -> None:
        check_label_counts(labels)
        parent_directory.mkdir(mode=0o700, exist_ok=True)
        self.workspace = Path(mkdtemp(prefix=f"{datetime.now():%Y%m%d-%H%M%S}-", dir=parent_directory))
        self.state: Literal["running", "finished", "failed", "cancelled"] = "running"
        self.stage = "init"
        self.error: str | None = None
        self.comparison: Comparison | None = None
        self._experiment = Experiment(DATASET_NAME, method_name, build_method({"method": method_name}))
        self.model_directory = self.workspace / self._experiment.model_directory
        self._scorer = scorer
        self._labels = labels
        self._label_store = label_store
        self._cancel_event = Event()
        self._thread = Thread(target=self._run, daemon=True)
        self._thread.start()

    def cancel(self) -> None:
        """Stop the pipeline, and wait until its processes have been killed."""
        self._cancel_event.set()
        self._thread.join()

    def _run(self) -> None:
        try:
            with cancel_on(self._cancel_event):
                self._create_workspace()
                self._run_pipeline()
                self._evaluate_model()
            self.state = "finished"
        except OperationCancelled:
            self.state = "cancelled"
        except Exception as error:
            self.error = f"Training failed in {self.workspace}.\n{error}"
            self.state = "failed"

    def _create_workspace(self) -> None:
        create_workspace(self.workspace)
        document = self._scorer.document
        export_labels(document, self._labels, self.workspace / "data" / get_labels_file_name(document))
        yaml = YAML()
        parameters = yaml.load(self.workspace / "params.yaml")
        parameters.update(build_source_parameters(self._scorer), methods=[self._experiment.name])
        parameters["local"] = {"preset": "balanced"}  # The new model scores the whole document again.
        yaml.dump(parameters, self.workspace / "params.yaml")

    def _run_pipeline(self) -> None:
        log_path = self.workspace / "training.log"
        target = f"train@{DATASET_NAME}-{self._experiment.name}"
        with log_path.open("wb") as log:
            process = start_dvc("repro", target, cwd=self.workspace, stdout=log, stderr=subprocess.STDOUT)
        try:
            while process.poll() is None:
                self._cancel_event.wait(POLL_INTERVAL_SECONDS)
                raise_if_cancelled()
                stages = STAGE_LINE.findall(log_path.read_text(errors="replace"))
                self.stage = stages[-1] if stages else self.stage
        finally:
            if process.poll() is None:
                kill_process_tree(process)
        if process.returncode:
            last_stage_output = STAGE_LINE.split(log_path.read_text(errors="replace"))[-1]
            raise DeadpanError("\n".join(last_stage_output.strip().splitlines()[-MAX_ERROR_LINES:]))

    def _evaluate_model(self) -> None:
        rows = list(read_records(self.workspace / get_rows_path(DATASET_NAME), Row))
        # After cross-validation the saved model is refitted on every row. Otherwise it never sees the test fold.
        is_cross_validated = len({row.fold for row in rows} - {None}) > 1
        training_keys = [row.example.id for row in rows if is_cross_validated or row.fold is None]
        self._label_store.add_training_keys(load_model(self.model_directory).compute_fingerprint(), training_keys)

        predictions_path = self.workspace / self._experiment.get_output_directory("predictions") / "predictions.jsonl"
        new_verdicts = {record.id: record.verdict for record in read_records(predictions_path, PredictionRecord)}
        self.comparison = compare_models(rows, self._get_held_out_verdicts(), new_verdicts)

    def _get_held_out_verdicts(self) -> dict[str, Verdict]:
        """Return the current model's verdicts on the labelled rows that it has scored and was not trained on."""
        verdicts = {}
        for row_key in self._labels.keys() - self._label_store.load_training_keys(self._scorer.model_version):
            verdict = self._scorer.get_verdict(self._scorer.document.first_index_by_key[row_key])
            if verdict is not None and verdict.error is None:
                verdicts[row_key] = verdict
        return verdicts


def check_label_counts(labels: Mapping[str, bool]) -> None:
    """Raise `DeadpanError` unless each class has at least `MIN_LABELS_PER_CLASS` labels."""
    sarcastic_count = sum(labels.values())
    sincere_count = len(labels) - sarcastic_count
    if min(sarcastic_count, sincere_count) < MIN_LABELS_PER_CLASS:
        raise DeadpanError(
            f"Training needs at least {MIN_LABELS_PER_CLASS} rows with each label. You have labelled "
            f"{sarcastic_count} as sarcastic and {sincere_count} as not sarcastic. Label more rows in the queue."
        )


def kill_process_tree(process: subprocess.Popen[bytes]) -> None:
    """Kill a child process and its descendants."""
    parent = psutil.Process(process.pid)
    for member in [parent, *parent.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            member.kill()
    process.wait()
