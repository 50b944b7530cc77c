"""deadpan cache"""

import json
from datetime import date

import click

from deadpan.cli.options import enter_workspace
from deadpan.cli.tables import escape_control_characters, print_table
from deadpan.errors import DeadpanError


@click.group()
def cache() -> None:
    """Share, inspect and prune the stored answers."""


@cache.command("push")
def push_answers() -> None:
    """Send new answers for shared datasets to the DVC remote, as a pack."""
    from deadpan.llm.cache.store import DiskResponseCache
    from deadpan.operations.cache_sync import push_pack

    settings = enter_workspace()
    with DiskResponseCache() as store:
        pack, answer_count, withheld_counts = push_pack(settings, store)
    for reason, withheld_count in withheld_counts.items():
        click.echo(f"Held back {withheld_count:,} answers that {reason}.")
    if pack:
        click.echo(f"Pushed {answer_count:,} answers. To share them: git add {pack.parent}, commit and push.")
    else:
        click.echo("Nothing new to push.")


@cache.command("pull")
def pull_answers() -> None:
    """Fetch the packs that have a .dvc file in packs/, and merge their answers."""
    from deadpan.llm.cache.store import DiskResponseCache
    from deadpan.operations.cache_sync import pull_packs

    enter_workspace()
    with DiskResponseCache() as store:
        added_count, replaced_count, errors = pull_packs(store)
    click.echo(f"Added {added_count:,} answers, and replaced {replaced_count:,} with the team's.")
    if errors:
        raise DeadpanError("\n".join(errors))


@cache.command("stats")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
def print_statistics(as_json: bool) -> None:
    """Show what is stored, under the dataset and method that first needed it."""
    from deadpan.llm.cache.store import DiskResponseCache
    from deadpan.operations.cache_statistics import COLUMNS, compute_cache_statistics

    with DiskResponseCache() as store:
        rows = compute_cache_statistics(store)
        footer = f"{store.directory}: {store.entries.volume() / 1e6:,.1f} MB"
    if as_json:
        click.echo(json.dumps([dict(zip(COLUMNS, row, strict=True)) for row in rows], indent=2))
        return
    print_table(
        COLUMNS,
        (
            (dataset or "(detected)", method, model or "(lookup)", *counts, f"{cost:.4f}")
            for dataset, method, model, *counts, cost in rows
        ),
    )
    click.echo(f"\n{footer}")


@cache.command("why")
@click.option("--dataset", metavar="NAME", help="Check only this dataset.")
@click.option("--method", metavar="NAME", help="Check only this method.")
@click.option("--row", metavar="ID", help="Check only this row.")
def print_miss_reasons(dataset: str | None, method: str | None, row: str | None) -> None:
    """Say which part of each missing request differs from the one that was answered before."""
    from deadpan.llm.cache.store import DiskResponseCache
    from deadpan.operations.cache_misses import explain_misses
    from deadpan.operations.dry_run import iter_llm_workloads

    settings = enter_workspace()
    workloads = []
    for workload in iter_llm_workloads(settings):
        examples = [example for example in workload.examples if row in (None, example.id)]
        if examples and dataset in (None, workload.dataset) and method in (None, workload.job.name):
            workloads.append(workload._replace(examples=examples))
    if not workloads:
        raise DeadpanError("No row that is sent to an LLM matches. Check `datasets` and `methods` in params.yaml.")
    with DiskResponseCache() as store:
        miss_counts = explain_misses(workloads, settings.run, store)
    if miss_counts:
        rows = ((*names, miss_count, reason) for (*names, reason), miss_count in sorted(miss_counts.items()))
        print_table(("Dataset", "Method", "Agent", "Misses", "Why"), rows)
    else:
        click.echo("No request misses the cache.")


@cache.command("forget")
@click.option("--dataset", metavar="NAME", help='A dataset, or "" for text that was given to a detector.')
@click.option("--row", metavar="ID", help="A row of that dataset.")
@click.option("--method", metavar="NAME")
@click.option("--model", metavar="NAME", help="An LLM.")
def forget_answers(dataset: str | None, row: str | None, method: str | None, model: str | None) -> None:
    """Permanently remove the answers that match every option given."""
    from deadpan.llm.cache.store import DiskResponseCache
    from deadpan.llm.cache.tombstones import DeletionFilter
    from deadpan.operations.cache_deletion import delete_matching_entries, list_residual_data_locations
    from deadpan.workspace import find_workspace_root

    if dataset is None and (row is not None or not (method or model)):
        raise click.UsageError("Give --dataset, --method or --model. --row goes with --dataset.")
    if find_workspace_root():
        enter_workspace()
    with DiskResponseCache() as store:
        entries = delete_matching_entries(store, DeletionFilter(dataset, row, method, model, date.today().isoformat()))
    if not entries:
        click.echo("No stored answer matches. `deadpan cache stats` shows what there is.")
        return
    click.echo(f"Forgot {len(entries):,} answers; a pull will not restore them. Their text may remain in:")
    for location in list_residual_data_locations(entries):
        click.echo(f"  {escape_control_characters(location)}")
