"""Transcribes audio with Whisper."""

import logging
from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any

import numpy as np
import torch
from transformers import WhisperForConditionalGeneration, WhisperProcessor

from deadpan.encoders.device import get_device
from deadpan.encoders.pretrained import resolve_model
from deadpan.errors import Failure

WINDOW_SECONDS = 30
MAX_TOKENS_PER_SECOND = 30  # more than speech needs, so that only a repetition loop is truncated
MAX_TOKENS_PER_WINDOW = 440
# Whisper's standard thresholds: skip silence, and resample at a higher temperature after a loop or a low score.
DECODING_OPTIONS = {
    "no_speech_threshold": 0.6,
    "logprob_threshold": -1.0,
    "compression_ratio_threshold": 1.35,
    "temperature": (0.0, 0.2, 0.4, 0.6, 0.8, 1.0),
}


@lru_cache(maxsize=1)
def load_speech_model(model_reference: str) -> tuple[Any, Any]:
    """Return the processor and the model."""
    logging.getLogger("transformers.generation.utils").setLevel(logging.ERROR)  # It warns about Whisper's defaults.
    with resolve_model(model_reference, "media.speech_model") as (name, revision):
        model = WhisperForConditionalGeneration.from_pretrained(
            name, revision=revision or "main", use_safetensors=True, dtype=torch.float32
        )
        processor = WhisperProcessor.from_pretrained(name, revision=revision or "main")
    model.model.encoder.forward = cache_last_window(model.model.encoder.forward)
    return processor, model.to(get_device())


def cache_last_window(encode: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap `encode` to reuse its last output. `generate` encodes a window twice for every attempt."""
    last_input: torch.Tensor | None = None
    last_output = None

    @wraps(encode)
    def encode_cached(input_features: torch.Tensor, **options: Any) -> Any:
        nonlocal last_input, last_output
        if last_input is None or not torch.equal(last_input, input_features):
            last_output = encode(input_features, **options)
            last_input = input_features
        return last_output

    return encode_cached


def transcribe(samples: np.ndarray, sample_rate: int, language: str, model_reference: str) -> str:
    """Return the transcript, or "" if Whisper detects no speech.

    Args:
        samples: Mono audio in [-1, 1].
        sample_rate: Samples per second.
        language: The code of the spoken language.
        model_reference: The `media.speech_model` setting.
    """
    processor, model = load_speech_model(model_reference)
    language_tokens = getattr(model.generation_config, "lang_to_id", None)  # An English-only model has none.
    if f"<|{language}|>" not in (language_tokens or ["<|en|>"]):
        raise Failure(f"{model_reference} cannot transcribe the language {language!r}. Give the clip's text.")
    needs_several_windows = len(samples) > WINDOW_SECONDS * sample_rate
    inputs = processor(
        samples,
        sampling_rate=sample_rate,
        truncation=False,
        padding="longest" if needs_several_windows else "max_length",
        return_attention_mask=True,
        return_tensors="pt",
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        token_ids = model.generate(
            **inputs.to(model.device),
            language=language if language_tokens else None,
            return_timestamps=needs_several_windows,
            max_new_tokens=min(16 + MAX_TOKENS_PER_SECOND * len(samples) // sample_rate, MAX_TOKENS_PER_WINDOW),
            **DECODING_OPTIONS,
        )
    transcript = processor.decode(token_ids[0], skip_special_tokens=True, clean_up_tokenization_spaces=False)
    return " ".join(transcript.split())
