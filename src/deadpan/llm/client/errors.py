"""Classifies a server's error responses by how to handle them."""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

import orjson

from deadpan.errors import DeadpanError, Failure

# OpenRouter nests the upstream error in metadata.raw, vLLM's batch runner in error.error and Gemini in details.
# No other field is read, since some quote the user's text.
ERROR_FIELDS = (
    *("type", "code", "status", "message", "detail"),
    *("error", "choices", "metadata", "raw", "reasons", "details", "retryDelay"),
)
QUOTA_EXHAUSTED = re.compile(r"insufficient_quota|credit.balance|billing_|(spend|usage)_limit_exceeded")
INVALID_API_KEY = re.compile(r"api.key (is )?(not valid|invalid|expired)|invalid.api.key", re.I)
UNKNOWN_MODEL = re.compile(
    r"(model|deployment)\W?.{0,80}(not.?found|not exist|deprecated|retired|decommissioned)|not a valid model", re.I
)
MODERATED_CONTENT = re.compile(r"content.(filter|policy)|moderat|flagged|prohibited.content|invalid_prompt", re.I)
OVERSIZED_CONTENT = re.compile(r"context.(length|size|window)|too (long|large)|token count.*exceeds", re.I)
OUTPUT_TOKENS = re.compile(r"max_(completion_)?tokens|in the completion|output tokens", re.I)
ABOVE_MAXIMUM = re.compile(r"too large|maximum|at most|exceed|less than", re.I)
UNSUPPORTED_PARAMETER = re.compile(
    r"unsupported|not support|unrecognized|unknown.(param|name)|response_format|schema|temperature|api.key", re.I
)
TOKEN_RATE_LIMIT = re.compile(r"request too large.*Limit (\d+), Requested (\d+)", re.I)
RETRY_DELAY = re.compile(r"RetryInfo (\d+(?:\.\d+)?)s")


class TransientError(Exception):
    """An error that may go away by itself. It is retried and never cached."""


class RateLimitError(TransientError):
    pass


class UnreachableError(TransientError):
    """No connection was made, so the request cannot have been billed."""


class RequestTimeoutError(TransientError):
    pass


class ContentRejectedError(Exception):
    """The server will never accept this text, so the rejection is cached like a model's refusal."""


class TokenLimitRejectedError(ContentRejectedError):
    """The prompt and the output token limit together exceed what the model allows. A lower limit may succeed."""


class Response(NamedTuple):
    status: int
    body: Any  # None if it is not JSON
    retry_after: float | None = None  # seconds


def iter_error_texts(node: Any) -> Iterator[str]:
    """Yield the codes and messages in an error body, however the provider nests them."""
    match node:
        case list():
            for item in node:
                yield from iter_error_texts(item)
        case dict():
            for name in ERROR_FIELDS:
                value = node.get(name)
                if name == "retryDelay" and value:
                    yield f"RetryInfo {value}"
                elif name == "choices" and isinstance(value, list):  # skips the generated text
                    yield from iter_error_texts([choice.get("error") for choice in value if isinstance(choice, dict)])
                else:
                    yield from iter_error_texts(value)
        case str() if node.lstrip().startswith(("{", "[")):
            try:
                yield from iter_error_texts(orjson.loads(node))
            except orjson.JSONDecodeError:
                yield node
        case str() if node:
            yield node


def get_error_text(body: Any) -> str:
    """Return the codes and messages in an error body as one line."""
    text = " ".join(dict.fromkeys(iter_error_texts(body)))
    return "".join(character if character.isprintable() else " " for character in text)


def get_error_status(response: Response) -> int:
    """Return the HTTP status or, for an error that OpenRouter sends with status 200, the status in its body."""
    match response:
        case Response(200, {"error": {"code": int() as status}}) if 400 <= status < 600:
            return status
    return response.status


def classify_http_error(response: Response, base_url: str, model: str, api_key: str | None = None) -> Exception:
    """Return the exception for a response that holds no completion.

    Args:
        response: The response.
        base_url: The server's address, for the message.
        model: The requested model, for the message.
        api_key: The key that was sent. It is redacted from the message.

    Returns:
        A `TransientError` to retry, a `ContentRejectedError` to cache, a `Failure` that fails only this row, or a
        `DeadpanError` that stops the run.
    """
    status, text = get_error_status(response), get_error_text(response.body)
    if api_key:
        text = text.replace(api_key, "[key]")
    cause = f"{base_url} answered {status}" + (f" ({text[:400]})" if text else " with no completion")

    # Some providers use the billing code for a limit per minute. Only that kind has a Retry-After header.
    if status == 402 or (QUOTA_EXHAUSTED.search(text) and not (status == 429 and response.retry_after)):
        return DeadpanError(f"The quota is used up: {cause}. Add credit and run again; answers so far are cached.")
    if status == 403 and MODERATED_CONTENT.search(text):
        return ContentRejectedError(cause)
    if status in (401, 403) or INVALID_API_KEY.search(text):
        summary = "The key was refused" if api_key else "A key is needed, and none is set for this address"
        return DeadpanError(f"{summary}: {cause}. Check run.api_key_env and the variable that it names.")
    if status == 429:
        # Not cached, since the limit belongs to the account and may be raised.
        return Failure(cause) if exceeds_whole_rate_limit(text) else RateLimitError(cause)
    if status in (404, 405, 410) or 300 <= status < 400 or UNKNOWN_MODEL.search(text):
        return DeadpanError(
            f"The model {model} is unknown or retired there: {cause}. Check llm.model and llm.base_url."
        )
    if status in (200, 408, 409) or status >= 500:
        return TransientError(cause)
    if OUTPUT_TOKENS.search(text) and ABOVE_MAXIMUM.search(text):
        return TokenLimitRejectedError(cause)
    if status == 413 or OVERSIZED_CONTENT.search(text) or MODERATED_CONTENT.search(text):
        return ContentRejectedError(cause)
    if UNSUPPORTED_PARAMETER.search(text):
        return DeadpanError(f"{cause}. Correct the llm section of params.yaml; a null in llm.parameters is not sent.")
    return Failure(cause)


def exceeds_whole_rate_limit(error_text: str) -> bool:
    """Return whether a 429 says that the request alone is above the limit per minute, so that waiting cannot help."""
    match = TOKEN_RATE_LIMIT.search(error_text)
    if match:  # OpenAI also says "too large" of a request that only exceeds the rest of the current minute
        return int(match[2]) > int(match[1])
    return "request too large" in error_text.lower()


def parse_retry_after(headers: Mapping[str, str], body: Any = None) -> float | None:
    """Return the delay in seconds that the response asks for, if it is positive. Gemini gives it in `body`."""
    match = RETRY_DELAY.search(get_error_text(body))
    seconds = float(match[1]) if match else 0.0
    with suppress(KeyError, ValueError):
        seconds = parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    with suppress(KeyError, ValueError):
        seconds = float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        seconds = float(headers["retry-after-ms"]) / 1000
    return seconds if seconds > 0 else None
