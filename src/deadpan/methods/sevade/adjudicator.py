"""SEVADE's rationale adjudicator (section 3.2), which classifies a reasoning chain without seeing the text."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from pydantic import BaseModel, PositiveFloat, PositiveInt

from deadpan.arbiters.base import Arbiter, TrainingSet
from deadpan.data.trace import Case, Verdict
from deadpan.encoders.pretrained import identify_weights
from deadpan.errors import DeadpanError
from deadpan.options import Options

if TYPE_CHECKING:
    from deadpan.methods.sevade.network import AdjudicatorNetwork

ENCODER_SETTING = "sevade.arbiter.encoder"


class AdjudicatorOptions(Options):
    """The `arbiter` settings of `sevade`.

    Args:
        encoder: A BERT, RoBERTa or XLM-R model.
        layers: The number of top layers to train.
        epochs: The number of passes over the training chains.
        batch_size: Chains per optimiser step.
        learning_rate: The peak learning rate of the encoder layers.
        seed: Seeds dropout and the batch order.
    """

    encoder: str = "google-bert/bert-base-uncased"
    layers: PositiveInt = 2
    epochs: PositiveInt = 3
    batch_size: PositiveInt = 16
    learning_rate: PositiveFloat = 5e-5
    seed: int = 0


class AdjudicatorMetadata(BaseModel):
    """The contents of adjudicator.json, which identifies the frozen layers that are not saved with the model.

    Args:
        version: Version 2 added `weights_id`.
        encoder: The encoder's hub name or directory.
        revision: The commit of a hub model.
        layers: The number of trained top layers.
        weights_id: The result of `identify_weights` at training time.
    """

    version: Literal[1, 2] = 2
    encoder: str
    revision: str | None
    layers: int
    weights_id: str | None = None


@dataclass(frozen=True)
class Adjudicator(Arbiter):
    """Classifies the "chain" rationale of each trace.

    Args:
        network: The trained layers.
    """

    network: AdjudicatorNetwork

    @classmethod
    def fit(cls, training: TrainingSet, options: AdjudicatorOptions) -> Self:
        """Train the top layers of `options.encoder` on the chains of `training`."""
        from deadpan.methods.sevade.network import AdjudicatorNetwork, load_frozen_encoder

        if len(set(training.labels)) < 2:
            raise DeadpanError("The adjudicator needs training rows of both labels. Add rows, or raise ingest.limit.")
        network = AdjudicatorNetwork(load_frozen_encoder(options.encoder, options.layers))
        network.fit(get_chains(training.cases), training.labels, options)
        return cls(network)

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Load the layers that `save` wrote to `directory`, on top of the encoder that they were trained with."""
        from safetensors.torch import load_model

        from deadpan.methods.sevade.network import AdjudicatorNetwork, load_frozen_encoder

        metadata = AdjudicatorMetadata.model_validate_json((directory / "adjudicator.json").read_bytes())
        reference = f"{metadata.encoder}@{metadata.revision}" if metadata.revision else metadata.encoder
        if metadata.weights_id and identify_weights(reference, ENCODER_SETTING) != metadata.weights_id:
            raise DeadpanError(
                f"The encoder {reference!r} has changed since the model in {directory} was trained. Restore its "
                "files, or train the model again."
            )
        network = AdjudicatorNetwork(load_frozen_encoder(reference, metadata.layers))
        load_model(network, directory / "adjudicator.safetensors")
        return cls(network)

    def save(self, directory: Path) -> None:
        from safetensors.torch import save_model

        encoder = self.network.frozen_encoder
        metadata = AdjudicatorMetadata(
            encoder=encoder.name,
            revision=encoder.revision,
            layers=len(self.network.layers),
            weights_id=encoder.weights_id,
        )
        (directory / "adjudicator.json").write_text(metadata.model_dump_json(indent=1))
        save_model(self.network, str(directory / "adjudicator.safetensors"))

    def predict_verdicts(self, cases: Sequence[Case]) -> list[Verdict]:
        traces = [case.trace for case in cases if case.trace]
        probabilities = self.network.predict_probabilities(get_chains(cases))
        return [
            Verdict(
                probability=probability,
                sarcastic=probability >= self.threshold,
                reason=trace.rationales["conclusion"],
                signals=trace.signals,
                rationales=trace.rationales,
            )
            for trace, probability in zip(traces, probabilities, strict=True)
        ]


def get_chains(cases: Sequence[Case]) -> list[str]:
    """Return the reasoning chain of each case."""
    return [case.trace.rationales["chain"] for case in cases if case.trace]
