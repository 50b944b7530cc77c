"""Workspaces created by `deadpan init` and driven through subprocesses."""

import csv
import json
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from socket import socket

import pytest
from ruamel.yaml import YAML

from deadpan.workspace import TEMPLATE_DIRECTORY


def read_sample_rows(count):
    with (TEMPLATE_DIRECTORY / "data/sample.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))[:count]


def write_csv(path, rows):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return Path(path)


def read_csv(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def find_free_port():
    with socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, timeout_seconds=300):
    """Poll `condition` until it returns a true value, and return that value."""
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"The condition was not met within {timeout_seconds} s."
        time.sleep(0.05)
    return result


@dataclass
class Workspace:
    path: Path

    @classmethod
    def create(cls, path):
        subprocess.run([sys.executable, "-m", "deadpan", "init", path], check=True, capture_output=True)
        return cls(path)

    def set_parameters(self, **sections):
        """Replace top-level `sections` of params.yaml."""
        yaml = YAML(typ="safe")
        path = self.path / "params.yaml"
        yaml.dump(yaml.load(path) | sections, path)

    def start_command(self, *command, env=None, **options):
        """Start `command` in a new process group, so that a test can kill it together with its children."""
        environment = {name: value for name, value in os.environ.items() if name != "DEADPAN_CACHE"}
        environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT} | options
        return subprocess.Popen(
            command, cwd=self.path, env=environment | (env or {}), text=True, start_new_session=True, **options
        )

    def run_command(self, *command, fails=False, env=None):
        """Run `command`, assert that it fails only if `fails` is set, and return its combined output."""
        process = self.start_command(*command, env=env)
        output = process.communicate()[0]
        assert bool(process.returncode) == fails, output
        return output

    def run_repro(self, *arguments):
        """Run `dvc repro`, and return the names of the stages that ran."""
        return re.findall(r"Running stage '([^']+)'", self.run_command("dvc", "repro", *arguments))

    @property
    def metrics(self):
        return json.loads((self.path / "reports/metrics.json").read_text())


@pytest.fixture
def workspace(tmp_path):
    return Workspace.create(tmp_path / "workspace")
