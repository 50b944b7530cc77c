"""Totals the contents of the cache."""

from collections import Counter, defaultdict
from typing import Any

from deadpan.llm.cache.store import ResponseCache

BILLING_FIELDS = ("input_tokens", "output_tokens", "cost_usd")
TOTAL_COLUMNS = ("answers", "failures", *BILLING_FIELDS)
COLUMNS = ("dataset", "method", "model", *TOTAL_COLUMNS)


def compute_cache_statistics(store: ResponseCache) -> list[tuple[Any, ...]]:
    """Return one row of `COLUMNS` for each dataset, method and model, by each answer's first origin."""
    totals: defaultdict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
    counted_calls = set()
    for key, answer, _ in store.iter_entries():
        # A reply that was reused after a change of llm.max_tokens has several keys, but was billed once.
        call_id = (answer.provider, answer.model, answer.fingerprint or key)
        if call_id in counted_calls:
            continue
        counted_calls.add(call_id)
        total = totals[answer.origin.dataset, answer.origin.method, answer.model]
        total["failures" if answer.failure else "answers"] += 1
        total.update({name: getattr(answer, name) for name in BILLING_FIELDS})
    return [(*group, *(total[name] for name in TOTAL_COLUMNS)) for group, total in sorted(totals.items())]
