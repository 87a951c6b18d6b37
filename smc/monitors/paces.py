"""How often an edge can be taken in a given time, where a clock keeps its automaton from coming round too soon."""

import functools
import math
import operator
from collections.abc import Iterator

from pta.model import Automaton, Model
from pta.model.clock_usage import always_reset, updates_of
from pta.model.evaluation import assignments
from pta.model.expressions import Clock, Constant, Expression, Operation, TakesEdge
from pta.model.ranges import Ranges

_ROUNDING = 1e-6  # of a simulated time, with much to spare


def conjuncts(condition: Expression) -> Iterator[Expression]:
    if isinstance(condition, Operation) and condition.operator == "and":
        for operand in condition.operands:
            yield from conjuncts(operand)
    else:
        yield condition


def most_takings(model: Model, taken: TakesEdge, duration: float, ranges: Ranges) -> float:
    """Infinite, unless the edge resets a clock, and every way back to it waits for that clock to reach some value."""
    automaton = model.automata[taken.automaton]
    branches = automaton.locations[taken.location].edges[taken.edge].branches
    reset = functools.reduce(operator.and_, map(always_reset, branches))
    clocks = [Clock(index) for index in range(len(model.clocks)) if reset >> index & 1]
    waits = [_least_wait(automaton, taken, clock, ranges) for clock in clocks if _tells_time(model, clock)]
    period = max(waits, default=0.0)
    return math.floor(duration / period * (1 + _ROUNDING)) + 1 if period > 0 and duration < math.inf else math.inf


def _tells_time(model: Model, clock: Clock) -> bool:
    """Whether it never shows more than the time since it was last set: it has no other rate, and is only set to 0."""
    locations = [location for automaton in model.automata for location in automaton.locations]
    if any(index == clock.index for location in locations for index, _ in location.flows):
        return False
    writes = (
        (target, value)
        for update in assignments([each for location in locations for each in updates_of(location)])
        for target, value in zip(update.targets, update.values, strict=True)
    )
    return all(isinstance(value, Constant) and value.value == 0 for target, value in writes if clock in target.walk())


def _wait_of(guard: Expression, clock: Clock, ranges: Ranges) -> float:
    """A value that the clock must have reached."""
    least = 0.0
    for part in conjuncts(guard):
        match part:
            case Operation(">=" | ">" | "=", (left, right)) | Operation("<=" | "<" | "=", (right, left)) if (
                left == clock
            ):
                least = max(least, ranges(right)[0])
    return least


def _least_wait(automaton: Automaton, taken: TakesEdge, clock: Clock, ranges: Ranges) -> float:
    """Over all ways from the edge round to itself, the least of the longest wait on each. Infinite if there is none."""
    edge = automaton.locations[taken.location].edges[taken.edge]
    waits = {branch.target: _wait_of(edge.guard, clock, ranges) for branch in edge.branches}
    pending = list(waits)
    for location in pending:
        for other in automaton.locations[location].edges:
            wait = max(waits[location], _wait_of(other.guard, clock, ranges))
            for target in (branch.target for branch in other.branches if wait < waits.get(branch.target, math.inf)):
                waits[target] = wait
                pending.append(target)
    return waits.get(taken.location, math.inf)
