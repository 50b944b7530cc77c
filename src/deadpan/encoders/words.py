"""Words of a text, with their literal valence in VADER's lexicon."""

import re
from functools import cache
from math import sqrt
from typing import NamedTuple

from deadpan.data.strings import LINK_PATTERN

HANDLE = re.compile(r"(?<!\w)@\w+")
WORD = re.compile(r"(?<!\S)/s\b|\w+(?:['’]\w+)*|([^\w\s])\1*")
NEGATION = re.compile(r"not|no|never|nothing|hardly|without|cannot|\w+n['’]t|(?:do|does|did|is|was|ca|wo)nt")
NEGATION_FACTOR = -0.74  # VADER's factor for a negated word
NEGATION_SCOPE = 3  # words
SATURATION = 4  # one word of strength 2, of VADER's maximum of 4, gives a valence of 0.7
# The lexicon rates these words, but they are mostly function words or neutral nouns.
NEUTRAL_WORDS = frozenset("like no please well want number help support credit party care share".split())  # noqa: SIM905

PUNCTUATION = frozenset("!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~‘’“”«»„…–—¿¡。，、！？：；\ufe0f\u200d")
FUNCTION_WORDS = frozenset(
    """
    a about after all also am an and any are as at be because been before being but by can could did do does for from
    had has have he her here him his how i if in into is it its just me my of on onto or our out over s she should so
    some than that the their them then there these they this those to u up us was we were what when where which while
    who why will with would you your i'm i've i'll i'd it's that's you're you've we're we've they're he's she's
    there's don't doesn't didn't isn't wasn't can't won't im dont user http
    el la los las un una unos y o de del en que se es por para con lo le al su mi te
    der die das den dem ein eine einen und oder ist sind ich du er sie wir ihr zu von mit im auf für dass
    les des une et ou est je tu il elle nous vous au aux ce c'est qui dans sur pour à
    os um uma e é da dos em na com eu di che per gli het een en van ik dat yang dan itu ini ke
    """.split()  # noqa: SIM905
)


class Word(NamedTuple):
    """A word, or a run of one punctuation mark or emoji."""

    text: str
    start: int
    valence: float  # 0 for a word that is not in the lexicon
    is_content: bool  # false for function words and punctuation


@cache
def load_lexicon() -> dict[str, float]:
    """Return the valence of each word and emoji, from -4 to 4."""
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    vader = SentimentIntensityAnalyzer()
    words = {word: value for word, value in vader.lexicon.items() if word.isalpha() and word not in NEUTRAL_WORDS}
    emoji = {symbol: sum(words.get(word, 0) for word in name.split()) for symbol, name in vader.emojis.items()}
    return words | {symbol: value for symbol, value in emoji.items() if value and len(symbol) == 1}


def simplify_text(text: str) -> str:
    """Replace links and handles with placeholders. They cost many tokens and carry no tone."""
    return HANDLE.sub("@user", LINK_PATTERN.sub("http", text))


def split_words(text: str) -> list[Word]:
    """Split `text` into words. A negation reverses the valence of the next few words, up to any punctuation."""
    lexicon = load_lexicon()
    words = []
    last_negated_index = -1
    for index, match in enumerate(WORD.finditer(text)):
        symbol = match[1]
        key = symbol or match[0].lower()
        valence = lexicon.get(key, 0.0)
        if index <= last_negated_index:
            valence *= NEGATION_FACTOR
        is_content = key not in PUNCTUATION and key.replace("’", "'") not in FUNCTION_WORDS
        words.append(Word(match[0], match.start(), valence, is_content))
        if symbol:
            last_negated_index = -1
        elif NEGATION.fullmatch(key):
            last_negated_index = index + NEGATION_SCOPE
    return words


def compute_literal_valence(words: list[Word]) -> float:
    """Return the valence of `words` taken literally, from -1 to 1."""
    total = sum(word.valence for word in words)
    return total / sqrt(total**2 + SATURATION)
