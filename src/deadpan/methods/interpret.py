"""`interpret`: one call that scores a text and says what it means."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from deadpan.arbiters.base import Arbiter, PassThroughArbiter, TrainingSet
from deadpan.data.example import Example
from deadpan.data.text.sentences import split_sentences
from deadpan.data.trace import Case, Span, Trace, Verdict
from deadpan.knowledge.tokenization import tokenise
from deadpan.llm.agents import Agent, Agents, Percent, Rationale, Reply
from deadpan.methods.base import Method

MIN_QUOTATION_OVERLAP = 0.6  # the share of a quotation's tokens that its sentence must contain
UNVERIFIED_QUOTATION_WARNING = "The LLM did not quote a sentence of the text, so none is given."

OptionalText = Annotated[str, Field(max_length=500)]
SarcasmKind = Literal[
    "mock_praise",
    "mock_agreement",
    "rhetorical_question",
    "exaggeration",
    "understatement",
    "situational_irony",
    "other",
    "none",
]


class Interpretation(Reply):
    rationale: Rationale
    probability: Percent
    sentence: OptionalText
    meaning: OptionalText
    target: OptionalText
    kind: SarcasmKind
    sentiment: Literal["positive", "neutral", "negative"]


INTERPRETATION_AGENT = Agent("interpret/interpret", Interpretation)


class Interpret(Method):
    """Gives a graded probability, the sarcastic sentence, and its meaning, target, kind and sentiment."""

    uses_llm = True
    needs_training = False
    interprets = True
    prompts = ("interpret",)

    @property
    def calls(self) -> tuple[int, int]:
        return 1, 1

    async def analyse(self, example: Example, agents: Agents) -> Trace:
        reply = await agents.ask(INTERPRETATION_AGENT, example=example)
        is_sarcastic = reply.probability >= 50
        trace = Trace(
            verdict=is_sarcastic,
            signals={"probability": reply.probability / 100},
            rationales={"verdict": reply.rationale},
        )
        interpretation: dict[str, Any] = {"sentiment": reply.sentiment}
        if is_sarcastic:
            interpretation |= {
                "meaning": reply.meaning.strip(),
                "target": reply.target.strip(),
                "kind": "other" if reply.kind == "none" else reply.kind,
                "sentence_offsets": find_quoted_sentence(reply.sentence, example, agents),
            }
        trace.steps = [interpretation]
        return trace

    def fit(self, training: TrainingSet) -> Arbiter:
        return InterpretationArbiter()

    def load(self, directory: Path) -> Arbiter:
        return InterpretationArbiter()


class InterpretationArbiter(PassThroughArbiter):
    """Adds the interpretation in each trace to its verdict."""

    def predict_verdicts(self, cases: Sequence[Case]) -> list[Verdict]:
        verdicts = super().predict_verdicts(cases)
        interpretations = [case.trace.steps[0] for case in cases if case.trace]
        for case, verdict, interpretation in zip(cases, verdicts, interpretations, strict=True):
            verdict.sentiment = interpretation["sentiment"]
            if not verdict.sarcastic:
                continue
            verdict.meaning = interpretation["meaning"]
            verdict.target = interpretation["target"]
            verdict.kind = interpretation["kind"]
            if interpretation["sentence_offsets"] is None:
                verdict.warning = UNVERIFIED_QUOTATION_WARNING
            else:
                start, end = interpretation["sentence_offsets"]
                verdict.sentence = case.example.text[start:end]
                verdict.spans = [Span(start=start, end=end, probability=verdict.signals["probability"])]
        return verdicts


def find_quoted_sentence(quotation: str, example: Example, agents: Agents) -> list[int] | None:
    """Return the `[start, end]` offsets of the sentences that the LLM quoted, or None if it invented the quotation.

    Args:
        quotation: The LLM's copy, which may be partial, span several sentences, or differ in a few words.
        example: The example whose text is searched.
        agents: Masks each sentence as it was masked in the prompt.
    """
    quotation = " ".join(quotation.split())
    if not quotation:
        return None
    sentence_spans = split_sentences(example.text, example.line_starts)

    quotation_start = example.text.find(quotation)
    if quotation_start >= 0:
        quotation_end = quotation_start + len(quotation)
        overlapping = [(start, end) for start, end in sentence_spans if start < quotation_end and quotation_start < end]
        return [overlapping[0][0], overlapping[-1][1]]

    quoted_tokens = set(tokenise(quotation))
    shared_token_counts = {
        (start, end): len(quoted_tokens.intersection(tokenise(agents.mask_text(example.text[start:end]))))
        for start, end in sentence_spans
    }
    best_span = max(sentence_spans, key=shared_token_counts.__getitem__)
    is_match = quoted_tokens and shared_token_counts[best_span] >= MIN_QUOTATION_OVERLAP * len(quoted_tokens)
    return list(best_span) if is_match else None
