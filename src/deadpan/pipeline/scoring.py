"""Run the label-free stages. Each reads the traces of the previous stage and writes extended ones."""

import asyncio
import sys
from collections.abc import Iterator
from contextlib import aclosing
from itertools import batched
from pathlib import Path
from typing import Any

from tqdm import tqdm

from deadpan.data.example import Example
from deadpan.data.trace import Trace
from deadpan.errors import DeadpanError
from deadpan.llm.budget import Budget
from deadpan.llm.session import Session
from deadpan.llm.settings import RunSettings
from deadpan.methods import runner
from deadpan.methods.base import Method
from deadpan.pipeline.outputs import iter_required_rows
from deadpan.pipeline.paths import PROMPTS_DIRECTORY, SPENDING_JOURNAL_PATH, Experiment
from deadpan.pipeline.traces import open_trace_writer, read_traces

ENCODING_BATCH_SIZE = 1024
STEP_TITLES: dict[runner.Step, str] = {
    runner.run_keywords_step: "keywords",
    runner.run_retrieve_step: "retrieve",
    runner.run_analyse_step: "analyse",
}
RETRY_ADVICE = "Paid answers are kept, and `deadpan retry` asks again for the failed rows only."


def iter_step_inputs(experiment: Experiment, input_directory: Path | None) -> Iterator[tuple[Example, Trace]]:
    """Pair each example with its trace in `input_directory`, or with an empty trace if that is None."""
    examples = (row.example for row in iter_required_rows(experiment))
    if input_directory is None:
        return ((example, Trace(id=example.id)) for example in examples)
    return zip(examples, read_traces(input_directory), strict=True)


def run_step(
    experiment: Experiment,
    job: runner.ScoringJob,
    step: runner.Step,
    input_directory: Path | None,
    output_directory: Path,
    run: RunSettings,
) -> None:
    """Apply one step to every row, and stop as soon as more rows have failed than `run.max_failed_share` allows.

    Args:
        experiment: Selects the rows.
        job: The method, or the fusion member, to run.
        step: The step to apply.
        input_directory: The traces of the previous step, or None.
        output_directory: Where to write the resulting traces.
        run: The concurrency, budget and failure limit.
    """
    row_count = sum(1 for _ in iter_required_rows(experiment))

    async def write_traces() -> int:
        failed_count = 0
        rows = iter_step_inputs(experiment, input_directory)
        async with (
            Session(run, budget=Budget(run.max_cost_usd, SPENDING_JOURNAL_PATH)) as session,
            aclosing(runner.score_rows(job, [step], rows, session)) as traces,
        ):
            with (
                open_trace_writer(output_directory) as write_trace,
                SessionProgressBar(f"{STEP_TITLES[step]} {job.name}", row_count, session) as progress_bar,
            ):
                async for trace in traces:
                    write_trace(trace)
                    progress_bar.update()
                    if trace.error is not None:
                        failed_count += 1
                    if failed_count > run.max_failed_share * row_count:
                        raise DeadpanError(
                            f"{failed_count} of {row_count} rows have failed, more than run.max_failed_share allows "
                            f"({run.max_failed_share:g}). Row {trace.id}: {trace.error}. {RETRY_ADVICE}"
                        )
        return failed_count

    failed_count = asyncio.run(write_traces())
    if failed_count:
        print(f"{failed_count} of {row_count} rows failed. {RETRY_ADVICE}", file=sys.stderr)


def run_retrieval_step(
    experiment: Experiment, step: runner.Step, input_name: str | None, output_name: str, run: RunSettings
) -> None:
    """Apply the keyword or definition step to each part of `experiment` that uses keywords.

    Args:
        experiment: The dataset and method.
        step: The step to apply.
        input_name: The directory under data/ with the traces of the previous step, or None.
        output_name: The directory under data/ for the resulting traces.
        run: The concurrency, budget and failure limit.
    """
    parts = {name: method for name, method in experiment.parts.items() if method.keywords}
    for name, method in parts.items():
        job = runner.ScoringJob(name, method, PROMPTS_DIRECTORY)
        input_directory = experiment.get_output_directory(input_name, name) if input_name else None
        run_step(experiment, job, step, input_directory, experiment.get_output_directory(output_name, name), run)
    if not parts:  # DVC requires the output to exist, and warns if it is empty.
        output_directory = experiment.get_output_directory(output_name)
        output_directory.mkdir(parents=True, exist_ok=True)
        (output_directory / "unused.txt").write_text("This method uses no keywords.\n")


def encode_rows(experiment: Experiment, method: Method, input_directory: Path | None, output_directory: Path) -> None:
    """Write the traces of a method that uses no LLM. The arguments are those of `run_step`."""
    row_count = sum(1 for _ in iter_required_rows(experiment))
    with (
        open_trace_writer(output_directory) as write_trace,
        tqdm(total=row_count, desc=f"encode {experiment.name}", unit="row") as progress_bar,
    ):
        for batch in batched(iter_step_inputs(experiment, input_directory), ENCODING_BATCH_SIZE, strict=False):
            examples = [runner.attach_definitions(example, trace) for example, trace in batch if trace.error is None]
            encoded_traces = iter(method.encode(examples))
            for _, trace in batch:
                write_trace(trace if trace.error else runner.copy_retrieval_fields(trace, next(encoded_traces)))
            progress_bar.update(len(batch))


class SessionProgressBar(tqdm):
    """A progress bar that shows the session's cache hits and spending, which it reads only when it redraws."""

    def __init__(self, title: str, row_count: int, session: Session) -> None:
        self.session = session
        super().__init__(desc=title, total=row_count, unit="row", mininterval=0.2 if sys.stderr.isatty() else 10)

    @property
    def format_dict(self) -> dict[str, Any]:
        session = self.session
        postfix = f"{session.hits:,} cached, {session.misses:,} new, ${session.budget.spent:.4f} spent"
        return super().format_dict | {"postfix": postfix}
