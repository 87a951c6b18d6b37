"""What can be told of a model's clocks from its text: where they are live, and whether they are plain."""

import functools
import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from fractions import Fraction
from operator import or_
from typing import Any, Generic, TypeVar

from pta.components import components
from pta.linear import Number
from pta.model import Automaton, Branch, Location, Model, RateInterval
from pta.model.evaluation import assignments, expressions_read, nodes_read
from pta.model.expressions import COMPARISONS, Assign, Call, Clock, Constant, Expression, Operation, Statement, constant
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


def distinct_updates(model: Model) -> list[Statement]:
    """All updates of a model. In a generated one, thousands of edges share a few, which are listed once."""
    edges = [edge for automaton in model.automata for location in automaton.locations for edge in location.edges]
    blocks = {id(branch.updates): branch.updates for edge in edges for branch in edge.branches}
    return [update for block in blocks.values() for update in block]


def distinct_conditions(model: Model) -> list[Expression]:
    """All guards and invariants of a model. One that is shared is listed once."""
    locations = [location for automaton in model.automata for location in automaton.locations]
    found = {id(location.invariant): location.invariant for location in locations}
    return list((found | {id(edge.guard): edge.guard for at in locations for edge in at.edges}).values())


def comparisons(conditions: Iterable[Expression]) -> Iterator[Operation]:
    """The comparisons that mention a clock."""
    for node in nodes_read(conditions):
        if isinstance(node, Operation) and node.operator in COMPARISONS and clocks_in([node]):
            yield node


def always_reset(branch: Branch) -> int:
    """A bit for each clock that the branch sets, whatever the state."""
    bits = 0
    for update in branch.updates:
        for target in update.targets if isinstance(update, Assign) else ():
            bits |= 1 << target.index if isinstance(target, Clock) else 0
    return bits


class CarriedBack(Generic[Fact]):
    """Facts about clocks, propagated backwards along an automaton's edges until the clock is reset, on demand.

    `own` gives a location's own (clock, fact) pairs. `keep` may leave out the facts that others imply.
    """

    def __init__(
        self,
        automaton: Automaton,
        own: Callable[[Location], Iterable[tuple[int, Fact]]],
        keep: Callable[[set[Fact]], frozenset[Fact]],
    ) -> None:
        self._locations, self._keep = automaton.locations, keep
        self.own = functools.cache(lambda location: list(own(automaton.locations[location])))
        self._ahead: dict[int, dict[int, frozenset[Fact]]] = {}

    def ahead(self, location: int, clock: int) -> frozenset[Fact]:
        """The facts about a clock of all locations that this one can reach without resetting it."""
        known = self._ahead.setdefault(clock, {})
        if location not in known:

            @functools.cache
            def onward(source: int) -> set[int]:
                branches = (branch for edge in self._locations[source].edges for branch in edge.branches)
                return {branch.target for branch in branches if not always_reset(branch) >> clock & 1}

            for members in components(
                [location], lambda source: [each for each in onward(source) if each not in known]
            ):
                facts = {fact for each in members for about, fact in self.own(each) if about == clock}
                facts.update(*{known[target] for each in members for target in onward(each) if target in known})
                known.update(dict.fromkeys(members, self._keep(facts)))
        return known[location]


def _clock_bits(expression: Expression) -> int:
    """`clocks_in`, as bits. It runs on every guard of a model, so it spares the generators."""
    bits, pending = 0, [expression]
    for node in pending:
        if type(node) is Operation:
            pending += node.operands
        elif type(node) is Clock:
            bits |= 1 << node.index
        elif type(node) is Call:
            bits |= sum(1 << clock for clock in clocks_in([node]))
        elif type(node) is not Constant:
            pending += node.children
    return bits


def live_clocks(automaton: Automaton) -> list[int]:
    """For each location, a bit for each clock that the automaton may read before it resets it."""
    reads: list[int] = []
    known: dict[int, int] = {}  # by `id`, since edges share their guards and updates
    for location in automaton.locations:
        bits = _clock_bits(location.invariant)
        for edge in location.edges:
            if id(edge.guard) not in known:
                known[id(edge.guard)] = _clock_bits(edge.guard)
            bits |= known[id(edge.guard)]
            for branch in edge.branches:
                if id(branch.updates) not in known:
                    read = map(_clock_bits, expressions_read(branch.updates))
                    known[id(branch.updates)] = functools.reduce(or_, read, 0)
                bits |= known[id(branch.updates)]
        reads.append(bits)
    return read_ahead(automaton, reads, always_reset)


def read_ahead(automaton: Automaton, reads: list[int], written: Callable[[Branch], int]) -> list[int]:
    """For each location, the bits of what is read there, or further on before a branch's updates have written it."""
    live = reads[:]
    incoming: list[list[tuple[int, int]]] = [[] for _ in live]
    writes: dict[int, int] = {}  # by the `id` of the updates
    for source, location in enumerate(automaton.locations):
        for edge in location.edges:
            for branch in edge.branches:
                if (bits := writes.get(id(branch.updates))) is None:
                    bits = writes[id(branch.updates)] = written(branch)
                incoming[branch.target].append((source, bits))
    pending = dict.fromkeys(range(len(live)))
    while pending:
        target, _ = pending.popitem()  # the last first, so that one pass does for a chain
        for source, reset in incoming[target]:
            if new := live[target] & ~reset & ~live[source]:
                live[source], pending[source] = live[source] | new, None
    return live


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
    conditions = [model.initial_constraint, *distinct_conditions(model)]
    for comparison in comparisons(each for each in conditions if _clock_bits(each).bit_count() > 1):
        if _clock_bits(comparison).bit_count() > 1:
            factors = _clock_factors(comparison)
            if factors is None or len(factors) > 2 or factors.total():
                return False
    return True


def rate_range(rate: Number | Expression | RateInterval, ranges: Ranges) -> Range:
    if isinstance(rate, RateInterval):
        return hull([ranges(constant(end)) for end in rate])
    return ranges(rate if isinstance(rate, Expression) else constant(rate))


def falling_clocks(model: Model) -> set[int]:
    """The clocks whose rate may be negative."""
    ranges = Ranges(model.variables)
    flows = (flow for automaton in model.automata for location in automaton.locations for flow in location.flows)
    return {clock for clock, rate in flows if rate_range(rate, ranges)[0] < 0}


def runs_at_rate_one(model: Model) -> bool:
    """Whether every clock runs at rate 1 and is never given a value that depends on a clock."""
    locations = [location for automaton in model.automata for location in automaton.locations]
    return all(rate == 1 for location in locations for _, rate in location.flows) and not clocks_in(
        value for assignment in assignments(distinct_updates(model)) for value in assignment.values
    )
