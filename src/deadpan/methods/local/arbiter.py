"""The arbiter of `local`: a logistic regression over the roles' signals, which also explains each verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Self

import numpy as np

from deadpan.arbiters.base import Arbiter
from deadpan.arbiters.logistic import rows_to_columns, sigmoid
from deadpan.arbiters.world_model import compute_shares
from deadpan.data.example import Example
from deadpan.data.trace import Case, Span, Verdict
from deadpan.methods.local import explanations
from deadpan.methods.local.calibration import INTENTION_LOGIT, Calibration
from deadpan.methods.local.roles import Roles
from deadpan.methods.local.scoring import CHUNK_SIZE, TextScores, score_examples

WORD_COUNT = 5  # in `Verdict.words`


@dataclass(frozen=True)
class LocalArbiter(Arbiter):
    """A complete `local` model.

    Attributes:
        roles: The encoders that give the signals.
        calibration: The regression from the signals to a probability, and the threshold.
    """

    roles: Roles
    calibration: Calibration

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Read the model in `directory`. Its encoders are loaded on first use."""
        return cls(Roles.load(directory), Calibration.model_validate_json((directory / "arbiter.json").read_bytes()))

    def save(self, directory: Path) -> None:
        self.roles.save(directory)
        (directory / "arbiter.json").write_text(self.calibration.model_dump_json(indent=1) + "\n")

    @property
    def threshold(self) -> float:
        return self.calibration.threshold

    @property
    def languages(self) -> tuple[str, ...]:
        return self.roles.languages

    def predict_verdicts(self, cases: Sequence[Case]) -> list[Verdict]:
        verdicts = []
        for chunk in batched(cases, CHUNK_SIZE, strict=False):
            examples = [case.example for case in chunk]
            scores = score_examples(self.roles, examples)
            share_columns = compute_shares(self.calibration, rows_to_columns([score.signals for score in scores]))
            share_rows = np.column_stack(list(share_columns.values())).tolist()
            for example, score, shares in zip(examples, scores, share_rows, strict=True):
                verdicts.append(self.build_verdict(example, score, dict(zip(share_columns, shares, strict=True))))
        return verdicts

    def build_verdict(self, example: Example, scores: TextScores, shares: dict[str, float]) -> Verdict:
        """Return the verdict whose logit is the sum of `shares`."""
        logit = sum(shares.values())
        probability = float(sigmoid(np.array(logit)))
        is_sarcastic = probability >= self.threshold
        # A sentence's probability is the text's, with the sentence's intention in place of the text's.
        slope = self.calibration.weights.get(INTENTION_LOGIT, 0.0)
        sentence_probabilities = sigmoid(logit + slope * (scores.sentence_logits - scores.logit)).tolist()
        start, end = scores.spans[scores.sentence_logits.argmax()]
        ranked_words = explanations.rank_words(scores.words, scores.word_contributions.tolist())
        rationales = explanations.describe_valences(scores) if self.roles.has_valences else {}
        rationales["intention"] = explanations.describe_intention(ranked_words, shares["intention"])
        return Verdict(
            probability=probability,
            sarcastic=is_sarcastic,
            reason=explanations.write_reason(scores, ranked_words, is_sarcastic),
            signals=scores.signals,
            rationales=rationales,
            shares=shares,
            words=ranked_words[:WORD_COUNT],
            sentence=example.text[start:end] if is_sarcastic else "",
            spans=[
                Span(start=span[0], end=span[1], probability=value)
                for span, value in zip(scores.spans, sentence_probabilities, strict=True)
            ],
            sentiment=explanations.get_sentiment(scores, is_sarcastic),
            warning=" ".join(self.calibration.cautions) or None,
        )
