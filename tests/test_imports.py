"""The discovery of the source files that a module imports."""

import pytest

from deadpan.imports import find_source_files
from deadpan.workspace import PACKAGE_DIRECTORY


@pytest.fixture
def package(tmp_path):
    (tmp_path / "package/nested").mkdir(parents=True)
    for name in ("__init__", "helper", "nested/__init__"):
        (tmp_path / f"package/{name}.py").touch()
    return tmp_path / "package"


@pytest.mark.parametrize(
    ("source", "is_imported"),
    [
        ("import package.helper", True),
        ("import os, package.helper as alias", True),
        ("from package import helper", True),
        ("from package.helper import name", True),
        ("from .. import helper", True),
        ("from ..helper import *", True),
        ("def function():\n    try:\n        pass\n    except OSError:\n        from .. import helper", True),
        ("if TYPE_CHECKING:\n    pass\nelse:\n    import package.helper", True),
        ("if not TYPE_CHECKING:\n    import package.helper", True),
        ("if TYPE_CHECKING:\n    import package.helper", False),
        ("'''\nfrom package import helper\n'''", False),
        ("import helper", False),
    ],
)
def test_import_forms(package, source, is_imported):
    (package / "nested/start.py").write_text(source)

    assert (package / "helper.py" in find_source_files(package / "nested/start.py")) == is_imported


def test_public_name_leads_to_its_own_module_only(package):
    (package / "start.py").write_text("from deadpan import Failure")

    assert find_source_files(package / "start.py") == {package / "start.py", PACKAGE_DIRECTORY / "errors.py"}


def test_import_cycle_terminates(package):
    (package / "start.py").write_text("from . import helper")
    (package / "helper.py").write_text("from . import start")

    assert find_source_files(package / "start.py") == {package / "start.py", package / "helper.py"}
