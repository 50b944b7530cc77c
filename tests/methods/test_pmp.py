import shutil

import pytest
from lookups import get_agent_prompts, script_replies
from scripted import run_method

from deadpan.data.example import Example, Turn
from deadpan.errors import DeadpanError
from deadpan.workspace import TEMPLATE_DIRECTORY

TEXT = "Oslo in the rain, living the dream"
SCRIPT = script_replies(
    knowledge_unknown={"words": ["living the dream"]},
    knowledge_recall={"known": True, "definition": "RECALLED"},
    knowledge_define={"passage": 1, "definition": "RETRIEVED"},
    pmp_analyse={"implies": "IMPLIED"},
    pmp_reflect={"sarcastic": False, "rationale": "It is sarcastic, ya, YES."},
)
CUSTOM_DEMONSTRATIONS = "- {text: 'CUSTOM {{ 7 * 7 }}', reflection: {intent: Mockery.}, sarcastic: true}"


@pytest.mark.parametrize(
    ("name", "retrieval_agents", "definition", "demonstration_count"),
    [
        ("pmp", [], None, 0),
        ("pmp_wl", ["knowledge_recall"], "Oslo: RECALLED", 0),
        ("pmp_wg", ["knowledge_unknown", "knowledge_define"], "living the dream: RETRIEVED", 0),
        ("pmp_wl_fs", ["knowledge_recall"], "Oslo: RECALLED", 2),
        ("pmp_wg_fs", ["knowledge_unknown", "knowledge_define"], "living the dream: RETRIEVED", 2),
    ],
)
def test_each_call_receives_the_inputs_of_the_paper(
    server, tiny_tagger, name, retrieval_agents, definition, demonstration_count
):
    server.script = SCRIPT
    [trace] = run_method(server.build_method(name, tagger=tiny_tagger), [TEXT])
    assert list(server.call_counts.elements()) == [*retrieval_agents, "pmp_analyse", "pmp_reflect"]

    [analysis_system] = get_agent_prompts(server, "pmp_analyse", "system")
    [analysis_user] = get_agent_prompts(server, "pmp_analyse", "user")
    definitions = f"\n<definitions>\n<definition>{definition}</definition>\n</definitions>" if definition else ""
    assert analysis_user == f"<text>{TEXT}</text>{definitions}"
    assert ("<definitions>" in analysis_system) == bool(definition)

    [reflection_system] = get_agent_prompts(server, "pmp_reflect", "system")
    [reflection_user] = get_agent_prompts(server, "pmp_reflect", "user")
    assert TEXT in reflection_user
    assert "IMPLIED" in reflection_user
    assert TEXT not in analysis_system + reflection_system
    assert "<definition" not in reflection_system + reflection_user
    assert reflection_system.count("<worked_example>") == demonstration_count
    assert "<worked_example>" not in analysis_system + analysis_user + reflection_user
    assert trace.verdict is False  # The boolean field decides, whatever the rationale says.


def test_verdict_cites_its_definitions_and_their_source(server):
    server.script = SCRIPT
    [trace] = run_method(server.build_method("pmp_wg"), [TEXT])
    assert trace.rationales["definition of living the dream"] == "RETRIEVED (local: glossary.csv)"


@pytest.mark.parametrize("agent", ["pmp_analyse", "pmp_reflect"])
def test_target_turn_of_a_dialogue_is_marked(server, agent):
    example = Example(id="1", text="Thrilled.", context=(Turn(text="Happy?", speaker="A"),))
    run_method(server.build_method("pmp"), [example])
    [prompt] = get_agent_prompts(server, agent, "user")
    assert prompt.startswith("<earlier_turns>\n<turn>A: Happy?</turn>\n</earlier_turns>\n<text>Thrilled.</text>")


@pytest.mark.parametrize(
    ("language", "instruction", "demonstration_word"), [("id", "Jawab", "lele"), ("fr", "Reply in", "boiler")]
)
def test_language_selects_the_prompts_and_demonstrations(server, tmp_path, language, instruction, demonstration_word):
    server.script = SCRIPT
    glossary_path = tmp_path / "terms.csv"
    glossary_path.write_text("word,definition\nliving the dream,Having an ideal life.\n")
    method = server.build_method("pmp_wg_fs", search={"path": glossary_path})

    run_method(method, [Example(id="1", text=TEXT, language=language)])

    assert len(server.call_counts) == 4
    assert all(instruction in get_agent_prompts(server, agent)[0] for agent in server.call_counts)
    assert demonstration_word in get_agent_prompts(server, "pmp_reflect", "system")[0]


def test_new_language_needs_only_new_files(server, tmp_path):
    prompts_directory = shutil.copytree(TEMPLATE_DIRECTORY / "prompts", tmp_path / "prompts")
    (prompts_directory / "pmp/fr").mkdir()
    template = "{% block system %}Analysez.{% endblock %}{% block user %}x{% endblock %}"
    (prompts_directory / "pmp/fr/analyse.jinja").write_text(template)
    (prompts_directory / "examples/fr.yaml").write_text(CUSTOM_DEMONSTRATIONS)
    method = server.build_method("pmp", examples={"path": prompts_directory / "examples"})

    run_method(method, [Example(id="1", text="Génial", language="fr")], prompts=prompts_directory)

    assert get_agent_prompts(server, "pmp_analyse", "system") == ["Analysez."]
    assert "CUSTOM" in get_agent_prompts(server, "pmp_reflect")[0]


def test_dataset_can_have_its_own_demonstrations_which_are_not_evaluated(server, tmp_path):
    (tmp_path / "custom.yaml").write_text(CUSTOM_DEMONSTRATIONS)
    method = server.build_method("pmp", examples={"datasets": {"tickets": tmp_path / "custom.yaml"}})
    for dataset in ("tickets", "other"):
        run_method(method, [Example(id="1", text=TEXT, dataset=dataset)])

    tickets_prompt, other_prompt = get_agent_prompts(server, "pmp_reflect", "system")
    assert "CUSTOM {{ 7 * 7 }}" in tickets_prompt
    assert "boiler" not in tickets_prompt
    assert "boiler" in other_prompt


@pytest.mark.parametrize("content", [None, "text: not a list", "- {text: no verdict}", "[unclosed"])
def test_invalid_demonstrations_stop_the_run_before_any_call(server, tmp_path, content):
    if content:
        (tmp_path / "custom.yaml").write_text(content)
    with pytest.raises(DeadpanError, match=r"custom\.yaml"):
        run_method(server.build_method("pmp", examples={"path": tmp_path / "custom.yaml"}), [TEXT])
    assert server.requests == []
