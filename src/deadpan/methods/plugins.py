"""Load users' methods from a workspace's methods/ directory and from the `deadpan.methods` entry point group."""

import sys
import traceback
from functools import cache
from hashlib import sha256
from importlib import import_module, invalidate_caches
from importlib.machinery import ModuleSpec
from importlib.metadata import EntryPoints, entry_points
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType

from deadpan.errors import DeadpanError
from deadpan.methods.base import Method
from deadpan.workspace import find_workspace_root

ENTRY_POINT_GROUP = "deadpan.methods"


def find_workspace_methods() -> dict[str, Path]:
    """Map each method name to its file in the current workspace. Names that start with `_` are helper modules."""
    root = find_workspace_root()
    if root is None:
        return {}
    return {path.stem: path for path in sorted(root.glob("methods/[A-Za-z]*.py"))}


@cache
def find_entry_points() -> EntryPoints:
    """Return the entry points through which installed packages register methods."""
    return entry_points(group=ENTRY_POINT_GROUP)


def load_workspace_method(path: Path) -> type[Method]:
    """Import the file at `path` and return the `Method` subclass that it defines, ignoring its own base classes."""
    module = import_workspace_module(path)
    defined_classes = {
        value
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, Method) and value.__module__ == module.__name__
    }
    base_classes = {base for method_class in defined_classes for base in method_class.__mro__[1:]}
    leaf_classes = defined_classes - base_classes
    if len(leaf_classes) != 1:
        raise DeadpanError(
            f"Expected {path} to define one subclass of deadpan.Method, found {len(leaf_classes)}. "
            "Give each method its own file, and start the name of a helper module with an underscore."
        )
    return leaf_classes.pop()


def import_workspace_module(path: Path) -> ModuleType:
    """Import `path` from a package that is private to its directory, so that `sys.path` stays unchanged."""
    package_name = f"deadpan_workspace_{sha256(bytes(path.parent)).hexdigest()[:12]}"
    if package_name not in sys.modules:
        package_spec = ModuleSpec(package_name, loader=None)
        package_spec.submodule_search_locations = [str(path.parent)]
        sys.modules[package_name] = module_from_spec(package_spec)
    invalidate_caches()
    try:
        return import_module(f"{package_name}.{path.stem}")
    except Exception as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        location = f"{path}, line {frames[-1].lineno}" if frames else path
        raise DeadpanError(f"Cannot import {location}: {type(error).__name__}: {error}") from error


def load_installed_method(name: str) -> type[Method]:
    """Return the `Method` subclass that an installed package registers as `name`."""
    entry_point = find_entry_points()[name]
    description = f"the {ENTRY_POINT_GROUP} entry point `{name} = {entry_point.value}`"
    try:
        method_class = entry_point.load()
    except (ImportError, AttributeError) as error:
        raise DeadpanError(f"Cannot load {description}: {error}") from error
    if not (isinstance(method_class, type) and issubclass(method_class, Method)):
        raise DeadpanError(f"Expected {description} to name a subclass of deadpan.Method.")
    return method_class
