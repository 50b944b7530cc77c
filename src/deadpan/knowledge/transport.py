"""Sends requests to a search service. A failed search stops the run, so it is never cached as an empty result."""

import asyncio
from collections.abc import Callable, Mapping
from functools import lru_cache
from importlib.metadata import version
from typing import Any

from deadpan.errors import DeadpanError
from deadpan.llm.client.errors import TransientError, parse_retry_after

MAX_ATTEMPTS = 5
INITIAL_BACKOFF_SECONDS = 1.0
MAX_BACKOFF_SECONDS = 120
REQUEST_TIMEOUT_SECONDS = 30
MAX_CONCURRENT_REQUESTS = 3  # Wikimedia's limit

REMEDY_BY_STATUS = {
    401: "Check the API key.",
    403: "Check the API key or search.contact. For SearXNG, add json to search.formats in its settings.yml.",
    429: "Run again later. Wikimedia allows more requests if search.contact is set.",
    432: "The plan has no credits left.",
    433: "The account has reached its spending limit.",
}

type ResponseParser[T] = Callable[[Any, Mapping[str, str]], T]


class RetryableStatusError(TransientError):
    """An HTTP 429 or 5xx response.

    Args:
        message: The status and its remedy.
        retry_after_seconds: The delay that the service requested, if any.
    """

    def __init__(self, message: str, retry_after_seconds: float | None) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds


async def request_json[T](method: str, url: str, parse_response: ResponseParser[T], **options: Any) -> T:
    """Send a request, retry it after transient errors, and return the parsed response.

    Error messages contain nothing from the request or the response, because either can hold private data.

    Args:
        method: The HTTP method.
        url: The endpoint. Redirects are not followed.
        parse_response: Receives the JSON body and the headers. It raises `TransientError` if they report an error.
        **options: Passed to `aiohttp.ClientSession.request`.
    """
    import stamina

    @stamina.retry(
        on=get_backoff,
        attempts=MAX_ATTEMPTS,
        timeout=None,
        wait_initial=INITIAL_BACKOFF_SECONDS,
        wait_jitter=INITIAL_BACKOFF_SECONDS,
        wait_max=MAX_BACKOFF_SECONDS,
    )
    async def send_with_retries() -> T:
        return await send_request(method, url, parse_response, options)

    try:
        # The slot is held during backoff, which reduces the load on a throttled service.
        async with get_request_semaphore(asyncio.get_running_loop(), url):
            return await send_with_retries()
    except (TransientError, DeadpanError) as error:
        raise DeadpanError(f"The search at {url} failed: {error} Completed searches are cached.") from None


async def send_request[T](method: str, url: str, parse_response: ResponseParser[T], options: dict[str, Any]) -> T:
    """Send one request. Raise `TransientError` if a retry can succeed, and `DeadpanError` if it cannot."""
    import aiohttp

    timeout = aiohttp.ClientTimeout(total=REQUEST_TIMEOUT_SECONDS)
    try:
        async with (
            aiohttp.ClientSession(timeout=timeout, trust_env=True) as client,
            client.request(method, url, allow_redirects=False, **options) as response,
        ):
            if response.status == 200:
                return parse_response(await response.json(content_type=None), response.headers)
    except (aiohttp.ClientError, TimeoutError) as error:
        raise TransientError(f"No response ({type(error).__name__}). Check the network and search.url.") from None
    except ValueError, KeyError, TypeError, AttributeError:
        raise TransientError("The response has an unexpected format. Check search.service and search.url.") from None

    remedy = REMEDY_BY_STATUS.get(response.status, "Check the service and search.url.")
    message = f"HTTP {response.status}. {remedy}"
    if response.status == 429 or response.status >= 500:
        raise RetryableStatusError(message, parse_retry_after(response.headers))
    raise DeadpanError(message)


def get_backoff(error: BaseException) -> bool | float:
    """Return the requested delay in seconds, True for exponential backoff, or False to stop retrying."""
    if isinstance(error, RetryableStatusError) and error.retry_after_seconds is not None:
        return error.retry_after_seconds if error.retry_after_seconds <= MAX_BACKOFF_SECONDS else False
    return isinstance(error, TransientError)


@lru_cache(maxsize=16)
def get_request_semaphore(loop: asyncio.AbstractEventLoop, url: str) -> asyncio.Semaphore:
    """Return the semaphore that limits concurrent requests to `url` on `loop`."""
    return asyncio.Semaphore(MAX_CONCURRENT_REQUESTS)


def build_user_agent_header(contact: str) -> dict[str, str]:
    """Return a User-Agent header with deadpan's version and, if it is not empty, `contact`."""
    user_agent = f"deadpan/{version('deadpan')}"
    if contact:
        user_agent += f" ({' '.join(contact.split())})"
    return {"User-Agent": user_agent}
