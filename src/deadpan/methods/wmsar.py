"""WM-SAR: detects sarcasm as a mismatch between the wording and what the situation predicts."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from deadpan.arbiters.base import Arbiter, TrainingSet
from deadpan.arbiters.logistic import LogisticOptions
from deadpan.arbiters.world_model import FEATURE_VERSION, WorldModelArbiter, compute_features, compute_prediction_error
from deadpan.data.example import Example
from deadpan.data.trace import Trace
from deadpan.llm.agents import Agent, Agents, Percent, Phrase, Rationale, Reply, gather
from deadpan.methods.base import Method


class Valence(Reply):
    rationale: Rationale
    valence: Annotated[int, Field(ge=-100, le=100)]


class Situation(Reply):
    relationship: Phrase
    scene: Phrase
    event: Phrase


class Intention(Reply):
    intentions: Phrase
    emotions: Phrase
    rationale: Rationale
    sarcasm: Percent


LITERAL_AGENT = Agent("wmsar/literal", Valence)
CONTEXT_AGENT = Agent("wmsar/context", Situation)
NORM_AGENT = Agent("wmsar/norm", Valence)
INTENTION_AGENT = Agent("wmsar/intention", Intention)


class WmSar(Method):
    """Four agents score a text, and a logistic regression classifies the scores.

    Args:
        arbiter: The settings of the regression.
    """

    uses_llm = True
    needs_training = True
    prompts = ("wmsar",)

    arbiter: LogisticOptions = LogisticOptions()

    @property
    def calls(self) -> tuple[int, int]:
        return 4, 4

    async def analyse(self, example: Example, agents: Agents) -> Trace:
        """Rate the wording, infer the situation, predict how it is normally rated, and rate the intention."""

        async def analyse_situation() -> tuple[Situation, Valence, Intention]:
            situation = await agents.ask(CONTEXT_AGENT, example=example)
            norm, intention = await gather(
                agents.ask(NORM_AGENT, situation=situation),  # This agent must not see the wording.
                agents.ask(INTENTION_AGENT, example=example, situation=situation),
            )
            return situation, norm, intention

        literal, (situation, norm, intention) = await gather(
            agents.ask(LITERAL_AGENT, text=example.text), analyse_situation()
        )
        valences = {"literal": literal.valence / 100, "norm": norm.valence / 100}
        return Trace(
            signals=valences | compute_prediction_error(**valences) | {"intention": intention.sarcasm / 100},
            rationales={
                "literal": literal.rationale,
                "context": f"Relationship: {situation.relationship} Scene: {situation.scene} Event: {situation.event}",
                "norm": norm.rationale,
                "intention": intention.rationale,
                "mental_state": f"Intentions: {intention.intentions} Emotions: {intention.emotions}",
            },
        )

    def features(self, trace: Trace) -> dict[str, float]:
        return {name: float(value) for name, value in compute_features(trace.signals, FEATURE_VERSION).items()}

    def fit(self, training: TrainingSet) -> Arbiter:
        return WorldModelArbiter.fit(training, self.arbiter)

    def load(self, directory: Path) -> Arbiter:
        return WorldModelArbiter.load(directory)
