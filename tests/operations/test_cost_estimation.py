"""What `plan`, `cache why` and the preflight checks report before any request is sent."""

import json
import re

import pytest
from scripted import build_refusal_response, make_texts
from workspaces import find_free_port

from deadpan.errors import DeadpanError
from deadpan.pipeline.preflight import run_preflight_checks
from deadpan.settings import load_settings

FIRST_AGENTS = ("wmsar/context", "wmsar/literal")  # the other agents depend on their replies


def get_estimates(project, *options):
    output = project.run_deadpan("plan", "--json", *options)
    plan = json.loads(output[output.index("{") :])  # the input's columns are printed first, to stderr
    return {estimate["method"]: estimate for estimate in plan["methods"]}


def get_miss_reasons(project, *options):
    """Return the agent, miss count and reason of each row that `cache why` prints."""
    _, *lines = project.run_deadpan("cache", "why", *options).splitlines()
    return [tuple(re.split(" {2,}", line)[2:]) for line in lines]


def test_plan_sends_nothing_and_counts_the_calls_that_the_run_makes(project, server):
    project.set_parameters(methods=["wmsar", "zero_shot", "tfidf"])
    estimates = get_estimates(project)
    assert not server.requests
    call_ranges = {method: estimate["calls"] for method, estimate in estimates.items()}
    assert call_ranges == {"wmsar": [40, 40], "zero_shot": [10, 10]}
    estimate = estimates["wmsar"]
    expected_cost = (0.1 * estimate["input_tokens"][0] + 0.5 * estimate["output_tokens"][0]) / 1e6
    assert estimate["cost_usd"] == pytest.approx([expected_cost, expected_cost])

    project.set_parameters(methods=["wmsar", "zero_shot"])
    project.score_experiments()
    assert len(server.requests) == 50
    project.write_rows(make_texts(12))
    estimate = get_estimates(project)["wmsar"]
    assert (estimate["rows"], estimate["cached"], estimate["calls"]) == (12, 40, [8, 8])


@pytest.mark.parametrize("method", ["sevade", "goc", "caf_i"])
def test_number_of_dependent_calls_is_within_the_planned_range(project, server, method):
    project.set_parameters(methods=[method])
    min_calls, max_calls = get_estimates(project)[method]["calls"]
    project.score_experiments()
    assert min_calls <= len(server.requests) <= max_calls
    assert min_calls < max_calls
    assert get_estimates(project)[method]["calls"] == [0, 0]


def test_repeats_multiply_the_calls_and_an_identical_variant_adds_none(project, server):
    variants = {"again": {"method": "zero_shot"}}
    project.set_parameters(
        methods=["zero_shot", "again"], variants=variants, llm={"base_url": server.url, "repeats": 3}
    )
    assert [estimate["calls"] for estimate in get_estimates(project).values()] == [[30, 30], [0, 0]]


def test_new_token_limit_adds_no_calls(project, server):
    project.score_experiments()
    project.set_parameters(llm={"name": "team", "base_url": server.url, "max_tokens": 500})
    assert get_estimates(project)["wmsar"]["calls"] == [0, 0]


def test_cost_of_a_model_without_a_price_is_unknown(project):
    project.set_parameters(llm={"base_url": "https://llm.example.com/v1", "model": "novel"})
    assert get_estimates(project)["wmsar"]["cost_usd"] is None
    assert "price is not known" in project.run_deadpan("plan")


def test_plan_for_a_file_counts_duplicate_texts_once(project):
    (project.path / "new.csv").write_text("text\nOh good.\nOh good.\nThanks.\n")
    estimate = get_estimates(project, "--input", "new.csv", "--method", "zero_shot")["zero_shot"]
    assert (estimate["rows"], estimate["calls"]) == (3, [2, 2])


@pytest.mark.parametrize("options", [["--raw"], ["--conversation-column", "thread"], ["--language", "id"]])
def test_plan_for_a_file_counts_the_requests_that_detect_sends(project, server, options):
    (project.path / "new.csv").write_text("thread,text\n1,<p>Oh good.</p>\n1,Oh good.\n")
    options = ["--input", "new.csv", "--method", "zero_shot", *options]
    min_calls, max_calls = get_estimates(project, *options)["zero_shot"]["calls"]
    project.run_deadpan("detect", "--output", "verdicts.csv", *options)
    assert min_calls == max_calls == len(server.requests) > 0
    assert get_estimates(project, *options)["zero_shot"]["calls"] == [0, 0]


def test_plan_reports_cached_failures_and_the_rationale_judge(project, server):
    server.script = build_refusal_response
    project.set_parameters(run={"max_failed_share": 1}, report={"rationales": {"judge": True}})
    project.score_experiments()
    output = project.run_deadpan("plan")
    assert "10 rows have a stored failure" in output
    assert "report.rationales.judge" in output


@pytest.mark.parametrize(
    ("llm_changes", "expected_reason"),
    [
        ({"model": "gpt-4.1", "reasoning_effort": "none"}, "changed: model (gpt-6-luna before, gpt-4.1 now)"),
        ({"name": "other"}, "changed: server (team before, other now)"),
        ({"temperature": 1}, "changed: parameters"),
        ({"repeats": 2}, "changed: repeat"),
    ],
)
def test_why_names_the_setting_that_caused_the_misses(project, server, llm_changes, expected_reason):
    project.score_experiments()
    assert "No request misses" in project.run_deadpan("cache", "why")
    project.set_parameters(llm={"name": "team", "base_url": server.url} | llm_changes)
    assert get_miss_reasons(project) == [(agent, "10", expected_reason) for agent in FIRST_AGENTS]


def test_why_distinguishes_an_edited_prompt_an_edited_row_and_a_new_row(project):
    project.score_experiments()
    project.edit_file("prompts/wmsar/norm.jinja", "ordinary", "average")
    project.write_rows(["Edited.", *make_texts(11)[1:]])
    reasons = {row: {reason for *_, reason in get_miss_reasons(project, "--row", row)} for row in ("r0", "r1", "r10")}
    assert reasons == {
        "r0": {"changed: user message"},
        "r1": {"changed: system message"},
        "r10": {"no answer of this agent is stored for the row"},
    }


@pytest.mark.parametrize(
    ("llm", "cause"),
    [
        ({}, "OPENAI_API_KEY holds no key"),
        ({"base_url": "https://llm.example.com/v1", "model": "novel"}, "price of novel"),
        ({"base_url": "http://127.0.0.1:{port}/v1"}, "Cannot reach"),
        ({"agents": {"nrom": {}}}, "llm.agents has 'nrom'"),
    ],
)
def test_preflight_stops_a_run_that_cannot_get_its_answers(project, llm, cause):
    if "base_url" in llm:
        llm = llm | {"base_url": llm["base_url"].format(port=find_free_port())}
    project.set_parameters(llm=llm)
    project.enter_workspace()
    with pytest.raises(DeadpanError, match=cause):
        run_preflight_checks(load_settings())
