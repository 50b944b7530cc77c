"""Every billed token is counted, and spending never exceeds the limit."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from scripted import RawResponse, build_valid_response, chain_scripts, make_texts, run_method

from deadpan.llm.budget import Budget, BudgetExceededError
from deadpan.llm.cache.store import ResponseCache
from deadpan.llm.settings import RunSettings

CALL_COST = (200 * 0.10 + 50 * 0.50) / 1e6  # the scripted usage at the default model's price


class BillingScript:
    """Generates replies of a given length at gpt-4o's price, and totals the bill."""

    def __init__(self, get_reply_tokens, obeys_limit=True):
        self.get_reply_tokens = get_reply_tokens
        self.obeys_limit = obeys_limit
        self.bill = 0

    def __call__(self, request):
        token_count = self.get_reply_tokens()
        is_truncated = self.obeys_limit and token_count > request["max_tokens"]
        usage = {"prompt_tokens": 200, "completion_tokens": request["max_tokens"] if is_truncated else token_count}
        self.bill += (2.5 * usage["prompt_tokens"] + 10 * usage["completion_tokens"]) / 1e6
        return build_valid_response(request, "length" if is_truncated else "stop", usage=usage)


@pytest.mark.parametrize("obeys_limit", [True, False])
def test_default_budget_holds_against_very_long_replies(server, obeys_limit):
    server.script = BillingScript(lambda: 16_384, obeys_limit)
    server.latency = 0.02
    with pytest.raises(BudgetExceededError, match="run.max_cost_usd"):
        run_method(server.build_method("zero_shot", llm={"model": "gpt-4o"}), make_texts(200))
    assert 4.5 < server.script.bill <= 5


@pytest.mark.parametrize("seed", range(5))
def test_bill_equals_the_recorded_spending_and_is_within_any_limit(server, seed):
    rng = random.Random(seed)
    server.script = BillingScript(lambda: int(10 ** rng.uniform(1, 4.3)))
    budget = Budget(rng.uniform(0.05, 1))
    method = server.build_method(llm={"model": "gpt-4o", "max_tokens": rng.choice([None, 300, 5000])})
    with pytest.raises(BudgetExceededError):
        run_method(method, make_texts(500), RunSettings(concurrency=rng.randint(1, 64)), budget=budget)
    assert 0 < budget.spent == pytest.approx(server.script.bill)
    assert budget.spent <= budget.limit


def test_second_run_pays_only_for_the_remaining_rows(server):
    method, budget = server.build_method("zero_shot", llm={"max_tokens": 50}), Budget(20.5 * CALL_COST)
    with pytest.raises(BudgetExceededError):
        run_method(method, make_texts(60), budget=budget)
    assert 16 <= len(server.requests) <= 20
    assert budget.spent == pytest.approx(len(server.requests) * CALL_COST)
    run_method(method, make_texts(60))
    assert len(server.requests) == 60


def test_threads_share_a_budget_and_pay_once_for_each_request(server):
    server.latency = 0.05
    method, budget, store = server.build_method("zero_shot"), Budget(1), ResponseCache()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: run_method(method, make_texts(10), budget=budget, store=store), range(4)))
    assert len(server.requests) == 10
    assert budget.spent == pytest.approx(10 * CALL_COST)


def test_zero_budget_allows_only_replays_and_free_models(server):
    run_method(server.build_method("zero_shot"), make_texts(1))
    for llm in ({}, {"model": "ours"}):
        [trace] = run_method(server.build_method("zero_shot", llm=llm), make_texts(1), RunSettings(max_cost_usd=0))
        assert trace.error is None
    with pytest.raises(BudgetExceededError):
        run_method(server.build_method("zero_shot"), make_texts(2), RunSettings(max_cost_usd=0))
    assert len(server.requests) == 2


@pytest.mark.parametrize("llm", [{"reasoning_effort": "high"}, {"parameters": {"n": 8}}])
def test_reservation_covers_reasoning_and_extra_choices(server, llm):
    run = RunSettings(max_cost_usd=0.002)
    with pytest.raises(BudgetExceededError):
        run_method(server.build_method("zero_shot", llm=llm), make_texts(1), run)
    assert run_method(server.build_method("zero_shot"), make_texts(1), run)[0].error is None


@pytest.mark.parametrize(
    ("model", "usage", "expected_microdollars"),
    [
        ("gpt-6-luna", {"prompt_tokens_details": {"cached_tokens": 900}}, 100 * 0.1 + 900 * 0.01 + 10 * 0.5),
        ("gpt-6-luna", {"prompt_tokens": "1000", "completion_tokens": "10"}, 1000 * 0.1 + 10 * 0.5),
        ("gpt-6-luna", {"total_tokens": 5010}, 1000 * 0.1 + 4010 * 0.5),
        ("gpt-audio-1.5", {"prompt_tokens_details": {"audio_tokens": 600}}, 400 * 2.5 + 600 * 32 + 10 * 10),
    ],
    ids=["cached tokens", "counts as strings", "reasoning only in the total", "audio tokens"],
)
def test_cost_follows_the_reported_usage(server, model, usage, expected_microdollars):
    usage = {"prompt_tokens": 1000, "completion_tokens": 10} | usage
    server.script = lambda request: build_valid_response(request, usage=usage)
    [trace] = run_method(server.build_method("zero_shot", llm={"model": model}), make_texts(1))
    assert trace.usage.cost_usd * 1e6 == pytest.approx(expected_microdollars)


def test_cost_is_estimated_without_reported_usage(server):
    server.script = lambda request: build_valid_response(request, usage=None)
    assert 10 < run_method(server.build_method("zero_shot"), make_texts(1))[0].usage.cost_usd * 1e6 < 50


def test_billed_error_is_counted(server):
    server.script = chain_scripts(lambda request: build_valid_response(request, "error"))
    budget = Budget(1)
    [trace] = run_method(server.build_method("zero_shot"), make_texts(1), budget=budget)
    assert budget.spent == pytest.approx(trace.usage.cost_usd) == pytest.approx(2 * CALL_COST)


@pytest.mark.parametrize(
    ("response", "cause"), [(RawResponse(delay=60), "run.timeout_seconds"), (RawResponse(0), "dropped the connection")]
)
def test_call_without_a_response_is_charged_at_its_token_limit(server, response, cause):
    server.script = lambda request: response
    budget, run = Budget(1), RunSettings(timeout_seconds=0.5, retries=1)
    [trace] = run_method(server.build_method("zero_shot"), make_texts(1), run, budget=budget)
    assert cause in trace.error
    assert 2 < budget.spent / (1024 * 0.50 / 1e6) < 3
