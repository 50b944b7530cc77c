"""Readers for the model-written, model-labelled texts in data/written."""

import csv
import re
from collections.abc import Iterator
from math import nan
from pathlib import Path

from deadpan.data.text.sentences import split_sentences
from recipes.general.downloads import Record

WRITTEN_DIRECTORY = Path(__file__).parents[2] / "data/written"
MARKED_SENTENCES = re.compile(r"\[\[(.*?)\]\]")  # the sarcastic sentences of a long text
VALENCES = {
    **dict.fromkeys(["sarcastic", "negative", "anger"], -1.0),
    **dict.fromkeys(["neutral", "instruction", "notice", "question"], 0.0),
    **dict.fromkeys(["positive", "praise", "thanks"], 1.0),
}


def read_file(name: str) -> list[dict[str, str]]:
    with (WRITTEN_DIRECTORY / f"{name}.tsv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def read_labelled(name: str) -> Iterator[Record]:
    """Yield the rows of a file whose `kind` column gives the label and the valence."""
    for row in read_file(name):
        kind = row.pop("kind")
        valence = VALENCES.get(kind, nan)
        yield row | {"label": int(kind == "sarcastic"), "norm": valence, "sentiment": valence}


def read_marked(name: str) -> Iterator[Record]:
    """Yield long texts with a label for each sentence."""
    for record in read_labelled(name):
        sentences, marks = [], []
        for index, segment in enumerate(MARKED_SENTENCES.split(record["text"])):
            for start, end in split_sentences(segment):
                sentences.append(segment[start:end])
                marks.append(index % 2 == 1)
        yield record | {"text": " ".join(sentences), "sentences": sentences, "marks": marks}


def read_triples(name: str) -> Iterator[Record]:
    """Yield each sarcastic text, its sincere version and its sincere lookalike."""
    for row in read_file(name):
        for kind, text in row.items():
            yield {"text": text, "label": int(kind == "sarcastic")}


READERS = {
    **dict.fromkeys(
        ["everyday", "plain", "support", "dialogue", "headlines", "multilingual", "tweets", "mock_praise"],
        read_labelled,
    ),
    **dict.fromkeys(["reviews", "tickets", "long", "short_tickets"], read_marked),
    **dict.fromkeys(["social", "prose"], read_triples),
}
