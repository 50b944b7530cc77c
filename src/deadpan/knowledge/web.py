"""Clients of the web search services. Only the text in a service's response is used; result URLs are not fetched."""

import os
import re
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any

from deadpan.errors import DeadpanError
from deadpan.knowledge.settings import SearchSettings
from deadpan.knowledge.transport import build_user_agent_header, request_json
from deadpan.llm.client.errors import TransientError

type Page = dict[str, str]  # with the keys title, text and url

MAX_RESULTS = 5
MAX_TITLE_CHARACTERS = 200
MAX_PAGE_CHARACTERS = 4000
# SearXNG's Server-Timing header has one such entry for each engine that responded.
ENGINE_TIMING_PATTERN = re.compile(r"\btotal_\d+_")


async def search_mediawiki(site: str, query: str, language: str, settings: SearchSettings) -> list[Page]:
    """Search the `language` edition of `site`, which is "wikipedia" or "wiktionary"."""
    edition = re.match(r"[a-z]{2,3}\b", language.lower())
    if not edition:
        raise DeadpanError(f"{site} has no edition for the language {language!r}. Use a code such as en or id.")
    params = {"action": "query", "format": "json", "formatversion": 2, "generator": "search", "gsrsearch": query}
    params |= {"prop": "extracts|info", "inprop": "url", "explaintext": 1}
    # A dictionary entry has no introduction, and the API returns only one full page per request.
    params |= {"gsrlimit": 1} if site == "wiktionary" else {"gsrlimit": MAX_RESULTS, "exintro": 1}
    url = settings.url or f"https://{edition[0]}.{site}.org/w/api.php"
    headers = build_user_agent_header(settings.contact)
    return await request_json("GET", url, parse_mediawiki_response, params=params, headers=headers)


async def search_searxng(query: str, language: str, settings: SearchSettings) -> list[Page]:
    """Search the SearXNG instance at `settings.url`."""
    params = {"q": query, "format": "json", "language": language}
    return await request_json("GET", build_search_url(str(settings.url)), parse_searxng_response, params=params)


async def search_tavily(query: str, language: str, settings: SearchSettings) -> list[Page]:
    """Search Tavily, or a compatible service at `settings.url`."""
    # Settings can come from someone else's model, so they must not redirect Tavily's key to another URL.
    key_variable = "DEADPAN_SEARCH_KEY" if settings.url else "TAVILY_API_KEY"
    api_key = os.environ.get(key_variable, "").strip()
    if not api_key:
        raise DeadpanError(f"Tavily needs an API key. Set {key_variable}, or choose another search.service.")
    url = build_search_url(settings.url or "https://api.tavily.com")
    body = {"query": query, "max_results": MAX_RESULTS, "search_depth": "basic"}
    return await request_json("POST", url, parse_results, json=body, headers={"Authorization": f"Bearer {api_key}"})


def parse_mediawiki_response(body: Any, headers: Mapping[str, str]) -> list[Page]:
    """Return the pages in rank order. MediaWiki reports errors with HTTP status 200."""
    if "error" in body or not {"batchcomplete", "query"} & set(body):
        raise TransientError("The wiki reported an error. Run again later.")
    pages = sorted(body.get("query", {}).get("pages", []), key=lambda page: page.get("index", 0))
    return [build_page(page["title"], page.get("extract"), page.get("fullurl", page["title"])) for page in pages]


def parse_searxng_response(body: Any, headers: Mapping[str, str]) -> list[Page]:
    """Return the results. An empty list is valid unless every engine failed."""
    any_engine_responded = body["results"] or ENGINE_TIMING_PATTERN.search(headers.get("Server-Timing", ""))
    if body.get("unresponsive_engines") and not any_engine_responded:
        raise TransientError("None of its engines responded. Run again later, or enable other engines.")
    return parse_results(body, headers)


def parse_results(body: Any, headers: Mapping[str, str]) -> list[Page]:
    """Return the pages of a `results` list, in the format that SearXNG and Tavily share."""
    results = body["results"][:MAX_RESULTS]
    return [build_page(result.get("title") or "", result.get("content"), result["url"]) for result in results]


def build_page(title: str, text: str | None, url: str) -> Page:
    """Return a page whose title and text are truncated to their limits."""
    return {"title": title[:MAX_TITLE_CHARACTERS], "text": (text or "")[:MAX_PAGE_CHARACTERS], "url": url}


def build_search_url(base_url: str) -> str:
    """Return the `/search` endpoint of `base_url`, which may already end in it."""
    return base_url.rstrip("/").removesuffix("/search") + "/search"


SEARCH_FUNCTIONS: dict[str, Callable[[str, str, SearchSettings], Awaitable[list[Page]]]] = {
    "wikipedia": partial(search_mediawiki, "wikipedia"),
    "wiktionary": partial(search_mediawiki, "wiktionary"),
    "searxng": search_searxng,
    "tavily": search_tavily,
}
