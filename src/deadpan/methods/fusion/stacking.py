"""The stacking regression of a fusion, and its measure of uncertainty."""

from typing import Self

import numpy as np
from pydantic import BaseModel

from deadpan.arbiters.base import TrainingSet
from deadpan.arbiters.logistic import LogisticModel, LogisticOptions, fit_logistic

MIN_PROBABILITY = 0.001  # Probabilities are clipped, so that 0 and 1 have finite logits.


def compute_logit(probabilities: np.ndarray | float) -> np.ndarray:
    """Return the log odds of the clipped `probabilities`."""
    clipped = np.clip(probabilities, MIN_PROBABILITY, 1 - MIN_PROBABILITY)
    return np.log(clipped / (1 - clipped))


class StackingModel(BaseModel):
    """The contents of blend.json.

    Args:
        model: A class-balanced regression over the members' logits.
        prior: The log odds of sarcasm in the training rows, which class balancing removed from `model`.
        boundary: The first member's threshold, as a logit.
        margins: The percentiles of the training rows' distance from `boundary`.
    """

    model: LogisticModel
    prior: float
    boundary: float
    margins: list[float]

    @classmethod
    def fit(
        cls, probabilities: dict[str, np.ndarray], threshold: float, training: TrainingSet, options: LogisticOptions
    ) -> Self:
        """Fit the regression and the uncertainty percentiles.

        Args:
            probabilities: The out-of-fold probabilities of each member, with the first member first.
            threshold: The first member's threshold.
            training: The labels and groups.
            options: The settings of the regression.
        """
        logits = {name: compute_logit(values) for name, values in probabilities.items()}
        first_member_logits = next(iter(logits.values()))
        boundary = float(compute_logit(threshold))
        return cls(
            model=fit_logistic(logits, training, options),
            prior=float(compute_logit(training.labels.mean())),
            boundary=boundary,
            margins=np.percentile(abs(first_member_logits - boundary), np.arange(101)).tolist(),
        )

    def compute_uncertainty_ranks(self, first_member_probabilities: np.ndarray) -> np.ndarray:
        """Return, for each probability, the share of training rows that were closer to the threshold."""
        margins = abs(compute_logit(first_member_probabilities) - self.boundary)
        return np.interp(margins, self.margins, np.linspace(0, 1, len(self.margins)))

    def compute_shares(self, probabilities: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Return the "baseline" and each member's contribution to the fused logit."""
        shares = {name: weight * compute_logit(probabilities[name]) for name, weight in self.model.weights.items()}
        row_count = len(next(iter(shares.values())))
        return {"baseline": np.full(row_count, self.model.bias + self.prior)} | shares

    def is_sarcastic(self, logits: np.ndarray) -> np.ndarray:
        """Return whether each fused logit reaches the threshold."""
        return logits - self.prior >= compute_logit(self.model.threshold)
