"""A pretrained encoder at a fixed revision, from a directory or from Hugging Face."""

import json
from pathlib import Path
from typing import Any, Self

from deadpan.errors import DeadpanError
from deadpan.hashing import compute_sha256
from deadpan.options import Options

MODEL_TYPES = ("bert", "roberta", "xlm-roberta", "camembert")


class Backbone(Options):
    """Identifies an encoder and the layers whose hidden states are read.

    Attributes:
        name: A Hugging Face model name, or a directory.
        revision: The hub commit, or the SHA-256 of a directory's weights.
        layers: One-based layer numbers, ascending. Layers after the last are never loaded.
    """

    name: str
    revision: str
    layers: tuple[int, ...]

    @classmethod
    def resolve(cls, name: str, layers: tuple[int, ...] | None = None) -> Self:
        """Pin the current revision of the encoder `name`. `layers` defaults to the last layer."""
        unpinned = cls(name=name, revision="main", layers=())
        layer_count = unpinned.load_config()["num_hidden_layers"]
        layers = tuple(sorted(set(layers or [layer_count])))
        if layers[-1] > layer_count:
            raise DeadpanError(f"The encoder {name!r} has only {layer_count} layers, but `layers` has {layers[-1]}.")
        revision = hash_weights(Path(name)) if Path(name).is_dir() else unpinned.get_file("config.json").parent.name
        return cls(name=name, revision=revision, layers=layers)

    def load_config(self) -> dict[str, Any]:
        """Return the encoder's config.json."""
        config: dict[str, Any] = json.loads(self.get_file("config.json").read_bytes())
        if config.get("model_type") not in MODEL_TYPES or config.get("hidden_act") != "gelu":
            raise DeadpanError(f"The encoder {self.name!r} must be of one of these families: {', '.join(MODEL_TYPES)}.")
        return config

    def get_weights_file(self) -> Path:
        """Return the path of the weights, after checking that a directory still holds the pinned ones."""
        path = self.get_file("model.safetensors")
        if Path(self.name).is_dir() and hash_weights(Path(self.name)) != self.revision:
            raise DeadpanError(f"{path} has changed since this model was trained. Restore it, or train again.")
        return path

    def get_file(self, file_name: str) -> Path:
        """Return the path of one of the encoder's files. The network is used only if it is not on disk."""
        if Path(self.name).is_dir():
            if not Path(self.name, file_name).is_file():
                raise DeadpanError(f"The encoder directory {self.name} has no {file_name}.")
            return Path(self.name, file_name)
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        try:
            cached_path = try_to_load_from_cache(self.name, file_name, revision=self.revision)
            if isinstance(cached_path, str):
                return Path(cached_path)
            return Path(hf_hub_download(self.name, file_name, revision=self.revision))
        except Exception as error:  # the hub's errors share no base class with those of its HTTP client
            cause = str(error).partition("\n")[0]
            raise DeadpanError(
                f"Cannot download {file_name} of the encoder {self.name!r}. Check its name and the network, which is "
                f"needed only once. {cause}"
            ) from None


def hash_weights(directory: Path) -> str:
    """Return the SHA-256 of the weights in an encoder directory."""
    if not (directory / "model.safetensors").is_file():
        raise DeadpanError(f"The encoder directory {directory} has no model.safetensors.")
    return compute_sha256(directory / "model.safetensors")
