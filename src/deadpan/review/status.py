"""Builds the status that each browser tab polls."""

import shlex
from dataclasses import asdict
from io import StringIO
from typing import Any

import numpy as np
from ruamel.yaml import YAML

from deadpan.review.exports import build_source_parameters, get_labels_file_name
from deadpan.review.scoring import DocumentScorer
from deadpan.review.session import ReviewSession
from deadpan.review.training import TrainingRun


def describe_session(session: ReviewSession) -> dict[str, Any]:
    """Return the body of GET /api/status. Without an open file, `file` and `model` are None."""
    scorer, training_run = session.scorer, session.training_run
    return {
        "directory": str(session.directory),
        "label_revision": session.label_store.get_revision(),
        "file": scorer and describe_file(scorer, session.read_error),
        "model": scorer and describe_model(scorer),
        "label_source": scorer and describe_label_source(scorer),
        "training": training_run and describe_training(training_run, session),
    }


def describe_file(scorer: DocumentScorer, read_error: str | None) -> dict[str, Any]:
    """Describe the open file and the progress of its scoring. `id` changes with the file or the model."""
    document = scorer.document
    state, processed_count = scorer.state, scorer.processed_count
    probabilities, _ = scorer.get_scores()
    return {
        "id": scorer.id,
        "name": document.input_file.path.name,
        "text_column": document.input_file.column_by_role["text"],
        "groupings": [grouping.title for grouping in document.groupings],
        "row_count": len(document.rows),
        "is_complete": document.is_complete,
        "processed_count": processed_count,
        "failed_count": int(np.isnan(probabilities[:processed_count]).sum()),
        "state": state,
        "error": read_error or scorer.error,
    }


def describe_model(scorer: DocumentScorer) -> dict[str, Any]:
    """Describe the model that scores the open file."""
    model = scorer.detector.model
    return {"name": model.name, "version": scorer.model_version, "threshold": model.arbiter.threshold}


def describe_label_source(scorer: DocumentScorer) -> dict[str, str]:
    """Return the exported labels' file name, and the lines of params.yaml that refer to it."""
    snippet = StringIO()
    YAML(typ="safe").dump(build_source_parameters(scorer), snippet)
    return {"file_name": get_labels_file_name(scorer.document), "snippet": snippet.getvalue()}


def describe_training(training_run: TrainingRun, session: ReviewSession) -> dict[str, Any]:
    """Describe the last training run."""
    return {
        "state": training_run.state,
        "stage": training_run.stage,
        "error": training_run.error,
        "comparison": training_run.comparison and asdict(training_run.comparison),
        "model_option": shlex.join(["--model", str(training_run.model_directory)]),
        "is_model_active": session.detector.model.directory == training_run.model_directory,
    }
