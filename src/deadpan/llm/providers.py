"""The differences between providers and between model families: request rules, prices and API keys."""

import os
import re
from dataclasses import dataclass
from functools import cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from deadpan.errors import DeadpanError
from deadpan.llm.pricing import load_price_tiers
from deadpan.llm.settings import LLMSettings, Price, RunSettings

# Never sent. Some providers reject them, and vLLM's xgrammar ends a bounded string at its first escaped quote.
STRING_BOUNDS = frozenset({"minLength", "maxLength"})
ALL_BOUNDS = STRING_BOUNDS | {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minItems", "maxItems"}
# These models have no open weights, so any server that offers one is a gateway to a paid service.
PROPRIETARY_MODEL = re.compile(r"gpt-(\d|audio)|o\d(-|$)|claude-|gemini-")


@dataclass(frozen=True)
class Provider:
    """The request rules of one chat completions service.

    Attributes:
        url_pattern: A regular expression that matches the start of `llm.base_url`.
        catalog_id: The provider's id in genai-prices. If None, the URL is looked up instead.
        price_factor: A multiplier for the catalog's prices.
        api_key_variable: The environment variable that is read when `run.api_key_env` names none.
        token_limit_parameter: The name of the parameter that limits output tokens.
        unsupported_keywords: The JSON Schema keywords that are removed from the reply schema.
        may_ignore_schema: Whether the reply schema must be repeated in the system message.
        has_cache_breakpoints: Whether a request can mark the end of its cacheable prefix.
        reports_cost: Whether a completion has its cost in dollars in `usage.cost`.
    """

    url_pattern: str
    catalog_id: str | None = None
    price_factor: float = 1.0
    api_key_variable: str | None = None
    token_limit_parameter: str = "max_tokens"
    unsupported_keywords: frozenset[str] = STRING_BOUNDS
    may_ignore_schema: bool = False
    has_cache_breakpoints: bool = False
    reports_cost: bool = False


PROVIDERS = (
    Provider(
        r"https://api\.openai\.com/",
        catalog_id="openai",
        api_key_variable="OPENAI_API_KEY",
        token_limit_parameter="max_completion_tokens",
        has_cache_breakpoints=True,
    ),
    Provider(
        r"https://[a-z]+\.api\.openai\.com/",
        catalog_id="openai",
        price_factor=1.1,  # the surcharge for regional processing
        api_key_variable="OPENAI_API_KEY",
        token_limit_parameter="max_completion_tokens",
        has_cache_breakpoints=True,
    ),
    Provider(
        r"https://[^/]+\.azure\.(com|us|cn)/",
        catalog_id="azure",
        token_limit_parameter="max_completion_tokens",
        unsupported_keywords=ALL_BOUNDS,
    ),
    Provider(
        r"https://api\.anthropic\.com/", catalog_id="anthropic", unsupported_keywords=ALL_BOUNDS, may_ignore_schema=True
    ),
    Provider(r"https://generativelanguage\.googleapis\.com/", catalog_id="google"),
    # OpenRouter may route any request to Azure or Anthropic.
    Provider(r"https://openrouter\.ai/", catalog_id="openrouter", unsupported_keywords=ALL_BOUNDS, reports_cost=True),
    Provider(r""),  # vLLM, Ollama, llama.cpp and any other server
)


@dataclass(frozen=True)
class ModelFamily:
    """The request rules that apply to a group of models at any provider.

    Attributes:
        name_pattern: A regular expression that matches the start of the model name, without any `owner/` prefix.
        reasons_by_default: Whether the model spends output tokens on reasoning unless `reasoning_effort` is "none".
        accepts_temperature: Whether the model accepts `temperature` when `reasoning_effort` is not set.
        unsupported_keywords: The JSON Schema keywords that are removed from the reply schema.
        has_cache_breakpoints: Whether the model bills cache writes, and accepts a marker that limits them.
        max_image_tokens: An upper bound on the input tokens of one image.
    """

    name_pattern: str
    reasons_by_default: bool = False
    accepts_temperature: bool = True
    unsupported_keywords: frozenset[str] = STRING_BOUNDS
    has_cache_breakpoints: bool = False
    max_image_tokens: int = 5_000


MODEL_FAMILIES = (
    ModelFamily(
        r"gpt-5\.[6-9]|gpt-[6-9]", reasons_by_default=True, accepts_temperature=False, has_cache_breakpoints=True
    ),
    ModelFamily(r"gpt-5(-|\.5|$)|o\d", reasons_by_default=True, accepts_temperature=False),
    ModelFamily(r"gpt-4o-mini", max_image_tokens=50_000),
    ModelFamily(
        r"claude-[a-z]+-([5-9]|4[.-][78])",
        reasons_by_default=True,
        accepts_temperature=False,
        unsupported_keywords=ALL_BOUNDS,
    ),
    ModelFamily(r"claude-", unsupported_keywords=ALL_BOUNDS),
    ModelFamily(r"gemini-", reasons_by_default=True),
    ModelFamily(r""),
)


@cache
def get_provider(base_url: str) -> Provider:
    """Return the first entry of `PROVIDERS` that matches `base_url`."""
    return next(provider for provider in PROVIDERS if re.match(provider.url_pattern, f"{base_url}/"))


@cache
def get_model_family(model: str) -> ModelFamily:
    """Return the first entry of `MODEL_FAMILIES` that matches `model`."""
    name = model.rpartition("/")[2].lower()
    return next(family for family in MODEL_FAMILIES if re.match(family.name_pattern, name))


def is_self_hosted(url: str) -> bool:
    """Return whether the host of `url` is this machine or is on a private network."""
    host = urlsplit(url).hostname or ""
    try:
        return not ip_address(host).is_global
    except ValueError:
        return bool(host) and ("." not in host or host.endswith((".localhost", ".local", ".internal")))


def get_model_price(llm: LLMSettings, run: RunSettings, input_tokens: int = 0) -> Price:
    """Return the price of `llm.model` at `llm.base_url`.

    Args:
        llm: The model, the server and any `service_tier` parameter.
        run: The settings whose `prices` override the catalog.
        input_tokens: The prompt length, since some models charge more for long prompts.

    Raises:
        DeadpanError: The model has no known price, and its server is not self-hosted.
    """
    if llm.model in run.prices:
        return run.prices[llm.model]
    tiers = find_price_tiers(llm.base_url, llm.model, str(llm.parameters.get("service_tier", "default")))
    if not tiers:
        raise DeadpanError(
            f"The price of {llm.model} is not known, so run.max_cost_usd cannot be enforced. Set it in params.yaml, "
            f"in dollars per million tokens: `run: {{prices: {{{llm.model}: {{input: 0.5, output: 2}}}}}}`."
        )
    return tiers[max(threshold for threshold in tiers if threshold <= input_tokens)]


@cache
def find_price_tiers(base_url: str, model: str, service_tier: str) -> dict[int, Price]:
    """Look up a model's prices at its provider and then, if it is proprietary, at its maker."""
    provider = get_provider(base_url)
    bare_name = model.rpartition("/")[2]
    maker_tiers = load_price_tiers(bare_name, service_tier) if PROPRIETARY_MODEL.match(bare_name) else {}
    if is_self_hosted(base_url):
        return maker_tiers or {0: Price(input=0, output=0)}
    return load_price_tiers(model, service_tier, provider.catalog_id, base_url, provider.price_factor) or maker_tiers


def get_api_key_variable(base_url: str, run: RunSettings) -> str | None:
    """Return the name of the environment variable that holds the API key for `base_url`, if it has one."""
    configured_variable = run.api_key_env.get(base_url) if isinstance(run.api_key_env, dict) else run.api_key_env
    return configured_variable or get_provider(base_url).api_key_variable


def get_api_key(base_url: str, run: RunSettings) -> str | None:
    """Read the API key for `base_url` from the environment. Return None if the address needs no key.

    Raises:
        DeadpanError: The address has a key variable, and it is empty or malformed.
    """
    variable = get_api_key_variable(base_url, run)
    if variable is None:
        return None
    api_key = os.environ.get(variable, "").strip()
    if not (api_key and api_key.isascii() and api_key.isprintable()):
        raise DeadpanError(
            f"Some answers are not in the cache, and {variable} holds no key for {base_url}. Run "
            f"`export {variable}=...`, or get your team's answers with `deadpan cache pull`, or set llm.base_url "
            "to a self-hosted server."
        )
    return api_key
