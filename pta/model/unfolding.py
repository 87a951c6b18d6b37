"""The locations that a PRISM module keeps in a variable, written out so that analyses of its text can follow them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from pta.model import Automaton, Branch, Location, Model
from pta.model.clock_usage import conditions_of, updates_of
from pta.model.evaluation import is_timed
from pta.model.expressions import (
    COMPARISONS,
    FALSE,
    Assign,
    Constant,
    Expression,
    Operation,
    Variable,
    constant,
)
from pta.model.operations import operation
from pta.model.steps import written_variables

_MOST_PLACES = 64


class UnfoldedAutomaton(NamedTuple):
    """It can do all that the real automaton can. If `variable` is set, its value less `low` is the location."""

    automaton: Automaton
    variable: int | None = None
    low: int = 0


def _tested(location: Location) -> Iterator[int]:
    """A variable for each time that one is compared with a constant."""
    for node in (node for condition in conditions_of(location) for node in condition.walk()):
        match node:
            case Operation(operands=(Variable(index=index, kind="int", local=False), Constant())):
                if node.operator in COMPARISONS:
                    yield index


def _given(node: Expression, variable: Variable, value: int) -> Expression:
    """Simplified for one value of a variable. Bounds on clocks stay as they are."""
    if node == variable:
        return constant(value)
    if not isinstance(node, Operation) or (node.operator in COMPARISONS and is_timed(node)):
        return node
    return operation(node.operator, [_given(operand, variable, value) for operand in node.operands], node.place)


def _next_values(branch: Branch, variable: Variable, value: int, values: range) -> Iterable[int]:
    writes = [update for update in branch.updates if variable.index in written_variables([update])]
    if not writes:
        return [value]
    if len(writes) == 1 and isinstance(write := writes[0], Assign) and write.targets.count(variable) == 1:
        new = _given(write.values[write.targets.index(variable)], variable, value)
        if isinstance(new, Constant):
            return [other for other in values if other == new.value]
    return values


def _place(location: Location, variable: Variable, value: int, values: range) -> Location:
    edges = []
    for edge in location.edges:
        if (guard := _given(edge.guard, variable, value)) != FALSE:
            branches = [
                Branch(new - values.start, branch.updates)
                for branch in edge.branches
                for new in _next_values(branch, variable, value, values)
            ]
            edges.append(replace(edge, guard=guard, branches=tuple(branches)))
    return replace(location, edges=tuple(edges), invariant=_given(location.invariant, variable, value))


def outlines(model: Model) -> list[UnfoldedAutomaton]:
    """An automaton with one location is unfolded along the small variable of its own that it tests most often."""
    found = [UnfoldedAutomaton(automaton) for automaton in model.automata]
    ranges = {index: each.range for index, each in enumerate(model.variables) if each.range}
    if not ranges:
        return found
    writes = [written_variables(u for at in each.locations for u in updates_of(at)) for each in model.automata]
    writers = Counter(index for written in writes for index in written)
    for number, automaton in enumerate(model.automata):
        location, *others = automaton.locations
        if others or not any(map(is_timed, conditions_of(location))):
            continue
        own = {index for index in writes[number] & ranges.keys() if writers[index] == 1}
        small = {index for index in own if ranges[index][1] - ranges[index][0] < _MOST_PLACES}
        for index, _ in Counter(index for index in _tested(location) if index in small).most_common(1):
            values = range(ranges[index][0], ranges[index][1] + 1)
            places = tuple(_place(location, Variable(index, "int"), value, values) for value in values)
            found[number] = UnfoldedAutomaton(replace(automaton, locations=places), index, values.start)
    return found
