"""Scores the candidate rows with the small general model."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from deadpan.data.example import Example
from deadpan.data.records import serialise_record
from deadpan.encoders.encoder import Encoder
from deadpan.hashing import hash_code
from deadpan.methods.local.method import load_general_model
from deadpan.methods.local.regression import compute_logit
from deadpan.methods.local.roles import Roles
from deadpan.methods.local.training import compute_signals
from deadpan.workspace import get_state_directory, write_atomically


def compute_screen_logits(examples: Sequence[Example]) -> np.ndarray:
    """Return each example's logit. The result is cached, because `plan`, `batch` and `dvc repro` all need it."""
    general = load_general_model({example.language for example in examples}, prefer_small=True).roles
    # Without input ranges the encoder runs in float32. Quantized results differ far more between processors.
    weights = replace(general.encoders[0].weights, input_ranges={})

    digest = hashlib.sha256(hash_code(Path(__file__)).encode())
    for _, tensor in sorted(weights.to_tensors().items()):
        digest.update(tensor.tobytes())
    for example in examples:
        digest.update(serialise_record(example))
    cache_path = get_state_directory() / "screen-logits" / f"{digest.hexdigest()}.npy"
    if not cache_path.exists():
        signals = compute_signals(Roles(general.languages, (Encoder(weights),)), examples)
        with write_atomically(cache_path) as temporary_path:
            np.save(temporary_path, compute_logit(signals["intention"]))
    return np.asarray(np.load(cache_path))
