"""Reduce a raw text to what its writer wrote. Training and detection both use this module."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from deadpan.data.example import Example, Turn, normalise_text
from deadpan.data.strings import replace_lone_surrogates
from deadpan.data.tables.cells import format_cell
from deadpan.data.text.characters import normalise_lines, repair_characters
from deadpan.data.text.chat import convert_chat_markup
from deadpan.data.text.html import convert_html
from deadpan.data.text.offsets import MappedText
from deadpan.data.text.replies import remove_quotes_and_signature

# Matches every text that a cleaning step could change, apart from those with unprintable characters.
MARKUP_HINT = re.compile(r"[<&`\xc2-\xf4\u034f]|\*\*|\]\(|\[cid:|--|## |:(?:\S+:|\s|$)")
MAX_QUOTED_TURNS = 10


@dataclass(frozen=True, slots=True)
class CleanedText:
    """The result of `clean_text`.

    Attributes:
        text: The writer's own words, normalised as `Example.text` is.
        line_starts: The offsets in `text` at which a line or an HTML block began, apart from 0.
        quoted: The messages that the text quoted, oldest first.
        offsets: The edits that map `text` back to the original.
    """

    text: str
    line_starts: tuple[int, ...]
    quoted: tuple[Turn, ...]
    offsets: MappedText

    def get_original_range(self, start: int, end: int) -> tuple[int, int]:
        """Return the code point offsets in the original text of the non-empty range `text[start:end]`."""
        return self.offsets.get_original_range(start, end)


def clean_text(original: str, *, raw: bool = False) -> CleanedText:
    """Remove markup, quoted messages and signatures, and repair damaged characters.

    A plain text is only normalised, so it keeps its LLM cache keys.

    Args:
        original: The text as it was exported.
        raw: If true, only normalise Unicode and whitespace.
    """
    source = MappedText(replace_lone_surrogates(original))
    quoted_messages: list[str] = []
    if not raw and (not original.isprintable() or MARKUP_HINT.search(original)):
        source = convert_chat_markup(repair_characters(convert_html(source)))
        source, quoted_messages = remove_quotes_and_signature(source)
    source = normalise_lines(source)
    return CleanedText(
        text=source.text.replace("\n", " "),
        line_starts=tuple(line_feed.end() for line_feed in re.finditer("\n", source.text)),
        quoted=tuple(Turn(text=message) for message in quoted_messages[-MAX_QUOTED_TURNS:]),
        offsets=source,
    )


def build_example(
    text: str, context: Iterable[str | Mapping[str, Any] | Turn] = (), *, raw: bool = False, **fields: Any
) -> Example:
    """Build an example from an uncleaned text and its uncleaned earlier turns.

    Messages that `text` quotes are appended to the context, unless a turn already contains them.

    Args:
        text: The text as it was exported.
        context: The earlier turns, oldest first: strings, `Turn`s, or mappings with `text` and optionally `speaker`.
        raw: If true, only normalise Unicode and whitespace.
        **fields: The other fields of `Example`, including `id`.
    """
    cleaned = clean_text(text, raw=raw)
    cleaned_turns = [clean_turn(turn, raw=raw) for turn in context]
    turns = [turn for turn in cleaned_turns if turn.text]
    new_turns = [quoted for quoted in cleaned.quoted if not any(quoted.text in turn.text for turn in turns)]
    return Example(text=cleaned.text, line_starts=cleaned.line_starts, context=(*turns, *new_turns), **fields)


def clean_turn(turn: str | Mapping[str, Any] | Turn, *, raw: bool) -> Turn:
    """Clean one earlier turn. Its own quotes are dropped, since they repeat the turns before it."""
    if isinstance(turn, Turn):
        turn = turn.model_dump()
    fields = turn if isinstance(turn, Mapping) and "text" in turn else {"text": turn}
    speaker = normalise_text(format_cell(fields.get("speaker")))
    return Turn(text=clean_text(format_cell(fields["text"]), raw=raw).text, speaker=speaker or None)
