"""Fixtures that serve an app on a loopback port and open it in Chromium."""

import shutil
from contextlib import ExitStack, contextmanager
from threading import Thread

import pytest

BROWSER_TIMEOUT_MS = 30_000


@contextmanager
def serve_app(app):
    """Run `app` in a thread with the production server settings, and yield its URL."""
    from deadpan.server.connections import bind_socket, create_server, get_url

    server = create_server(app)
    with bind_socket("127.0.0.1", 0) as listener:
        url = get_url(listener)
        thread = Thread(target=server.run, kwargs={"sockets": [listener]}, daemon=True)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def start_server():
    """Return a function that serves an app until the test ends, and returns its URL."""
    with ExitStack() as stack:
        yield lambda app: stack.enter_context(serve_app(app))


@pytest.fixture
def page():
    """Yield a browser page. The test fails if a script throws an uncaught error."""
    chromium_path = shutil.which("chromium")
    if chromium_path is None:
        pytest.skip("chromium is not on the PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=BROWSER_TIMEOUT_MS)
    script_errors = []
    # Playwright runs an event loop in this thread, so it must stop before the next test calls asyncio.run.
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium_path) as browser:
        context = browser.new_context()
        context.on("weberror", lambda event: script_errors.append(event.error))
        yield context.new_page()
    assert script_errors == []
