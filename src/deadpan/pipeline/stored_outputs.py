"""Find the outputs of an earlier revision in DVC's local cache. `dvc get` refuses those with `cache: false`."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path

from ruamel.yaml import YAML

from deadpan.pipeline.dvc import run_dvc


def find_stored_outputs(commit: str, paths: Sequence[Path]) -> list[Path]:
    """Return the cache file of each of `paths` at `commit`, omitting those that are not in the cache.

    Args:
        commit: The git commit whose dvc.lock gives the hashes.
        paths: Files that are directly inside an output directory, relative to the workspace root.
    """
    directory_hashes = read_output_hashes(commit)
    objects_directory = Path(run_dvc("cache", "dir").strip(), "files", "md5")

    def get_object_path(md5: str) -> Path:
        return objects_directory / md5[:2] / md5[2:]

    stored_paths = []
    for path in paths:
        if path.parent not in directory_hashes:
            continue
        listing_path = get_object_path(directory_hashes[path.parent])
        entries = json.loads(listing_path.read_bytes()) if listing_path.exists() else []
        stored_paths += [get_object_path(entry["md5"]) for entry in entries if entry["relpath"] == path.name]
    return [path for path in stored_paths if path.exists()]


def read_output_hashes(commit: str) -> dict[Path, str]:
    """Map each output in the dvc.lock of `commit` to its hash. A commit without that file has no outputs."""
    process = subprocess.run(["git", "show", f"{commit}:./dvc.lock"], capture_output=True, check=False)
    stages = (YAML(typ="safe").load(process.stdout) or {}).get("stages", {})
    return {Path(output["path"]): output["md5"] for stage in stages.values() for output in stage.get("outs", ())}
