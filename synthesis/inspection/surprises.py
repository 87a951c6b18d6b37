"""What is legal in a model, but seldom meant."""

from collections.abc import Iterator
from typing import NamedTuple

from pta.errors import Place
from pta.geometry.polyhedra import find_point
from pta.linear import Constraint, Piece, axis_bound
from pta.model import Model
from pta.model.expressions import Clock, Expression, Parameter, Variable
from pta.model.usage import initial_piece, mentioned


class Surprise(NamedTuple):
    kind: str
    message: str
    place: Place | None = None

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place else self.message


def surprises(model: Model) -> Iterator[Surprise]:
    if model.kind == "timed":
        yield from _in_initial_constraint(model)
    yield from _unused_actions(model)
    yield from _unreachable_locations(model)
    yield from _unread_names(model)


def _in_initial_constraint(model: Model) -> Iterator[Surprise]:
    count, place = len(model.parameters), model.initial_place
    dimension = count + len(model.clocks)
    stated = initial_piece(model)
    if stated is None or find_point(dimension, stated) is None:
        yield Surprise("no-initial-state", "the initial constraint cannot be satisfied, so the model has no run", place)
        return
    start = stated
    for automaton in model.automata:
        first = automaton.locations[automaton.initial]
        invariant = initial_piece(model, first.invariant)
        if invariant is None or (invariant and find_point(dimension, start + invariant) is None):
            message = f"'{automaton.name}' starts in '{first.name}', whose invariant cannot hold then"
            yield Surprise("no-initial-state", message + ", so the model has no run", first.place)
            break
        start += invariant
    for axis, name in enumerate(model.clocks, count):
        if _is_free(stated, axis, count, dimension):
            message = f"the initial constraint leaves the clock '{name}' free to start at several values"
            yield Surprise("free-clock", f"{message}; add {name} = 0 to start it at 0", place)
    for axis, name in enumerate(model.parameters):
        if find_point(dimension, (*stated, axis_bound(dimension, axis, ">=", 0).negated())) is not None:
            advice = f"add {name} >= 0 to the initial constraint" if place else "only a point or a box can forbid it"
            message = f"the parameter '{name}' may be negative; {advice}"
            yield Surprise("negative-parameter", message, place)


def _is_free(piece: Piece, axis: int, parameters: int, dimension: int) -> bool:
    """Do two initial states agree on the parameters, and differ on this clock?"""
    clocks = dimension - parameters
    for part in piece:
        if part.relation == "=" and part.coefficients[axis] and part.coefficients[parameters:].count(0) == clocks - 1:
            return False
    padding = (0,) * clocks
    first = [part._replace(coefficients=part.coefficients + padding) for part in piece]
    second = [
        part._replace(coefficients=part.coefficients[:parameters] + padding + part.coefficients[parameters:])
        for part in piece
    ]
    apart = Constraint(tuple((i == axis) - (i == axis + clocks) for i in range(dimension + clocks)), 0, ">")
    return find_point(dimension + clocks, [*first, *second, apart]) is not None


def _unused_actions(model: Model) -> Iterator[Surprise]:
    used = [{edge.action for location in each.locations for edge in location.edges} for each in model.automata]
    for automaton, own in zip(model.automata, used, strict=True):
        for action in automaton.alphabet:
            if action not in own:
                message = f"'{automaton.name}' declares the action '{action}' and never uses it"
                blocked = [f"'{other.name}'" for other, its in zip(model.automata, used, strict=True) if action in its]
                if blocked:
                    message += f", so {', '.join(blocked)} can never take it"
                yield Surprise("unused-action", message, automaton.locations[0].place)


def _unreachable_locations(model: Model) -> Iterator[Surprise]:
    for automaton in model.automata:
        reached, pending = {automaton.initial}, [automaton.initial]
        while pending:
            targets = {branch.target for edge in automaton.locations[pending.pop()].edges for branch in edge.branches}
            pending += targets - reached
            reached |= targets
        for index, location in enumerate(automaton.locations):
            if index not in reached:
                message = f"no path of edges leads to the location '{location.name}' of '{automaton.name}'"
                yield Surprise("unreachable-location", message, location.place)


def _unread_names(model: Model) -> Iterator[Surprise]:
    """An array counts as read if one of its cells is."""
    read = mentioned(model)
    declared: list[tuple[str, str, Expression, Place | None]] = [
        *(("parameter", name, Parameter(index), None) for index, name in enumerate(model.parameters)),
        *(("clock", name, Clock(index), None) for index, name in enumerate(model.clocks)),
        *(("variable", v.name.partition("[")[0], Variable(i, v.type), v.place) for i, v in enumerate(model.variables)),
    ]
    settled = {name for _, name, node, _ in declared if node in read}
    for kind, name, _, place in declared:
        if name not in settled:
            settled.add(name)
            yield Surprise(f"unused-{kind}", f"no automaton reads the {kind} '{name}'", place)
