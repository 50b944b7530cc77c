"""The trained weights behind WM-SAR's roles, and how they are stored."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel
from safetensors.numpy import load_file, save_file

from deadpan.encoders.backbone import Backbone
from deadpan.encoders.encoder import Encoder
from deadpan.encoders.weights import EncoderWeights
from deadpan.methods.local.phrases import PhraseWeights
from deadpan.methods.local.probe import Probe
from deadpan.methods.local.version_1 import convert_version_1


class ScoringSettings(BaseModel):
    """How the scores are combined. They are chosen after training, on rows that were held out of it.

    Attributes:
        excess_length_weight: The factor on a second penalty for length. Training texts are short, so they
            understate how far the highest of many sincere sentences rises by chance.
        encoder_weight: The factor on the encoders' logits, to which those of the probe and the phrases are added.
        intention_bias: A constant that is added too.
    """

    excess_length_weight: float = 0.0
    encoder_weight: float = 1.0
    intention_bias: float = 0.0


class RolesDescription(ScoringSettings):
    """The contents of roles.json."""

    version: Literal[5] = 5  # versions 2 to 4 were never released
    languages: tuple[str, ...]
    encoder: Backbone
    has_phrases: bool = False
    has_probe: bool = False


@dataclass(frozen=True)
class Roles:
    """The encoders that give intention, norm valence and sentiment.

    Attributes:
        languages: ISO 639-1 codes of the languages that the model serves.
        encoders: Their scores are summed. Only a version 1 model has more than one.
        scoring: How their scores are combined.
        phrases: Weights on the words and word pairs of a user's rows.
        probe: Weights on the hidden states of a second encoder, fitted on the same rows.
    """

    languages: tuple[str, ...]
    encoders: tuple[Encoder, ...]
    scoring: ScoringSettings = field(default_factory=ScoringSettings)
    phrases: PhraseWeights | None = None
    probe: Probe | None = None

    @property
    def is_fine_tuned(self) -> bool:
        """Whether the encoder was trained to score sentences in context. Version 1 models average the whole text."""
        return bool(self.encoders[0].weights.adapter)

    @property
    def has_valences(self) -> bool:
        """Whether the literal and norm valences are available. The lexicon is English."""
        return self.languages == ("en",)

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Read the roles of a model directory of any version."""
        stored = json.loads((directory / "roles.json").read_bytes())
        if stored["version"] == 1:
            weights, old_phrases = convert_version_1(stored, load_file(directory / "roles.safetensors"))
            return cls((stored["language"],), tuple(map(Encoder, weights)), phrases=old_phrases)
        description = RolesDescription.model_validate(stored)
        tensors = load_file(directory / "encoder.safetensors")
        encoder = Encoder(EncoderWeights.from_tensors(description.encoder, tensors))
        phrases = PhraseWeights(**load_file(directory / "phrases.safetensors")) if description.has_phrases else None
        probe = Probe.load(directory) if description.has_probe else None
        return cls(description.languages, (encoder,), ScoringSettings.model_validate(stored), phrases, probe)

    def save(self, directory: Path) -> None:
        """Write fine-tuned roles into `directory`."""
        [encoder] = self.encoders
        description = RolesDescription(
            languages=self.languages,
            encoder=encoder.weights.backbone,
            has_phrases=self.phrases is not None,
            has_probe=self.probe is not None,
            **self.scoring.model_dump(),
        )
        (directory / "roles.json").write_text(description.model_dump_json(indent=1) + "\n")
        save_file(encoder.weights.to_tensors(), directory / "encoder.safetensors")
        if self.phrases:
            save_file(asdict(self.phrases), directory / "phrases.safetensors")
        if self.probe:
            self.probe.save(directory)
