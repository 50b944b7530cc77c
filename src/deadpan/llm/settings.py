"""The `llm` and `run` sections of params.yaml."""

from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, JsonValue, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from deadpan.options import Options

OPENAI_BASE_URL = "https://api.openai.com/v1"
RESERVED_PARAMETERS = {"model", "messages", "stream", "api_key"}
COUNT_PARAMETERS = ("max_tokens", "max_completion_tokens", "n")  # the budget computes with these


def validate_base_url(url: str) -> str:
    """Return `url` without a trailing slash. URLs are stored in specs, models and packs, so none may hold a secret."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError(f"expected an address such as {OPENAI_BASE_URL}")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError("an address may hold no password or query. Name the key's variable in run.api_key_env")
    return url.rstrip("/")


def validate_variable_name(name: str) -> str:
    if not name.isidentifier():
        raise ValueError("expected the name of an environment variable, never the key itself")
    return name


def validate_extra_parameters(parameters: dict[str, JsonValue]) -> dict[str, JsonValue]:
    reserved_names = parameters.keys() & RESERVED_PARAMETERS
    if reserved_names:
        raise ValueError(f"{', '.join(sorted(reserved_names))} cannot be set here")
    for name in COUNT_PARAMETERS:
        value = parameters.get(name)
        if value is not None and not isinstance(value, int):
            raise ValueError(f"expected an integer for {name}, got {value!r}")
    return parameters


Address = Annotated[str, AfterValidator(validate_base_url)]
VariableName = Annotated[str, AfterValidator(validate_variable_name)]


class SamplingSettings(Options):
    """The settings that can be overridden for one agent. A null in `parameters` removes that request field."""

    model: str | None = None
    temperature: NonNegativeFloat | None = None
    reasoning_effort: str | None = None
    max_tokens: PositiveInt | None = None
    parameters: Annotated[dict[str, JsonValue], AfterValidator(validate_extra_parameters)] = {}


class LLMSettings(SamplingSettings):
    """The settings that affect answers, and that stages therefore track."""

    name: str | None = None
    base_url: Address = OPENAI_BASE_URL
    model: str = "gpt-6-luna"
    agents: dict[str, SamplingSettings] = {}  # by "norm" or "wmsar/norm"
    repeats: PositiveInt = 1
    mask: bool = False

    def resolve_for_agent(self, prompt: str) -> Self:
        """Return these settings with the overrides for `prompt` ("<method>/<agent>") applied."""
        overrides = self.agents.get(prompt) or self.agents.get(prompt.partition("/")[2]) or SamplingSettings()
        changes = overrides.model_dump(exclude_defaults=True)
        changes["parameters"] = self.parameters | overrides.parameters
        return self.model_copy(update=changes)


class Price(Options):
    """Dollars per million tokens. An optional rate that is not set equals `input`."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cache_read: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None
    audio_input: NonNegativeFloat | None = None


class RunSettings(Options):
    """The settings that affect no answer, and that no stage tracks."""

    concurrency: PositiveInt = 64
    requests_per_minute: PositiveFloat | None = None
    tokens_per_minute: PositiveFloat | None = None
    timeout_seconds: PositiveFloat = 300
    retries: NonNegativeInt = 5
    reply_tries: PositiveInt = 2
    max_failed_share: float = Field(default=0.02, ge=0, le=1)
    max_cost_usd: NonNegativeFloat = 5
    prices: dict[str, Price] = {}  # by model
    api_key_env: VariableName | dict[Address, VariableName] | None = None

    def bind_api_key(self, base_url: str) -> Self:
        """Restrict `api_key_env` to `base_url`, so that a variant or a loaded model cannot send the key elsewhere."""
        if not isinstance(self.api_key_env, str):
            return self
        return self.model_copy(update={"api_key_env": {base_url.rstrip("/"): self.api_key_env}})
