"""Explains why requests are not in the cache."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from deadpan.llm.cache.store import ResponseCache
from deadpan.llm.cache.tombstones import has_tombstone
from deadpan.llm.dry_run import DryRunSession
from deadpan.llm.request import Request
from deadpan.llm.settings import RunSettings
from deadpan.operations.dry_run import Workload, dry_run_job


class CachedRequest(NamedTuple):
    """What the cache retains of a request."""

    server_name: str
    model: str
    fingerprint: str


def explain_misses(
    workloads: Iterable[Workload], run: RunSettings, store: ResponseCache
) -> Counter[tuple[str, str, str, str]]:
    """Count the missing requests of `workloads` by dataset, method, prompt and reason."""
    cached_requests: defaultdict[tuple[str, str, str], set[CachedRequest]] = defaultdict(set)
    for _, answer, origins in store.iter_entries():
        cached_request = CachedRequest(answer.provider, answer.model, answer.fingerprint)
        for origin in origins:
            cached_requests[origin.dataset, origin.row, answer.prompt].add(cached_request)

    async def count_misses() -> Counter[tuple[str, str, str, str]]:
        miss_counts: Counter[tuple[str, str, str, str]] = Counter()
        async with DryRunSession(run, store) as session:
            for dataset, job, examples in workloads:
                async for trace, row_requests in dry_run_job(job, examples, session):
                    for request in row_requests.missing:
                        prompt = request.template.agent.prompt
                        reason = explain_miss(store, request, cached_requests[dataset, trace.id, prompt])
                        miss_counts[dataset, job.name, prompt, reason] += 1
        return miss_counts

    return asyncio.run(count_misses())


def explain_miss(store: ResponseCache, request: Request, cached_requests: set[CachedRequest]) -> str:
    """Describe how `request` differs from the most similar one that its agent made for the same row."""
    if has_tombstone(store, request.key):
        return "it was forgotten"
    if not cached_requests:
        return "no answer of this agent is stored for the row"
    differences = [list_differences(request, cached_request) for cached_request in sorted(cached_requests)]
    fewest_differences = min(differences, key=len)
    return "changed: " + ", ".join(fewest_differences)


def list_differences(request: Request, cached_request: CachedRequest) -> list[str]:
    names = [
        ("server", cached_request.server_name, request.template.server_name),
        ("model", cached_request.model, request.template.llm.model),
    ]
    differences = [f"{part} ({old} before, {new} now)" for part, old, new in names if old != new]
    hashes = zip(request.compute_fingerprint().items(), cached_request.fingerprint.split(), strict=False)
    return differences + [part for (part, new_hash), old_hash in hashes if old_hash != new_hash]
