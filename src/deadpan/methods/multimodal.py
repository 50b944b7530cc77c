"""The base class of methods that read clips, and the four strategies that PragCoT is compared with."""

from typing import ClassVar

from deadpan.data.example import Example
from deadpan.data.trace import Trace
from deadpan.errors import DeadpanError
from deadpan.llm.agents import Agent, Agents, Reply
from deadpan.llm.settings import OPENAI_BASE_URL
from deadpan.media.evidence import DESCRIPTION_COLUMNS, Evidence
from deadpan.media.perception import collect_evidence, describe_modalities
from deadpan.media.settings import MediaSettings
from deadpan.methods.base import Method
from deadpan.methods.replies import Judgment, decided


class Label(Reply):
    sarcastic: bool


LABEL_AGENT = Agent("multimodal/label", Label)
REASONING_AGENT = Agent("multimodal/explain", Judgment)
IN_CONTEXT_AGENT = Agent("multimodal/imitate", Judgment)
CHAIN_OF_THOUGHT_AGENT = Agent("multimodal/collate", Judgment)


class MultimodalMethod(Method):
    """A method that reads an example's clip as well as its text.

    Args:
        media: How clips are perceived.
    """

    uses_llm = True
    reads_media = True
    prompts: ClassVar[tuple[str, ...]] = ("perception", "multimodal")

    media: MediaSettings = MediaSettings()

    @property
    def calls(self) -> tuple[int, int]:
        max_transcription_calls = 1 if self.media.hearing == "llm" else 0
        return 1, 1 + max_transcription_calls

    @property
    def max_perception_calls(self) -> int:
        """The maximum number of calls that describe a row's modalities."""
        call_count = 1  # utterance
        if self.media.hearing == "llm":
            call_count += 2  # transcript and voice
        if self.media.sends_images:
            call_count += 2  # face and scene
        return call_count

    @property
    def required_columns(self) -> tuple[str, ...]:
        return tuple(DESCRIPTION_COLUMNS.values()) if self.media.supplied else ()

    @property
    def model_names(self) -> tuple[str, ...]:
        return (*super().model_names, self.media.speech_model, self.media.vision_model)

    async def collect_evidence(self, example: Example, agents: Agents) -> Evidence:
        """Return the evidence for `example`, after checking that its clip may be sent to the LLM."""
        is_openai = self.llm.base_url == OPENAI_BASE_URL
        if example.media and self.llm.mask and (self.media.sends_images or self.media.hearing == "llm"):
            raise DeadpanError("llm.mask cannot mask faces or voices. Set media.vision and media.hearing to local.")
        if example.media and is_openai and self.media.vision == "video":
            raise DeadpanError(f"{OPENAI_BASE_URL} does not accept video. Set media.vision to llm to send frames.")
        return await collect_evidence(example, self.media, agents, server_validates_media=is_openai)


class ZeroShot(MultimodalMethod):
    """Asks for the label alone."""

    async def analyse(self, example: Example, agents: Agents) -> Trace:
        evidence = await self.collect_evidence(example, agents)
        label = await agents.ask(LABEL_AGENT, *evidence.attachments, evidence=evidence)
        signals = {"probability": float(label.sarcastic)}
        return Trace(verdict=label.sarcastic, signals=signals, rationales=evidence.format_rationales())


class Reasoning(MultimodalMethod):
    """Asks for an explanation, then the label."""

    async def analyse(self, example: Example, agents: Agents) -> Trace:
        evidence = await self.collect_evidence(example, agents)
        judgment = await agents.ask(REASONING_AGENT, *evidence.attachments, evidence=evidence)
        return decided(judgment, **evidence.format_rationales())


class InContext(MultimodalMethod):
    """Shows one solved example first: the corpus's held-out example, or else the one in the prompt file."""

    async def analyse(self, example: Example, agents: Agents) -> Trace:
        evidence = await self.collect_evidence(example, agents)
        attachments = evidence.attachments
        solved_evidence = None
        if example.worked:
            solved_evidence = await self.collect_evidence(example.worked.example, agents)
            attachments = solved_evidence.attachments + attachments
        judgment = await agents.ask(
            IN_CONTEXT_AGENT, *attachments, evidence=evidence, shown=solved_evidence, worked=example.worked
        )
        return decided(judgment, **evidence.format_rationales())


class ChainOfThought(MultimodalMethod):
    """Describes each modality, then reasons from the descriptions."""

    @property
    def calls(self) -> tuple[int, int]:
        return 1, 1 + self.max_perception_calls

    async def analyse(self, example: Example, agents: Agents) -> Trace:
        evidence = await self.collect_evidence(example, agents)
        descriptions = await describe_modalities(evidence, agents)
        judgment = await agents.ask(CHAIN_OF_THOUGHT_AGENT, evidence=descriptions)
        return decided(judgment, **descriptions.format_rationales())
