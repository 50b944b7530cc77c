"""The `deadpan serve` command."""

import logging
import os
from pathlib import Path

import click

from deadpan.cli.options import add_model_options, load_detector
from deadpan.errors import DeadpanError


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
@click.option("--host", default="127.0.0.1", show_default=True, help="Beyond loopback, DEADPAN_TOKEN must be set.")
@add_model_options
def serve(port: int, host: str, model: Path | None, method: str | None) -> None:
    """Serve POST /detect, and a page to try texts on."""
    from deadpan.server.app import create_app
    from deadpan.server.connections import bind_socket, get_url, run_server
    from deadpan.server.security import LOOPBACK_HOSTS
    from deadpan.server.telemetry import logger

    token = os.environ.get("DEADPAN_TOKEN") or None
    if host not in LOOPBACK_HOSTS and token is None:
        raise DeadpanError(f"Serving on {host} needs a token. Set DEADPAN_TOKEN to a long random string.")

    detector = load_detector(model, method)
    if not detector.uses_services:
        detector.detect(["Oh great, another outage."])
    app = create_app(detector, token)

    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    logger.propagate = False
    with bind_socket(host, port) as listener:
        click.echo(f"Serving {detector.model.name} at {get_url(listener)}")
        run_server(app, listener)
