"""Define the LLM judge's ratings of a rationale, and classify a wrong verdict from them."""

from statistics import mean
from typing import Annotated, Literal

from pydantic import Field

from deadpan.llm.agents import Agent, Rationale, Reply
from deadpan.media.evidence import MODALITIES

Rating = Annotated[int, Field(ge=1, le=5)]
ErrorKind = Literal["perception", "reasoning", "both"]
MIN_ADEQUATE_RATING = 3


# The name, the fields and the absence of a docstring are part of the cache key.
class Ratings(Reply):
    comparison: Rationale
    # A modality's rating is None if the reference does not mention it.
    utterance: Rating | None
    voice: Rating | None
    face: Rating | None
    scene: Rating | None
    reasoning: Rating
    follows: bool  # whether the rationale's conclusion follows from its own cues

    def classify_error(self) -> ErrorKind:
        """Attribute a wrong verdict to perception, to reasoning or to both. Adequate cues imply reasoning."""
        modality_ratings = [getattr(self, modality) for modality in MODALITIES]
        present_ratings = [rating for rating in modality_ratings if rating is not None]
        if not present_ratings or mean(present_ratings) >= MIN_ADEQUATE_RATING:
            return "reasoning"
        return "perception" if self.follows else "both"


JUDGE = Agent("judge/rate", Ratings)
