"""The cost of a call, and the price catalog that is bundled with genai-prices."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

from deadpan.llm.settings import Price

CATALOG_FIELDS = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cache_read": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
    "audio_input": "input_audio_mtok",
}


class TokenUsage(NamedTuple):
    """The billable tokens of one call. The last three counts are parts of `input_tokens`."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    audio_tokens: int = 0


def compute_cost(usage: TokenUsage, price: Price) -> float:
    """Return the cost of `usage` in dollars."""
    text_tokens = usage.input_tokens
    cost = usage.output_tokens * price.output
    for token_count, rate in (
        (usage.cache_read_tokens, price.cache_read),
        (usage.cache_write_tokens, price.cache_write),
        (usage.audio_tokens, price.audio_input),
    ):
        if rate is not None:
            text_tokens -= token_count
            cost += token_count * rate
    return (cost + max(text_tokens, 0) * price.input) / 1e6


def compute_max_cost(usage: TokenUsage, price: Price) -> float:
    """Return the cost of `usage` if its text is billed at the higher of the input and cache write rates."""
    written_usage = usage._replace(cache_write_tokens=usage.input_tokens - usage.audio_tokens)
    return max(compute_cost(usage, price), compute_cost(written_usage, price))


def load_price_tiers(
    model: str, service_tier: str, catalog_id: str | None = None, base_url: str | None = None, factor: float = 1
) -> dict[int, Price]:
    """Return a model's current prices by minimum prompt length, or an empty dictionary if it has none.

    Args:
        model: The model's name at the provider.
        service_tier: The request's `service_tier` parameter.
        catalog_id: The provider's id in the catalog.
        base_url: Identifies the provider if `catalog_id` is None. Without either, the model's maker is used.
        factor: A multiplier for every price.
    """
    from genai_prices.data_snapshot import get_snapshot  # deferred, since the catalog is slow to load

    try:
        _, model_info = get_snapshot().find_provider_model(model, None, catalog_id, base_url)
    except LookupError:
        return {}
    catalog_price = model_info.get_prices(datetime.now(UTC), {"service_tier": service_tier})
    rates = {name: getattr(catalog_price, field, None) for name, field in CATALOG_FIELDS.items()}
    rates = {name: rate for name, rate in rates.items() if rate is not None}
    if "input" not in rates or "output" not in rates:
        return {}
    thresholds = {0} | {tier.start + 1 for rate in rates.values() for tier in getattr(rate, "tiers", ())}
    return {
        threshold: Price(**{name: factor * select_rate(rate, threshold) for name, rate in rates.items()})
        for threshold in thresholds
    }


def select_rate(rate: Any, input_tokens: int) -> float:
    """Return the value of a catalog rate, flat or tiered, for a prompt of `input_tokens`."""
    tier_rates = [tier.price for tier in getattr(rate, "tiers", ()) if input_tokens > tier.start]
    return float(tier_rates[-1] if tier_rates else getattr(rate, "base", rate))
