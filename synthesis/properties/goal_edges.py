"""A goal that reads clocks, as the guard of an observer's edge. It is then a location like any other."""

from dataclasses import replace

from pta.model import Automaton, Branch, Declaration, Edge, Location, Model
from pta.model.expressions import Assign, Call, Clock, Expression, InLocation, Operation, Select, Variable, constant
from pta.model.operations import operation
from synthesis.properties.observers import OBSERVER


def _with_variables(node: Expression, flags: dict[InLocation, Variable], first: int) -> Expression:
    """A guard cannot read a location, so each one that the goal mentions gets a variable."""
    if isinstance(node, InLocation):
        return flags.setdefault(node, Variable(first + len(flags), "bool"))
    parts = tuple(_with_variables(child, flags, first) for child in node.children)
    if isinstance(node, Operation):
        return replace(node, operands=parts)
    if isinstance(node, Select):
        return replace(node, options=parts[:-1], index=parts[-1])
    return replace(node, arguments=parts) if isinstance(node, Call) else node


def _flagging(automaton: Automaton, flags: dict[int, Variable]) -> Automaton:
    def branch(source: int, old: Branch) -> Branch:
        changed = [at for at in (source, old.target) if at in flags and source != old.target]
        writes = (Assign((flags[at],), (constant(at == old.target),)) for at in changed)
        return replace(old, updates=(*old.updates, *writes))

    def location(source: int, old: Location) -> Location:
        edges = (replace(edge, branches=tuple(branch(source, each) for each in edge.branches)) for edge in old.edges)
        return replace(old, edges=tuple(edges))

    return replace(automaton, locations=tuple(map(location, range(len(automaton.locations)), automaton.locations)))


def with_goal_edge(model: Model, goal: Expression, in_time: Expression) -> tuple[Model, Expression]:
    """The model with the observer, and where that is once the goal has held.

    The clock after the model's last shows the time since the start. Time stops where `in_time` would fail.
    """
    flags: dict[InLocation, Variable] = {}
    guard = _with_variables(goal, flags, len(model.variables))
    automata = (
        _flagging(automaton, own)
        if (own := {at.location: flags[at] for at in flags if at.automaton == n})
        else automaton
        for n, automaton in enumerate(model.automata)
    )
    added = (Declaration(OBSERVER, "bool", model.automata[at.automaton].initial == at.location) for at in flags)
    waiting = Location("waiting", (Edge(guard, None, (Branch(1),)),), in_time)
    start = operation("=", [Clock(len(model.clocks)), constant(0)])
    observed = replace(
        model,
        automata=(*automata, Automaton(OBSERVER, (waiting, Location("found")), observer=True)),
        variables=(*model.variables, *added),
        clocks=(*model.clocks, OBSERVER),
        initial_constraint=operation("and", [model.initial_constraint, start]),
    )
    return observed, InLocation(len(model.automata), 1)
