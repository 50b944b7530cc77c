"""A chat server with a fixed latency and almost no CPU cost, so that a benchmark measures its client."""

import asyncio
import json
import re
import subprocess
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

LATENCY_SECONDS = 0.2
CONTENT_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
SCHEMA_PROPERTIES = re.compile(rb'"properties": ?(\{.*?\}\})')
DEFAULT_PROPERTIES = b'{"rationale": {"type": "string"}}'
RESPONSE_HEADER = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"


@cache
def build_completion_template(properties: bytes) -> bytes:
    """Return a completion that matches the schema. Replacing its "@" makes each reply distinct."""
    values = {"string": "The praise does not fit what has just happened (@).", "integer": 50, "boolean": True}
    fields = {name: values[field["type"]] for name, field in json.loads(properties).items()}
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": json.dumps(fields)}}
    usage = {"prompt_tokens": 150, "completion_tokens": 30, "total_tokens": 180}
    envelope = {"id": "0", "object": "chat.completion", "created": 0, "model": "gpt-4o-mini"}
    return json.dumps(envelope | {"choices": [choice], "usage": usage}).encode()


class ChatProtocol(asyncio.Protocol):
    row_request_count = 0  # requests about the benchmarks' rows since the last GET /v1/count

    def __init__(self, latency_seconds: float) -> None:
        self.latency_seconds = latency_seconds
        self.buffer = b""

    def connection_made(self, transport) -> None:
        self.transport = transport

    def data_received(self, data: bytes) -> None:
        self.buffer += data
        header, separator, body = self.buffer.partition(b"\r\n\r\n")
        length_match = CONTENT_LENGTH.search(header)
        if not separator or (length_match and len(body) < int(length_match[1])):
            return
        self.buffer = b""
        if header.startswith(b"GET /v1/count"):
            self.send_response(b"%d" % ChatProtocol.row_request_count)
            ChatProtocol.row_request_count = 0
            return
        if b"delay number" in body:
            ChatProtocol.row_request_count += 1
        properties_match = SCHEMA_PROPERTIES.search(body)
        template = build_completion_template(properties_match[1] if properties_match else DEFAULT_PROPERTIES)
        completion = template.replace(b"@", b"%x" % zlib.crc32(body))
        asyncio.get_running_loop().call_later(self.latency_seconds, self.send_response, completion)

    def send_response(self, body: bytes) -> None:
        self.transport.write(RESPONSE_HEADER % len(body) + body)


async def serve_forever(latency_seconds: float) -> None:
    loop = asyncio.get_running_loop()
    server = await loop.create_server(lambda: ChatProtocol(latency_seconds), "127.0.0.1", 0, backlog=2048)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
    await server.serve_forever()


@contextmanager
def start_server(latency_seconds: float = LATENCY_SECONDS) -> Iterator[str]:
    """Run the server in a separate process, and yield its base URL."""
    command = [sys.executable, __file__, str(latency_seconds)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


if __name__ == "__main__":
    asyncio.run(serve_forever(float(sys.argv[1])))
