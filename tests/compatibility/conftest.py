"""Provide the workspace that release 0.1.0 created and ran. See README.md for its contents."""

import re
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from deadpan.cli import main

ARCHIVE_PATH = Path(__file__).with_name("workspace-0.1.0.tar.xz")
LOOPBACK_URL = re.compile(r"http://127\.0\.0\.1:\d+/v1")


@pytest.fixture
def released_workspace(tmp_path, monkeypatch, server):
    """Extract the workspace, point its LLM settings at the scripted server, and make it the working directory."""
    root = tmp_path / "released"
    shutil.unpack_archive(ARCHIVE_PATH, root)
    llm_model_files = [directory.with_name("model.json") for directory in root.glob("models/*/*/prompts")]
    for path in [root / "params.yaml", *llm_model_files]:
        path.write_text(LOOPBACK_URL.sub(server.url, path.read_text()))
    monkeypatch.setenv("DEADPAN_CACHE", str(root / ".deadpan"))
    monkeypatch.delenv("TAVILY_API_KEY", raising=False)
    monkeypatch.chdir(root)
    return root


@pytest.fixture
def run_deadpan():
    """Return a function that runs a `deadpan` command in this process and returns its output."""

    def run_command(*arguments):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    return run_command
