"""Copy the glossaries, documents, demonstrations and prompt overrides of a method into its model directory."""

import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from deadpan.errors import DeadpanError
from deadpan.knowledge.settings import LocalFile
from deadpan.workspace import resolve_resource_path


def copy_documents(settings: Any, local_files: Iterable[LocalFile], model_directory: Path) -> Any:
    """Copy `local_files` into `model_directory`, and return `settings` with each `path` pointing at its copy."""
    source_paths = {local_file.setting: local_file.path for local_file in local_files}
    copied_paths = {}
    for index, (setting, path) in enumerate(source_paths.items()):
        copied_paths[setting] = Path("documents", str(index), path.name)
        source = resolve_resource_path(path)
        destination = model_directory / copied_paths[setting]
        destination.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, destination, ignore=shutil.ignore_patterns(".*"), dirs_exist_ok=True)
        else:
            shutil.copyfile(source, destination)
    return map_paths(settings, lambda path: copied_paths.get(path, path))


def resolve_document_paths(settings: Any, model_directory: Path) -> Any:
    """Return `settings` with each `path` resolved against `model_directory`."""
    return map_paths(settings, lambda path: model_directory.absolute() / path)


def check_paths_inside(local_files: Iterable[LocalFile], model_directory: Path) -> None:
    """Reject a model that refers to files outside its directory, which it could otherwise send to an LLM."""
    resolved_directory = model_directory.resolve()
    for local_file in local_files:
        paths = (local_file.path, *local_file.path.rglob("*"))
        if not all(path.resolve().is_relative_to(resolved_directory) for path in paths):
            raise DeadpanError(
                f"{model_directory} refers to {local_file.path}, which is outside it. Train the model again."
            )


def map_paths(settings: Any, transform: Callable[[Path], Path]) -> Any:
    """Apply `transform` to every setting named `path`, at any depth."""
    if not isinstance(settings, dict):
        return settings
    result = {}
    for key, value in settings.items():
        is_path = key == "path" and isinstance(value, str)
        result[key] = transform(Path(value)).as_posix() if is_path else map_paths(value, transform)
    return result
