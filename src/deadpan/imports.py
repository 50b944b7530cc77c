"""Find the source files that a module imports, without running it."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from deadpan.workspace import PACKAGE_DIRECTORY

PUBLIC_API_PATH = PACKAGE_DIRECTORY / "__init__.py"
TYPING_GUARDS = ("TYPE_CHECKING", "typing.TYPE_CHECKING")


def find_source_files(start_path: Path, excluded_directories: Sequence[Path] = ()) -> set[Path]:
    """Return `start_path` and every file that it imports, directly or indirectly.

    Imports are followed into deadpan and into the importing file's own top-level package. Imports inside functions
    count, and imports under `if TYPE_CHECKING:` do not.

    Args:
        start_path: A Python source file.
        excluded_directories: Absolute paths of packages whose files are neither returned nor followed.
    """
    visited_paths: set[Path] = set()
    pending_paths = [start_path.absolute()]
    while pending_paths:
        path = pending_paths.pop()
        if path in visited_paths or any(path.is_relative_to(directory) for directory in excluded_directories):
            continue
        visited_paths.add(path)
        pending_paths += list_direct_imports(path, path.read_bytes())
    return visited_paths


@cache
def list_direct_imports(path: Path, source: bytes) -> list[Path]:
    """List the files that the import statements in `source`, the content of `path`, execute."""
    imported_paths = []
    for statement in iterate_imports(ast.parse(source, path)):
        if isinstance(statement, ast.Import):
            modules = [alias.name for alias in statement.names]
        else:
            modules = [f"{statement.module or ''}.{alias.name}".lstrip(".") for alias in statement.names]
        for module in modules:
            if isinstance(statement, ast.ImportFrom) and statement.level:
                imported_paths += list_module_files(path.parents[statement.level - 1], module)
            else:
                imported_paths += resolve_absolute_import(module, path)
    return imported_paths


def iterate_imports(node: ast.AST) -> Iterator[ast.Import | ast.ImportFrom]:
    """Yield the import statements under `node` that can run."""
    children: Iterable[ast.AST] = ast.iter_child_nodes(node)
    if isinstance(node, ast.If) and ast.unparse(node.test) in TYPING_GUARDS:
        children = node.orelse
    for child in children:
        if isinstance(child, ast.Import | ast.ImportFrom):
            yield child
        elif not isinstance(child, ast.expr):
            yield from iterate_imports(child)


def resolve_absolute_import(module: str, importer_path: Path) -> list[Path]:
    """List the files of `module` if it belongs to deadpan or to the top-level package of `importer_path`."""
    package, _, submodule = module.partition(".")
    if package == "deadpan":
        # The package's own __init__.py is skipped: it refers to the whole public API, but imports it lazily.
        return list_module_files(PACKAGE_DIRECTORY, read_public_exports().get(submodule, submodule))
    for directory in importer_path.parents:
        if not (directory / "__init__.py").is_file():
            break
        if directory.name == package:
            return list_module_files(directory.parent, module)
    return []


def list_module_files(base_directory: Path, dotted_name: str) -> list[Path]:
    """List the module and package files along `dotted_name`, whose last part may be an attribute."""
    candidates = []
    path = base_directory
    for part in filter(None, dotted_name.split(".")):
        path /= part
        candidates += [path / "__init__.py", path.with_suffix(".py")]
    return [candidate for candidate in candidates if candidate.is_file()]


@cache
def read_public_exports() -> dict[str, str]:
    """Map each name that `deadpan` exports to its defining module, relative to the package."""
    return {
        alias.name: node.module.removeprefix("deadpan.")
        for node in ast.walk(ast.parse(PUBLIC_API_PATH.read_bytes()))
        if isinstance(node, ast.ImportFrom) and node.module and node.module.startswith("deadpan.")
        for alias in node.names
    }
