"""Validates and decodes a time span of a local audio or video file."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from PIL import Image

from deadpan.data.example import Media
from deadpan.errors import Failure
from deadpan.hashing import compute_sha256
from deadpan.media.settings import MediaSettings

SAMPLE_RATE = 16_000
INT16_SCALE = 32_768
MAX_FRAME_PIXELS = 4096 * 4096
SEEK_MARGIN_SECONDS = 1  # Decoders need some data before the first frame that is used.
TRUNCATION_TOLERANCE_SECONDS = 0.5
# Self-contained formats only. A playlist can refer to any file or URL, whatever its extension is.
ALLOWED_FORMATS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,wav,w64,aiff,caf,flac,mp3,aac,amr"
FORMATS_WITH_ESTIMATED_DURATION = ("mp3", "aac", "amr", "mpeg")


@dataclass(frozen=True)
class Clip:
    """A validated time span of a media file.

    Args:
        path: The file.
        sha256: The hash of the file's content.
        start: The start time in seconds.
        end: The end time in seconds.
        audio_stream_index: None if the file has no audio.
        video_stream_index: None if the file has no video.
    """

    path: Path
    sha256: str
    start: float
    end: float
    audio_stream_index: int | None
    video_stream_index: int | None

    @property
    def seconds(self) -> float:
        """The duration of the span."""
        return self.end - self.start

    @property
    def identity(self) -> dict[str, Any]:
        """The clip's fields in cache keys. They do not depend on the file's name."""
        return {"sha256": self.sha256, "start": self.start, "end": self.end}


def open_clip(media: Media, settings: MediaSettings) -> Clip:
    """Validate a row's file and time span, or raise `Failure`.

    Args:
        media: The path and the optional start and end times.
        settings: Supplies the limits on file size and duration.
    """
    path = Path(media.path)
    try:
        if not path.is_file():
            raise Failure(f"{path.name}: no such file. A clip must be a local file, not a URL.")
        file_status = path.stat()
    except OSError as error:
        raise Failure(f"The clip's path cannot be read: {error.strerror}.") from None
    megabytes = file_status.st_size / 1e6
    if megabytes > settings.max_megabytes:
        raise Failure(f"{path.name} has {megabytes:,.1f} MB, but media.max_megabytes is {settings.max_megabytes:g}.")

    with open_container(path) as container:
        audio_stream_index = next((stream.index for stream in container.streams.audio), None)
        # An audio file's cover art is stored as a video stream.
        videos = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
        if audio_stream_index is None and not videos:
            raise Failure(f"{path.name} has no audio or video stream.")
        codec = videos[0].codec_context if videos else None
        if codec and codec.width * codec.height > MAX_FRAME_PIXELS:
            raise Failure(f"{path.name} has frames of {codec.width} by {codec.height} pixels. Scale it down to 4K.")
        start, end = resolve_time_span(media, measure_duration(container), settings.max_seconds)
        sha256 = hash_media_file(path.resolve(), file_status.st_size, file_status.st_mtime_ns)
        return Clip(path, sha256, start, end, audio_stream_index, videos[0].index if videos else None)


def resolve_time_span(media: Media, file_seconds: float, max_seconds: float) -> tuple[float, float]:
    """Return the start and end of `media` within a file of `file_seconds`, or raise `Failure`."""
    file_name = Path(media.path).name
    start = media.start or 0.0
    end = math.inf if media.end is None else media.end
    if not (0 <= start < end and start < file_seconds):
        raise Failure(f"{file_name} lasts {file_seconds:.2f} s. start={start:g} must be within it and before end.")
    end = min(end, file_seconds)
    if end - start > max_seconds:
        raise Failure(
            f"{file_name}: the clip lasts {end - start:.1f} s, but media.max_seconds is {max_seconds:g}. "
            "Give the start and end of the utterance."
        )
    return start, end


@lru_cache(maxsize=4096)
def hash_media_file(path: Path, size: int, modification_time_ns: int) -> str:
    """Hash `path` once for each size and modification time, however many rows refer to it."""
    return compute_sha256(path)


@contextmanager
def open_container(path: Path) -> Iterator[InputContainer]:
    """Open `path` with every FFmpeg protocol disabled, so that the file cannot make FFmpeg open another."""
    options = {"format_whitelist": ALLOWED_FORMATS, "protocol_whitelist": "none"}
    try:
        with path.open("rb") as file, av.open(file, "r", container_options=options) as container:
            yield container
    except (av.FFmpegError, OSError) as error:
        raise Failure(f"{path.name} is damaged, or is not audio or video: {error.strerror}.") from None


def get_start_timestamp(container: InputContainer) -> float:
    """Return the timestamp, in seconds, that a player shows as 0:00."""
    return (container.start_time or 0) / av.time_base


def measure_duration(container: InputContainer) -> float:
    """Return the duration in seconds. A browser's recording does not state one, so its packets are read."""
    if container.duration:
        return container.duration / av.time_base
    return max(map(get_end_timestamp, container.demux()), default=0.0) - get_start_timestamp(container)


def get_end_timestamp(packet: av.Packet) -> float:
    """Return the timestamp, in seconds, at which `packet` ends."""
    return 0.0 if packet.pts is None else float((packet.pts + (packet.duration or 0)) * packet.time_base)


def decode_stream(clip: Clip, stream_index: Any) -> Iterator[tuple[float, Any]]:
    """Yield `(seconds, frame)` for one stream, from shortly before `clip.start` to `clip.end`."""
    with open_container(clip.path) as container:
        stream: Any = container.streams[stream_index]
        start_timestamp = get_start_timestamp(container)
        if clip.start > SEEK_MARGIN_SECONDS:
            seek_timestamp = start_timestamp + clip.start - SEEK_MARGIN_SECONDS
            container.seek(int(seek_timestamp / stream.time_base), stream=stream)
        latest_seconds = 0.0  # over all streams, because one can end before another
        packets: Iterator[Any] = container.demux()
        for packet in packets:
            latest_seconds = max(latest_seconds, get_end_timestamp(packet) - start_timestamp)
            if packet.stream.index != stream_index:
                continue
            for frame in packet.decode():
                if frame.time is None:
                    raise Failure(f"{clip.path.name} has no timestamps. Convert it to MP4 or WAV.")
                if frame.time - start_timestamp >= clip.end:
                    return
                yield frame.time - start_timestamp, frame
        is_truncated = latest_seconds < clip.end - TRUNCATION_TOLERANCE_SECONDS
        if is_truncated and container.format.name not in FORMATS_WITH_ESTIMATED_DURATION:
            raise Failure(f"{clip.path.name} is damaged: its data ends before {clip.end:.1f} s.")


def decode_audio(clip: Clip) -> np.ndarray:
    """Return the mono samples of `clip`, in [-1, 1) and at `SAMPLE_RATE`."""
    timed_frames = list(decode_stream(clip, clip.audio_stream_index))
    resampler = av.AudioResampler("s16", "mono", SAMPLE_RATE)
    try:
        resampled_frames = [resampled for _, frame in timed_frames for resampled in resampler.resample(frame)]
        resampled_frames += resampler.resample(None)
    except ValueError:
        raise Failure(f"{clip.path.name} changes its audio format midway. Convert it to MP4 or WAV.") from None
    if not resampled_frames:
        return np.zeros(0, np.float32)
    samples = np.concatenate([frame.to_ndarray()[0] for frame in resampled_frames])
    first_frame_seconds = timed_frames[0][0]
    start_index = max(round((clip.start - first_frame_seconds) * SAMPLE_RATE), 0)
    end_index = max(round((clip.end - first_frame_seconds) * SAMPLE_RATE), 0)
    return samples[start_index:end_index].astype(np.float32) / INT16_SCALE


def decode_frames(clip: Clip, frame_count: int, max_side_pixels: int) -> tuple[Image.Image, ...]:
    """Return the frame that is displayed at the middle of each of `frame_count` equal parts of `clip`.

    Args:
        clip: A clip with a video stream.
        frame_count: The number of frames.
        max_side_pixels: The maximum width and height. Larger frames are scaled down.
    """
    sample_times = clip.start + (np.arange(frame_count) + 0.5) * clip.seconds / frame_count
    images: list[Image.Image] = []
    displayed_frame = None
    for seconds, frame in decode_stream(clip, clip.video_stream_index):
        while len(images) < frame_count and sample_times[len(images)] < seconds:
            images.append(convert_frame(displayed_frame or frame, max_side_pixels))
        displayed_frame = frame
    if displayed_frame is None:
        raise Failure(f"{clip.path.name} is damaged: its video has no frame from {clip.start:g} s to {clip.end:g} s.")
    while len(images) < frame_count:
        images.append(convert_frame(displayed_frame, max_side_pixels))
    return tuple(images)


sample_frames = lru_cache(maxsize=32)(decode_frames)  # Several agents receive each clip.


def convert_frame(frame: av.VideoFrame, max_side_pixels: int) -> Image.Image:
    """Return `frame` as an upright image. Phones store portrait video with a rotation flag."""
    image = frame.to_image().rotate(frame.rotation, expand=True)
    image.thumbnail((max_side_pixels, max_side_pixels))
    return image
