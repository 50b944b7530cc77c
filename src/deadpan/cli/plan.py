"""deadpan plan"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from deadpan.cli.options import (
    INPUT_PATH,
    add_input_options,
    add_language_option,
    add_model_options,
    add_raw_option,
    enter_workspace,
    load_detector,
    open_input_file,
)
from deadpan.cli.tables import print_table

if TYPE_CHECKING:
    from deadpan.inference.detector import Detector
    from deadpan.inference.input_file import InputFile
    from deadpan.operations.cost_estimation import CostEstimate
    from deadpan.operations.dry_run import Workload


@click.command()
@click.option("--input", "input_path", type=INPUT_PATH, help="Plan for `deadpan detect` on this input.")
@add_input_options
@add_raw_option
@add_language_option
@add_model_options
@click.option("--json", "as_json", is_flag=True, help="Print the plan as JSON.")
def plan(
    input_path: Path | None,
    raw: bool,
    language: str | None,
    model: Path | None,
    method: str | None,
    as_json: bool,
    **input_options: Any,
) -> None:
    """Show what is stale, and the calls, tokens and cost still to pay. Nothing is sent."""
    from deadpan.operations.cost_estimation import estimate_costs, sum_costs
    from deadpan.operations.dry_run import iter_llm_workloads
    from deadpan.pipeline.status import find_stale_stages

    stale_stages, uses_judge = {}, False
    if input_path:
        input_file = open_input_file(input_path, **input_options)
        if model:
            detectors = [load_detector(model, method, raw=raw, language=language)]
        else:
            detectors = build_untrained_detectors(method, raw, language)
        workloads, run = list_file_workloads(input_file, detectors), detectors[0].run
    elif model or method:
        raise click.UsageError("--model and --method go with --input. Without it, the plan is for params.yaml.")
    else:
        settings = enter_workspace()
        stale_stages = find_stale_stages(settings)
        workloads, run = list(iter_llm_workloads(settings)), settings.run
        uses_judge = settings.report.rationales.judge
    estimates = estimate_costs(workloads, run)
    cost_range = sum_costs(estimates)

    if as_json:
        summary = {
            "version": 1,
            "stale": stale_stages,
            "methods": list(map(asdict, estimates)),
            "cost_usd": cost_range,
            "max_cost_usd": run.max_cost_usd,
        }
        click.echo(json.dumps(summary, indent=2))
        return
    if stale_stages:
        print_table(("Stale stage", "Why"), stale_stages.items())
        click.echo()
    elif not input_path:
        click.echo("Every stage is up to date.\n")
    print_estimates(estimates, cost_range, run.max_cost_usd)
    if uses_judge:
        click.echo("Not counted: report.rationales.judge makes one call for each rationale, within the same limit.")


def build_untrained_detectors(method: str | None, raw: bool, language: str | None) -> list[Detector]:
    """Return a detector for `method`, or for each configured method. A plan needs no trained arbiter."""
    from deadpan.arbiters.base import PassThroughArbiter
    from deadpan.inference.detector import Detector
    from deadpan.models.persistence import Model
    from deadpan.settings import load_settings
    from deadpan.workspace import resolve_resource_path

    settings, prompts = load_settings(), resolve_resource_path("prompts")
    names = [method] if method else settings.methods
    models = [Model(name, settings.build_method(name), PassThroughArbiter(), prompts) for name in names]
    return [Detector(model, settings.run, raw=raw, language=language) for model in models]


def list_file_workloads(input_file: InputFile, detectors: list[Detector]) -> list[Workload]:
    """Return a workload with the file's valid rows for each part of `detectors` that calls an LLM."""
    from deadpan.inference.detector import get_input_error
    from deadpan.methods.base import list_prompt_directories
    from deadpan.methods.runner import ScoringJob
    from deadpan.operations.dry_run import Workload

    workloads = {}
    for detector in detectors:
        all_examples = (example for _, chunk in input_file.iter_chunks(detector) for example in chunk)
        valid_examples = (example for example in all_examples if not get_input_error(example))
        examples = [example.model_copy(update={"id": str(index)}) for index, example in enumerate(valid_examples)]
        for name, part in detector.parts.items():
            if list_prompt_directories(part):
                workloads[name] = Workload(
                    input_file.path.name, ScoringJob(name, part, detector.model.prompts), examples
                )
    return list(workloads.values())


def print_estimates(estimates: list[CostEstimate], cost_range: list[float] | None, max_cost_usd: float) -> None:
    if not estimates:
        click.echo("No method here asks an LLM, so there is nothing to pay.")
        return
    rows = [
        (
            *(estimate.dataset, estimate.method, estimate.rows, estimate.cached),
            *map(format_range, (estimate.calls, estimate.input_tokens, estimate.output_tokens)),
            format_cost_range(estimate.cost_usd),
        )
        for estimate in estimates
    ]
    print_table(("Dataset", "Method", "Rows", "Cached", "Calls to pay", "Input tokens", "Output tokens", "Cost"), rows)
    if cost_range is None:
        click.echo("\nA model's price is not known, and nothing is sent to it until run.prices gives one.")
    else:
        total = format_cost_range(cost_range)
        click.echo(f"\nLeft to pay: about {total}. A run stops at ${max_cost_usd:g} (run.max_cost_usd).")
    failed_row_count = sum(estimate.failed for estimate in estimates)
    if failed_row_count:
        click.echo(f"{failed_row_count:,} rows have a stored failure. `deadpan retry` asks again for them.")


def format_range(bounds: list[int] | list[float], number_format: str = "{:,}") -> str:
    low, high = map(number_format.format, bounds)
    return low if low == high else f"{low} to {high}"


def format_cost_range(bounds: list[float] | None) -> str:
    if bounds is None:
        return "unknown"
    return format_range(bounds, "${:,.4f}" if 0 < bounds[1] < 0.1 else "${:,.2f}")
