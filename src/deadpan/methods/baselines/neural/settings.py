"""The settings of the neural baselines. This module does not import torch."""

from pydantic import Field, PositiveFloat, PositiveInt

from deadpan.options import Options


class NeuralSettings(Options):
    """The encoder and the training hyperparameters.

    Args:
        encoder: A directory, a Hugging Face name, or `name@revision`.
        max_tokens: Longer texts are truncated to this length.
        epochs: The maximum number of epochs.
        patience: The number of epochs without a lower validation loss after which training stops.
        batch_size: Rows per optimiser step.
        learning_rate: The peak learning rate of AdamW.
        seed: Seeds the initial weights, dropout and the batch order.
    """

    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    max_tokens: int = Field(default=128, ge=8)
    epochs: PositiveInt = 12
    patience: PositiveInt = 2
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 2e-3
    seed: int = Field(default=0, ge=0)
