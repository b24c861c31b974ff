"""The package's modules form layers, and its classes have names of their own."""

import ast
import graphlib
from collections import Counter
from pathlib import Path

import pytest

import gemmguard


def package():
    return {file.stem: file.read_text() for file in Path(gemmguard.__file__).parent.glob("*.py")}


def imported_names(source):
    """In full, wherever the statement stands: also in a function, or under TYPE_CHECKING."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = f"gemmguard.{node.module or ''}".rstrip(".") if node.level else node.module
            yield from (f"{origin}.{each.name}" for each in node.names)


def import_cycle(sources):
    """The modules of one cycle, or none."""
    imports = {module: set() for module in sources}
    for module, source in sources.items():
        for name in imported_names(source):
            top, _, rest = name.partition(".")
            inner = rest.partition(".")[0]
            if top == "gemmguard":
                imports[module].add(inner if inner in sources else "__init__")
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as error:
        return set(error.args[1])
    return set()


def test_the_package_has_no_import_cycle():
    assert import_cycle(package()) == set()


@pytest.mark.parametrize(
    "planted",
    [
        "from ._results import Result",
        "from . import _results",
        "from . import Result",
        "import gemmguard._results",
        "from gemmguard._results import Result",
        "def late():\n    from ._results import Result",
        "if TYPE_CHECKING:\n    from ._results import Result",
    ],
)
def test_a_planted_cycle_is_found(planted):
    sources = package()
    sources["_wire"] += planted
    assert "_wire" in import_cycle(sources)


def test_no_name_means_two_classes():
    nodes = [node for source in package().values() for node in ast.walk(ast.parse(source))]
    names = Counter(node.name.lstrip("_") for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
