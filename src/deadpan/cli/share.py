"""The `deadpan share` command."""

from pathlib import Path

import click

from deadpan.cli.options import enter_workspace


@click.command()
@click.argument("model", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.option("--name", help="The name under shared-models/. Default: DATASET-METHOD.")
def share(model: Path, name: str | None) -> None:
    """Push the trained model in the directory MODEL to the DVC remote."""
    from deadpan.pipeline.model_sharing import share_model
    from deadpan.settings import validate_name

    try:
        name = validate_name(name or f"{model.parent.name}-{model.name}")
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--name") from None
    enter_workspace()
    pointer_path = share_model(model, name)
    click.echo(f"Pushed the model. Commit {pointer_path.parent}/, and a teammate can run: dvc pull {pointer_path}")
