"""Convert Markdown and the markup of Slack and Discord to plain text."""

import re

from deadpan.data.text.offsets import MappedText

CODE_BLOCK = re.compile(r"```.*?```|^~~~\w*\n.*?^~~~", re.DOTALL | re.MULTILINE)
# Each pattern captures its delimiters in groups 1 and 2. Single asterisks are kept, since they can mark sarcasm.
DELIMITED_SPANS = (
    re.compile(r"(?<![\w`])(`{1,3})[^`\n]+(\1)(?![\w`])"),
    re.compile(r"(?<![\w*])(\*\*)(?=[^\s*])[^*\n]+(?<=\S)(\*\*)(?![\w*])"),
    re.compile(r"(\[)[^\[\]\n]+(\]\((?:https?://|mailto:|/)(?:[^\s()]|\([^\s()]*\))*+(?: \"[^\"\n]*\")?\))"),
    re.compile(r"(<(?:https?://|mailto:|tel:)[^\s<>|]+\|)[^<>\n]+(>)"),
    re.compile(r"(<)https?://[^\s<>|]+(>)"),
)
IMAGE = re.compile(r"(?<!\w)!\[[^\[\]\n]*\]\([^\s()]+\)|\[(?:cid|image):[^\[\]\n]+\]")
HEADING_MARKER = re.compile(r"^(?:#{2,6} (?=\w)|# (?=[A-Z].*\n))", re.MULTILINE)
MENTION_PATTERN = r"<(?:@[!&]?\w+|!(?:here|channel|everyone|subteam\^\w+))(?:\|@?(?P<name>[^<>\n]+))?>"
MENTION = re.compile(MENTION_PATTERN)
LEADING_MENTIONS = re.compile(rf"^(?:{MENTION_PATTERN}[,:]? *)+", re.MULTILINE)
CHANNEL = re.compile(r"<#\w+(?:\|([^<>\n]*))?>")
CUSTOM_EMOJI = re.compile(r"<a?(:\w+:)\d+>")
SHORTCODE = re.compile(r"(?<!\d)(:[a-z\d_+-]{2,60}:)(?::skin-tone-\d:)?(?![^\W_])")


def convert_chat_markup(source: MappedText) -> MappedText:
    """Remove code blocks and formatting, replace mentions, and convert emoji shortcodes."""
    without_code = source.substitute(CODE_BLOCK, "\n")
    if without_code.text.strip():
        source = without_code
    source = source.substitute(IMAGE, "").substitute(HEADING_MARKER, "")
    for pattern in DELIMITED_SPANS:
        delimiters = [(*match.span(group), "") for match in pattern.finditer(source.text) for group in (1, 2)]
        source = source.replace_ranges(delimiters)
    source = source.substitute(LEADING_MENTIONS, "")
    source = source.substitute(MENTION, lambda mention: f"@{mention['name'] or 'user'}")
    source = source.substitute(CHANNEL, lambda channel: f"#{channel[1] or 'channel'}")
    source = source.substitute(CUSTOM_EMOJI, lambda custom_emoji: custom_emoji[1])
    return source.substitute(SHORTCODE, convert_shortcode)


def convert_shortcode(match: re.Match[str]) -> str:
    """Return the emoji for a shortcode. An unknown shortcode is unchanged."""
    from emoji import emojize

    return emojize(match[1], language="alias")
