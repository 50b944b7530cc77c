"""Adds a clip's audio and video to the evidence, as attachments for the LLM or as locally computed descriptions.

The reasons given to `mark_missing` and the note on vision output are prompt text, and so part of cache keys.
"""

import asyncio

from deadpan.data.example import Media, normalise_text
from deadpan.llm.agents import Agent, Agents, Reply
from deadpan.media.attachments import AudioAttachment, FramesAttachment, VideoAttachment
from deadpan.media.capability_check import check_media_capability
from deadpan.media.clip import Clip, open_clip
from deadpan.media.evidence import Evidence
from deadpan.media.local_perception import describe_clip_frames, measure_clip_voice, transcribe_clip
from deadpan.media.settings import MediaSettings


class Transcript(Reply):
    words: str


TRANSCRIPT_AGENT = Agent("perception/transcript", Transcript)


async def process_clip(
    media: Media, evidence: Evidence, settings: MediaSettings, agents: Agents, server_validates_media: bool
) -> None:
    """Resolve the voice, face and scene of `evidence` in place, and transcribe the clip if there is no text.

    Args:
        media: The clip.
        evidence: The evidence so far. Modalities that it already has are skipped.
        settings: Selects local or LLM perception.
        agents: The agents of this example.
        server_validates_media: Whether the server rejects unsupported media, which makes a check unnecessary.
    """
    clip = await asyncio.to_thread(open_clip, media, settings)
    has_audio = clip.audio_stream_index is not None
    has_video = clip.video_stream_index is not None
    needs_video = bool(evidence.list_unresolved("face", "scene"))
    if not server_validates_media:
        if settings.hearing == "llm" and has_audio:
            await check_media_capability("audio", agents)
        if settings.sends_images and has_video and needs_video:
            await check_media_capability("video" if settings.vision == "video" else "image", agents)

    if not has_audio:
        evidence.mark_missing("the clip has no sound", "voice")
    elif settings.hearing != "none":
        if not evidence.example.text:
            await add_transcript(clip, evidence, settings, agents)
        if evidence.list_unresolved("voice"):
            await add_voice(clip, evidence, settings, agents)

    if not has_video:
        evidence.mark_missing("the clip has no video", "face", "scene")
    elif needs_video:
        await add_face_and_scene(clip, evidence, settings, agents)


async def add_transcript(clip: Clip, evidence: Evidence, settings: MediaSettings, agents: Agents) -> None:
    """Set the text of `evidence.example` to the transcript of `clip`."""
    if settings.hearing == "llm":
        transcript = (await agents.ask(TRANSCRIPT_AGENT, AudioAttachment(clip))).words
        transcriber = "the LLM"
    else:
        transcript = await transcribe_clip(clip, evidence.example.language, settings, agents)
        transcriber = settings.speech_model
    transcript = normalise_text(transcript)
    if transcript:
        evidence.example = evidence.example.model_copy(update={"text": transcript})
        evidence.transcriber = transcriber
    else:
        evidence.mark_missing("no speech was heard", "utterance", "voice")


async def add_voice(clip: Clip, evidence: Evidence, settings: MediaSettings, agents: Agents) -> None:
    """Attach the audio of `clip`, or add its measured prosody."""
    if settings.hearing == "llm":
        evidence.attached["voice"] = AudioAttachment(clip)
        return
    voice_features = await measure_clip_voice(clip, agents)
    if voice_features:
        evidence.described["voice"] = voice_features.describe(evidence.example.text)
    else:
        evidence.mark_missing("the sound has no pitch to measure", "voice")


async def add_face_and_scene(clip: Clip, evidence: Evidence, settings: MediaSettings, agents: Agents) -> None:
    """Attach the video or frames of `clip`, or add the local vision model's descriptions."""
    for modality in evidence.list_unresolved("face", "scene"):
        if settings.vision == "video":
            evidence.attached[modality] = VideoAttachment(clip, settings.frame_pixels)
        elif settings.vision == "llm":
            evidence.attached[modality] = FramesAttachment(clip, settings.frames, settings.frame_pixels)
        else:
            description = await describe_clip_frames(clip, modality, settings, agents)
            if description:
                evidence.described[modality] = f"{description} (By a small model, which may be wrong.)"
            else:
                evidence.mark_missing(f"no {modality} was found in the frames", modality)
