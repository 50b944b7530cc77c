"""`hf_classifier`: any Hugging Face text classifier, used without training."""

import threading
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import batched
from pathlib import Path
from typing import Any

from pydantic import PositiveInt

from deadpan.arbiters.base import Arbiter, TrainingSet
from deadpan.cancellation import raise_if_cancelled
from deadpan.data.tables.cells import parse_label
from deadpan.data.trace import Case, Verdict
from deadpan.encoders.pretrained import resolve_model
from deadpan.errors import DeadpanError
from deadpan.methods.base import Method

BATCH_SIZE = 16
TOKENIZER_LOCK = threading.Lock()  # A call sets the tokenizer's truncation, which is not thread-safe.


class HfClassifier(Method):
    """A pretrained sequence classification model.

    Args:
        model: A directory, a Hugging Face name, or `name@revision`. The weights must be in safetensors format.
        label: The model's label for sarcasm. By default it is inferred from the label names.
        max_tokens: Longer texts are truncated to this length, or to the model's limit if that is lower.
    """

    needs_training = False

    model: str
    label: str | None = None
    max_tokens: PositiveInt = 512

    @property
    def model_names(self) -> tuple[str, ...]:
        return (*super().model_names, self.model)

    def fit(self, training: TrainingSet) -> Arbiter:
        return HfClassifierArbiter(self)

    def load(self, directory: Path) -> Arbiter:
        return HfClassifierArbiter(self)


class HfClassifierArbiter(Arbiter):
    """Runs the classifier on each case's text.

    Args:
        settings: The method, which names the model and its label.
    """

    def __init__(self, settings: HfClassifier) -> None:
        self.settings = settings
        self.tokenizer, self.network = load_classifier(settings.model)
        self.label_index = find_label_index(self.network.config.id2label, settings.label, settings.model)

    def save(self, directory: Path) -> None:
        """Write nothing, because the method's settings name the model."""

    def predict_verdicts(self, cases: Sequence[Case]) -> list[Verdict]:
        texts = [case.example.glossed for case in cases]
        probabilities: dict[str, float] = {}
        for batch in batched(sorted(dict.fromkeys(texts), key=len), BATCH_SIZE, strict=False):
            raise_if_cancelled()
            probabilities.update(zip(batch, self.score_batch(batch), strict=True))
        label = self.network.config.id2label[self.label_index]
        return [
            Verdict(
                probability=probabilities[text],
                sarcastic=probabilities[text] >= self.threshold,
                reason=f"{self.settings.model} gives the label {label} a probability of {probabilities[text]:.2f}.",
            )
            for text in texts
        ]

    def score_batch(self, texts: Sequence[str]) -> list[float]:
        """Return the probability of the sarcastic label for each of `texts`."""
        import torch

        config = self.network.config
        position_limit = (
            getattr(config, "max_position_embeddings", self.settings.max_tokens + 2) - 2
        )  # RoBERTa's offset
        max_length = min(self.settings.max_tokens, self.tokenizer.model_max_length, position_limit)
        with TOKENIZER_LOCK:
            inputs = self.tokenizer(
                list(texts), padding=True, truncation=True, max_length=max_length, return_tensors="pt"
            )
        with torch.inference_mode():
            logits = self.network(**inputs.to(self.network.device)).logits
        labels_are_independent = config.num_labels == 1 or config.problem_type == "multi_label_classification"
        probabilities = logits.sigmoid() if labels_are_independent else logits.softmax(dim=-1)
        return probabilities[:, self.label_index].tolist()


@lru_cache(maxsize=1)
def load_classifier(model_reference: str) -> tuple[Any, Any]:
    """Return the tokenizer and the network. No code or pickle from the model's repository is loaded."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer
    from transformers.utils import logging

    from deadpan.encoders.device import get_device

    logging.disable_progress_bar()
    with resolve_model(model_reference, "hf_classifier.model") as (name, revision):
        options: dict[str, Any] = {"revision": revision, "trust_remote_code": False}
        tokenizer = AutoTokenizer.from_pretrained(name, **options)
        network, loading_info = AutoModelForSequenceClassification.from_pretrained(
            name, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **options
        )
    if loading_info["missing_keys"]:  # transformers initialises these weights randomly.
        raise DeadpanError(
            f"{model_reference!r} is not a trained text classifier: it has no weights for "
            f"{', '.join(sorted(loading_info['missing_keys']))}. To train an encoder, use the method finetune."
        )
    if tokenizer.pad_token is None:  # Decoder-only models define no padding token.
        tokenizer.pad_token = tokenizer.eos_token
        network.config.pad_token_id = tokenizer.pad_token_id
    return tokenizer, network.to(get_device()).eval()


def find_label_index(labels_by_index: Mapping[int, str], label: str | None, model_reference: str) -> int:
    """Return the index of `label` or, if it is None, of the only label that means sarcastic.

    Args:
        labels_by_index: The model's `id2label`.
        label: The `label` setting.
        model_reference: The `model` setting, for the error message.
    """
    if label is not None:
        indices = [index for index, name in labels_by_index.items() if name == label]
    elif len(labels_by_index) == 1:
        indices = list(labels_by_index)
    else:
        indices = [index for index, name in labels_by_index.items() if parse_label(name)]
        if list(labels_by_index.values()) == ["LABEL_0", "LABEL_1"]:
            indices = [1]
    if len(indices) != 1:
        problem = "has no single label that means sarcastic" if label is None else f"has no label {label!r}"
        raise DeadpanError(f"{model_reference!r} {problem}. Set `label` to one of {list(labels_by_index.values())}.")
    return indices[0]
