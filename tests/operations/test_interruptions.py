"""A command that is interrupted or killed at seeded random points ends, after reruns, with the clean result."""

import random
import signal
import sys

import pytest
from batch_server import BatchServer
from forked_commands import run_command
from projects import Project

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGKILL)
ROW_COUNT = 60
CONCURRENCY = 4
CALL_COST = (200 * 0.10 + 50 * 0.50) / 1e6  # the scripted usage at the default model's price
COMMANDS = {
    "detect": ["detect", "--input", "data/mine.csv", "--output", "verdicts.csv", "--method", "pmp"],
    "score": ["score"],
    "batch": ["batch", "--poll", "0", "--wave-size", "20"],
}


@pytest.fixture
def server():
    with BatchServer() as running_server:
        yield running_server


def create_project(path, server, **run_settings):
    project = Project.create_with_server(path, server, ROW_COUNT)
    llm = {"name": "team", "base_url": server.url, "max_tokens": 50}
    project.set_parameters(methods=["pmp"], llm=llm, run={"concurrency": CONCURRENCY, **run_settings})
    return project


def read_result(project, command):
    return (project.path / "verdicts.csv").read_bytes() if command == "detect" else project.score_experiments()


def has_file(directory, pattern):
    return any(path.is_file() for path in directory.glob(pattern))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("command", COMMANDS)
def test_paid_command_resumes_within_its_budget_and_repeats_only_calls_in_flight(server, tmp_path, command, seed):
    rng, arguments = random.Random(f"{command} {seed}"), COMMANDS[command]
    clean_project = create_project(tmp_path / "clean", server)
    if command == "detect":
        clean_project.run_deadpan(*arguments)
    expected_result, expected_call_count = read_result(clean_project, command), len(server.requests)
    server.requests.clear()
    server.latency = 0.01

    max_calls_per_run = 50
    call_cost = CALL_COST / 2 if command == "batch" else CALL_COST
    project = create_project(tmp_path / "interrupted", server, max_cost_usd=max_calls_per_run * call_cost)
    for signal_number in rng.sample(SIGNALS, len(SIGNALS)):
        start_count = len(server.requests)
        signal_count = start_count + rng.randint(1, 15)
        exit_code = run_command(
            project,
            arguments,
            lambda signal_count=signal_count: len(server.requests) >= signal_count,
            signal_number,
            rng.uniform(0, 0.02),
        )
        assert exit_code != 0
        assert signal_count <= len(server.requests) <= start_count + max_calls_per_run

    for _ in range(4):  # each run stops at its budget
        start_count = len(server.requests)
        exit_code = run_command(project, arguments)
        assert len(server.requests) <= start_count + max_calls_per_run
        if exit_code == 0:
            break
    assert exit_code == 0
    assert read_result(project, command) == expected_result
    max_repeated_calls = 0 if command == "batch" else CONCURRENCY * len(SIGNALS)
    assert len(server.requests) <= expected_call_count + max_repeated_calls


def test_ctrl_c_in_detect_sends_no_further_call(server, tmp_path):
    project = create_project(tmp_path / "project", server)
    server.latency = 5
    exit_code = run_command(project, COMMANDS["detect"], lambda: len(server.requests) > 0, signal.SIGINT)
    assert exit_code != 0
    assert len(server.requests) <= CONCURRENCY


def test_push_and_pull_complete_after_being_stopped_at_each_step(server, tmp_path):
    rng, remote = random.Random(0), tmp_path / "remote"
    author = create_project(tmp_path / "author", server)
    author.use_remote(remote)
    expected_traces, call_count = author.score_experiments(), len(server.requests)

    def stop_command(project, subcommand, directory, pattern, signal_number):
        old_files = set(directory.glob(pattern))

        def has_new_file():
            return any(path.is_file() for path in set(directory.glob(pattern)) - old_files)

        return run_command(project, ["cache", subcommand], has_new_file, signal_number, rng.uniform(0, 0.02))

    assert stop_command(author, "push", author.path, "packs/*.jsonl", rng.choice(SIGNALS)) != 0
    assert stop_command(author, "push", author.path, "packs/*.dvc", signal.SIGKILL) != 0
    assert not has_file(remote, "**/*")
    stop_command(author, "push", remote, "**/*", rng.choice(SIGNALS))
    author.run_deadpan("cache", "push")
    assert len(list(author.path.glob("packs/*.dvc"))) == 1
    author.run_git("add", "--force", "data/mine.csv")
    author.commit_changes()

    teammate = author.create_clone(tmp_path / "teammate")
    stop_command(teammate, "pull", teammate.path, ".dvc/cache/files/**/*", signal.SIGKILL)
    stop_command(teammate, "pull", teammate.path, "packs/*.jsonl", rng.choice(SIGNALS))
    teammate.run_deadpan("cache", "pull")
    assert teammate.score_experiments() == expected_traces
    assert len(server.requests) == call_count
