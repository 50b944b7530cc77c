"""Start a Prefect server on loopback, and serve the two scheduled flows from it."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from prefect import get_client, serve
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.schedules import Cron, Interval
from prefect.types.entrypoint import EntrypointType

from deadpan.errors import DeadpanError
from flows.inbox import score_inbox
from flows.reproduce import reproduce

STARTUP_TIMEOUT_SECONDS = 300


@contextmanager
def run_local_server(port: int) -> Iterator[None]:
    """Run a Prefect server on `port` for the duration of the block."""
    command = [sys.executable, "-m", "prefect", "server", "start", "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command) as server:
        try:
            deadline = time.monotonic() + STARTUP_TIMEOUT_SECONDS
            while not is_server_healthy():
                if server.poll() is not None or time.monotonic() > deadline:
                    raise DeadpanError(f"The Prefect server did not start. If port {port} is in use, set --port.")
                time.sleep(0.5)
            yield
        finally:
            server.terminate()


def is_server_healthy() -> bool:
    with get_client(sync_client=True) as client:
        return client.api_healthcheck() is None


def serve_flows(cron: str, inbox_seconds: float, inbox_parameters: dict[str, Any]) -> None:
    """Serve `reproduce` on the `cron` schedule and `score-inbox` every `inbox_seconds`, until interrupted."""
    # The default strategy would queue a run for every tick that passes during a long one.
    concurrency_limit = ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW)
    common_options: dict[str, Any] = {
        "concurrency_limit": concurrency_limit,
        "entrypoint_type": EntrypointType.MODULE_PATH,
    }
    deployments: list[Any] = [
        reproduce.to_deployment("scheduled", schedule=Cron(cron, timezone="UTC"), **common_options),
        score_inbox.to_deployment(
            "scheduled",
            schedule=Interval(timedelta(seconds=inbox_seconds)),
            parameters=inbox_parameters,
            **common_options,
        ),
    ]
    serve(*deployments)
