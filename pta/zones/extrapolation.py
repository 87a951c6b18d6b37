"""Forgetting how far clocks are past the bounds that they will be compared with.

This is the LU extrapolation of Behrmann, Bouyer, Larsen and Pelánek, which keeps the set of traces. Here bounds are
terms, and an entry is widened only if it is past them on the whole scope. A clock that some guard compares with
another clock is left alone, since the method is unsound there.
"""

from collections.abc import Callable
from math import isqrt

from pta.linear import Constraint, Piece
from pta.model.semantics import Network, State
from pta.zones.bounds import INFINITY, ZERO, BoundTable
from pta.zones.thresholds import Thresholds


class Extrapolation:
    def __init__(
        self, network: Network, bounds: BoundTable, clock_bounds: Callable[[Constraint], list[tuple[int, int, int]]]
    ) -> None:
        self._thresholds, self._bounds, self._clock_bounds = Thresholds(network, learning=True), bounds, clock_bounds
        self._limits: dict[State, list[tuple[list[int], list[int]] | None]] = {}
        self._widened: dict[tuple[State, tuple[int, ...], bool], tuple[int, ...]] = {}

    def learn(self, state: State) -> bool:
        if new := self._thresholds.learn(state):
            self._limits.clear()
            self._widened.clear()
        return new

    def _terms(self, past: Piece) -> list[int]:
        """The terms over the parameters that these constraints compare a clock with."""
        return sorted({self._opposite(bound) for part in past for _, _, bound in self._clock_bounds(part)})

    def _state_limits(self, state: State) -> list[tuple[list[int], list[int]] | None]:
        """For each clock of the matrix, the lower and upper bounds (L and U) that it may yet be compared with.

        The entry is None for a clock that must stay exact, and for index 0, the constant zero.
        """
        if state not in self._limits:
            limits = [
                None if lower is None or upper is None else (self._terms(lower), self._terms(upper))
                for lower, upper in self._thresholds.ahead(state)
            ]
            self._limits[state] = [None, *limits]
        return self._limits[state]

    def _holds(self, conditions: list[Constraint], force: bool) -> bool:
        scope = self._bounds.scope
        if force:
            return all(condition.holds(scope.point) for condition in conditions) and scope.decide(conditions)
        return all(map(scope.truth, conditions))

    def _past(self, term: int, limits: list[int], force: bool) -> bool:
        """Whether a term's value exceeds every limit."""
        closed = self._bounds.term((*self._bounds.terms[term][:-1], 0))
        return self._holds([self._bounds.at_most(closed, limit).negated() for limit in limits], force)

    def _opposite(self, term: int, strict: int = 0) -> int:
        return self._bounds.term((*[-number for number in self._bounds.terms[term][:-1]], strict))

    def widen(self, state: State, zone: tuple[int, ...], force: bool) -> tuple[int, ...]:
        """The extrapolated zone, as a closed matrix. It is `zone` itself if nothing changes."""
        key = (state, zone, force)
        if key not in self._widened:
            widened = self._widen(state, zone, force)
            scope = self._bounds.scope
            (scope.remember if force else scope.remember_for_now)(self._widened, key, widened)
        return zone if self._widened[key] == zone else self._widened[key]

    def _depth(self, floor: int, force: bool) -> int:
        """How far below zero a clock can be, as a term: ZERO if it is never negative, INFINITY if it is unbounded."""
        bounds = self._bounds
        if bounds.tighter(floor, ZERO) or floor == INFINITY:
            return floor and ZERO
        term = bounds.tightest_term(floor)
        return ZERO if self._holds([bounds.at_most(term, ZERO)], force) else bounds.term((*bounds.terms[term][:-1], 0))

    def _widen(self, state: State, zone: tuple[int, ...], force: bool) -> tuple[int, ...]:
        bounds, size, limits = self._bounds, isqrt(len(zone)), self._state_limits(state)
        # LU extrapolation assumes that no clock is negative. So it is applied to each clock plus its depth, which is
        # not.
        depths = [self._depth(floor, force) for floor in zone[:size]]
        matrix = list(zone)
        for clock, limit in enumerate(limits):
            if limit is None:
                continue
            lower, upper = limit
            least_value = zone[clock] and self._opposite(bounds.tightest_term(zone[clock]))
            past_lower = not lower or (least_value and self._past(least_value, lower, force))
            for other, depth in enumerate(depths):
                position = clock * size + other
                if other != clock and matrix[position] and (past_lower or depth):
                    beyond = lower if depth == ZERO else [bounds.plus[depth][term] for term in lower]
                    terms = () if past_lower else bounds.members[matrix[position]]
                    matrix[position] = bounds.minimum_of([t for t in terms if not self._past(t, beyond, force)])
            if not upper or (least_value and self._past(least_value, upper, force)):
                for row in range(size):
                    if row != clock:
                        matrix[row * size + clock] = INFINITY
                floors = [*bounds.members[depths[clock]], *[self._opposite(term, 1) for term in upper]]
                matrix[clock] = bounds.minimum_of(floors)
        return zone if matrix == list(zone) else self._closed(matrix, size)

    def _closed(self, matrix: list[int], size: int) -> tuple[int, ...]:
        plus, least = self._bounds.plus, self._bounds.least
        for via in range(size):
            onward = [(j, tail) for j, tail in enumerate(matrix[via * size : via * size + size]) if tail and j != via]
            for i in range(size):
                if i != via and (head := matrix[i * size + via]):
                    for j, tail in onward:
                        if j != i:
                            matrix[i * size + j] = least[matrix[i * size + j]][plus[head][tail]]
        return tuple(matrix)
