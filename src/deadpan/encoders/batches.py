"""Training texts, and the batches that they are collated into."""

from collections.abc import Iterator, Sequence
from math import nan
from typing import NamedTuple

import numpy as np

from deadpan.encoders.aggregation import compute_length_penalty
from deadpan.encoders.passages import build_passages
from deadpan.encoders.tokenization import MAX_CONTEXT_TOKENS, PassageTokenizer
from deadpan.encoders.words import simplify_text

MAX_ROW_TOKENS = 100  # for each row of the batch size; long texts get smaller batches
SORT_WINDOW = 50  # batches whose texts are sorted by length together, to reduce padding


class Target(NamedTuple):
    """The probability that sentences `start` to `stop` (exclusive) of a text contain sarcasm."""

    start: int
    stop: int
    probability: float
    weight: float = 1.0


class TrainingText(NamedTuple):
    """A text and its targets. A valence that is NaN is not trained."""

    sentences: Sequence[str]
    context: str
    targets: Sequence[Target]
    norm: float = nan
    sentiment: float = nan


class Batch(NamedTuple):
    """Flat arrays for several texts. All indices count from the start of the batch."""

    windows: list[list[int]]
    # For each token:
    text_indices: np.ndarray
    passage_indices: np.ndarray
    sentence_indices: np.ndarray
    is_word: np.ndarray
    is_content: np.ndarray
    is_situation: np.ndarray
    # For each target:
    target_sentences: np.ndarray  # a Boolean row over the batch's sentences
    length_penalties: np.ndarray
    probabilities: np.ndarray
    weights: np.ndarray
    # For each text:
    norms: np.ndarray
    sentiments: np.ndarray


def collate_texts(tokenizer: PassageTokenizer, texts: Sequence[TrainingText]) -> Batch:
    """Tokenize `texts` exactly as detection does, and flatten them into one batch."""
    passages_by_text = [build_passages(text.sentences, text.context) for text in texts]
    passages = [passage for text_passages in passages_by_text for passage in text_passages]
    tokenized = tokenizer.tokenize_passages(passages)
    token_counts = [len(tokens.word_indices) for tokens in tokenized]
    passage_text_indices = np.repeat(np.arange(len(texts)), [len(group) for group in passages_by_text])
    passage_offsets = np.cumsum([0, *(passage.sentence_count for passage in passages)])

    text_offsets = np.cumsum([0, *(len(text.sentences) for text in texts)])
    targets = np.array([target for text in texts for target in text.targets], dtype=np.float32)
    starts, stops, probabilities, weights = targets.T
    target_offsets = np.repeat(text_offsets[:-1], [len(text.targets) for text in texts])
    relative_indices = np.arange(text_offsets[-1]) - target_offsets[:, None]

    sentence_indices = np.concatenate([tokens.sentence_indices for tokens in tokenized])
    return Batch(
        windows=[window for tokens in tokenized for window in tokens.windows],
        text_indices=np.repeat(passage_text_indices, token_counts),
        passage_indices=np.repeat(np.arange(len(passages)), token_counts),
        sentence_indices=sentence_indices + np.repeat(passage_offsets[:-1], token_counts),
        is_word=np.concatenate([tokens.is_word for tokens in tokenized]),
        is_content=np.concatenate([tokens.is_content for tokens in tokenized]),
        is_situation=np.concatenate([tokens.is_situation for tokens in tokenized]),
        target_sentences=(starts[:, None] <= relative_indices) & (relative_indices < stops[:, None]),
        length_penalties=compute_length_penalty(stops - starts).astype(np.float32),
        probabilities=probabilities,
        weights=weights,
        norms=np.array([text.norm for text in texts], dtype=np.float32),
        sentiments=np.array([text.sentiment for text in texts], dtype=np.float32),
    )


def measure_lengths(tokenizer: PassageTokenizer, texts: Sequence[TrainingText]) -> np.ndarray:
    """Return the number of tokens in each text and its context, for sorting."""
    text_lengths = tokenizer.count_tokens(simplify_text(" ".join(text.sentences)) for text in texts)
    context_lengths = tokenizer.count_tokens(text.context for text in texts)
    return np.asarray(text_lengths + np.minimum(context_lengths, MAX_CONTEXT_TOKENS))


def group_by_length(lengths: np.ndarray, indices: np.ndarray, batch_size: int) -> Iterator[list[int]]:
    """Sort `indices` by length, and yield batches of at most `batch_size` with a bounded total length."""
    batch: list[int] = []
    for index in indices[np.argsort(lengths[indices], kind="stable")].tolist():
        if batch and (len(batch) == batch_size or len(batch) * lengths[index] > batch_size * MAX_ROW_TOKENS):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def plan_epoch(lengths: np.ndarray, batch_size: int, generator: np.random.Generator) -> list[list[int]]:
    """Return the text indices of each batch of one epoch, in random order."""
    indices = generator.permutation(len(lengths))
    window_size = SORT_WINDOW * batch_size
    batches = [
        batch
        for start in range(0, len(indices), window_size)
        for batch in group_by_length(lengths, indices[start : start + window_size], batch_size)
    ]
    return [batches[index] for index in generator.permutation(len(batches))]
