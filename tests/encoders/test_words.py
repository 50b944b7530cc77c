import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deadpan.encoders.passages import PASSAGE_LENGTH, build_passages
from deadpan.encoders.words import compute_literal_valence, simplify_text, split_words


@pytest.mark.parametrize(
    ("text", "expected_sign"),
    [
        ("I love this", 1),
        ("I don't love this", -1),
        ("Not today. Great!", 1),
        ("Awful service", -1),
        ("😍😍", 1),
        ("It looks like a box", 0),
        ("@happy https://example.org/love", 0),
    ],
)
def test_literal_valence_follows_the_wording(text, expected_sign):
    assert np.sign(compute_literal_valence(split_words(simplify_text(text)))) == expected_sign


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text())
def test_words_cover_everything_except_spaces(text):
    words = split_words(text)
    assert "".join(text[word.start :][: len(word.text)] for word in words) == "".join(text.split())
    assert -1 < compute_literal_valence(words) < 1


def test_function_words_and_punctuation_are_not_content():
    words = split_words("It’s the best, and I love it 😍 /s")
    assert [word.text for word in words if word.is_content] == ["best", "love", "😍", "/s"]


def test_capitals_and_curly_quotes_are_folded_for_the_encoder_only():
    [passage] = build_passages(["GREAT, IT’S DOWN.", "AND I WAIT."])
    assert passage.text == "Great, it's down. And I wait."
    assert [word.text for word in passage.words][:3] == ["GREAT", ",", "IT’S"]


def test_later_passages_have_the_previous_sentence_as_context():
    sentences = [f"This is sentence number {index}." for index in range(60)]
    passages = build_passages(sentences, "An earlier turn.")
    assert " ".join(passage.text for passage in passages) == " ".join(sentences)
    assert max(len(passage.text) for passage in passages) < 1.1 * PASSAGE_LENGTH
    first, second, *_ = passages
    assert (first.context, second.context) == ("An earlier turn.", sentences[first.sentence_count - 1])
