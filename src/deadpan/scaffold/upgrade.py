"""Update the managed files of a workspace that an earlier release created."""

import json
from collections.abc import Iterator
from itertools import count
from pathlib import Path, PurePosixPath

from deadpan.errors import DeadpanError
from deadpan.hashing import hash_file
from deadpan.scaffold.layout import (
    MANAGED_PATHS,
    SCAFFOLD_DIRECTORY,
    add_ignore_rules,
    copy_template_file,
    list_template_files,
)
from deadpan.settings import read_sections
from deadpan.workspace import (
    DEFAULTS_FILE_NAME,
    WORKSPACE_VERSION,
    describe_version_mismatch,
    is_workspace,
    read_workspace_version,
)

# The hashes that each managed file has had in a release. A file with any other hash was edited by the user.
RELEASED_HASHES_PATH = SCAFFOLD_DIRECTORY / "released_hashes.json"
DEFAULTS_HEADER = """\
# Defaults for the sources of params.yaml, written by `deadpan init --upgrade`. Release 0.1.0 did not clean their text,
# and `raw: true` keeps their rows and cached answers. To clean one, set `raw: false` in params.yaml.
sources:
"""


def upgrade_workspace(root: Path) -> Iterator[str]:
    """Upgrade the workspace in `root`, and yield a description of each change. An interrupted run can be repeated."""
    if not is_workspace(root):
        raise DeadpanError(f"{root} is not a workspace: expected params.yaml, dvc.yaml and prompts/ in it.")
    if read_workspace_version(root) > WORKSPACE_VERSION:
        raise DeadpanError(describe_version_mismatch(root))
    released_hashes: dict[str, list[str]] = json.loads(RELEASED_HASHES_PATH.read_bytes())
    sources = list_template_files()
    excluded_names = find_shadowing_translations(root, list(sources))

    if read_workspace_version(root) == 1 and keep_sources_raw(root):
        yield f"Added {DEFAULTS_FILE_NAME}, which keeps the text of your existing sources uncleaned"
    for name in add_ignore_rules(root):
        yield f"Updated {name}"
    for name in sorted(released_hashes.keys() - sources.keys()):
        if (root / name).exists():
            note = back_up_if_edited(root / name, released_hashes[name])
            (root / name).unlink()
            yield f"Removed {name}{note}"
    for name, source in sources.items():
        path = root / name
        if not path.exists() and name not in excluded_names:
            copy_template_file(source, path)
            yield f"Added {name}"
        elif PurePosixPath(name).parts[0] in MANAGED_PATHS and path.read_bytes() != source.read_bytes():
            note = back_up_if_edited(path, released_hashes.get(name, []))
            copy_template_file(source, path)
            yield f"Replaced {name}{note}"


def keep_sources_raw(root: Path) -> bool:
    """Default the existing sources to `raw: true`, and return whether a file was written.

    Cleaning would change their texts, and therefore their splits and the cache keys of their answers.
    """
    source_names = read_sections(root / "params.yaml").get("sources")
    defaults_path = root / DEFAULTS_FILE_NAME
    if not source_names or defaults_path.exists():
        return False
    entries = "".join(f"  {json.dumps(name)}: {{raw: true}}\n" for name in source_names)
    defaults_path.write_text(DEFAULTS_HEADER + entries)
    return True


def find_shadowing_translations(root: Path, names: list[str]) -> set[str]:
    """Find the files prompts/METHOD/LANGUAGE/AGENT.jinja that would take precedence over a prompt in `root`.

    Adding one would change the requests for that language, so that cached answers would be paid for again.
    """
    return {
        path.as_posix()
        for path in map(PurePosixPath, names)
        if path.full_match("prompts/*/*/*.jinja") and (root / path.parents[1] / path.name).exists()
    }


def back_up_if_edited(path: Path, released_hashes: list[str]) -> str:
    """Copy `path` to an unused name unless a release wrote it, and return a note that names the copy."""
    if hash_file(path) in released_hashes:
        return ""
    candidates = (path.with_name(f"{path.name}.orig{number or ''}") for number in count())
    backup_path = next(candidate for candidate in candidates if not candidate.exists())
    path.copy(backup_path, preserve_metadata=True)
    return f" (your edited version is saved as {backup_path.name})"
