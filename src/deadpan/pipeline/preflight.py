"""Detect problems with the LLM settings before any stage has spent time or money."""

import socket
from urllib.parse import urlsplit

from deadpan.errors import DeadpanError
from deadpan.llm.batch.jsonl import list_active_jobs
from deadpan.llm.cache.store import DiskResponseCache
from deadpan.llm.providers import get_api_key, get_model_price, is_self_hosted
from deadpan.llm.settings import LLMSettings, RunSettings
from deadpan.methods.base import Method, list_prompt_directories
from deadpan.methods.templates import check_text_is_in_blocks, find_templates
from deadpan.pipeline.paths import PROMPTS_DIRECTORY, Experiment, list_experiments
from deadpan.settings import Settings

CONNECT_TIMEOUT_SECONDS = 10


def run_preflight_checks(settings: Settings) -> None:
    """Raise `DeadpanError` if a listed method is certain to fail, to ignore part of a prompt or to pay twice."""
    for experiment in list_experiments(settings):
        for name, method in experiment.parts.items():
            check_agent_names(method.llm)
            if not method.uses_llm:
                continue
            check_prompts(method)
            check_no_active_batch(method.llm)
            if is_certain_to_send_requests(experiment, name):
                check_server(method.llm, settings.run)


def check_agent_names(llm: LLMSettings) -> None:
    """Check that each key of `llm.agents` names a prompt file."""
    for agent in llm.agents:
        pattern = f"{agent}.jinja" if "/" in agent else f"*/{agent}.jinja"
        if not any(PROMPTS_DIRECTORY.glob(pattern)):
            raise DeadpanError(
                f"params.yaml: llm.agents has {agent!r}, but no file in {PROMPTS_DIRECTORY}/ has that name."
            )


def check_prompts(method: Method) -> None:
    """Check the workspace's prompts that `method` loads. Those of a saved model are used as they are."""
    search_path = method.get_prompt_search_path(PROMPTS_DIRECTORY)
    if search_path[-1] == PROMPTS_DIRECTORY:
        for path in find_templates(list_prompt_directories(method), search_path).values():
            if path.suffix == ".jinja":
                check_text_is_in_blocks(path)


def check_no_active_batch(llm: LLMSettings) -> None:
    """Check that no submitted batch is waiting for the answers that this run would request."""
    models = {llm.resolve_for_agent(agent).model for agent in ("", *llm.agents)}
    for job_path, job in list_active_jobs().items():
        if job.base_url == llm.base_url and job.model in models:
            raise DeadpanError(
                f"A batch for {job.model} is under way, and this run would pay for its answers again. "
                f"Collect it with `deadpan batch`, or abandon it by deleting {job_path}."
            )


def is_certain_to_send_requests(experiment: Experiment, part: str) -> bool:
    """Return whether the cache has nothing from the part's server. A fully cached run needs no key and no server."""
    if experiment.get_output_directory("traces", part).exists():
        return False
    llm = experiment.parts[part].llm
    with DiskResponseCache() as cache:
        return all(entry.answer.provider != (llm.name or llm.base_url) for entry in cache.iter_entries())


def check_server(llm: LLMSettings, run: RunSettings) -> None:
    """Check that the API key is set, the prices are known, and a self-hosted server accepts connections."""
    get_api_key(llm.base_url, run)
    for agent in ("", *llm.agents):
        get_model_price(llm.resolve_for_agent(agent), run)
    if not is_self_hosted(llm.base_url):  # A hosted server may be reachable only through a proxy.
        return
    url = urlsplit(llm.base_url)
    port = url.port or (443 if url.scheme == "https" else 80)
    try:
        socket.create_connection((url.hostname, port), CONNECT_TIMEOUT_SECONDS).close()
    except OSError as error:
        raise DeadpanError(
            f"Cannot reach {llm.base_url}: {error}. Start the server, or correct llm.base_url."
        ) from None
