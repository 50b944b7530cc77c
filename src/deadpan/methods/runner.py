"""Run a method's steps on many examples concurrently, and yield the traces in input order."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from deadpan.data.example import Example
from deadpan.data.trace import Trace
from deadpan.errors import Failure
from deadpan.knowledge.definitions import define_keywords
from deadpan.knowledge.keywords import find_keywords
from deadpan.llm.agents import Agents
from deadpan.llm.session import Session
from deadpan.methods.base import Method

type Step = Callable[[Method, Example, Trace, Agents], Awaitable[Trace]]
MAX_BUFFERED_ROWS = 8192  # The number of rows that may finish after a slow row before it blocks new ones.


async def run_keywords_step(method: Method, example: Example, trace: Trace, agents: Agents) -> Trace:
    """Add the example's keywords to `trace`."""
    trace.keywords = await find_keywords(example, method, agents)
    return trace


async def run_retrieve_step(method: Method, example: Example, trace: Trace, agents: Agents) -> Trace:
    """Add the definitions of its keywords to `trace`."""
    trace.definitions = await define_keywords(example, trace.keywords, method, agents)
    return trace


async def run_analyse_step(method: Method, example: Example, trace: Trace, agents: Agents) -> Trace:
    """Return the method's analysis of the example, given the definitions in `trace`."""
    return copy_retrieval_fields(trace, await method.analyse(attach_definitions(example, trace), agents))


def get_scoring_steps(method: Method) -> list[Step]:
    """Return the steps of `method` that may call an LLM or a search service."""
    steps: list[Step] = []
    if method.keywords:
        steps += [run_keywords_step, run_retrieve_step]
    if method.uses_llm:
        steps.append(run_analyse_step)
    return steps


def attach_definitions(example: Example, trace: Trace) -> Example:
    """Return `example` with the definitions of `trace`."""
    return example.model_copy(update={"definitions": trace.definitions}) if trace.definitions else example


def copy_retrieval_fields(source: Trace, target: Trace) -> Trace:
    """Copy the id, keywords and definitions of `source` to `target`, and return `target`."""
    target.id = source.id
    target.keywords = source.keywords
    target.definitions = source.definitions
    return target


@dataclass(frozen=True)
class ScoringJob:
    """The inputs that all rows of one scoring run share.

    Args:
        name: The method or variant, as listed in params.yaml.
        method: The method with its settings.
        prompts: The prompts/ directory of the workspace or model.
        repeat: The index of the repeat, which is part of each cache key.
    """

    name: str
    method: Method
    prompts: Path
    repeat: int = 0

    @cached_property
    def prompt_search_path(self) -> tuple[Path, ...]:
        return self.method.get_prompt_search_path(self.prompts)


async def score_row(job: ScoringJob, steps: Sequence[Step], example: Example, trace: Trace, session: Session) -> Trace:
    """Apply `steps` to one row. A `Failure` becomes the trace's error, and a failed trace passes through unchanged."""
    if trace.error is not None:
        return trace
    usage = trace.usage
    try:
        for step in steps:
            repeat = job.repeat if step is run_analyse_step else 0  # All repeats share their definitions.
            agents = session.create_agents(job.method.llm, job.prompt_search_path, example, job.name, repeat)
            agents.usage = usage
            trace = await step(job.method, example, trace, agents)
    except Failure as failure:
        trace = copy_retrieval_fields(trace, Trace(error=str(failure)))
    trace.usage = usage
    return trace


async def score_rows(
    job: ScoringJob, steps: Sequence[Step], rows: Iterable[tuple[Example, Trace]], session: Session
) -> AsyncGenerator[Trace]:
    """Yield the trace of each row in input order, holding at most `MAX_BUFFERED_ROWS` rows in memory.

    Args:
        job: The method and its prompts.
        steps: The steps to apply to each row.
        rows: Each example with its trace from the previous stage.
        session: Sends the requests.
    """
    pending_tasks: deque[asyncio.Task[Trace]] = deque()
    row_slots = asyncio.Semaphore(2 * session.run.concurrency)
    try:
        for example, trace in rows:
            await row_slots.acquire()
            task = asyncio.create_task(score_row(job, steps, example, trace, session))
            task.add_done_callback(lambda _: row_slots.release())
            pending_tasks.append(task)
            while pending_tasks and (pending_tasks[0].done() or len(pending_tasks) >= MAX_BUFFERED_ROWS):
                yield await pending_tasks.popleft()
        while pending_tasks:
            yield await pending_tasks.popleft()
    finally:
        for task in pending_tasks:
            task.cancel()
        await asyncio.gather(*pending_tasks, return_exceptions=True)
