"""Provide the real Prefect server that the flow tests share."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest
from workspaces import find_free_port, wait_until


@dataclass
class PrefectServer:
    url: str
    home: Path

    @property
    def env(self):
        return {"PREFECT_API_URL": self.url, "PREFECT_HOME": str(self.home)}

    def list_objects(self, kind, **filters):
        return httpx.post(f"{self.url}/{kind}/filter", json=filters, timeout=60).json()

    def is_healthy(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/health").is_success

    def dump_database(self):
        with closing(sqlite3.connect(self.home / "prefect.db")) as database:
            return "\n".join(database.iterdump())


@pytest.fixture(scope="session")
def kill_on_exit():
    """Return a context manager that kills a process and its children when the block ends."""

    @contextmanager
    def manage_process(process):
        with process:
            try:
                yield process
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    return manage_process


@pytest.fixture(scope="session")
def prefect(tmp_path_factory, kill_on_exit):
    port = find_free_port()
    server = PrefectServer(f"http://127.0.0.1:{port}/api", tmp_path_factory.mktemp("prefect"))
    command = [sys.executable, "-m", "prefect", "server", "start", "--host", "127.0.0.1", "--port", str(port)]
    with kill_on_exit(subprocess.Popen(command, env=os.environ | server.env, start_new_session=True)):
        wait_until(server.is_healthy)
        yield server
