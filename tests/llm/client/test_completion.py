"""A usable reply is scored, whatever shape the provider gives it."""

import json
from typing import Annotated

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import Field
from scripted import RawResponse, build_completion, build_valid_response, get_request_text, run_method

from deadpan.llm.agents import Percent, Reply
from deadpan.llm.client.replies import InvalidReplyError, extract_reply

RATIONALE = 'It says "great" {ironically} </think>.'
REPLY = json.dumps({"sarcastic": True, "rationale": RATIONALE})
DRAFT = '{"sarcastic": false, "rationale": "A draft."}'
MESSAGES = {
    "plain": {"content": REPLY},
    "fenced": {"content": f"```json\n{REPLY}\n```"},
    "prose around a fence": {"content": f"Here is {{my}} answer:\n```json\n{REPLY}\n```\nAnything else?"},
    "think tags": {"content": f"<think>Perhaps {DRAFT}?</think>\n{REPLY}"},
    "no opening think tag": {"content": f"{DRAFT} is wrong.</think>{REPLY}"},
    "parts": {"content": [{"type": "text", "text": REPLY[:9]}, {"type": "text", "text": REPLY[9:]}]},
    "thinking part": {"content": [{"type": "thinking", "text": DRAFT}, {"type": "text", "text": REPLY}]},
    "reasoning_content only": {"content": "", "reasoning_content": REPLY},
    "reasoning only": {"content": None, "reasoning": REPLY},
    "reasoning and content": {"content": REPLY, "reasoning_content": DRAFT},
    "extra field": {"content": REPLY[:-1] + ', "confidence": 0.9}'},
}


class BoundedReply(Reply):
    summary: Annotated[str, Field(max_length=10)]
    words: Annotated[list[Annotated[str, Field(max_length=4)]], Field(max_length=2)]
    score: Percent


def score_text(server, text="Oh good."):
    return run_method(server.build_method("zero_shot"), [text])[0]


@pytest.mark.parametrize("shape", MESSAGES)
def test_reply_is_found_in_every_message_shape(server, shape):
    server.script = lambda request: RawResponse(body={"choices": [{"message": MESSAGES[shape]}]})
    trace = score_text(server)
    assert (trace.verdict, trace.rationales["verdict"], len(server.requests)) == (True, RATIONALE, 1)


def test_two_conflicting_replies_are_invalid(server):
    server.script = lambda request: RawResponse(body=build_completion(request, f"The text says {DRAFT}. I say {REPLY}"))
    assert "several different JSON objects" in score_text(server).error


def test_gemini_block_without_a_message_is_a_refusal(server):
    choice = {"finish_reason": "content_filter: PROHIBITED_CONTENT"}
    server.script = lambda request: RawResponse(body={"choices": [choice]})
    assert "refused" in score_text(server).error


def test_prose_one_character_too_long_is_clipped_without_a_retry(server):
    server.script = lambda request: {"rationale": "a" * 301}
    assert score_text(server).rationales["verdict"] == "a" * 299 + "…"
    assert len(server.requests) == 1


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.text(max_size=20), st.lists(st.text(max_size=8), max_size=4), st.integers(0, 100))
def test_clipping_always_gives_a_valid_reply_and_changes_nothing_within_bounds(summary, words, score):
    output = json.dumps({"summary": summary, "words": words, "score": score})
    reply = BoundedReply.model_validate_json(extract_reply(output, BoundedReply))
    assert (reply.summary == summary) == (len(summary) <= 10)
    assert summary.startswith(reply.summary.removesuffix("…"))
    assert (len(reply.words), reply.score) == (min(len(words), 2), score)


def test_score_out_of_range_is_not_clamped():
    with pytest.raises(InvalidReplyError, match="score"):
        extract_reply('{"summary": "Far too long a summary", "words": [], "score": 101}', BoundedReply)


def simulate_ollama(context_size, truncated_size):
    """Return a script that counts one token per word, and reports `truncated_size` for a prompt that does not fit."""

    def build_response(request):
        token_count = len(get_request_text(request, "user").split())
        usage = {"prompt_tokens": truncated_size if token_count > context_size else token_count, "completion_tokens": 9}
        return build_valid_response(request, system_fingerprint="fp_ollama", usage=usage)

    return build_response


@pytest.mark.parametrize(
    ("context_size", "truncated_size", "word_count"),
    [(2048, 2048, 2100), (4096, 4096, 4100), (2048, 1026, 2100), (4096, 2051, 4100), (3333, 1669, 4000)],
)
def test_prompt_that_ollama_truncated_fails_its_row(server, context_size, truncated_size, word_count):
    server.script = simulate_ollama(context_size, truncated_size)
    assert "OLLAMA_CONTEXT_LENGTH" in score_text(server, "ok " * word_count).error


@pytest.mark.parametrize(("word_count", "request_count"), [(1100, 1), (1026, 2), (2048, 2)])
def test_intact_ollama_prompt_is_scored_even_at_a_suspicious_length(server, word_count, request_count):
    server.script = simulate_ollama(4096, 2050)
    assert score_text(server, "ok " * word_count).error is None
    assert len(server.requests) == request_count
