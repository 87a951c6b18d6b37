"""The automata of a model as a Graphviz graph."""

import os
from collections.abc import Iterator
from pathlib import Path

from pta.model import ONE, Automaton, Location, Model, RateInterval
from pta.model.expressions import TRUE, Expression
from pta.model.printing import expression_text, statement_texts
from pta.runtime.graphviz import quoted, write_graph

_ROLES = {"send": "!", "receive": "?", None: ""}
_WIDEST_LINE = 100


def draw_automata(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a `.dot` file, and the picture too if `path` names one."""
    write_graph(automata_dot(model), Path(path))


def automata_dot(model: Model) -> str:
    """One frame for each automaton. Accepting locations have a double border, and urgent ones are shaded."""
    lines = [
        "digraph automata {",
        '  graph [fontname="Helvetica"]; edge [fontname="Helvetica", fontsize=10];',
        '  node [fontname="Helvetica", shape=box, style=rounded];',
    ]
    for number, automaton in enumerate(model.automata):
        lines += [f"  subgraph cluster_{number} {{", f"    label={quoted(automaton.name)};"]
        lines += (f"    {line};" for line in _automaton(automaton, f"a{number}", model))
        lines.append("  }")
    return "\n".join([*lines, "}", ""])


def _automaton(automaton: Automaton, prefix: str, model: Model) -> Iterator[str]:
    yield f"{prefix} [shape=none, label={quoted()}, width=0, height=0]"
    yield f"{prefix} -> {prefix}_{automaton.initial}"
    for index, location in enumerate(automaton.locations):
        node = f"{prefix}_{index}"
        style = ", peripheries=2" * location.accepting + ', style="rounded,filled"' * location.urgent
        yield f"{node} [label={_label(_location_lines(location, model))}{style}]"
        for position, edge in enumerate(location.edges):
            head = [f"[{edge.action}{_ROLES[edge.role]}]"] if edge.action else []
            head += [expression_text(edge.guard, model)] if edge.guard != TRUE else []
            source, style = node, ""
            if len(edge.branches) > 1:
                source, style = f"{node}_{position}", ", style=dashed"
                yield f"{source} [shape=point]"
                yield f"{node} -> {source} [label={_label(head)}, arrowhead=none]"
                head = []
            for branch in edge.branches:
                weight = [expression_text(branch.weight, model) + ":"] if branch.weight != ONE else []
                label = _label([*head, *weight, *statement_texts(branch.updates, model)])
                yield f"{source} -> {prefix}_{branch.target} [label={label}{style}]"


def _location_lines(location: Location, model: Model) -> list[str]:
    lines = [location.name + (" (committed)" if location.committed else " (urgent)" * location.urgent)]
    lines += [expression_text(location.invariant, model)] if location.invariant != TRUE else []
    rates = ((clock, expression_text(r, model) if isinstance(r, Expression) else r) for clock, r in location.flows)
    lines += (
        [
            ", ".join(
                f"{model.clocks[clock]}' {'in' if isinstance(rate, RateInterval) else '='} {rate}"
                for clock, rate in rates
            )
        ]
        if location.flows
        else []
    )
    return lines + ([f"delay {expression_text(location.delay, model)}"] if location.delay else [])


def _label(lines: list[str]) -> str:
    return quoted(*(f" {line[: _WIDEST_LINE - 3]}... " if len(line) > _WIDEST_LINE else f" {line} " for line in lines))
