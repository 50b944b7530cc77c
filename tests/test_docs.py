"""Check the docs against the product.

To regenerate the command reference: python tests/test_docs.py > docs/commands.md
"""

import inspect
import re
from collections import Counter

import click
import pytest

from deadpan.cli import main
from deadpan.workspace import TEMPLATE_DIRECTORY

DOCS_DIRECTORY = TEMPLATE_DIRECTORY / "docs"
PAGES = [TEMPLATE_DIRECTORY / "README.md", TEMPLATE_DIRECTORY / "CHANGELOG.md", *sorted(DOCS_DIRECTORY.rglob("*.md"))]


def iter_command_contexts(command, name, parent_context=None):
    context = click.Context(command, parent_context, name)
    yield context
    for subcommand_name, subcommand in getattr(command, "commands", {}).items():
        yield from iter_command_contexts(subcommand, subcommand_name, context)


def list_option_records(context):
    """Return `(signature, help_text)` for each visible option of the command, except --help."""
    options = [parameter for parameter in context.command.params if isinstance(parameter, click.Option)]
    return [option.get_help_record(context) for option in options if not option.hidden]


def format_option_records(records):
    formatter = click.HelpFormatter(width=110)
    formatter.write_dl(records)
    return f"```text\n{formatter.getvalue()}```"


def build_command_reference():
    """Return docs/commands.md. An option that several commands describe identically is described once."""
    contexts = list(iter_command_contexts(main, "deadpan"))
    record_counts = Counter(record for context in contexts for record in list_option_records(context))
    shared_records = [record for record, count in record_counts.items() if count > 1 and record[1]]

    paragraphs = ["# Commands", "This page is generated from `--help`."]
    for context in contexts:
        parameters = context.command.params
        arguments = [
            parameter.make_metavar(context) for parameter in parameters if isinstance(parameter, click.Argument)
        ]
        paragraphs.append(" ".join(["##", context.command_path, *arguments]))
        paragraphs.append(inspect.cleandoc(context.command.help))

        records = list_option_records(context)
        own_records = [record for record in records if record not in shared_records]
        shared_names = [f"`{record[0].split()[0]}`" for record in records if record in shared_records]
        if own_records:
            paragraphs.append(format_option_records(own_records))
        if shared_names:
            paragraphs.append(f"[Shared options](#shared-options): {', '.join(shared_names)}")

    paragraphs += ["## Shared options", format_option_records(shared_records)]
    return "\n\n".join(paragraphs) + "\n"


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_command_reference_is_current():
    assert (DOCS_DIRECTORY / "commands.md").read_text() == build_command_reference()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in list_anchors(target), f"{path}#{anchor}"


def test_every_name_that_a_workspace_imports_is_documented():
    sources = [path.read_text() for name in ("tasks", "flows") for path in (TEMPLATE_DIRECTORY / name).glob("*.py")]
    import_lists = re.findall(r"from deadpan\S* import (.*)", "".join(sources))
    imported_names = set(", ".join(import_lists).split(", "))
    documented_names = set(re.findall(r"`(\w+)`", (DOCS_DIRECTORY / "extend.md").read_text()))

    assert len(imported_names) > 10
    assert imported_names <= documented_names


if __name__ == "__main__":
    print(build_command_reference(), end="")
