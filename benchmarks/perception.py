"""Time local perception per second of clip and, on clips named after MUStARD rows, measure Whisper's word error rate.

python benchmarks/perception.py CLIP_DIRECTORY... [--speech-model NAME]
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import jiwer
from transformers.models.whisper.english_normalizer import EnglishTextNormalizer

from deadpan.data.clips import find_clips, get_scene_id
from deadpan.data.corpora import CORPORA
from deadpan.data.example import Media
from deadpan.media.clip import SAMPLE_RATE, Clip, decode_audio, open_clip, sample_frames
from deadpan.media.faces import crop_faces
from deadpan.media.settings import MediaSettings
from deadpan.media.speech import load_speech_model, transcribe
from deadpan.media.vision import describe_images, load_vision_model
from deadpan.media.voice import measure_voice


def time_step[T](step_name: str, clips: dict[str, Clip], process: Callable[[Clip], T]) -> dict[str, T]:
    """Run `process` on each of `clips`, print a table row of its times, and return its results."""
    if not clips:
        return {}
    wall_start, cpu_start = time.perf_counter(), time.process_time()
    results = {name: process(clip) for name, clip in clips.items()}
    wall_seconds, cpu_seconds = time.perf_counter() - wall_start, time.process_time() - cpu_start
    clip_seconds = sum(clip.seconds for clip in clips.values())
    ratios = f"{wall_seconds / clip_seconds:.4f} | {cpu_seconds / clip_seconds:.4f}"
    print(f"| {step_name} | {len(clips)} | {clip_seconds:.1f} | {ratios} |", flush=True)
    return results


def print_word_error_rate(transcripts: dict[str, str]) -> None:
    """Compare `transcripts`, keyed by scene id, with MUStARD's own."""
    rows = [row for corpus in ("mustard_pp", "mustard") for row in CORPORA[corpus].read()]
    references = {get_scene_id(row.example.id): row.example.text for row in rows}
    scene_ids = sorted(transcripts.keys() & references.keys())
    if not scene_ids:
        return
    normalise = EnglishTextNormalizer({})
    alignment = jiwer.process_words(
        [normalise(references[scene_id]) for scene_id in scene_ids],
        [normalise(transcripts[scene_id]) for scene_id in scene_ids],
    )
    word_count = sum(map(len, alignment.references))
    error_count = round(alignment.wer * word_count)
    print(f"\nWord error rate: {alignment.wer:.1%} ({error_count} errors, {word_count} words, {len(scene_ids)} clips)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directories", nargs="+", type=Path)
    parser.add_argument("--speech-model", default=MediaSettings().speech_model)
    arguments = parser.parse_args()
    settings = MediaSettings(speech_model=arguments.speech_model)
    paths = {name: path for directory in arguments.directories for name, path in find_clips(directory).items()}
    clips = {name: open_clip(Media(path=str(path)), settings) for name, path in paths.items()}
    audio_clips = {name: clip for name, clip in clips.items() if clip.audio_stream_index is not None}
    video_clips = {name: clip for name, clip in clips.items() if clip.video_stream_index is not None}
    load_speech_model(settings.speech_model)  # Loading is not timed.
    load_vision_model(settings.vision_model)

    def transcribe_audio(clip: Clip) -> str:
        return transcribe(decode_audio(clip), SAMPLE_RATE, "en", settings.speech_model)

    def get_frames(clip: Clip) -> tuple:
        return sample_frames(clip, settings.frames, settings.frame_pixels)

    def describe_frames(clip: Clip) -> None:
        describe_images(get_frames(clip), settings.questions.scene, settings.vision_model)
        faces = list(crop_faces(get_frames(clip)))
        if faces:
            describe_images(faces, settings.questions.face, settings.vision_model)

    print("| Step | Clips | Their seconds | Wall seconds per second | CPU seconds per second |")
    print("| --- | ---: | ---: | ---: | ---: |")
    time_step("Decode and measure the voice", audio_clips, lambda clip: measure_voice(decode_audio(clip), SAMPLE_RATE))
    transcripts = time_step(settings.speech_model, audio_clips, transcribe_audio)
    time_step(f"Decode {settings.frames} frames", video_clips, get_frames)
    time_step(settings.vision_model, video_clips, describe_frames)
    print_word_error_rate(transcripts)


if __name__ == "__main__":
    main()
