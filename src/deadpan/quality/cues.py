"""Extract cues: the surface features of a row that could reveal its label."""

import re
from collections.abc import Sequence

from deadpan.data.example import Turn
from deadpan.data.strings import LINK_PATTERN

ADDRESS_PATTERN = re.compile(rf"{LINK_PATTERN.pattern}|www\.\S+")  # a link with or without its scheme
MARKER_PATTERN = re.compile(r"#\w+|</?\w+>|\[\w+\]|\{\w+\}|(?<!\S)/\w+")  # #hashtag, <link>, [deleted], {name}, /s
TOKEN_PATTERN = re.compile(rf"{MARKER_PATTERN.pattern}|@\w+|\w+|[-!?.,:;=()*^]+|\S")
UNUSUAL_SPACE_PATTERN = re.compile(r"[^\S \t\r\n]")
WHITESPACE_CUES = ("doubled space", "leading space", "trailing space", "line break", "tab character", "unusual space")
WILDCARD_PREFIXES = {"any hashtag": "#", "any mention": "@"}  # a wildcard matches every token with its prefix
MAX_CONTEXT_TURNS = 6


def extract_cues(raw_text: str, context: Sequence[Turn] = ()) -> set[str]:
    """Return a row's tokens and the names of the patterns that it matches.

    Only pattern names contain a space, so a token cannot collide with one.

    Args:
        raw_text: The text before normalisation.
        context: The earlier turns of the conversation.
    """
    text, link_count = ADDRESS_PATTERN.subn(" ", raw_text.casefold())
    cues = set(TOKEN_PATTERN.findall(text))
    whitespace_matches = (
        "  " in raw_text,
        raw_text.startswith(" "),
        raw_text.endswith(" "),
        "\n" in raw_text,
        "\t" in raw_text,
        UNUSUAL_SPACE_PATTERN.search(raw_text),
    )
    cues.update(name for name, matched in zip(WHITESPACE_CUES, whitespace_matches, strict=True) if matched)
    if link_count:
        cues.add("any link")
    if " ." in raw_text or " ," in raw_text or " !" in raw_text or " ?" in raw_text:
        cues.add("space before punctuation")
    if raw_text.islower():
        cues.add("no capitals")
    for turn_count in range(1, min(len(context), MAX_CONTEXT_TURNS) + 1):
        cues.add(f"{turn_count}+ turns of context")
    for turn in context:
        cues.update(f"{marker} in context" for marker in MARKER_PATTERN.findall(turn.text.casefold()))
    return cues


def classify_cue(cue: str) -> str:
    """Return the kind of a cue: whitespace, pattern, hashtag, placeholder or token."""
    if " " in cue:
        return "whitespace" if cue in WHITESPACE_CUES else "pattern"
    if MARKER_PATTERN.fullmatch(cue):
        return "hashtag" if cue.startswith("#") else "placeholder"
    return "token"
