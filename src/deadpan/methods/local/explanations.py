"""Puts the scores of a text into words."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

from deadpan.encoders.words import Word
from deadpan.methods.local.scoring import TextScores

type Polarity = Literal["positive", "neutral", "negative"]

QUOTED_WORD_COUNT = 3
MIN_QUOTED_SHARE = 0.2  # of the strongest quoted word's contribution
MAX_WORD_LENGTH = 30  # characters
VALENCE_MARGIN = 0.2  # a literal or norm valence nearer zero is neutral
SENTIMENT_MARGIN = 1 / 3


def rank_words(words: Sequence[Word], contributions: Iterable[float]) -> list[tuple[str, float]]:
    """Return the words that contribute, largest magnitude first. A repeated word has the sum of its contributions."""
    totals: dict[str, float] = defaultdict(float)
    for word, contribution in zip(words, contributions, strict=True):
        if contribution:
            totals[word.text[:MAX_WORD_LENGTH]] += contribution
    return sorted(totals.items(), key=lambda item: -abs(item[1]))


def quote_words(ranked_words: Iterable[tuple[str, float]], direction: float) -> str:
    """Return the strongest words whose contribution has the sign of `direction`, in parentheses, if there are any."""
    matches = [(word, abs(value)) for word, value in ranked_words if value * direction > 0][:QUOTED_WORD_COUNT]
    quoted = [f"“{word}”" for word, magnitude in matches if magnitude >= MIN_QUOTED_SHARE * matches[0][1]]
    return f" ({', '.join(quoted)})" if quoted else ""


def get_polarity(valence: float, margin: float = VALENCE_MARGIN) -> Polarity:
    if abs(valence) < margin:
        return "neutral"
    return "positive" if valence > 0 else "negative"


def get_sentiment(scores: TextScores, is_sarcastic: bool) -> Polarity | None:
    """Return the intended sentiment. Sarcasm is meant as criticism, and a version 1 model has no such head."""
    if "sentiment" not in scores.signals:
        return None
    return "negative" if is_sarcastic else get_polarity(scores.signals["sentiment"], SENTIMENT_MARGIN)


def describe_valence(valence: float, words: Sequence[Word], contributions: Iterable[float]) -> str:
    polarity = get_polarity(valence)
    if polarity == "neutral":
        return polarity
    content_contributions = (value * word.is_content for word, value in zip(words, contributions, strict=True))
    return polarity + quote_words(rank_words(words, content_contributions), valence)


def describe_valences(scores: TextScores) -> dict[str, str]:
    """Return the rationales of the literal valence, the norm valence and the context."""
    literal = describe_valence(scores.signals["literal"], scores.words, [word.valence for word in scores.words])
    norm = describe_valence(scores.signals["norm"], scores.words, scores.word_norms.tolist())
    rationales = {"literal": f"The wording is {literal}.", "norm": f"Such a situation is normally {norm}."}
    if (valence := scores.context_valence) is not None:
        rationales["context"] = f"The context is {get_polarity(valence)} ({valence:+.2f})."
    return rationales


def describe_intention(ranked_words: Sequence[tuple[str, float]], share: float) -> str:
    """Return the rationale of intention. It follows the sign of intention's own `share`, not the verdict."""
    if share > 0:
        return f"Reads as sarcastic{quote_words(ranked_words, 1)}."
    return f"Reads as sincere{quote_words(ranked_words, -1)}."


def write_reason(scores: TextScores, ranked_words: Sequence[tuple[str, float]], is_sarcastic: bool) -> str:
    """Return one plain sentence that explains the verdict."""
    if not is_sarcastic:
        sentiment = get_sentiment(scores, is_sarcastic)
        return f"It reads as sincere, with a {sentiment} tone." if sentiment else "It reads as sincere."
    subject = "One sentence" if len(scores.spans) > 1 else "It"
    evidence = quote_words(ranked_words, 1)
    if (get_polarity(scores.signals["literal"]), get_polarity(scores.signals["norm"])) == ("positive", "negative"):
        return f"{subject} reads as sarcastic{evidence}: the wording is positive, but the situation is bad."
    return f"{subject} reads as sarcastic{evidence}, and is probably not meant literally."
