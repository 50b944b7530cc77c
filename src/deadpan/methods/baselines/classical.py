"""`majority` and `tfidf`: the baselines that need no pretrained model."""

from pathlib import Path

from pydantic import PositiveFloat

from deadpan.arbiters.base import Arbiter, TrainingSet
from deadpan.methods.base import Method
from deadpan.methods.baselines.classical_arbiters import MajorityArbiter, TfidfArbiter
from deadpan.options import Options


class Majority(Method):
    """Predicts the more frequent training label."""

    needs_training = True

    def fit(self, training: TrainingSet) -> Arbiter:
        return MajorityArbiter(float(training.labels.mean()))

    def load(self, directory: Path) -> Arbiter:
        return MajorityArbiter.load(directory)


class TfidfOptions(Options):
    """The `arbiter` settings of `tfidf`.

    Args:
        c: The inverse L2 penalty.
    """

    c: PositiveFloat = 1.0


class Tfidf(Method):
    """Logistic regression on word and character n-grams.

    Args:
        arbiter: The settings of the regression.
    """

    needs_training = True

    arbiter: TfidfOptions = TfidfOptions()

    def fit(self, training: TrainingSet) -> Arbiter:
        return TfidfArbiter.fit(training, self.arbiter.c)

    def load(self, directory: Path) -> Arbiter:
        return TfidfArbiter.load(directory)
