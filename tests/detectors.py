"""Stub detectors for tests in which the model is not the subject."""

from pathlib import Path

import pytest

from deadpan import Detector
from deadpan.arbiters.base import Arbiter, PassThroughArbiter
from deadpan.data.trace import Verdict
from deadpan.methods import build_method
from deadpan.models.persistence import Model
from deadpan.workspace import TEMPLATE_DIRECTORY


class ExclamationArbiter(Arbiter):
    """Predicts sarcasm for a text with an exclamation mark, and returns the text as the reason."""

    languages = None

    def __init__(self):
        self.batches, self.stop_at = [], None

    def predict_verdicts(self, cases):
        texts = [case.example.text for case in cases]
        if self.stop_at in texts:
            raise KeyboardInterrupt
        self.batches.append(texts)
        return [
            Verdict(
                probability=0.9 if "!" in text else 0.45 if "?" in text else 0.1,
                sarcastic="!" in text,
                reason=text,
                words=[(text, 1.0)],
                rationales={"literal": text},
            )
            for text in texts
        ]

    def save(self, directory):
        raise NotImplementedError


@pytest.fixture
def marker():
    return Detector(
        Model("marker", build_method({"method": "majority"}), ExclamationArbiter(), Path(TEMPLATE_DIRECTORY, "prompts"))
    )


@pytest.fixture
def asker(server):
    return Detector(
        Model("zero_shot", server.build_method("zero_shot"), PassThroughArbiter(), TEMPLATE_DIRECTORY / "prompts")
    )
