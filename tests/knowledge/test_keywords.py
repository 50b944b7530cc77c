import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lookups import script_replies
from scripted import run_method

from deadpan.data.example import Example, Turn
from deadpan.errors import DeadpanError
from deadpan.knowledge.keywords import select_occurring_words
from deadpan.knowledge.tagger import load_tagger


def get_keywords(server, example, llm_words=(), **method_settings):
    """Return the keywords of `example`. By default they are selected from `llm_words`, the LLM's reply."""
    server.script = script_replies(knowledge_unknown={"words": list(llm_words)})
    method = server.build_method("zero_shot", **({"keywords": "llm"} | method_settings))
    [trace] = run_method(method, [example])
    return trace.keywords


def test_keywords_are_distinct_whole_words_spelt_as_in_the_text(server):
    llm_words = ["ya", "WKWK", "invented", " wkwk ", "#cie", "c++", " "]
    assert get_keywords(server, "saya suka C++ wkwk #Cie", llm_words) == ["wkwk", "#Cie", "C++"]


def test_keywords_are_found_in_a_script_without_spaces(server):
    assert get_keywords(server, "这也太内卷了吧", ["内卷"]) == ["内卷"]


def test_max_keywords_keeps_the_first(server):
    assert get_keywords(server, "aa bb cc", ["cc", "aa", "bb"], max_keywords=2) == ["cc", "aa"]


def test_masking_excludes_placeholders_and_fragments_of_masked_data(server):
    llm_words = ["jo.bloggs", "email", "wfh"]
    assert get_keywords(server, "ask jo.bloggs@example.org re wfh", llm_words, llm={"mask": True}) == ["wfh"]


def test_glossary_keywords_need_no_call(server):
    assert get_keywords(server, "wfh on Black Friday, a black day", keywords="glossary") == ["wfh", "Black Friday"]
    assert set(server.call_counts) == {"zero_shot_ask"}


def test_tagger_finds_entities_and_proper_nouns_in_the_text_then_the_context(server, tiny_tagger):
    example = Example(id="1", text="Ada Byron says I ADORE the Big Tent. Lovely", context=(Turn(text="Oslo again?"),))
    assert get_keywords(server, example, keywords="tagger", tagger=tiny_tagger) == ["Ada Byron", "Big Tent", "Oslo"]


def test_tagger_reads_beyond_the_models_window(server, tiny_tagger):
    assert get_keywords(server, "the " * 200 + ". Oslo", keywords="tagger", tagger=tiny_tagger) == ["Oslo"]


def test_tagger_is_loaded_only_on_a_cache_miss(server, tiny_tagger):
    get_keywords(server, "Oslo", keywords="tagger", tagger=tiny_tagger)
    load_tagger.cache_clear()
    assert get_keywords(server, "Oslo", keywords="tagger", tagger=tiny_tagger) == ["Oslo"]
    assert load_tagger.cache_info().currsize == 0


def test_invalid_tagger_stops_the_run(server, tmp_path):
    with pytest.raises(DeadpanError, match=r"Cannot load the model .* \(tagger\)"):
        get_keywords(server, "Oslo", keywords="tagger", tagger=str(tmp_path))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("abAB .(\\", max_size=3)), st.text("abAB .(\\"))
def test_selected_words_are_distinct_substrings_of_the_text(candidates, text):
    words = select_occurring_words(candidates, [text])
    assert all(word and word in text for word in words)
    assert len({word.lower() for word in words}) == len(words)
