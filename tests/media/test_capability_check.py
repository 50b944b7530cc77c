import base64
import io

import av
import pytest
from scripted import get_agent_name, run_method
from synthetic import get_media_part_types, make_clip_example, make_tone, write_clip

from deadpan.errors import DeadpanError


def reply_as_vision_only_model(request):
    """Name the colour of an image or a video correctly, and give the same reply for any audio."""
    if get_agent_name(request) != "perception_reception":
        return None
    part = request["messages"][-1]["content"][1]
    if part["type"] == "input_audio":
        return {"received": "tone"}
    content = base64.b64decode(part[part["type"]]["url"].partition(",")[2])
    with av.open(io.BytesIO(content)) as container:
        red, _, blue = next(container.decode(video=0)).to_image().getpixel((0, 0))
    return {"received": "red" if red > blue else "blue"}


@pytest.fixture
def examples():
    return [make_clip_example(write_clip(f"{hertz}.mp4", make_tone(hertz), seconds=1)) for hertz in (100, 200, 300)]


@pytest.mark.parametrize(("vision", "part_type"), [("llm", "image_url"), ("video", "video_url")])
def test_check_runs_once_with_the_part_type_in_use_and_is_not_charged_to_a_row(server, examples, vision, part_type):
    server.script = reply_as_vision_only_model
    traces = run_method(server.build_method("mm_reasoning", media={"vision": vision}), examples)
    assert server.call_counts == {"perception_reception": 2, "multimodal_explain": 3}
    assert {kind for request in server.requests for kind in get_media_part_types(request)} == {part_type}
    assert [trace.usage.calls for trace in traces] == [1, 1, 1]


@pytest.mark.parametrize("vision", ["llm", "video"])
def test_server_that_drops_images_stops_the_run(server, examples, vision):
    server.script = lambda request: {"received": "red"}
    with pytest.raises(DeadpanError, match="vision: local"):
        run_method(server.build_method("pragcot", media={"vision": vision}), examples)
    assert server.call_counts == {"perception_reception": 2}


def test_server_that_drops_audio_stops_the_run(server, examples):
    server.script = reply_as_vision_only_model
    with pytest.raises(DeadpanError, match="hearing: local"):
        run_method(server.build_method("pragcot", media={"hearing": "llm"}), examples)
    assert set(server.call_counts) == {"perception_reception"}
