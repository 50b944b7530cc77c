"""An OpenAI-compatible server on a loopback port, whose replies a test can script."""

import asyncio
import json
import random
import threading
from collections import Counter
from dataclasses import dataclass, field

import pytest
from aiohttp import web

from deadpan.data.example import Example
from deadpan.data.trace import Trace
from deadpan.llm.session import Session
from deadpan.llm.settings import RunSettings
from deadpan.methods import build_method, runner
from deadpan.workspace import TEMPLATE_DIRECTORY


@dataclass
class RawResponse:
    """A complete HTTP response, which a script returns in place of reply fields. Status 0 drops the connection."""

    status: int = 200
    body: object = ""
    headers: dict = field(default_factory=dict)
    delay: float = 0


def get_agent_name(request):
    """Return the request's schema name, such as "wmsar_norm"."""
    return request["response_format"]["json_schema"]["name"]


def get_request_text(request, role=None):
    """Return the text of all messages, or only of the "system" or "user" message."""
    texts = []
    for message in request["messages"]:
        if role in (None, message["role"]):
            content = message["content"]
            texts += [content] if isinstance(content, str) else [part.get("text", "") for part in content]
    return "\n".join(texts)


def generate_value(schema, rng, definitions):
    """Return a random value that matches a JSON Schema."""
    if "$ref" in schema:
        return generate_value(definitions[schema["$ref"].rpartition("/")[2]], rng, definitions)
    if "anyOf" in schema:
        return generate_value(schema["anyOf"][0], rng, definitions)
    if "enum" in schema or "const" in schema:
        return rng.choice(schema.get("enum") or [schema["const"]])
    match schema["type"]:
        case "object":
            return {name: generate_value(field, rng, definitions) for name, field in schema["properties"].items()}
        case "array":
            return [generate_value(schema["items"], rng, definitions) for _ in range(schema.get("minItems") or 1)]
        case "integer" | "number":
            return rng.randint(int(schema.get("minimum", 0)), int(schema.get("maximum", 100)))
        case "boolean":
            return rng.random() < 0.5
    return f"Scripted {rng.getrandbits(48):x}."[: schema.get("maxLength")]


def generate_reply_fields(request, seed=""):
    """Return a valid reply that depends only on the request's messages and `seed`."""
    schema = request["response_format"]["json_schema"]["schema"]
    return generate_value(schema, random.Random(seed + json.dumps(request["messages"])), schema.get("$defs"))


def build_completion(request, content, finish_reason="stop", refusal=None):
    message = {"role": "assistant", "content": content, "refusal": refusal}
    return {
        "model": f"{request['model']}-served",
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        "usage": {"prompt_tokens": 200, "completion_tokens": 50, "total_tokens": 250},
    }


def build_valid_response(request, finish_reason="stop", **completion_fields):
    """Return the default response, with top-level fields such as `usage` replaced."""
    completion = build_completion(request, json.dumps(generate_reply_fields(request)), finish_reason)
    return RawResponse(body=completion | completion_fields)


def build_refusal_response(request):
    return RawResponse(body=build_completion(request, None, refusal="I cannot help with that."))


def build_error_response(status, code="", message="Scripted error.", **headers):
    body = {"error": {"code": code, "message": message}}
    return RawResponse(status, body, {name.replace("_", "-"): str(value) for name, value in headers.items()})


def chain_scripts(*scripts):
    """Return a script that uses each of `scripts` for one request, and then gives default replies."""
    remaining_scripts = iter(scripts)
    return lambda request: next(remaining_scripts, lambda _: None)(request)


def make_texts(count):
    return [f"Oh good, delay number {index}." for index in range(count)]


class ScriptedServer:
    """Records requests, and answers each as `script` says.

    `script(request)` returns None for the default reply, a dict of fields that override it, or a `RawResponse`.
    """

    def __init__(self):
        self.requests = []
        self.headers = []
        self.script = lambda request: None
        self.seed = ""
        self.latency = 0
        self.active_requests = 0
        self.max_active_requests = 0
        self.app = web.Application(client_max_size=2**28)
        self.app.router.add_post("/v1/chat/completions", self.handle_chat_request)

    def __enter__(self):
        self.loop = asyncio.new_event_loop()
        self.runner = web.AppRunner(self.app, access_log=None, shutdown_timeout=0.01, handler_cancellation=True)
        self.loop.run_until_complete(self.runner.setup())
        self.loop.run_until_complete(web.TCPSite(self.runner, "127.0.0.1", 0, backlog=1024).start())
        self.url = f"http://127.0.0.1:{self.runner.addresses[0][1]}/v1"
        self.thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self.thread.start()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self.runner.cleanup(), self.loop).result()
        self.loop.call_soon_threadsafe(self.loop.stop)
        self.thread.join()
        self.loop.close()

    @property
    def call_counts(self):
        """The number of requests from each agent."""
        return Counter(map(get_agent_name, self.requests))

    def build_response(self, request):
        self.requests.append(request)
        result = self.script(request)
        if isinstance(result, RawResponse):
            return result
        fields = generate_reply_fields(request, self.seed) | (result or {})
        return RawResponse(body=build_completion(request, json.dumps(fields)))

    async def handle_chat_request(self, http_request):
        self.headers.append(http_request.headers)
        response = self.build_response(await http_request.json())
        self.active_requests += 1
        self.max_active_requests = max(self.max_active_requests, self.active_requests)
        try:
            await asyncio.sleep(self.latency + response.delay)
        finally:
            self.active_requests -= 1
        if not response.status:
            http_request.transport.abort()
        text = response.body if isinstance(response.body, str) else json.dumps(response.body)
        return web.Response(status=response.status or 500, text=text, headers=response.headers)

    def build_method(self, name="wmsar", **settings):
        """Return a method that sends its requests to this server."""
        return build_method({"method": name, **settings, "llm": {"base_url": self.url, **settings.get("llm", {})}})


@pytest.fixture
def server():
    with ScriptedServer() as running_server:
        yield running_server


def run_method(method, examples, run=None, prompts=TEMPLATE_DIRECTORY / "prompts", repeat=0, **session_options):
    """Run all steps of `method` on examples or plain texts, and return the traces."""
    examples = [
        Example(id=str(index), text=example) if isinstance(example, str) else example
        for index, example in enumerate(examples)
    ]
    rows = [(example, Trace(id=example.id)) for example in examples]
    job = runner.ScoringJob(method.method, method, prompts, repeat)

    async def collect_traces():
        async with Session(run or RunSettings(), **session_options) as session:
            return [trace async for trace in runner.score_rows(job, runner.get_scoring_steps(method), rows, session)]

    return asyncio.run(collect_traces())
