"""Finds the named entities and proper nouns of a text with a token classification model."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any

from deadpan.data.strings import LINK_PATTERN
from deadpan.encoders.pretrained import get_cache_key_fields, resolve_model
from deadpan.llm.agents import Agents

MID_SENTENCE_CAPITALISED_WORDS = re.compile(r"(?<=[\w,;] )[A-Z][a-z]+\b(?: [A-Z][a-z]+\b)*")
WINDOW_OVERLAP_TOKENS = 32
TAGGER_EXECUTOR = ThreadPoolExecutor(1)  # The model uses every core, and must not block the event loop.


async def find_names(text: str, model_reference: str, agents: Agents) -> list[str]:
    """Return the named entities of `text`, then the proper nouns that the model missed.

    Args:
        text: The text to tag. Links are ignored.
        model_reference: The `tagger` setting.
        agents: Caches the model's output.
    """
    text = LINK_PATTERN.sub("", text)
    if not text.strip():
        return []
    cache_key = {"tagger": model_reference, "text": text} | get_cache_key_fields(model_reference, "tagger")
    loop = asyncio.get_running_loop()
    run_tagger = partial(loop.run_in_executor, TAGGER_EXECUTOR, find_entity_spans, text, model_reference)
    entity_spans = await agents.get_or_compute(cache_key, run_tagger)
    proper_nouns = [
        match[0]
        for match in MID_SENTENCE_CAPITALISED_WORDS.finditer(text)
        if not any(start < match.end() and match.start() < end for start, end in entity_spans)
    ]
    return [text[start:end] for start, end in entity_spans] + proper_nouns


def find_entity_spans(text: str, model_reference: str) -> list[list[int]]:
    """Return each entity's `[start, end]` offsets. Adjacent entities of one type, such as two names, are merged."""
    spans: list[list[int]] = []
    previous_type = None
    for entity in load_tagger(model_reference)(text):
        start, end = int(entity["start"]), int(entity["end"])
        if entity["entity_group"] == previous_type and text[spans[-1][1] : start] == " ":
            start = spans.pop()[0]
        spans.append([start, end])
        previous_type = entity["entity_group"]
    return spans


@cache
def load_tagger(model_reference: str) -> Any:
    """Load a pipeline that tags a text of any length in overlapping windows."""
    from transformers import pipeline

    with resolve_model(model_reference, "tagger") as (name, revision):
        return pipeline(
            "token-classification",
            name,
            revision=revision,
            aggregation_strategy="first",
            stride=WINDOW_OVERLAP_TOKENS,
            trust_remote_code=False,
            model_kwargs={"use_safetensors": True},
        )
