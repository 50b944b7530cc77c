"""Create a workspace from the template that ships with deadpan."""

import subprocess
from pathlib import Path

from deadpan.errors import DeadpanError
from deadpan.workspace import TEMPLATE_DIRECTORY, VERSION_PATH, write_atomically

SCAFFOLD_DIRECTORY = Path(__file__).parent
# An upgrade replaces the managed paths. The other paths belong to the user once they exist.
MANAGED_PATHS = ("dvc.yaml", "prefect.yaml", "flows", "tasks")
USER_PATHS = ("params.yaml", "prompts", "data/sample.csv", "data/glossary.csv", ".dvc/config", ".dvc/.gitignore")
WORKFLOW_PATH = ".github/workflows/data-quality.yml"


def create_workspace(root: Path) -> None:
    """Write a new workspace into `root` and make it a git repository."""
    existing_paths = [name for name in (*MANAGED_PATHS, *USER_PATHS) if (root / name).exists()]
    if existing_paths:
        raise DeadpanError(
            f"{root} already has {', '.join(existing_paths)}. Nothing was changed. Choose another directory, "
            f"or update a workspace with `deadpan init --upgrade {root}`."
        )
    for name, source in list_template_files().items():
        if not (root / name).exists():
            copy_template_file(source, root / name)
    add_ignore_rules(root)
    subprocess.run(["git", "init", "--quiet"], cwd=root, check=True)


def list_template_files() -> dict[str, Path]:
    """Map each path in a new workspace to its source file. The version file is last, so that it marks completion."""
    sources = {WORKFLOW_PATH: SCAFFOLD_DIRECTORY / "data-quality.yml"}
    for name in (*USER_PATHS, *MANAGED_PATHS):
        for path in (TEMPLATE_DIRECTORY / name, *sorted((TEMPLATE_DIRECTORY / name).rglob("*"))):
            if path.is_file() and path.suffix != ".pyc":
                sources[path.relative_to(TEMPLATE_DIRECTORY).as_posix()] = path
    sources[VERSION_PATH] = sources.pop(VERSION_PATH)
    return sources


def copy_template_file(source: Path, destination: Path) -> None:
    """Copy the content of `source` atomically, creating the parent directories of `destination`."""
    with write_atomically(destination) as temporary_path:
        temporary_path.write_bytes(source.read_bytes())


def add_ignore_rules(root: Path) -> list[str]:
    """Add the missing rules to .gitignore and .dvcignore, and return the names of the files that changed.

    The rules are inserted before the user's own, which therefore keep their precedence.
    """
    changed_names = []
    for name in (".gitignore", ".dvcignore"):
        path = root / name
        existing_content = path.read_bytes() if path.exists() else b""
        rules = (SCAFFOLD_DIRECTORY / name.removeprefix(".")).read_bytes()
        if not set(rules.splitlines()) - {b""} <= set(existing_content.splitlines()):
            with write_atomically(path) as temporary_path:
                temporary_path.write_bytes(rules + b"\n" + existing_content if existing_content else rules)
            changed_names.append(name)
    return changed_names
