"""A reconstruction of CAF-I from its abstract: a fixed committee, a decision agent and an evaluator."""

from typing import Any

from deadpan.data.example import Example
from deadpan.data.trace import Trace
from deadpan.llm.agents import Agent, Agents, Phrase, Reply, gather
from deadpan.methods.base import Method
from deadpan.methods.replies import Judgment, decided

COMMITTEE_ROLES = ("context", "semantic", "rhetoric")


class Review(Reply):
    feedback: Phrase
    refine: bool


MEMBER_AGENT = Agent("caf_i/judge", Judgment)
DECISION_AGENT = Agent("caf_i/decide", Judgment)
EVALUATOR_AGENT = Agent("caf_i/evaluate", Review)


class CafI(Method):
    """A committee of three agents whose decision an evaluator can send back once."""

    uses_llm = True
    prompts = ("caf_i",)

    @property
    def calls(self) -> tuple[int, int]:
        return 8, 12

    async def analyse(self, example: Example, agents: Agents) -> Trace:
        """Run an independent round and a shared round, decide, and run one more round if the evaluator asks."""
        steps: list[dict[str, Any]] = []

        async def run_committee_round(previous_views: dict[str, Judgment], feedback: str = "") -> dict[str, Judgment]:
            requests = (
                agents.ask(MEMBER_AGENT, role=role, example=example, views=previous_views, feedback=feedback)
                for role in COMMITTEE_ROLES
            )
            views = dict(zip(COMMITTEE_ROLES, await gather(*requests), strict=True))
            steps.append({"step": "confer"} | {role: view.model_dump() for role, view in views.items()})
            return views

        independent_views = await run_committee_round({})
        views = await run_committee_round(independent_views)
        decision = await agents.ask(DECISION_AGENT, example=example, views=views)
        review = await agents.ask(EVALUATOR_AGENT, example=example, views=views, decision=decision)
        steps.append({"step": "evaluate", "decision": decision.model_dump(), **review.model_dump()})
        if review.refine:
            views = await run_committee_round(views, review.feedback)
            decision = await agents.ask(DECISION_AGENT, example=example, views=views)

        trace = decided(decision, **{role: view.rationale for role, view in views.items()})
        trace.signals |= {role: float(view.sarcastic) for role, view in views.items()}
        trace.steps = steps
        return trace
