"""Runs the configured methods against the cache, for `plan`, `batch` and `cache why`. No stage need have run."""

from collections.abc import AsyncGenerator, Iterable, Iterator
from contextlib import aclosing
from typing import NamedTuple

from deadpan.data.example import Example
from deadpan.data.trace import Trace
from deadpan.llm.dry_run import DryRunSession, RowRequests
from deadpan.methods.base import list_prompt_directories
from deadpan.methods.distill.base import DistillingMethod
from deadpan.methods.runner import ScoringJob, get_scoring_steps, score_rows
from deadpan.pipeline.paths import PROMPTS_DIRECTORY, Experiment, list_experiments
from deadpan.pipeline.requirements import stream_required_rows
from deadpan.settings import Settings


class Workload(NamedTuple):
    """One method and the rows that it is to score."""

    dataset: str
    job: ScoringJob
    examples: list[Example]


def list_llm_jobs(experiment: Experiment) -> list[ScoringJob]:
    """Return a job for each repeat of each part of `experiment` that calls an LLM."""
    return [
        ScoringJob(name, part, PROMPTS_DIRECTORY, repeat)
        for name, part in experiment.parts.items()
        if list_prompt_directories(part)
        for repeat in experiment.repeats
    ]


def iter_llm_workloads(settings: Settings) -> Iterator[Workload]:
    """Yield each job that calls an LLM once per dataset, even if it is a member of several fusions."""
    experiments = list_experiments(settings)
    for dataset in settings.datasets:
        jobs: list[ScoringJob] = []
        training_jobs: list[ScoringJob] = []
        teacher_jobs: list[tuple[DistillingMethod, ScoringJob]] = []
        for experiment in experiments:
            if experiment.dataset != dataset:
                continue
            experiment_jobs = list_llm_jobs(experiment)
            if isinstance(experiment.method, DistillingMethod):
                teacher_jobs += [(experiment.method, job) for job in experiment_jobs]
                continue
            jobs += [job for job in experiment_jobs if job not in jobs]
            if experiment.method.needs_training:
                training_jobs += experiment_jobs
        if not jobs and not teacher_jobs:
            continue
        all_rows = list(stream_required_rows(settings, dataset)[0])
        rows = [row for row in all_rows if row.label is not None]
        for method, job in teacher_jobs:
            selected_rows = method.select_rows((row for row in all_rows if row.label is None), rows)
            yield Workload(dataset, job, [row.example for row in selected_rows])
        for job in jobs:
            needs_training_rows = job in training_jobs
            yield Workload(dataset, job, [row.example for row in rows if needs_training_rows or row.fold is not None])


async def dry_run_job(
    job: ScoringJob, examples: Iterable[Example], session: DryRunSession
) -> AsyncGenerator[tuple[Trace, RowRequests]]:
    """Score each example as far as the cache allows, and yield its trace and its requests. Ids must be distinct."""
    rows = ((example, Trace(id=example.id)) for example in examples)
    async with aclosing(score_rows(job, get_scoring_steps(job.method), rows, session)) as traces:
        async for trace in traces:
            yield trace, session.requests_by_row.pop(trace.id, RowRequests())
