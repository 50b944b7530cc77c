"""Routes and request limits of `deadpan serve`."""

import asyncio
import logging
import traceback
from collections.abc import Coroutine
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import ValidationError
from starlette.requests import ClientDisconnect

from deadpan.errors import DeadpanError
from deadpan.inference.detector import Detector
from deadpan.server.health import HealthMonitor, HealthStatus
from deadpan.server.scheduler import Scheduler
from deadpan.server.schemas import DetectRequest, DetectResponse, ErrorResponse, HealthResponse
from deadpan.server.security import create_page_response, require_local_request, require_token
from deadpan.server.telemetry import Metrics, TelemetryMiddleware, log_event

MAX_REQUEST_BYTES = 4_000_000
MAX_PENDING_TEXTS = 20_000
BODY_TIMEOUT_SECONDS = 60.0
MODEL_VERSION_LENGTH = 12
CLIENT_DISCONNECTED_STATUS = 499  # nginx's convention. It appears only in logs and metrics.
STATIC_DIRECTORY = Path(__file__).with_name("static")

DETECT_ERRORS = {
    401: "The bearer token is missing or wrong.",
    403: "The server has no token, and the request is not from loopback or comes from another site's page.",
    408: "The body did not arrive in time.",
    413: f"The body has over {MAX_REQUEST_BYTES:,} bytes.",
    422: "The body is invalid.",
    503: "The server is overloaded, the LLM is unavailable or the budget is spent.",
}
# The route reads its own body to enforce the limits, so FastAPI cannot infer this.
DETECT_BODY = {"required": True, "content": {"application/json": {"schema": DetectRequest.model_json_schema()}}}


def create_app(detector: Detector, token: str | None = None) -> FastAPI:
    """Create the ASGI app.

    Args:
        detector: The detector that serves every request.
        token: The bearer token for /detect and /metrics. With None, they accept only local, same-origin requests.
    """
    model_version = detector.model.compute_fingerprint()[:MODEL_VERSION_LENGTH]
    monitor = HealthMonitor(detector)
    scheduler = Scheduler(monitor.detect, detector.run.concurrency if detector.uses_services else None)

    def get_status() -> HealthStatus:
        return "overloaded" if scheduler.pending_text_count >= MAX_PENDING_TEXTS else monitor.get_status()

    metrics = Metrics(detector.model.name, model_version)
    metrics.add_gauge("deadpan_healthy", "1 if /health reports ok.", lambda: get_status() == "ok")
    metrics.add_gauge("deadpan_pending_texts", "Texts in unfinished requests.", lambda: scheduler.pending_text_count)
    metrics.add_gauge("deadpan_spent_usd", "LLM spending since the server started.", lambda: detector.budget.spent)

    async def authorize(request: Request) -> None:
        if token is None:
            require_local_request(request)
        else:
            require_token(request, token)

    access_checks = [Depends(authorize)]
    if token is not None:
        access_checks.append(Depends(HTTPBearer()))  # Declares the scheme in /openapi.json.

    app = FastAPI(title="deadpan", version=version("deadpan"), docs_url=None, redoc_url=None)
    app.add_middleware(TelemetryMiddleware, metrics=metrics)
    app.add_exception_handler(ClientDisconnect, handle_client_disconnect)
    app.mount("/static", StaticFiles(directory=STATIC_DIRECTORY))

    @app.get("/", include_in_schema=False)
    async def get_page() -> Response:
        return create_page_response(STATIC_DIRECTORY / "index.html")

    @app.get("/health", responses={503: {"model": HealthResponse, "description": "The server cannot serve."}})
    async def get_health(response: Response) -> HealthResponse:
        """Report whether the server can serve, and which model it serves."""
        status = get_status()
        response.status_code = 200 if status == "ok" else 503
        return HealthResponse(
            status=status,
            model=detector.model.name,
            model_version=model_version,
            threshold=detector.model.arbiter.threshold,
            deadpan_version=app.version,
        )

    @app.get("/metrics", dependencies=access_checks, response_class=Response)
    async def get_metrics() -> Response:
        """Return metrics in the Prometheus text format."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.post(
        "/detect",
        dependencies=access_checks,
        responses={status: {"model": ErrorResponse, "description": text} for status, text in DETECT_ERRORS.items()},
        openapi_extra={"requestBody": DETECT_BODY},
    )
    async def detect_texts(request: Request) -> DetectResponse:
        """Return a verdict for each text."""
        body = await read_detect_request(request)
        request.state.text_count = len(body.texts)
        if get_status() == "overloaded":
            raise HTTPException(503, f"{MAX_PENDING_TEXTS:,} texts are pending. Retry shortly.", {"Retry-After": "5"})
        contexts = body.contexts or [[] for _ in body.texts]
        try:
            verdicts = await run_until_disconnect(request, scheduler.detect(body.texts, contexts))
        except ClientDisconnect:
            raise
        except DeadpanError as error:
            raise HTTPException(503, str(error)) from None
        except Exception as error:
            # The exception's message may quote a text, so only its type and stack are logged.
            log_event(logging.ERROR, error=type(error).__name__, stack=traceback.format_tb(error.__traceback__))
            raise HTTPException(500, f"Detection failed with {type(error).__name__}. See the server's log.") from None
        metrics.record_verdicts(verdicts)
        return DetectResponse(verdicts=verdicts)

    return app


async def handle_client_disconnect(request: Request, error: Exception) -> Response:
    """End the request of a disconnected client without a traceback."""
    return Response(status_code=CLIENT_DISCONNECTED_STATUS)


async def read_detect_request(request: Request) -> DetectRequest:
    """Read and validate the body, within `MAX_REQUEST_BYTES` and `BODY_TIMEOUT_SECONDS`."""
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_TIMEOUT_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_REQUEST_BYTES:
                    raise HTTPException(413, f"The request body exceeds {MAX_REQUEST_BYTES:,} bytes.")
    except TimeoutError:
        message = f"The request body did not arrive within {BODY_TIMEOUT_SECONDS:g} seconds."
        raise HTTPException(408, message, {"Connection": "close"}) from None
    try:
        return DetectRequest.model_validate_json(body)
    except ValidationError as error:
        first_error = error.errors()[0]
        location = ".".join(map(str, first_error["loc"])) or "body"
        raise HTTPException(422, f'{location}: {first_error["msg"]}. Send JSON such as {{"texts": ["..."]}}.') from None


async def run_until_disconnect[T](request: Request, coroutine: Coroutine[Any, Any, T]) -> T:
    """Await `coroutine`, or cancel it and raise `ClientDisconnect` if the client disconnects first."""
    work = asyncio.create_task(coroutine)
    disconnect = asyncio.ensure_future(request.receive())  # The body has been read, so only a disconnect can follow.
    try:
        await asyncio.wait([work, disconnect], return_when=asyncio.FIRST_COMPLETED)
        if not work.done():
            raise ClientDisconnect
        return work.result()
    finally:
        work.cancel()
        disconnect.cancel()
