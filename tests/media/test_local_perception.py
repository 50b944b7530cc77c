import threading

import numpy as np
import pytest
import torch
from PIL import Image
from scripted import get_request_text, run_method
from skimage import data
from synthetic import SOURCE_SAMPLE_RATE, get_media_part_types, make_clip_example, make_tone, write_clip

from deadpan.errors import DeadpanError
from deadpan.media import speech, vision
from deadpan.media.faces import crop_faces

WHISPER_MODEL = "openai/whisper-tiny"


def test_vision_model_describes_the_scene_and_invents_no_face(server):
    method = server.build_method("mm_cot", media={"vision": "local", "frames": 1})
    [trace] = run_method(method, [make_clip_example(write_clip("a.mp4", seconds=1))])
    assert trace.rationales["face"] == "Missing: no face was found in the frames."
    assert "black" in trace.rationales["scene"].lower() or "dark" in trace.rationales["scene"].lower()
    assert trace.rationales["scene"] in get_request_text(server.requests[-1])
    assert not any(map(get_media_part_types, server.requests))


def test_whisper_invents_no_words_for_noise(server):
    noise = np.random.default_rng(0).normal(0, 0.05, 2 * SOURCE_SAMPLE_RATE).astype(np.float32)
    method = server.build_method("pragcot", media={"speech_model": WHISPER_MODEL})
    [trace] = run_method(method, [make_clip_example(write_clip("a.wav", noise), "")])
    assert trace.error == "There is nothing to classify: no speech was heard; the clip has no video."


def test_unsupported_language_fails_the_row(server):
    example = make_clip_example(write_clip("a.wav", make_tone(100)), "").model_copy(update={"language": "tlh"})
    [trace] = run_method(server.build_method("pragcot", media={"speech_model": WHISPER_MODEL}), [example])
    assert "cannot transcribe the language 'tlh'" in trace.error


def test_invalid_speech_model_stops_the_run(server, tmp_path):
    method = server.build_method("pragcot", media={"speech_model": str(tmp_path)})
    with pytest.raises(DeadpanError, match="media.speech_model"):
        run_method(method, [make_clip_example(write_clip("a.wav", make_tone(100)), "")])


def test_identical_content_is_processed_once_on_one_worker_thread(server, monkeypatch):
    threads = []

    def build_recording_stub(output):
        def record_thread(*_):
            threads.append(threading.current_thread())
            return output

        return record_thread

    monkeypatch.setattr(speech, "transcribe", build_recording_stub("Oh, great."))
    monkeypatch.setattr(vision, "describe_images", build_recording_stub("A queue."))
    clips = {"a.mp4": 100, "copy.mp4": 100, "other.mp4": 200}
    examples = [make_clip_example(write_clip(name, make_tone(hertz), seconds=1), "") for name, hertz in clips.items()]
    first, second = (run_method(server.build_method("pragcot", media={"vision": "local"}), examples) for _ in range(2))
    assert first == second
    assert first[0].rationales["transcript"] == "Oh, great. (openai/whisper-base)"
    assert len(threads) == 4
    assert len(set(threads) - {threading.main_thread()}) == len(set(threads)) == 1
    run_method(server.build_method("pragcot", media={"vision": "local", "frames": 2}), examples)
    assert len(threads) == 6


def test_largest_face_is_cropped_and_textures_have_none():
    portrait = Image.fromarray(data.astronaut()).crop((100, 0, 356, 256))
    frame = Image.new("RGB", (512, 256))
    frame.paste(portrait.resize((128, 128)))
    frame.paste(portrait, (256, 0))
    [face] = crop_faces([frame, Image.fromarray(data.grass()[:256]).convert("RGB")])
    assert 110 < face.width < 200


def test_window_is_encoded_again_only_if_it_changes():
    windows = []
    encode = speech.cache_last_window(lambda window: windows.append(window) or window.sum())
    assert [encode(torch.full((2,), value)) for value in (1, 1, 3, 1)] == [2, 2, 6, 2]
    assert len(windows) == 3


def test_truncated_sentence_is_dropped_unless_it_is_the_only_one():
    assert vision.drop_incomplete_sentence(" He smiles.\nShe frowns. They are") == "He smiles. She frowns."
    assert vision.drop_incomplete_sentence("A man in a") == "A man in a"
