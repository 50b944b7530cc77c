"""Fair scheduling of detection across concurrent requests.

Each request is split into bounded slices that join a first-in, first-out queue one after another, so requests take
turns. A text cannot be split, so long texts go to separate queues with their own threads.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from math import inf
from threading import Event

from deadpan.cancellation import OperationCancelled, cancel_on
from deadpan.data.trace import Verdict

type DetectFunction = Callable[[list[str], list[list[str]]], list[Verdict]]

MAX_SLICE_TEXTS = 128
MAX_SLICE_CHARACTERS = 8_000
QUEUE_CHARACTER_LIMITS = (MAX_SLICE_CHARACTERS, 40_000, 200_000, inf)
MAX_LLM_WORKERS = 8


@dataclass
class Slice:
    """Consecutive texts of one request, with their contexts."""

    texts: list[str] = field(default_factory=list)
    contexts: list[list[str]] = field(default_factory=list)
    character_count: int = 0


def split_request(texts: Sequence[str], contexts: Sequence[list[str]], max_text_count: int) -> Iterator[Slice]:
    """Yield slices of at most `max_text_count` texts. Only a slice of one text exceeds `MAX_SLICE_CHARACTERS`."""
    current = Slice()
    for text, context in zip(texts, contexts, strict=True):
        character_count = len(text) + len("\n".join(context))
        is_full = len(current.texts) == max_text_count
        if current.texts and (is_full or current.character_count + character_count > MAX_SLICE_CHARACTERS):
            yield current
            current = Slice()
        current.texts.append(text)
        current.contexts.append(context)
        current.character_count += character_count
    if current.texts:
        yield current


type Batch = list[tuple[Slice, asyncio.Future[list[Verdict]]]]


class SliceQueue:
    """Runs slices in arrival order on a fixed number of threads.

    Args:
        detect: The blocking function that scores a batch.
        worker_count: The number of batches that may run at once.
        merge_slices: Whether waiting slices may share a batch, within the limits of one slice.
    """

    def __init__(self, detect: DetectFunction, worker_count: int, merge_slices: bool) -> None:
        self._detect = detect
        self._worker_count = worker_count
        self._merge_slices = merge_slices
        self._executor = ThreadPoolExecutor(worker_count, thread_name_prefix="detect")
        self._waiting: deque[tuple[Slice, asyncio.Future[list[Verdict]]]] = deque()
        self._running_tasks: set[asyncio.Task[None]] = set()

    async def submit(self, request_slice: Slice) -> list[Verdict]:
        """Queue a slice and await its verdicts. Cancelling the caller drops the slice."""
        loop = asyncio.get_running_loop()
        future: asyncio.Future[list[Verdict]] = loop.create_future()
        self._waiting.append((request_slice, future))
        loop.call_soon(self._start_batches)
        return await future

    def _start_batches(self) -> None:
        while len(self._running_tasks) < self._worker_count:
            batch = self._pop_batch()
            if not batch:
                return
            task = asyncio.create_task(self._run_batch(batch))
            self._running_tasks.add(task)
            task.add_done_callback(self._handle_batch_done)

    def _handle_batch_done(self, task: asyncio.Task[None]) -> None:
        self._running_tasks.remove(task)
        self._start_batches()

    def _pop_batch(self) -> Batch:
        batch: Batch = []
        text_count = character_count = 0
        while self._waiting:
            request_slice, future = self._waiting[0]
            if not future.cancelled():
                text_count += len(request_slice.texts)
                character_count += request_slice.character_count
                fits = text_count <= MAX_SLICE_TEXTS and character_count <= MAX_SLICE_CHARACTERS
                if batch and not (fits and self._merge_slices):
                    break
                batch.append((request_slice, future))
            self._waiting.popleft()
        return batch

    async def _run_batch(self, batch: Batch) -> None:
        texts = [text for request_slice, _ in batch for text in request_slice.texts]
        contexts = [context for request_slice, _ in batch for context in request_slice.contexts]
        cancel_event = Event()

        def cancel_if_abandoned(_: object) -> None:
            if all(future.cancelled() for _, future in batch):
                cancel_event.set()

        def detect_batch() -> list[Verdict]:
            with cancel_on(cancel_event):
                return self._detect(texts, contexts)

        for _, future in batch:
            future.add_done_callback(cancel_if_abandoned)
        try:
            verdicts = await asyncio.get_running_loop().run_in_executor(self._executor, detect_batch)
        except OperationCancelled:
            return
        except Exception as error:
            for _, future in batch:
                if not future.cancelled():
                    future.set_exception(error)
            return

        start = 0
        for request_slice, future in batch:
            end = start + len(request_slice.texts)
            if not future.cancelled():
                future.set_result(verdicts[start:end])
            start = end


class Scheduler:
    """Shares one detector between concurrent requests.

    Args:
        detect: The blocking function that scores a batch. It is called from several threads.
        llm_concurrency: `run.concurrency` if `detect` calls an LLM, otherwise None. LLM slices mostly wait for the
            network, so several run at once and none is merged with another request's.
    """

    def __init__(self, detect: DetectFunction, llm_concurrency: int | None = None) -> None:
        self.pending_text_count = 0
        if llm_concurrency is None:
            self._queues = {limit: SliceQueue(detect, 1, merge_slices=True) for limit in QUEUE_CHARACTER_LIMITS}
            self._max_slice_texts = MAX_SLICE_TEXTS
            self._max_parallel_slices = 1
        else:
            worker_count = min(MAX_LLM_WORKERS, llm_concurrency)
            self._queues = {inf: SliceQueue(detect, worker_count, merge_slices=False)}
            self._max_slice_texts = llm_concurrency // worker_count
            self._max_parallel_slices = max(1, worker_count // 2)

    async def detect(self, texts: Sequence[str], contexts: Sequence[list[str]]) -> list[Verdict]:
        """Return one verdict for each text, in order. An error or a cancellation drops the remaining slices."""
        semaphore = asyncio.Semaphore(self._max_parallel_slices)

        async def submit_slice(request_slice: Slice) -> list[Verdict]:
            limit = min(limit for limit in self._queues if request_slice.character_count <= limit)
            await semaphore.acquire()
            verdicts = await self._queues[limit].submit(request_slice)
            semaphore.release()  # Not released after an error, so that no further slice starts.
            return verdicts

        slices = split_request(texts, contexts, self._max_slice_texts)
        tasks = [asyncio.create_task(submit_slice(request_slice)) for request_slice in slices]
        self.pending_text_count += len(texts)
        try:
            return [verdict for verdicts in await asyncio.gather(*tasks) for verdict in verdicts]
        finally:
            self.pending_text_count -= len(texts)
            for task in tasks:
                task.cancel()
