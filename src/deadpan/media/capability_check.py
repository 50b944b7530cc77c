"""Checks that the LLM receives media.

Ollama silently drops the media types that a model does not support, and the model then invents a face or a voice.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from PIL import Image

from deadpan.data.trace import Usage
from deadpan.errors import DeadpanError
from deadpan.llm.agents import Agent, Agents, Reply, gather
from deadpan.media.attachments import MIN_VIDEO_FRAMES, build_audio_part, build_image_part, build_video_part
from deadpan.media.clip import SAMPLE_RATE

type MediaType = Literal["image", "video", "audio"]

SAMPLE_SECONDS = 2


class ReceivedMedia(Reply, title="Received"):
    received: Literal["red", "green", "blue", "tone", "hiss", "nothing"]


RECEPTION_AGENT = Agent("perception/reception", ReceivedMedia)


@dataclass(frozen=True)
class SampleAttachment:
    """A synthetic test input.

    Args:
        name: "tone" or "hiss" for audio, and a colour name otherwise.
        media_type: The type of content part to send.
    """

    name: str
    media_type: MediaType

    @property
    def identity(self) -> dict[str, Any]:
        if self.media_type == "video":
            return {"sample": self.name, "video": "mp4", "frames": MIN_VIDEO_FRAMES}
        return {"sample": self.name}

    def build_content_parts(self) -> list[dict[str, Any]]:
        sample_count = SAMPLE_SECONDS * SAMPLE_RATE
        if self.name == "tone":
            return [build_audio_part(0.3 * np.sin(2 * np.pi * 440 * np.arange(sample_count) / SAMPLE_RATE))]
        if self.name == "hiss":
            return [build_audio_part(np.random.default_rng(0).uniform(-0.3, 0.3, sample_count))]
        image = Image.new("RGB", (256, 256), self.name)
        if self.media_type == "video":
            return [build_video_part([image] * MIN_VIDEO_FRAMES, SAMPLE_SECONDS)]
        return [build_image_part(image)]


async def check_media_capability(media_type: MediaType, agents: Agents) -> None:
    """Raise `DeadpanError` if the LLM gives the same reply for two different samples.

    Both replies are cached, so the check costs two calls in total.

    Args:
        media_type: The type of content part to test.
        agents: The agents of any example. The calls are not added to its usage.
    """
    setting, sample_names = ("hearing", ("tone", "hiss")) if media_type == "audio" else ("vision", ("red", "blue"))
    samples = [SampleAttachment(name, media_type) for name in sample_names]
    row_usage = agents.usage
    agents.usage = Usage()
    try:
        replies = await gather(*(agents.ask(RECEPTION_AGENT, sample, sense=setting) for sample in samples))
    finally:
        agents.usage = row_usage
    if replies[0] == replies[1]:
        raise DeadpanError(
            f"The LLM cannot distinguish the {media_type} samples {' and '.join(sample_names)}, so it does not receive "
            f"{media_type} input and would invent its descriptions. Choose another model, or set "
            f"`media: {{{setting}: local}}` in the method's section of params.yaml."
        )
