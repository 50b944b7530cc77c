"""A workspace with a few rows and a scripted server, whose commands and `score` stage run in the test's process."""

import os
from dataclasses import dataclass

import pytest
from click.testing import CliRunner
from scripted import make_texts
from workspaces import Workspace, write_csv

from deadpan.cli import main
from deadpan.pipeline.paths import SPENDING_JOURNAL_PATH, list_experiments
from deadpan.settings import load_settings
from deadpan.stages.ingest import ingest_dataset
from deadpan.stages.keywords import extract_keywords
from deadpan.stages.retrieve import retrieve_definitions
from deadpan.stages.score import score_dataset


@dataclass
class Project(Workspace):
    @classmethod
    def create_with_server(cls, path, server, rows=10):
        assert CliRunner().invoke(main, ["init", str(path)]).exit_code == 0
        project = cls(path)
        with (path / ".gitignore").open("a") as ignore_file:
            ignore_file.write("!/data/mine.csv\n")  # Clones need the source.
        project.write_rows(make_texts(rows))
        project.set_parameters(
            datasets=["mine"],
            methods=["wmsar"],
            sources={"mine": {"path": "data/mine.csv", "share": True}},
            ingest={"split": "kfold", "folds": 2},
            llm={"name": "team", "base_url": server.url},
        )
        return project

    def write_rows(self, texts, name="mine"):
        rows = [{"id": f"r{index}", "text": text, "label": index % 2} for index, text in enumerate(texts)]
        write_csv(self.path / f"data/{name}.csv", rows)

    def enter_workspace(self):
        """Switch to this workspace and its cache. The `isolate_environment` fixture restores both."""
        os.chdir(self.path)
        os.environ["DEADPAN_CACHE"] = str(self.path / ".deadpan")

    def run_deadpan(self, *arguments, fails=False):
        self.enter_workspace()
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert bool(result.exit_code) == fails, result.output
        return result.output

    def score_experiments(self):
        """Run `ingest` and `score` for every experiment in this process, and return the bytes of all traces."""
        self.enter_workspace()
        SPENDING_JOURNAL_PATH.unlink(missing_ok=True)
        traces = b""
        for experiment in list_experiments(load_settings()):
            ingest_dataset(experiment.dataset)
            for run_stage in (extract_keywords, retrieve_definitions, score_dataset):
                run_stage(experiment.dataset, experiment.name)
            traces += (experiment.get_output_directory("traces") / "traces.jsonl").read_bytes()
        return traces

    def edit_file(self, name, old, new):
        path = self.path / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def run_git(self, *arguments):
        return self.run_command(
            "git", "-c", "user.name=test", "-c", "user.email=test@example.com", *map(str, arguments)
        )

    def commit_changes(self):
        self.run_git("add", "--all")
        self.run_git("commit", "--message", "Work")

    def use_remote(self, remote_directory):
        with (self.path / ".dvc/config").open("a") as config:
            config.write(f"    remote = team\n['remote \"team\"']\n    url = {remote_directory}\n")

    def create_clone(self, path):
        self.run_git("clone", self.path, path)
        return Project(path)

    def find_files_containing(self, text):
        files = (path for path in self.path.rglob("*") if path.is_file())
        return [str(path.relative_to(self.path)) for path in files if text.encode() in path.read_bytes()]


@pytest.fixture
def project(server, tmp_path):
    return Project.create_with_server(tmp_path / "project", server)
