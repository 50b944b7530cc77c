"""Answers one run's requests from the cache, from an identical request in flight, or from the server."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import orjson
from pydantic import ValidationError

from deadpan.data.example import Example
from deadpan.data.trace import Usage
from deadpan.errors import Failure
from deadpan.llm.agents import Agent, Agents, Attachment, Reply, path_seconds
from deadpan.llm.answer import Answer
from deadpan.llm.budget import Budget
from deadpan.llm.cache.reuse import find_reusable_answer, register_reusable_answer
from deadpan.llm.cache.store import DiskResponseCache, ResponseCache
from deadpan.llm.masking import mask_personal_data
from deadpan.llm.prompts import PromptRenderer, SearchPath
from deadpan.llm.providers import get_api_key
from deadpan.llm.request import Origin, Request, RequestTemplate, hash_example_text, hash_json
from deadpan.llm.settings import LLMSettings, RunSettings

if TYPE_CHECKING:
    from deadpan.llm.client.transport import Transport

type Fetch = Callable[[], Awaitable[Any]]
LOCK_POLL_SECONDS = 0.1


class Session:
    """The calls of one run. Use it as an async context manager. It needs no API key until a cache miss.

    Args:
        run: The concurrency, rate limits, retries and prices.
        store: The response cache. The default is the workspace's.
        budget: The spending limit. The default is a new budget of `run.max_cost_usd`.
    """

    def __init__(self, run: RunSettings, store: ResponseCache | None = None, budget: Budget | None = None) -> None:
        self.run = run
        self.budget = budget or Budget(run.max_cost_usd)
        if store:
            self.store = store
        self.hits = 0
        self.misses = 0
        self.exit_stack = ExitStack()
        self.agent_contexts: dict[tuple[int, SearchPath], AgentContext] = {}
        self.transports: dict[str, Transport] = {}
        self.in_flight_requests: dict[str, asyncio.Task[Answer]] = {}
        self.fatal_error: BaseException | None = None

    @cached_property
    def store(self) -> ResponseCache:
        return self.exit_stack.enter_context(DiskResponseCache())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, _: object, error: BaseException | None, __: object) -> None:
        """Await and cache the requests that were already sent, since they are billed, unless the user interrupted."""
        with self.exit_stack:
            is_interrupted = error is not None and not isinstance(error, Exception)
            self.cancel_pending_requests(spare_sent=not is_interrupted)
            try:
                await asyncio.gather(*self.in_flight_requests.values(), return_exceptions=True)
            finally:
                for transport in self.transports.values():
                    await transport.connection.client.close()

    def create_agents(
        self, llm: LLMSettings, prompts: SearchPath, example: Example, method: str, repeat: int = 0
    ) -> Agents:
        """Return the interface through which a method makes its calls for one example.

        Args:
            llm: The method's LLM settings.
            prompts: The directory of prompt templates, or several in order of precedence.
            example: The row, which is recorded as the origin of its answers.
            method: The name of the method or variant.
            repeat: The index of the independent run, which is part of each cache key.
        """
        context = self.agent_contexts.get((id(llm), prompts))
        if context is None:
            renderer = PromptRenderer(prompts, mask_personal_data if llm.mask else str)
            context = self.agent_contexts[id(llm), prompts] = AgentContext(llm, renderer)
        origin = Origin(example.dataset, example.id, method, hash_example_text(example))
        path_seconds.set(0.0)
        return RowAgents(self, context, origin, example.language, repeat)

    async def get_answer(self, request: Request) -> Answer:
        """Return the answer to `request`, calling the server only if no cached answer can serve."""

        async def reuse_or_fetch_answer() -> Answer:
            return find_reusable_answer(self.store, request) or await self.fetch_answer(request)

        answer = await self.get_or_fetch_answer(request.key, request.origin, reuse_or_fetch_answer)
        register_reusable_answer(self.store, request, answer)
        return answer

    async def get_or_fetch_answer(self, key: str, origin: Origin, fetch: Callable[[], Awaitable[Answer]]) -> Answer:
        """Return the answer for `key`, calling `fetch` on a miss, and record that `origin` depends on it."""
        answer = self.store.get(key)
        if answer:
            self.hits += 1
        else:
            answer = await self.await_shared_request(key, fetch)
        if answer.origin != origin and origin.dataset:
            self.store.record_use(key, origin)
        return answer

    async def await_shared_request(self, key: str, fetch: Callable[[], Awaitable[Answer]]) -> Answer:
        """Await the in-flight request for `key`, starting it if needed.

        The task is shielded, so cancelling the caller does not discard a billed response.
        """
        task = self.in_flight_requests.get(key)
        if task:
            self.hits += 1
        elif self.fatal_error:
            raise self.fatal_error
        else:
            task = self.in_flight_requests[key] = asyncio.create_task(self.fetch_with_lock(key, fetch))
            task.add_done_callback(partial(self.handle_request_done, key))
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            caller = asyncio.current_task()
            if task.cancelled() and self.fatal_error and caller and not caller.cancelling():
                raise self.fatal_error from None
            raise

    async def fetch_with_lock(self, key: str, fetch: Callable[[], Awaitable[Answer]]) -> Answer:
        """Fetch and cache the answer for `key`, unless another process holds its lock and caches it first."""
        while True:
            with self.store.try_lock_key(key) as is_locked:
                answer = self.store.get(key)
                if answer is None and is_locked:
                    answer = await fetch()
                if answer:
                    is_new = not answer.author
                    answer = self.store.put_if_absent(key, answer)
                    if is_new:
                        self.misses += 1
                    else:
                        self.hits += 1
                    return answer
            await asyncio.sleep(LOCK_POLL_SECONDS)

    def handle_request_done(self, key: str, task: asyncio.Task[Answer]) -> None:
        """Stop the session if the task raised anything but a row's `Failure`."""
        del self.in_flight_requests[key]
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, Failure) and not self.fatal_error:
            self.fatal_error = error
            self.cancel_pending_requests(spare_sent=True)

    def cancel_pending_requests(self, spare_sent: bool) -> None:
        """Prevent any further request. With `spare_sent`, those that await a response are left to finish."""
        tasks = set(self.in_flight_requests.values())
        for transport in self.transports.values():
            transport.is_closing = True
            if spare_sent:
                tasks -= transport.sending_tasks
        for task in tasks:
            task.cancel()

    async def fetch_answer(self, request: Request) -> Answer:
        """Send `request` to its server."""
        base_url = request.template.llm.base_url
        if base_url not in self.transports:
            get_api_key(base_url, self.run)  # reports a missing key before the slow import
            from deadpan.llm.client.transport import Transport

            self.transports[base_url] = Transport(base_url, self.run, self.budget, self.store)
        return await self.transports[base_url].fetch_answer(request)

    async def fetch_lookup(self, origin: Origin, fetch: Fetch) -> Answer:
        """Call a service other than an LLM, and wrap its result for the cache."""
        return Answer(value=orjson.dumps(await fetch()).decode(), origin=origin, date=date.today().isoformat())


@dataclass
class AgentContext:
    """The objects that all rows of one method share."""

    llm: LLMSettings
    renderer: PromptRenderer
    templates: dict[Agent[Any], RequestTemplate] = field(default_factory=dict)

    def get_template(self, agent: Agent[Any]) -> RequestTemplate:
        template = self.templates.get(agent)
        if template is None:
            template = self.templates[agent] = RequestTemplate(agent, self.llm)
        return template


@dataclass(slots=True)
class RowAgents:
    """Implements `Agents` for one step of one row."""

    session: Session
    context: AgentContext
    origin: Origin
    language: str
    repeat: int
    usage: Usage = field(default_factory=Usage)
    earlier_steps_seconds: float | None = None

    async def ask[R: Reply](self, agent: Agent[R], *attachments: Attachment, **variables: Any) -> R:
        system, user = self.context.renderer.render(agent.prompt, self.language, variables)
        request = Request(self.context.get_template(agent), system, user, attachments, self.repeat, self.origin)
        answer = await self.session.get_answer(request)
        self.record_usage(answer)
        if answer.failure:
            raise Failure(f"{agent.prompt}: {answer.failure}")
        try:
            return agent.reply.model_validate_json(answer.value)
        except ValidationError:
            raise Failure(f"{agent.prompt}: the stored reply is invalid; see `deadpan cache forget`") from None

    async def get_or_compute(self, request: dict[str, Any], fetch: Fetch) -> Any:
        fetch_lookup = partial(self.session.fetch_lookup, self.origin, fetch)
        answer = await self.session.get_or_fetch_answer(hash_json({"lookup": request}), self.origin, fetch_lookup)
        return orjson.loads(answer.value)

    def mask_text(self, text: str) -> str:
        return mask_personal_data(text) if self.context.llm.mask else text

    def record_usage(self, answer: Answer) -> None:
        """Add `answer` to the row's totals. Sums are rounded so that they do not depend on the order of arrival."""
        usage = self.usage
        usage.calls += 1
        usage.input_tokens += answer.input_tokens
        usage.output_tokens += answer.output_tokens
        usage.cost_usd = round(usage.cost_usd + answer.cost_usd, 12)
        usage.seconds = round(usage.seconds + answer.seconds, 3)
        if answer.served_by and answer.served_by not in usage.models:
            usage.models = sorted([*usage.models, answer.served_by])

        if self.earlier_steps_seconds is None:
            self.earlier_steps_seconds = usage.critical_path_seconds
        path_seconds.set(path_seconds.get() + answer.seconds)
        end_seconds = round(self.earlier_steps_seconds + path_seconds.get(), 3)
        usage.critical_path_seconds = max(usage.critical_path_seconds, end_seconds)
