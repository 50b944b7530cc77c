"""Training texts derived from the pool's rows: composed long texts, fragments and perturbed copies."""

import random
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from deadpan.encoders.batches import Target, TrainingText
from recipes.general.mixtures import SARCASTIC, SINCERE

GREETINGS = ["Hi,", "Hello,", "Hi there,", "Hi team,", "Dear support,", "Good morning.", "Hello support team,", "Hey,"]
SIGN_OFFS = [
    *("Thanks", "Thank you.", "Thanks in advance.", "Many thanks, Sam", "Kind regards, Alex", "Best, J.", "Regards"),
    *("Please let me know.", "I look forward to your reply.", "Thank you for your help!", "Cheers"),
]
MARKERS = ["/s", "/s", "/s", "/s", "#sarcasm", "(sarcasm)"]
SUPPORT_SOURCES = ["banking77", "complaints", "plain", "support", "tweets"]
SHORT_WRITTEN_SOURCES = ["everyday", "support", "tweets"]
HOST_SOURCES = ["tickets", "tickets", "reviews", "long"]  # of coherent texts; tickets are drawn twice as often
MAX_HOST_SENTENCES = 7
MAX_FILLER_PROBABILITY = 0.12
MAX_SEGMENT_LENGTH = 160  # characters
SUBSTITUTION_RATE = 0.15  # of the words of a perturbed text
LOWER_CASE_RATE = 0.2

type Segment = tuple[Sequence[str], float]  # sentences, and the probability that they are sarcastic


def list_segments(rows: pd.DataFrame) -> list[Segment]:
    return [(list(row.sentences), row.target) for row in rows.itertuples()]


def compose_long_texts(rows: pd.DataFrame, text_count: int, seed: int) -> list[TrainingText]:
    """Return sincere long texts, each with one short text inserted, which is sarcastic in about half of them.

    Sarcastic and sincere insertions come from the same sources, so a change of topic does not predict the label.
    """
    generator = random.Random(seed)
    rows = rows[rows["context"] == ""]
    sincere = rows[rows["target"] < MAX_FILLER_PROBABILITY]
    is_short = sincere["length"] < MAX_SEGMENT_LENGTH
    is_banking = sincere["source"] == "banking77"  # these would outnumber all other support messages
    support = list_segments(sincere[is_short & ~is_banking & sincere["source"].isin(SUPPORT_SOURCES)])
    support += list_segments(sincere[is_short & is_banking].head(len(support) // 2))
    assorted = list_segments(sincere[is_short & ~is_banking])
    hosts = [list_segments(sincere[sincere["source"] == source]) for source in HOST_SOURCES]

    short = rows[(rows["length"] < MAX_SEGMENT_LENGTH) & (rows["source"] != "banking77")]
    is_sarcastic, is_written = short["target"] > 0.5, short["source"].isin(SHORT_WRITTEN_SOURCES)
    insertions = [list_segments(group) for _, group in short.groupby([is_sarcastic, is_written])]

    texts = []
    for _ in range(text_count):
        style = generator.random()
        if style < 0.6:
            sentences, _ = generator.choice(generator.choice(hosts))
            start = generator.randint(0, max(len(sentences) - MAX_HOST_SENTENCES, 0))
            segments: list[Segment] = [([sentence], SINCERE) for sentence in sentences[start:][:MAX_HOST_SENTENCES]]
        else:
            segments = generator.sample(support if style < 0.9 else assorted, generator.choice([1, 2, 2, 3, 4, 5]))
        sentences, probability = generator.choice(generator.choice(insertions))
        segments.insert(generator.randint(0, len(segments)), (sentences, sharpen_probability(probability)))
        if style >= 0.6 and generator.random() < 0.6:
            segments = add_courtesies(segments, generator)
        texts.append(join_segments(segments))
    return texts


def sharpen_probability(probability: float) -> float:
    """Move a probability away from one half, so that a sentence flagged alone is still flagged in a long text."""
    return float(expit(1.3 * logit(probability) + (1.0 if probability > 0.5 else -0.3)))


def add_courtesies(segments: list[Segment], generator: random.Random) -> list[Segment]:
    (first_sentence, *other_sentences), probability = segments[0]
    greeted = [f"{generator.choice(GREETINGS)} {first_sentence}", *other_sentences]
    return [(greeted, probability), *segments[1:], ([generator.choice(SIGN_OFFS)], SINCERE)]


def join_segments(segments: Sequence[Segment]) -> TrainingText:
    """Return one text with a target for each segment, and the highest of them for the whole."""
    sentences: list[str] = []
    targets = []
    for segment_sentences, probability in segments:
        weight = 0.25 + 0.5 * probability
        targets.append(Target(len(sentences), len(sentences) + len(segment_sentences), probability, weight))
        sentences += segment_sentences
    highest = max(target.probability for target in targets)
    return TrainingText(sentences, "", [Target(0, len(sentences), highest), *targets])


def add_markers(rows: pd.DataFrame, row_count: int) -> pd.DataFrame:
    """Return random rows with an explicit sarcasm marker appended. The corpora have such markers removed."""
    generator = random.Random(0)

    def append_marker(sentences: Any) -> list[str]:
        return [*sentences[:-1], f"{sentences[-1]} {generator.choice(MARKERS)}"]

    sample = rows[rows["marks"].map(len) == 0].sample(row_count, random_state=0)
    return sample.assign(sentences=sample["sentences"].map(append_marker), target=SARCASTIC, sentiment=-1.0)


def add_unrelated_contexts(rows: pd.DataFrame, row_count: int) -> pd.DataFrame:
    """Return support messages after another one, so that the mere presence of a context does not predict sarcasm."""
    support = rows[rows["source"].isin(SUPPORT_SOURCES) & (rows["context"] == "")]
    is_clear = (support["target"] > 0.8) | ((support["target"] < 0.1) & (support["sentiment"] <= 0))
    contexts = support["sentences"].sample(row_count, random_state=1).map(" ".join)
    return support[is_clear].sample(row_count, random_state=2).assign(context=contexts.to_numpy())


def remove_sarcastic_sentences(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the tickets without their marked sentences, so that only those sentences predict the label."""
    tickets = rows[rows["source"].isin(["tickets", "short_tickets"]) & (rows["label"] == 1)]
    sentences = [list(compress(row.sentences, ~np.array(row.marks))) for row in tickets.itertuples()]
    marks = [[False] * len(remainder) for remainder in sentences]
    remainders = tickets.assign(sentences=sentences, marks=marks, target=SINCERE, norm=np.nan, sentiment=np.nan)
    return remainders[remainders["sentences"].map(len) > 0]


def to_unlabelled_text(sentences: Sequence[str]) -> TrainingText:
    return TrainingText(sentences, "", [Target(0, len(sentences), probability=0, weight=0)])


def extract_sentences(rows: pd.DataFrame, text_count: int) -> list[TrainingText]:
    """Return random sentences of longer texts, each as an unlabelled text."""
    sentences = rows.loc[rows["sentences"].map(len) > 1, "sentences"].explode().drop_duplicates()
    return [to_unlabelled_text([sentence]) for sentence in sentences.sample(text_count, random_state=0)]


def perturb_texts(rows: pd.DataFrame, text_count: int) -> list[TrainingText]:
    """Return unlabelled copies of random rows, with some words replaced by other words of `rows`."""
    generator = random.Random(0)
    words = [word for sentences in rows["sentences"] for sentence in sentences for word in sentence.split()]

    def perturb_word(word: str) -> str:
        return generator.choice(words) if generator.random() < SUBSTITUTION_RATE else word

    texts = []
    for original in rows["sentences"].sample(text_count, replace=True, random_state=0):
        sentences = [" ".join(map(perturb_word, sentence.split())) for sentence in original]
        is_lower_case = generator.random() < LOWER_CASE_RATE
        texts.append(to_unlabelled_text([text.lower() for text in sentences] if is_lower_case else sentences))
    return texts
