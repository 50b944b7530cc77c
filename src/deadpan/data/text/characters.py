"""Repair mojibake, remove invisible characters and normalise whitespace."""

import re
import unicodedata

from deadpan.data.text.offsets import MappedText

# A UTF-8 lead byte and a continuation byte, decoded as Latin-1 or Windows-1252.
MOJIBAKE_HINT = re.compile("[\xc2-\xf4][\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]")
# U+0085 and U+00A0 occur inside mojibake, so only ASCII whitespace ends a word. "Ã " is a damaged "à".
ASCII_DELIMITED_WORD = re.compile(r"(?:Ã |\S)+", re.ASCII)
INVISIBLE_CHARACTERS = re.compile(
    r"[\x00-\x08\x0e-\x1b\x7f\xad\u034f\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]+"
)
# Joiners are meaningful in emoji sequences and in Arabic and Indic scripts, but not after Latin text or whitespace.
STRAY_JOINERS = re.compile(r"(?<![^\x00-\u024f])[\u200c\u200d]+")
WORD = re.compile(r"\S+")
IRREGULAR_WHITESPACE = re.compile(r"\s{2,}|[^\S ]|\A | \Z")
LINE_BREAK = re.compile(r"\r\n|[\n\r\v\f\x85\u2028\u2029]")


def repair_characters(source: MappedText) -> MappedText:
    """Repair mojibake, remove invisible characters and convert every line break to a line feed."""
    if MOJIBAKE_HINT.search(source.text):
        from ftfy import fix_encoding

        source = source.substitute(ASCII_DELIMITED_WORD, lambda word: fix_encoding(word[0]))
    return source.substitute(INVISIBLE_CHARACTERS, "").substitute(STRAY_JOINERS, "").substitute(LINE_BREAK, "\n")


def normalise_lines(source: MappedText) -> MappedText:
    """Apply NFC, strip the text, and collapse each whitespace run to one line feed or one space."""
    if not unicodedata.is_normalized("NFC", source.text):
        source = source.substitute(WORD, lambda word: unicodedata.normalize("NFC", word[0]))
    return source.substitute(IRREGULAR_WHITESPACE, collapse_whitespace)


def collapse_whitespace(match: re.Match[str]) -> str:
    if match.start() == 0 or match.end() == len(match.string):
        return ""
    return "\n" if LINE_BREAK.search(match[0]) else " "
