"""Bounds on the values that variables and clocks really take, which are often far tighter than the declared ones."""

import functools
from collections.abc import Mapping

from pta.errors import InputError
from pta.model import Model
from pta.model.clock_usage import rate_range, updates_of
from pta.model.evaluation import assignments
from pta.model.expressions import Assign, Clock, Expression, Variable, constant
from pta.model.ranges import UNBOUNDED, Range, Ranges, hull, product
from pta.model.semantics import Network
from pta.model.steps import write_set
from pta.model.usage import initial_piece

_ROUNDS = 4  # after which a range that still grows is given up
_MOST_STATES = 2000


def reachable_ranges(model: Model, given: Mapping[Expression, Range], horizon: float) -> dict[Expression, Range]:
    """Of each variable, and of each clock up to the time `horizon`. `given` has the ranges of the parameters."""
    locations = [location for automaton in model.automata for location in automaton.locations]
    writes, found = _writes(model), _explored(model) or assigned_ranges(model, given)
    ranges, count = Ranges(model.variables, {**given, **found}), len(model.parameters)
    equalities = (part for part in initial_piece(model) or () if part.relation == "=" and not part.constant)
    axes = ([axis for axis, factor in enumerate(part.coefficients) if factor] for part in equalities)
    at_zero = {used[0] - count for used in axes if len(used) == 1}
    for clock in map(Clock, range(len(model.clocks))):
        stated = (rate for location in locations for index, rate in location.flows if index == clock.index)
        rates = [rate_range(rate, ranges) for rate in stated]
        starts = [(0, 0) if clock.index in at_zero else UNBOUNDED, *(ranges(v) for to, v in writes if to == clock)]
        (low, high), (fall, rise) = hull(starts), product(hull([(1, 1), *rates]), (0, horizon))
        found[clock] = low + fall, high + rise
    return found


def _writes(model: Model) -> list[tuple[Expression, Expression]]:
    """Each variable or clock, with each value that is assigned to it."""
    locations = (location for automaton in model.automata for location in automaton.locations)
    return [
        (written, value)
        for assignment in assignments(update for location in locations for update in updates_of(location))
        for target, value in zip(assignment.targets, assignment.values, strict=True)
        for written in write_set([Assign((target,), (constant(0),))])
    ]


def assigned_ranges(model: Model, given: Mapping[Expression, Range]) -> dict[Expression, Range]:
    """From the text alone: a variable holds its first value, or one that some assignment can give it."""
    variables = [Variable(index, each.type) for index, each in enumerate(model.variables)]
    declared = Ranges(model.variables)
    if model.initial_states is not None or not model.automata:
        return {}
    found: dict[Expression, Range] = {
        each: declared(constant(model.variables[each.index].initial)) for each in variables
    }
    writes = [(written, value) for written, value in _writes(model) if isinstance(written, Variable)]
    rounds, growing = 0, True
    while growing:
        ranges, rounds, growing = Ranges(model.variables, {**given, **found}), rounds + 1, False
        for variable, value in writes:
            (low, high), (least, most), (new_low, new_high) = found[variable], declared(variable), ranges(value)
            if max(new_low, least) < low:
                low, growing = least if rounds > _ROUNDS else max(new_low, least), True
            if min(new_high, most) > high:
                high, growing = most if rounds > _ROUNDS else min(new_high, most), True
            found[variable] = low, high
    return found


def _explored(model: Model) -> dict[Expression, Range]:
    """From the discrete states, whatever the clocks say. Nothing if they are too many."""
    columns = zip(model.variables, zip(*_valuations(model), strict=True), strict=False)
    return {Variable(n, each.type): (float(min(seen)), float(max(seen))) for n, (each, seen) in enumerate(columns)}


@functools.lru_cache(maxsize=8)
def _valuations(model: Model) -> list[tuple[float, ...]]:
    try:
        states = [Network(model).initial]
        seen = set(states)
        for state in states:
            steps = (step for move in state.moves for step in move.steps)
            new = {step.target: None for step in steps if step.target not in seen}
            states += new
            seen.update(new)
            if len(states) > _MOST_STATES:
                return []
        return [tuple(map(float, state.values)) for state in states]
    except (InputError, OverflowError):  # the model is beyond exact analysis
        return []
