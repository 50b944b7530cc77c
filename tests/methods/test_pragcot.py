import base64
import io
import shutil
import sys
import wave
from unittest.mock import AsyncMock

import av
import pytest
from scripted import get_agent_name, get_request_text, run_method
from synthetic import get_frame_time, get_media_part_types, make_clip_example, make_tone, write_clip

from deadpan.data.example import Example, Turn, Worked
from deadpan.errors import DeadpanError

STRATEGIES = ["pragcot", "mm_cot", "mm_icl", "mm_reasoning", "mm_zero_shot"]
FRAME_PARTS, AUDIO_PARTS = ["image_url"] * 4, ["input_audio"]


@pytest.fixture
def video():
    return write_clip("a.mp4", make_tone(200, 2), seconds=2)


@pytest.fixture(autouse=True)
def assume_media_capability(server, monkeypatch):
    monkeypatch.setattr("deadpan.media.clip_processing.check_media_capability", AsyncMock())
    perception_agents = ("perception_voice", "perception_face", "perception_scene")
    server.script = lambda request: {"perceived": True} if get_agent_name(request) in perception_agents else None


def get_media_by_agent(server):
    return {get_agent_name(request): get_media_part_types(request) for request in server.requests}


def test_frames_are_sent_and_the_voice_is_measured_by_default(server, video):
    [trace] = run_method(server.build_method("pragcot"), [make_clip_example(video)])
    assert get_media_by_agent(server) == {
        "perception_utterance": [],
        "perception_face": FRAME_PARTS,
        "perception_scene": FRAME_PARTS,
        "pragcot_action_units": FRAME_PARTS,
        "pragcot_dialogue": [],
        "pragcot_reason": [],
    }
    assert list(trace.rationales) == ["utterance", "voice", "face", "scene", "action_units", "dialogue", "verdict"]
    assert "median 200 Hz" in trace.rationales["voice"]
    assert all(
        cue in get_request_text(server.requests[-1]) for name, cue in trace.rationales.items() if name != "verdict"
    )
    assert not any(
        "Oh, great" in get_request_text(request) for request in server.requests if get_media_part_types(request)
    )


def test_llm_hearing_receives_the_span_and_transcribes_it(server, video):
    method = server.build_method("pragcot", media={"hearing": "llm"})
    [trace] = run_method(method, [make_clip_example(video, "", start=0.5, end=1.5)])
    assert get_agent_name(server.requests[0]) == "perception_transcript"
    data = server.requests[0]["messages"][-1]["content"][1]["input_audio"]["data"]
    with wave.open(io.BytesIO(base64.b64decode(data))) as file:
        assert file.getnframes() == file.getframerate()
    assert get_media_by_agent(server)["perception_voice"] == AUDIO_PARTS
    assert "automatic transcript" in get_request_text(server.requests[-1])
    assert trace.usage.calls == method.calls[1]


@pytest.mark.parametrize(("setting", "cue"), [("decode_face", "action_units"), ("decode_dialogue", "dialogue")])
def test_ablation_drops_one_step_and_repeats_only_the_reasoning_call(server, video, setting, cue):
    run_method(server.build_method("pragcot"), [make_clip_example(video)])
    server.requests.clear()
    [trace] = run_method(server.build_method("pragcot", **{setting: False}), [make_clip_example(video)])
    assert server.call_counts == {"pragcot_reason": 1}
    assert cue not in trace.rationales
    assert f"<{cue}>" not in get_request_text(server.requests[0], "user")


@pytest.mark.parametrize("name", STRATEGIES)
def test_transcripts_need_no_media_extra_and_other_modalities_are_missing(server, monkeypatch, name):
    monkeypatch.setitem(sys.modules, "deadpan.media.clip_processing", None)
    method = server.build_method(name)
    [trace] = run_method(method, ["Oh, great."])
    assert trace.verdict is not None
    assert method.calls[0] <= trace.usage.calls <= method.calls[1]
    for modality in ("voice", "face", "scene"):
        assert trace.rationales[modality] == "Missing: there is no clip."
        assert f"<missing>{modality}: there is no clip</missing>" in get_request_text(server.requests[-1])


def test_clip_without_the_media_extra_gives_the_install_command(server, monkeypatch, video):
    monkeypatch.setitem(sys.modules, "deadpan.media.clip_processing", None)
    with pytest.raises(DeadpanError, match=r"pip install '\.\[media\]'"):
        run_method(server.build_method("pragcot"), [make_clip_example(video)])


def test_absent_streams_make_no_calls(server):
    examples = [
        make_clip_example(write_clip("a.wav", make_tone(200))),
        make_clip_example(write_clip("a.mp4", seconds=1), ""),
    ]
    audio_trace, video_trace = run_method(server.build_method("pragcot", media={"hearing": "llm"}), examples)
    assert audio_trace.rationales["face"] == audio_trace.rationales["scene"] == "Missing: the clip has no video."
    assert video_trace.rationales["voice"] == "Missing: the clip has no sound."
    assert video_trace.rationales["utterance"] == "Missing: there is no transcript."
    assert server.call_counts.pop("pragcot_reason") == 2
    assert server.call_counts.total() == 8


def test_unperceived_face_is_missing_and_not_decoded(server, video):
    server.script = lambda request: {"perceived": False} if get_agent_name(request) == "perception_face" else None
    [trace] = run_method(server.build_method("pragcot"), [make_clip_example(video)])
    assert trace.rationales["face"].startswith("Missing")
    assert "pragcot_action_units" not in server.call_counts


def test_supplied_descriptions_replace_the_clip(server):
    extras = {f"{name}_description": f"Given {name}." for name in ("utterance", "voice", "face", "scene")}
    example = make_clip_example("never-opened.mp4").model_copy(update={"extras": extras})
    [trace] = run_method(server.build_method("pragcot"), [example])
    assert get_media_by_agent(server) == {"pragcot_action_units": [], "pragcot_dialogue": [], "pragcot_reason": []}
    assert trace.rationales["face"] == "Given face."
    assert "no such file" in run_method(server.build_method("pragcot", media={"supplied": False}), [example])[0].error


def test_corrupt_file_fails_only_its_row(server, video, tmp_path):
    (tmp_path / "bad.mp4").write_bytes(b"not a video")
    corrupt_trace, valid_trace = run_method(
        server.build_method("pragcot"), [make_clip_example(tmp_path / "bad.mp4"), make_clip_example(video)]
    )
    assert corrupt_trace.error.startswith("bad.mp4 is damaged") and corrupt_trace.verdict is None
    assert valid_trace.error is None


def test_corruption_found_during_decoding_fails_the_row(server, tmp_path):
    path = write_clip(tmp_path / "a.mkv", seconds=4)
    path.write_bytes(path.read_bytes()[:-800])
    [trace] = run_method(server.build_method("mm_reasoning"), [make_clip_example(path)])
    assert "a.mkv is damaged" in trace.error
    assert not server.requests


def test_renamed_clip_is_a_cache_hit_and_its_bytes_are_not_stored(server, video, tmp_path):
    method = server.build_method("mm_reasoning", media={"hearing": "llm"})
    run_method(method, [make_clip_example(video)])
    run_method(method, [make_clip_example(shutil.copy(video, "b.mp4"))])
    [request] = server.requests
    assert get_media_part_types(request) == AUDIO_PARTS + FRAME_PARTS
    cache_content = b"".join(file.read_bytes() for file in (tmp_path / "state").rglob("*") if file.is_file())
    assert b"Scripted" in cache_content
    assert b"/9j/" not in cache_content and b"UklGR" not in cache_content  # how JPEG and WAV begin in base64


@pytest.mark.parametrize("vision", ["llm", "video"])
def test_masking_refuses_to_send_faces(server, video, vision):
    with pytest.raises(DeadpanError, match="cannot mask"):
        run_method(
            server.build_method("pragcot", llm={"mask": True}, media={"vision": vision}), [make_clip_example(video)]
        )
    assert not server.requests


def test_zero_shot_asks_for_the_label_alone(server, video):
    [trace] = run_method(server.build_method("mm_zero_shot"), [make_clip_example(video)])
    assert list(server.requests[0]["response_format"]["json_schema"]["schema"]["properties"]) == ["sarcastic"]
    assert "verdict" not in trace.rationales


def test_only_in_context_learning_receives_the_worked_example(server, video):
    worked = Worked(
        example=make_clip_example(video, "Lovely queue."), explanation="Nobody loves a queue.", sarcastic=True
    )
    for name in STRATEGIES:
        run_method(server.build_method(name), [Example(id="0", text="Oh, great.", worked=worked)])
    [request] = [request for request in server.requests if "queue" in get_request_text(request)]
    assert get_agent_name(request) == "multimodal_imitate"
    assert "Nobody loves a queue." in get_request_text(request)
    assert get_media_part_types(request) == FRAME_PARTS


@pytest.mark.parametrize("name", STRATEGIES)
@pytest.mark.parametrize(
    ("media_settings", "expected_names"), [({}, ("Speaker 1", "Speaker 2")), ({"speakers": True}, ("ROSS", "CHANDLER"))]
)
def test_speaker_names_are_hidden_unless_requested(server, name, media_settings, expected_names):
    context = (Turn(text="It broke.", speaker="ROSS"),)
    example = Example(id="0", text="Oh, great.", speaker="CHANDLER", context=context)

    run_method(server.build_method(name, media=media_settings), [example])

    prompts = [get_request_text(request) for request in server.requests]
    assert prompts
    assert all(f"<turn>{expected_names[0]}: It broke.</turn>" in prompt for prompt in prompts)
    assert all(f"<speaker>{expected_names[1]}</speaker>" in prompt for prompt in prompts)
    assert any("CHANDLER" in prompt for prompt in prompts) == bool(media_settings)


def test_video_mode_sends_only_the_span_as_a_silent_mp4(server):
    path = write_clip("a.mp4", make_tone(200, 4), seconds=4, size=(300, 230))
    method = server.build_method("mm_reasoning", media={"vision": "video", "frame_pixels": 64})

    run_method(method, [make_clip_example(path, start=1, end=4)])

    [request] = server.requests
    assert get_media_part_types(request) == ["video_url"]
    url = request["messages"][-1]["content"][1]["video_url"]["url"]
    with av.open(io.BytesIO(base64.b64decode(url.removeprefix("data:video/mp4;base64,")))) as container:
        assert not container.streams.audio
        assert container.duration / av.time_base == pytest.approx(3)
        frame_times = [get_frame_time(frame.to_image()) for frame in container.decode(video=0)]
    assert frame_times == pytest.approx([1.2, 1.7, 2.2, 2.7, 3.2, 3.7], abs=0.15)
