"""The text pool: every row that the recipe reads, in one table, split into train, dev and test."""

import hashlib
import html
import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from deadpan.data.corpora import CORPORA
from deadpan.data.datasets import load_dataset
from deadpan.data.example import normalise_text
from deadpan.data.settings import IngestSettings
from deadpan.data.text.sentences import split_sentences
from recipes.general import downloads, written
from recipes.general.downloads import Record

SCORES_FILE = Path(__file__).with_name("scores.tsv")
MAX_SCORE = 9
LABEL_TAG = re.compile(r"#(?:sarcas\w*|irony|ironic|not|yeahright)\b|(?<!\S)/s\b", re.IGNORECASE)
IGNORED_IN_KEY = re.compile(r"@\w+|\bhttp\S*|[\W_]")
TAGGED_SOURCES = ("sarc", "sarc_parents", "ghosh", "cliche", "sign")
TRAINING_CORPORA = (
    *("iac_v1", "iac_v2", "isarcasmeval", "figlang_reddit"),
    *("multipico", "irosva", "arsarcasm_v2", "tosarcasm", "id_twitter"),
)
# The share of each source's training rows that is held out to steer and calibrate. SemEval's terms keep all of it out.
DEV_SHARES = {
    "semeval2018": 1.0,
    "figlang_reddit": 0.15,
    "goemotions": 0.02,
    "iac_v1": 0.2,
    "iac_v2": 0.08,
    "complaints": 0.5,
    "support": 0.15,
    "reviews": 0.15,
    "tickets": 0.15,
    "long": 0.35,
    "dialogue": 0.1,
    "multilingual": 0.1,
}


def compute_key(text: str) -> str:
    """Return a hash of `text` that ignores case, punctuation, handles, links and label tags."""
    letters = IGNORED_IN_KEY.sub("", LABEL_TAG.sub("", html.unescape(text)).casefold())
    return hashlib.sha256(letters.encode()).hexdigest()[:16]


def read_dataset(name: str) -> Iterator[Record]:
    """Yield the test rows of a dataset that the pipeline knows, and its other rows if the recipe uses them."""
    rows, _ = load_dataset(name, {}, IngestSettings(), [])
    for row in rows:
        if row.fold is None and name not in (*TRAINING_CORPORA, *DEV_SHARES):
            continue
        yield {
            "text": row.example.text,
            "context": " ".join(turn.text for turn in row.example.context[-2:]),
            "language": row.example.language,
            "label": int(row.label),
            "split": "train" if row.split == "train" and row.fold is None else "test",
        }


def read_records() -> Iterator[Record]:
    sources = {name: read_dataset(name) for name in ("sample", *CORPORA)}
    sources |= {name: read(name) for name, read in written.READERS.items()}
    sources |= {name: read() for name, read in downloads.READERS.items()}
    for source, records in sources.items():
        for record in records:
            text = LABEL_TAG.sub("", html.unescape(record["text"])) if source in TAGGED_SOURCES else record["text"]
            text = text.strip('"') if source == "arsarcasm_v2" else text  # most training tweets are quoted
            text, context = normalise_text(text), normalise_text(record.get("context", ""))
            sentences = [text[start:end] for start, end in split_sentences(text)]
            defaults = {"source": source, "split": "train", "language": "en", "sentences": sentences, "marks": []}
            if sentences:
                yield defaults | record | {"text": text, "context": context, "key": compute_key(text)}


def build_pool() -> pd.DataFrame:
    """Return all rows. No training row has the key of a dev or test row."""
    pool = pd.DataFrame(read_records())
    scores = pd.read_csv(SCORES_FILE, sep="\t", index_col="key", dtype={"key": str})["score"]
    pool["score"] = pool["key"].map(scores) / MAX_SCORE
    quantiles = pool["key"].map(lambda key: int(key[:4], 16) / 16**4)
    pool.loc[(pool["split"] == "train") & (quantiles < pool["source"].map(DEV_SHARES)), "split"] = "dev"
    is_training_row = pool["split"] == "train"
    is_leak = is_training_row & pool["key"].isin(pool.loc[~is_training_row, "key"])
    is_duplicate = is_training_row & pool.duplicated(["key", "context"])
    return pool[~is_leak & ~is_duplicate].drop(columns=["text", "key"]).reset_index(drop=True)
