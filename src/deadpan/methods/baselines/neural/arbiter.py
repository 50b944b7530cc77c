"""Trains, saves and runs a network over the text."""

import math
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from safetensors.torch import load_model, save_model
from tokenizers import Tokenizer
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm
from transformers import AutoConfig, AutoModel, AutoTokenizer, get_linear_schedule_with_warmup

from deadpan.arbiters.base import Arbiter, TrainingSet
from deadpan.arbiters.logistic import sigmoid
from deadpan.cancellation import raise_if_cancelled
from deadpan.data.trace import Case, Verdict
from deadpan.encoders.device import enable_autocast, get_device
from deadpan.encoders.pretrained import resolve_model
from deadpan.errors import DeadpanError
from deadpan.methods.baselines.classical_arbiters import build_baseline_verdict
from deadpan.methods.baselines.neural import networks
from deadpan.methods.baselines.neural.settings import NeuralSettings

VALIDATION_FOLD_COUNT = 10  # One of these folds is held out for early stopping.
INFERENCE_BATCH_SIZE = 64


@dataclass(frozen=True)
class NeuralArbiter(Arbiter):
    """A trained network with its tokenizer.

    Args:
        network: The network.
        tokenizer: The encoder's tokenizer, with truncation enabled.
        encoder_config: The encoder's configuration, from which the network can be rebuilt offline.
    """

    network: networks.Network
    tokenizer: Tokenizer
    encoder_config: Any

    @classmethod
    def fit(cls, network_name: str, training: TrainingSet, settings: NeuralSettings) -> Self:
        """Train a new network.

        Args:
            network_name: A class in networks.py.
            training: The rows, of which a tenth is held out for early stopping.
            settings: The encoder and the hyperparameters.
        """
        train_indices, validation_indices = next(training.iter_folds(VALIDATION_FOLD_COUNT))
        torch.manual_seed(settings.seed)
        with resolve_model(settings.encoder, "encoder") as (name, revision):
            options: dict[str, Any] = {"revision": revision, "trust_remote_code": False}
            pretrained_tokenizer = AutoTokenizer.from_pretrained(name, **options)
            encoder = AutoModel.from_pretrained(name, use_safetensors=True, dtype=torch.float32, **options)
        tokenizer = pretrained_tokenizer.backend_tokenizer
        tokenizer.no_padding()
        tokenizer.enable_truncation(min(settings.max_tokens, pretrained_tokenizer.model_max_length))
        network = getattr(networks, network_name)(encoder, tokenizer).to(get_device())
        arbiter = cls(network, tokenizer, encoder.config)
        arbiter.train_network(training.select_rows(train_indices), training.select_rows(validation_indices), settings)
        return arbiter

    @classmethod
    def load(cls, network_name: str, directory: Path) -> Self:
        """Load the network of class `network_name` that `save` wrote to `directory`."""
        encoder_config = AutoConfig.from_pretrained(directory, trust_remote_code=False)
        tokenizer = Tokenizer.from_file(str(directory / "tokenizer.json"))
        encoder = AutoModel.from_config(encoder_config, trust_remote_code=False)
        network = getattr(networks, network_name)(encoder, tokenizer)
        load_model(network, directory / "network.safetensors")
        return cls(network.to(get_device()), tokenizer, encoder_config)

    def save(self, directory: Path) -> None:
        self.encoder_config.save_pretrained(directory)
        self.tokenizer.save(str(directory / "tokenizer.json"))
        save_model(self.network, str(directory / "network.safetensors"))

    def predict_verdicts(self, cases: Sequence[Case]) -> list[Verdict]:
        return [build_baseline_verdict(probability) for probability in sigmoid(self.compute_logits(cases)).tolist()]

    def train_network(self, training: TrainingSet, validation: TrainingSet, settings: NeuralSettings) -> None:
        """Train with both labels weighted equally, and keep the epoch with the lowest loss on `validation`."""
        network = self.network
        token_ids = self.tokenise(training.cases)
        labels = torch.tensor(training.labels, dtype=torch.float32, device=get_device())
        row_weights = torch.tensor(compute_balanced_weights(training.labels), dtype=torch.float32, device=get_device())
        rng = np.random.default_rng(settings.seed)
        step_count = settings.epochs * math.ceil(len(token_ids) / settings.batch_size)
        optimiser = torch.optim.AdamW(network.parameters(), settings.learning_rate, fused=True)
        schedule = get_linear_schedule_with_warmup(optimiser, step_count // 20, step_count)

        validation_losses: list[float] = []
        with tqdm(total=step_count, desc=f"train {type(network).__name__}", unit="batch", disable=None) as progress:
            for epoch in range(settings.epochs):
                network.train()
                # The jitter puts rows of similar length into different batches in each epoch.
                batches = batch_by_length(token_ids, settings.batch_size, jitter=rng.uniform(0.9, 1.1, len(token_ids)))
                for batch_index in rng.permutation(len(batches)):
                    indices = batches[batch_index]
                    with enable_autocast():
                        loss = network.compute_loss(
                            *pad_batch(token_ids, indices), labels[indices], row_weights[indices]
                        )
                    loss.backward()
                    torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
                    optimiser.step()
                    optimiser.zero_grad()
                    schedule.step()
                    progress.update()

                validation_losses.append(self.compute_validation_loss(validation))
                if not math.isfinite(validation_losses[-1]):
                    raise DeadpanError(f"Training diverged at learning_rate={settings.learning_rate:g}. Lower it.")
                progress.set_postfix(validation_loss=validation_losses[-1])
                best_epoch = np.argmin(validation_losses)
                if best_epoch == epoch:
                    best_state = deepcopy(network.state_dict())
                elif epoch - best_epoch >= settings.patience:
                    break
        network.load_state_dict(best_state)

    def compute_validation_loss(self, validation: TrainingSet) -> float:
        """Return the cross-entropy on `validation`, with both labels weighted equally."""
        margins = self.compute_logits(validation.cases) * np.where(validation.labels, 1, -1)
        return float(np.average(np.logaddexp(0, -margins), weights=compute_balanced_weights(validation.labels)))

    def tokenise(self, cases: Sequence[Case]) -> list[torch.Tensor]:
        """Return the token ids of each case. An empty text gets one token."""
        encodings = self.tokenizer.encode_batch([case.example.glossed for case in cases])
        return [torch.tensor(encoding.ids or [0]) for encoding in encodings]

    def compute_logits(self, cases: Sequence[Case]) -> np.ndarray:
        """Return the logit of each case."""
        token_ids = self.tokenise(cases)
        logits = np.empty(len(cases))
        self.network.eval()
        with torch.no_grad(), enable_autocast():
            for indices in batch_by_length(token_ids, INFERENCE_BATCH_SIZE):
                raise_if_cancelled()
                logits[indices] = self.network(*pad_batch(token_ids, indices)).tolist()
        return logits


def compute_balanced_weights(labels: np.ndarray) -> np.ndarray:
    """Return row weights that give both labels the same total weight."""
    return 0.5 / np.where(labels, labels.mean(), 1 - labels.mean())


def batch_by_length(token_ids: list[torch.Tensor], batch_size: int, jitter: np.ndarray | float = 1) -> list[list[int]]:
    """Return batches of row indices, sorted by length times `jitter` to minimise padding."""
    lengths = np.array([len(row_ids) for row_ids in token_ids])
    sorted_indices = np.argsort(lengths * jitter, kind="stable").tolist()
    return [list(batch) for batch in batched(sorted_indices, batch_size, strict=False)]


def pad_batch(token_ids: list[torch.Tensor], indices: list[int]) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the right-padded token ids of the rows at `indices`, and their attention mask."""
    padded_ids = pad_sequence([token_ids[index] for index in indices], batch_first=True, padding_value=-1)
    padded_ids = padded_ids.to(get_device())
    return padded_ids.clamp(min=0), padded_ids >= 0
