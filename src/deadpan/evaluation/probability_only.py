"""Predict without explanations, which is faster for arbiters that override `predict_probabilities`."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from pathlib import Path

from deadpan.arbiters.base import Arbiter
from deadpan.data.trace import Case, Verdict
from deadpan.methods.fusion.arbiter import FusionArbiter


@dataclass(frozen=True)
class ProbabilityOnlyArbiter(Arbiter):
    """An arbiter whose verdicts have only a probability and a predicted label.

    Args:
        arbiter: The source of the probabilities and of the threshold.
    """

    arbiter: Arbiter

    def predict_verdicts(self, cases: Sequence[Case]) -> list[Verdict]:
        return [
            Verdict(probability=probability, sarcastic=probability >= self.arbiter.threshold)
            for probability in self.arbiter.predict_probabilities(cases).tolist()
        ]

    def save(self, directory: Path) -> None:
        self.arbiter.save(directory)


def wrap_probability_only(arbiter: Arbiter) -> Arbiter:
    """Return an arbiter with the same predictions that skips explanations wherever that saves work."""
    if isinstance(arbiter, FusionArbiter):
        fusion = copy(arbiter)
        fusion.members = {name: wrap_probability_only(member) for name, member in arbiter.members.items()}
        return fusion
    if type(arbiter).predict_probabilities is Arbiter.predict_probabilities:
        return arbiter
    return ProbabilityOnlyArbiter(arbiter)
