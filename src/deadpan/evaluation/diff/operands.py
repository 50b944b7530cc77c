"""Resolve an operand of `deadpan diff` to predictions on labelled rows. Relative paths are in the workspace."""

import subprocess
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import batched
from pathlib import Path

from deadpan.data.example import Row
from deadpan.data.records import read_records
from deadpan.data.splits import get_dedup_key
from deadpan.data.trace import Verdict
from deadpan.errors import DeadpanError
from deadpan.evaluation.training_overlap import is_cross_validated, read_training_keys
from deadpan.inference.detector import Detector
from deadpan.pipeline.outputs import PredictionRecord
from deadpan.pipeline.paths import get_rows_path
from deadpan.pipeline.stored_outputs import find_stored_outputs

WORKSPACE_REVISION = "workspace"  # DVC's name for the uncommitted state
PREDICTIONS_DIRECTORY = Path("data/predictions")
MODELS_DIRECTORY = Path("models")

type PredictedRows = list[tuple[Row, Verdict]]
type Loader = Callable[[str], PredictedRows]  # takes the name of a dataset


def resolve_operands(operands: Sequence[str | Path], method: str | None, listed_methods: Sequence[str]) -> list[Loader]:
    """Return a loader for each operand.

    Args:
        operands: Each is a model directory, the name of a method, a git revision or a DVC experiment.
        method: The method to read at a revision. The default is the other operand's, or the only listed one.
        listed_methods: The methods of params.yaml.
    """
    known_methods = {*listed_methods, *(path.name for path in PREDICTIONS_DIRECTORY.glob("*/*"))}
    named_methods = [operand for operand in operands if isinstance(operand, str) and operand in known_methods]
    candidates = [method] if method else named_methods or listed_methods
    loaders: list[Loader] = []
    for operand in operands:
        if isinstance(operand, Path):
            loaders.append(partial(predict_test_rows, operand, cache(partial(Detector.load, operand))))
            continue
        if operand in known_methods:
            loaders.append(partial(read_workspace_predictions, operand))
            continue
        commit = None if operand == WORKSPACE_REVISION else resolve_revision(operand, sorted(known_methods))
        if len(candidates) > 1:
            raise DeadpanError(f"Give --method to choose the method at {operand!r}: one of {', '.join(candidates)}.")
        if commit:
            loaders.append(partial(fetch_predictions, operand, commit, candidates[0]))
        else:
            loaders.append(partial(read_workspace_predictions, candidates[0]))
    return loaders


def resolve_revision(name: str, known_methods: Sequence[str]) -> str:
    """Return the commit of a git revision or of the newest DVC experiment that is called `name`."""
    for arguments in (
        ["rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}"],
        ["for-each-ref", "--count=1", "--sort=-committerdate", "--format=%(objectname)", f"refs/exps/*/*/{name}"],
    ):
        process = subprocess.run(["git", *arguments], capture_output=True, text=True, check=False)
        if process.returncode == 0 and process.stdout:
            return process.stdout.strip()
    raise DeadpanError(
        f"{name!r} is not a method with predictions ({', '.join(known_methods)}), a directory with a model.json, "
        "a git revision or a DVC experiment."
    )


def get_predictions_path(dataset: str, method: str) -> Path:
    """Return the file of the first repeat's predictions. The method need not be in today's params.yaml."""
    return PREDICTIONS_DIRECTORY / dataset / method / "predictions.jsonl"


def join_predictions(rows_path: Path, predictions_path: Path) -> PredictedRows:
    """Pair each stored prediction with its row."""
    verdicts = {record.id: record.verdict for record in read_records(predictions_path, PredictionRecord)}
    rows = [row for row in read_records(rows_path, Row) if row.fold is not None]
    if [row.example.id for row in rows] != list(verdicts):
        raise DeadpanError(f"{predictions_path} was made from other rows than {rows_path}. Run `dvc repro`.")
    return list(zip(rows, verdicts.values(), strict=True))


def read_workspace_predictions(method: str, dataset: str) -> PredictedRows:
    """Read the predictions that the last `dvc repro` stored."""
    path = get_predictions_path(dataset, method)
    if not path.exists():
        raise DeadpanError(f"{method} has no predictions on {dataset}. List both in params.yaml and run `dvc repro`.")
    return join_predictions(get_rows_path(dataset), path)


def fetch_predictions(revision: str, commit: str, method: str, dataset: str) -> PredictedRows:
    """Read the rows and predictions of `commit` from the DVC cache, without changing the workspace."""
    paths = [get_rows_path(dataset), get_predictions_path(dataset, method)]
    stored_paths = find_stored_outputs(commit, paths)
    if len(stored_paths) < len(paths):
        raise DeadpanError(
            f"Cannot read {paths[-1]} at {revision!r}. That revision's dvc.lock must record {method} on {dataset}, "
            "and the run must have been made in this clone, because predictions are never pushed. "
            "`dvc gc` deletes earlier predictions."
        )
    return join_predictions(*stored_paths)


def predict_test_rows(model_directory: Path, load_detector: Callable[[], Detector], dataset: str) -> PredictedRows:
    """Return a saved model's predictions on those test rows of `dataset` on which it was not trained."""
    is_in_workspace = model_directory.parent.parent == MODELS_DIRECTORY.resolve()
    training_dataset = model_directory.parent.name if is_in_workspace else None
    if training_dataset == dataset and get_predictions_path(dataset, model_directory.name).exists():
        return read_workspace_predictions(model_directory.name, dataset)  # out of fold, unlike the saved model's
    if not get_rows_path(dataset).exists():
        raise DeadpanError(f"{dataset} has no rows yet. List it in params.yaml and run `dvc repro`.")
    rows = [row for row in read_records(get_rows_path(dataset), Row) if row.fold is not None]
    if training_dataset and get_rows_path(training_dataset).exists():
        training_keys = read_training_keys(training_dataset)
        rows = [row for row in rows if get_dedup_key(row.example.text) not in training_keys]
    elif is_cross_validated(rows):
        raise DeadpanError(
            f"{dataset} is cross-validated, so {model_directory} may have been trained on all of its rows. "
            "Give held-out rows with --input FILE, or compare git revisions, whose predictions are out of fold."
        )
    return predict_rows(load_detector(), rows)


def predict_rows(detector: Detector, rows: Sequence[Row]) -> PredictedRows:
    """Run `detector` on `rows`, a batch at a time."""
    verdicts = []
    for batch in batched(rows, detector.batch_size, strict=False):
        verdicts.extend(detector.detect_examples([row.example for row in batch]))
    return list(zip(rows, verdicts, strict=True))
