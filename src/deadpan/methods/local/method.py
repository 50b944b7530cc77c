"""The methods `local`, which trains a general model further, and `general`, which uses it as it is."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from deadpan.arbiters.base import Arbiter, TrainingSet
from deadpan.encoders.backbone import Backbone
from deadpan.encoders.weights import EncoderWeights
from deadpan.methods.base import Method
from deadpan.methods.local.arbiter import LocalArbiter
from deadpan.methods.local.probe import Probe
from deadpan.methods.local.settings import LocalOptions
from deadpan.methods.local.training import train_local
from deadpan.workspace import GENERAL_MODEL_DIRECTORY

SMALL_MODEL_DIRECTORY = GENERAL_MODEL_DIRECTORY / "small"
MULTILINGUAL_MODEL_DIRECTORY = GENERAL_MODEL_DIRECTORY / "multilingual"

type Preset = Literal["accurate", "balanced", "fast"]

load_cached_model = cache(LocalArbiter.load)  # each fold of a run starts from the same model
load_cached_probe = cache(Probe.load)


class Local(Method):
    """Fine-tunes a general model on labelled rows. It needs no key.

    Attributes:
        preset: `fast` starts from the small general model, and `balanced` from the full one.
            `accurate` adds a probe on a second, larger encoder to that.
        encoder: Another encoder to train from its pretrained weights: a Hugging Face name or a directory.
        layers: The layers that the heads read, by default the last one. Setting them also starts a new adapter.
        arbiter: The training settings.
    """

    needs_training = True
    bundled_files = (GENERAL_MODEL_DIRECTORY,)

    preset: Preset = "accurate"
    encoder: str | None = None
    layers: tuple[PositiveInt, ...] | None = Field(default=None, min_length=1)
    arbiter: LocalOptions = LocalOptions()

    @model_validator(mode="after")
    def check_preset(self) -> Self:
        if self.preset == "fast" and (self.encoder or self.layers):
            raise ValueError("`encoder` and `layers` need the preset accurate or balanced; fast has a fixed encoder")
        return self

    @property
    def model_names(self) -> tuple[str, ...]:
        return (*super().model_names, self.encoder) if self.encoder else super().model_names

    def fit(self, training: TrainingSet) -> Arbiter:
        languages = {case.example.language for case in training.cases}
        general = load_general_model(languages, prefer_small=self.preset == "fast").roles
        general = replace(general, languages=tuple(sorted(languages.union(general.languages))))
        if not (self.encoder or self.layers):
            probe = load_cached_probe(get_general_directory(languages)) if self.preset == "accurate" else None
            return train_local(general, training, self.arbiter, probe)
        backbone = Backbone.resolve(self.encoder or general.encoders[0].weights.backbone.name, self.layers)
        return train_local(general, training, self.arbiter, new_weights=EncoderWeights.initialize(backbone))

    def load(self, directory: Path) -> Arbiter:
        return LocalArbiter.load(directory)


class General(Method):
    """The general model for the dataset's language, with no training, as a baseline."""

    bundled_files = (GENERAL_MODEL_DIRECTORY,)

    def fit(self, training: TrainingSet) -> Arbiter:
        return load_general_model({case.example.language for case in training.cases})

    def load(self, directory: Path) -> Arbiter:
        return LocalArbiter.load(directory)


def get_general_directory(languages: set[str], prefer_small: bool = False) -> Path:
    """Return the directory of the general model for `languages`. Only English has a small model."""
    if languages - {"en"}:
        return MULTILINGUAL_MODEL_DIRECTORY
    return SMALL_MODEL_DIRECTORY if prefer_small else GENERAL_MODEL_DIRECTORY


def load_general_model(languages: set[str], prefer_small: bool = False) -> LocalArbiter:
    return load_cached_model(get_general_directory(languages, prefer_small))
