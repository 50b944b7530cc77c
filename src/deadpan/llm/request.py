"""The declared form of a request, which is hashed to give its cache key.

A change to what this module builds invalidates the answers that users have paid for. Differences between providers
belong in `deadpan.llm.client.payload`, which builds what is actually sent.
"""

from dataclasses import dataclass, field
from functools import cache
from hashlib import sha256
from typing import Any, NamedTuple

import orjson

from deadpan.data.example import Example
from deadpan.llm.agents import Agent, Attachment
from deadpan.llm.settings import OPENAI_BASE_URL, LLMSettings

BYTES_PER_TOKEN = 4
TOKENS_PER_ATTACHMENT = 1000
TOKEN_LIMIT_PARAMETERS = ("max_tokens", "max_completion_tokens")


class Origin(NamedTuple):
    """The row that requested an answer. It determines whether the answer is shared, and what `forget` matches."""

    dataset: str  # empty for text given to a detector
    row: str
    method: str
    text: str  # a short hash of the row's text, since a row may be edited and keep its id


def hash_example_text(example: Example) -> str:
    """Return a short hash of the example's text and context."""
    return hash_json([example.text, *(turn.text for turn in example.context)])[:12]


def serialise_canonical(value: Any) -> bytes:
    """Serialise `value` as JSON with sorted keys."""
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


def hash_json(value: Any) -> str:
    """Return the SHA-256 of the canonical JSON of `value`."""
    return sha256(serialise_canonical(value)).hexdigest()


def build_response_format(prompt: str, schema: dict[str, Any]) -> orjson.Fragment:
    """Return the `response_format` parameter, pre-serialised so that the schema's field order is never sorted."""
    json_schema = {"name": prompt.replace("/", "_"), "strict": True, "schema": schema}
    return orjson.Fragment(orjson.dumps({"type": "json_schema", "json_schema": json_schema}))


@cache
def get_declared_response_format(agent: Agent[Any]) -> orjson.Fragment:
    return build_response_format(agent.prompt, agent.reply.model_json_schema())


def build_declared_parameters(agent: Agent[Any], llm: LLMSettings) -> dict[str, Any]:
    """Return every field of the declared request except its messages."""
    effort = llm.reasoning_effort or ("none" if llm.model.startswith("gpt-6-luna") else None)
    default_temperature = 0.0 if effort in (None, "none") else None
    is_openai = llm.base_url == OPENAI_BASE_URL
    limit_parameter = "max_completion_tokens" if is_openai or ".azure.com/" in llm.base_url else "max_tokens"
    parameters = {
        "response_format": get_declared_response_format(agent),
        "model": llm.model,
        "temperature": default_temperature if llm.temperature is None else llm.temperature,
        "reasoning_effort": effort,
        limit_parameter: llm.max_tokens,
        "prompt_cache_options": {"mode": "explicit"} if is_openai and llm.model.startswith("gpt-6") else None,
        **llm.parameters,
    }
    return {name: value for name, value in parameters.items() if value is not None}


def build_messages(
    system: str, user: str, media_parts: list[dict[str, Any]], has_cache_breakpoint: bool
) -> list[dict[str, Any]]:
    """Return the chat messages.

    Args:
        system: The fixed instructions.
        user: The row's text.
        media_parts: Content parts to append to the user message.
        has_cache_breakpoint: Whether to end the cacheable prefix after `system`. OpenAI's default prefix is the
            whole prompt, which is billed as a cache write and never read.
    """
    system_content: Any = system
    if has_cache_breakpoint:
        system_content = [{"type": "text", "text": system, "prompt_cache_breakpoint": {"mode": "explicit"}}]
    user_content = [{"type": "text", "text": user}, *media_parts] if media_parts else user
    return [{"role": "system", "content": system_content}, {"role": "user", "content": user_content}]


class RequestTemplate:
    """The parts that all of one agent's requests have in common.

    Args:
        agent: The prompt and the reply schema.
        llm: The method's settings, before any overrides for this agent.
    """

    def __init__(self, agent: Agent[Any], llm: LLMSettings) -> None:
        self.agent = agent
        self.llm = llm.resolve_for_agent(agent.prompt)
        self.server_name = llm.name or llm.base_url
        self.parameters = build_declared_parameters(agent, self.llm)
        self.parameter_bytes = len(serialise_canonical(self.parameters))
        self.parameters_without_limit = {
            name: value for name, value in self.parameters.items() if name not in TOKEN_LIMIT_PARAMETERS
        }
        limits = [self.parameters[name] for name in TOKEN_LIMIT_PARAMETERS if name in self.parameters]
        self.max_output_tokens: int | None = limits[0] if limits else None


@dataclass(slots=True)
class Request:
    """One rendered prompt, with its cache key."""

    template: RequestTemplate
    system: str
    user: str
    attachments: tuple[Attachment, ...]
    repeat: int
    origin: Origin
    key: str = field(init=False)

    def __post_init__(self) -> None:
        self.key = self.compute_key(self.template.parameters)

    def compute_key(self, parameters: dict[str, Any]) -> str:
        """Return the cache key that this request would have with `parameters`."""
        identities = [attachment.identity for attachment in self.attachments]
        messages = build_messages(self.system, self.user, identities, "prompt_cache_options" in parameters)
        body = parameters | {"messages": messages}
        return hash_json({"provider": self.template.server_name, "body": body, "repeat": self.repeat})

    def compute_key_without_limit(self) -> str:
        """Return the cache key of the same request with no output token limit."""
        return self.compute_key(self.template.parameters_without_limit)

    def build_media_parts(self) -> list[dict[str, Any]]:
        """Decode and encode the attachments. This is slow."""
        return [part for attachment in self.attachments for part in attachment.build_content_parts()]

    def count_text_bytes(self) -> int:
        """Return the size of the messages, the reply schema and the parameters."""
        return len(self.system.encode()) + len(self.user.encode()) + self.template.parameter_bytes

    def estimate_input_tokens(self) -> int:
        """Estimate the prompt length. Only the server has the tokenizer."""
        return self.count_text_bytes() // BYTES_PER_TOKEN + len(self.attachments) * TOKENS_PER_ATTACHMENT

    def compute_fingerprint(self) -> dict[str, str]:
        """Return a short hash of each part, so that `cache why` can explain a miss without the request's text."""
        parameters = self.template.parameters
        parts = {
            "parameters": {name: parameters[name] for name in parameters.keys() - {"model", "response_format"}},
            "reply schema": parameters.get("response_format"),
            "system message": self.system,
            "user message": self.user,
            "media": [attachment.identity for attachment in self.attachments],
            "repeat": self.repeat,
        }
        return {name: hash_json(part)[:8] for name, part in parts.items()}
