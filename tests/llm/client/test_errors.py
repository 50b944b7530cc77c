"""No error becomes a score, and none is retried indefinitely."""

import json
import random
import time
from collections import Counter
from email.utils import formatdate

import pytest
from scripted import (
    RawResponse,
    build_completion,
    build_error_response,
    build_refusal_response,
    build_valid_response,
    chain_scripts,
    generate_reply_fields,
    get_agent_name,
    make_texts,
    run_method,
)
from workspaces import find_free_port

from deadpan.errors import DeadpanError
from deadpan.llm.cache.store import DiskResponseCache, ResponseCache
from deadpan.llm.client.errors import parse_retry_after
from deadpan.llm.settings import RunSettings
from deadpan.operations.cache_deletion import clear_failures

INVALID_REPLIES = {
    "refused": build_refusal_response,
    "filtered": lambda request: build_valid_response(request, "content_filter"),
    "truncated": lambda request: build_valid_response(request, "length"),
    "empty": lambda request: RawResponse(body=build_completion(request, "")),
    "prose": lambda request: RawResponse(body=build_completion(request, "I would say yes.")),
    "incomplete": lambda request: RawResponse(body=build_completion(request, "{}")),
    "out of range": lambda request: dict.fromkeys(generate_reply_fields(request), 250),
}
TRANSIENT_ERRORS = {
    "500": lambda request: build_error_response(500),
    "502 page": lambda request: RawResponse(502, "<html>Bad gateway</html>"),
    "200 error": lambda request: build_error_response(200, "server_error"),
    "200 page": lambda request: RawResponse(200, "<html>Sign in</html>"),
    "200 no choice": lambda request: RawResponse(200, {"choices": []}),
    "200 finish_reason error": lambda request: build_valid_response(request, "error"),
    "reset": lambda request: RawResponse(0),
}
RATE_LIMITS = {
    "429": lambda request: build_error_response(429, retry_after_ms=1),
    "429 with a quota code": lambda request: build_error_response(429, "insufficient_quota", retry_after_ms=1),
    "429 for the rest of the minute": lambda request: build_error_response(
        429, message="Request too large for organization on tokens per min (TPM): Limit 250000, Requested 546."
    ),
}
FAULTS = INVALID_REPLIES | TRANSIENT_ERRORS | RATE_LIMITS


def build_gemini_error(status, status_name, message, **fields):
    return RawResponse(status, [{"error": {"code": status, "status": status_name, "message": message, **fields}}])


def build_openrouter_error(status, message, http_status=None, **metadata):
    return RawResponse(http_status or status, {"error": {"code": status, "message": message, "metadata": metadata}})


def score_one_text(server, **run_settings):
    return run_method(server.build_method("zero_shot"), ["Oh good."], RunSettings(**run_settings))[0]


@pytest.mark.parametrize("fault", FAULTS)
def test_successful_retry_is_cached_under_the_original_key(server, fault):
    server.script = chain_scripts(FAULTS[fault])
    trace = score_one_text(server)
    assert trace.verdict == generate_reply_fields(server.requests[0])["sarcastic"]
    assert score_one_text(server) == trace
    assert len(server.requests) == 2


@pytest.mark.parametrize("fault", INVALID_REPLIES)
def test_two_invalid_replies_are_cached_as_a_failure(server, fault):
    server.script = INVALID_REPLIES[fault]
    trace = score_one_text(server)
    assert (trace.verdict, trace.signals, trace.usage.output_tokens) == (None, {}, 100)
    assert trace.error.startswith("zero_shot/ask: the ")
    server.script = chain_scripts()
    assert score_one_text(server) == trace
    assert len(server.requests) == 2


@pytest.mark.parametrize("fault", TRANSIENT_ERRORS)
def test_persistent_transient_error_fails_the_row_and_is_not_cached(server, fault):
    server.script = TRANSIENT_ERRORS[fault]
    trace = score_one_text(server, retries=2)
    assert (trace.verdict, len(server.requests)) == (None, 3)
    assert server.url in trace.error
    server.script = chain_scripts()
    assert score_one_text(server).error is None


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (build_error_response(400, "context_length_exceeded"), "context_length_exceeded"),
        (build_error_response(400, "content_filter", "The prompt triggered the content management policy."), "policy"),
        (RawResponse(400, {"error": {"code": 400, "type": "exceed_context_size_error"}}), "exceed_context_size"),
        (build_gemini_error(400, "INVALID_ARGUMENT", "The input token count exceeds the maximum."), "token count"),
        (build_openrouter_error(403, "Input was flagged", reasons=["harassment"], flagged_input="Oh"), "harassment"),
        (
            build_openrouter_error(400, "Provider returned error", raw='{"error": {"message": "prompt is too long"}}'),
            "prompt is too long",
        ),
    ],
)
def test_rejected_text_fails_its_row_and_is_not_sent_again(server, response, cause):
    server.script = lambda request: response
    error = score_one_text(server).error
    assert cause in error
    assert "Oh" not in error
    assert score_one_text(server).error == error
    assert len(server.requests) == 1


def test_request_above_the_whole_token_rate_limit_fails_its_row_without_a_retry(server):
    message = "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 61337."
    server.script = chain_scripts(lambda request: build_error_response(429, "rate_limit_exceeded", message))
    assert "Request too large" in score_one_text(server).error
    assert len(server.requests) == 1
    assert score_one_text(server).error is None


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (build_error_response(401, "invalid_api_key"), "A key is needed"),
        (build_error_response(403, "permission_error"), "A key is needed"),
        (build_gemini_error(400, "INVALID_ARGUMENT", "API key not valid."), "A key is needed.*API key not valid"),
        (build_error_response(404, "model_not_found"), "unknown or retired"),
        (build_error_response(400, "", "The model `gpt-4o` has been deprecated."), "unknown or retired"),
        (build_error_response(404, "DeploymentNotFound"), "unknown or retired"),
        (build_error_response(429, "insufficient_quota"), "quota is used up"),
        (build_error_response(200, "insufficient_quota"), "quota is used up"),
        (build_error_response(400, "", "Your credit balance is too low."), "quota is used up"),
        (build_openrouter_error(402, "Insufficient credits", http_status=200), "quota is used up"),
        (build_error_response(400, "unsupported_parameter"), "Correct the llm section"),
        (build_gemini_error(400, "INVALID_ARGUMENT", 'Unknown name "seed"'), "seed.*Correct the llm section"),
        (build_error_response(429, retry_after=3600), "takes no requests for now"),
        (build_error_response(503, retry_after=3600), "takes no requests for now"),
        (
            build_gemini_error(429, "RESOURCE_EXHAUSTED", "Check your plan.", details=[{"retryDelay": "3600s"}]),
            "takes no requests for now.*RESOURCE_EXHAUSTED",
        ),
        (RawResponse(307, headers={"Location": "/v1/chat/completions"}), "llm.base_url"),
    ],
)
def test_error_that_affects_every_row_stops_the_run_with_its_cause(server, response, cause):
    server.script = lambda request: response
    store = ResponseCache()
    with pytest.raises(DeadpanError, match=cause):
        run_method(server.build_method(), make_texts(100), RunSettings(concurrency=4), store=store)
    assert len(server.requests) <= 2 * 4
    assert not list(store.iter_entries())


def test_server_that_fails_every_request_stops_the_run(server):
    server.script = TRANSIENT_ERRORS["500"]
    with pytest.raises(DeadpanError, match="Every request is failing"):
        run_method(server.build_method("zero_shot"), make_texts(500), RunSettings(concurrency=4, retries=0))
    assert len(server.requests) < 40


def test_unreachable_server_stops_the_run(server):
    method = server.build_method(llm={"base_url": f"http://127.0.0.1:{find_free_port()}/v1"})
    with pytest.raises(DeadpanError, match="Cannot reach"):
        run_method(method, make_texts(20))


def test_retry_after_is_parsed_in_every_format():
    assert parse_retry_after({"retry-after": "3"}) == 3
    assert parse_retry_after({"retry-after": "3", "retry-after-ms": "2500"}) == 2.5
    assert 3000 < parse_retry_after({"retry-after": formatdate(time.time() + 3600, usegmt=True)}) <= 3600
    for invalid_value in ("soon", "-1", "nan", formatdate(0, usegmt=True)):
        assert parse_retry_after({"retry-after": invalid_value}) is None


def test_run_with_30_percent_faults_ends_with_the_traces_of_a_clean_run(server):
    method, texts = server.build_method(), make_texts(100)
    expected_traces = [trace.model_dump_json() for trace in run_method(method, texts, store=ResponseCache())]
    try_counts, fault_counts, reply_counts = Counter(), Counter(), Counter()

    def inject_fault(request):
        messages = json.dumps(request["messages"])
        try_counts[messages] += 1
        rng = random.Random(f"{messages}{try_counts[messages]}")
        if rng.random() < 0.3:
            fault = rng.choice(list(FAULTS))
            fault_counts[fault] += 1
            return FAULTS[fault](request)
        reply_counts[get_agent_name(request)] += 1
        return None

    server.script = inject_fault
    failed_row_counts = []
    for _ in range(4):  # two consecutive invalid replies fail a row until `deadpan retry`
        traces = run_method(method, texts)
        failed_row_counts.append(sum(trace.error is not None for trace in traces))
        for trace, expected_trace in zip(traces, expected_traces, strict=True):
            assert trace.error or trace.model_dump_json() == expected_trace
        with DiskResponseCache() as store:
            clear_failures(store, [])
    assert failed_row_counts[0] > failed_row_counts[-1] == 0
    assert fault_counts.keys() == FAULTS.keys()
    assert 0.25 < fault_counts.total() / try_counts.total() < 0.35
    assert list(reply_counts.values()) == [100] * 4
