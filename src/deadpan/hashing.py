"""Hash files, directories and imported code."""

import hashlib
import inspect
from collections.abc import Iterable, Sequence
from importlib import import_module
from pathlib import Path

from deadpan.errors import DeadpanError
from deadpan.imports import find_source_files

SHORT_HASH_LENGTH = 16  # Inbox receipts store hashes of this length.


def compute_sha256(path: Path) -> str:
    """Return the SHA-256 of the file at `path` in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_file(path: Path) -> str:
    """Return a short hash of a file that the settings refer to."""
    if not path.exists():
        raise DeadpanError(f"{path} does not exist. Correct its path in params.yaml, or fetch it with `dvc pull`.")
    return compute_sha256(path)[:SHORT_HASH_LENGTH]


def hash_files(paths: Iterable[Path], base: Path | None = None) -> dict[str, str]:
    """Map each file in `paths` to its short hash.

    Args:
        paths: Files and directories. Directories are searched recursively, without their hidden entries.
        base: The directory to which the returned keys are relative. By default, keys are the paths as given.
    """
    file_paths = [file_path for path in paths for file_path in (list_files(path) if path.is_dir() else [path])]
    return {(path.relative_to(base) if base else path).as_posix(): hash_file(path) for path in file_paths}


def list_files(directory: Path) -> list[Path]:
    """List the files under `directory` in sorted order, skipping hidden entries and bytecode caches."""
    file_paths = []
    for parent, directory_names, file_names in directory.walk():
        directory_names[:] = [name for name in directory_names if not name.startswith((".", "__pycache__"))]
        file_paths += [parent / name for name in file_names if not name.startswith(".")]
    return sorted(path for path in file_paths if path.is_file())


def get_module_path(module_name: str) -> Path:
    """Return the source file of the module `module_name`."""
    return Path(inspect.getfile(import_module(module_name)))


def hash_code(start_path: Path, excluded_directories: Sequence[Path] = ()) -> str:
    """Return a short hash of `start_path` and the code that it imports, as `find_source_files` lists it."""
    file_hashes = sorted(map(compute_sha256, find_source_files(start_path, excluded_directories)))
    return hashlib.sha256("".join(file_hashes).encode()).hexdigest()[:SHORT_HASH_LENGTH]
