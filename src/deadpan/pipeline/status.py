"""Find the stages that `dvc repro` would run, and why. `dvc status` cannot tell before `configure` has run."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from deadpan.pipeline.dvc import run_dvc
from deadpan.pipeline.paths import SPECS_DIRECTORY
from deadpan.pipeline.specs import Spec, build_all_specs, serialise_spec
from deadpan.settings import Settings

SPEC_KEY_LABELS = {"code": "code", "method_code": "code", "answers": "stored answers"}


def find_stale_stages(settings: Settings) -> dict[str, str]:
    """Map each stale stage of the workspace in the working directory to the reason, in execution order."""
    locked_stages = read_locked_stages()
    dvc_status = json.loads(run_dvc("status", "--json")) if locked_stages else {}
    stale_stages: dict[str, str] = {}
    for spec_path, spec in build_all_specs(settings).items():
        stage = get_stage_name(spec_path)
        if stage not in locked_stages:
            stale_stages[stage] = "has not run yet"
            continue
        input_hashes = {Path(entry["path"]): entry["md5"] for entry in locked_stages[stage]["deps"]}
        upstream_reasons = (
            f"follows {upstream_stage}"
            for upstream_stage in stale_stages
            for output in locked_stages.get(upstream_stage, {}).get("outs", ())
            if any(Path(output["path"]).is_relative_to(input_path) for input_path in input_hashes)
        )
        reason = (
            describe_spec_changes(spec_path, spec, input_hashes.get(spec_path))
            or describe_file_changes(dvc_status.get(stage, []))
            or next(upstream_reasons, "")
        )
        if reason:
            stale_stages[stage] = reason
    return stale_stages


def read_locked_stages() -> dict[str, Any]:
    """Return the entries of dvc.lock by stage name."""
    lock_path = Path("dvc.lock")
    lock = YAML(typ="safe").load(lock_path.read_bytes()) if lock_path.exists() else None
    return dict((lock or {}).get("stages", {}))


def get_stage_name(spec_path: Path) -> str:
    """Return DVC's name for the stage that owns `spec_path`, such as `score@sample-local`."""
    arguments = spec_path.parent.relative_to(SPECS_DIRECTORY).parts
    return f"{spec_path.stem}@{'-'.join(arguments)}" if arguments else spec_path.stem


def describe_spec_changes(spec_path: Path, spec: Spec, locked_md5: str | None) -> str:
    """Describe how `spec` differs from the one that the stage last ran with, or return "" if it does not."""

    def matches_lock(text: str) -> bool:
        return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest() == locked_md5

    current_text = serialise_spec(spec)
    if matches_lock(current_text):
        return ""
    stored_text = spec_path.read_text() if spec_path.exists() else ""
    if not matches_lock(stored_text):
        return "has not finished since its settings, files or answers changed"
    changed_keys = find_changed_keys(json.loads(stored_text), json.loads(current_text))
    return "changed: " + ", ".join(dict.fromkeys(map(format_spec_key, changed_keys)))


def find_changed_keys(old_value: Any, new_value: Any, *keys: str) -> Iterator[tuple[str, ...]]:
    """Yield the key path of each leaf that differs between two nested dictionaries."""
    if isinstance(old_value, dict) and isinstance(new_value, dict):
        for key in old_value | new_value:
            yield from find_changed_keys(old_value.get(key), new_value.get(key), *keys, key)
    elif old_value != new_value:
        yield keys


def format_spec_key(keys: tuple[str, ...]) -> str:
    """Name the setting, file or code that the key path `keys` of a spec stands for."""
    if keys[0] == "parts" and len(keys) > 2:
        keys = keys[2:]
    section, *nested_keys = keys
    return SPEC_KEY_LABELS.get(section) or ".".join(nested_keys) or section


def describe_file_changes(stage_status: list[Any]) -> str:
    """Describe the changed inputs and outputs, other than specs, in a stage's entry of `dvc status --json`."""
    changes = [files for entry in stage_status if isinstance(entry, dict) for files in entry.values()]
    return ", ".join(
        f"{path} is {state}"
        for files in changes
        for path, state in files.items()
        if isinstance(state, str) and not Path(path).is_relative_to(SPECS_DIRECTORY)
    )
