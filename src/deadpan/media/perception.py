"""Collects the evidence for an example, and has the LLM describe each modality.

The reasons given to `mark_missing` are prompt text, and so part of cache keys.
"""

from dataclasses import replace

from deadpan.data.example import Example
from deadpan.errors import DeadpanError, Failure
from deadpan.llm.agents import Agent, Agents, Rationale, Reply, gather
from deadpan.media.evidence import DESCRIPTION_COLUMNS, Evidence
from deadpan.media.settings import MediaSettings


class UtteranceDescription(Reply, title="Reading"):
    description: Rationale


class Observation(Reply):
    description: Rationale
    perceived: bool


UTTERANCE_AGENT = Agent("perception/utterance", UtteranceDescription)


async def collect_evidence(
    example: Example, settings: MediaSettings, agents: Agents, server_validates_media: bool
) -> Evidence:
    """Return the evidence for `example`. Its clip is opened only if the row's text and descriptions are incomplete.

    Args:
        example: The example, with or without a clip.
        settings: Selects local or LLM perception.
        agents: The agents of this example.
        server_validates_media: Whether the server rejects unsupported media, which makes a check unnecessary.
    """
    evidence = Evidence(example, show_speakers=settings.speakers)
    if settings.supplied:
        for modality, column in DESCRIPTION_COLUMNS.items():
            description = example.extras.get(column, "").strip()
            if description:
                evidence.described[modality] = description
    if example.media is None:
        evidence.mark_missing("there is no clip", "voice", "face", "scene")
    if settings.hearing == "none":
        evidence.mark_missing("hearing is switched off", "voice")
    if settings.vision == "none":
        evidence.mark_missing("vision is switched off", "face", "scene")

    if example.media and (evidence.list_unresolved("voice", "face", "scene") or not example.text):
        try:
            from deadpan.media.clip_processing import process_clip
        except ModuleNotFoundError as error:
            raise DeadpanError(
                f"Reading clips needs the module {error.name}. In deadpan's source directory, run: "
                "pip install '.[media]'"
            ) from None
        await process_clip(example.media, evidence, settings, agents, server_validates_media)

    if not evidence.example.text:
        evidence.mark_missing("there is no transcript", "utterance")
        if not (evidence.described or evidence.attached):
            raise Failure(f"There is nothing to classify: {'; '.join(dict.fromkeys(evidence.missing.values()))}.")
    return evidence


async def describe_modalities(evidence: Evidence, agents: Agents) -> Evidence:
    """Return a copy of `evidence` in which descriptions replace the attachments.

    Each modality has its own call, so that no description is influenced by another modality.

    Args:
        evidence: The output of `collect_evidence`.
        agents: The agents of this example.
    """
    result = replace(evidence, described=dict(evidence.described), attached={}, missing=dict(evidence.missing))

    async def describe_utterance() -> None:
        if evidence.list_unresolved("utterance"):
            reply = await agents.ask(UTTERANCE_AGENT, example=evidence.example, evidence=evidence)
            result.described["utterance"] = reply.description

    async def describe_attachment(modality: str) -> None:
        observation = await agents.ask(Agent(f"perception/{modality}", Observation), evidence.attached[modality])
        if observation.perceived:
            result.described[modality] = observation.description
        else:
            result.mark_missing("the LLM could not make it out", modality)

    await gather(describe_utterance(), *map(describe_attachment, evidence.attached))
    return result
