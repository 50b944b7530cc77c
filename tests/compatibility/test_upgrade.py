"""`deadpan init --upgrade` on the workspace of release 0.1.0."""

import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from workspaces import Workspace

from deadpan.cli import main
from deadpan.hashing import hash_files
from deadpan.scaffold import upgrade
from deadpan.scaffold.layout import list_template_files
from deadpan.settings import load_settings

USER_PATHS = [Path(name) for name in ("params.yaml", "prompts", "data", "models", "packs", ".deadpan", ".dvc/config")]


@pytest.mark.parametrize("arguments", [["-m", "tasks", "configure"], ["-m", "flows", "reproduce"]])
def test_outdated_workspace_gets_advice(released_workspace, arguments):
    process = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)

    assert process.returncode == 1
    assert "deadpan init --upgrade ." in process.stderr
    assert "Traceback" not in process.stderr


def test_upgraded_workspace_reproduces_without_an_llm_call(released_workspace, run_deadpan, server):
    workspace = Workspace(released_workspace)
    workspace.set_parameters(methods=["wmsar", "pmp_wg"])
    workspace.run_command("git", "init", "--quiet")

    run_deadpan("init", "--upgrade", ".")
    completed_stages = workspace.run_repro("score@tickets-pmp_wg", "train@tickets-wmsar")

    assert {"retrieve@tickets-pmp_wg", "score@tickets-pmp_wg", "score@tickets-wmsar"} <= set(completed_stages)
    assert server.requests == []


def test_upgrade_keeps_user_files_and_replaces_managed_ones(released_workspace, run_deadpan):
    Path("prompts/wmsar/norm.jinja").write_text("Edited")
    Path("prompts/coc/contrast.jinja").unlink()
    Path("prompts/pmp/id/analyse.jinja").unlink()
    user_hashes = hash_files(USER_PATHS)

    run_deadpan("init", "--upgrade", ".")

    assert user_hashes.items() <= hash_files(USER_PATHS).items()
    assert Path("prompts/coc/contrast.jinja").exists()
    assert not Path("prompts/pmp/id/analyse.jinja").exists(), "a translation would change the cache keys"
    assert Path("tasks/score.py").read_bytes() == list_template_files()["tasks/score.py"].read_bytes()
    assert not Path("flows/running.py").exists()
    assert not list(Path().rglob("*.orig"))


def test_upgrade_saves_edited_files_without_overwriting_earlier_copies(released_workspace, run_deadpan):
    edits = {"dvc.yaml": "dvc.yaml.orig1", "flows/running.py": "flows/running.py.orig"}
    for name in edits:
        Path(name).write_text(f"# Edited {name}")
    Path("dvc.yaml.orig").write_text("Earlier copy")
    Path("tasks/mine.py").write_text("# Added")
    Path(".gitignore").write_text("!/data/tickets.csv\n")

    output = run_deadpan("init", "--upgrade", ".")

    for name, backup_name in edits.items():
        assert Path(backup_name).read_text() == f"# Edited {name}"
        assert Path(backup_name).name in output
    assert Path("dvc.yaml.orig").read_text() == "Earlier copy"
    assert Path("tasks/mine.py").read_text() == "# Added"
    assert Path(".gitignore").read_text().endswith("\n!/data/tickets.csv\n")


def test_only_existing_sources_default_to_uncleaned_text(released_workspace, run_deadpan):
    run_deadpan("init", "--upgrade", ".")
    workspace = Workspace(released_workspace)

    workspace.set_parameters(sources={"tickets": {"path": "a.csv"}, "new": {"path": "b.csv"}})
    assert {name: source.raw for name, source in load_settings().sources.items()} == {"tickets": True, "new": False}
    workspace.set_parameters(sources={"tickets": {"path": "a.csv", "raw": False}})
    assert not load_settings().sources["tickets"].raw
    workspace.set_parameters(sources={"new": {"path": "b.csv"}})
    assert list(load_settings().sources) == ["new"]


def test_interrupted_upgrade_is_completed_by_the_next(released_workspace):
    for change in upgrade.upgrade_workspace(released_workspace):
        if change == "Replaced tasks/ingest.py":
            break
    assert not Path("tasks/VERSION").exists()

    assert list(upgrade.upgrade_workspace(released_workspace))[-1] == "Added tasks/VERSION"
    assert list(upgrade.upgrade_workspace(released_workspace)) == []


def test_workspace_of_a_later_release_is_not_downgraded(released_workspace):
    Path("tasks/VERSION").write_text("99\n")

    result = CliRunner().invoke(main, ["init", "--upgrade", "."])

    assert "Upgrade deadpan" in result.stderr
    assert Path("flows/running.py").exists()
