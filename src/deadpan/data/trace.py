"""The output of a method for one example (`Trace`), and the output of its arbiter (`Verdict`)."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, Field

from deadpan.data.example import Definition, Example


class Usage(BaseModel):
    """The cost of a row's LLM calls. A cached response counts with its original cost."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0.0
    seconds: float = 0.0  # the sum of the calls' latencies
    critical_path_seconds: float = 0.0  # the longest chain of dependent calls; 0 in files written by 0.1.0
    models: list[str] = Field(default_factory=list)  # the model names that the server returned


class Trace(BaseModel):
    """A method's analysis of one example.

    Attributes:
        id: The example's identifier.
        keywords: The terms selected for retrieval.
        definitions: The definitions retrieved for `keywords`.
        signals: Numeric outputs by name, from which an arbiter's features are computed.
        rationales: Explanations by agent name. The key "verdict" explains `verdict`.
        verdict: The method's own prediction, if it makes one.
        error: The reason why the analysis failed.
        steps: Intermediate results, in a format that the method defines.
        usage: The cost of the analysis. It is stored in a separate file, so that traces are reproducible.
        states: An encoder's output as a NumPy array, also stored in a separate file.
    """

    # Default factories avoid the deep copy that pydantic makes of a mutable default for every row.
    version: Literal[1] = 1
    id: str = ""
    keywords: list[str] = Field(default_factory=list)
    definitions: tuple[Definition, ...] = ()
    signals: dict[str, float] = Field(default_factory=dict)
    rationales: dict[str, str] = Field(default_factory=dict)
    verdict: bool | None = None
    error: str | None = None
    steps: list[dict[str, Any]] = Field(default_factory=list)
    usage: Usage = Field(default_factory=Usage, exclude=True)
    states: Any = Field(default=None, exclude=True)


@dataclass(slots=True)
class Case:
    """An arbiter's input for one example.

    Attributes:
        example: The example, with its retrieved definitions.
        trace: The method's analysis. In detection it is None for a method that calls no LLM.
        features: The result of `Method.features`.
        members: For a fusion, each member's case by method name.
    """

    example: Example
    trace: Trace | None = None
    features: dict[str, float] = field(default_factory=dict)
    members: dict[str, Case] = field(default_factory=dict)

    @property
    def error(self) -> str | None:
        """The trace's error, or else the first error of a member."""
        if self.trace and self.trace.error:
            return self.trace.error
        return next((member.error for member in self.members.values() if member.error), None)


class Span(BaseModel):
    """One sentence: its character offsets in the text, and its probability of being sarcastic."""

    start: int
    end: int
    probability: float


class Verdict(BaseModel, Mapping[str, Any]):
    """A prediction and its explanation. It is also a mapping, so `pandas.DataFrame(verdicts)` has named columns.

    Attributes:
        probability: The probability of sarcasm; None if `error` is set.
        sarcastic: Whether `probability` reaches the model's threshold; None if `error` is set.
        reason: A short explanation.
        signals: The method's numeric outputs by name.
        rationales: Explanations by agent name.
        shares: Each signal's contribution to the logit. With "baseline", they sum to it.
        words: The most influential words and their weights. A positive weight indicates sarcasm.
        sentence: The most sarcastic sentence; empty for a sincere text.
        spans: The sentences. An arbiter gives offsets in `Example.text`; a detector maps them to the original text.
        sentiment: The intended sentiment.
        meaning: The intended meaning in plain words; empty for a sincere text.
        target: The person or thing that the sarcasm is aimed at.
        kind: The kind of sarcasm, such as "mock_praise".
        language: The ISO 639 code of the text's language.
        warning: A reason to distrust the prediction.
        error: The reason why there is no prediction.
    """

    probability: float | None = None
    sarcastic: bool | None = None
    reason: str = ""
    signals: dict[str, float] = Field(default_factory=dict)
    rationales: dict[str, str] = Field(default_factory=dict)
    shares: dict[str, float] = Field(default_factory=dict)
    words: list[tuple[str, float]] = Field(default_factory=list)
    sentence: str = ""
    spans: list[Span] = Field(default_factory=list)
    sentiment: Literal["positive", "neutral", "negative"] | None = None
    meaning: str = ""
    target: str = ""
    kind: str = ""
    language: str | None = None
    warning: str | None = None
    error: str | None = None

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    def __iter__(self) -> Iterator[str]:  # type: ignore[override]
        return iter(vars(self))

    def __len__(self) -> int:
        return len(vars(self))
