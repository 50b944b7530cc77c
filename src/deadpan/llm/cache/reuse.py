"""Reuses a complete reply after `llm.max_tokens` changes.

The token limit is part of the cache key, but it has no effect on a reply that ended by itself.
"""

from deadpan.llm.answer import Answer
from deadpan.llm.cache.store import ResponseCache
from deadpan.llm.request import Request


def register_reusable_answer(store: ResponseCache, request: Request, answer: Answer) -> None:
    """Index a complete reply to a request with a token limit under the request's key without that limit."""
    if request.template.max_output_tokens and not answer.failure:
        store.add_raw_entry(f"limited {request.compute_key_without_limit()}", request.key)


def find_reusable_answer(store: ResponseCache, request: Request) -> Answer | None:
    """Return a cached complete reply to a request that differs from `request` only in its token limit."""
    key_without_limit = request.compute_key_without_limit()
    for key in filter(None, (key_without_limit, store.get_raw_entry(f"limited {key_without_limit}"))):
        answer = store.get(key)
        if answer and not answer.failure:
            if answer.origin != request.origin and request.origin.dataset:
                store.record_use(key, request.origin)  # so that `forget` removes the original with its copy
            return answer
    return None
