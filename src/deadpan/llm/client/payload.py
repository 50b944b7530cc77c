"""Adapts a declared request to its provider. Nothing in this module affects a cache key."""

from functools import cache
from typing import Any

import orjson

from deadpan.llm.agents import Agent
from deadpan.llm.pricing import TokenUsage
from deadpan.llm.providers import get_model_family, get_provider
from deadpan.llm.request import TOKEN_LIMIT_PARAMETERS, Request, RequestTemplate, build_messages, build_response_format

DEFAULT_TOKEN_LIMIT = 1024  # more than the length bounds of any bundled reply schema allow
REASONING_TOKEN_LIMIT = 8192
# Base64 characters per input token, set below what any provider's rate per second implies.
AUDIO_CHARACTERS_PER_TOKEN = 1000
VIDEO_CHARACTERS_PER_TOKEN = 20
BOUND_DESCRIPTIONS = {
    "minLength": "Length in characters: at least {}.",
    "maxLength": "Length in characters: at most {}.",
    "minimum": "At least {}.",
    "maximum": "At most {}.",
    "exclusiveMinimum": "Greater than {}.",
    "exclusiveMaximum": "Less than {}.",
    "minItems": "Number of items: at least {}.",
    "maxItems": "Number of items: at most {}.",
}


def get_token_limit(template: RequestTemplate, after_truncation: bool) -> int:
    """Return the output token limit to send.

    Args:
        template: The agent's settings. Its `max_output_tokens`, if set, replaces the defaults.
        after_truncation: Whether an earlier reply to the request was truncated, which raises the limit.
    """
    if template.max_output_tokens:
        return 2 * template.max_output_tokens if after_truncation else template.max_output_tokens
    effort = template.parameters.get("reasoning_effort")
    reasons = effort != "none" if effort else get_model_family(template.llm.model).reasons_by_default
    if reasons:
        return 4 * REASONING_TOKEN_LIMIT if after_truncation else REASONING_TOKEN_LIMIT
    # A model that is not in the table may have been truncated while reasoning.
    return REASONING_TOKEN_LIMIT if after_truncation else DEFAULT_TOKEN_LIMIT


def has_default_temperature(template: RequestTemplate) -> bool:
    """Return whether the request has a temperature that the user did not set, which may therefore be omitted."""
    llm = template.llm
    return "temperature" in template.parameters and llm.temperature is None and "temperature" not in llm.parameters


def build_payload(request: Request, media_parts: list[dict[str, Any]], token_limit: int) -> dict[str, Any]:
    """Return the request body in the form that its provider and model accept.

    Args:
        request: The declared request.
        media_parts: The content parts of its attachments.
        token_limit: The maximum number of output tokens.
    """
    template, llm = request.template, request.template.llm
    provider, family = get_provider(llm.base_url), get_model_family(llm.model)
    payload = dict(template.parameters_without_limit)

    user_limit_parameters = [name for name in TOKEN_LIMIT_PARAMETERS if llm.parameters.get(name)]
    payload |= dict.fromkeys(user_limit_parameters or [provider.token_limit_parameter], token_limit)
    if has_default_temperature(template) and not family.accepts_temperature and "reasoning_effort" not in payload:
        del payload["temperature"]
    if provider.has_cache_breakpoints and family.has_cache_breakpoints and "prompt_cache_options" not in llm.parameters:
        payload["prompt_cache_options"] = {"mode": "explicit"}

    system = request.system
    if "response_format" not in llm.parameters:
        unsupported_keywords = provider.unsupported_keywords | family.unsupported_keywords
        schema, payload["response_format"] = adapt_reply_schema(template.agent, unsupported_keywords)
        if provider.may_ignore_schema:
            system += f"\n\nReply with one JSON object that matches this schema, and nothing else:\n{schema}"
    payload["messages"] = build_messages(system, request.user, media_parts, "prompt_cache_options" in payload)
    return payload


@cache
def adapt_reply_schema(agent: Agent[Any], unsupported_keywords: frozenset[str]) -> tuple[str, orjson.Fragment]:
    """Return the agent's reply schema without `unsupported_keywords`, as JSON text and as a `response_format`."""
    schema = replace_bounds(agent.reply.model_json_schema(), unsupported_keywords)
    return orjson.dumps(schema).decode(), build_response_format(agent.prompt, schema)


def replace_bounds(node: Any, keywords: frozenset[str]) -> Any:
    """Return a copy of a JSON Schema in which each of `keywords` has become a sentence of the description."""
    if isinstance(node, list):
        return [replace_bounds(item, keywords) for item in node]
    if not isinstance(node, dict):
        return node
    # A reply field may be named "minimum" too, but its value is a schema and not a number.
    bounds = {name: value for name, value in sorted(node.items()) if name in keywords and not isinstance(value, dict)}
    result = {name: replace_bounds(value, keywords) for name, value in node.items() if name not in bounds}
    if bounds:
        sentences = [text.format(bounds[name]) for name, text in BOUND_DESCRIPTIONS.items() if name in bounds]
        result["description"] = " ".join([node.get("description", ""), *sentences]).strip()
    return result


def estimate_max_usage(request: Request, media_parts: list[dict[str, Any]], token_limit: int) -> TokenUsage:
    """Return an upper bound on the tokens that one call can be billed for. No token is shorter than one byte."""
    template = request.template
    image_tokens = get_model_family(template.llm.model).max_image_tokens
    input_tokens, audio_tokens = request.count_text_bytes(), 0
    for part in media_parts:
        match part:
            case {"input_audio": {"data": data}}:
                audio_tokens += len(data) // AUDIO_CHARACTERS_PER_TOKEN
            case {"video_url": {"url": url}}:
                frame_count = max(attachment.identity.get("frames", 1) for attachment in request.attachments)
                input_tokens += max(frame_count * image_tokens, len(url) // VIDEO_CHARACTERS_PER_TOKEN)
            case _:
                input_tokens += image_tokens
    choice_count = template.parameters.get("n", 1)
    return TokenUsage(input_tokens + audio_tokens, choice_count * token_limit, audio_tokens=audio_tokens)
