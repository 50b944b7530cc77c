"""Converts the chat completions of any provider to attempts, and a request's attempts to its answer."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

from deadpan.llm.answer import Answer
from deadpan.llm.client.replies import InvalidReplyError, extract_reply
from deadpan.llm.pricing import TokenUsage
from deadpan.llm.providers import get_provider
from deadpan.llm.request import BYTES_PER_TOKEN, Request

TRUNCATED_REPLY = "the reply was cut off at the token limit"
REFUSED_REPLY = "the model refused to answer"
REASONING_FIELDS = ("reasoning_content", "reasoning")


@dataclass(slots=True)
class Attempt:
    """The outcome of one call. It has a `value` or a `failure`, or neither if the server produced no completion."""

    value: str = ""
    failure: str | None = None
    served_by: str = ""
    system_fingerprint: str = ""
    usage: TokenUsage = TokenUsage()
    cost_usd: float = 0.0
    seconds: float = 0.0

    @property
    def is_completion(self) -> bool:
        return bool(self.value or self.failure)


def parse_completion(body: Any, request: Request) -> Attempt:
    """Read the reply and the billed tokens from the body of a response with status 200.

    The body need not be a completion: it may be an error or a proxy's page. `cost_usd` is set only if the provider
    reports it.
    """
    if not isinstance(body, dict):
        return Attempt()
    llm, choice = request.template.llm, get_choice(body)
    attempt = Attempt(
        served_by=str(body.get("model") or llm.model), system_fingerprint=str(body.get("system_fingerprint") or "")
    )
    reported_usage = get_object(body, "usage")
    if get_provider(llm.base_url).reports_cost:
        attempt.cost_usd = get_number(reported_usage, "cost")
    if choice is None:
        attempt.usage = parse_usage(reported_usage)
        return attempt

    message = get_object(choice, "message")
    content = join_text_parts(message.get("content"))
    reasoning = next((join_text_parts(message[name]) for name in REASONING_FIELDS if message.get(name)), "")
    # A server that reports no usage is not therefore free.
    estimated_output_tokens = len((content + reasoning).encode()) // BYTES_PER_TOKEN
    attempt.usage = parse_usage(reported_usage, request.estimate_input_tokens(), estimated_output_tokens)

    finish_reason = str(choice.get("finish_reason"))
    if finish_reason == "error" or choice.get("error"):
        return attempt
    if message.get("refusal") or finish_reason.startswith(("content_filter", "refusal")):
        attempt.failure = REFUSED_REPLY
    elif finish_reason == "length":
        attempt.failure = TRUNCATED_REPLY
    elif message:
        try:
            attempt.value = extract_reply(content.strip() or reasoning, request.template.agent.reply)
        except InvalidReplyError as error:
            attempt.failure = f"the reply was invalid ({error})"
    return attempt


def parse_usage(usage: dict[str, Any], default_input_tokens: int = 0, default_output_tokens: int = 0) -> TokenUsage:
    """Read a completion's `usage` object, with the defaults in place of missing counts."""
    details = get_object(usage, "prompt_tokens_details")
    input_tokens = int(get_number(usage, "prompt_tokens")) or default_input_tokens
    output_tokens = int(get_number(usage, "completion_tokens")) or default_output_tokens
    # Gemini and xAI count reasoning tokens only in the total.
    output_tokens = max(output_tokens, int(get_number(usage, "total_tokens")) - input_tokens)
    return TokenUsage(
        input_tokens,
        output_tokens,
        cache_read_tokens=int(get_number(details, "cached_tokens")),
        cache_write_tokens=int(get_number(details, "cache_write_tokens")),
        audio_tokens=int(get_number(details, "audio_tokens")),
    )


def get_choice(body: dict[str, Any]) -> dict[str, Any] | None:
    match body.get("choices"):
        case [dict() as choice, *_]:
            return choice
    return None


def get_object(parent: dict[str, Any], name: str) -> dict[str, Any]:
    value = parent.get(name)
    return value if isinstance(value, dict) else {}


def get_number(parent: dict[str, Any], name: str) -> float:
    """Return a field that may be a number or a numeric string. Return 0 unless it is positive and finite."""
    with suppress(TypeError, ValueError):
        number = float(parent.get(name, 0))
        if 0 < number < float("inf"):
            return number
    return 0


def join_text_parts(content: Any) -> str:
    """Return the text of a message field that is a string, a list of content parts or null."""
    match content:
        case str():
            return content
        case list():
            return "".join(map(join_text_parts, content))
        case {"text": str() as text} if content.get("type", "text") in ("text", "output_text"):
            return text
    return ""


def build_answer(request: Request, attempts: Sequence[Attempt]) -> Answer:
    """Return the outcome of the last attempt, with the tokens, cost and latency of all attempts."""
    last_attempt, template = attempts[-1], request.template
    return Answer(
        value=last_attempt.value,
        failure=last_attempt.failure,
        origin=request.origin,
        date=date.today().isoformat(),
        prompt=template.agent.prompt,
        provider=template.server_name,
        model=template.llm.model,
        served_by=last_attempt.served_by,
        fingerprint=" ".join(request.compute_fingerprint().values()),
        input_tokens=sum(attempt.usage.input_tokens for attempt in attempts),
        output_tokens=sum(attempt.usage.output_tokens for attempt in attempts),
        cost_usd=sum(attempt.cost_usd for attempt in attempts),
        seconds=round(sum(attempt.seconds for attempt in attempts), 3),
    )
