"""Guesses at how near a state is to a rare event. A poor guess costs time, and never makes a bound wrong."""

import functools
from collections.abc import Iterator

from pta.model import Automaton, Branch, Edge
from pta.model.evaluation import assignments, nodes_read
from pta.model.expressions import (
    COMPARISONS,
    ActionTaken,
    Clock,
    Constant,
    Draw,
    Expression,
    InLocation,
    Operation,
    Variable,
    constant,
)
from pta.native.terms import REAL, Term
from smc.monitors.base import Monitor

_OPPOSITES = {"=": "!=", "!=": "=", "<": ">=", "<=": ">", ">=": "<", ">": "<="}
_MOST_CAUSES = 16


class Distances:
    """Emits the distance to a condition: about how many changes of a variable or a location it is away."""

    def __init__(self, monitor: Monitor) -> None:
        self._code, self._compiler, self._dynamics = monitor.code, monitor.compiler, monitor.dynamics

    def to(self, node: Expression, wanted: bool, looks_back: bool) -> Term:
        """With `looks_back`, a flag or a location is as far away as the guard of the nearest edge that sets it."""
        code = self._code
        if isinstance(node, Operation) and node.operator == "not":
            return self.to(node.operands[0], not wanted, looks_back)
        if isinstance(node, Operation) and node.operator in ("and", "or"):
            parts = (self.to(operand, wanted, looks_back) for operand in node.operands)
            return functools.reduce(Term.__add__ if (node.operator == "and") == wanted else code.min, parts)
        if not self._compiler.is_total(node) or any(isinstance(part, Clock | Draw) for part in nodes_read([node])):
            return code.term(0.0)
        causes = list(self._causes(node, wanted))[:_MOST_CAUSES] if looks_back else []
        if causes:
            away = functools.reduce(code.min, (self._to_edge(*cause) for cause in causes)) + 1.0
        elif isinstance(node, InLocation) and wanted:
            away = self._to_location(node.automaton, node.location)
        elif isinstance(node, Operation) and node.operator in COMPARISONS and node.operands[0].type != "bool":
            relation = node.operator if wanted else _OPPOSITES[node.operator]
            left, right = map(self._compiler.real, node.operands)
            away = abs(left - right) + float(relation in ("<", ">", "!="))
        else:
            away = code.term(1.0)
        return code.select(self._compiler.value(node).equals(wanted), 0.0, away)

    def _to_edge(self, automaton: int, location: int, edge: Edge) -> Term:
        return self._to_location(automaton, location) + self.to(edge.guard, True, False)

    def _to_location(self, number: int, location: int) -> Term:
        if not self._dynamics.locations.length:
            return self._code.term(0.0)
        steps = _steps_to(self._dynamics.model.automata[number], location)
        return self._code.table(REAL, steps)[self._dynamics.locations[number]].get()

    def _causes(self, node: Expression, wanted: bool) -> Iterator[tuple[int, int, Edge]]:
        for number, automaton in enumerate(self._dynamics.model.automata):
            for index, location in enumerate(automaton.locations):
                for edge in location.edges:
                    if any(_brings_about(node, wanted, number, edge, branch) for branch in edge.branches):
                        yield number, index, edge


def _brings_about(node: Expression, wanted: bool, automaton: int, edge: Edge, branch: Branch) -> bool:
    written = [pair for each in assignments(branch.updates) for pair in zip(each.targets, each.values, strict=True)]
    match node:
        case InLocation():
            return wanted and (node.automaton, node.location) == (automaton, branch.target)
        case ActionTaken(action):
            return wanted and edge.action == action
        case Variable():
            return (node, constant(wanted)) in written
        case Operation("=" | "!=" as relation, (Variable() as variable, Constant() as value)):
            return wanted == (relation == "=") and (variable, value) in written
    return False


def _steps_to(automaton: Automaton, goal: int) -> list[float]:
    """From each location, along the automaton's own edges. Where there is no way, more than any way takes."""
    steps = [float(len(automaton.locations)) * (index != goal) for index in range(len(automaton.locations))]
    pending = [goal]
    for target in pending:
        for index, location in enumerate(automaton.locations):
            leads = any(branch.target == target for edge in location.edges for branch in edge.branches)
            if leads and steps[index] > steps[target] + 1:
                steps[index] = steps[target] + 1
                pending.append(index)
    return steps
