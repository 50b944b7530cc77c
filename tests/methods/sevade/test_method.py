import re

import pytest
from lookups import get_agent_prompts, script_replies
from pydantic import ValidationError
from scripted import RawResponse, build_refusal_response, get_request_text, run_method

from deadpan.errors import DeadpanError
from deadpan.methods.sevade.method import ANALYSTS

TEXT = "What a splendid Monday"


def get_analyst_name(request):
    return re.search(r"You are the (\w+) analyst", get_request_text(request, "system"))[1]


def run_sevade(server, team, expansion_count=0, replies=None, **settings):
    """Return the trace for `team`, the initial analysts' intensities. Recruits reply 90, and revisions reply 100."""
    expansion_decisions = iter([True] * expansion_count + [False])
    script = {
        "sevade_lookup": {"keywords": []},
        "sevade_select": {"analysts": list(team)},
        "sevade_analyse": lambda request: {
            "intensity": team.get(get_analyst_name(request), 90),
            "rationale": f"{get_analyst_name(request)} first",
        },
        "sevade_revise": lambda request: {"intensity": 100, "rationale": f"{get_analyst_name(request)} revised"},
        "sevade_check": lambda request: {"expand": next(expansion_decisions)},
    }
    server.script = script_replies(**script | (replies or {}))
    return run_method(server.build_method("sevade", **settings), [TEXT])[0]


def list_steps(trace):
    return [(step["round"], step["step"], step.get("analyst")) for step in trace.steps]


def test_first_round_revises_the_analyst_nearest_50(server):
    trace = run_sevade(server, {"semantic": 10, "emotion": 55})
    assert list_steps(trace) == [
        (0, "analyse", "semantic"),
        (0, "analyse", "emotion"),
        (1, "revise", "emotion"),
        (1, "check", None),
    ]
    assert trace.signals == {"semantic": 0.1, "emotion": 1.0}
    assert trace.steps[1]["intensity"] == 55 and trace.verdict is None


def test_initial_analysts_run_concurrently_and_independently(server):
    server.latency = 0.2
    run_sevade(server, dict.fromkeys(ANALYSTS, 10), evolve=False, lookup=False)
    assert server.max_active_requests > 1
    assert not any(" first" in prompt for prompt in get_agent_prompts(server, "sevade_analyse", "user"))


def test_revising_analyst_sees_its_own_opinion_apart_from_its_peers(server):
    run_sevade(server, {"semantic": 10, "emotion": 55})
    own, peers = get_agent_prompts(server, "sevade_revise", "user")[0].split("<opinions>")
    assert "emotion first" in own and "semantic first" in peers and "emotion" not in peers


def test_expansion_recruits_an_inactive_analyst_and_runs_another_round(server):
    trace = run_sevade(server, {"semantic": 40}, expansion_count=1, replies={"sevade_recruit": {"choice": "persona"}})
    assert list_steps(trace)[1:] == [
        (1, "revise", "semantic"),
        (1, "check", None),
        (1, "recruit", "persona"),
        (2, "revise", "persona"),
        (2, "check", None),
    ]
    assert "- semantic:" not in get_agent_prompts(server, "sevade_recruit", "system")[0]


def test_loop_ends_when_the_pool_is_exhausted(server):
    trace = run_sevade(server, {"rhetoric": 40}, expansion_count=99)
    assert set(trace.signals) == set(ANALYSTS) and list_steps(trace)[-1][:2] == (6, "revise")
    assert trace.usage.calls == server.build_method("sevade").calls[1] == 24


def test_shortest_run_makes_the_declared_minimum_of_calls(server):
    assert run_sevade(server, {"rhetoric": 40}).usage.calls == server.build_method("sevade").calls[0] == 6


def test_tie_is_broken_by_pool_order(server):
    assert list_steps(run_sevade(server, {"persona": 70, "pragmatic": 30}))[2] == (1, "revise", "pragmatic")


def test_analyst_selected_twice_is_asked_once(server):
    trace = run_sevade(server, {}, replies={"sevade_select": {"analysts": ["emotion", "emotion"]}})
    assert [step["step"] for step in trace.steps].count("analyse") == 1


@pytest.mark.parametrize(
    ("agent", "reply"),
    [
        ("select", {"analysts": []}),
        ("select", {"analysts": ["astrologer"]}),
        ("recruit", {"choice": "semantic"}),
        ("recruit", {"choice": "astrologer"}),
        ("analyse", {"intensity": 250}),
        ("revise", build_refusal_response),
    ],
)
def test_invalid_choice_or_reply_fails_the_row(server, agent, reply):
    trace = run_sevade(server, {"semantic": 40}, expansion_count=1, replies={f"sevade_{agent}": reply})
    assert trace.error.startswith(f"sevade/{agent}")
    assert trace.signals == {}
    assert server.call_counts["sevade_summarise"] == 0


def test_summariser_sees_the_final_opinions_and_not_the_text(server):
    summary = {"findings": "Found.", "weighing": "Weighed.", "conclusion": "Concluded."}
    trace = run_sevade(server, {"semantic": 10, "emotion": 55}, replies={"sevade_summarise": summary})
    [request] = get_agent_prompts(server, "sevade_summarise")
    assert "semantic first" in request and "emotion revised" in request
    assert "emotion first" not in request and TEXT not in request
    assert trace.rationales["chain"] == "Found. Weighed. Concluded."


def test_analysts_receive_the_top_three_passages_of_both_keywords(server, service):
    service.script = lambda request: {
        "results": [
            {"title": "T", "url": f"u{rank}", "content": f"{request.fields['q']} fact{rank}"} for rank in range(5)
        ]
    }
    lookup = {"sevade_lookup": {"keywords": ["alpha", "beta"]}}
    trace = run_sevade(
        server, {"semantic": 10, "emotion": 55}, replies=lookup, search=service.build_settings("searxng")
    )
    for request in get_agent_prompts(server, "sevade_analyse") + get_agent_prompts(server, "sevade_revise"):
        assert re.findall(r"\w+ fact\d", request) == ["alpha fact0", "beta fact0", "alpha fact1"]
    assert trace.steps[0]["passages"][0]["source"] == "searxng: u0"


def test_no_search_runs_unless_the_controller_requests_it(server, service):
    run_sevade(server, {"semantic": 10}, search=service.build_settings("searxng"))
    assert not service.requests and "<passages>" not in get_agent_prompts(server, "sevade_analyse", "user")[0]


def test_failed_search_never_reaches_an_analyst(server, service):
    service.script = lambda request: RawResponse(503)
    with pytest.raises(DeadpanError, match="HTTP 503"):
        run_sevade(
            server,
            {"semantic": 10},
            replies={"sevade_lookup": {"keywords": ["alpha"]}},
            search=service.build_settings("searxng"),
        )
    assert not server.call_counts["sevade_analyse"]


@pytest.mark.parametrize("excluded_analyst", ANALYSTS)
def test_excluded_analyst_is_never_offered_or_asked(server, excluded_analyst):
    first = next(name for name in ANALYSTS if name != excluded_analyst)
    trace = run_sevade(server, {first: 40}, expansion_count=99, without=[excluded_analyst])
    assert set(trace.signals) == set(ANALYSTS) - {excluded_analyst}
    assert not any(f"- {excluded_analyst}:" in get_request_text(request) for request in server.requests)
    assert trace.usage.calls == server.build_method("sevade", without=[excluded_analyst]).calls[1]


def test_without_evolution_the_initial_team_is_summarised(server):
    trace = run_sevade(server, {"semantic": 10, "emotion": 55}, evolve=False)
    assert trace.signals == {"semantic": 0.1, "emotion": 0.55}
    assert set(server.call_counts) == {"sevade_lookup", "sevade_select", "sevade_analyse", "sevade_summarise"}


def test_llm_judge_sees_only_the_chain_and_needs_no_training(server):
    trace = run_sevade(server, {"semantic": 10}, replies={"sevade_judge": {"sarcastic": True}}, judge="llm")
    assert get_agent_prompts(server, "sevade_judge", "user") == [f"<reasoning>{trace.rationales['chain']}</reasoning>"]
    assert TEXT not in get_agent_prompts(server, "sevade_judge")[0]
    assert trace.verdict
    assert server.build_method("sevade").needs_training
    assert not server.build_method("sevade", judge="llm").needs_training


@pytest.mark.parametrize("without", [["astrologer"], ANALYSTS[1:]])
def test_unknown_analyst_or_pool_of_one_is_refused(server, without):
    with pytest.raises(ValidationError):
        server.build_method("sevade", without=without)


def test_prompts_define_zero_as_no_signal_and_request_a_summary_without_a_verdict(server):
    run_sevade(server, {"semantic": 10})
    for agent in ("sevade_analyse", "sevade_revise"):
        [prompt] = get_agent_prompts(server, agent, "system")
        assert "0 (you find none)" in prompt
        assert "cannot tell" not in prompt
    assert "Give no verdict" in get_agent_prompts(server, "sevade_summarise", "system")[0]
