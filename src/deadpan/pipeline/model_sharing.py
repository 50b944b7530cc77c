"""Share a trained model through the DVC remote, which a plain `dvc push` never sends it to."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from deadpan.errors import DeadpanError
from deadpan.pipeline.dvc import run_dvc

SHARED_MODELS_DIRECTORY = Path("shared-models")


def share_model(model_directory: Path, name: str) -> Path:
    """Copy a model to shared-models/`name`, push the copy, and return its .dvc file.

    The copy is independent of the pipeline, so retraining does not change what teammates pull. The working
    directory must be the workspace root.
    """
    if not (model_directory / "model.json").is_file():
        raise DeadpanError(f"{model_directory} has no model.json. Models are in models/<dataset>/<method>.")
    shared_directory = SHARED_MODELS_DIRECTORY / name
    SHARED_MODELS_DIRECTORY.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=SHARED_MODELS_DIRECTORY, prefix=".") as temporary_directory:
        copied_directory = Path(shutil.copytree(model_directory, Path(temporary_directory, "new")))
        if shared_directory.exists():
            shared_directory.rename(Path(temporary_directory, "previous"))
        copied_directory.rename(shared_directory)
    pointer_path = SHARED_MODELS_DIRECTORY / f"{name}.dvc"
    run_dvc("add", shared_directory)
    run_dvc("push", pointer_path)
    return pointer_path
