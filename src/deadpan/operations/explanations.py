"""MUStReason's two stages: describe each modality without the label, then explain the label from the descriptions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tqdm.asyncio import tqdm

from deadpan.data.example import Example, SourceRow
from deadpan.data.tables.cells import format_cell
from deadpan.data.tables.writers import open_table_writer
from deadpan.data.trace import Trace
from deadpan.llm.agents import Agent, Agents, Rationale, Reply
from deadpan.llm.session import Session
from deadpan.llm.settings import RunSettings
from deadpan.media.evidence import DESCRIPTION_COLUMNS
from deadpan.media.perception import describe_modalities
from deadpan.methods.base import Method
from deadpan.methods.multimodal import MultimodalMethod
from deadpan.methods.runner import ScoringJob, copy_retrieval_fields, score_rows
from deadpan.workspace import resolve_resource_path

SOURCE_COLUMNS = ["id", "context", "speaker", "text", "label"]  # so that the output can be used as a source
OUTPUT_COLUMNS = [
    *SOURCE_COLUMNS,
    *DESCRIPTION_COLUMNS.values(),
    *("missing", "explanation", "supported", "tier", "model", "error"),
]


class Explanation(Reply):
    explanation: Rationale
    supported: bool


EXPLANATION_AGENT = Agent("explain/write", Explanation)


async def write_explanations(
    rows: Sequence[SourceRow], method: MultimodalMethod, run: RunSettings, output_path: Path
) -> list[str]:
    """Write a table with an explanation of each row's label.

    Args:
        rows: The labelled rows.
        method: Determines the model, and how each clip is perceived.
        run: The concurrency and the budget.
        output_path: The table to write.

    Returns:
        The errors of the rows that failed.
    """

    async def explain_label(_: Method, example: Example, trace: Trace, agents: Agents) -> Trace:
        evidence = await describe_modalities(await method.collect_evidence(example, agents), agents)
        reply = await agents.ask(EXPLANATION_AGENT, evidence=evidence, label=trace.verdict)
        cells = {
            **{DESCRIPTION_COLUMNS[modality]: text for modality, text in evidence.described.items()},
            **reply.model_dump(),
            "text": evidence.example.text,
            "missing": ", ".join(sorted(evidence.missing)),
            "tier": "model-written",
            "model": method.llm.resolve_for_agent(EXPLANATION_AGENT.prompt).model,
        }
        return copy_retrieval_fields(trace, Trace(steps=[cells]))

    job = ScoringJob("explain", method, resolve_resource_path("prompts"))
    inputs = ((row.example, Trace(id=row.example.id, verdict=row.label)) for row in rows)
    with open_table_writer(output_path, OUTPUT_COLUMNS, {"label": bool, "supported": bool}) as write_rows:
        async with Session(run) as session:
            progress = tqdm(
                score_rows(job, [explain_label], inputs, session), total=len(rows), unit="row", disable=None
            )
            traces = [trace async for trace in progress]
        write_rows([build_output_row(row, trace) for row, trace in zip(rows, traces, strict=True)])
    return [trace.error for trace in traces if trace.error]


def build_output_row(row: SourceRow, trace: Trace) -> dict[str, Any]:
    turns = [turn.model_dump(exclude_none=True) for turn in row.example.context]
    cells = row.example.model_dump(include=set(SOURCE_COLUMNS))
    cells |= {"context": format_cell(turns or None), "label": row.label}
    return cells | ({"error": trace.error} if trace.error else trace.steps[0])
