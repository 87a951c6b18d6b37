"""What can be told of a model's clocks from its text: where they are live, and whether they are plain."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from fractions import Fraction
from typing import Any, TypeVar

from pta.linear import Number
from pta.model import Automaton, Branch, Location, Model, RateInterval
from pta.model.evaluation import assignments, expressions_read, nodes_read
from pta.model.expressions import COMPARISONS, Assign, Clock, Constant, Expression, Operation, Statement, constant
from pta.model.ranges import Range, Ranges, hull

Fact = TypeVar("Fact", bound=Hashable)


def clocks_in(expressions: Iterable[Expression]) -> set[int]:
    return {node.index for node in nodes_read(expressions) if isinstance(node, Clock)}


def conditions_of(location: Location) -> list[Expression]:
    return [location.invariant, *(edge.guard for edge in location.edges)]


def varying_rates(location: Location) -> list[Expression]:
    return [rate for _, rate in location.flows if isinstance(rate, Expression)]


def updates_of(location: Location) -> list[Statement]:
    return [update for edge in location.edges for branch in edge.branches for update in branch.updates]


def comparisons(conditions: Iterable[Expression]) -> Iterator[Operation]:
    """The comparisons that mention a clock."""
    for node in nodes_read(conditions):
        if isinstance(node, Operation) and node.operator in COMPARISONS and clocks_in([node]):
            yield node


def _always_reset(branch: Branch) -> set[int]:
    targets = (target for update in branch.updates if isinstance(update, Assign) for target in update.targets)
    return {target.index for target in targets if isinstance(target, Clock)}


def carry_back(
    automaton: Automaton,
    own: Callable[[Location], Iterable[tuple[int, Fact]]],
    keep: Callable[[set[tuple[int, Fact]]], set[tuple[int, Fact]]] = set,
) -> list[set[tuple[int, Fact]]]:
    """Propagate facts about clocks backwards along the edges, until the clock is reset.

    `own` gives a location's own (clock, fact) pairs. The result has, for each location, the pairs of all locations that
    it can reach without resetting that clock. `keep` may leave out the facts that others imply.
    """
    facts = [keep(set(own(location))) for location in automaton.locations]
    incoming: list[list[tuple[int, set[int]]]] = [[] for _ in facts]
    for source, location in enumerate(automaton.locations):
        for edge in location.edges:
            for branch in edge.branches:
                if branch.target != source:
                    incoming[branch.target].append((source, _always_reset(branch)))
    pending = dict.fromkeys(range(len(facts)))
    while pending:
        target, _ = pending.popitem()  # the last first, so that one pass does for a chain
        for source, reset in incoming[target]:
            new = {fact for fact in facts[target] - facts[source] if fact[0] not in reset}
            if new and (joint := keep(facts[source] | new)) != facts[source]:
                facts[source], pending[source] = joint, None
    return facts


def live_clocks(automaton: Automaton) -> list[int]:
    """For each location, a bit for each clock that the automaton may read before it resets it."""

    def read(location: Location) -> Iterator[tuple[int, None]]:
        expressions = [*conditions_of(location), *expressions_read(updates_of(location))]
        return ((clock, None) for clock in clocks_in(expressions))

    return [sum(1 << clock for clock, _ in facts) for facts in carry_back(automaton, read)]


def _clock_factors(node: Expression) -> Counter[int] | None:
    """The factor of each clock in a linear expression; None if the variables have a say in it."""
    if not clocks_in([node]):
        return Counter()
    if isinstance(node, Clock):
        return Counter({node.index: 1})
    if not isinstance(node, Operation):
        return None
    numbers = [operand.value for operand in node.operands if isinstance(operand, Constant)]
    scales: list[Any]
    if node.operator in ("+", "-", "negate", *COMPARISONS):
        scales = [1] * len(node.operands) if node.operator == "+" else [1, -1][-len(node.operands) :]
    elif node.operator in ("*", "/") and len(numbers) == len(node.operands) - 1 and all(numbers):
        scales = [Fraction(math.prod(numbers)) ** (1 if node.operator == "*" else -1)] * len(node.operands)
    else:
        return None
    total: Counter[int] = Counter()
    for scale, operand in zip(scales, node.operands, strict=True):
        if (factors := _clock_factors(operand)) is None:
            return None
        total.update({clock: scale * factor for clock, factor in factors.items()})
    return total


def may_hold_back(guard: Expression, flows: bool, wanted: bool = True) -> bool:
    """Whether waiting may turn the guard from false to true. With `flows`, clocks may run at any rate."""
    if not clocks_in([guard]):
        return False
    if flows or not isinstance(guard, Operation):
        return True
    if guard.operator not in COMPARISONS:
        return any(may_hold_back(each, flows, wanted != (guard.operator == "not")) for each in guard.operands)
    if (factors := _clock_factors(guard)) is None:
        return True
    slope = factors.total()
    if not slope or (guard.operator not in ("=", "!=") and ((slope > 0) == (">" in guard.operator)) != wanted):
        return False
    # A clock is never negative, so a bound of zero holds nothing back.
    bounds = [each for each in guard.operands if not isinstance(each, Clock)]
    return not (len(bounds) == 1 and isinstance(bounds[0], Constant) and bounds[0].value <= 0)


def compares_in_pairs(model: Model) -> bool:
    """Whether every constraint bounds one clock, or the difference of two."""
    locations = (location for automaton in model.automata for location in automaton.locations)
    for comparison in comparisons([model.initial_constraint, *(c for at in locations for c in conditions_of(at))]):
        if len(clocks_in([comparison])) > 1:
            factors = _clock_factors(comparison)
            if factors is None or len(factors) > 2 or factors.total():
                return False
    return True


def rate_range(rate: Number | Expression | RateInterval, ranges: Ranges) -> Range:
    if isinstance(rate, RateInterval):
        return hull([ranges(constant(end)) for end in rate])
    return ranges(rate if isinstance(rate, Expression) else constant(rate))


def falling_clocks(model: Model) -> set[int]:
    """Those whose rate may be negative."""
    ranges = Ranges(model.variables)
    flows = (flow for automaton in model.automata for location in automaton.locations for flow in location.flows)
    return {clock for clock, rate in flows if rate_range(rate, ranges)[0] < 0}


def runs_at_rate_one(model: Model) -> bool:
    """Whether every clock runs at rate 1 and is never given a value that depends on a clock."""
    locations = [location for automaton in model.automata for location in automaton.locations]
    updates = [update for location in locations for update in updates_of(location)]
    return all(rate == 1 for location in locations for _, rate in location.flows) and not clocks_in(
        value for assignment in assignments(updates) for value in assignment.values
    )
