"""Request and response bodies of the HTTP API. Their docstrings appear in /openapi.json."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from deadpan.data.trace import Verdict
from deadpan.server.health import HealthStatus

MAX_REQUEST_TEXTS = 2_000


class DetectRequest(BaseModel):
    """The texts to score."""

    model_config = ConfigDict(extra="forbid")

    texts: list[str] = Field(max_length=MAX_REQUEST_TEXTS, examples=[["Great, another outage."]])
    contexts: list[list[str]] | None = Field(None, description="The earlier turns of each text, oldest first.")

    @model_validator(mode="after")
    def check_lengths(self) -> Self:
        if self.contexts is not None and len(self.contexts) != len(self.texts):
            raise ValueError(f"expected one context for each of the {len(self.texts)} texts, got {len(self.contexts)}")
        return self


class DetectResponse(BaseModel):
    """One verdict for each text, in order."""

    verdicts: list[Verdict]


class HealthResponse(BaseModel):
    """Whether the server can serve, and which model it serves."""

    status: HealthStatus
    model: str
    model_version: str = Field(description="A hash of the model's files and settings.")
    threshold: float = Field(description="The probability from which the model reports sarcasm.")
    deadpan_version: str


class ErrorResponse(BaseModel):
    """The cause of a failed request."""

    detail: str
