"""Reply schemas and helpers that several methods share.

A reply schema is part of the cache key. Its class name, docstring and field order therefore cannot change; a renamed
class passes its original name as `title`.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any, Literal

from pydantic import create_model

from deadpan.data.trace import Trace
from deadpan.llm.agents import Agent, Agents, Rationale, Reply


class Judgment(Reply):
    rationale: Rationale
    sarcastic: bool


def decided(reply: Any, **rationales: str) -> Trace:
    """Build the trace of a method that gives its own verdict.

    Args:
        reply: A reply with the fields `rationale` and `sarcastic`. Its other fields become rationales.
        **rationales: Further rationales by name.
    """
    other_fields = reply.model_dump(exclude={"rationale", "sarcastic"})
    return Trace(
        verdict=reply.sarcastic,
        signals={"probability": float(reply.sarcastic)},
        rationales=rationales | other_fields | {"verdict": reply.rationale},
    )


@cache
def build_choice_agent(prompt: str, options: tuple[str, ...]) -> Agent[Any]:
    """Return an agent for `prompt` whose schema allows only `options`."""
    choice_type: Any = Literal[options]
    return Agent(prompt, create_model("Choice", __base__=Reply, choice=choice_type))


async def choose_option(agents: Agents, prompt: str, options: Iterable[str], **variables: Any) -> str:
    """Have the LLM choose an option. A single option is returned without a call, and an invalid choice fails the row.

    Args:
        agents: The agents of this example.
        prompt: The prompt's name, such as "goc/add".
        options: The allowed choices. The prompt receives them as `options`.
        **variables: Further prompt variables.
    """
    options = tuple(options)
    if len(options) == 1:
        return options[0]
    reply = await agents.ask(build_choice_agent(prompt, options), options=options, **variables)
    return str(reply.choice)
