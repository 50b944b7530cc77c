"""Runs request files through the OpenAI Batch API. Each job is recorded on disk, so that a restart resumes it."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
import openai
from openai.types import Batch

from deadpan.errors import DeadpanError
from deadpan.llm.batch.jsonl import BatchJob, add_results, get_batch_directory, list_active_jobs
from deadpan.llm.batch.session import ENDPOINT
from deadpan.llm.client.connection import open_client
from deadpan.llm.client.errors import Response, classify_http_error
from deadpan.llm.providers import get_api_key
from deadpan.llm.settings import RunSettings

FINAL_STATUSES = ("completed", "expired", "cancelled", "failed")


@asynccontextmanager
async def open_batch_client(base_url: str, model: str, run: RunSettings) -> AsyncIterator[openai.AsyncOpenAI]:
    """Yield a client that retries, and convert its errors to `DeadpanError`."""
    api_key = get_api_key(base_url, run)
    try:
        async with open_client(base_url, api_key, run) as client:
            yield client.with_options(max_retries=run.retries, timeout=run.timeout_seconds)
    except openai.APIStatusError as error:
        if error.status_code == 404:
            raise DeadpanError(
                f"{base_url} has no Batch API, or no longer has a job that is recorded in {get_batch_directory()}. "
                "Use `deadpan batch export` or `dvc repro`, or delete the job's record."
            ) from None
        response = Response(error.status_code, error.body)
        raise DeadpanError(str(classify_http_error(response, base_url, model, api_key))) from None
    except openai.APIConnectionError, aiohttp.ClientError:
        raise DeadpanError(f"Cannot reach {base_url}. Run `deadpan batch` again; it resumes its jobs.") from None


async def submit_batch(requests_path: Path, base_url: str, model: str, run: RunSettings) -> None:
    """Upload a file of requests for one model, and start its job."""
    async with open_batch_client(base_url, model, run) as client:
        input_file = await client.files.create(file=requests_path, purpose="batch")
        job = BatchJob(base_url=base_url, model=model, file=input_file.id)
        job_path = requests_path.with_suffix(".job.json")
        job.save(job_path)
        job.batch = await create_batch(client, job.file)
        job.save(job_path)


async def create_batch(client: openai.AsyncOpenAI, input_file_id: str) -> str:
    """Start a job and return its id. This is not retried, since a lost response may still have started the job."""
    batches = client.with_options(max_retries=0).batches
    batch = await batches.create(input_file_id=input_file_id, endpoint=ENDPOINT, completion_window="24h")
    return batch.id


async def find_batch(client: openai.AsyncOpenAI, input_file_id: str) -> str | None:
    """Return the id of the recent job that reads `input_file_id`, if there is one."""
    recent_batches = await client.batches.list(limit=100)
    return next((batch.id for batch in recent_batches.data if batch.input_file_id == input_file_id), None)


async def wait_for_jobs(run: RunSettings, poll_seconds: float, report: Callable[[str], None]) -> list[Path]:
    """Wait for each active job, download its results and delete its files from the server.

    Args:
        run: The API keys, timeout and retry count.
        poll_seconds: The interval between status checks.
        report: Receives progress messages.

    Returns:
        The paths of the new result files.
    """
    result_paths = []
    for job_path, job in list_active_jobs().items():
        async with open_batch_client(job.base_url, job.model, run) as client:
            if job.batch is None:  # the last run was interrupted while starting it
                job.batch = await find_batch(client, job.file) or await create_batch(client, job.file)
                job.save(job_path)
            batch = await poll_batch(client, job.batch, poll_seconds, report)
            result_file_ids = [file_id for file_id in (batch.output_file_id, batch.error_file_id) if file_id]
            if not job.is_downloaded:
                for file_id in result_file_ids:
                    result_paths.append(await download_results(client, file_id, job_path.with_suffix(".download")))
                job.is_downloaded = True
                job.save(job_path)
            for file_id in (job.file, *result_file_ids):
                await delete_file(client, file_id, report)
        job_path.unlink()
        if batch.status in ("failed", "cancelled"):
            errors = (batch.errors.data if batch.errors else None) or []
            causes = "".join(f" {error.message}" for error in errors[:3])
            raise DeadpanError(
                f"{batch.id} ended as {batch.status}.{causes} Run `deadpan batch` again to continue, with a lower "
                "--wave-size if too many tokens were queued."
            )
    return result_paths


async def poll_batch(
    client: openai.AsyncOpenAI, batch_id: str, poll_seconds: float, report: Callable[[str], None]
) -> Batch:
    """Return the job once it has a final status."""
    while True:
        batch = await client.batches.retrieve(batch_id)
        if batch.status in FINAL_STATUSES:
            return batch
        counts = batch.request_counts
        report(f"{batch.id} is {batch.status}" + (f": {counts.completed} of {counts.total}" if counts else ""))
        await asyncio.sleep(poll_seconds)


async def download_results(client: openai.AsyncOpenAI, file_id: str, temporary_path: Path) -> Path:
    """Download a result file into the batch directory, and return its path."""
    response = await client.files.content(file_id)
    try:
        temporary_path.write_bytes(response.content)
        return add_results(temporary_path)
    finally:
        temporary_path.unlink(missing_ok=True)


async def delete_file(client: openai.AsyncOpenAI, file_id: str, report: Callable[[str], None]) -> None:
    """Delete a file from the server. A refusal is reported and does not block the results."""
    try:
        await client.files.delete(file_id)
    except openai.NotFoundError:
        pass  # an interrupted run already deleted it
    except openai.APIStatusError as error:
        report(f"Could not delete {file_id} from the server (status {error.status_code}). Delete it there yourself.")
