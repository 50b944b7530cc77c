"""Retrieves ranked passages from the configured search service."""

import re
from functools import lru_cache, partial

from deadpan.knowledge.local_corpus import open_local_corpus
from deadpan.knowledge.passages import Bm25Index, Passage, split_into_passages
from deadpan.knowledge.settings import SearchSettings
from deadpan.knowledge.web import SEARCH_FUNCTIONS
from deadpan.llm.agents import Agents

MAX_PASSAGES = 3
MIN_QUERY_CHARACTERS = 2  # Services reject shorter queries.
QUERY_OPERATORS = re.compile(r'[!:<>"*?~|\\]')  # These would let a text select engines or request a redirect.


async def search_passages(keyword: str, language: str, settings: SearchSettings, agents: Agents) -> list[Passage]:
    """Return at most `MAX_PASSAGES` passages about `keyword`, best first.

    Args:
        keyword: A word or a short phrase.
        language: The language code that web services search in.
        settings: Selects the service.
        agents: Masks the query and caches web results.
    """
    if settings.service == "local":
        return open_local_corpus(settings.path).find_relevant_passages(keyword, MAX_PASSAGES)
    return rank_web_passages(await search_web(keyword, language, settings, agents), keyword)


async def search_web(keyword: str, language: str, settings: SearchSettings, agents: Agents) -> tuple[Passage, ...]:
    """Return the passages of every page that the service finds for `keyword`, in the service's order."""
    query = " ".join(QUERY_OPERATORS.sub(" ", agents.mask_text(keyword)).lower().split())
    if len(query) < MIN_QUERY_CHARACTERS:
        return ()
    services = ("wiktionary", "wikipedia") if settings.service == "wikimedia" else (settings.service,)
    passages = []
    for service in services:
        cache_key = {"search": service, "url": settings.url, "language": language, "query": query}
        pages = await agents.get_or_compute(cache_key, partial(SEARCH_FUNCTIONS[service], query, language, settings))
        for page in pages:
            passages += split_into_passages(page["title"], page["text"], f"{service}: {page['url']}")
    return tuple(passages)


@lru_cache(maxsize=1024)
def rank_web_passages(passages: tuple[Passage, ...], keyword: str) -> list[Passage]:
    """Return the best `passages` by BM25. Those that lack `keyword`, such as a redirect's target, rank last."""
    ranked_passages = [*Bm25Index(passages).rank_passages(keyword), *passages]
    return list(dict.fromkeys(ranked_passages))[:MAX_PASSAGES]
