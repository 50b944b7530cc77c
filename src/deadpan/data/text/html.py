"""Convert HTML to plain text, with block quotes as `>` lines.

An HTML parser reads `x<y and y>z` and `List<String>` as tags, and drops them. This module removes only well-formed
tags of known elements, and keeps their source offsets.
"""

import html
import re

from deadpan.data.text.offsets import MappedText

BLOCK_ELEMENTS = (
    "address|article|aside|blockquote|body|br|caption|center|dd|details|div|dl|dt|figcaption|figure|footer|form|"
    "h[1-6]|header|hr|html|li|main|nav|ol|p|pre|section|summary|table|tbody|td|tfoot|th|thead|tr|ul"
)
INLINE_ELEMENTS = (
    "a|abbr|at|b|big|button|cite|code|col|colgroup|del|em|font|i|img|input|ins|kbd|label|link|mark|meta|q|s|small|"
    "span|strike|strong|sub|sup|time|tt|u|wbr|audio|bdi|dfn|iframe|noscript|picture|samp|source|var|video|"
    "[a-z]{1,3}[0-9]?:[a-z]+"
)
BOOLEAN_ATTRIBUTES = "allowfullscreen|alt|checked|contenteditable|controls|disabled|hidden|itemscope|nowrap|open"
ATTRIBUTE = rf"""[\w:.-]++\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s<>]++)|\w++-[\w-]++|{BOOLEAN_ATTRIBUTES}"""
TAG = re.compile(
    rf"<(?P<closing>/)?(?:(?P<block>{BLOCK_ELEMENTS})|(?P<inline>{INLINE_ELEMENTS}))"
    rf"(?P<attributes>(?:\s++(?:{ATTRIBUTE}))*+)\s*+/?>",
    re.IGNORECASE,
)
TAG_OR_LINE_FEED = re.compile(rf"{TAG.pattern}|\n", re.IGNORECASE)
# The content stops at the next opening of its kind, so that unclosed openings take linear time.
NON_PROSE_ELEMENT = re.compile(
    r"<!--(?:(?!<!--).)*?-->|<!doctype[^<>]*>|<\?xml[^<>]*>|<!\[(?:end)?if[^<>]*>"
    r"|<(head|style|script|svg)\b(?:(?!<\1\b).)*?</\1\s*>"
    r"|<pre\b[^<>]*>\s*<code\b(?:(?!<pre\b).)*?</pre>",
    re.IGNORECASE | re.DOTALL,
)
# The semicolon is required, so `?a=1&copy=2` is unchanged. Exports often escape an entity twice.
ENTITY = re.compile(r"&(?:amp;){0,3}(#\d{1,7}|#[xX][\da-fA-F]{1,6}|[a-zA-Z]\w{1,30});")
SIGNATURE_ATTRIBUTE = re.compile(r"""(?:class|id)=["']?[\w -]{0,40}signature""", re.IGNORECASE)
EMOJI_ALT_TEXT = re.compile(r"""\balt=["']([^\x00-\u2000]{1,12}|:[\w+-]+:)["']""")
MAX_QUOTE_DEPTH = 10


def convert_html(source: MappedText) -> MappedText:
    """Remove tags and decode entities. HTML that was escaped as a whole is decoded first."""
    if is_html(source.text):
        return remove_tags(source).substitute(ENTITY, decode_entity)
    decoded = source.substitute(ENTITY, decode_entity)
    return remove_tags(decoded) if decoded is not source and is_html(decoded.text) else decoded


def is_html(text: str) -> bool:
    """Return whether `text` uses tags as markup. A mention of `<div>` or a final `</s>` does not count."""
    opened_elements = set()
    for tag in TAG.finditer(text):
        name = (tag["block"] or tag["inline"]).lower()
        is_at_edge = tag.start() == 0 or tag.end() == len(text)
        if name in ("br", "hr") or tag["attributes"] or (tag["block"] and is_at_edge):
            return True
        if not tag["closing"]:
            opened_elements.add(name)
        elif name in opened_elements:
            return True
    return False


def remove_tags(source: MappedText) -> MappedText:
    """Replace block tags with line feeds, and remove inline tags and elements that hold no prose."""
    quote_depth = 0
    is_strikethrough_open = False

    def convert_tag(tag: re.Match[str]) -> str:
        nonlocal quote_depth, is_strikethrough_open
        name = (tag["block"] or tag["inline"] or "").lower()
        if name == "s":
            if tag["closing"] and not is_strikethrough_open:
                return tag[0]  # the sarcasm tone tag
            is_strikethrough_open = not tag["closing"]
        if tag["inline"]:
            alt_text = EMOJI_ALT_TEXT.search(tag["attributes"])
            return alt_text[1] if alt_text else ""
        if name == "blockquote":
            quote_depth = max(0, quote_depth - 1) if tag["closing"] else quote_depth + 1
        line_start = "\n" + "> " * min(quote_depth, MAX_QUOTE_DEPTH)
        if SIGNATURE_ATTRIBUTE.search(tag["attributes"] or ""):
            return f"{line_start}--{line_start}"
        return line_start

    return source.substitute(NON_PROSE_ELEMENT, " ").substitute(TAG_OR_LINE_FEED, convert_tag)


def decode_entity(match: re.Match[str]) -> str:
    decoded = html.unescape(f"&{match[1]};")
    is_partial_match = len(decoded) > 2  # `html.unescape` decodes the prefix of `&notice;` as `&not`
    return match[0] if is_partial_match else decoded
