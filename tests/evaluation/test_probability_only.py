import numpy as np

from deadpan.arbiters.base import PassThroughArbiter, TrainingSet
from deadpan.arbiters.logistic import LogisticOptions
from deadpan.data.example import Example
from deadpan.data.trace import Case, Trace, Verdict
from deadpan.evaluation.probability_only import wrap_probability_only
from deadpan.methods.fusion.arbiter import FusionArbiter
from deadpan.methods.fusion.stacking import StackingModel


class CountingArbiter(PassThroughArbiter):
    """An arbiter that overrides `predict_probabilities`, and counts the cases that it explains."""

    threshold = 0.3
    explained_count = 0

    def predict_probabilities(self, cases):
        return np.array([case.features["probability"] for case in cases])

    def predict_verdicts(self, cases):
        self.explained_count += len(cases)
        probabilities = self.predict_probabilities(cases).tolist()
        return [
            Verdict(probability=probability, sarcastic=probability >= self.threshold) for probability in probabilities
        ]


def get_predictions(arbiter, cases):
    return [(verdict.probability, verdict.sarcastic) for verdict in arbiter.predict_verdicts(cases)]


def test_wrapped_fusion_gives_the_same_predictions_without_explaining():
    probabilities = np.random.default_rng(0).random(40)
    labels = np.arange(40) % 2 == 0
    example = Example(id="1", text="")
    cases = []
    for probability, label in zip(probabilities, labels, strict=True):
        members = {"a": Case(example, features={"probability": probability}), "b": Case(example, Trace(verdict=label))}
        cases.append(Case(example, members=members))
    training = TrainingSet(cases, labels, np.arange(40))
    stacking_model = StackingModel.fit({"a": probabilities, "b": labels * 1.0}, 0.3, training, LogisticOptions())
    fusion = FusionArbiter({"a": CountingArbiter(), "b": PassThroughArbiter()}, (), stacking_model, 0.5)
    predictions = get_predictions(wrap_probability_only(fusion), cases)
    assert fusion.members["a"].explained_count == 0
    assert predictions == get_predictions(fusion, cases)
