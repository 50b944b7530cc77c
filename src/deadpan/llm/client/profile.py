"""Learns from a server's responses what the tables cannot know: a deployment, alias or new model has any name."""

import re
from dataclasses import dataclass
from typing import Any

from deadpan.llm.client.completion import TRUNCATED_REPLY, Attempt
from deadpan.llm.client.errors import Response, get_error_text
from deadpan.llm.client.payload import get_token_limit, has_default_temperature
from deadpan.llm.request import RequestTemplate

MAX_TOKENS_RENAMED = re.compile(r"(unsupported|not supported).*max_completion_tokens", re.I)


@dataclass
class ModelProfile:
    """What one session has observed about one model."""

    rejects_temperature: bool = False
    rejects_max_tokens: bool = False
    longest_reply_tokens: int | None = None  # None until the first completion

    def choose_token_limit(self, template: RequestTemplate, after_truncation: bool) -> int:
        """Return the output token limit. A default limit grows if this model's complete replies come close to it."""
        token_limit = get_token_limit(template, after_truncation)
        if template.max_output_tokens or not self.longest_reply_tokens:
            return token_limit
        return min(max(token_limit, 2 * self.longest_reply_tokens), get_token_limit(template, after_truncation=True))

    def adapt_payload(self, payload: dict[str, Any], template: RequestTemplate) -> None:
        """Remove or rename, in place, the parameters that the server has rejected."""
        if self.rejects_temperature and has_default_temperature(template):
            payload.pop("temperature", None)
        if self.rejects_max_tokens and "max_tokens" in payload:
            payload["max_completion_tokens"] = payload.pop("max_tokens")

    def record_rejection(self, response: Response, payload: dict[str, Any], template: RequestTemplate) -> bool:
        """Learn from an error response to `payload`, and return whether `adapt_payload` will now avoid it."""
        if response.status not in (400, 422):
            return False
        error_text = get_error_text(response.body)
        if "temperature" in error_text.lower() and "temperature" in payload and has_default_temperature(template):
            self.rejects_temperature = True
            return True
        if MAX_TOKENS_RENAMED.search(error_text) and "max_tokens" in payload:
            self.rejects_max_tokens = True
            return True
        return False

    def record_completion(self, attempt: Attempt, token_limit: int) -> None:
        """Track the longest reply. One that merely reached `token_limit` may be a loop, and is not counted."""
        token_count = attempt.usage.output_tokens
        if attempt.failure == TRUNCATED_REPLY and token_count <= token_limit:
            token_count = 0
        self.longest_reply_tokens = max(self.longest_reply_tokens or 0, token_count)
