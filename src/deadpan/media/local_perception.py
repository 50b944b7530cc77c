"""Runs the local speech, voice and vision analyses on one worker thread, and caches their results."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from typing import Any

from deadpan.encoders.pretrained import get_cache_key_fields
from deadpan.llm.agents import Agents
from deadpan.media.clip import SAMPLE_RATE, Clip, decode_audio, sample_frames
from deadpan.media.faces import crop_faces
from deadpan.media.settings import MediaSettings
from deadpan.media.voice import VoiceFeatures, is_silent, measure_voice

PERCEPTION_VERSION = 1  # Part of cache keys. Increment it when a code change alters the results.
PERCEPTION_EXECUTOR = ThreadPoolExecutor(1, "perception")


async def run_cached(agents: Agents, clip: Clip, compute: Callable[[], Any], **key_fields: Any) -> Any:
    """Return the cached result for `clip` and `key_fields`, or run `compute` on the worker thread."""
    cache_key = {"perception": PERCEPTION_VERSION, **clip.identity, **key_fields}
    return await agents.get_or_compute(cache_key, lambda: asyncio.wrap_future(PERCEPTION_EXECUTOR.submit(compute)))


async def transcribe_clip(clip: Clip, language: str, settings: MediaSettings, agents: Agents) -> str:
    """Return the transcript of `clip` by `settings.speech_model`, or "" if it has no speech."""

    def compute_transcript() -> str:
        samples = decode_audio(clip)
        if is_silent(samples):
            return ""
        from deadpan.media.speech import transcribe

        return transcribe(samples, SAMPLE_RATE, language, settings.speech_model)

    key_fields = {"task": "speech", "model": settings.speech_model, "language": language}
    key_fields |= get_cache_key_fields(settings.speech_model, "media.speech_model")
    return str(await run_cached(agents, clip, compute_transcript, **key_fields))


async def measure_clip_voice(clip: Clip, agents: Agents) -> VoiceFeatures | None:
    """Return the prosodic features of `clip`, or None if it has no pitched sound."""

    def compute_features() -> dict[str, float] | None:
        features = measure_voice(decode_audio(clip), SAMPLE_RATE)
        return asdict(features) if features else None

    values = await run_cached(agents, clip, compute_features, task="voice")
    return VoiceFeatures(**values) if values else None


async def describe_clip_frames(clip: Clip, modality: str, settings: MediaSettings, agents: Agents) -> str:
    """Return a description of `modality`, which is "face" or "scene", or "" if no face is detected."""
    question = getattr(settings.questions, modality)

    def compute_description() -> str:
        images = sample_frames(clip, settings.frames, settings.frame_pixels)
        if modality == "face":
            images = tuple(crop_faces(images))
        if not images:
            return ""
        from deadpan.media.vision import describe_images

        return describe_images(images, question, settings.vision_model)

    key_fields = settings.model_dump(include={"vision_model", "frames", "frame_pixels"})
    key_fields |= get_cache_key_fields(settings.vision_model, "media.vision_model")
    return str(await run_cached(agents, clip, compute_description, task=modality, question=question, **key_fields))
