"""Find the prompt templates that a method can load, including those that its templates include or import."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path, PurePosixPath

from jinja2 import Environment, TemplateSyntaxError, meta, nodes

from deadpan.errors import DeadpanError


def find_templates(directory_names: Iterable[str], search_path: Sequence[Path]) -> dict[str, Path]:
    """Return the file of each template in `directory_names` and of each template that those refer to.

    Args:
        directory_names: Subdirectories of the search path, such as `wmsar`.
        search_path: Prompt directories in order of precedence.
    """
    available_paths = {
        path.relative_to(directory).as_posix(): path
        for directory in reversed(search_path)
        for path in directory.rglob("[!.]*", recurse_symlinks=True)
        if path.is_file()
    }
    prefixes = tuple(f"{name}/" for name in directory_names)
    pending_names = [name for name in available_paths if name.startswith(prefixes) and name.endswith(".jinja")]
    template_paths: dict[str, Path] = {}
    while pending_names:
        name = pending_names.pop()
        if name in template_paths or name not in available_paths:
            continue
        path = template_paths[name] = available_paths[name]
        for reference in list_references(path, path.read_bytes()):
            if reference is None:  # The name is computed while rendering, so any file may be loaded.
                return dict(sorted(available_paths.items()))
            pending_names.append(PurePosixPath(reference.lstrip("/")).as_posix())
    return dict(sorted(template_paths.items()))


@cache
def list_references(path: Path, source: bytes) -> list[str | None]:
    """List the template names that `source`, the content of `path`, includes, imports or extends.

    A name that is computed while rendering is listed as None.
    """
    try:
        return list(meta.find_referenced_templates(Environment().parse(source.decode())))
    except TemplateSyntaxError as error:
        raise DeadpanError(f"{path}, line {error.lineno}: {error.message}") from None
    except UnicodeDecodeError:
        raise DeadpanError(f"{path} is not valid UTF-8. Save it as UTF-8.") from None


def check_text_is_in_blocks(path: Path) -> None:
    """Raise `DeadpanError` if the prompt in `path` has text outside its blocks, because that text is never sent."""
    statements = Environment().parse(path.read_text(encoding="utf-8-sig")).body
    if not any(isinstance(statement, nodes.Block) and statement.name == "system" for statement in statements):
        return  # The file is included by another template.
    outputs = [node for statement in statements if isinstance(statement, nodes.Output) for node in statement.nodes]
    for node in outputs:
        if not isinstance(node, nodes.TemplateData) or node.data.strip():
            raise DeadpanError(
                f"{path}, near line {node.lineno}: text outside the system and user blocks is never sent. "
                "Move it into a block, or make it a comment: {# ... #}"
            )


def check_overrides(directory_names: Iterable[str], override_directory: Path, base_directory: Path) -> None:
    """Raise `DeadpanError` unless the files in `override_directory` take effect, so that a typo is not ignored.

    Args:
        directory_names: The prompt directories of the method.
        override_directory: The directory that the method's `prompts` setting names.
        base_directory: The workspace's prompts.
    """
    override_paths = sorted(override_directory.rglob("[!.]*.jinja"))
    referenced_names = {name for path in override_paths for name in list_references(path, path.read_bytes())}
    for path in override_paths:
        name = path.relative_to(override_directory)
        untranslated_name = Path(name.parts[0], name.name)
        replaces_prompt = (base_directory / name).exists() or (base_directory / untranslated_name).exists()
        may_be_included = name.as_posix() in referenced_names or None in referenced_names
        if not (replaces_prompt or may_be_included):
            raise DeadpanError(f"{path} overrides nothing: {base_directory / name} does not exist. Correct its path.")
    used_paths = find_templates(directory_names, (override_directory, base_directory)).values()
    if not set(used_paths).intersection(override_paths):
        raise DeadpanError(
            f"The `prompts` directory {override_directory} has no file that this method loads. Copy the files to "
            f"change from {base_directory} and keep their subdirectories. In a fusion, set `prompts` on a member."
        )
