"""The multimodal evidence for one example."""

from dataclasses import dataclass, field

from deadpan.data.example import Example
from deadpan.llm.agents import Attachment

MODALITIES = ("utterance", "voice", "face", "scene")
MISSING_PREFIX = "Missing: "
DESCRIPTION_COLUMNS = {modality: f"{modality}_description" for modality in MODALITIES}


@dataclass
class Evidence:
    """The state of each modality: described, attached or missing. Prompt templates read these attributes by name.

    Args:
        example: The example, whose text may be an automatic transcript.
        transcriber: The model that produced that transcript.
        described: The description of each modality that has one.
        attached: The attachment of each modality that the LLM is to perceive.
        missing: The reason why each unavailable modality is unavailable.
        show_speakers: Whether `visible_example` keeps the speakers' names.
    """

    example: Example
    transcriber: str | None = None
    described: dict[str, str] = field(default_factory=dict)
    attached: dict[str, Attachment] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)
    show_speakers: bool = False

    @property
    def attachments(self) -> list[Attachment]:
        """The distinct attachments. Face and scene share one."""
        return list(dict.fromkeys(self.attached.values()))

    @property
    def visible_example(self) -> Example:
        """The example as prompts show it. In MUStARD, the speaker's name alone predicts the label."""
        return self.example if self.show_speakers else anonymise_speakers(self.example)

    def list_unresolved(self, *modalities: str) -> list[str]:
        """Return the `modalities` that are not yet described, attached or marked as missing."""
        resolved = {*self.described, *self.attached, *self.missing}
        return [modality for modality in modalities if modality not in resolved]

    def mark_missing(self, reason: str, *modalities: str) -> None:
        """Record `reason` for each of `modalities` that is unresolved."""
        self.missing |= dict.fromkeys(self.list_unresolved(*modalities), reason)

    def format_rationales(self) -> dict[str, str]:
        """Return the transcript, if it is automatic, and each modality's description, for a verdict."""
        rationales = {"transcript": f"{self.example.text} ({self.transcriber})"} if self.transcriber else {}
        for modality in MODALITIES:
            if modality in self.missing:
                rationales[modality] = f"{MISSING_PREFIX}{self.missing[modality]}."
            elif modality in self.described:
                rationales[modality] = self.described[modality]
        return rationales


def anonymise_speakers(example: Example) -> Example:
    """Replace each speaker's name with "Speaker N", numbered in order of first appearance."""
    names = dict.fromkeys(filter(None, [*(turn.speaker for turn in example.context), example.speaker]))
    aliases: dict[str | None, str] = {name: f"Speaker {number}" for number, name in enumerate(names, 1)}
    context = tuple(turn.model_copy(update={"speaker": aliases.get(turn.speaker)}) for turn in example.context)
    return example.model_copy(update={"context": context, "speaker": aliases.get(example.speaker)})
