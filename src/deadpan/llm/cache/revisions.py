"""Tokens that change whenever a method's stored answers do. Stage specs include them, so that DVC reruns the stage."""

import secrets
from collections.abc import Iterable
from pathlib import Path

from deadpan.llm.request import Origin, hash_json
from deadpan.workspace import get_state_directory


def get_revision_path(dataset: str, method: str) -> Path:
    return get_state_directory() / "revisions" / hash_json([dataset, method])[:16]


def get_revision(dataset: str, method: str) -> str | None:
    """Return the current revision, or None if no answer of `method` on `dataset` was ever replaced or removed."""
    path = get_revision_path(dataset, method)
    return path.read_text() if path.exists() else None


def bump_revision(dataset: str, method: str) -> None:
    """Set a random revision. A repeated value would make DVC restore old outputs from its run cache."""
    path = get_revision_path(dataset, method)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(secrets.token_hex(6))


def bump_revisions(origins: Iterable[Origin]) -> None:
    """Bump the revision of each origin. Call this before changing answers, so that an interruption is safe."""
    for dataset, method in {(origin.dataset, origin.method) for origin in origins}:
        bump_revision(dataset, method)
