"""Fills the cache in rounds: collect the missing requests, have them answered as a batch, and repeat."""

import secrets
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path

from deadpan.errors import DeadpanError
from deadpan.llm.batch.jsonl import drop_results, get_batch_directory
from deadpan.llm.batch.session import BatchSession
from deadpan.llm.budget import Budget
from deadpan.llm.request import Request
from deadpan.llm.settings import LLMSettings
from deadpan.operations.dry_run import dry_run_job, iter_llm_workloads
from deadpan.settings import Settings
from deadpan.workspace import remove_abandoned_files, write_atomically

MAX_REQUESTS_PER_FILE = 50_000
MAX_BYTES_PER_FILE = 190_000_000


@dataclass
class RequestFile:
    """A file of requests for one model at one server."""

    path: Path
    llm: LLMSettings
    request_count: int = 0
    byte_count: int = 0

    def can_append(self, llm: LLMSettings, line: bytes) -> bool:
        return (
            (llm.base_url, llm.model) == (self.llm.base_url, self.llm.model)
            and self.request_count < MAX_REQUESTS_PER_FILE
            and self.byte_count + len(line) <= MAX_BYTES_PER_FILE
        )

    def append(self, line: bytes) -> None:
        with self.path.open("ab") as file:
            self.byte_count += file.write(line)
        self.request_count += 1


async def iter_missing_requests(settings: Settings, session: BatchSession) -> AsyncGenerator[Request]:
    """Yield each missing request once. As a side effect, the session caches every answer that its results hold."""
    seen_keys = set()
    for _, job, examples in iter_llm_workloads(settings):
        async with aclosing(dry_run_job(job, examples, session)) as rows:
            async for _, row_requests in rows:
                for request in row_requests.missing:
                    if request.key not in seen_keys:
                        seen_keys.add(request.key)
                        yield request


async def export_requests(settings: Settings, output_path: Path) -> int:
    """Write the missing requests to `output_path` as Batch JSONL, and return their number."""
    request_count = 0
    async with BatchSession(settings.run) as session:
        with write_atomically(output_path) as temporary_path, temporary_path.open("wb") as file:
            async for request in iter_missing_requests(settings, session):
                line, _ = session.serialise_request(request)
                file.write(line)
                request_count += 1
    return request_count


async def import_results(settings: Settings, session: BatchSession) -> int:
    """Cache the session's results, and return the number of requests that are still missing."""
    missing_count = 0
    async with session:
        async for _ in iter_missing_requests(settings, session):
            missing_count += 1
        drop_results(session.store.get)
    return missing_count


async def write_request_files(settings: Settings, budget: Budget, max_request_count: int) -> list[RequestFile]:
    """Write as many missing requests as the remaining budget covers at their maximum cost."""
    files: list[RequestFile] = []
    request_count, total_max_cost = 0, 0.0
    async with (
        BatchSession(settings.run, budget) as session,
        aclosing(iter_missing_requests(settings, session)) as requests,
    ):
        async for request in requests:
            line, max_cost = session.serialise_request(request)
            request_count += 1
            total_max_cost += max_cost
            if total_max_cost > budget.remaining or request_count > max_request_count:
                break
            llm = request.template.llm
            file = next((file for file in files if file.can_append(llm, line)), None)
            if file is None:
                file = RequestFile(get_batch_directory() / f"{secrets.token_hex(8)}.requests", llm)
                files.append(file)
            file.append(line)
    if not files:
        raise budget.build_exhausted_error()
    return files


async def run_batch_rounds(
    settings: Settings, max_request_count: int, poll_seconds: float, report: Callable[[str], None]
) -> None:
    """Run rounds through the Batch API until no request is missing. Jobs of an earlier run are collected first.

    Args:
        settings: The workspace's settings.
        max_request_count: The maximum number of requests in one round.
        poll_seconds: The interval between status checks.
        report: Receives progress messages.
    """
    from deadpan.llm.batch.api import submit_batch, wait_for_jobs  # deferred, since the SDK is slow to import

    run, budget = settings.run, Budget(settings.run.max_cost_usd)
    has_submitted = False  # the cause of an earlier run's errors may have been fixed since
    empty_round_count = 0
    get_batch_directory().mkdir(parents=True, exist_ok=True)
    while True:
        delete_temporary_files()
        session = BatchSession(run, budget, await wait_for_jobs(run, poll_seconds, report))
        missing_count = await import_results(settings, session)
        report(f"{session.misses:,} answers stored, {missing_count:,} requests missing, ${budget.spent:.4f} spent")
        if not missing_count:
            return

        empty_round_count = empty_round_count + 1 if has_submitted and not session.misses else 0
        if empty_round_count and isinstance(session.last_error, DeadpanError):
            raise session.last_error
        if empty_round_count > run.reply_tries:
            raise DeadpanError(
                f"No responses were stored in {empty_round_count} consecutive batch rounds "
                f"(run.reply_tries={run.reply_tries}). Last error: {session.last_error}"
            )

        has_submitted = True
        try:
            for file in await write_request_files(settings, budget, max_request_count):
                await submit_batch(file.path, file.llm.base_url, file.llm.model, run)
        finally:
            delete_temporary_files()


def delete_temporary_files() -> None:
    """Delete the request files and any incomplete files of a killed run, which hold users' text."""
    remove_abandoned_files(get_batch_directory(), "*")
    for path in get_batch_directory().glob("*.requests"):
        path.unlink()
