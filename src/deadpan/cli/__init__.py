"""The command line. Each command imports the library only when it runs, which keeps --help fast."""

import sys
from pkgutil import resolve_name
from typing import Any

import click

from deadpan.errors import DeadpanError

COMMANDS: list[str] = [
    "init",
    "detect",
    "review",
    "check",
    "diff",
    "plan",
    "retry",
    "cache",
    "batch",
    "pick",
    "explain",
    "serve",
    "share",
]


class CommandGroup(click.Group):
    """A command group that reports expected errors without a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            sys.exit(1)
        except (DeadpanError, OSError) as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=CommandGroup, commands=[resolve_name(f"{__name__}.{name}:{name}") for name in COMMANDS])
@click.version_option(package_name="deadpan")
def main() -> None:
    """Detect sarcasm, and see why."""
