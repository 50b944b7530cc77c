"""Cooperative cancellation of model code that runs in a worker thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event

_cancel_event: ContextVar[Event | None] = ContextVar("cancel_event", default=None)


class OperationCancelled(BaseException):
    """Unwinds a cancelled operation. Like `asyncio.CancelledError`, it bypasses `except Exception` handlers."""


@contextmanager
def cancel_on(event: Event) -> Iterator[None]:
    """Make `raise_if_cancelled` raise inside this block once `event` is set."""
    token = _cancel_event.set(event)
    try:
        yield
    finally:
        _cancel_event.reset(token)


def raise_if_cancelled() -> None:
    """Raise `OperationCancelled` if the event of the enclosing `cancel_on` block is set.

    Call this between the steps of a long computation. Outside a `cancel_on` block it has no effect.
    """
    event = _cancel_event.get()
    if event is not None and event.is_set():
        raise OperationCancelled
