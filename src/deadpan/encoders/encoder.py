"""Scores passages with an encoder, and pools the tokens' scores into words and sentences."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import batched, islice
from threading import Lock
from typing import NamedTuple

import numpy as np

from deadpan.cancellation import raise_if_cancelled
from deadpan.encoders.passages import Passage
from deadpan.encoders.runtimes import Runtime, load_runtime
from deadpan.encoders.tokenization import PassageTokenizer, TokenizedPassage
from deadpan.encoders.weights import EncoderWeights, Head

EMPTY_SENTENCE_LOGIT = -5.0  # for a sentence whose characters the tokenizer drops


class PassageScores(NamedTuple):
    """What an encoder found in one passage."""

    sentence_logits: np.ndarray
    word_contributions: np.ndarray  # to the logit of the word's sentence
    word_weights: np.ndarray  # in the word's sentence
    word_norms: np.ndarray  # summed over the word's tokens
    situation_token_count: int
    sentiment_sum: float
    word_token_count: int
    context_logit: float


class Encoder:
    """Trained weights with their tokenizer and runtime, which are loaded on first use. It is thread-safe.

    Args:
        weights: The backbone, adapter and heads.
    """

    def __init__(self, weights: EncoderWeights) -> None:
        self.weights = weights
        self._runtime: Runtime | None = None
        self._load_lock = Lock()

    def __reduce__(self) -> tuple[type[Encoder], tuple[EncoderWeights]]:
        """Pickle only the weights, for scikit-learn and Dask."""
        return Encoder, (self.weights,)

    @cached_property
    def tokenizer(self) -> PassageTokenizer:
        return PassageTokenizer(self.weights.backbone)

    @property
    def runtime(self) -> Runtime:
        with self._load_lock:
            self._runtime = self._runtime or load_runtime(self.weights)
            return self._runtime

    def score_passages(self, passages: Sequence[Passage]) -> list[PassageScores]:
        """Return the scores of each passage. They do not depend on the other passages."""
        if not passages:
            return []
        tokenized = self.tokenizer.tokenize_passages(passages)
        window_scores = iter(self.score_windows([window for tokens in tokenized for window in tokens.windows]))
        return [
            self.pool_scores(passage, tokens, np.concatenate(list(islice(window_scores, len(tokens.windows)))))
            for passage, tokens in zip(passages, tokenized, strict=True)
        ]

    def score_windows(self, windows: Sequence[list[int]]) -> list[np.ndarray]:
        """Return `(token, head)` scores for each window, running one batch on each CPU core at a time."""
        runtime = self.runtime
        scores: dict[int, np.ndarray] = {}
        executor = ThreadPoolExecutor(os.process_cpu_count())
        try:
            futures = {
                indices: executor.submit(runtime.score_tokens, np.array([windows[index] for index in indices]))
                for indices in group_equal_lengths(windows, runtime.batch_token_count)
            }
            for indices, future in futures.items():
                raise_if_cancelled()
                scores.update(zip(indices, future.result(), strict=True))
        finally:
            executor.shutdown(cancel_futures=True)
        return [scores[index] for index in range(len(windows))]

    def pool_scores(self, passage: Passage, tokens: TokenizedPassage, token_scores: np.ndarray) -> PassageScores:
        """Average each sentence's tokens by their gates, and add the passage's logit.

        A frozen encoder weighs all tokens alike, and the passage's logit counts only if the passage is a context.
        """
        scores = token_scores.T.astype(float)
        passage_logit = scores[Head.PASSAGE].mean()
        if self.weights.adapter:
            weights = tokens.is_content / (1 + np.exp(-scores[Head.GATE]))
            intentions, context_logit = scores[Head.INTENTION] + passage_logit, 0.0
        else:
            weights = np.ones(len(token_scores))
            intentions, context_logit = scores[Head.INTENTION], passage_logit
        totals = np.bincount(tokens.sentence_indices, weights, passage.sentence_count)
        weights /= np.where(totals > 0, totals, 1)[tokens.sentence_indices]
        contributions = weights * intentions
        logits = np.bincount(tokens.sentence_indices, contributions, passage.sentence_count)

        def sum_by_word(values: np.ndarray) -> np.ndarray:
            return np.bincount(tokens.word_indices + 1, values, len(passage.words) + 1)[1:]

        is_word = tokens.is_word
        return PassageScores(
            sentence_logits=np.where(totals > 0, logits, EMPTY_SENTENCE_LOGIT),
            word_contributions=sum_by_word(contributions * tokens.is_content),
            word_weights=sum_by_word(weights),
            word_norms=sum_by_word(scores[Head.NORM] * tokens.is_situation),
            situation_token_count=int(tokens.is_situation.sum()),
            sentiment_sum=scores[Head.SENTIMENT] @ is_word,
            word_token_count=int(is_word.sum()),
            context_logit=context_logit,
        )


def group_equal_lengths(windows: Sequence[list[int]], token_count: int) -> Iterator[tuple[int, ...]]:
    """Yield the indices of batches of about `token_count` tokens, longest windows first.

    Windows of a batch have one length, so none is padded, and rounding does not depend on the batch.
    """
    indices_by_length = defaultdict(list)
    for index, window in enumerate(windows):
        indices_by_length[len(window)].append(index)
    for length, indices in sorted(indices_by_length.items(), reverse=True):
        yield from batched(indices, max(token_count // length, 1), strict=False)
