"""The `deadpan init` command."""

from pathlib import Path

import click


@click.command()
@click.argument("directory", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--upgrade", is_flag=True, help="Update an existing workspace. Keeps settings, prompts, data and caches.")
def init(directory: Path, upgrade: bool) -> None:
    """Create a workspace in DIR, ready for `dvc repro`."""
    from deadpan.scaffold.layout import create_workspace
    from deadpan.scaffold.upgrade import upgrade_workspace

    if upgrade:
        for change in upgrade_workspace(directory):
            click.echo(change)
        click.echo("The workspace is up to date. Next: `deadpan plan` shows what `dvc repro` would run and cost.")
    else:
        create_workspace(directory)
        click.echo(f"Ready. Next: cd {directory} && dvc repro")
