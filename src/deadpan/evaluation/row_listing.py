"""Encode the test rows and their traces as compressed chunks, which the page's script loads on demand."""

import gzip
import json
from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import orjson

from deadpan.data.trace import Case, Verdict
from deadpan.evaluation.experiment_result import collect_usages, get_latency
from deadpan.evaluation.results import DatasetResults

MAX_EMBEDDED_TRACE_BYTES = 5_000_000
COMPRESSION_LEVEL = 4


def encode_chunk(content: Any) -> str:
    """Encode `content` as gzipped JSON in base64, which cannot close the script element around it."""
    return b64encode(gzip.compress(orjson.dumps(content), COMPRESSION_LEVEL, mtime=0)).decode()


def build_chunks(datasets: Sequence[DatasetResults], overflow_directory: Path) -> dict[str, str]:
    """Return the chunks to embed in the page, by name, and write the others as scripts.

    The chunk `<dataset>` has the rows and every method's predictions, and is always embedded. The chunk
    `<dataset>/<method>` has the method's traces, and is embedded while the total is within `MAX_EMBEDDED_TRACE_BYTES`.

    Args:
        datasets: The results of every dataset. Only the first repeat is listed.
        overflow_directory: Receives `<dataset>/<method>.js` for each chunk that is not embedded.
    """
    chunks = {}
    remaining_bytes = MAX_EMBEDDED_TRACE_BYTES
    for dataset_results in datasets:
        chunks[dataset_results.dataset] = encode_chunk(describe_rows(dataset_results))
        for result in dataset_results.results:
            name = f"{dataset_results.dataset}/{result.name}"
            chunk = encode_chunk(
                list(map(describe_trace, result.repeats[0].cases, result.repeats[0].verdicts, strict=True))
            )
            if len(chunk) <= remaining_bytes:
                chunks[name] = chunk
                remaining_bytes -= len(chunk)
            else:
                path = overflow_directory / f"{name}.js"
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(f'externalChunks.set({json.dumps(name)}, "{chunk}");\n', encoding="ascii")
    return chunks


def describe_rows(dataset_results: DatasetResults) -> list[dict[str, Any]]:
    """Return each test row with its label and, by method, `[prediction, probability]` or None for a failure."""
    rows: list[dict[str, Any]] = [
        row.example.model_dump(include={"id", "text", "speaker", "context"}, exclude_defaults=True)
        | {"label": row.label, "predictions": {}}
        for row in dataset_results.rows
    ]
    for result in dataset_results.results:
        for row, verdict in zip(rows, result.repeats[0].verdicts, strict=True):
            prediction = [bool(verdict.sarcastic), round(verdict.probability or 0.0, 4)]
            row["predictions"][result.name] = prediction if verdict.error is None else None
    return rows


def describe_trace(case: Case, verdict: Verdict) -> dict[str, Any]:
    """Return a verdict's explanation, merged with the case's trace, its members' traces and its usage."""
    description = describe_case(case)
    for name, value in verdict.model_dump(exclude={"probability", "sarcastic"}, exclude_defaults=True).items():
        description[name] = description.get(name, {}) | value if isinstance(value, dict) else value
    members = {name: describe_case(member) for name, member in case.members.items()}
    if any(members.values()):
        description["members"] = {name: member for name, member in members.items() if member}
    usages = [usage for usage in collect_usages(case) if usage.calls]
    if usages:
        description["usage"] = {
            "calls": sum(usage.calls for usage in usages),
            "tokens": sum(usage.input_tokens + usage.output_tokens for usage in usages),
            "cost": sum(usage.cost_usd for usage in usages),
            "seconds": round(sum(map(get_latency, usages)), 2),
            "models": sorted({model for usage in usages for model in usage.models}),
        }
    return description


def describe_case(case: Case) -> dict[str, Any]:
    """Return the fields of a case's trace that differ from their defaults."""
    return case.trace.model_dump(exclude={"id", "verdict"}, exclude_defaults=True) if case.trace else {}
