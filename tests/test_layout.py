"""The shape of the source: no import cycle, and one meaning for each class name."""

import ast
import re
from collections import defaultdict
from pathlib import Path

import grimp
import networkx

ROOT = Path(__file__).parents[1]
PACKAGES = ("gaus_pass", "dialect_adapters", "gaus_hls")


def test_no_modules_import_each_other():
    # This counts imports inside functions, and those under TYPE_CHECKING.
    imports = grimp.build_graph(*PACKAGES, cache_dir=None)
    graph = networkx.DiGraph(
        {name: imports.find_modules_directly_imported_by(name) for name in imports.modules}
    )
    assert graph.has_edge("gaus_pass.support.jit", "gaus_pass.support.compiling")
    groups = networkx.strongly_connected_components(graph)
    assert [sorted(group) for group in groups if len(group) > 1] == []


def test_no_class_name_is_defined_twice():
    files = defaultdict(list)
    for file in (file for package in PACKAGES for file in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ClassDef):
                files[node.name.lstrip("_")].append(str(file.relative_to(ROOT)))
    assert "Problem" in files
    assert {name: found for name, found in files.items() if len(found) > 1} == {}


def test_no_test_imports_the_benchmarks():
    pattern = re.compile(rb"(?m)^\s*(from|import) benchmarks\b")
    files = (ROOT / "tests").rglob("*.py")
    assert [str(file) for file in files if pattern.search(file.read_bytes())] == []
