"""Readers for the pinned corpora that only the general models use. Each yields rows of the text pool."""

import ast
import csv
import json
import re
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any

import pandas as pd

from deadpan.data.corpora.base import PinnedFile

type Record = dict[str, Any]

SOURCES_FILE = Path(__file__).with_name("sources.tsv")
ESCAPED_CHARACTERS = re.compile(r'(?:\\u[0-9a-f]{4}|\\["/n])+')
# GoEmotions' own sentiment groups, by emotion index.
POSITIVE_EMOTIONS = {0, 1, 4, 5, 8, 13, 15, 17, 18, 20, 21, 23}
NEGATIVE_EMOTIONS = {2, 3, 9, 10, 11, 12, 14, 16, 19, 24, 25}
CSC_THRESHOLD = 3.5  # mean rating, from 1 to 6


def fetch_files(dataset: str) -> dict[str, Path]:
    """Return the verified files of `dataset`, by file name."""
    sources = pd.read_csv(SOURCES_FILE, sep="\t").query("dataset == @dataset")
    return {Path(row.path).name: PinnedFile(row.path, row.sha256).fetch() for row in sources.itertuples()}


def read_table(path: Path, **options: Any) -> Iterator[Any]:
    return pd.read_csv(path, dtype=str, keep_default_na=False, **options).itertuples()


def read_lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").rstrip("\n").split("\n")


def read_sarc() -> Iterator[Record]:
    files = fetch_files("sarc")
    for row in read_table(files["test.csv"], sep="\t"):
        yield {"text": row.reply, "context": row.post, "label": int(row.sarcasm)}
    for name in ("labeled_test.csv", "train-balanced-sarcasm-small.csv"):
        for row in read_table(files[name]):
            yield {"text": row.comment, "context": row.parent_comment, "label": int(row.label)}
    for split in ("train", "validation"):
        for text, label in zip(read_lines(files[f"X_{split}.txt"]), read_lines(files[f"y_{split}.txt"]), strict=True):
            yield {"text": text, "label": int(label)}


def read_sarc_parents() -> Iterator[Record]:
    """Yield the posts that SARC's comments reply to. They have no labels."""
    return ({"text": record["context"]} for record in read_sarc() if "context" in record)


def read_ghosh() -> Iterator[Record]:
    for line in read_lines(fetch_files("ghosh")["Train_v1.txt"]):
        _, label, text = line.split("\t", 2)
        yield {"text": text, "label": int(label)}


def read_cliche() -> Iterator[Record]:
    """Yield the tweets that are not replies and have no link, as those depend on missing context."""
    for name, path in fetch_files("cliche").items():
        for line in read_lines(path):
            escaped = "".join(next(csv.reader([line], quotechar="|"), []))
            text = ESCAPED_CHARACTERS.sub(lambda match: json.loads(f'"{match[0]}"'), escaped)
            if not text.startswith("@") and "http" not in text:
                yield {"text": re.sub(r"^RT @\w+: ", "", text), "label": int("sarcasm" in name)}


def read_sign() -> Iterator[Record]:
    """Yield each sarcastic tweet and one of its literal rewrites."""
    for path in fetch_files("sign").values():
        rewrites = dict(ast.literal_eval(line) for line in read_lines(path))
        for tweet, rewrite in rewrites.items():
            yield {"text": tweet, "label": 1}
            yield {"text": rewrite, "label": 0}


def read_csc() -> Iterator[Record]:
    for name, path in fetch_files("csc").items():
        for record in json.loads(path.read_bytes()).values():
            yield {
                "text": record["text"]["response"],
                "context": record["text"]["context"],
                "label": int(mean(map(int, record["annotations"].values())) > CSC_THRESHOLD),
                "split": "test" if "test" in name else "train",
            }


def read_goemotions() -> Iterator[Record]:
    """Yield each comment with its sentiment, unless its emotions have both signs."""
    for name, path in fetch_files("goemotions").items():
        for row in read_table(path, sep="\t", names=["text", "emotions", "id"]):
            emotions = set(map(int, row.emotions.split(",")))
            is_positive, is_negative = bool(emotions & POSITIVE_EMOTIONS), bool(emotions & NEGATIVE_EMOTIONS)
            if not (is_positive and is_negative):
                split = "test" if name == "test.tsv" else "train"
                yield {"text": row.text, "sentiment": is_positive - is_negative, "split": split}


def read_banking77() -> Iterator[Record]:
    for name, path in fetch_files("banking77").items():
        for row in read_table(path):
            yield {"text": row.text, "label": 0, "split": "dev" if name == "test.csv" else "train"}


def read_complaints() -> Iterator[Record]:
    for row in read_table(fetch_files("complaints")["complaints-data.csv"], names=["id", "text", "flag", "domain"]):
        yield {"text": row.text}


READERS = {
    "csc": read_csc,
    "sarc": read_sarc,
    "ghosh": read_ghosh,
    "cliche": read_cliche,
    "sign": read_sign,
    "goemotions": read_goemotions,
    "banking77": read_banking77,
    "complaints": read_complaints,
    "sarc_parents": read_sarc_parents,
}
