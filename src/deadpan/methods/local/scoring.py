"""Scores examples with the roles' encoders: the signals of WM-SAR, and the sentences and words behind them."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from deadpan.arbiters.logistic import sigmoid
from deadpan.arbiters.world_model import NEUTRAL_VALENCE_MARGIN, compute_prediction_error
from deadpan.data.example import Example
from deadpan.data.text.sentences import split_sentences
from deadpan.encoders.encoder import PassageScores
from deadpan.encoders.passages import PASSAGE_LENGTH, Passage, build_passages, build_unsegmented_passage
from deadpan.encoders.words import Word, compute_literal_valence
from deadpan.methods.local.intention import compute_intention
from deadpan.methods.local.roles import Roles

CHUNK_SIZE = 2048  # examples to score at once; bounds the memory of tokens and words
CONTEXT_TURN_COUNT = 2  # the latest
SENTIMENT_LEXICON_SHARE = 0.25  # the blend beats the head alone on dev rows
MAX_INTENTION = 1 - 1e-6
MAX_FROZEN_INTENTION = 0.995  # the arbiter of a version 1 model divides by intention


class ContextScores(NamedTuple):
    """What the context says when it is read alone."""

    valence: float
    word_count: int
    logit: float


class TextScores(NamedTuple):
    """What the roles found in one example."""

    signals: dict[str, float]
    spans: list[tuple[int, int]]  # of each sentence, in `Example.text`
    sentence_logits: np.ndarray
    logit: float  # of intention
    words: list[Word]
    word_contributions: np.ndarray  # they sum to `logit`
    word_norms: np.ndarray
    context_valence: float | None


def get_context_text(example: Example) -> str:
    """Return what is known of the situation besides the text: the latest turns and any definitions."""
    turns = [turn.text for turn in example.context[-CONTEXT_TURN_COUNT:]]
    definitions = [f"{definition.word}: {definition.text}" for definition in example.definitions]
    return " ".join([*turns, *definitions]).strip()


def find_sentence_spans(example: Example) -> list[tuple[int, int]]:
    """Return the offsets of each sentence. An empty text has one empty sentence."""
    return split_sentences(example.text, example.line_starts) or [(0, 0)]


def score_examples(roles: Roles, examples: Sequence[Example]) -> list[TextScores]:
    """Return the scores of each example. They do not depend on the other examples."""
    contexts = [get_context_text(example) for example in examples]
    segmented = [segment_example(roles, example, context) for example, context in zip(examples, contexts, strict=True)]
    texts = [passages for _, passages in segmented]
    passage_scores = iter(score_passages(roles, [passage for passages in texts for passage in passages]))
    context_scores = score_contexts(roles, contexts)
    probe_logits = roles.probe.compute_logits(texts).tolist() if roles.probe else [0.0] * len(texts)
    return [
        combine_passages(
            roles,
            spans,
            passages,
            list(islice(passage_scores, len(passages))),
            context_scores.get(context),
            probe_logit,
        )
        for (spans, passages), context, probe_logit in zip(segmented, contexts, probe_logits, strict=True)
    ]


def segment_example(roles: Roles, example: Example, context: str) -> tuple[list[tuple[int, int]], list[Passage]]:
    """Return the spans of the example's sentences, and the passages that hold them."""
    if not roles.is_fine_tuned:
        return [(0, len(example.text))], [build_unsegmented_passage(example.text)]
    spans = find_sentence_spans(example)
    return spans, build_passages([example.text[start:end] for start, end in spans], context)


def score_passages(roles: Roles, passages: Sequence[Passage]) -> list[PassageScores]:
    """Return the scores of each passage from the first encoder, with the intention summed over all encoders."""
    by_encoder = [encoder.score_passages(passages) for encoder in roles.encoders]
    return [
        scores[0]._replace(
            sentence_logits=sum(score.sentence_logits for score in scores),
            word_contributions=sum(score.word_contributions for score in scores),
        )
        for scores in zip(*by_encoder, strict=True)
    ]


def score_contexts(roles: Roles, contexts: Sequence[str]) -> dict[str, ContextScores]:
    """Read the end of each distinct context alone. It is taken literally, so its lexicon valence counts too."""
    if roles.is_fine_tuned and not roles.has_valences:
        return {}
    start = -PASSAGE_LENGTH if roles.is_fine_tuned else 0  # version 1 models read all of it
    passages = {context: build_unsegmented_passage(context[start:]) for context in contexts if context}
    scores = roles.encoders[0].score_passages(list(passages.values()))
    results = {}
    for (context, passage), score in zip(passages.items(), scores, strict=True):
        implied, literal = compute_situation_valence([score]), compute_literal_valence(passage.words)
        valence = (implied + literal) / 2 if literal else implied
        results[context] = ContextScores(valence, len(passage.words), score.context_logit)
    return results


def compute_situation_valence(scores: Sequence[PassageScores]) -> float:
    """Return the norm head's valence, over the words that have no literal valence."""
    token_count = sum(score.situation_token_count for score in scores)
    return float(np.tanh(sum(score.word_norms.sum() for score in scores) / max(token_count, 1)))


def compute_valences(
    words: list[Word], scores: Sequence[PassageScores], context: ContextScores | None
) -> tuple[float, float]:
    """Return the literal and the norm valence. The norm averages the text's and the context's by word count."""
    word_count = sum(word.text[0].isalnum() and not word.valence for word in words)
    total = compute_situation_valence(scores) * word_count
    if context:
        total += context.valence * context.word_count
        word_count += context.word_count
    # The added word is neutral, and shrinks the valence of a situation that is barely described.
    return compute_literal_valence(words), total / (word_count + 1)


def combine_passages(
    roles: Roles,
    spans: list[tuple[int, int]],
    passages: Sequence[Passage],
    scores: Sequence[PassageScores],
    context: ContextScores | None,
    probe_logit: float,
) -> TextScores:
    """Derive a text's signals from the scores of its passages."""
    words = [word for passage in passages for word in passage.words]
    intention = compute_intention(roles, passages, scores, probe_logit + (context.logit if context else 0))
    literal, norm = compute_valences(words, scores, context) if roles.has_valences else (0.0, 0.0)
    signals = {"literal": literal, "norm": norm} | compute_prediction_error(literal, norm)
    signals["discrepancy"] = max(signals["discrepancy"], NEUTRAL_VALENCE_MARGIN)  # the arbiter may divide by it
    max_intention = MAX_INTENTION if roles.is_fine_tuned else MAX_FROZEN_INTENTION
    signals["intention"] = min(max(float(sigmoid(np.array(intention.logit))), 1 - max_intention), max_intention)
    if roles.is_fine_tuned:
        token_count = sum(score.word_token_count for score in scores)
        sentiment = float(np.tanh(sum(score.sentiment_sum for score in scores) / max(token_count, 1)))
        lexicon_share = SENTIMENT_LEXICON_SHARE if roles.has_valences else 0
        signals["sentiment"] = (1 - lexicon_share) * sentiment + lexicon_share * literal
    return TextScores(
        signals=signals,
        spans=spans,
        sentence_logits=intention.sentence_logits,
        logit=intention.logit,
        words=words,
        word_contributions=intention.word_contributions,
        word_norms=np.concatenate([score.word_norms for score in scores]),
        context_valence=context.valence if context else None,
    )
