"""Score a large file on a Dask cluster, with one task for each shard."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cloudpickle
from distributed import Client
from prefect import flow
from prefect.context import FlowRunContext
from prefect.settings import get_current_settings
from prefect_dask import DaskTaskRunner

import flows
import tasks
from deadpan.jobs.sharding import score_file_on_cluster


@flow(name="score-file", persist_result=False)
def score_file(
    source: str,
    output: str,
    model: str | None = None,
    method: str | None = None,
    file_options: dict[str, Any] | None = None,
) -> None:
    """Score the file `source` into `output`. The arguments are those of `score_file_on_cluster`."""
    context: Any = FlowRunContext.get()
    with tasks.redact_exceptions():
        client = context.task_runner.client
        map_on_workers = partial(map_shards, client)
        print(score_file_on_cluster(client, map_on_workers, source, output, model, method, **(file_options or {})))


def map_shards(client: Client, function: Callable[[str], str], shards: list[str]) -> Any:
    """Apply `function` to each shard on the workers, as Prefect tasks if a server is configured."""
    if get_current_settings().api.url:
        shard_task = tasks.TaskDeclaration(function, "shard", "Score one shard.").create_prefect_task()
        return shard_task.map(shards).result()
    # Without a server, a Prefect task would make each worker start a temporary one on this machine's database.
    return client.gather(client.map(function, shards, pure=False))


def bind_to_cluster(scheduler: str) -> Any:
    """Return the flow with a task runner for the Dask scheduler at the address `scheduler`."""
    for package in (flows, tasks):  # The flow is sent with each task, and workers have no workspace to import it from.
        cloudpickle.register_pickle_by_value(package)
    return score_file.with_options(task_runner=DaskTaskRunner(address=scheduler))
