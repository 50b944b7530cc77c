"""Generates audio and video with known pitch and frame content."""

from fractions import Fraction

import av
import numpy as np

from deadpan.data.example import Example, Media

SOURCE_SAMPLE_RATE = 48_000
FRAMES_PER_SECOND = 10
BRIGHTNESS_PER_FRAME = 5


def make_tone(hertz, seconds=1.0, amplitude=0.3):
    """Return a tone with five harmonics. `hertz` is one frequency, or the start and end of a glide."""
    start_hertz, end_hertz = np.broadcast_to(hertz, 2)
    frequencies = np.geomspace(start_hertz, end_hertz, round(seconds * SOURCE_SAMPLE_RATE))
    phase = 2 * np.pi * np.cumsum(frequencies) / SOURCE_SAMPLE_RATE
    samples = sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 6))
    return (amplitude * samples / np.abs(samples).max()).astype(np.float32)


def write_clip(path, samples=None, seconds=0, size=(64, 48), codec=None, offset=0, **options):
    """Write a clip and return `path`. Each frame is a grey whose brightness encodes its time.

    Args:
        path: The file, whose extension selects the container format.
        samples: The audio, or None for no audio stream.
        seconds: The duration of the video, or 0 for no video stream.
        size: The width and height of the video.
        codec: The audio codec.
        offset: The first timestamp, in seconds.
        **options: Passed to `av.open`.
    """
    with av.open(str(path), "w", **options) as container:
        if seconds:
            video = container.add_stream("mpeg4", rate=FRAMES_PER_SECOND, options={"g": "7"})
            video.codec_context.width, video.codec_context.height = size
        if samples is not None:
            audio = container.add_stream(codec or container.default_audio_codec, rate=SOURCE_SAMPLE_RATE, layout="mono")
            frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
            frame.sample_rate = SOURCE_SAMPLE_RATE
            frame.pts = offset * SOURCE_SAMPLE_RATE
            frame.time_base = Fraction(1, SOURCE_SAMPLE_RATE)
            container.mux([*audio.encode(frame), *audio.encode(None)])
        for frame_index in range(seconds * FRAMES_PER_SECOND):
            pixels = np.full((size[1], size[0], 3), BRIGHTNESS_PER_FRAME * frame_index, np.uint8)
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts = offset * FRAMES_PER_SECOND + frame_index
            container.mux(video.encode(frame))
        if seconds:
            container.mux(video.encode(None))
    return path


def get_frame_time(image):
    """Return the time, in seconds, that `write_clip` encoded in `image`."""
    return np.asarray(image).mean() / BRIGHTNESS_PER_FRAME / FRAMES_PER_SECOND


def make_clip_example(path, text="Oh, great.", **times):
    return Example(id=str(path), text=text, media=Media(path=str(path), **times))


def get_media_part_types(request):
    """Return the type of each media part in a chat request."""
    content = request["messages"][-1]["content"]
    return [] if isinstance(content, str) else [part["type"] for part in content[1:]]
