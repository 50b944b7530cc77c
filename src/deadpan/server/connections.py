"""Runs an ASGI app with uvicorn, and closes the connections of stalled clients."""

import asyncio
import socket
from contextlib import suppress

import h11
import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.h11_impl import H11Protocol

from deadpan.errors import DeadpanError

STALL_TIMEOUT_SECONDS = 30.0
SHUTDOWN_TIMEOUT_SECONDS = 20


class StallTimeoutProtocol(H11Protocol):
    """Aborts a connection once the server has waited `STALL_TIMEOUT_SECONDS` for the client.

    uvicorn times out only idle connections between requests. This adds a timeout for a request's headers as a whole,
    for each pause in its body, and for a response that the client does not read.
    """

    _stall_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._update_timer()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self.conn.their_state is h11.SEND_BODY:
            self._cancel_timer()
        self._update_timer()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._update_timer()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._update_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._cancel_timer()

    def _update_timer(self) -> None:
        is_waiting_for_client = self.conn.their_state in (h11.IDLE, h11.SEND_BODY) or self.flow.write_paused
        if not is_waiting_for_client:
            self._cancel_timer()
        elif self._stall_timer is None:
            self._stall_timer = self.loop.call_later(STALL_TIMEOUT_SECONDS, self.transport.abort)

    def _cancel_timer(self) -> None:
        if self._stall_timer is not None:
            self._stall_timer.cancel()
            self._stall_timer = None


def bind_socket(host: str, port: int) -> socket.socket:
    """Open a listening socket. Port 0 selects a free port."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise DeadpanError(f"Cannot listen on {host}, port {port}: {error.strerror}. Try another --port.") from None


def get_url(listener: socket.socket) -> str:
    """Return the HTTP URL of a listening socket."""
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def create_server(app: FastAPI) -> uvicorn.Server:
    """Configure uvicorn for `app`. Its own access log is off, because it prints query strings."""
    config = uvicorn.Config(
        app,
        http=StallTimeoutProtocol,
        ws="none",
        access_log=False,
        log_level="warning",
        timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_SECONDS,
    )
    return uvicorn.Server(config)


def run_server(app: FastAPI, listener: socket.socket) -> None:
    """Serve `app` on `listener` until SIGINT or SIGTERM."""
    with suppress(KeyboardInterrupt):  # uvicorn raises the signal again after its graceful shutdown.
        create_server(app).run(sockets=[listener])
