"""The stored result of a call."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, NonNegativeFloat, NonNegativeInt

from deadpan.llm.request import Origin


class Answer(BaseModel):
    """A reply as JSON text, or the model's final failure to give one. The request's text is not stored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    version: Literal[1] = 1
    value: str = ""
    failure: str | None = None
    origin: Origin  # the first row that requested it
    author: str = ""  # the id of the cache that first stored it; empty until then
    date: str = ""
    prompt: str = ""  # empty for a lookup
    provider: str = ""
    model: str = ""
    served_by: str = ""  # the model name in the response
    fingerprint: str = ""
    input_tokens: NonNegativeInt = 0
    output_tokens: NonNegativeInt = 0
    cost_usd: NonNegativeFloat = 0.0
    seconds: NonNegativeFloat = 0.0
