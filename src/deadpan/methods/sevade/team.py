"""SEVADE's team of analysts, which is refined and expanded as in Algorithm 1 of the paper."""

from dataclasses import dataclass, field
from typing import Any

from deadpan.data.example import Example
from deadpan.knowledge.passages import Passage
from deadpan.llm.agents import Agent, Agents, Percent, Phrase, Rationale, Reply, gather
from deadpan.methods.replies import choose_option


class Opinion(Reply):
    rationale: Rationale
    intensity: Percent


class ExpansionCheck(Reply, title="Check"):
    rationale: Phrase
    expand: bool


ANALYSIS_AGENT = Agent("sevade/analyse", Opinion)
REVISION_AGENT = Agent("sevade/revise", Opinion)
EXPANSION_CHECK_AGENT = Agent("sevade/check", ExpansionCheck)


@dataclass
class AnalystTeam:
    """The active analysts of one example.

    Args:
        example: The example.
        passages: The search results that every analyst receives.
        agents: The agents of this example.
        opinions: Each active analyst's current opinion, in order of joining.
        steps: A record of every opinion and expansion check, for the trace.
    """

    example: Example
    passages: list[Passage]
    agents: Agents
    opinions: dict[str, Opinion] = field(default_factory=dict)
    steps: list[dict[str, Any]] = field(default_factory=list)

    async def add_initial_analysts(self, names: list[str]) -> None:
        """Ask the analysts in `names` concurrently, so that none sees another's opinion."""
        opinions = await gather(*(self.ask_analyst(ANALYSIS_AGENT, name) for name in names))
        for name, opinion in zip(names, opinions, strict=True):
            self.record_opinion("analyse", 0, name, opinion)

    async def evolve(self, pool: tuple[str, ...]) -> None:
        """Alternate revision and recruitment from `pool`, until the controller stops or every analyst is active."""
        for round_number in range(1, len(pool) + 1):
            await self.revise_most_ambivalent(round_number)
            inactive_names = [name for name in pool if name not in self.opinions]
            if not inactive_names:
                return
            variables = {"example": self.example, "opinions": self.opinions}
            check = await self.agents.ask(EXPANSION_CHECK_AGENT, **variables)
            self.steps.append({"step": "check", "round": round_number, **check.model_dump()})
            if not check.expand:
                return
            name = await choose_option(self.agents, "sevade/recruit", inactive_names, check=check, **variables)
            self.record_opinion("recruit", round_number, name, await self.ask_analyst(ANALYSIS_AGENT, name))

    async def revise_most_ambivalent(self, round_number: int) -> None:
        """Have the analyst whose intensity is nearest 50 revise its opinion. A tie goes to the one who joined first."""
        name = min(self.opinions, key=lambda analyst: abs(self.opinions[analyst].intensity - 50))
        peer_opinions = {peer: opinion for peer, opinion in self.opinions.items() if peer != name}
        opinion = await self.ask_analyst(REVISION_AGENT, name, own=self.opinions[name], opinions=peer_opinions)
        self.record_opinion("revise", round_number, name, opinion)

    async def ask_analyst(self, agent: Agent[Opinion], name: str, **variables: Any) -> Opinion:
        """Return the reply of `agent` in the role of the analyst `name`."""
        return await self.agents.ask(agent, analyst=name, example=self.example, passages=self.passages, **variables)

    def record_opinion(self, step: str, round_number: int, name: str, opinion: Opinion) -> None:
        """Make `opinion` the current opinion of the analyst `name`, and add it to `steps`."""
        self.opinions[name] = opinion
        self.steps.append({"step": step, "round": round_number, "analyst": name, **opinion.model_dump()})
