"""Loads transformers models at a known revision.

A model reference is a directory, a Hugging Face name, or `name@revision`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from deadpan.errors import DeadpanError
from deadpan.hashing import hash_file

# The cache keys of these default models contain no revision. To change a commit, use `name@revision` as the default.
PINNED_REVISIONS = {
    "dslim/bert-base-NER": "d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "HuggingFaceTB/SmolVLM2-256M-Video-Instruct": "9cda5c165b28c68a52e9bb542d2b89f0f6963709",
}


@contextmanager
def resolve_model(reference: str, setting: str) -> Iterator[tuple[str, str | None]]:
    """Yield the name and revision to pass to `from_pretrained`, and report load errors in the block as `DeadpanError`.

    Args:
        reference: The model reference. A directory has no revision.
        setting: The setting that holds `reference`, for the error message.
    """
    try:
        if Path(reference).is_dir():
            yield reference, None
        else:
            yield reference.partition("@")[0], resolve_commit(reference)
    except (OSError, ValueError) as error:
        raise DeadpanError(
            f"Cannot load the model {reference!r} ({setting}). Check its name and the network connection; its weights "
            f"must be in safetensors format. {error}"
        ) from None


def get_cache_key_fields(reference: str, setting: str) -> dict[str, str]:
    """Return the fields that a cache key needs, besides `reference`, to identify the model's weights.

    Args:
        reference: The model reference.
        setting: The setting that holds `reference`, for the error message.
    """
    return {} if reference in PINNED_REVISIONS else {"revision": identify_weights(reference, setting)}


def identify_weights(reference: str, setting: str) -> str:
    """Return the commit of a hub model, or the content hashes of a directory's safetensors files.

    Args:
        reference: The model reference.
        setting: The setting that holds `reference`, for the error message.
    """
    with resolve_model(reference, setting) as (name, revision):
        if revision is not None:
            return revision
        weight_files = sorted(Path(name).glob("*.safetensors"))
        return "".join(
            hash_file_version(path.resolve(), path.stat().st_size, path.stat().st_ctime_ns) for path in weight_files
        )


@cache
def resolve_commit(reference: str) -> str:
    """Return the commit of a hub model. A downloaded model keeps its commit and needs no network connection."""
    if reference in PINNED_REVISIONS:
        return PINNED_REVISIONS[reference]
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    name, _, revision = reference.partition("@")
    config_path = try_to_load_from_cache(name, "config.json", revision=revision or None)
    if not isinstance(config_path, str):
        config_path = hf_hub_download(name, "config.json", revision=revision or None)
    return Path(config_path).parent.name


@cache
def hash_file_version(path: Path, size: int, change_time_ns: int) -> str:
    """Hash `path` once for each size and change time."""
    return hash_file(path)
