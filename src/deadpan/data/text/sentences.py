"""Sentence boundaries for informal text."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

MAX_SENTENCE_LENGTH = 500  # characters; a longer sentence is split at a space

BOUNDARY = re.compile(r"(?<![.!?…])([.!?…।؟]++)[\"'”’)\]*]*+ |[。！？]++[”」』）]*+ ?")
ABBREVIATION = re.compile(
    r"(?<![\w'’])(?:mrs?|ms|dr|prof|sr|jr|st|vs|inc|ltd|co|approx|dept|fig|ref|[a-hj-z]|[a-z]\.[a-z])$", re.IGNORECASE
)
# Emoji, hashtags, links and the sarcasm marker comment on the sentence before them.
TRAILER = re.compile(r"(?:(?:#\w+|https?://\S+|/s|[^\w\s]++)(?: |$))*+")


def split_sentences(text: str, line_starts: Sequence[int] = ()) -> list[tuple[int, int]]:
    """Return the `(start, end)` offsets of each sentence. Together they cover all of `text` except spaces.

    Args:
        text: Text whose whitespace is collapsed to single spaces, as in `Example.text`.
        line_starts: Offsets at which a line began before whitespace was collapsed. A line that starts in lower case
            continues its sentence, because e-mail is often hard-wrapped.
    """
    starts = [start for start in line_starts if not text[start : start + 1].islower()]
    starts += find_sentence_starts(text)
    boundaries = {0, len(text), *(skip_trailer(text, start) for start in starts)}
    return [span for start, end in pairwise(sorted(boundaries)) for span in split_long_sentence(text, start, end)]


def find_sentence_starts(text: str) -> Iterator[int]:
    """Yield the offset after each punctuation mark that ends a sentence."""
    for match in BOUNDARY.finditer(text):
        punctuation, next_character = match[1], text[match.end() : match.end() + 1]
        if punctuation == "." and ABBREVIATION.search(text, max(match.start() - 8, 0), match.start()):
            continue
        is_pause = punctuation and (punctuation[-1] == "…" or ".." in punctuation or match[0] != f"{punctuation} ")
        if not (is_pause and next_character.islower()):
            yield match.end()


def skip_trailer(text: str, start: int) -> int:
    """Return the offset after the trailer at `start`, which belongs to the previous sentence."""
    match = TRAILER.match(text, start, start + MAX_SENTENCE_LENGTH)
    return match.end() if match and start else start


def split_long_sentence(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield `text[start:end]` as spans of at most `MAX_SENTENCE_LENGTH` characters, without surrounding spaces."""
    while start < end:
        stop = min(end, start + MAX_SENTENCE_LENGTH)
        if stop < end and (space_index := text.rfind(" ", start + MAX_SENTENCE_LENGTH // 2, stop)) > 0:
            stop = space_index
        piece = text[start:stop]
        if piece.strip():
            yield stop - len(piece.lstrip()), start + len(piece.rstrip())
        start = stop
