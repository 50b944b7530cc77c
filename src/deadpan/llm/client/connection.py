"""Sends pre-serialised requests through the openai SDK. Its import is slow, so it waits for the first cache miss."""

import asyncio
import os
from functools import cache
from typing import Any

import aiohttp
import httpx2
import openai
import orjson

from deadpan.llm.client.errors import (
    RequestTimeoutError,
    Response,
    TransientError,
    UnreachableError,
    parse_retry_after,
)
from deadpan.llm.providers import get_provider, is_self_hosted
from deadpan.llm.settings import RunSettings

CONNECT_ERRORS = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)
CONNECT_TIMEOUT_SECONDS = 10

get_ssl_context = cache(httpx2.create_ssl_context)


class OpenAIClient(openai.AsyncOpenAI):
    def platform_headers(self) -> dict[str, str]:
        """Omit the headers that describe this machine. The server does not need them, and each one costs time."""
        return {}


def list_openai_account_headers() -> list[str]:
    """Return the headers that the SDK fills from the environment, and would send to any server."""
    custom_header_lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
    custom_headers = [line.partition(":")[0].strip() for line in custom_header_lines if line.strip()]
    return ["OpenAI-Organization", "OpenAI-Project", *custom_headers]


def open_client(base_url: str, api_key: str | None, run: RunSettings) -> openai.AsyncOpenAI:
    """Create an SDK client that does not retry or follow redirects, and sends no credential but `api_key`."""
    headers: dict[str, Any] = {}
    if get_provider(base_url).catalog_id != "openai":
        headers = dict.fromkeys(list_openai_account_headers(), openai.omit)
    return OpenAIClient(
        base_url=base_url,
        api_key=api_key or "none",
        default_headers=headers | {"Authorization": f"Bearer {api_key or 'none'}"},
        max_retries=0,
        timeout=httpx2.Timeout(None, connect=CONNECT_TIMEOUT_SECONDS),
        http_client=openai.DefaultAioHttpClient(
            verify=get_ssl_context(),
            follow_redirects=False,
            trust_env=not is_self_hosted(base_url),  # text for a self-hosted server must not go to $HTTP_PROXY
            limits=httpx2.Limits(max_connections=run.concurrency),
        ),
    )


class Connection:
    """A pool of connections to one server's chat completions endpoint."""

    def __init__(self, base_url: str, api_key: str | None, run: RunSettings) -> None:
        self.base_url = base_url
        self.timeout_seconds = run.timeout_seconds
        self.client = open_client(base_url, api_key, run)

    async def post(self, body: bytes) -> Response:
        """Send a JSON body and return the response, whatever its status.

        Raises:
            TransientError: No complete response arrived.
        """
        url = f"{self.base_url}/chat/completions"  # absolute, since the SDK is slow to join URLs
        try:
            async with asyncio.timeout(self.timeout_seconds):  # the SDK's timeout restarts with each chunk
                response = await self.client.post(url, content=body, cast_to=httpx2.Response)
        except openai.APIStatusError as error:
            response = error.response
        except (openai.APIConnectionError, aiohttp.ClientError) as error:
            raise self.classify_connection_error(error) from None
        except TimeoutError:
            raise RequestTimeoutError(
                f"{self.base_url} did not answer within run.timeout_seconds ({self.timeout_seconds:g})"
            ) from None
        try:
            response_body = orjson.loads(response.content)
        except orjson.JSONDecodeError:
            response_body = None
        retry_after = None if response.is_success else parse_retry_after(response.headers, response_body)
        return Response(response.status_code, response_body, retry_after)

    def classify_connection_error(self, error: BaseException) -> TransientError:
        while error.__cause__ and not isinstance(error, aiohttp.ClientError):
            error = error.__cause__
        if isinstance(error, CONNECT_ERRORS):
            return UnreachableError(f"Cannot reach {self.base_url}: {getattr(error, 'message', error)}")
        return TransientError(f"{self.base_url} dropped the connection")
