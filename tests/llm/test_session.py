"""Each answer is paid for once, and an API key goes only to its own address."""

import asyncio
from itertools import count

import pytest
from scripted import (
    RawResponse,
    ScriptedServer,
    build_completion,
    build_error_response,
    build_valid_response,
    get_request_text,
    make_texts,
    run_method,
)

from deadpan.data.example import Example
from deadpan.data.trace import Trace
from deadpan.errors import DeadpanError
from deadpan.llm.cache.store import DiskResponseCache, ResponseCache
from deadpan.llm.session import Session
from deadpan.llm.settings import RunSettings
from deadpan.methods import runner
from deadpan.workspace import TEMPLATE_DIRECTORY

API_KEY = "sk-not-a-real-key"


def test_identical_requests_in_flight_are_sent_once(server):
    server.latency = 0.05
    traces = run_method(server.build_method(), ["Oh good."] * 20)
    assert len(server.requests) == 4
    assert len({trace.model_dump_json(exclude={"id"}) for trace in traces}) == 1


def test_replay_needs_no_api_key_and_gives_the_same_traces_and_usage(server, monkeypatch):
    run = RunSettings(api_key_env="OURS")
    monkeypatch.setenv("OURS", API_KEY)
    traces = run_method(server.build_method(), make_texts(3), run)
    monkeypatch.delenv("OURS")
    assert run_method(server.build_method(), make_texts(3), run) == traces
    assert len(server.requests) == 12
    usage = traces[0].usage
    assert (usage.calls, usage.input_tokens, usage.output_tokens) == (4, 800, 200)
    assert usage.models == ["gpt-6-luna-served"]
    assert usage.cost_usd == pytest.approx((800 * 0.10 + 200 * 0.50) / 1e6)
    assert usage.seconds > 0
    with pytest.raises(DeadpanError, match="OURS holds no key"):
        run_method(server.build_method(), make_texts(4), run)


@pytest.mark.parametrize(
    ("method_name", "call_count", "chain_length"), [("zero_shot", 1, 1), ("pmp", 2, 2), ("wmsar", 4, 2)]
)
def test_critical_path_is_the_longest_chain_of_dependent_calls(server, method_name, call_count, chain_length):
    store = ResponseCache()
    run_method(server.build_method(method_name), make_texts(3), store=store)
    for key, answer, _ in store.iter_entries():
        store.replace(key, answer.model_copy(update={"seconds": 1}))
    usages = [trace.usage for trace in run_method(server.build_method(method_name), make_texts(3), store=store)]
    assert [(usage.seconds, usage.critical_path_seconds) for usage in usages] == [(call_count, chain_length)] * 3


@pytest.mark.parametrize("token_limits", [(None, 500), (500, None), (500, 600, 20)])
def test_complete_reply_is_reused_after_max_tokens_changes(server, token_limits):
    results = [run_method(server.build_method(llm={"max_tokens": limit}), make_texts(3)) for limit in token_limits]
    assert results == [results[0]] * len(token_limits)
    assert len(server.requests) == 12


def test_truncated_reply_is_requested_again_after_max_tokens_changes(server):
    server.script = lambda request: build_valid_response(request, "length" if request["max_tokens"] < 99 else "stop")
    assert "cut off" in run_method(server.build_method("zero_shot", llm={"max_tokens": 9}), ["Hm."])[0].error
    assert run_method(server.build_method("zero_shot", llm={"max_tokens": 99}), ["Hm."])[0].error is None


def test_each_repeat_is_cached_separately(server):
    for repeat in (0, 1, 0, 1):
        run_method(server.build_method("zero_shot"), make_texts(3), repeat=repeat)
    assert len(server.requests) == 6


def test_concurrency_limit_is_reached_and_not_exceeded(server):
    server.latency = 0.1
    run_method(server.build_method(), make_texts(6), RunSettings(concurrency=5))
    assert server.max_active_requests == 5


def test_traces_keep_the_row_order_when_the_first_row_is_slowest(server):
    def delay_first_row(request):
        return RawResponse(body=build_completion(request, "no"), delay=0.1 if " 0." in get_request_text(request) else 0)

    server.script = delay_first_row
    assert [trace.id for trace in run_method(server.build_method("zero_shot"), make_texts(9))] == list("012345678")


def test_rows_are_read_lazily(server):
    job = runner.ScoringJob("zero_shot", server.build_method("zero_shot"), TEMPLATE_DIRECTORY / "prompts")
    indices = count()
    infinite_rows = ((Example(id="", text=f"Row {index}."), Trace()) for index in indices)

    async def read_first_trace():
        async with Session(RunSettings(concurrency=1)) as session:
            traces = runner.score_rows(job, [runner.run_analyse_step], infinite_rows, session)
            await anext(traces)
            await traces.aclose()

    asyncio.run(read_first_trace())
    assert next(indices) < 10


def test_responses_in_flight_are_cached_when_the_run_stops(server):
    def exhaust_quota_at_fourth_request(request):
        if len(server.requests) == 4:
            return build_error_response(429, "insufficient_quota")
        return RawResponse(body=build_valid_response(request).body, delay=0.2)

    server.script = exhaust_quota_at_fourth_request
    store = ResponseCache()
    with pytest.raises(DeadpanError, match="quota"):
        run_method(server.build_method("zero_shot"), make_texts(50), RunSettings(concurrency=4), store=store)
    assert len(list(store.iter_entries())) == len(server.requests) - 1 >= 3


def test_openai_credentials_go_to_no_other_server(server, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, API_KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Team: {API_KEY}")
    run_method(server.build_method("zero_shot"), make_texts(1))
    [headers] = server.headers
    assert API_KEY not in str(headers)


def test_api_key_goes_only_to_the_address_that_it_is_bound_to(server, monkeypatch):
    monkeypatch.setenv("OURS", API_KEY)
    run = RunSettings(api_key_env="OURS").bind_api_key(server.url)
    with ScriptedServer() as other_server:
        run_method(server.build_method("zero_shot"), make_texts(1), run)
        run_method(other_server.build_method("zero_shot"), make_texts(1), run)
    assert server.headers[0]["Authorization"] == f"Bearer {API_KEY}"
    assert other_server.headers[0]["Authorization"] == "Bearer none"


def test_api_key_echoed_by_the_server_is_redacted_from_messages_and_the_cache(server, monkeypatch):
    monkeypatch.setenv("OURS", API_KEY)
    run = RunSettings(api_key_env="OURS")
    server.script = lambda request: build_error_response(400, "content_filter", f"Blocked for {API_KEY}.")
    [trace] = run_method(server.build_method("zero_shot"), make_texts(1), run)
    server.script = lambda request: build_error_response(401, "invalid_api_key", f"Incorrect key: {API_KEY}.")
    with pytest.raises(DeadpanError, match="The key was refused") as error_info:
        run_method(server.build_method(), make_texts(1), run)
    cache_bytes = b"".join(path.read_bytes() for path in DiskResponseCache().directory.iterdir())
    assert b"Blocked for [key]" in cache_bytes
    assert API_KEY not in f"{trace.error} {error_info.value} {cache_bytes}"


def test_requests_to_a_self_hosted_server_bypass_the_proxy(server, monkeypatch):
    with ScriptedServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        run_method(server.build_method("zero_shot"), make_texts(1))
    assert (len(server.requests), len(proxy.requests)) == (1, 0)
