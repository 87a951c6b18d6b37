"""Forgetting how far clocks are past the bounds that they will be compared with.

This is the LU extrapolation of Behrmann, Bouyer, Larsen and Pelánek, which keeps the set of traces. Here bounds are
terms, and an entry is widened only if it is past them on the whole scope. A clock that some guard compares with
another clock is left alone, since the method is unsound there.
"""

import functools
from collections.abc import Callable, Sequence
from itertools import compress
from operator import ne
from typing import Any, NamedTuple

from pta.linear import Constraint, Piece
from pta.memo import Memo
from pta.model.semantics import Network, State
from pta.zones.bounds import INFINITY, ZERO, BoundTable
from pta.zones.thresholds import Thresholds

_Terms = tuple[int, ...]
ClockLimits = tuple[tuple[int, _Terms, _Terms], ...]


class _ClockRule(NamedTuple):
    """What extrapolation does to the entries of a clock with certain bounds ahead. Each entry is looked at once."""

    # By the clock's floor: whether it is past its lower bounds, and its new floor if it is past its upper bounds.
    floors: Memo[int, tuple[bool, int | None]]
    entries: Memo[int, Memo[int, int]]  # in the clock's row, by the depth of the other clock and by the entry


class Extrapolation:
    """With `force`, the scope shrinks wherever that lets an entry be widened."""

    def __init__(
        self, network: Network, bounds: BoundTable, clock_bounds: Callable[[Constraint], list[tuple[int, int, int]]]
    ) -> None:
        self._thresholds, self._bounds, self._clock_bounds = Thresholds(network, learning=True), bounds, clock_bounds
        self._rule = functools.cache(self._new_rule)
        self._depths = [self._memo(self._depth, force) for force in (False, True)]

    def learn(self, state: State) -> bool:
        return self._thresholds.learn(state)

    def _memo(self, function: Callable[..., Any], *arguments: object) -> Memo[int, Any]:
        def compute(bound: int) -> Any:
            self._bounds.scope.remember_for_now(memo, bound, value := function(bound, *arguments))
            return value

        memo = Memo(compute)
        return memo

    def _terms(self, past: Piece) -> _Terms:
        """The terms over the parameters that these constraints compare a clock with."""
        return tuple(sorted({self._opposite(bound) for part in past for _, _, bound in self._clock_bounds(part)}))

    def limits(self, state: State) -> ClockLimits:
        """Each index of the matrix that need not stay exact, with the lower and upper bounds (L and U) ahead of it."""
        aheads = enumerate(self._thresholds.ahead(state), 1)
        return tuple(
            (i, self._terms(lower), self._terms(upper))
            for i, (lower, upper) in aheads
            if lower is not None and upper is not None
        )

    def _new_rule(self, lower: _Terms, upper: _Terms, force: bool) -> _ClockRule:
        entries: Memo[int, Memo[int, int]]
        entries = Memo(lambda depth: entries.setdefault(depth, self._memo(self._entry, depth, lower, force)))
        return _ClockRule(self._memo(self._floor, lower, upper, force), entries)

    def _holds(self, conditions: list[Constraint], force: bool) -> bool:
        scope = self._bounds.scope
        if force:
            return all(condition.holds(scope.point) for condition in conditions) and scope.decide(conditions)
        return all(map(scope.truth, conditions))

    def _past(self, term: int, limits: Sequence[int], force: bool) -> bool:
        """Whether a term's value exceeds every limit."""
        closed = self._bounds.term((*self._bounds.terms[term][:-1], 0))
        return self._holds([self._bounds.at_most(closed, limit).negated() for limit in limits], force)

    def _opposite(self, term: int, strict: int = 0) -> int:
        return self._bounds.term((*[-number for number in self._bounds.terms[term][:-1]], strict))

    def _depth(self, floor: int, force: bool) -> int:
        """How far below zero a clock can be, as a term: ZERO if it is never negative, INFINITY if it is unbounded.

        LU extrapolation assumes that no clock is negative. So it is applied to each clock plus its depth, which is not.
        """
        bounds = self._bounds
        if bounds.tighter(floor, ZERO) or floor == INFINITY:
            return floor and ZERO
        term = bounds.tightest_term(floor)
        return ZERO if self._holds([bounds.at_most(term, ZERO)], force) else bounds.term((*bounds.terms[term][:-1], 0))

    def _floor(self, floor: int, lower: _Terms, upper: _Terms, force: bool) -> tuple[bool, int | None]:
        bounds = self._bounds
        least_value = floor and self._opposite(bounds.tightest_term(floor))
        past_lower, past_upper = (
            not each or bool(least_value and self._past(least_value, each, force)) for each in (lower, upper)
        )
        floors = [*bounds.members[self._depths[force][floor]], *[self._opposite(term, 1) for term in upper]]
        return past_lower, bounds.minimum_of(floors) if past_upper else None

    def _entry(self, entry: int, depth: int, lower: _Terms, force: bool) -> int:
        bounds = self._bounds
        if not depth:
            return entry
        beyond = lower if depth == ZERO else [bounds.plus[depth][term] for term in lower]
        return bounds.minimum_of([term for term in bounds.members[entry] if not self._past(term, beyond, force)])

    def widener(
        self, limits: ClockLimits, invariant: Sequence[tuple[int, int, int]], size: int, force: bool
    ) -> Callable[[tuple[int, ...]], tuple[int, ...]]:
        """A function from a closed matrix within an invariant to the extrapolated one, of which both hold too."""
        plus, least, depth_of = self._bounds.plus, self._bounds.least, self._depths[force].__getitem__
        indices, unbounded = range(size), [INFINITY] * size
        clocks = [
            (
                clock,
                *self._rule(lower, upper, force),
                [(other, clock * size + other) for other in indices if other != clock],
            )
            for clock, lower, upper in limits
        ]
        kept = [(i * size + j, bound) for i, j, bound in invariant if i != j]
        places = [(i * size + j, i * size, j) for i in indices for j in indices]

        def widen(zone: tuple[int, ...]) -> tuple[int, ...]:
            depths, matrix = list(map(depth_of, zone[:size])), list(zone)
            for clock, floors, entries, row in clocks:
                past_lower, floor = floors[zone[clock]]
                for other, position in row:
                    if entry := matrix[position]:
                        matrix[position] = INFINITY if past_lower else entries[depths[other]][entry]
                if floor is not None:
                    matrix[clock::size] = unbounded
                    matrix[clock], matrix[clock * size + clock] = floor, ZERO
            for position, bound in kept:
                if matrix[position] != zone[position]:
                    matrix[position] = least[matrix[position]][bound]
            # An entry that was not widened is still as tight as any path, so closing need not look at it.
            if not (changed := list(compress(places, map(ne, matrix, zone)))):
                return zone
            for via in indices:
                onward = via * size
                for position, start, column in changed:
                    if (
                        (head := matrix[start + via])
                        and (tail := matrix[onward + column])
                        and column != via
                        and start != onward
                    ):
                        matrix[position] = least[matrix[position]][plus[head][tail]]
            return tuple(matrix)

        return widen
