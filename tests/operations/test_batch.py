"""`deadpan batch` against a scripted Batch API, and through export and import."""

import json
import os

import pytest
from batch_server import BatchServer
from projects import Project
from scripted import (
    RawResponse,
    build_completion,
    build_error_response,
    build_refusal_response,
    build_valid_response,
    chain_scripts,
    get_request_text,
)

from deadpan.errors import DeadpanError
from deadpan.operations.locks import acquire_command_lock
from deadpan.pipeline.preflight import run_preflight_checks
from deadpan.settings import load_settings


@pytest.fixture
def server():
    with BatchServer() as running_server:
        yield running_server


def run_batch(project, *options, fails=False):
    return project.run_deadpan("batch", "--poll", 0, *options, fails=fails)


def get_job_sizes(server):
    return [len(models) for models in server.models_by_job]


def get_total_cost(project):
    return sum(row["cost_usd"] for row in json.loads(project.run_deadpan("cache", "stats", "--json")))


def assert_cache_is_complete(project, server):
    request_count = len(server.requests)
    assert b'"error":"' not in project.score_experiments()
    assert len(server.requests) == request_count
    assert not list(project.path.glob(".deadpan/batch/*"))


def import_vllm_errors(project, status, message, fails=False):
    """Export the missing requests, and import an error for each in the format of `vllm run-batch`."""
    requests_path, results_path = project.path / "requests.jsonl", project.path / "results.jsonl"
    project.run_deadpan("batch", "export", requests_path)
    with results_path.open("w") as file:
        for request in map(json.loads, requests_path.read_text().splitlines()):
            result = {
                "id": f"vllm-{requests_path.stat().st_mtime_ns}",
                "custom_id": request["custom_id"],
                "response": {"status_code": status, "body": None},
                "error": {"error": {"message": message, "code": status}},
            }
            print(json.dumps(result), file=file)
    return project.run_deadpan("batch", "import", results_path, fails=fails)


def test_batch_gives_the_traces_of_a_live_run_at_half_the_price(project, server, tmp_path):
    assert "Nothing is missing" in run_batch(project)
    assert get_job_sizes(server) == [20, 20]
    assert_cache_is_complete(project, server)
    live_project = Project.create_with_server(tmp_path / "live", server)
    assert live_project.score_experiments() == project.score_experiments()
    assert get_total_cost(project) == pytest.approx(get_total_cost(live_project) / 2)


def test_input_and_output_files_are_deleted_from_the_server(project, server):
    run_batch(project)
    assert (len(server.jobs), server.files) == (2, {})


@pytest.mark.parametrize("suffix", ["job.json", "results.jsonl"])
def test_incomplete_file_is_ignored_and_that_of_a_killed_write_is_deleted(project, server, suffix):
    directory = project.path / ".deadpan/batch"
    directory.mkdir(parents=True, exist_ok=True)
    live_path = directory / f".{os.getpid()}.abc.{suffix}"
    abandoned_path = directory / f".{2**22 + 1}.abc.{suffix}"  # above every process id
    for path in (live_path, abandoned_path):
        path.write_text('{"custom_')
    assert "Nothing is missing" in run_batch(project)
    assert get_job_sizes(server) == [20, 20]
    assert (live_path.exists(), abandoned_path.exists()) == (True, False)


def test_refused_deletion_is_reported_and_does_not_block_the_results(project, server):
    server.failing_route = "delete"
    assert "Could not delete file-" in run_batch(project)
    assert_cache_is_complete(project, server)


def test_method_with_dependent_calls_runs_in_as_many_rounds_as_it_needs(project, server):
    project.set_parameters(methods=["sevade"])
    run_batch(project)
    assert len(server.jobs) > 3
    assert_cache_is_complete(project, server)


def test_each_file_holds_one_model_and_respects_the_round_size(project, server):
    project.set_parameters(llm={"base_url": server.url, "agents": {"literal": {"model": "gpt-4.1"}}})
    run_batch(project, "--wave-size", 15)
    assert {len(set(models)) for models in server.models_by_job} == {1}
    assert max(get_job_sizes(server)) <= 15
    assert len(server.requests) == 40


@pytest.mark.parametrize("route", ["upload", "create", "retrieve", "download"])
def test_restart_resumes_without_resubmitting(project, server, route):
    server.failing_route = route
    assert "Scripted route failure" in run_batch(project, fails=True)
    run_batch(project)
    assert get_job_sizes(server) == [20, 20]
    assert_cache_is_complete(project, server)


def test_job_record_of_version_1_is_resumed(project, server):
    server.failing_route = "retrieve"
    run_batch(project, fails=True)
    [job_path] = project.path.glob(".deadpan/batch/*.job.json")
    record = json.loads(job_path.read_text())
    del record["is_downloaded"]
    job_path.write_text(json.dumps(record | {"version": 1}))
    run_batch(project)
    assert get_job_sizes(server) == [20, 20]


def test_active_job_blocks_a_live_run_and_a_second_process(project, server):
    server.failing_route = "retrieve"
    run_batch(project, fails=True)
    with pytest.raises(DeadpanError, match="deadpan batch"):
        run_preflight_checks(load_settings())
    with acquire_command_lock("batch"):
        assert "Another `deadpan batch`" in run_batch(project, fails=True)
    run_batch(project)
    run_preflight_checks(load_settings())


def test_expired_invalid_and_failed_requests_go_into_the_next_round(project, server):
    server.final_status = "expired"
    server.max_results_per_job = 12
    server.script = chain_scripts(
        build_refusal_response,
        lambda request: build_error_response(500),
        lambda request: RawResponse(body=build_completion(request, "{")),
    )
    run_batch(project)
    assert len(server.requests) == 43
    assert_cache_is_complete(project, server)


def test_two_refusals_are_a_failure_until_retry(project, server):
    project.set_parameters(methods=["zero_shot"], run={"max_failed_share": 1})
    server.script = lambda request: build_refusal_response(request) if " 3." in get_request_text(request) else None
    run_batch(project)
    assert project.score_experiments().count(b"refused to answer") == 1
    server.script = chain_scripts()
    project.run_deadpan("retry", "--no-repro")
    run_batch(project)
    assert get_job_sizes(server) == [10, 1, 1]
    assert_cache_is_complete(project, server)


@pytest.mark.parametrize(
    ("response", "round_count", "cause"),
    [
        (build_error_response(500, "server_error"), 3, "server_error"),
        (build_error_response(404, "model_not_found"), 1, "unknown or retired"),
    ],
)
def test_rounds_without_any_answer_stop_the_run(project, server, response, round_count, cause):
    server.script = lambda request: response
    assert cause in run_batch(project, fails=True)
    assert len(server.jobs) == round_count
    server.script = chain_scripts()
    run_batch(project)
    assert_cache_is_complete(project, server)


def test_rounds_stop_at_the_budget(project, server):
    project.set_parameters(llm={"base_url": server.url, "max_tokens": 50}, run={"max_cost_usd": 0.0005})
    assert "run.max_cost_usd" in run_batch(project, fails=True)
    assert 0.0004 < get_total_cost(project) <= 0.0005


def test_truncated_replies_count_against_the_budget_before_their_retry(project, server):
    def reach_token_limit(request):
        usage = {"prompt_tokens": 1, "completion_tokens": request["max_tokens"]}
        return build_valid_response(request, "length", usage=usage)

    server.script = reach_token_limit
    project.set_parameters(methods=["zero_shot"], run={"max_cost_usd": 0.005})
    assert "run.max_cost_usd" in run_batch(project, fails=True)
    assert 0.004 < sum(request["max_tokens"] for request in server.requests) * 0.25 / 1e6 <= 0.005


def test_openai_credentials_go_to_no_other_batch_api(project, server, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "private")
    run_batch(project)
    assert server.headers
    assert "private" not in str(server.headers)


def test_exported_requests_can_be_answered_elsewhere_and_imported(project, server, tmp_path):
    project.set_parameters(llm={"name": "cluster", "base_url": server.url, "model": "qwen"})
    requests_path, results_path = tmp_path / "requests.jsonl", tmp_path / "results.jsonl"
    for next_step in ("Export again for the next 20", "Nothing is missing"):
        assert "Wrote 20 requests" in project.run_deadpan("batch", "export", requests_path)
        results_path.write_text(server.run_requests(requests_path.read_text()))
        assert f"Stored 20 answers. {next_step}" in project.run_deadpan("batch", "import", results_path)
    assert "Stored 0 answers" in project.run_deadpan("batch", "import", results_path)
    assert not server.headers
    assert_cache_is_complete(project, server)


@pytest.mark.parametrize(("message", "round_count"), [("The maximum context length is 2048.", 1), ("Bad input.", 2)])
def test_vllm_row_error_becomes_a_named_failure_and_ends_the_loop(project, message, round_count):
    project.set_parameters(methods=["zero_shot"], run={"max_failed_share": 1})
    outputs = [import_vllm_errors(project, 400, message) for _ in range(round_count)]
    assert "Nothing is missing" in outputs[-1]
    assert project.score_experiments().count(message.encode()) == 10


def test_vllm_error_that_affects_every_row_fails_the_import(project):
    assert "unknown or retired" in import_vllm_errors(project, 404, "The model `qwen` does not exist.", fails=True)


def test_file_without_results_is_rejected(project, tmp_path):
    requests_path = tmp_path / "requests.jsonl"
    project.run_deadpan("batch", "export", requests_path)
    assert "Line 1 of" in project.run_deadpan("batch", "import", requests_path, fails=True)
