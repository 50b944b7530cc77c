"""The adjudicator's network: frozen lower layers that encode each chain once, and trained top layers."""

from collections.abc import Sequence
from copy import deepcopy
from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm
from transformers import AutoModel, AutoTokenizer, get_linear_schedule_with_warmup

from deadpan.encoders.device import get_device
from deadpan.encoders.pretrained import identify_weights, resolve_model
from deadpan.errors import DeadpanError
from deadpan.methods.sevade.adjudicator import ENCODER_SETTING, AdjudicatorOptions

SUPPORTED_MODEL_TYPES = ("bert", "roberta", "xlm-roberta")
MAX_TOKENS = 512
HEAD_LEARNING_RATE = 1e-3  # higher than the encoder's, because the head is not pretrained


class FrozenEncoder:
    """An encoder without its top layers. Its outputs for training chains are cached on disk across epochs and folds.

    Args:
        model_reference: A directory, a Hugging Face name, or `name@revision`.
        top_layer_count: The number of layers to move to `top_layers`.
    """

    def __init__(self, model_reference: str, top_layer_count: int) -> None:
        with resolve_model(model_reference, ENCODER_SETTING) as (name, revision):
            options: dict[str, Any] = {"revision": revision, "trust_remote_code": False}
            # Truncating on the left keeps the end of a chain, which summarises it.
            self.tokenizer = AutoTokenizer.from_pretrained(name, truncation_side="left", **options)
            model = AutoModel.from_pretrained(name, use_safetensors=True, dtype=torch.float32, **options)
        if model.config.model_type not in SUPPORTED_MODEL_TYPES or top_layer_count > model.config.num_hidden_layers:
            raise DeadpanError(
                f"{ENCODER_SETTING} must be a BERT or RoBERTa model with {top_layer_count} or more layers, but "
                f"{model_reference!r} is a {model.config.model_type} model with {model.config.num_hidden_layers}."
            )
        self.name = name
        self.revision = revision
        self.weights_id = identify_weights(model_reference, ENCODER_SETTING)
        self.top_layers = model.encoder.layer[-top_layer_count:]
        model.encoder.layer = model.encoder.layer[:-top_layer_count]
        self.model = model.to(get_device()).eval()
        self.cache_paths: dict[str, Path] = {}

    @cached_property
    def cache_directory(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix="deadpan-")

    def cache_chains(self, chains: Sequence[str]) -> None:
        """Encode and store each of `chains` that is not yet cached."""
        new_chains = [chain for chain in dict.fromkeys(chains) if chain not in self.cache_paths]
        for chain in tqdm(new_chains, desc="encode chains", unit="row", disable=not new_chains):
            path = Path(self.cache_directory.name, f"{len(self.cache_paths)}.safetensors")
            save_file({"states": self.encode_chain(chain)}, path)
            self.cache_paths[chain] = path

    @torch.no_grad()
    def encode_chain(self, chain: str) -> Tensor:
        """Return one hidden state per token. A chain is long enough to saturate the processor without batching."""
        if chain in self.cache_paths:
            return load_file(self.cache_paths[chain])["states"]
        max_length = min(MAX_TOKENS, self.tokenizer.model_max_length)
        inputs = self.tokenizer(chain, truncation=True, max_length=max_length, return_tensors="pt").to(get_device())
        return self.model(**inputs).last_hidden_state[0].half().cpu()


load_frozen_encoder = lru_cache(maxsize=1)(FrozenEncoder)


class AdjudicatorNetwork(nn.Module):
    """A trainable copy of the top layers, with one logit computed from the first token.

    Args:
        frozen_encoder: The lower layers. They are not a submodule, and so are neither trained nor saved.
    """

    def __init__(self, frozen_encoder: FrozenEncoder) -> None:
        super().__init__()
        self.frozen_encoder = frozen_encoder
        self.layers = deepcopy(frozen_encoder.top_layers)
        self.head = nn.Linear(frozen_encoder.model.config.hidden_size, 1)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        self.to(get_device()).eval()

    def forward(self, chains: Sequence[str]) -> Tensor:
        device = get_device()
        chain_states = [self.frozen_encoder.encode_chain(chain) for chain in chains]
        hidden_states = pad_sequence(chain_states, batch_first=True).to(device).float()
        lengths = torch.tensor([len(states) for states in chain_states], device=device)
        mask = torch.arange(hidden_states.shape[1], device=device) < lengths[:, None, None, None]
        *lower_layers, last_layer = self.layers
        for layer in lower_layers:
            hidden_states = layer(hidden_states, mask)
        # The head reads only the first token, so the other tokens skip the last feed-forward block.
        first_token_states = last_layer.attention(hidden_states, mask)[0][:, 0]
        return self.head(last_layer.feed_forward_chunk(first_token_states))[:, 0]

    def fit(self, chains: Sequence[str], labels: np.ndarray, options: AdjudicatorOptions) -> None:
        """Minimise the binary cross-entropy (equation 6) of `labels` given `chains`."""
        self.frozen_encoder.cache_chains(chains)
        torch.manual_seed(options.seed)
        batches = [
            batch for _ in range(options.epochs) for batch in torch.randperm(len(chains)).split(options.batch_size)
        ]
        targets = torch.tensor(labels, dtype=torch.float32, device=get_device())
        parameter_groups = [
            {"params": self.layers.parameters()},
            {"params": self.head.parameters(), "lr": HEAD_LEARNING_RATE},
        ]
        optimiser = torch.optim.AdamW(parameter_groups, options.learning_rate, fused=True)
        schedule = get_linear_schedule_with_warmup(optimiser, len(batches) // 10, len(batches))
        self.train()
        for indices in tqdm(batches, desc="train adjudicator", unit="batch", disable=None):
            logits = self([chains[index] for index in indices])
            loss = nn.functional.binary_cross_entropy_with_logits(logits, targets[indices])
            if not loss.isfinite():
                raise DeadpanError(
                    f"Training diverged at sevade.arbiter.learning_rate={options.learning_rate:g}. Lower it."
                )
            loss.backward()
            nn.utils.clip_grad_norm_(self.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
        self.eval()

    @torch.no_grad()
    def predict_probabilities(self, chains: Sequence[str]) -> list[float]:
        """Return the probability of sarcasm for each of `chains`."""
        return [self([chain]).sigmoid().item() for chain in chains]
