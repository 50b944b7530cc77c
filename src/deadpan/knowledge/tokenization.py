"""Word boundaries for scripts with and without spaces."""

import re

# Thai, Lao, Japanese and Chinese have no spaces, so each of their characters is a token.
SPACED_LETTER = r"[^\W\u0e00-\u0eff\u3040-\u9fff]"
TOKEN_PATTERN = re.compile(rf"{SPACED_LETTER}+|\w")


def tokenise(text: str) -> list[str]:
    """Return the lower-case tokens of `text`."""
    return TOKEN_PATTERN.findall(text.lower())


def extract_content_words(text: str) -> set[str]:
    """Return the tokens of `text` that are not English stop words."""
    from bm25s.stopwords import STOPWORDS_EN_PLUS

    return set(tokenise(text)).difference(STOPWORDS_EN_PLUS)


def find_whole_word(word: str, text: str) -> str | None:
    """Return `word` as `text` spells it, or None if it occurs only inside other words, like "ya" in "saya"."""
    pattern = re.escape(word)
    if re.fullmatch(SPACED_LETTER, word[:1]):
        pattern = rf"(?<!{SPACED_LETTER}){pattern}"
    if re.fullmatch(SPACED_LETTER, word[-1:]):
        pattern = rf"{pattern}(?!{SPACED_LETTER})"
    match = re.search(pattern, text, re.IGNORECASE)
    return match[0] if match else None
