"""Replaces e-mail addresses, phone numbers and card numbers in text that is sent to external services."""

import re

EMAIL_ADDRESS = re.compile(r"(?<![\w.%+'-])[\w.%+'-]+@[\w-]+(?:\.[\w-]+)+")
# Seven or more digits, in groups. There is no checksum test, since a mistyped card number is as private as a valid one.
LONG_NUMBER = re.compile(r"(?:\+ ?)?\(?\d(?:(?:[ ./\u2010-\u2015-]|\) ?|\)-| ?\(| - )?\d){6,}")
NON_PERSONAL_NUMBER = re.compile(
    r"(?:\d{4}([./-])\d\d?\1\d\d?|\d\d?([./-])\d\d?\2\d{4})(?: \d\d?)?"  # a date, optionally followed by an hour
    r"|(?:19|20)\d\d ?[/\u2013-] ?(?:19|20)\d\d"  # a range of years
    r"|\d\.\d{6,}"  # a decimal fraction
)
MIN_CARD_DIGITS = 13


def mask_personal_data(text: str) -> str:
    """Return `text` with `[email]`, `[phone]` and `[card]` in place of the values found."""
    return LONG_NUMBER.sub(choose_placeholder, EMAIL_ADDRESS.sub("[email]", text))


def choose_placeholder(match: re.Match[str]) -> str:
    number = match[0]
    if NON_PERSONAL_NUMBER.fullmatch(number):
        return number
    digit_count = sum(map(str.isdigit, number))
    return "[card]" if digit_count >= MIN_CARD_DIGITS and number[0].isdigit() else "[phone]"
