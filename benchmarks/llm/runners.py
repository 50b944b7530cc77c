"""Times one runner, in the environment that has it: runners.py NAME URL CACHE_DIRECTORY ROW_COUNT CONCURRENCY.

Each `build_*_runner` does its imports, and returns the function to time, which answers texts through a cache.
"""

import asyncio
import json
import os
import socket
import sys
import time
from pathlib import Path

MODEL = "gpt-4o-mini"
PROMPT_PATH = Path(__file__).parents[2] / "prompts/zero_shot/ask.jinja"
SYSTEM_MESSAGE = PROMPT_PATH.read_text().partition("{% block system %}")[2].partition("{% endblock %}")[0].strip()


def build_deadpan_runner(url, cache_directory, concurrency):
    """Run the zero_shot method. Unlike the peers, it also renders a template and validates each reply."""
    os.environ["DEADPAN_CACHE"] = cache_directory
    from deadpan.data.example import Example
    from deadpan.data.trace import Trace
    from deadpan.llm.session import Session
    from deadpan.llm.settings import RunSettings
    from deadpan.methods import build_method, runner

    method = build_method({"method": "zero_shot", "llm": {"base_url": url, "model": MODEL}})
    job = runner.ScoringJob("zero_shot", method, PROMPT_PATH.parents[1])

    async def answer_texts(texts):
        rows = ((Example(id=str(index), text=text), Trace()) for index, text in enumerate(texts))
        async with Session(RunSettings(concurrency=concurrency)) as session:
            return [
                trace.rationales async for trace in runner.score_rows(job, [runner.run_analyse_step], rows, session)
            ]

    return lambda texts: asyncio.run(answer_texts(texts))


def build_sdk_runner(url, cache_directory, concurrency):
    """Call the openai SDK as deadpan does, but with no cache, template or validation. This is the lower bound."""
    from deadpan.llm.client.connection import Connection
    from deadpan.llm.settings import RunSettings

    async def answer_texts(texts):
        connection, semaphore = (
            Connection(url, None, RunSettings(concurrency=concurrency)),
            asyncio.Semaphore(concurrency),
        )

        async def answer_text(text):
            messages = [{"role": "system", "content": SYSTEM_MESSAGE}, {"role": "user", "content": text}]
            async with semaphore:
                return (await connection.post(json.dumps({"model": MODEL, "messages": messages}).encode())).body

        async with connection.client:
            return await asyncio.gather(*map(answer_text, texts))

    return lambda texts: asyncio.run(answer_texts(texts))


def build_curator_runner(url, cache_directory, concurrency):
    from bespokelabs import curator

    class ZeroShotLLM(curator.LLM):
        def prompt(self, row):
            return [{"role": "system", "content": SYSTEM_MESSAGE}, {"role": "user", "content": row["text"]}]

    limits = {"max_requests_per_minute": 10**8, "max_tokens_per_minute": 10**12, "max_concurrent_requests": concurrency}
    llm = ZeroShotLLM(MODEL, backend="openai", backend_params={"base_url": url, "api_key": "none", **limits})
    return lambda texts: list(llm([{"text": text} for text in texts], working_dir=cache_directory).dataset["response"])


def build_dspy_runner(url, cache_directory, concurrency):
    os.environ["DSPY_CACHEDIR"] = cache_directory
    import dspy
    from dspy._vendor.lm15.transports import StdlibAsyncTransport
    from dspy.lm15 import Message, Request

    StdlibAsyncTransport.__init__.__kwdefaults__["max_connections"] = concurrency  # dspy.LM has no such option
    dspy.configure(disable_history=True)
    lm = dspy.LM(f"openai/{MODEL}", model_type="chat", api_base=url, api_key="none")

    async def answer_texts(texts):
        semaphore = asyncio.Semaphore(concurrency)

        async def answer_text(text):
            async with semaphore:
                return (
                    await lm.acall(Request(model=lm.model, system=SYSTEM_MESSAGE, messages=(Message.user(text),)))
                ).text

        return await asyncio.gather(*map(answer_text, texts))

    return lambda texts: asyncio.run(answer_texts(texts))


def build_inspect_ai_runner(url, cache_directory, concurrency):
    os.environ["INSPECT_CACHE_DIR"] = cache_directory
    from inspect_ai.model import ChatMessageSystem, ChatMessageUser, GenerateConfig, get_model
    from openai import DefaultAioHttpClient

    async def answer_texts(texts):
        options = {"base_url": url, "api_key": "none", "responses_api": False}
        config = GenerateConfig(max_connections=concurrency)
        async with get_model(f"openai/{MODEL}", config=config, memoize=False, **options) as model:
            # A client passed to get_model would become part of the cache key, so no later process could hit.
            model.api.client = model.api.client.with_options(http_client=DefaultAioHttpClient())
            chats = ([ChatMessageSystem(content=SYSTEM_MESSAGE), ChatMessageUser(content=text)] for text in texts)
            outputs = await asyncio.gather(*(model.generate(chat, cache=True) for chat in chats))
            return [output.completion for output in outputs]

    return lambda texts: asyncio.run(answer_texts(texts))


def restrict_to_loopback(getaddrinfo):
    """Wrap `getaddrinfo` so that the process exits before it resolves any host but the loopback address."""

    def resolve_host(host, *arguments, **options):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            print(f"Stopped before reaching {host}", file=sys.stderr, flush=True)
            os._exit(1)
        return getaddrinfo(host, *arguments, **options)

    return resolve_host


if __name__ == "__main__":
    name, url, cache_directory, row_count, concurrency = sys.argv[1:]
    socket.getaddrinfo = restrict_to_loopback(socket.getaddrinfo)
    answer_texts = globals()[f"build_{name}_runner"](url, cache_directory, int(concurrency))
    answer_texts([f"Warm-up {os.getpid()}, which leaves lazy imports out of the timing."])
    texts = [
        f"Oh good, delay number {index}. I did so hope to see more of this station." for index in range(int(row_count))
    ]
    start_time, start_cpu_time = time.perf_counter(), time.process_time()
    answers = answer_texts(texts)
    durations = [time.perf_counter() - start_time, time.process_time() - start_cpu_time]
    assert len(answers) == len(texts) and all(answers)
    Path(cache_directory, "seconds.json").write_text(json.dumps(durations))
