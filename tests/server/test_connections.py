import json
import logging
import socket
import time
from threading import Event
from urllib.parse import urlsplit

import httpx
import pytest
from workspaces import wait_until

from deadpan.cancellation import OperationCancelled, raise_if_cancelled
from deadpan.errors import DeadpanError
from deadpan.server import app as app_module
from deadpan.server import connections
from deadpan.server.app import create_app

TIMEOUT_SECONDS = 60


def open_connection(url):
    address = urlsplit(url)
    return socket.create_connection((address.hostname, address.port), TIMEOUT_SECONDS)


def build_request(texts):
    body = json.dumps({"texts": texts}).encode()
    return b"POST /detect HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)


@pytest.mark.parametrize("byte_count", [0, 20, -5], ids=["nothing", "partial headers", "partial body"])
def test_stalled_client_is_disconnected(marker, start_server, monkeypatch, byte_count):
    monkeypatch.setattr(connections, "STALL_TIMEOUT_SECONDS", 0.3)
    with open_connection(start_server(create_app(marker))) as client:
        client.sendall(build_request(["Great!"])[:byte_count])
        assert client.recv(1) == b""


def test_slow_body_gets_status_408(marker, start_server, monkeypatch):
    monkeypatch.setattr(app_module, "BODY_TIMEOUT_SECONDS", 0.1)
    with open_connection(start_server(create_app(marker))) as client:
        client.sendall(build_request(["Great!"])[:-5])
        assert client.recv(12) == b"HTTP/1.1 408"


def test_slow_detection_is_not_a_stall(marker, start_server, monkeypatch):
    detect = marker.detect

    def detect_slowly(texts, contexts):
        time.sleep(1.5)
        return detect(texts, contexts)

    monkeypatch.setattr(connections, "STALL_TIMEOUT_SECONDS", 1)
    monkeypatch.setattr(marker, "detect", detect_slowly)
    url = start_server(create_app(marker))
    assert httpx.post(f"{url}/detect", json={"texts": ["Great!"]}, timeout=TIMEOUT_SECONDS).status_code == 200


def test_disconnect_cancels_detection_without_a_traceback(marker, start_server, monkeypatch, caplog, capfd):
    started, cancelled = Event(), Event()

    def detect_until_cancelled(texts, contexts):
        started.set()
        try:
            wait_until(raise_if_cancelled, TIMEOUT_SECONDS)
        except OperationCancelled:
            cancelled.set()
            raise

    caplog.set_level(logging.INFO, "deadpan.server")
    monkeypatch.setattr(marker, "detect", detect_until_cancelled)
    url = start_server(create_app(marker))
    with open_connection(url) as client:
        client.sendall(build_request(["Great!"])[:-5])
    with open_connection(url) as client:
        client.sendall(build_request(["word " * 190_000]))
        assert started.wait(TIMEOUT_SECONDS)

    assert cancelled.wait(TIMEOUT_SECONDS)
    wait_until(lambda: caplog.text.count('"status": 499') == 2, TIMEOUT_SECONDS)
    assert "Traceback" not in capfd.readouterr().err + caplog.text


def test_port_in_use_is_reported():
    with connections.bind_socket("127.0.0.1", 0) as listener, pytest.raises(DeadpanError, match="--port"):
        connections.bind_socket("127.0.0.1", listener.getsockname()[1])
