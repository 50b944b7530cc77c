"""Estimates the remaining cost of a run. Calls are counted; tokens, and therefore dollars, are estimated."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from statistics import fmean
from typing import Any

from deadpan.data.example import Example
from deadpan.errors import DeadpanError
from deadpan.llm.agents import Agent
from deadpan.llm.dry_run import DryRunSession, RowRequests
from deadpan.llm.pricing import TokenUsage, compute_cost
from deadpan.llm.providers import get_model_price
from deadpan.llm.request import BYTES_PER_TOKEN
from deadpan.llm.settings import LLMSettings, Price, RunSettings
from deadpan.methods.base import Method
from deadpan.methods.runner import ScoringJob
from deadpan.operations.dry_run import Workload, dry_run_job

# Assumed for a call whose request cannot be rendered until earlier answers exist.
ASSUMED_REPLY_TOKENS = 100
ASSUMED_SCHEMA_TOKENS = 100
TOKENS_PER_FIELD = 6  # a reply field's name and punctuation


@dataclass
class CostEstimate:
    """The remaining work of one method on one dataset. Each list is [minimum, maximum]. `plan --json` prints it."""

    dataset: str
    method: str
    rows: int = 0
    cached: int = 0
    failed: int = 0  # rows that stay failed until `deadpan retry`
    calls: list[int] = field(default_factory=lambda: [0, 0])
    input_tokens: list[int] = field(default_factory=lambda: [0, 0])
    output_tokens: list[int] = field(default_factory=lambda: [0, 0])
    cost_usd: list[float] | None = field(default_factory=lambda: [0.0, 0.0])  # None if a price is unknown

    def add_calls(self, call_range: tuple[int, int], usage: TokenUsage, prices: list[Price]) -> None:
        """Add a range of calls with `usage` each, at any of `prices`. No price makes the cost unknown."""
        costs = [compute_cost(usage, price) for price in prices]
        for index, (call_count, select_cost) in enumerate(zip(call_range, (min, max), strict=True)):
            self.calls[index] += call_count
            self.input_tokens[index] += call_count * usage.input_tokens
            self.output_tokens[index] += call_count * usage.output_tokens
            if call_count and not costs:
                self.cost_usd = None
            elif call_count and self.cost_usd:
                self.cost_usd[index] += call_count * select_cost(costs)


def estimate_costs(workloads: Iterable[Workload], run: RunSettings) -> list[CostEstimate]:
    """Return an estimate for each dataset and method. A shared request counts once, for the first that needs it."""

    async def collect_estimates() -> list[CostEstimate]:
        estimates: dict[tuple[str, str], CostEstimate] = {}
        counted_keys: set[str] = set()
        async with DryRunSession(run) as session:
            for dataset, job, examples in workloads:
                estimate = estimates.setdefault((dataset, job.name), CostEstimate(dataset, job.name))
                await add_job_calls(estimate, job, examples, session, counted_keys)
        return list(estimates.values())

    return asyncio.run(collect_estimates())


async def add_job_calls(
    estimate: CostEstimate, job: ScoringJob, examples: list[Example], session: DryRunSession, counted_keys: set[str]
) -> None:
    """Add to `estimate` the missing requests that are not in `counted_keys`, and the calls that would follow them."""
    llm = job.method.llm
    agent_prices = list_prices([llm, *map(llm.resolve_for_agent, llm.agents)], session.run)
    overhead_tokens = estimate_instruction_tokens(job) + ASSUMED_SCHEMA_TOKENS + ASSUMED_REPLY_TOKENS
    if job.repeat == 0:
        estimate.rows += len(examples)
    example_iterator = iter(examples)
    async for _, row_requests in dry_run_job(job, examples, session):
        example = next(example_iterator)
        estimate.cached += len(row_requests.cached)
        new_requests = {request.key: request for request in row_requests.missing if request.key not in counted_keys}
        counted_keys.update(new_requests)
        for request in new_requests.values():
            template = request.template
            reply_tokens = estimate_reply_tokens(template.agent, template.max_output_tokens)
            usage = TokenUsage(request.estimate_input_tokens(), reply_tokens)
            estimate.add_calls((1, 1), usage, list_prices([template.llm], session.run))

        if any(answer.failure for answer in row_requests.cached.values()):
            estimate.failed += 1
        elif row_requests.missing or row_requests.missing_lookup_count:
            min_calls, max_calls = count_follow_up_calls(job.method, row_requests)
            if row_requests.missing and not new_requests and count_analysis_calls(row_requests):
                min_calls = 0  # an earlier row with the same text may pay for all of them
            text = " ".join([example.text, *(turn.text for turn in example.context)])
            usage = TokenUsage(overhead_tokens + len(text.encode()) // BYTES_PER_TOKEN, ASSUMED_REPLY_TOKENS)
            estimate.add_calls((min_calls, max_calls), usage, agent_prices)


def sum_costs(estimates: list[CostEstimate]) -> list[float] | None:
    """Return the total [minimum, maximum] cost, or None if any cost is unknown."""
    costs = [estimate.cost_usd for estimate in estimates if estimate.cost_usd]
    if len(costs) < len(estimates):
        return None
    return [sum(cost[0] for cost in costs), sum(cost[1] for cost in costs)]


def count_analysis_calls(row_requests: RowRequests) -> int:
    """Count the row's cached and missing calls, except those that find and define keywords."""
    prompts = [answer.prompt for answer in row_requests.cached.values()]
    prompts += [request.template.agent.prompt for request in row_requests.missing]
    return sum(not prompt.startswith("knowledge/") for prompt in prompts)


def count_follow_up_calls(method: Method, row_requests: RowRequests) -> tuple[int, int]:
    """Return the minimum and maximum number of calls that a row makes after its missing ones."""
    analysis_call_count = count_analysis_calls(row_requests)
    min_calls, max_calls = (max(bound - analysis_call_count, 0) for bound in method.calls)
    defines_with_llm = method.keywords and method.definitions != "glossary"
    is_defining = any(request.template.agent.prompt == "knowledge/recall" for request in row_requests.missing)
    if defines_with_llm and not analysis_call_count and not is_defining:
        max_calls += method.max_keywords
    return min_calls, max_calls


def list_prices(llms: list[LLMSettings], run: RunSettings) -> list[Price]:
    """Return the price of each model, or an empty list if any is unknown."""
    try:
        return [get_model_price(llm, run) for llm in llms]
    except DeadpanError:
        return []


def estimate_instruction_tokens(job: ScoringJob) -> int:
    """Return the mean length of the method's prompt templates."""
    directories = [job.prompts / name for name in job.method.prompts or ["knowledge"]]
    sizes = [path.stat().st_size for directory in directories for path in directory.glob("*.jinja")]
    return round(fmean(sizes) / BYTES_PER_TOKEN) if sizes else 0


@cache
def estimate_reply_tokens(agent: Agent[Any], token_limit: int | None) -> int:
    """Estimate a reply's length, assuming that each string fills a third of its bound."""
    field_schemas = agent.reply.model_json_schema()["properties"].values()
    token_count = sum(TOKENS_PER_FIELD + schema.get("maxLength", 0) // 3 // BYTES_PER_TOKEN for schema in field_schemas)
    return min(token_count, token_limit or token_count)
