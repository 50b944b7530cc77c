import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deadpan.data.example import normalise_text
from deadpan.data.text.sentences import MAX_SENTENCE_LENGTH, split_sentences


@pytest.mark.parametrize(
    "sentences",
    [
        ["It broke.", "Great!", "What now?"],
        ["it broke again.", "just great"],
        ["Ask Dr. Lee, e.g. on v2.1 of example.org, at 5 p.m. today."],
        ["Well... that went fine...", "Really."],
        ["Love it! 😍😍 #blessed", "See you."],
        ["Oh, fine. /s"],
        ['He said "no way!" and left.', '"Fine."', "So did I.", "Good."],
        ["太好了。", "又停电了！"],
    ],
)
def test_sentences_are_found(sentences):
    text = " ".join(sentences)
    assert [text[start:end] for start, end in split_sentences(text)] == sentences


def test_line_start_ends_a_sentence_unless_the_line_is_wrapped():
    lines = ["Hi team,", "The parcel was left", "in the rain", "Regards"]
    text = " ".join(lines)
    spans = split_sentences(text, [text.index(line) for line in lines[1:]])
    assert [text[start:end] for start, end in spans] == ["Hi team,", "The parcel was left in the rain", "Regards"]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text('aB .!?#😍。"…'), st.integers(1, 80))
def test_spans_are_ordered_bounded_and_cover_the_text(fragment, repeat_count):
    text = normalise_text(fragment * repeat_count)
    sentences = [text[start:end] for start, end in split_sentences(text)]
    assert "".join(sentences).replace(" ", "") == text.replace(" ", "")
    assert all(0 < len(sentence) <= MAX_SENTENCE_LENGTH and sentence == sentence.strip() for sentence in sentences)
