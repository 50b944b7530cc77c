"""Obtains the answer to one request from a server, within the budget. This is the only layer that retries."""

import asyncio
import random
from collections import defaultdict
from time import monotonic
from typing import Any

from deadpan.errors import DeadpanError, Failure
from deadpan.llm.answer import Answer
from deadpan.llm.budget import Budget
from deadpan.llm.cache.store import ResponseCache
from deadpan.llm.client import ollama
from deadpan.llm.client.completion import TRUNCATED_REPLY, Attempt, build_answer, parse_completion
from deadpan.llm.client.connection import Connection
from deadpan.llm.client.errors import (
    ContentRejectedError,
    RateLimitError,
    RequestTimeoutError,
    Response,
    TokenLimitRejectedError,
    TransientError,
    UnreachableError,
    classify_http_error,
)
from deadpan.llm.client.payload import build_payload, estimate_max_usage
from deadpan.llm.client.profile import ModelProfile
from deadpan.llm.client.rate_limiter import AdaptiveRateLimiter
from deadpan.llm.pricing import TokenUsage, compute_cost, compute_max_cost
from deadpan.llm.providers import get_api_key, get_model_price
from deadpan.llm.request import Request, serialise_canonical
from deadpan.llm.settings import Price, RunSettings

BACKOFF_SECONDS = 0.5
RATE_LIMIT_TIMEOUT_SECONDS = 600
MAX_CONSECUTIVE_FAILURES = 20  # beyond this, the cause is the server and not the rows
MIN_TOKEN_LIMIT = 256
UNLIMITED_REPLY_TOKENS = 32_768  # assumed for a server that may ignore the token limit


class Transport:
    """The client of one server.

    Args:
        base_url: The server's address.
        run: The limits, retry counts and prices.
        budget: Each call is reserved and charged here.
        store: Holds the request schedule that processes share.
    """

    def __init__(self, base_url: str, run: RunSettings, budget: Budget, store: ResponseCache) -> None:
        self.base_url = base_url
        self.run = run
        self.budget = budget
        self.api_key = get_api_key(base_url, run)
        self.connection = Connection(base_url, self.api_key, run)
        self.rate_limiter = AdaptiveRateLimiter(base_url, run, store)
        self.profiles: defaultdict[str, ModelProfile] = defaultdict(ModelProfile)
        self.sending_tasks: set[Any] = set()
        self.is_closing = False
        self.last_completion_time = 0.0
        self.consecutive_failure_count = 0

    async def fetch_answer(self, request: Request) -> Answer:
        """Return the answer to cache: a valid reply, or the failure of the last of `run.reply_tries` tries.

        Raises:
            Failure: The row fails, and nothing is to be cached.
            DeadpanError: The run must stop.
        """
        attempts: list[Attempt] = []
        try:
            await self.collect_attempts(request, attempts)
        except ContentRejectedError as error:
            attempts.append(Attempt(failure=str(error)))
        except Failure as error:
            self.consecutive_failure_count += 1
            if self.consecutive_failure_count >= MAX_CONSECUTIVE_FAILURES:
                raise DeadpanError(f"Every request is failing: {error}. Answers so far are cached.") from None
            raise Failure(f"{request.template.agent.prompt}: {error}") from None
        return build_answer(request, attempts)

    async def collect_attempts(self, request: Request, attempts: list[Attempt]) -> None:
        """Call the server until a reply is valid or the tries are used up. Every call is appended to `attempts`."""
        template = request.template
        for _ in range(self.run.reply_tries):
            after_truncation = any(attempt.failure == TRUNCATED_REPLY for attempt in attempts)
            token_limit = self.profiles[template.llm.model].choose_token_limit(template, after_truncation)
            attempt = await self.send_with_retries(request, token_limit, attempts)
            if ollama.may_have_truncated_prompt(attempt, request):
                probe = await self.send_with_retries(ollama.build_probe_request(request), 1, [])
                if probe.usage.input_tokens == attempt.usage.input_tokens:
                    raise ContentRejectedError(ollama.TRUNCATED_PROMPT)
            if not attempt.failure:
                return

    async def send_with_retries(self, request: Request, token_limit: int, attempts: list[Attempt]) -> Attempt:
        """Return the first completion, retrying rate limits and transient errors."""
        start_time, error_count, rate_limit_count = monotonic(), 0, 0
        while True:
            try:
                await self.send(request, token_limit, attempts, rate_limit_count)
                if attempts[-1].is_completion:
                    return attempts[-1]
            except TokenLimitRejectedError:
                if token_limit <= MIN_TOKEN_LIMIT:
                    raise
                token_limit //= 2
            except TransientError as error:
                wait_seconds = self.rate_limiter.cooldown_end_time - max(start_time, self.last_completion_time)
                if wait_seconds > RATE_LIMIT_TIMEOUT_SECONDS:
                    raise DeadpanError(f"The server takes no requests for now: {error}. Run again later.") from None
                if isinstance(error, RateLimitError):
                    rate_limit_count += 1
                    continue
                self.check_retries_left(error, error_count)
                await asyncio.sleep(compute_backoff_seconds(error_count))
                error_count += 1

    def check_retries_left(self, error: TransientError, retry_count: int) -> None:
        """Raise if `error` is final. A server that has never answered gets only one retry to accept a connection."""
        if isinstance(error, UnreachableError):
            if retry_count >= (self.run.retries if self.last_completion_time else 1):
                raise DeadpanError(f"{error}. Start the server, or correct llm.base_url.") from None
        elif retry_count >= self.run.retries:
            raise Failure(str(error)) from None

    async def send(self, request: Request, token_limit: int, attempts: list[Attempt], rate_limit_count: int) -> None:
        """Make one call and append it to `attempts`. Raise its error, unless the next payload will avoid it."""
        template, llm = request.template, request.template.llm
        profile = self.profiles[llm.model]
        async with self.rate_limiter:
            # Decoded inside the concurrency slot, so that only the clips in flight are held in memory.
            media_parts = await asyncio.to_thread(request.build_media_parts) if request.attachments else []
            max_usage = estimate_max_usage(request, media_parts, token_limit)
            price = get_model_price(llm, self.run, max_usage.input_tokens)
            async with self.budget.reserve_cost(lambda: self.compute_reservation(max_usage, price, profile)):
                await self.rate_limiter.wait_for_capacity(request.estimate_input_tokens() + token_limit)
                payload = build_payload(request, media_parts, token_limit)
                profile.adapt_payload(payload, template)
                send_time = monotonic()
                response = await self.post(payload, compute_max_cost(max_usage, price))
                attempt = parse_completion(response.body, request) if response.status == 200 else Attempt()
                price = get_model_price(llm, self.run, attempt.usage.input_tokens)
                attempt.cost_usd = max(attempt.cost_usd, compute_cost(attempt.usage, price))
                self.budget.charge_cost(attempt.cost_usd)
            attempts.append(attempt)

            if attempt.is_completion:
                self.last_completion_time = monotonic()
                attempt.seconds = self.last_completion_time - send_time
                self.consecutive_failure_count = 0
                self.rate_limiter.record_success()
                profile.record_completion(attempt, token_limit)
            elif not profile.record_rejection(response, payload, template):
                error = classify_http_error(response, self.base_url, llm.model, self.api_key)
                if isinstance(error, RateLimitError) or (isinstance(error, TransientError) and response.retry_after):
                    cooldown_seconds = response.retry_after or compute_backoff_seconds(rate_limit_count)
                    self.rate_limiter.record_overload(send_time, cooldown_seconds)
                raise error

    def compute_reservation(self, max_usage: TokenUsage, price: Price, profile: ModelProfile) -> float:
        """Return the cost to reserve for a call.

        Some servers ignore the token limit, or exclude reasoning from it. So the longest reply so far is reserved
        if it is above the limit, and before the first reply a very long one is reserved as far as the budget allows.
        """
        reply_tokens = profile.longest_reply_tokens
        if reply_tokens is None:
            unlimited_cost = compute_max_cost(max_usage._replace(output_tokens=UNLIMITED_REPLY_TOKENS), price)
            return max(compute_max_cost(max_usage, price), min(unlimited_cost, self.budget.remaining))
        return compute_max_cost(max_usage._replace(output_tokens=max(max_usage.output_tokens, reply_tokens)), price)

    async def post(self, payload: dict[str, Any], max_cost: float) -> Response:
        """Send `payload`. If no response arrives, charge `max_cost`, since the server may have billed the call."""
        if self.is_closing:
            raise asyncio.CancelledError
        task, send_time = asyncio.current_task(), monotonic()
        self.sending_tasks.add(task)
        try:
            return await self.connection.post(serialise_canonical(payload))
        except (TransientError, asyncio.CancelledError) as error:
            if not isinstance(error, UnreachableError):
                self.budget.charge_cost(max_cost)
            if isinstance(error, RequestTimeoutError):
                self.rate_limiter.record_overload(send_time)
            raise
        finally:
            self.sending_tasks.discard(task)


def compute_backoff_seconds(retry_count: int) -> float:
    """Return an exponential delay with jitter."""
    return BACKOFF_SECONDS * 2 ** min(retry_count, 6) * random.uniform(0.75, 1)
