"""String patterns and repairs that several packages share."""

import re

LINK_PATTERN = re.compile(r"https?://\S+")
STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")


def replace_lone_surrogates(text: str) -> str:
    """Replace each surrogate code point with "?", so that `text` can be encoded as UTF-8.

    Exports contain them where a length limit has cut an emoji between its two UTF-16 code units.
    """
    return text if text.isascii() else text.encode(errors="replace").decode()
