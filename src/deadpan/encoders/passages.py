"""Passages: runs of sentences that an encoder reads together. They do not depend on a tokenizer."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from math import ceil
from typing import NamedTuple

import numpy as np

from deadpan.data.strings import STRAIGHT_QUOTES
from deadpan.encoders.words import Word, simplify_text, split_words

PASSAGE_LENGTH = 600  # characters; a passage ends at the first sentence boundary after its share of the text


class Passage(NamedTuple):
    """Consecutive sentences of one text."""

    text: str  # the encoder's input
    context: str  # precedes `text` in the input, and is not scored
    words: list[Word]  # spelled as the writer did, with offsets in `text`
    sentence_indices: np.ndarray  # for each word, the index of its sentence in this passage
    sentence_count: int


def build_passages(sentences: Sequence[str], context: str = "") -> list[Passage]:
    """Group the sentences of one text into passages of similar length.

    Args:
        sentences: The text's sentences, in order.
        context: The earlier turns. It is the context of the first passage; each later passage has the sentence
            before it.
    """
    is_upper_case = " ".join(sentences).isupper()
    context = simplify_text(context).translate(STRAIGHT_QUOTES)
    passages = []
    for group in group_sentences([simplify_text(sentence) for sentence in sentences]):
        words = split_words(" ".join(group))
        sentence_ends = list(accumulate(len(sentence) + 1 for sentence in group))
        sentence_indices = np.searchsorted(sentence_ends, [word.start for word in words], side="right")
        inputs = [to_sentence_case(sentence) for sentence in group] if is_upper_case else group
        text = " ".join(inputs).translate(STRAIGHT_QUOTES)
        passages.append(Passage(text, context, words, sentence_indices, len(group)))
        context = inputs[-1].translate(STRAIGHT_QUOTES)
    return passages


def build_unsegmented_passage(text: str) -> Passage:
    """Return all of `text` as one sentence with no context."""
    simplified = simplify_text(text)
    words = split_words(simplified)
    return Passage(simplified, "", words, np.zeros(len(words), dtype=np.intp), 1)


def group_sentences(sentences: Sequence[str]) -> Iterator[list[str]]:
    """Yield runs of sentences of about equal length, averaging at most `PASSAGE_LENGTH` characters."""
    total_length = sum(map(len, sentences))
    target_length = total_length / max(ceil(total_length / PASSAGE_LENGTH), 1)
    group: list[str] = []
    group_length = 0
    for sentence in sentences:
        group.append(sentence)
        group_length += len(sentence)
        if group_length >= target_length:
            yield group
            group, group_length = [], 0
    if group:
        yield group


def to_sentence_case(sentence: str) -> str:
    """Convert an upper-case sentence, unless that would change its length and so the offsets of its words."""
    converted = sentence.capitalize().replace(" i ", " I ").replace(" i'", " I'")
    return converted if len(converted) == len(sentence) else sentence
