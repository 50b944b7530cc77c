"""Each provider is sent what its documentation allows. Every request goes to the scripted server."""

import json

import pytest
from pydantic import create_model
from scripted import build_error_response, build_valid_response, get_request_text, make_texts, run_method

from deadpan.errors import DeadpanError
from deadpan.llm.agents import Percent
from deadpan.llm.client import transport
from deadpan.llm.client.connection import Connection
from deadpan.llm.client.payload import replace_bounds
from deadpan.llm.pricing import TokenUsage, compute_cost
from deadpan.llm.providers import ALL_BOUNDS, get_api_key, get_model_price
from deadpan.llm.settings import OPENAI_BASE_URL, LLMSettings, RunSettings

OPENAI_EU = "https://eu.api.openai.com/v1"
AZURE = "https://ours.openai.azure.com/openai/v1"
ANTHROPIC = "https://api.anthropic.com/v1"
GEMINI = "https://generativelanguage.googleapis.com/v1beta/openai"
OPENROUTER = "https://openrouter.ai/api/v1"
SELF_HOSTED = "http://localhost:8000/v1"
EXPLICIT_CACHE = {"prompt_cache_options": {"mode": "explicit"}}
NO_REASONING = {"temperature": 0, "reasoning_effort": "none"}


@pytest.fixture(autouse=True)
def redirect_to_scripted_server(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-a-real-key")
    monkeypatch.setattr(transport, "Connection", lambda _, api_key, run: Connection(server.url, api_key, run))


def send_request(server, method="zero_shot", **llm):
    """Score one text, and return the last request body."""
    [trace] = run_method(server.build_method(method, llm=llm), ["Oh good."])
    assert trace.error is None
    return server.requests[-1]


def get_price(base_url, model, input_tokens=0, **llm):
    return get_model_price(LLMSettings(base_url=base_url, model=model, **llm), RunSettings(), input_tokens)


@pytest.mark.parametrize(
    ("base_url", "model", "expected"),
    [
        (OPENAI_BASE_URL, "gpt-6-luna", {"max_completion_tokens": 1024, **NO_REASONING, **EXPLICIT_CACHE}),
        (OPENAI_EU, "gpt-6-luna", {"max_completion_tokens": 1024, **NO_REASONING, **EXPLICIT_CACHE}),
        (OPENAI_BASE_URL, "gpt-6.3-astra", {"max_completion_tokens": 8192, **EXPLICIT_CACHE}),
        (OPENAI_BASE_URL, "gpt-5.6-sol", {"max_completion_tokens": 8192, **EXPLICIT_CACHE}),
        (OPENAI_BASE_URL, "gpt-5.5", {"max_completion_tokens": 8192}),
        (OPENAI_BASE_URL, "gpt-4o", {"max_completion_tokens": 1024, "temperature": 0}),
        (AZURE, "gpt-6-luna", {"max_completion_tokens": 1024, **NO_REASONING}),
        (ANTHROPIC, "claude-haiku-4-5", {"max_tokens": 1024, "temperature": 0}),
        (ANTHROPIC, "claude-sonnet-5-5", {"max_tokens": 8192}),
        (GEMINI, "gemini-3.8-flash", {"max_tokens": 8192, "temperature": 0}),
        (OPENROUTER, "openai/gpt-6-luna", {"max_tokens": 8192}),
        (SELF_HOSTED, "qwen", {"max_tokens": 1024, "temperature": 0}),
    ],
)
def test_default_parameters_fit_the_provider_and_the_model(server, base_url, model, expected):
    body = send_request(server, base_url=base_url, model=model)
    del body["messages"], body["response_format"]
    assert body == {"model": model, **expected}


def test_explicit_parameters_are_sent_as_given(server):
    parameters = {"temperature": None, "seed": 1, "max_completion_tokens": 77}
    body = send_request(server, model="qwen", parameters=parameters)
    assert body.keys() - {"model", "messages", "response_format"} == {"seed", "max_completion_tokens"}
    assert (body["seed"], body["max_completion_tokens"]) == (1, 77)
    assert send_request(server, model="gpt-6.1-sol", temperature=1)["temperature"] == 1


@pytest.mark.parametrize(
    ("base_url", "model", "has_numeric_bounds"),
    [
        (OPENAI_BASE_URL, "gpt-6-luna", True),
        (GEMINI, "gemini-3.8-flash", True),
        (SELF_HOSTED, "qwen", True),
        (AZURE, "gpt-6-luna", False),
        (ANTHROPIC, "claude-haiku-4-5", False),
        (OPENROUTER, "openai/gpt-6-luna", False),
        (SELF_HOSTED, "anthropic/claude-haiku-4-5", False),
    ],
)
def test_schema_has_only_the_bounds_that_the_provider_supports(server, base_url, model, has_numeric_bounds):
    send_request(server, "wmsar", base_url=base_url, model=model)
    schemas = json.dumps([request["response_format"] for request in server.requests])
    assert "minLength" not in schemas
    assert "maxLength" not in schemas
    assert "at most 800" in schemas
    assert ("minimum" in schemas, "maximum" in schemas) == (has_numeric_bounds, has_numeric_bounds)


def test_reply_field_named_like_a_bound_is_kept():
    schema = replace_bounds(create_model("Range", minimum=Percent).model_json_schema(), ALL_BOUNDS)
    assert schema["properties"] == {
        "minimum": {"title": "Minimum", "type": "integer", "description": "At least 0. At most 100."}
    }


def test_schema_is_repeated_in_the_prompt_for_anthropic(server):
    body = send_request(server, base_url=ANTHROPIC, model="claude-haiku-4-5")
    schema_text = get_request_text(body, "system").splitlines()[-1]
    assert json.loads(schema_text) == body["response_format"]["json_schema"]["schema"]


def reject_legacy_parameters(request):
    """Respond as an OpenAI reasoning model does."""
    if "max_tokens" in request:
        message = "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
        return build_error_response(400, "unsupported_parameter", message)
    if "temperature" in request:
        return build_error_response(400, "unsupported_value", "'temperature' does not support 0 with this model.")
    return None


def test_unknown_model_name_is_adapted_to_once_from_its_errors(server):
    server.script = reject_legacy_parameters
    method = server.build_method("zero_shot", llm={"model": "our-deployment"})
    traces = run_method(method, make_texts(5), RunSettings(concurrency=1))
    assert [trace.error for trace in traces] == [None] * 5
    assert len(server.requests) == 5 + 2


def test_explicit_temperature_is_never_dropped(server):
    server.script = reject_legacy_parameters
    with pytest.raises(DeadpanError, match="temperature.*Correct the llm section"):
        send_request(server, model="our-deployment", temperature=0.5)


def test_token_limit_is_lowered_to_fit_a_small_context(server):
    too_large = build_error_response(400, message="'max_tokens' is too large. The maximum context length is 2048.")
    server.script = lambda request: too_large if request["max_tokens"] > 600 else None
    assert send_request(server, model="qwen")["max_tokens"] == 512


@pytest.mark.parametrize(
    ("llm", "expected_limits"), [({}, [1024, 8192, 6000]), ({"max_tokens": 1600}, [1600, 3200] * 2)]
)
def test_token_limit_is_raised_after_a_truncated_reply(server, llm, expected_limits):
    def reply_with_3000_tokens(request):
        usage = {"completion_tokens": min(request["max_tokens"], 3000)}
        return build_valid_response(request, "length" if request["max_tokens"] < 3000 else "stop", usage=usage)

    server.script = reply_with_3000_tokens
    method = server.build_method("zero_shot", llm={"model": "qwen", **llm})
    run_method(method, make_texts(3), RunSettings(concurrency=1))
    limits = [request["max_tokens"] for request in server.requests]
    assert set(limits) == set(expected_limits)
    assert limits[-1] == expected_limits[-1]


def test_openai_key_is_the_default_only_for_openai_hosts():
    assert get_api_key(OPENAI_BASE_URL, RunSettings()) == get_api_key(OPENAI_EU, RunSettings()) == "sk-not-a-real-key"
    for base_url in (AZURE, "https://api.openai.com.example.com/v1", "http://eu.api.openai.com/v1"):
        assert get_api_key(base_url, RunSettings()) is None


def test_price_depends_on_region_service_tier_and_prompt_length():
    standard_rate = get_price(OPENAI_BASE_URL, "gpt-6-luna").input
    assert standard_rate == 0.1
    assert get_price(OPENAI_EU, "gpt-6-luna").input == pytest.approx(1.1 * standard_rate)
    assert get_price(OPENAI_BASE_URL, "gpt-6-luna", parameters={"service_tier": "priority"}).input > standard_rate
    assert get_price(OPENAI_BASE_URL, "gpt-6-luna", input_tokens=300_000).input > standard_rate


def test_only_open_models_on_self_hosted_servers_are_free():
    assert get_price(SELF_HOSTED, "gpt-oss:20b").output == get_price(SELF_HOSTED, "mistral-large").output == 0
    assert get_price(SELF_HOSTED, "gpt-4o").output == 10
    llm = LLMSettings(base_url="https://llm.example.com/v1", model="novel")
    with pytest.raises(DeadpanError, match="price of novel is not known"):
        get_model_price(llm, RunSettings())
    price = get_model_price(llm, RunSettings(prices={"novel": {"input": 1, "output": 2}}))
    assert compute_cost(TokenUsage(10**6, 10**6), price) == 3


def test_cost_reported_by_openrouter_is_charged(server):
    server.script = lambda request: build_valid_response(request, usage={"prompt_tokens": 9, "cost": 0.25})
    method = server.build_method("zero_shot", llm={"base_url": OPENROUTER, "model": "openai/gpt-6-luna"})
    assert run_method(method, ["Oh good."])[0].usage.cost_usd == 0.25
