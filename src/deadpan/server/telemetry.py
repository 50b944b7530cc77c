"""Request logs and Prometheus metrics. Neither records a text, a query string or an unknown path."""

import json
import logging
import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from http import HTTPMethod

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from deadpan.data.trace import Verdict

logger = logging.getLogger("deadpan.server")

DURATION_BUCKETS_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)


def log_event(level: int, **fields: object) -> None:
    """Log one JSON object with a timestamp."""
    timestamp = datetime.now(UTC).isoformat(timespec="milliseconds")
    logger.log(level, json.dumps({"time": timestamp, **fields}))


class Metrics:
    """The metrics of one server, in a registry of their own.

    Args:
        model_name: The `name` label of `deadpan_model_info`.
        model_version: The `version` label of `deadpan_model_info`.
    """

    def __init__(self, model_name: str, model_version: str) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        model_info = Info("deadpan_model", "The model being served.", registry=self.registry)
        model_info.info({"name": model_name, "version": model_version})
        self._requests = Counter(
            "deadpan_requests", "HTTP requests.", ["method", "route", "status"], registry=self.registry
        )
        self._durations = Histogram(
            "deadpan_request_duration_seconds",
            "Time from a request's headers to the end of its response.",
            ["route"],
            buckets=DURATION_BUCKETS_SECONDS,
            registry=self.registry,
        )
        self._verdicts = Counter("deadpan_verdicts", "Verdicts returned.", ["outcome"], registry=self.registry)

    def add_gauge(self, name: str, description: str, get_value: Callable[[], float]) -> None:
        """Register a gauge whose value is read at each scrape."""
        Gauge(name, description, registry=self.registry).set_function(get_value)

    def record_request(self, method: str, route: str, status: int, duration_seconds: float) -> None:
        """Count a finished request and record its duration."""
        self._requests.labels(method, route, status).inc()
        self._durations.labels(route).observe(duration_seconds)

    def record_verdicts(self, verdicts: Iterable[Verdict]) -> None:
        """Count each verdict as sarcastic, sincere or error."""
        outcomes = {True: "sarcastic", False: "sincere", None: "error"}
        for verdict in verdicts:
            self._verdicts.labels(outcomes[verdict.sarcastic]).inc()


class TelemetryMiddleware:
    """Logs and counts each HTTP request. A route may set `request.state.text_count` for the log."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app = app
        self.metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return

        start_time = time.perf_counter()
        status = 500

        async def send_and_record_status(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
            await send(message)

        try:
            await self.app(scope, receive, send_and_record_status)
        finally:
            self._record_request(scope, status, time.perf_counter() - start_time)

    def _record_request(self, scope: Scope, status: int, duration_seconds: float) -> None:
        # Clients choose the method and the path, so only known values are recorded.
        method = scope["method"] if scope["method"] in HTTPMethod else "other"
        route = getattr(scope.get("route"), "path", "other")
        self.metrics.record_request(method, route, status, duration_seconds)
        log_event(
            logging.INFO,
            client=scope["client"][0] if scope.get("client") else None,
            method=method,
            route=route,
            status=status,
            duration_ms=round(duration_seconds * 1000, 1),
            text_count=scope.get("state", {}).get("text_count"),
        )
