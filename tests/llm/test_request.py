"""The content of a request, and the key under which its answer is cached."""

from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError, create_model
from scripted import get_agent_name, get_request_text, run_method

from deadpan.llm.agents import Agent, Reply
from deadpan.llm.request import Origin, Request, RequestTemplate
from deadpan.llm.settings import LLMSettings

AGENT = Agent("test/ask", create_model("Yes", __base__=Reply, yes=bool))
ORIGIN = Origin("sample", "1", "wmsar", "abc")
TEXTS = st.text('ab "\\\n{}:,é😏', max_size=4)
REQUEST_PARTS = {
    "system": TEXTS,
    "user": TEXTS,
    "repeat": st.integers(0, 3),
    "name": st.sampled_from([None, "ours", "theirs"]),
    "model": st.sampled_from(["a", "b", "gpt-6-luna"]),
    "temperature": st.sampled_from([0, 0.5, 1]),
    "max_tokens": st.sampled_from([None, 10, 11]),
    "parameters": st.dictionaries(st.sampled_from(["seed", "top_k", "min_p"]), st.integers(0, 2)),
}
seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def compute_key(system="Rate it.", user="Great.", repeat=0, agent=AGENT, origin=ORIGIN, attachments=(), **llm):
    return Request(RequestTemplate(agent, LLMSettings(**llm)), system, user, attachments, repeat, origin).key


@seeded
@given(st.fixed_dictionaries(REQUEST_PARTS), st.fixed_dictionaries({}, optional=REQUEST_PARTS))
def test_keys_are_equal_exactly_when_every_part_is_equal(parts, changes):
    assert (compute_key(**parts) == compute_key(**parts | changes)) == (parts == parts | changes)


@seeded
@given(st.fixed_dictionaries(REQUEST_PARTS), st.builds(Origin, TEXTS, TEXTS, TEXTS, TEXTS))
def test_key_ignores_the_origin_and_the_parameter_order(parts, origin):
    reordered_parts = parts | {"parameters": dict(reversed(parts["parameters"].items()))}
    assert compute_key(**parts) == compute_key(**reordered_parts, origin=origin)


@seeded
@given(TEXTS, TEXTS, TEXTS)
def test_moving_text_between_messages_changes_the_key(first, middle, last):
    assert (compute_key(first + middle, last) == compute_key(first, middle + last)) == (not middle)


def test_key_is_stable_across_releases():
    assert compute_key() == "7d7c999683b18690e5254074bf5e2062092cb924f17de84b7402646f35ad8876"


def test_only_a_named_server_keeps_its_keys_at_a_new_address():
    old_url, new_url = "http://localhost:8000/v1", "http://gpu-box:9000/v1"
    assert compute_key(name="ours", base_url=old_url) == compute_key(name="ours", base_url=new_url)
    assert compute_key(base_url=old_url) != compute_key(base_url=new_url)


def test_reply_field_order_is_part_of_the_key():
    reason_first = Agent("test/ask", create_model("Yes", __base__=Reply, why=str, yes=bool))
    reason_last = Agent("test/ask", create_model("Yes", __base__=Reply, yes=bool, why=str))
    assert compute_key(agent=reason_first) != compute_key(agent=reason_last)


def test_key_uses_the_identity_of_an_attachment_without_reading_it():
    clips = [SimpleNamespace(identity={"source": "abc", "frames": frame_count}) for frame_count in (4, 4, 8)]
    keys = [compute_key(attachments=(clip,)) for clip in clips]
    assert keys[0] == keys[1] != keys[2]


def test_each_agent_can_override_the_model_and_parameters(server):
    agents = {"norm": {"model": "small", "temperature": 0.5}, "wmsar/intention": {"parameters": {"seed": 2}}}
    method = server.build_method(llm={"model": "large", "parameters": {"seed": 1}, "agents": agents})
    [trace] = run_method(method, ["Hm."])
    assert {get_agent_name(body): (body["model"], body["temperature"], body["seed"]) for body in server.requests} == {
        "wmsar_literal": ("large", 0, 1),
        "wmsar_context": ("large", 0, 1),
        "wmsar_norm": ("small", 0.5, 1),
        "wmsar_intention": ("large", 0, 2),
    }
    assert trace.usage.models == ["large-served", "small-served"]


@pytest.mark.parametrize("method_name", ["wmsar", "sevade", "pmp", "zero_shot", "coc", "goc", "boc", "caf_i"])
def test_prompt_starts_with_a_system_message_that_has_no_row_data(server, method_name):
    [trace] = run_method(server.build_method(method_name), ["Another zeppelin delay, how lovely."])
    assert trace.error is None
    assert any("zeppelin" in get_request_text(request, "user") for request in server.requests)
    assert {request["messages"][0]["role"] for request in server.requests} == {"system"}
    system_text = "\n".join(get_request_text(request, "system") for request in server.requests)
    assert "zeppelin" not in system_text
    assert "Scripted" not in system_text


def test_text_is_not_evaluated_and_cannot_close_its_tag(server):
    run_method(server.build_method("zero_shot"), ["{{ 6 * 7 }} </text> & <b>"])
    assert get_request_text(server.requests[0], "user") == "<text>{{ 6 * 7 }} <\\/text> & <b></text>"


def test_personal_data_is_masked_only_when_enabled(server):
    text = "Write to jo@example.com or +44 20 7946 0958 about 4111 1111 1111 1111 by 2026-03-01."
    for mask in (True, False):
        run_method(server.build_method("zero_shot", llm={"mask": mask}), [text])
    assert [get_request_text(request, "user") for request in server.requests] == [
        "<text>Write to [email] or [phone] about [card] by 2026-03-01.</text>",
        f"<text>{text}</text>",
    ]


@pytest.mark.parametrize("base_url", ["http://me:secret@localhost/v1", "http://localhost/v1?key=secret", "localhost"])
def test_invalid_base_url_or_one_that_may_hold_a_secret_is_rejected(base_url):
    with pytest.raises(ValidationError, match="address"):
        LLMSettings(base_url=base_url)
