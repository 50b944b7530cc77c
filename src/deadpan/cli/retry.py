"""deadpan retry"""

import click

from deadpan.cli.options import enter_workspace


@click.command()
@click.option("--no-repro", is_flag=True, help="Only clear the failures, for `deadpan batch` or `deadpan detect`.")
def retry(no_repro: bool) -> None:
    """Ask again for the failed rows only, and bring the results up to date."""
    from deadpan.llm.cache.store import DiskResponseCache
    from deadpan.operations.cache_deletion import clear_failures
    from deadpan.pipeline.dvc import run_dvc
    from deadpan.pipeline.paths import list_experiments
    from deadpan.workspace import find_workspace_root

    # Outside a workspace, the cache can still hold a detector's failures.
    experiments = list_experiments(enter_workspace()) if find_workspace_root() else []
    with DiskResponseCache() as store:
        failure_count, failed_row_count = clear_failures(store, experiments)
    click.echo(f"Failed rows in the traces: {failed_row_count:,}. Stored failures cleared: {failure_count:,}.")
    if experiments and not no_repro:
        run_dvc("repro", capture=False)
