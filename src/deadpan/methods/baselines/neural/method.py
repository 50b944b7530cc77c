"""`finetune`, `miarn`, `saws` and `dcnet`: networks trained on the text alone."""

from pathlib import Path
from typing import ClassVar

from pydantic import PositiveFloat, PositiveInt

from deadpan.arbiters.base import Arbiter, TrainingSet
from deadpan.methods.base import Method
from deadpan.methods.baselines.neural.settings import NeuralSettings


class NeuralBaseline(NeuralSettings, Method):
    """A method that trains the class `network_name` of networks.py, which is imported late because it needs torch."""

    needs_training = True
    network_name: ClassVar[str]

    @property
    def model_names(self) -> tuple[str, ...]:
        return (*super().model_names, self.encoder)

    def fit(self, training: TrainingSet) -> Arbiter:
        from deadpan.methods.baselines.neural.arbiter import NeuralArbiter

        return NeuralArbiter.fit(self.network_name, training, self)

    def load(self, directory: Path) -> Arbiter:
        from deadpan.methods.baselines.neural.arbiter import NeuralArbiter

        return NeuralArbiter.load(self.network_name, directory)


class Finetune(NeuralBaseline):
    """A fine-tuned transformer encoder."""

    network_name = "FinetuneNetwork"

    encoder: str = "FacebookAI/roberta-base"
    epochs: PositiveInt = 3
    learning_rate: PositiveFloat = 3e-5


class Miarn(NeuralBaseline):
    """MIARN, by Tay et al. (2018)."""

    network_name = "MiarnNetwork"


class Saws(NeuralBaseline):
    """SAWS, by Pan et al. (2020)."""

    network_name = "SawsNetwork"


class DcNet(NeuralBaseline):
    """DC-Net, by Liu et al. (2022)."""

    network_name = "DualChannelNetwork"
