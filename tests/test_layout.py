"""What import-linter does not hold: no cycles between modules, and one mark for private ones."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[1]
PUBLIC = ("regimes", "classifiers", "strategies")
MODULES = {
    ".".join(path.relative_to(PROJECT).with_suffix("").parts): path
    for package in (*PUBLIC, "_regimes_base")
    for path in (PROJECT / package).rglob("*.py")
}


def imported_by(module):
    """Also inside functions, and for type checking alone."""
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            yield from {source, *(f"{source}.{name.name}" for name in node.names)} & MODULES.keys()


@pytest.mark.slow
def test_no_module_imports_itself_by_way_of_others():
    order = TopologicalSorter({module: set(imported_by(module)) for module in MODULES})
    assert len(list(order.static_order())) == len(MODULES)


def test_every_module_is_private_but_two():
    public = [name for name in MODULES if name.startswith(PUBLIC) and "._" not in name]
    assert sorted(public) == ["regimes.returns", "regimes.volatility"]


def test_each_class_has_a_name_of_its_own():
    sources = (path.read_text(encoding="utf-8") for path in MODULES.values())
    names = Counter(name for text in sources for name in re.findall(r"^class (\w+)", text, re.M))
    assert [name for name, count in names.items() if count > 1] == []
