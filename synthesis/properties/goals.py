"""How far a state is from satisfying a predicate, judged by the automata's graphs alone."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import is_

from pta.components import components
from pta.model import Automaton, Branch, Location, Model
from pta.model.evaluation import Environment, compile_expression
from pta.model.expressions import FALSE, Constant, Expression, InLocation, Operation
from pta.model.steps import StepTable, step_table

# From each automaton's location, or None where any may be assumed. Infinite if the predicate is out of reach.
Distance = Callable[[Sequence[int | None]], float]


def distance_to(model: Model, goals: Sequence[Expression]) -> Distance:
    """The sum of the distances to the goals, which need not all hold at once."""
    each = [_distance(model, goal, True) for goal in goals]
    return lambda locations: sum([distance(locations) for distance in each])


def _distance(model: Model, node: Expression, wanted: bool) -> Distance:
    leaves = [part for part in node.walk() if not isinstance(part, Operation | Constant)]
    automata = {leaf.automaton if isinstance(leaf, InLocation) else None for leaf in leaves}
    if isinstance(node, Constant):
        return lambda _: 0 if node.value == wanted else math.inf
    if len(automata) == 1 and (index := automata.pop()) is not None:
        holds, count = compile_expression(node), len(model.automata[index].locations)
        goals = [here for here in range(count) if holds(Environment([here] * (index + 1))) == wanted]
        table = _edges_to(model.automata[index], goals)
        return lambda locations: 0 if (here := locations[index]) is None else table[here]
    if not isinstance(node, Operation) or node.operator not in ("and", "or", "not"):
        return lambda _: 0
    operands = [_distance(model, operand, wanted != (node.operator == "not")) for operand in node.operands]
    if (node.operator == "and") == wanted:
        return lambda locations: sum([operand(locations) for operand in operands])
    return lambda locations: min([operand(locations) for operand in operands])


def _edges_to(automaton: Automaton, goals: Sequence[int]) -> list[float]:
    sources: list[set[int]] = [set() for _ in automaton.locations]
    for source, location in enumerate(automaton.locations):
        for edge in location.edges:
            for branch in edge.branches:
                sources[branch.target].add(source)
    table = [math.inf] * len(sources)
    pending = deque((goal, 0) for goal in goals)
    while pending:
        here, steps = pending.popleft()
        if table[here] == math.inf:
            table[here] = steps
            pending += ((source, steps + 1) for source in sources[here])
    return table


def without_dead_ends(model: Model, goals: Sequence[Expression], distance: Distance) -> Model:
    """The model, with the locations closed off from which a goal is out of reach. Edges keep their numbers.

    The guards that lead there then no longer keep a clock alive, or bound it.
    """
    automata, table = list(model.automata), step_table(model)
    if table.has_priorities:  # a move into a dead end still blocks others
        return model
    for index in {node.automaton for goal in goals for node in goal.walk() if isinstance(node, InLocation)}:
        automaton, before, after = automata[index], [None] * index, [None] * (len(automata) - index - 1)
        places = range(len(automaton.locations))
        lost = {here for here in places if distance([*before, here, *after]) == math.inf} - {automaton.initial}
        if not lost:
            continue
        edges = (edge for location in automaton.locations for edge in location.edges if edge.branches[1:])
        drawn = {branch.target for edge in edges for branch in edge.branches}  # their invariants bear on other branches
        locations = [
            Location(location.name, invariant=location.invariant if here in drawn else FALSE)
            if here in lost
            else _avoiding(location, lost, table)
            for here, location in enumerate(automaton.locations)
        ]
        automata[index] = replace(automaton, locations=tuple(locations))
    return model if all(map(is_, automata, model.automata)) else replace(model, automata=tuple(automata))


def _avoiding(location: Location, lost: set[int], table: StepTable) -> Location:
    if lost.isdisjoint([branch.target for edge in location.edges for branch in edge.branches]):
        return location
    edges = [
        replace(edge, guard=FALSE)
        if all(branch.target in lost for branch in edge.branches) and not table.restrains(edge)
        else edge
        for edge in location.edges
    ]
    return replace(location, edges=tuple(edges))


def with_branches(automaton: Automaton, changed: Callable[[int, Branch], Branch]) -> Automaton:
    """`changed` is told each branch, and the location that it leaves."""

    def location(source: int, old: Location) -> Location:
        edges = (replace(edge, branches=tuple(changed(source, each) for each in edge.branches)) for edge in old.edges)
        return replace(old, edges=tuple(edges))

    return replace(automaton, locations=tuple(map(location, range(len(automaton.locations)), automaton.locations)))


def stages(automaton: Automaton) -> list[int]:
    """For each location, the most strongly connected components that a path to it can leave behind."""
    onward = [[branch.target for edge in here.edges for branch in edge.branches] for here in automaton.locations]
    table = [0] * len(onward)
    for nodes in reversed(list(components([automaton.initial], onward.__getitem__))):
        stage = max(table[here] for here in nodes)
        for target in {target for here in nodes for target in onward[here]}:
            table[target] = max(table[target], stage + 1)
        for here in nodes:
            table[here] = stage
    return table
