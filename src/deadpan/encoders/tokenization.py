"""Token windows of passages, and the word that each token belongs to."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import batched, pairwise
from math import ceil
from typing import NamedTuple

import numpy as np
from tokenizers import Encoding, Tokenizer

from deadpan.encoders.backbone import Backbone
from deadpan.encoders.passages import Passage

MAX_TEXT_TOKENS = 254  # in one window; a longer passage is read in equal windows
MAX_CONTEXT_TOKENS = 64  # the last ones
COUNTING_CHUNK_SIZE = 10_000  # texts; bounds the memory of their encodings


class TokenizedPassage(NamedTuple):
    """A passage's windows. Each array has one entry for each token of each window."""

    windows: list[list[int]]
    word_indices: np.ndarray  # -1 for special tokens and the context
    sentence_indices: np.ndarray
    is_content: np.ndarray  # whether the token may contribute to its sentence's logit
    is_situation: np.ndarray  # whether the token is part of a word without literal valence

    @property
    def is_word(self) -> np.ndarray:
        """Whether each token is part of a word of the passage."""
        return self.word_indices >= 0


class PassageTokenizer:
    """Tokenizes passages for one backbone. It is thread-safe.

    Args:
        backbone: The encoder whose vocabulary to use.
    """

    def __init__(self, backbone: Backbone) -> None:
        self.tokenizer = Tokenizer.from_file(str(backbone.get_file("tokenizer.json")))
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.tokenizer.encode_special_tokens = True  # "<mask>" in a user's text is plain text

    def count_tokens(self, texts: Iterable[str]) -> np.ndarray:
        """Return the number of tokens in each text, without special tokens."""
        chunks = batched(texts, COUNTING_CHUNK_SIZE, strict=False)
        encode = partial(self.tokenizer.encode_batch_fast, add_special_tokens=False)
        return np.array([len(encoding) for chunk in chunks for encoding in encode(chunk)])

    def tokenize_passages(self, passages: Sequence[Passage]) -> list[TokenizedPassage]:
        """Return the windows of each passage, as `[CLS] context [SEP] text [SEP]`."""
        encodings = self.tokenizer.encode_batch([passage.text for passage in passages])
        contexts = {passage.context for passage in passages if passage.context}
        context_ids = {context: self.tokenizer.encode(context).ids[1:] for context in contexts}
        return [
            build_windows(passage, encoding, context_ids.get(passage.context, [])[-MAX_CONTEXT_TOKENS:])
            for passage, encoding in zip(passages, encodings, strict=True)
        ]


def build_windows(passage: Passage, encoding: Encoding, context_ids: list[int]) -> TokenizedPassage:
    """Split `encoding` into equal windows, each of which starts with `context_ids`."""
    first_id, *text_ids, last_id = encoding.ids
    word_starts = [word.start for word in passage.words]
    last_characters = [end - 1 for _, end in encoding.offsets[1:-1]]
    text_word_indices = (np.searchsorted(word_starts, last_characters, side="right") - 1).tolist()

    window_count = max(ceil(len(text_ids) / MAX_TEXT_TOKENS), 1)
    boundaries = [len(text_ids) * index // window_count for index in range(window_count + 1)]
    windows, indices = [], []
    for start, end in pairwise(boundaries):
        windows.append([first_id, *context_ids, *text_ids[start:end], last_id])
        indices += [-1] * (1 + len(context_ids)) + text_word_indices[start:end] + [-1]

    # The entry appended to each lookup table is the value for index -1.
    word_indices = np.array(indices)
    sentence_indices = np.append(passage.sentence_indices, 0)[word_indices]
    is_content = np.array([*(word.is_content for word in passage.words), False])[word_indices]
    is_situation = np.array([*(not word.valence for word in passage.words), False])[word_indices]
    has_content = np.bincount(sentence_indices, is_content, passage.sentence_count) > 0
    is_content |= ~has_content[sentence_indices] & (word_indices >= 0)  # such as "As if."
    return TokenizedPassage(windows, word_indices, sentence_indices, is_content, is_situation)
