"""Access checks and response headers for pages that run in a browser."""

import secrets
from pathlib import Path

from fastapi import HTTPException, Request
from fastapi.responses import FileResponse

LOOPBACK_HOSTS = ("127.0.0.1", "::1", "localhost")
PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def require_local_request(request: Request) -> None:
    """Reject a request that another site's page made, or that names a host other than loopback.

    The Host check stops DNS rebinding. Browsers omit Origin from some GET requests, so Sec-Fetch-Site is checked too.
    """
    if request.url.hostname not in LOOPBACK_HOSTS:
        raise HTTPException(403, f"The Host header must be one of {', '.join(LOOPBACK_HOSTS)}.")
    own_origin = f"{request.url.scheme}://{request.url.netloc}"
    is_same_origin = request.headers.get("origin", own_origin) == own_origin
    if not is_same_origin or request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        raise HTTPException(403, "Requests from other sites' pages are not accepted.")


def require_token(request: Request, token: str) -> None:
    """Reject a request whose Authorization header does not carry `token`."""
    authorization = request.headers.get("authorization", "")
    if not secrets.compare_digest(authorization.encode(), f"Bearer {token}".encode()):
        raise HTTPException(401, "Send the header `Authorization: Bearer <token>`.", {"WWW-Authenticate": "Bearer"})


def create_page_response(path: Path) -> FileResponse:
    """Serve an HTML page that can load nothing from other origins, run no inline script and not be framed."""
    return FileResponse(path, headers=PAGE_HEADERS)
