"""Run a flow: python -m flows serve | reproduce | inbox | score"""

import os
from contextlib import nullcontext
from typing import Any

import click

from deadpan.jobs.options import CommandGroup, add_cluster_options, add_inbox_options
from deadpan.jobs.runtime import configure_local_prefect

INBOX_PARAMETERS = ("inbox", "outbox", "model", "text_column", "settle_seconds")


def build_inbox_parameters(options: dict[str, Any]) -> dict[str, Any]:
    """Convert command-line `options` to the parameters of the inbox flow."""
    file_options = {name: value for name, value in options.items() if name not in INBOX_PARAMETERS}
    return {name: options[name] for name in INBOX_PARAMETERS} | {"file_options": file_options}


@click.group(cls=CommandGroup)
def main() -> None:
    """Run this workspace's Prefect flows. With PREFECT_API_URL set, they report to that server."""
    configure_local_prefect()  # Prefect reads its settings on import, so each command imports it afterwards.


@main.command()
@click.option("--port", default=4200, show_default=True)
@click.option("--cron", default="0 3 * * *", show_default=True, help="When to reproduce, in UTC.")
@click.option("--inbox-seconds", default=60.0, show_default=True, help="The interval between checks of the inbox.")
@add_inbox_options
def serve(port: int, cron: str, inbox_seconds: float, **inbox_options: Any) -> None:
    """Start a Prefect server on loopback, and run both flows on their schedules."""
    needs_local_server = not os.environ.get("PREFECT_API_URL")
    if needs_local_server:
        os.environ["PREFECT_API_URL"] = f"http://127.0.0.1:{port}/api"
    from flows.deploy import run_local_server, serve_flows

    with run_local_server(port) if needs_local_server else nullcontext():
        serve_flows(cron, inbox_seconds, build_inbox_parameters(inbox_options))


@main.command()
def reproduce() -> None:
    """Run the stale stages once."""
    from flows.reproduce import reproduce

    raise SystemExit(reproduce(return_state=True).is_failed())


@main.command()
@add_inbox_options
def inbox(**options: Any) -> None:
    """Score the pending files of the inbox once."""
    from flows.inbox import score_inbox

    raise SystemExit(score_inbox(**build_inbox_parameters(options), return_state=True).is_failed())


@main.command()
@click.argument("source", type=click.Path())
@click.argument("output", type=click.Path(dir_okay=False))
@click.option("--scheduler", required=True, help="A Dask scheduler, such as tcp://127.0.0.1:8786.")
@add_cluster_options
def score(source: str, output: str, scheduler: str, model: str | None, method: str | None, **file_options: Any) -> None:
    """Score a large file on a Dask cluster."""
    from flows.sharded import bind_to_cluster

    state = bind_to_cluster(scheduler)(source, output, model, method, file_options, return_state=True)
    raise SystemExit(state.is_failed())


main(prog_name="python -m flows")
