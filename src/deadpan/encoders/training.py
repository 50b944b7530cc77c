"""Trains an encoder's adapter and heads. The general models and `local` all use this loop."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils.data import DataLoader
from tqdm import tqdm
from transformers import get_linear_schedule_with_warmup

from deadpan.encoders.batches import TrainingText, collate_texts, measure_lengths, plan_epoch
from deadpan.encoders.device import enable_autocast, get_device, get_dtype
from deadpan.encoders.int8_training import quantize_frozen_layers
from deadpan.encoders.loss import compute_loss
from deadpan.encoders.network import EncoderNetwork
from deadpan.encoders.tokenization import PassageTokenizer
from deadpan.encoders.weights import EncoderWeights

WARMUP_SHARE = 0.06
HEAD_RATE_FACTOR = 10  # at the adapter's learning rate, the heads stay too small to use the pretrained features


class Schedule(NamedTuple):
    """Hyperparameters of one training run."""

    epoch_count: int
    batch_size: int
    learning_rate: float
    rank: int = 32  # of a new adapter
    frozen_layer_share: float = 0.25  # the lowest layers
    worker_count: int = 0  # processes that tokenize batches, so that a GPU does not wait for them


def train_encoder(weights: EncoderWeights, texts: Sequence[TrainingText], schedule: Schedule) -> EncoderWeights:
    """Return `weights` trained further on `texts`. The run is seeded.

    Args:
        weights: The starting point. It is not modified.
        texts: Texts with soft or hard targets.
        schedule: The hyperparameters.
    """
    torch.manual_seed(0)
    generator = np.random.default_rng(0)
    network = EncoderNetwork(weights, schedule.rank).to(get_device()).train()
    network.freeze_layers(int(schedule.frozen_layer_share * weights.backbone.layers[-1]))
    if get_device().type == "cpu" and get_dtype() == torch.float32:
        quantize_frozen_layers(network)
    tokenizer = PassageTokenizer(weights.backbone)
    lengths = measure_lengths(tokenizer, texts)
    plan = [batch for _ in range(schedule.epoch_count) for batch in plan_epoch(lengths, schedule.batch_size, generator)]
    adapter = [parameter for parameter in network.get_adapter_parameters().values() if parameter.requires_grad]
    heads = [network.heads, network.biases]
    groups: list[dict[str, Any]] = [
        {"params": adapter},
        {"params": heads, "lr": HEAD_RATE_FACTOR * schedule.learning_rate},
    ]
    optimizer = torch.optim.AdamW(groups, schedule.learning_rate, betas=(0.9, 0.98), fused=True)
    scheduler = get_linear_schedule_with_warmup(optimizer, max(round(WARMUP_SHARE * len(plan)), 1), len(plan))
    batches = load_batches(tokenizer, texts, plan, schedule.worker_count)
    for batch in tqdm(batches, "Training", unit="batch", disable=None, leave=False):
        with enable_autocast():
            token_scores = network(batch.windows)
        (compute_loss(token_scores, batch) / schedule.batch_size).backward()
        torch.nn.utils.clip_grad_norm_([*adapter, *heads], 1.0)
        optimizer.step()
        scheduler.step()
        optimizer.zero_grad()
    return network.export_weights()


def load_batches(
    tokenizer: PassageTokenizer, texts: Any, plan: list[list[int]], worker_count: int
) -> DataLoader[TrainingText]:
    """Return an iterable with one `Batch` for each list of indices in `plan`."""
    return DataLoader(texts, batch_sampler=plan, collate_fn=partial(collate_texts, tokenizer), num_workers=worker_count)
