"""Show the services that each method used, its cost and its latency."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from deadpan.evaluation.experiment_result import ExperimentResult
from deadpan.evaluation.figures import Figure, LineChart, Table
from deadpan.evaluation.results import DatasetResults
from deadpan.methods.base import Method, list_prompt_directories

COST_TITLE = "USD per 1,000 rows"


def build_figures(dataset_results: DatasetResults) -> Iterator[Figure]:
    """Yield the usage table and the chart of accuracy against cost, if any method calls an LLM or searches."""
    results = dataset_results.results
    if not any(
        list_prompt_directories(part) or part.uses_search
        for result in results
        for part in result.experiment.parts.values()
    ):
        return
    yield Table(
        "Services and usage per row",
        [build_usage_row(result) for result in results],
        note="As first paid for, also where responses were replayed from the cache. Seconds are a row's critical "
        "path: its longest chain of dependent calls. Training rows and local computation are not counted, and a "
        "fusion counts only the rows that it escalates. A model with no known price counts as free.",
    )
    if any(result.metrics["cost_usd_per_row"] for result in results):
        points = {
            result.name: [(1000 * result.metrics["cost_usd_per_row"], result.metrics["accuracy"])] for result in results
        }
        yield LineChart("Accuracy against cost", COST_TITLE, "Accuracy", points)


def build_usage_row(result: ExperimentResult) -> dict[str, Any]:
    """Build one method's row of the usage table."""
    parts = result.experiment.parts.values()
    return {
        "Method": result.name,
        "LLM": join_names({describe_llm(part) for part in parts if list_prompt_directories(part)}),
        "Answered by": join_names(
            {model for usages in result.row_usages for usage in usages for model in usage.models}
        ),
        "Search": join_names({service for part in parts for service in part.search_services.values()}),
        "Calls": result.metrics["calls_per_row"],
        "Tokens in": round(result.metrics["input_tokens_per_row"]),
        "Tokens out": round(result.metrics["output_tokens_per_row"]),
        COST_TITLE: 1000 * result.metrics["cost_usd_per_row"],
        "Seconds": result.metrics["critical_path_seconds_per_row"],
        "SD of seconds": float(np.std(result.row_latencies)),
        "Sum of calls' seconds": result.metrics["seconds_per_row"],
    }


def describe_llm(method: Method) -> str:
    """Name a method's model and server, without the credentials that its URL may contain."""
    return f"{method.llm.model} at {method.llm.name or urlsplit(method.llm.base_url).hostname}"


def join_names(names: set[str]) -> str | None:
    """Join `names` in sorted order, or return None if there are none."""
    return ", ".join(sorted(names)) or None
