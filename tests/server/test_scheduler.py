import asyncio
from threading import Event

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deadpan.cancellation import OperationCancelled, raise_if_cancelled
from deadpan.data.trace import Verdict
from deadpan.errors import DeadpanError
from deadpan.server.scheduler import MAX_SLICE_CHARACTERS, MAX_SLICE_TEXTS, Scheduler, split_request

TIMEOUT_SECONDS = 60


class StubModel:
    """Echoes each text as its reason, and blocks on a text that starts with "block" until it is released."""

    def __init__(self):
        self.batches = []
        self.blocked = Event()
        self.released = Event()
        self.cancelled = Event()

    def detect(self, texts, contexts):
        self.batches.append(texts)
        if "fail" in texts:
            raise DeadpanError("The model failed.")
        if texts[0].startswith("block"):
            self.blocked.set()
            self.wait_for_release()
        return [Verdict(reason=text) for text in texts]

    def wait_for_release(self):
        try:
            while not self.released.wait(0.01):
                raise_if_cancelled()
        except OperationCancelled:
            self.cancelled.set()
            raise


@pytest.fixture
def model():
    stub = StubModel()
    yield stub
    stub.released.set()


async def detect_texts(scheduler, texts):
    verdicts = await asyncio.wait_for(scheduler.detect(texts, [[] for _ in texts]), TIMEOUT_SECONDS)
    return [verdict.reason for verdict in verdicts]


async def start_blocked_request(scheduler, model, texts):
    task = asyncio.create_task(detect_texts(scheduler, texts))
    assert await asyncio.to_thread(model.blocked.wait, TIMEOUT_SECONDS)
    return task


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 2 * MAX_SLICE_CHARACTERS), max_size=20), st.integers(1, 5))
def test_slices_are_bounded_and_preserve_order(lengths, max_text_count):
    texts = ["x" * length for length in lengths]
    slices = list(split_request(texts, [["turn"] for _ in texts], max_text_count))
    assert [text for request_slice in slices for text in request_slice.texts] == texts
    for request_slice in slices:
        character_count = sum(len(text) + len("turn") for text in request_slice.texts)
        assert 1 <= len(request_slice.texts) <= max_text_count
        assert character_count <= MAX_SLICE_CHARACTERS or len(request_slice.texts) == 1


def test_concurrent_requests_share_a_batch(model):
    requests = [["a", "b"], ["c"], ["d", "e"]]

    async def run_requests():
        scheduler = Scheduler(model.detect)
        return await asyncio.gather(*(detect_texts(scheduler, texts) for texts in requests))

    assert asyncio.run(run_requests()) == requests
    assert model.batches == [list("abcde")]


def test_small_request_waits_for_one_slice_of_a_large_request(model):
    large_request = ["block", *map(str, range(10 * MAX_SLICE_TEXTS))]

    async def run_requests():
        scheduler = Scheduler(model.detect)
        large_task = await start_blocked_request(scheduler, model, large_request)
        asyncio.get_running_loop().call_later(0.05, model.released.set)
        await detect_texts(scheduler, ["small"])
        return await large_task

    assert asyncio.run(run_requests()) == large_request
    assert model.batches[1] == ["small"]


@pytest.mark.parametrize(
    ("blocked_texts", "llm_concurrency"),
    [(["block" + "x" * 988_000], None), (["block"] * 2_000, 64)],
    ids=["long text", "slow LLM"],
)
def test_blocked_request_does_not_delay_others(model, blocked_texts, llm_concurrency):
    async def run_requests():
        scheduler = Scheduler(model.detect, llm_concurrency)
        blocked_task = await start_blocked_request(scheduler, model, blocked_texts)
        reasons = await detect_texts(scheduler, ["small", "y" * 20_000])
        return reasons, blocked_task.done()

    assert asyncio.run(run_requests()) == (["small", "y" * 20_000], False)


def test_cancelled_request_stops_its_running_slice_and_drops_the_rest(model):
    async def run_requests():
        scheduler = Scheduler(model.detect)
        task = await start_blocked_request(scheduler, model, ["block"] * (3 * MAX_SLICE_TEXTS))
        task.cancel()
        await detect_texts(scheduler, ["next"])
        return scheduler.pending_text_count

    assert asyncio.run(run_requests()) == 0
    assert model.cancelled.is_set()
    assert model.batches[1:] == [["next"]]


def test_cancelled_request_does_not_stop_a_shared_batch(model):
    async def run_requests():
        scheduler = Scheduler(model.detect)
        cancelled_task = asyncio.create_task(detect_texts(scheduler, ["block"]))
        remaining_task = await start_blocked_request(scheduler, model, ["other"])
        cancelled_task.cancel()
        asyncio.get_running_loop().call_later(0.1, model.released.set)
        return await remaining_task

    assert asyncio.run(run_requests()) == ["other"]
    assert model.batches == [["block", "other"]]


def test_failed_slice_ends_its_request_and_not_later_ones(model):
    async def run_requests():
        scheduler = Scheduler(model.detect)
        with pytest.raises(DeadpanError, match="model failed"):
            await detect_texts(scheduler, ["fail"] * (3 * MAX_SLICE_TEXTS))
        return await detect_texts(scheduler, ["next"])

    assert asyncio.run(run_requests()) == ["next"]
    assert len(model.batches) == 2
