"""SEVADE: a self-evolving team of analysts, and a separate classifier of its reasoning chain."""

from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, create_model

from deadpan.arbiters.base import Arbiter, PassThroughArbiter, TrainingSet
from deadpan.data.example import Example
from deadpan.data.trace import Trace
from deadpan.knowledge.keywords import Keyword
from deadpan.knowledge.passages import Passage
from deadpan.knowledge.search import MAX_PASSAGES, search_passages
from deadpan.knowledge.settings import Stage
from deadpan.llm.agents import Agent, Agents, Rationale, Reply, gather
from deadpan.methods.base import Method
from deadpan.methods.replies import Judgment
from deadpan.methods.sevade.adjudicator import Adjudicator, AdjudicatorOptions
from deadpan.methods.sevade.team import AnalystTeam

Analyst = Literal["semantic", "pragmatic", "rhetoric", "emotion", "common_sense", "persona"]
ANALYSTS: tuple[str, ...] = get_args(Analyst)


class Lookup(Reply):
    keywords: Annotated[list[Keyword], Field(max_length=2)]


class Chain(Reply):
    findings: Rationale
    weighing: Rationale
    conclusion: Annotated[str, Field(min_length=1, max_length=500)]  # always fits in BERT's 512 tokens


LOOKUP_AGENT = Agent("sevade/lookup", Lookup)
SUMMARY_AGENT = Agent("sevade/summarise", Chain)
JUDGE_AGENT = Agent("sevade/judge", Judgment)


@cache
def build_selection_agent(pool: tuple[str, ...]) -> Agent[Any]:
    """Return an agent that selects one or more analysts from `pool`."""
    names_type = Annotated[list[Literal[pool]], Field(min_length=1, max_length=len(pool))]  # type: ignore[valid-type]
    return Agent("sevade/select", create_model("Team", __base__=Reply, analysts=names_type))


class Sevade(Method):
    """Analysts score a text, a summariser writes their reasoning chain, and a judge classifies the chain.

    Args:
        without: The analysts to exclude. At least two must remain.
        lookup: Whether the controller may request a search.
        evolve: Whether the initial team is refined and expanded.
        judge: "adjudicator" trains a classifier. "llm" makes one more call and needs no training.
        arbiter: The settings of the adjudicator.
    """

    uses_llm = True
    prompts = ("sevade",)

    without: Annotated[tuple[Analyst, ...], Field(max_length=len(ANALYSTS) - 2)] = ()
    lookup: bool = True
    evolve: bool = True
    judge: Literal["adjudicator", "llm"] = "adjudicator"
    arbiter: AdjudicatorOptions = AdjudicatorOptions()

    @property
    def analyst_pool(self) -> tuple[str, ...]:
        """The analysts that the controller can select."""
        return tuple(name for name in ANALYSTS if name not in self.without)

    @property
    def needs_training(self) -> bool:  # type: ignore[override]
        return self.judge == "adjudicator"

    @property
    def model_names(self) -> tuple[str, ...]:
        return (*super().model_names, self.arbiter.encoder) if self.needs_training else super().model_names

    @property
    def search_services(self) -> dict[Stage, str]:
        services = super().search_services
        if self.lookup:
            services["score"] = self.search.service
        return services

    @property
    def calls(self) -> tuple[int, int]:
        pool_size = len(self.analyst_pool)
        fixed_calls = 2 + int(self.lookup) + int(self.judge == "llm")  # The 2 are selection and summary.
        if not self.evolve:
            return fixed_calls + 1, fixed_calls + pool_size
        # At most, each analyst costs an analysis, a revision, a check and a recruitment, except that the last round
        # has no check, and the first and the last analyst need no recruitment call.
        return fixed_calls + 3, fixed_calls + 4 * pool_size - 3

    async def analyse(self, example: Example, agents: Agents) -> Trace:
        pool = self.analyst_pool
        (keywords, passages), selection = await gather(
            self.retrieve_background(example, agents),
            agents.ask(build_selection_agent(pool), example=example, options=pool),
        )
        team = AnalystTeam(example, passages, agents)
        if keywords:
            passage_records = [passage.model_dump() for passage in passages]
            team.steps.append({"step": "search", "keywords": keywords, "passages": passage_records})
        await team.add_initial_analysts([name for name in pool if name in selection.analysts])
        if self.evolve:
            await team.evolve(pool)

        summary = await agents.ask(SUMMARY_AGENT, opinions=team.opinions)
        chain = f"{summary.findings} {summary.weighing} {summary.conclusion}"
        rationales = {name: opinion.rationale for name, opinion in team.opinions.items()}
        trace = Trace(
            signals={name: opinion.intensity / 100 for name, opinion in team.opinions.items()},
            rationales=rationales | {"chain": chain, "conclusion": summary.conclusion},
            steps=team.steps,
        )
        if self.judge == "llm":
            # The prompt reads the example's genre and label definition, not its text.
            judgment = await agents.ask(JUDGE_AGENT, chain=chain, example=example)
            trace.verdict = judgment.sarcastic
            trace.rationales["verdict"] = judgment.rationale
        return trace

    async def retrieve_background(self, example: Example, agents: Agents) -> tuple[list[str], list[Passage]]:
        """Return the controller's search keywords and the best passages, interleaved across the keywords."""
        if not self.lookup:
            return [], []
        keywords = (await agents.ask(LOOKUP_AGENT, example=example)).keywords
        rankings = await gather(
            *(search_passages(keyword, example.language, self.search, agents) for keyword in keywords)
        )
        interleaved = [passage for same_rank in zip_longest(*rankings) for passage in same_rank if passage]
        return keywords, list(dict.fromkeys(interleaved))[:MAX_PASSAGES]

    def fit(self, training: TrainingSet) -> Arbiter:
        return Adjudicator.fit(training, self.arbiter) if self.needs_training else PassThroughArbiter()

    def load(self, directory: Path) -> Arbiter:
        return Adjudicator.load(directory) if self.needs_training else PassThroughArbiter()
