"""Locate the current workspace, check its version, and write files atomically."""

import glob
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).parent
GENERAL_MODEL_DIRECTORY = PACKAGE_DIRECTORY / "general"
# A wheel contains the workspace template inside the package. In a checkout, the repository root is the template.
TEMPLATE_DIRECTORY = (
    PACKAGE_DIRECTORY / "template" if (PACKAGE_DIRECTORY / "template").is_dir() else PACKAGE_DIRECTORY.parents[1]
)

# The version of the interface between a workspace's dvc.yaml, tasks/ and flows/ and this library.
WORKSPACE_VERSION = 2
VERSION_PATH = "tasks/VERSION"
# An upgrade writes this file to keep an earlier default, without editing params.yaml.
DEFAULTS_FILE_NAME = "params.defaults.yaml"


def is_workspace(directory: Path) -> bool:
    """Return whether `directory` is the root of a workspace."""
    return all((directory / name).exists() for name in ("params.yaml", "dvc.yaml", "prompts"))


def find_workspace_root() -> Path | None:
    """Return the root of the workspace that contains the working directory, or None."""
    working_directory = Path.cwd()
    return next(filter(is_workspace, (working_directory, *working_directory.parents)), None)


def resolve_resource_path(relative_path: str | Path) -> Path:
    """Resolve `relative_path` against the current workspace or, outside one, against the bundled template."""
    return (find_workspace_root() or TEMPLATE_DIRECTORY) / relative_path


def get_state_directory() -> Path:
    """Return the git-ignored directory that holds the caches."""
    if configured_directory := os.environ.get("DEADPAN_CACHE"):
        return Path(configured_directory)
    # `dvc exp run --temp` runs in a copy of the workspace, and sets DVC_ROOT to the original.
    root = os.environ.get("DVC_ROOT") or find_workspace_root()
    if root:
        return Path(root) / ".deadpan"
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "deadpan"


def read_workspace_version(root: Path) -> int:
    """Return the interface version of the workspace in `root`. Version 1 has no version file."""
    path = root / VERSION_PATH
    return int(path.read_text()) if path.exists() else 1


def describe_version_mismatch(root: Path) -> str | None:
    """Return advice if the workspace in `root` was written for another interface version, else None."""
    version = read_workspace_version(root)
    if version == WORKSPACE_VERSION:
        return None
    problem = f"The workspace {root} has version {version}, and this release of deadpan expects {WORKSPACE_VERSION}."
    if version > WORKSPACE_VERSION:
        return f"{problem} Upgrade deadpan."
    return f"{problem} Run `deadpan init --upgrade .` in it, which keeps your settings, prompts, data and caches."


def exit_if_workspace_is_outdated() -> None:
    """Exit with advice if deadpan is being imported by the `tasks` or `flows` package of an outdated workspace.

    This runs when deadpan is first imported, before such a package can fail on a module that has since moved.
    """
    for package_name in ("tasks", "flows"):
        package_path = getattr(sys.modules.get(package_name), "__file__", None)
        if package_path is None:
            continue
        root = Path(package_path).parent.parent
        if is_workspace(root) and (root / "tasks/configure.py").exists():
            advice = describe_version_mismatch(root)
            if advice:
                sys.exit(f"Error: {advice}")


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block succeeds. An existing file keeps its mode."""
    path.parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned_files(path.parent, glob.escape(path.name))
    temporary_path = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        if path.is_file():  # Restrict the mode before any content is written.
            temporary_path.touch(mode=0o600)
        yield temporary_path
        if path.is_file():
            shutil.copymode(path, temporary_path)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def remove_abandoned_files(directory: Path, name_pattern: str) -> None:
    """Delete the temporary files that killed processes left while writing files that match the glob `name_pattern`."""
    for temporary_path in directory.glob(f".[0-9]*.{name_pattern}"):
        import psutil

        process_id, _, name = temporary_path.name[1:].partition(".")
        if process_id.isdecimal() and Path(name).match(name_pattern) and not psutil.pid_exists(int(process_id)):
            temporary_path.unlink(missing_ok=True)
