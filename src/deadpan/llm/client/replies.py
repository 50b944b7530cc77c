"""Finds the JSON reply in a model's output, and fits it to the bounds that the server did not enforce."""

import json
import re
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from deadpan.llm.agents import Reply

JSON_DECODER = json.JSONDecoder(strict=False)  # accepts a raw line break inside a string
OBJECT_START_OR_REASONING_END = re.compile(r"\{|</think>")


class InvalidReplyError(Exception):
    """The output does not contain exactly one valid reply."""


def extract_reply(output: str, reply_type: type[Reply]) -> str:
    """Return the reply in `output` as JSON text that `reply_type` accepts.

    Args:
        output: The model's text. Reasoning, prose and code fences may surround the JSON object.
        reply_type: The agent's reply schema.

    Raises:
        InvalidReplyError: There is no valid reply, or there are several different ones.
    """
    with suppress(ValidationError):
        reply_type.model_validate_json(output, strict=True)
        return output.strip()

    replies, cause = set(), "no JSON object"
    for candidate in find_json_objects(output):
        try:
            replies.add(fit_reply(candidate, reply_type))
        except ValidationError as error:
            first_error = error.errors()[0]
            field = next((f"{name}: " for name in first_error["loc"] if name in reply_type.model_fields), "")
            cause = f"{field}{first_error['msg']}"
    if len(replies) != 1:
        raise InvalidReplyError("several different JSON objects" if replies else cause)
    return replies.pop()


def find_json_objects(output: str) -> list[dict[str, Any]]:
    """Return the top-level JSON objects in `output` that follow the end of any reasoning."""
    objects: list[dict[str, Any]] = []
    position = 0
    while match := OBJECT_START_OR_REASONING_END.search(output, position):
        position = match.end()
        if match[0] == "</think>":
            objects.clear()
            continue
        with suppress(ValueError, RecursionError):
            value, position = JSON_DECODER.raw_decode(output, match.start())
            objects.append(value)
    return objects


def fit_reply(fields: dict[str, Any], reply_type: type[Reply]) -> str:
    """Return `fields` as JSON text, with long strings and lists clipped and unknown fields removed.

    A number is never clamped: a score that is out of range makes the reply invalid.

    Raises:
        ValidationError: The reply is invalid for any other reason.
    """
    while True:
        text = json.dumps(fields)
        try:
            reply_type.model_validate_json(text, strict=True)
            return text
        except ValidationError as error:
            if not repair_field(fields, error.errors()[0]):
                raise


def repair_field(fields: dict[str, Any], error: Any) -> bool:
    """Correct the field that one pydantic `error` describes, in place. Return whether that was possible."""
    if error["type"] not in ("extra_forbidden", "too_long", "string_too_long"):
        return False
    *parent_path, name = error["loc"]
    parent: Any = fields
    try:
        for step in parent_path:
            parent = parent[step]
        if error["type"] == "extra_forbidden":
            del parent[name]
        elif error["type"] == "too_long":
            del parent[name][error["ctx"]["max_length"] :]
        else:
            parent[name] = parent[name][: error["ctx"]["max_length"] - 1].rstrip() + "…"
    except LookupError, TypeError:  # the location names a member of a union type
        return False
    return True
