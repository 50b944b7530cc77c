"""Prints a verdict to a terminal."""

import shutil
import textwrap
from typing import TYPE_CHECKING

import click

from deadpan.cli.tables import escape_control_characters, print_table

if TYPE_CHECKING:
    from deadpan.data.trace import Verdict

LABEL_WIDTH = 20
MAX_LINE_WIDTH = 110


def print_verdict(verdict: Verdict) -> None:
    """Print the label and the probability of sarcasm, followed by the explanation."""
    label, colour = ("Sarcastic", "yellow") if verdict.sarcastic else ("Not sarcastic", "green")
    quantity = "probability" if verdict.sarcastic else "probability of sarcasm"
    click.echo(f"{click.style(label, fg=colour, bold=True)} ({quantity} {verdict.probability:.2f})")
    if verdict.warning:
        click.secho(f"Warning: {escape_control_characters(verdict.warning)}", fg="red")
    if len(verdict.spans) > 1:
        print_field("sentence", verdict.sentence)
    print_field("sentiment", verdict.sentiment or "")
    print_field("words", "  ".join(f"{word} {weight:+.2f}" for word, weight in verdict.words))
    if verdict.reason not in verdict.rationales.values():
        print_field("reason", verdict.reason)

    click.echo()
    for name in {**verdict.rationales, **verdict.signals}:
        if name in verdict.rationales or name not in verdict.shares:
            signal = f"{verdict.signals[name]:+.2f}  " if name in verdict.signals else ""
            print_field(name, signal + verdict.rationales.get(name, ""))
    if verdict.shares:
        click.echo()
        print_shares(verdict)


def print_shares(verdict: Verdict) -> None:
    """Print each signal's contribution to the logit, and their sum."""
    rows = [
        (name, f"{verdict.signals[name]:.2f}" if name in verdict.signals else "", f"{share:+.2f}")
        for name, share in verdict.shares.items()
    ]
    rows.append(("logit", "", f"{sum(verdict.shares.values()):+.2f}"))
    print_table(("", "signal", "share"), rows, right_aligned=(1, 2))


def print_field(label: str, text: str) -> None:
    """Print `text`, unless it is empty, wrapped to the right of a bold `label`."""
    line_width = min(shutil.get_terminal_size().columns, MAX_LINE_WIDTH)
    lines = textwrap.wrap(escape_control_characters(text), max(line_width - LABEL_WIDTH, LABEL_WIDTH))
    if lines:
        click.secho(escape_control_characters(label).ljust(LABEL_WIDTH - 1) + " ", bold=True, nl=False)
        click.echo(("\n" + " " * LABEL_WIDTH).join(lines))
