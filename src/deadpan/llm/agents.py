"""The interface through which a method asks language models."""

import asyncio
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Annotated, Any, Protocol

from pydantic import BaseModel, ConfigDict, Field

from deadpan.data.trace import Usage

# Cache keys include these bounds, and a `type` statement would change the schema. Scores are integers because
# local servers do not enforce the range of a float.
Percent = Annotated[int, Field(ge=0, le=100)]
Phrase = Annotated[str, Field(min_length=1, max_length=300)]
Rationale = Annotated[str, Field(min_length=1, max_length=800)]

# The total latency of the calls that the current task has waited for. It is summed from stored latencies, so a
# replay from the cache gives the same value.
path_seconds = ContextVar("path_seconds", default=0.0)


class Reply(BaseModel):
    """A flat JSON schema that an agent must answer in. Every field is required."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


@dataclass(frozen=True)
class Agent[R: Reply]:
    """A prompt and the schema of its reply.

    Args:
        prompt: The prompt file's path under `prompts/`, without its suffix: "<method>/<agent>".
        reply: The model class that the reply is validated against.
    """

    prompt: str
    reply: type[R]


class Attachment(Protocol):
    """Media that follows the user message. Its bytes are produced only on a cache miss, and are never stored."""

    @property
    def identity(self) -> dict[str, Any]:
        """The source's content hash and the sampling settings, which replace the bytes in the cache key."""

    def build_content_parts(self) -> list[dict[str, Any]]:
        """Encode the media as chat content parts."""


class Agents(Protocol):
    """Makes the cached calls of one example, and totals them in `usage`."""

    usage: Usage

    async def ask[R: Reply](self, agent: Agent[R], *attachments: Attachment, **variables: Any) -> R:
        """Render the agent's prompt and return its validated reply.

        Args:
            agent: The prompt and the reply schema.
            *attachments: Media to send after the user message.
            **variables: The values that the prompt template reads.

        Raises:
            Failure: The model refused, or gave no valid reply.
        """

    async def get_or_compute(self, request: dict[str, Any], fetch: Callable[[], Awaitable[Any]]) -> Any:
        """Return the cached result of a lookup, computing it on a miss. Errors are not cached.

        Args:
            request: Every input that affects the result. Its hash is the cache key.
            fetch: Computes the result, which must be serialisable as JSON.
        """

    def mask_text(self, text: str) -> str:
        """Return `text` with personal data replaced if `llm.mask` is set, for sending to an external service."""


async def gather(*steps: Awaitable[Any]) -> list[Any]:
    """Run `steps` concurrently and return their results in order.

    If one step fails, the others still finish, so that their billed responses are cached. The row's critical path
    continues from the slowest step.
    """
    step_end_seconds = [path_seconds.get()]

    async def run_step(step: Awaitable[Any]) -> Any:
        try:
            return await step
        finally:
            step_end_seconds.append(path_seconds.get())

    results = await asyncio.gather(*map(run_step, steps), return_exceptions=True)
    path_seconds.set(max(step_end_seconds))
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return results
