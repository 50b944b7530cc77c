"""Describes faces and scenes with a SmolVLM model."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import torch
from PIL.Image import Image
from transformers import AutoModelForImageTextToText, Idefics3Processor

from deadpan.encoders.device import get_device, get_dtype
from deadpan.encoders.pretrained import resolve_model

MAX_OUTPUT_TOKENS = 64


@lru_cache(maxsize=1)
def load_vision_model(model_reference: str) -> tuple[Any, Any]:
    """Return the processor and the model."""
    with resolve_model(model_reference, "media.vision_model") as (name, revision):
        model = AutoModelForImageTextToText.from_pretrained(
            name, revision=revision, use_safetensors=True, trust_remote_code=False, dtype=get_dtype()
        )
        # SmolVLM's own processor needs torchvision. Idefics3's produces the same image layout.
        processor = Idefics3Processor.from_pretrained(name, revision=revision or "main")
    return processor, model.to(get_device())


@torch.inference_mode()
def describe_images(images: Sequence[Image], question: str, model_reference: str) -> str:
    """Return the model's answer to a question about some images.

    Args:
        images: The frames or face crops, in order.
        question: The prompt.
        model_reference: The `media.vision_model` setting.
    """
    processor, model = load_vision_model(model_reference)
    content = [{"type": "image"} for _ in images] + [{"type": "text", "text": question}]
    inputs = processor(
        text=processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True),
        images=[list(images)],
        do_image_splitting=False,
        size=processor.image_processor.max_image_size,
        return_tensors="pt",
    ).to(model.device)
    token_ids = model.generate(**inputs, max_new_tokens=MAX_OUTPUT_TOKENS, do_sample=False)
    prompt_length = inputs.input_ids.shape[1]
    return drop_incomplete_sentence(processor.decode(token_ids[0, prompt_length:], skip_special_tokens=True))


def drop_incomplete_sentence(text: str) -> str:
    """Remove a final sentence that the token limit truncated, unless it is the only sentence."""
    return re.sub(r"(?<=[.!?]) [^.!?]*$", "", " ".join(text.split()))
