"""Run DVC as a subprocess."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from deadpan.errors import DeadpanError


def build_environment() -> dict[str, str]:
    """Return the environment with this interpreter first on PATH, because stage commands call `python`."""
    return os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])}


def start_dvc(*arguments: str | Path, **popen_options: Any) -> subprocess.Popen[Any]:
    """Start DVC with `arguments` and return its process. `popen_options` are passed to `subprocess.Popen`."""
    command = [sys.executable, "-m", "dvc", *map(str, arguments)]
    return subprocess.Popen(command, **{"env": build_environment(), **popen_options})


def run_dvc(*arguments: str | Path, capture: bool = True) -> str:
    """Run DVC to completion and return its standard output.

    Args:
        arguments: The command line after `dvc`.
        capture: If False, the output goes to the terminal and the result is empty.
    """
    stream = subprocess.PIPE if capture else None
    with start_dvc(*arguments, stdout=stream, stderr=stream, text=True) as process:
        output, error_output = process.communicate()
    if process.returncode:
        raise DeadpanError(f"`dvc {arguments[0]}` failed. {(error_output or '').strip()}")
    return output or ""
