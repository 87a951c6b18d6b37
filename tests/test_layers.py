"""The shape of the source: imports run one way, and a type's name has one meaning."""

import ast
import re
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(path.read_bytes())
    for package in ("pta", "smc", "synthesis")
    for path in (ROOT / package).rglob("*.py")
}


def imported(module):
    """Every module that this one names: also inside a function, and also only for its types."""
    for node in ast.walk(SOURCES[module]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            inner = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in SOURCES else node.module for name in inner)


def importers(*libraries):
    return {module for module in SOURCES if any(name.split(".")[0] in libraries for name in imported(module))}


def test_imports_run_one_way():
    assert not {module for module in importers("smc", "synthesis") if module.startswith("pta")}
    assert not {module for module in importers("synthesis") if module.startswith("smc")}


@pytest.mark.parametrize("depth", [2, 9], ids=["folders", "modules"])
def test_imports_form_no_circle(depth):
    graph = defaultdict(set)
    for module in SOURCES:
        for name in set(imported(module)) & SOURCES.keys():
            source, target = (".".join(each.split(".")[:depth]) for each in (module, name))
            graph[source] |= {target} - {source}
    assert len(list(TopologicalSorter(graph).static_order())) > 20  # a circle raises, and is named


def test_no_two_types_share_a_name():
    homes = defaultdict(list)
    for module, tree in SOURCES.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(module)
            elif isinstance(node, ast.Assign) and re.fullmatch(r"_?[A-Z][a-z]\w*", ast.unparse(node.targets[0])):
                homes[node.targets[0].id].append(module)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}


def test_one_package_knows_the_polyhedra_library():
    found = importers("ppl")
    assert found and all(module.startswith("pta.geometry.polyhedra") for module in found)


@pytest.mark.parametrize("module", [f"synthesis.commands.{name}" for name in ("smc", "imitate", "cartography")])
def test_commands_start_without_the_heavy_libraries(module):
    program = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"matplotlib", "scipy", "distributed"} & set(loaded)
    assert module.endswith("smc") or not {"numpy", "llvmlite", "islpy"} & set(loaded)
