"""The single-call baselines: zero-shot and Chain of Contradiction."""

from deadpan.data.example import Example
from deadpan.data.trace import Trace
from deadpan.llm.agents import Agent, Agents, Phrase, Rationale, Reply
from deadpan.methods.base import Method
from deadpan.methods.replies import decided


class DirectAnswer(Reply, title="Answer"):
    sarcastic: bool  # first, so that no reasoning precedes the answer
    rationale: Phrase


class Contradiction(Reply):
    surface: Phrase
    intent: Phrase
    rationale: Rationale
    sarcastic: bool


ZERO_SHOT_AGENT = Agent("zero_shot/ask", DirectAnswer)
CONTRADICTION_AGENT = Agent("coc/contrast", Contradiction)


class ZeroShot(Method):
    """Asks for the label directly."""

    uses_llm = True
    prompts = ("zero_shot",)

    @property
    def calls(self) -> tuple[int, int]:
        return 1, 1

    async def analyse(self, example: Example, agents: Agents) -> Trace:
        return decided(await agents.ask(ZERO_SHOT_AGENT, example=example))


class ChainOfContradiction(Method):
    """Asks for the surface sentiment and the intent, then whether they contradict each other."""

    uses_llm = True
    prompts = ("coc",)

    @property
    def calls(self) -> tuple[int, int]:
        return 1, 1

    async def analyse(self, example: Example, agents: Agents) -> Trace:
        return decided(await agents.ask(CONTRADICTION_AGENT, example=example))
