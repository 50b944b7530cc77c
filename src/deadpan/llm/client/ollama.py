"""Detects Ollama's silent truncation of a prompt that exceeds its context.

The only sign is `prompt_tokens`. It equals the context size or, from Ollama 0.30.11, half of it plus two or three.
An intact prompt can have such a length too, so a suspected truncation is confirmed by sending a longer prompt: the
count of a truncated prompt does not grow.
"""

from dataclasses import replace

from deadpan.llm.client.completion import Attempt
from deadpan.llm.request import Request

TRUNCATED_PROMPT = "the prompt did not fit Ollama's context; raise OLLAMA_CONTEXT_LENGTH"
MIN_TRUNCATED_TOKENS = 256
MAX_BYTES_PER_TOKEN = 6  # English prose has about four


def may_have_truncated_prompt(attempt: Attempt, request: Request) -> bool:
    """Return whether Ollama's token count is next to a round number, or is too low for the prompt's size."""
    token_count = attempt.usage.input_tokens
    if attempt.system_fingerprint != "fp_ollama" or token_count < MIN_TRUNCATED_TOKENS:
        return False
    is_round = token_count % 256 <= 3 or token_count % 250 <= 3
    return is_round or len((request.system + request.user).encode()) > MAX_BYTES_PER_TOKEN * token_count


def build_probe_request(request: Request) -> Request:
    """Return `request` with a few more prompt tokens."""
    return replace(request, user=f"{request.user} 1 2 3")
