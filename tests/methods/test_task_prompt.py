"""Every agent that rates sarcasm is given the dataset's genre and label definition."""

import pytest
from lookups import get_agent_prompts
from scripted import run_method

from deadpan.data.example import Example

RATING_AGENTS = [
    ("zero_shot", "zero_shot_ask"),
    ("coc", "coc_contrast"),
    ("goc", "goc_decide"),
    ("boc", "boc_vote"),
    ("caf_i", "caf_i_judge"),
    ("caf_i", "caf_i_decide"),
    ("pmp", "pmp_reflect"),
    ("wmsar", "wmsar_intention"),
    ("sevade", "sevade_analyse"),
    ("sevade", "sevade_revise"),
    ("sevade", "sevade_judge"),
    ("interpret", "interpret_interpret"),
    ("pragcot", "pragcot_reason"),
    ("mm_cot", "multimodal_collate"),
    ("mm_icl", "multimodal_imitate"),
    ("mm_reasoning", "multimodal_explain"),
    ("mm_zero_shot", "multimodal_label"),
]


@pytest.mark.parametrize("language", ["en", "id"])
@pytest.mark.parametrize(("method_name", "agent"), RATING_AGENTS)
def test_system_message_has_the_genre_and_label_definition(server, method_name, agent, language):
    settings = {"judge": "llm"} if method_name == "sevade" else {}
    example = Example(id="1", text="Lovely.", genre="tweet", label_definition="any irony", language=language)
    run_method(server.build_method(method_name, **settings), [example])
    expected = 'Kind of text: tweet.\nHere, "sarcastic" means: any irony.\n\n'
    assert expected in get_agent_prompts(server, agent, "system")[0]


def test_default_label_definition_includes_irony(server):
    run_method(server.build_method("wmsar"), ["Lovely."])
    [prompt] = get_agent_prompts(server, "wmsar_intention", "system")
    assert "sarcastic or ironic" in prompt
    assert "Kind of text" not in prompt
