"""Save and load a model directory: model.json, the arbiter's files, and the method's prompts and documents."""

import hashlib
import json
import shutil
from pathlib import Path
from typing import NamedTuple

from safetensors import SafetensorError, safe_open

from deadpan.arbiters.base import Arbiter
from deadpan.errors import DeadpanError
from deadpan.hashing import hash_files, list_files
from deadpan.knowledge.settings import LocalFile
from deadpan.methods import build_method
from deadpan.methods.base import Method, list_prompt_directories
from deadpan.methods.plugins import find_workspace_methods
from deadpan.methods.templates import find_templates
from deadpan.models.documents import check_paths_inside, copy_documents, resolve_document_paths
from deadpan.workspace import resolve_resource_path

MODEL_FORMAT_VERSION = 2


class Model(NamedTuple):
    """A method with its arbiter.

    Args:
        name: The method or variant.
        method: The method with its settings.
        arbiter: Turns the method's cases into verdicts.
        prompts: The directory of the prompt templates.
        directory: The model directory, or None for a method that needs no training.
        language: The language of the training data.
        genre: The kind of text in the training data, as prompts state it.
        label_definition: What the label means in the training data, as prompts state it.
    """

    name: str
    method: Method
    arbiter: Arbiter
    prompts: Path
    directory: Path | None = None
    language: str = "en"
    genre: str = "text"
    label_definition: str = ""

    def compute_fingerprint(self) -> str:
        """Return a hash of the settings and files that the model's verdicts depend on."""
        if self.directory:
            paths = [self.directory]
        else:
            local_files = collect_local_files(self.name, self.method)
            paths = [self.prompts, *(resolve_resource_path(local_file.path) for local_file in local_files)]
        parts = [self.method.model_dump_json(), *hash_files(paths).values()]
        return hashlib.sha256("".join(parts).encode()).hexdigest()


def collect_local_files(name: str, method: Method, dataset: str = "") -> list[LocalFile]:
    """List the documents and prompt overrides that `method` or its members read for `dataset`."""
    local_files = []
    for part in method.get_parts(name).values():
        local_files += part.list_local_files(dataset)
        if part.prompt_overrides:
            local_files.append(LocalFile("score", part.prompt_overrides.path, part.prompt_overrides.path))
    return local_files


def save_model(
    directory: Path,
    name: str,
    method: Method,
    arbiter: Arbiter,
    prompts: Path,
    language: str = "en",
    dataset: str = "",
    *,
    genre: str = "text",
    label_definition: str = "",
) -> None:
    """Write a model directory. model.json is written last, so an incomplete directory cannot be loaded.

    Args:
        directory: The destination.
        name: The method or variant.
        method: The method with its settings.
        arbiter: The fitted arbiter.
        prompts: The directory from which to copy the method's prompt templates.
        language: The language of the training data.
        dataset: The dataset whose demonstrations the model includes.
        genre: The kind of text in the training data.
        label_definition: What the label means in the training data.
    """
    description_path = directory / "model.json"
    try:
        directory.mkdir(parents=True, exist_ok=True)
        description_path.unlink(missing_ok=True)
        for part in method.get_parts(name).values():
            copy_prompts(part, prompts, directory / "prompts")
        settings = copy_documents(method.model_dump(mode="json"), collect_local_files(name, method, dataset), directory)
        arbiter.save(directory)
        description = {
            "version": MODEL_FORMAT_VERSION,
            "name": name,
            "language": language,
            "genre": genre,
            "label_definition": label_definition,
            "settings": settings,
        }
        description_path.write_text(json.dumps(description, indent=1) + "\n")
    except (OSError, SafetensorError) as error:
        raise DeadpanError(
            f"Cannot write the model to {directory}: {error}. Check the free disk space and the permissions."
        ) from None
    # safetensors creates files with mode 0600, which a service's user could not read.
    for weights_path in directory.rglob("*.safetensors"):
        shutil.copymode(description_path, weights_path)


def copy_prompts(method: Method, source_directory: Path, destination_directory: Path) -> None:
    """Copy the templates that `method` loads from `source_directory`. Overrides are copied as documents."""
    search_path = method.get_prompt_search_path(source_directory)
    for name, path in find_templates(list_prompt_directories(method), search_path).items():
        if path == search_path[-1] / name:
            (destination_directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, destination_directory / name)


def load_model(directory: Path) -> Model:
    """Load the model in `directory`, which any release may have saved. No code is imported from it."""
    if not (directory / "model.json").is_file():
        raise DeadpanError(f"{directory} has no model.json. `dvc repro` writes models to models/<dataset>/<method>.")
    if any(path.resolve().is_relative_to(directory.resolve()) for path in find_workspace_methods().values()):
        raise DeadpanError(f"{directory} contains Python methods, which a model may not. Load it from outside it.")
    try:
        description = json.loads((directory / "model.json").read_bytes())
        if description["version"] > MODEL_FORMAT_VERSION:
            raise DeadpanError(f"{directory} was saved by a later release of deadpan. Upgrade to open it.")
        name = description["name"]
        method = build_method(resolve_document_paths(description["settings"], directory))
        check_paths_inside(collect_local_files(name, method), directory)
        # Version 1 has only the language.
        dataset_fields = {
            key: description[key] for key in ("language", "genre", "label_definition") if key in description
        }
        return Model(name, method, method.load(directory), directory / "prompts", directory, **dataset_fields)
    except Exception as error:  # Arbiters read their files with several libraries, each with its own exceptions.
        cause = find_damaged_file(directory)
        if cause is None and not isinstance(error, OSError | ValueError | LookupError):
            raise
        raise DeadpanError(
            f"Cannot load the model in {directory}: {cause or f'{type(error).__name__}: {error}'}. "
            "Copy it again, or rebuild it with `dvc repro`."
        ) from None


def find_damaged_file(directory: Path) -> str | None:
    """Describe the first JSON or safetensors file in `directory` that cannot be parsed, or return None."""
    for path in list_files(directory):
        try:
            if path.suffix == ".json" and path.relative_to(directory).parts[0] != "documents":
                json.loads(path.read_bytes())
            elif path.suffix == ".safetensors":
                safe_open(path, "numpy")
        except ValueError, SafetensorError:
            return f"{path.relative_to(directory)} is truncated or corrupt"
    return None
