"""Answers requests from batch results, and writes the missing requests as Batch JSONL."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Final

from deadpan.errors import DeadpanError, Failure
from deadpan.llm.answer import Answer
from deadpan.llm.batch.jsonl import list_result_files, parse_result, read_results
from deadpan.llm.budget import Budget
from deadpan.llm.client.completion import TRUNCATED_REPLY, Attempt, build_answer, parse_completion
from deadpan.llm.client.errors import ContentRejectedError, classify_http_error
from deadpan.llm.client.payload import build_payload, estimate_max_usage, get_token_limit
from deadpan.llm.dry_run import CacheMissError, DryRunSession
from deadpan.llm.pricing import compute_cost, compute_max_cost
from deadpan.llm.providers import get_model_price
from deadpan.llm.request import Origin, Request, serialise_canonical
from deadpan.llm.session import Fetch, Session
from deadpan.llm.settings import Price, RunSettings

ENDPOINT: Final = "/v1/chat/completions"
BATCH_PRICE_FACTOR = 0.5


class BatchSession(DryRunSession):
    """A session that answers from the cache and from the result files in the batch directory.

    Args:
        run: The prices and `reply_tries`.
        budget: The budget of a run through the Batch API. It is None if the user runs the files, in which case a
            model needs no price.
        uncharged_files: The result files whose cost has yet to be charged to `budget`.
    """

    def __init__(self, run: RunSettings, budget: Budget | None = None, uncharged_files: Collection[Path] = ()) -> None:
        super().__init__(run, budget=budget)
        self.requires_price = budget is not None
        self.result_lines: defaultdict[str, list[bytes]] = defaultdict(list)
        self.uncharged_lines: set[bytes] = set()
        for path in list_result_files():
            for key, line in read_results(path):
                self.result_lines[key].append(line)
                if path in uncharged_files:
                    self.uncharged_lines.add(line)
        self.last_error: Exception | None = None  # among the requests that are still missing
        self.truncated_keys: set[str] = set()

    async def fetch_lookup(self, origin: Origin, fetch: Fetch) -> Answer:
        """Make the lookup now, since a search cannot be part of a batch."""
        return await Session.fetch_lookup(self, origin, fetch)

    async def fetch_answer(self, request: Request) -> Answer:
        """Build the answer from the results. A request with no valid reply is missing until its tries are used up."""
        llm = request.template.llm
        attempts: list[Attempt] = []
        error = None
        for line in self.result_lines.get(request.key, ()):
            _, response = parse_result(line)
            attempt = parse_completion(response.body, request) if response.status == 200 else Attempt()
            price = self.get_price(request, attempt.usage.input_tokens)
            attempt.cost_usd = BATCH_PRICE_FACTOR * compute_cost(attempt.usage, price)
            if line in self.uncharged_lines:
                self.uncharged_lines.remove(line)
                self.budget.charge_cost(attempt.cost_usd)
            error = None if attempt.is_completion else classify_http_error(response, llm.base_url, llm.model)
            if isinstance(error, ContentRejectedError | Failure):
                attempt.failure = str(error)
            attempts.append(attempt)
            if attempt.value or isinstance(error, ContentRejectedError):
                return build_answer(request, attempts)

        failures = [attempt.failure for attempt in attempts if attempt.failure]
        if len(failures) >= self.run.reply_tries and attempts[-1].failure:
            return build_answer(request, attempts)
        if TRUNCATED_REPLY in failures:
            self.truncated_keys.add(request.key)
        if error and not isinstance(self.last_error, DeadpanError):
            self.last_error = error
        raise CacheMissError("not in the cache")

    def get_price(self, request: Request, input_tokens: int) -> Price:
        try:
            return get_model_price(request.template.llm, self.run, input_tokens)
        except DeadpanError:
            if self.requires_price:
                raise
            return Price(input=0, output=0)

    def serialise_request(self, request: Request) -> tuple[bytes, float]:
        """Return the request's line of Batch JSONL, and its maximum cost."""
        media_parts = request.build_media_parts()
        token_limit = get_token_limit(request.template, after_truncation=request.key in self.truncated_keys)
        payload = build_payload(request, media_parts, token_limit)
        line = serialise_canonical({"custom_id": request.key, "method": "POST", "url": ENDPOINT, "body": payload})
        max_usage = estimate_max_usage(request, media_parts, token_limit)
        max_cost = compute_max_cost(max_usage, self.get_price(request, max_usage.input_tokens))
        return line + b"\n", BATCH_PRICE_FACTOR * max_cost
