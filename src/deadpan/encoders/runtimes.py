"""Runs an encoder on batches of token windows: with ONNX Runtime on a CPU, or with torch on an accelerator."""

import platform
import shutil
from threading import Lock
from typing import Protocol

import numpy as np
from safetensors import safe_open

from deadpan.encoders.weights import EncoderWeights


class Runtime(Protocol):
    """A loaded encoder. It may be called from several threads."""

    batch_token_count: int

    def score_tokens(self, token_ids: np.ndarray) -> np.ndarray:
        """Map `(window, token)` ids to `(window, token, head)` scores."""


class OnnxRuntime:
    """Runs each batch on one CPU core, so that several batches run in parallel without synchronization."""

    batch_token_count = 512

    def __init__(self, weights: EncoderWeights) -> None:
        from deadpan.encoders.graph import EncoderGraph

        with safe_open(weights.backbone.get_weights_file(), "numpy") as file:
            stored_names = {to_canonical_name(name): name for name in file.keys()}  # noqa: SIM118 (not a dict)

            def load_tensor(name: str) -> np.ndarray:
                return np.asarray(file.get_tensor(stored_names[name]), dtype=np.float32)

            graph = EncoderGraph(weights, load_tensor)
            self.session = graph.create_session(graph.add_encoder(), thread_count=1)
            self.word_embeddings = load_tensor("embeddings.word_embeddings.weight")
            positions = load_tensor("embeddings.position_embeddings.weight")
            token_type = load_tensor("embeddings.token_type_embeddings.weight")[0]
        config = weights.backbone.load_config()
        first_position = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
        self.position_embeddings = positions[first_position:] + token_type

    def score_tokens(self, token_ids: np.ndarray) -> np.ndarray:
        embeddings = self.word_embeddings[token_ids] + self.position_embeddings[: token_ids.shape[1]]
        return np.asarray(self.session.run(None, {"embeddings": embeddings})[0])


class TorchRuntime:
    """Runs the training network in float32 on a CUDA or MPS device."""

    batch_token_count = 16_384

    def __init__(self, weights: EncoderWeights) -> None:
        from deadpan.encoders.device import get_device
        from deadpan.encoders.network import EncoderNetwork

        self.network = EncoderNetwork(weights).requires_grad_(False).to(get_device()).eval()
        self.lock = Lock()  # MPS is not thread-safe

    def score_tokens(self, token_ids: np.ndarray) -> np.ndarray:
        with self.lock:
            return self.network(token_ids.tolist()).numpy(force=True).reshape(*token_ids.shape, -1)


def load_runtime(weights: EncoderWeights) -> Runtime:
    """Load `weights` on the best device. torch takes seconds to import, so it is asked only if a GPU is likely."""
    if shutil.which("nvidia-smi") or (platform.system(), platform.machine()) == ("Darwin", "arm64"):
        from deadpan.encoders.device import get_device

        if get_device().type != "cpu":
            return TorchRuntime(weights)
    return OnnxRuntime(weights)


def to_canonical_name(name: str) -> str:
    """Remove a checkpoint's model prefix, and the parameter names of BERT's first checkpoints."""
    return name.removeprefix("bert.").removeprefix("roberta.").replace(".gamma", ".weight").replace(".beta", ".bias")
