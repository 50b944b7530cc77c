"""Failed rows in a stage, `retry`, and `cache forget`."""

import json
from collections import Counter

import pytest
from scripted import (
    build_error_response,
    build_refusal_response,
    chain_scripts,
    get_agent_name,
    get_request_text,
    make_texts,
)

from deadpan.errors import DeadpanError
from deadpan.llm.cache.revisions import get_revision
from deadpan.llm.cache.store import DiskResponseCache


def count_by_dataset(project, column):
    counts = Counter()
    for row in json.loads(project.run_deadpan("cache", "stats", "--json")):
        counts[row["dataset"]] += row[column]
    return counts


def is_about_row(request, index):
    return f"number {index}." in get_request_text(request, "user")


def test_stage_fails_above_max_failed_share_and_keeps_its_answers(project, server):
    project.set_parameters(methods=["zero_shot"], run={"max_failed_share": 0.1})
    server.script = lambda request: (
        build_refusal_response(request) if is_about_row(request, 8) or is_about_row(request, 9) else None
    )
    with pytest.raises(DeadpanError, match="2 of 10 rows.*r9.*refused"):
        project.score_experiments()
    assert (count_by_dataset(project, "answers"), count_by_dataset(project, "failures")) == ({"mine": 8}, {"mine": 2})


def test_progress_shows_the_rate_cache_hits_and_spending(project, capsys):
    project.score_experiments()
    project.write_rows(make_texts(12))
    project.score_experiments()
    assert "row/s, 40 cached, 8 new, $0.0004 spent" in capsys.readouterr().err


@pytest.mark.parametrize(
    "build_failure", [build_refusal_response, lambda request: build_error_response(500)], ids=["refusal", "500"]
)
def test_retry_resends_only_the_failed_rows_and_makes_their_stage_stale(project, server, build_failure):
    project.set_parameters(methods=["zero_shot", "coc"], run={"max_failed_share": 0.1, "retries": 0})
    server.script = lambda request: (
        build_failure(request) if is_about_row(request, 3) and get_agent_name(request) == "zero_shot_ask" else None
    )
    assert project.score_experiments().count(b'"error":"') == 1
    server.script = chain_scripts()
    server.requests.clear()
    assert "Failed rows in the traces: 1." in project.run_deadpan("retry", "--no-repro")
    assert get_revision("mine", "zero_shot")
    assert not get_revision("mine", "coc")
    assert b'"error":"' not in project.score_experiments()
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("options", "expected_counts"),
    [
        ("--dataset other", {"mine": 50}),
        ("--dataset mine --row r2", {"mine": 45, "other": 50}),
        ("--method zero_shot", {"mine": 40, "other": 40}),
        ("--model gpt-4.1", {"mine": 40, "other": 40}),
        ("--dataset mine --method wmsar --model gpt-6-luna", {"mine": 20, "other": 50}),
    ],
)
def test_forget_removes_the_answers_that_match_every_option(project, server, options, expected_counts):
    project.write_rows([f"Fine, {index}." for index in range(10)], "other")
    project.set_parameters(
        datasets=["mine", "other"],
        methods=["wmsar", "zero_shot"],
        sources={name: {"path": f"data/{name}.csv"} for name in ("mine", "other")},
        llm={"base_url": server.url, "agents": {"norm": {"model": "gpt-4.1"}}},
    )
    project.score_experiments()
    output = project.run_deadpan("cache", "forget", *options.split())
    assert f"Forgot {100 - sum(expected_counts.values())} answers" in output
    assert count_by_dataset(project, "answers") == expected_counts


def test_forget_finds_an_answer_through_any_row_that_used_it(project):
    project.score_experiments()
    project.write_rows(make_texts(10)[::-1], "copy")
    project.set_parameters(datasets=["copy"], sources={"copy": {"path": "data/copy.csv"}})
    project.score_experiments()
    assert "Forgot 4 answers" in project.run_deadpan("cache", "forget", "--dataset", "copy", "--row", "r0")
    assert get_revision("mine", "wmsar")


def test_reply_reused_under_a_new_token_limit_is_counted_once_and_forgotten_with_its_original(project, server):
    project.score_experiments()
    project.write_rows(make_texts(10), "copy")
    llm = {"name": "team", "base_url": server.url, "max_tokens": 500}
    project.set_parameters(datasets=["copy"], sources={"copy": {"path": "data/copy.csv"}}, llm=llm)
    project.score_experiments()
    assert count_by_dataset(project, "answers").total() == len(server.requests) == 40
    project.run_deadpan("cache", "forget", "--dataset", "copy")
    assert not count_by_dataset(project, "answers")


def test_forgotten_text_is_erased_from_the_cache_files_while_they_are_open(project, server):
    project.set_parameters(methods=["zero_shot"])
    server.script = lambda request: {"rationale": "It names the zeppelin."} if is_about_row(request, 3) else None
    project.enter_workspace()
    with DiskResponseCache():
        project.score_experiments()
        assert len(project.find_files_containing("zeppelin")) > 1
        project.run_deadpan("cache", "forget", "--dataset", "mine", "--row", "r3")
        assert project.find_files_containing("zeppelin") == ["data/traces/mine/zero_shot/traces.jsonl"]


@pytest.mark.parametrize("options", [[], ["--row", "r1"], ["--row", "r1", "--method", "wmsar"]])
def test_forget_rejects_ambiguous_options(project, options):
    assert "--row goes with --dataset" in project.run_deadpan("cache", "forget", *options, fails=True)
