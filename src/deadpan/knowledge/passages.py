"""Passages of retrieved text, and their BM25 ranking."""

import textwrap
from collections.abc import Sequence

import numpy as np

from deadpan.data.example import Record
from deadpan.knowledge.tokenization import tokenise

PASSAGE_CHARACTERS = 600


class Passage(Record):
    """A piece of retrieved text.

    Args:
        title: The headword, page title or document name.
        text: The content.
        source: The service and the file or URL, for citation.
    """

    title: str
    text: str
    source: str

    @property
    def tokens(self) -> list[str]:
        """The tokens of the title and the text."""
        return tokenise(f"{self.title} {self.text}")


def split_into_passages(title: str, text: str, source: str) -> list[Passage]:
    """Split `text` at spaces into passages of at most `PASSAGE_CHARACTERS` characters."""
    chunks = textwrap.wrap(" ".join(text.split()), PASSAGE_CHARACTERS, break_on_hyphens=False)
    return [Passage(title=title, text=chunk, source=source) for chunk in chunks]


class Bm25Index:
    """BM25 as in equations 1 and 2 of the context-aware PMP paper, which match Lucene's variant.

    Args:
        passages: The passages to index. Duplicates and passages without tokens are dropped.
    """

    def __init__(self, passages: Sequence[Passage]) -> None:
        import bm25s

        tokens_by_passage = {passage: passage.tokens for passage in passages}
        self.passages = [passage for passage, tokens in tokens_by_passage.items() if tokens]
        self.bm25 = bm25s.BM25(k1=1.2, b=0.75, method="lucene")
        if self.passages:
            self.bm25.index([tokens_by_passage[passage] for passage in self.passages], show_progress=False)

    def rank_passages(self, query: str) -> list[Passage]:
        """Return the passages that share a token with `query`, best first. Ties keep their input order."""
        query_tokens = tokenise(query)
        if not self.passages or not query_tokens:
            return []
        scores = self.bm25.get_scores(query_tokens)
        matching_indices = np.flatnonzero(scores)
        ranked_indices = matching_indices[np.argsort(-scores[matching_indices], kind="stable")]
        return [self.passages[index] for index in ranked_indices]
