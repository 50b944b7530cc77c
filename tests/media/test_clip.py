import os
import random
import shutil
from contextlib import suppress

import av
import numpy as np
import pytest
from synthetic import get_frame_time, make_tone, write_clip

from deadpan.data.example import Media
from deadpan.errors import Failure
from deadpan.inference.input_file import InputFile
from deadpan.media.clip import SAMPLE_RATE, decode_audio, open_clip, sample_frames
from deadpan.media.settings import MediaSettings
from deadpan.media.voice import measure_voice

RISING_TONES = np.concatenate([make_tone(hertz) for hertz in (100, 150, 200, 250)])


def open_test_clip(path, media_settings=None, **times):
    return open_clip(Media(path=str(path), **times), media_settings or MediaSettings())


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.mp3", "a.m4a", "a.webm"])
def test_audio_is_cut_to_the_time_span(name):
    samples = decode_audio(open_test_clip(write_clip(name, RISING_TONES), start=2, end=3))
    voice = measure_voice(samples, SAMPLE_RATE)
    assert len(samples) == pytest.approx(SAMPLE_RATE, abs=32)
    assert voice.pitch_hz == pytest.approx(200, rel=0.01)
    assert voice.range_semitones < 0.2


@pytest.mark.parametrize(("name", "codec", "offset"), [("a.mp4", "aac", 0), ("a.mkv", "aac", 0), ("a.ts", "aac", 9)])
def test_frames_and_audio_come_from_the_same_span(name, codec, offset):
    clip = open_test_clip(write_clip(name, RISING_TONES, seconds=4, codec=codec, offset=offset), start=3, end=99)
    assert [get_frame_time(image) for image in sample_frames(clip, 2, 64)] == pytest.approx([3.2, 3.7], abs=0.11)
    assert measure_voice(decode_audio(clip), SAMPLE_RATE).pitch_hz == pytest.approx(250, rel=0.01)


def test_span_between_two_frames_gives_the_earlier_frame():
    clip = open_test_clip(write_clip("a.mp4", seconds=3), start=2.01, end=2.05)
    assert [get_frame_time(image) for image in sample_frames(clip, 3, 64)] == pytest.approx([2.0] * 3, abs=0.05)


def test_frames_are_scaled_down_proportionally():
    assert sample_frames(open_test_clip(write_clip("a.mp4", seconds=1, size=(320, 160))), 1, 64)[0].size == (64, 32)


def test_duration_is_measured_if_the_file_does_not_state_it():
    path = write_clip("live.webm", RISING_TONES, container_options={"live": "1"})
    with av.open(path) as container:
        assert container.duration is None
    assert open_test_clip(path).end == pytest.approx(4, abs=0.05)


def test_identity_depends_on_content_and_span_but_not_file_name():
    original_identity = open_test_clip(write_clip("a.wav", make_tone(100))).identity
    assert open_test_clip(shutil.copy("a.wav", "file:b.wav")).identity == original_identity
    assert open_test_clip("a.wav", end=0.5).identity != original_identity
    assert open_test_clip(write_clip("a.wav", make_tone(200))).identity != original_identity


@pytest.mark.parametrize("times", [{"start": 5}, {"start": -1}, {"start": 0.5, "end": 0.5}, {"end": float("nan")}])
def test_invalid_time_span_fails(times):
    with pytest.raises(Failure, match="lasts 1.00 s"):
        open_test_clip(write_clip("a.wav", make_tone(100)), **times)


def test_limits_name_their_setting_and_apply_to_the_span():
    write_clip("a.wav", RISING_TONES)
    with pytest.raises(Failure, match="media.max_megabytes"):
        open_test_clip("a.wav", MediaSettings(max_megabytes=0.1))
    with pytest.raises(Failure, match="media.max_seconds"):
        open_test_clip("a.wav", MediaSettings(max_seconds=2))
    assert open_test_clip("a.wav", MediaSettings(max_seconds=2), start=3).end == 4


def test_url_is_not_fetched(server):
    with pytest.raises(Failure, match="local file"):
        open_test_clip(f"{server.url}/a.mp4")


def test_only_regular_files_are_opened():
    write_clip("a.wav", make_tone(100))
    os.mkfifo("pipe.wav")
    for path in ("concat:a.wav|a.wav", "file:a.wav", "pipe.wav", ".", "a\0.wav"):
        with pytest.raises(Failure, match="local file"):
            open_test_clip(path)


@pytest.mark.parametrize(
    ("name", "playlist"),
    [
        ("list.mp4", "ffconcat version 1.0\nfile a.ts\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.ts\n#EXT-X-ENDLIST\n"),
    ],
)
def test_playlist_cannot_open_another_file(tmp_path, name, playlist):
    write_clip("a.ts", make_tone(100))
    (tmp_path / name).write_text(playlist)
    with av.open(name) as unrestricted_container:
        assert unrestricted_container.streams.audio
    with pytest.raises(Failure, match="not audio or video"):
        open_test_clip(name)


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4"])
def test_truncated_file_fails(tmp_path, name):
    options = {"container_options": {"movflags": "faststart"}} if name == "a.mp4" else {}
    path = write_clip(tmp_path / name, RISING_TONES, seconds=4, codec="aac", **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    for decode in (decode_audio, lambda clip: sample_frames(clip, 4, 64)):
        with pytest.raises(Failure, match="damaged"):
            decode(open_test_clip(path))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_random_corruption_raises_only_failure(tmp_path, name):
    path = write_clip(tmp_path / name, make_tone(100), seconds=1, codec="aac")
    original = path.read_bytes()
    rng = random.Random(0)
    decoded_count = 0
    for _ in range(60):
        damaged = bytearray(original)
        for _ in range(rng.choice([1, 10, 100])):
            damaged[rng.randrange(len(damaged))] = rng.randrange(256)
        path.write_bytes(damaged)
        with suppress(Failure):
            clip = open_test_clip(path)
            assert clip.audio_stream_index is None or decode_audio(clip).ndim == 1
            assert clip.video_stream_index is None or len(sample_frames(clip, 2, 64)) == 2
            decoded_count += 1
    assert 0 < decoded_count < 60


def test_input_file_can_have_only_a_media_column(tmp_path):
    (tmp_path / "calls.csv").write_text("clip\na.wav\n")
    assert InputFile(tmp_path / "calls.csv", media_column="clip").column_by_role == {"media": "clip"}
