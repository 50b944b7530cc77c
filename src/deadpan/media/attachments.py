"""Encodes clips as content parts of a chat message. Each attachment's `label` is prompt text."""

import base64
import io
import math
import wave
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Any

import av
import numpy as np
from PIL.Image import Image

from deadpan.media.clip import INT16_SCALE, SAMPLE_RATE, Clip, decode_audio, decode_frames, sample_frames

VIDEO_FRAMES_PER_SECOND = 2
MIN_VIDEO_FRAMES = 4
MAX_VIDEO_FRAMES = 64


@dataclass(frozen=True)
class FramesAttachment:
    """Evenly spaced frames of a clip, sent as images.

    Args:
        clip: A clip with a video stream.
        frame_count: The number of frames.
        max_side_pixels: The maximum width and height of a frame.
    """

    clip: Clip
    frame_count: int
    max_side_pixels: int

    @property
    def label(self) -> str:
        return f"{self.frame_count} frames, in order"

    @property
    def identity(self) -> dict[str, Any]:
        return self.clip.identity | {"frames": self.frame_count, "pixels": self.max_side_pixels}

    def build_content_parts(self) -> list[dict[str, Any]]:
        return [build_image_part(image) for image in sample_frames(self.clip, self.frame_count, self.max_side_pixels)]


@dataclass(frozen=True)
class VideoAttachment:
    """A clip re-encoded as a silent MP4, so that neither its audio nor its metadata is sent.

    Args:
        clip: A clip with a video stream.
        max_side_pixels: The maximum width and height of a frame.
    """

    clip: Clip
    max_side_pixels: int
    label = "a silent video"

    @property
    def frame_count(self) -> int:
        return min(max(math.ceil(self.clip.seconds * VIDEO_FRAMES_PER_SECOND), MIN_VIDEO_FRAMES), MAX_VIDEO_FRAMES)

    @property
    def identity(self) -> dict[str, Any]:
        return self.clip.identity | {"video": "mp4", "frames": self.frame_count, "pixels": self.max_side_pixels}

    def build_content_parts(self) -> list[dict[str, Any]]:
        return [encode_clip_video(self.clip, self.frame_count, self.max_side_pixels)]


@dataclass(frozen=True)
class AudioAttachment:
    """The audio of a clip, sent as a WAV file.

    Args:
        clip: A clip with an audio stream.
    """

    clip: Clip
    label = "the sound"

    @property
    def identity(self) -> dict[str, Any]:
        return self.clip.identity | {"rate": SAMPLE_RATE}

    def build_content_parts(self) -> list[dict[str, Any]]:
        return [build_audio_part(decode_audio(self.clip))]


def build_audio_part(samples: np.ndarray) -> dict[str, Any]:
    """Encode mono `samples` in [-1, 1), at `SAMPLE_RATE`, as an `input_audio` part."""
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes((samples * INT16_SCALE).astype("<i2").tobytes())
    return {"type": "input_audio", "input_audio": {"data": encode_base64(buffer), "format": "wav"}}


def build_image_part(image: Image) -> dict[str, Any]:
    """Encode `image` as a JPEG `image_url` part."""
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=85)
    return {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{encode_base64(buffer)}"}}


def build_video_part(images: Sequence[Image], seconds: float) -> dict[str, Any]:
    """Encode `images` as an H.264 `video_url` part that lasts `seconds`."""
    buffer = io.BytesIO()
    frame_rate = Fraction(len(images) / seconds).limit_denominator(1000)
    with av.open(buffer, "w", format="mp4") as container:
        stream = container.add_stream("h264", rate=frame_rate)
        stream.width, stream.height = (side + side % 2 for side in images[0].size)  # H.264 needs even sides.
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_image(image)))
        container.mux(stream.encode(None))
    return {"type": "video_url", "video_url": {"url": f"data:video/mp4;base64,{encode_base64(buffer)}"}}


@lru_cache(maxsize=32)
def encode_clip_video(clip: Clip, frame_count: int, max_side_pixels: int) -> dict[str, Any]:
    """Return the `video_url` part of `clip`. The result is cached, because several agents receive each clip."""
    return build_video_part(decode_frames(clip, frame_count, max_side_pixels), clip.seconds)


def encode_base64(buffer: io.BytesIO) -> str:
    """Return the content of `buffer` in base64."""
    return base64.b64encode(buffer.getvalue()).decode()
