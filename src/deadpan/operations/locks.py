"""Prevents two processes from running the same command on one cache."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from deadpan.errors import DeadpanError
from deadpan.workspace import get_state_directory


@contextmanager
def acquire_command_lock(command: str) -> Iterator[None]:
    """Hold the lock of `command`, such as "batch", for the block. Raise at once if another process holds it."""
    try:
        with FileLock(get_state_directory() / f"{command.replace(' ', '-')}.lock", timeout=0):
            yield
    except Timeout:
        raise DeadpanError(f"Another `deadpan {command}` is running on this cache. Wait for it, or stop it.") from None
