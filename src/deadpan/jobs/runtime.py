"""Process-level support for flows: locks, subprocesses and Prefect's environment."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock

from deadpan.errors import DeadpanError
from deadpan.pipeline.dvc import build_environment
from deadpan.workspace import get_state_directory


def configure_local_prefect() -> None:
    """Keep Prefect's database in the workspace unless PREFECT_API_URL is set. Call this before importing Prefect."""
    if not os.environ.get("PREFECT_API_URL"):
        os.environ.setdefault("PREFECT_HOME", str(get_state_directory() / "prefect"))
        os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS", "300")
        get_state_directory().mkdir(parents=True, exist_ok=True)


@contextmanager
def acquire_flow_lock(name: str) -> Iterator[None]:
    """Wait for and hold the workspace's lock `name`, which the operating system releases if its holder is killed.

    A deployment's concurrency limit does not cover runs that are started manually.
    """
    get_state_directory().mkdir(parents=True, exist_ok=True)
    with FileLock(get_state_directory() / f"{name}.lock"):
        yield


def run_module(module: str, *arguments: str) -> None:
    """Run `python -m module arguments` without PREFECT_API_URL, so that a stage is not reported as a second task."""
    environment = build_environment()
    environment.pop("PREFECT_API_URL", None)
    exit_code = subprocess.run([sys.executable, "-m", module, *arguments], env=environment).returncode
    if exit_code:
        raise DeadpanError(f"`{module} {' '.join(arguments)}` exited with status {exit_code}.")
