"""Request pacing, on a clock that advances only when a request sleeps."""

import asyncio
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from scripted import build_error_response, make_texts, run_method

from deadpan.llm.cache.store import DiskResponseCache, ResponseCache
from deadpan.llm.client import rate_limiter
from deadpan.llm.settings import RunSettings

START_TIME = 1000.0


@pytest.fixture
def clock(monkeypatch):
    fake_clock, real_sleep = SimpleNamespace(now=START_TIME), asyncio.sleep

    async def advance_clock(seconds):
        fake_clock.now += seconds
        await real_sleep(0)

    monkeypatch.setattr(rate_limiter, "monotonic", lambda: fake_clock.now)
    monkeypatch.setattr(rate_limiter, "time", lambda: fake_clock.now)
    monkeypatch.setattr(asyncio, "sleep", advance_clock)
    return fake_clock


def build_limiter(store=None, base_url="http://localhost/v1", **run_settings):
    return rate_limiter.AdaptiveRateLimiter(base_url, RunSettings(**run_settings), store or ResponseCache())


async def simulate_requests(limiter, clock, request_count, token_count=0):
    """Return the send time of each request, and the maximum number in flight."""
    send_times, in_flight_counts, in_flight = [], [], set()

    async def send_request(index):
        async with limiter:
            await limiter.wait_for_capacity(token_count)
            in_flight.add(index)
            send_times.append(clock.now - START_TIME)
            in_flight_counts.append(len(in_flight))
            for _ in range(50):
                await asyncio.sleep(0)
            in_flight.remove(index)

    await asyncio.gather(*map(send_request, range(request_count)))
    return send_times, max(in_flight_counts)


def get_send_times(limiter, clock, request_count, token_count=0):
    return asyncio.run(simulate_requests(limiter, clock, request_count, token_count))[0]


@pytest.mark.parametrize(
    ("limits", "interval"),
    [
        ({}, 0),
        ({"requests_per_minute": 30}, 2),
        ({"tokens_per_minute": 6000}, 5),
        ({"requests_per_minute": 6, "tokens_per_minute": 6000}, 10),
    ],
)
def test_requests_are_spaced_to_stay_within_the_limits(clock, limits, interval):
    send_times = get_send_times(build_limiter(**limits), clock, 4, token_count=500)
    assert send_times == [0, interval, 2 * interval, 3 * interval]


def test_limiters_with_separate_connections_to_one_cache_share_a_schedule_per_server(clock):
    with ExitStack() as stack:
        first_store, second_store = (stack.enter_context(DiskResponseCache()) for _ in range(2))
        assert get_send_times(build_limiter(first_store, requests_per_minute=30), clock, 2) == [0, 2]
        assert get_send_times(build_limiter(second_store, requests_per_minute=30), clock, 2) == [4, 6]
        other_server_limiter = build_limiter(second_store, "http://other/v1", requests_per_minute=30)
        assert get_send_times(other_server_limiter, clock, 1) == [6]


def test_schedule_is_discarded_when_the_clock_is_set_back(clock):
    store = ResponseCache()
    get_send_times(build_limiter(store, requests_per_minute=30), clock, 1)
    clock.now -= 500
    assert get_send_times(build_limiter(store, requests_per_minute=30), clock, 1) == [-500]


def test_all_requests_share_the_longest_cooldown(clock):
    limiter = build_limiter()
    for cooldown_seconds in (7, 3, 7):
        limiter.record_overload(START_TIME - 1, cooldown_seconds)
    assert get_send_times(limiter, clock, 4) == [7] * 4


def test_concurrency_decreases_once_per_burst_of_rejections_and_recovers(clock):
    limiter = build_limiter(concurrency=10)

    async def measure_concurrency():
        await simulate_requests(limiter, clock, 10)  # the slot count changes only as requests end
        _, max_in_flight = await simulate_requests(limiter, clock, 30)
        return max_in_flight

    async def check_decrease_and_recovery():
        for _ in range(10):
            limiter.record_overload(START_TIME - 1)
        assert await measure_concurrency() == 7
        for _ in range(100):
            limiter.record_success()
        assert await measure_concurrency() == 10

    asyncio.run(check_decrease_and_recovery())


def test_concurrency_converges_below_the_server_capacity(server):
    server.latency = 0.01
    server.script = lambda request: build_error_response(429, retry_after_ms=5) if server.active_requests >= 4 else None
    traces = run_method(server.build_method("zero_shot"), make_texts(150), RunSettings(concurrency=32, retries=0))
    assert not any(trace.error for trace in traces)
    assert len(server.requests) < 2 * 150
