"""Zones as parametric difference bound matrices.

A zone is a flat tuple of n * n bounds (see `bounds`). Index 0 is the constant zero, and index i the state's i-th
live clock. The entry at i * n + j bounds clock i minus clock j. Matrices are closed: for each valuation in the
scope, no path gives a tighter bound than the entry does.
"""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import filterfalse
from math import isqrt
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

from pta.errors import InputError
from pta.linear import Constraint, Number, Piece, constraint
from pta.memo import Memo
from pta.model.clock_usage import compares_in_pairs, runs_at_rate_one
from pta.model.resets import before_resets
from pta.model.semantics import Move, Network, State, Step
from pta.zones.bounds import INFINITY, ZERO, BoundTable, ParameterTerm
from pta.zones.scope import Scope

if TYPE_CHECKING:
    from pta.zones.extrapolation import Extrapolation

_MOST_KEPT = 2_000  # effects, and plans of states that were expanded only once: a huge graph seldom needs them again
# An effect's cache of results starts with this credit. A miss costs 1, a hit earns more, and at 0 the cache is dropped.
_CACHE_CREDIT, _CREDIT_OF_A_HIT = 64, 4

Matrix = tuple[int, ...]
ClockDifference = tuple[int, int, int]  # i, j, and the bound on clock i minus clock j


def exact_ratio(number: Number, divisor: Number) -> Number:
    return number // divisor if number % divisor == 0 else Fraction(number, divisor)


@functools.lru_cache(maxsize=4)
def fits_matrices(network: Network) -> bool:
    return compares_in_pairs(network.model) and runs_at_rate_one(network.model)


@dataclass(slots=True, eq=False, repr=False)
class _MatrixEffect:
    """What a step does to a zone."""

    needs: tuple[ClockDifference, ...]  # the guard, and the next invariant as seen before the resets
    rearrange: Callable[[Sequence[int]], Sequence[int]]  # resets clocks to zero and drops the dead ones
    shifts: tuple[tuple[int, int, int], ...]  # a clock reset to another value, that value, and its negation
    ceilings: tuple[tuple[int, int], ...] | None  # upper bounds in the next invariant; None if time cannot pass
    # A cache of successor zones. It is made only once two steps share this effect, since a single step never meets the
    # same zone twice.
    results: dict[Matrix, Matrix | None] | None = None
    credit: int = _CACHE_CREDIT


class _MatrixPlan:
    __slots__ = ("effects", "guard", "move")

    def __init__(self, move: Move, guard: tuple[ClockDifference, ...]) -> None:
        self.move, self.guard = move, guard
        self.effects: list[tuple[Step, _MatrixEffect]] | None = None


class Matrices:
    """The `Domain` of models whose clocks all run at rate 1 and are compared at most in pairs."""

    def __init__(self, network: Network, scope: Scope) -> None:
        self.network, self.scope, self.bounds = network, scope, BoundTable(scope)
        self._first_clock = len(network.parameters)
        self._plans: dict[State, list[_MatrixPlan] | None] = {}
        self._upper_bounds: dict[State, tuple[tuple[int, int], ...]] = {}
        self._effects: dict[object, _MatrixEffect] = {}
        self._widenings: dict[object, Memo[Matrix, Matrix]] = {}
        self._pairs: dict[tuple[int, int], tuple[int, int]] = {}  # so that equal ones are stored once
        self._terms: dict[Constraint, list[tuple[int, int, int]]] = {}

    def clock_bounds(self, part: Constraint) -> list[tuple[int, int, int]]:
        """A constraint as bounds on one clock minus another, by their numbers in the model; -1 is the constant zero."""
        found = self._terms.get(part)
        if found is None:
            found = self._terms[part] = []
            for side in part.inequalities():
                clocks = side.coefficients[self._first_clock :]
                scale = max(map(abs, clocks), default=0) or 1
                numbers = (*side.coefficients[: self._first_clock], side.constant)
                term = (*[exact_ratio(number, scale) for number in numbers], int(side.relation == ">"))
                above, below = (clocks.index(c) if c in clocks else -1 for c in (-scale, scale))
                found.append((above, below, self.bounds.term(term)))
        return found

    def differences(self, piece: Iterable[Constraint], live: Sequence[int]) -> tuple[ClockDifference, ...]:
        """Constraints as entries of a matrix over the given clocks."""
        return tuple(
            [
                (live.index(above) + 1 if above >= 0 else 0, live.index(below) + 1 if below >= 0 else 0, bound)
                for part in piece
                for above, below, bound in self.clock_bounds(part)
            ]
        )

    def restrict(self, zone: Sequence[int], needs: Iterable[ClockDifference]) -> tuple[list[int], Piece] | None:
        """Intersect a zone with more bounds, and close the matrix again.

        Gives the matrix, and the conditions on the parameters under which it is not empty. Where those fail, its
        entries mean nothing. Gives None if it is empty on the whole scope. This never shrinks the scope.
        """
        matrix = list(map(self.bounds.simplest.__getitem__, zone))
        conditions = self._tighten(matrix, needs)
        return None if conditions is None else (matrix, conditions)

    def _tighten(self, matrix: list[int], needs: Iterable[ClockDifference]) -> Piece | None:
        """`restrict`, in place."""
        bounds, detours = self.bounds, _detours(len(matrix))
        plus, least = bounds.plus, bounds.least
        conditions: Piece = ()
        for i, j, bound in needs:
            with_bound = plus[bound]
            forth, back, columns, rows = detours[i][j]
            if needed := bounds.conditions[with_bound[matrix[back]]]:
                conditions += needed
            elif needed is None:
                return None
            old = matrix[forth]
            if i == j or (new := least[old][bound]) == old:
                continue
            matrix[forth] = new
            # A path through the new bound from i to j can tighten an entry only if it also tightens the entry from i to
            # that column, and the entry from that row to j.
            onward = []
            for column, from_j, from_i in columns:
                if tail := matrix[from_j]:
                    tail, old = with_bound[tail], matrix[from_i]
                    if (new := least[old][tail]) != old:
                        matrix[from_i] = new
                        onward.append((column, tail))
            for row, start, to_i, to_j in rows:
                if head := matrix[to_i]:
                    old = matrix[to_j]
                    if (new := least[old][with_bound[head]]) != old:
                        matrix[to_j], with_head = new, plus[head]
                        for column, tail in onward:
                            if column != row:
                                matrix[start + column] = least[matrix[start + column]][with_head[tail]]
        return conditions

    def _ceilings(self, state: State) -> tuple[tuple[int, int], ...] | None:
        if state.urgent:
            return None
        if state not in self._upper_bounds:
            invariant = self.differences(state.invariant or (), state.live)
            ceilings = [(i, bound) for i, j, bound in invariant if i and not j]
            self._upper_bounds[state] = tuple(map(self._pairs.setdefault, ceilings, ceilings))
        return self._upper_bounds[state]

    def _delay(self, matrix: list[int], ceilings: tuple[tuple[int, int], ...] | None) -> Matrix:
        """Let time pass in a zone that satisfies its invariant. Only the upper bounds change."""
        if ceilings is not None:
            plus, least, size = self.bounds.plus, self.bounds.least, isqrt(len(matrix))
            for row in range(size, len(matrix), size):
                upper = INFINITY
                for clock, bound in ceilings:
                    upper = least[upper][plus[bound][matrix[row + clock]]]
                matrix[row] = upper
        return tuple(matrix)

    def _start(self) -> tuple[list[int], Piece] | None:
        """`restrict` for the initial constraint, over all the clocks."""
        clocks = range(len(self.network.clocks))
        free = [ZERO if i == j else INFINITY for i in range(len(clocks) + 1) for j in range(len(clocks) + 1)]
        return None if self.network.start is None else self.restrict(free, self.differences(self.network.start, clocks))

    def admissible(self) -> Piece | None:
        found = self._start()
        return found and found[1]

    def initial(self) -> Matrix | None:
        found, state = self._start(), self.network.initial
        if found is None or not self.scope.decide(found[1]):
            return None
        kept = [0, *[clock + 1 for clock in state.live]]
        return self._delay(
            list(_rearranger(tuple(kept), len(self.network.clocks) + 1)(found[0])), self._ceilings(state)
        )

    def _effect(self, step: Step) -> _MatrixEffect:
        """Steps that do the same to their matrices share an effect, even on different clocks, and so its results."""
        source, target, first_clock = step.move.source, step.target, self._first_clock
        held, indices = _outline(source)
        before: Iterable[Constraint] = target.invariant or ()
        shifts = []
        if step.resets:
            before = [before_resets(part, step.resets, first_clock) for part in before]
            indices = indices | {clock: 0 for clock, _ in step.resets}
            for clock, form in sorted(step.resets):
                if any(value := (*form[:first_clock], form[-1], 0)) and clock in target.live:
                    terms = self.bounds.term(value), self.bounds.term(_negated(value))
                    shifts.append((target.live.index(clock) + 1, *terms))
        parts = dict.fromkeys(filterfalse(held.__contains__, (*step.move.guard, *before)))
        rearrange = _rearranger((0, *map(indices.__getitem__, target.live)), len(source.live) + 1)
        key = (self.differences(parts, source.live), rearrange, tuple(shifts), self._ceilings(target))
        effect = self._effects.get(key)
        if effect is None:
            effect = _MatrixEffect(*key)
            if len(self._effects) < _MOST_KEPT:
                self._effects[key] = effect
        elif effect.results is None and effect.credit:
            effect.results = {}
        return effect

    def _apply(self, zone: Matrix, effect: _MatrixEffect) -> Matrix | None:
        restricted: Sequence[int] = zone
        if effect.needs:
            conditions = self._tighten(restricted := list(zone), effect.needs)
            if conditions is None or (conditions and not self.scope.decide(conditions)):
                return None
        matrix = list(effect.rearrange(restricted))
        for clock, value, negation in effect.shifts:
            size = isqrt(len(matrix))
            for other in range(size):
                if other != clock:
                    matrix[clock * size + other] = self.bounds.plus[value][matrix[clock * size + other]]
                    matrix[other * size + clock] = self.bounds.plus[negation][matrix[other * size + clock]]
        return self._delay(matrix, effect.ceilings)

    def _unfold(self, plan: _MatrixPlan, zone: Matrix) -> list[tuple[Step, _MatrixEffect]]:
        try:
            steps = plan.move.steps
        except InputError:  # an update that fails is an error only if its guard can hold
            if (found := self.restrict(zone, plan.guard)) is None or not self.scope.decide(found[1]):
                return []
            raise
        plan.effects = [(step, self._effect(step)) for step in steps if step.target.invariant is not None]
        return plan.effects

    def successors(self, state: State, zone: Matrix) -> list[tuple[Step, Matrix]]:
        plans = self._plans.get(state)
        if plans is None:
            plans = [_MatrixPlan(move, self.differences(move.guard, state.live)) for move in state.moves]
            self._plans[state] = plans if len(self._plans) < _MOST_KEPT or state in self._plans else None
        plus, conditions, size = self.bounds.plus, self.bounds.conditions, len(state.live) + 1
        if size > 1:
            zone = itemgetter(*zone)(self.bounds.simplest)
        found = []
        for plan in plans:
            for i, j, bound in plan.guard:  # most moves fail here, before their targets are even built
                if conditions[plus[bound][zone[j * size + i]]] is None:
                    break
            else:
                for step, effect in plan.effects or self._unfold(plan, zone):
                    if effect.results is None:
                        result = self._apply(zone, effect)
                    elif (result := effect.results.get(zone, ())) == ():
                        result = self._apply(zone, effect)
                        self.scope.remember(effect.results, zone, result)
                        effect.credit -= 1
                        if not effect.credit:
                            effect.results = None
                    else:
                        effect.credit += _CREDIT_OF_A_HIT
                    if result:
                        found.append((step, result))
        return found

    def release(self, state: State) -> None:
        if self._plans[state] is None:
            for move in state.moves:
                move.steps = []  # a move and its steps refer to each other, which would keep them in memory
            del state.moves
            self._upper_bounds.pop(state, None)

    def fingerprint(self, zone: Matrix) -> int:
        return self.bounds.fingerprint(zone)

    def equal(self, first: Matrix, second: Matrix) -> bool:
        equals = self.bounds.equals
        for pair in zip(first, second):  # noqa: B905, SIM110
            if pair[0] != pair[1] and not equals[pair]:
                return False
        return True

    def equalise(self, first: Matrix, second: Matrix) -> bool:
        bounds = self.bounds
        pairs = {(a, b) for a, b in zip(first, second, strict=True) if a != b}
        return all(bounds.value(a) == bounds.value(b) for a, b in pairs) and self.scope.decide(
            bounds.at_most(bounds.tightest_term(one), term)
            for pair in sorted(pairs)
            if not bounds.equals[pair]
            for one, other in (pair, pair[::-1])
            for term in bounds.members[other]
        )

    @functools.cached_property
    def _extrapolation(self) -> "Extrapolation":
        from pta.zones.extrapolation import Extrapolation

        self.bounds.prune_from = 5  # only cyclic models extrapolate, and cycles pile up redundant terms
        return Extrapolation(self.network, self.bounds, self.clock_bounds)

    def _widening(self, state: State, force: bool) -> Memo[Matrix, Matrix]:
        """Each zone of a state, extrapolated. States with the same bounds ahead and the same invariant share this."""
        limits, invariant = self._extrapolation.limits(state), self.differences(state.invariant or (), state.live)
        size = len(state.live) + 1
        if (key := (limits, invariant, size, force)) not in self._widenings:
            widen = self._extrapolation.widener(limits, invariant, size, force)
            entries = self.scope.lasting if force else self.scope.passing

            def compute(zone: Matrix) -> Matrix:
                widened = memo[zone] = widen(zone)
                entries.append((memo, zone))
                return widened

            memo = self._widenings[key] = Memo(compute)
        self._widenings[state, force] = self._widenings[key]
        return self._widenings[key]

    def extrapolate(self, state: State, zone: Matrix, force: bool) -> Matrix:
        widening = self._widenings.get((state, force))
        return (self._widening(state, force) if widening is None else widening)[zone]

    def learn(self, state: State) -> bool:
        if new := self._extrapolation.learn(state):
            self._widenings.clear()
        return new

    def constraints(self, state: State, zone: Matrix) -> Piece:
        return self.constraints_over(state.live, zone)

    def constraints_over(self, live: Sequence[int], zone: Matrix) -> Piece:
        found = []
        for position, bound in enumerate(zone):
            i, j = divmod(position, len(live) + 1)
            for term in self.bounds.members[bound] if i != j else ():
                *parameters, rest, strict = self.bounds.terms[term]
                clocks = [0] * len(self.network.clocks)
                for index, sign in ((i, -1), (j, 1)):
                    if index:
                        clocks[live[index - 1]] = sign
                found.append(constraint((*parameters, *clocks), rest, ">" if strict else ">="))
        return tuple(found)


def _negated(term: ParameterTerm) -> ParameterTerm:
    return tuple(-number for number in term)


@functools.lru_cache(maxsize=1)
def _outline(state: State) -> tuple[frozenset[Constraint], dict[int, int]]:
    """The invariant of the state that is being expanded, and the index of each live clock in its matrices."""
    return frozenset(state.invariant or ()), {clock: index for index, clock in enumerate(state.live, 1)}


@functools.lru_cache(maxsize=4096)
def _rearranger(origins: tuple[int, ...], size: int) -> Callable[[Sequence[int]], Sequence[int]]:
    """Picks the matrix whose i-th clock is a copy of the old one at `origins[i]`."""
    return itemgetter(*[i * size + j for i in origins for j in origins]) if len(origins) > 1 else lambda _: (ZERO,)


class _Detours(NamedTuple):
    """The positions in a matrix that a new bound on clock i minus clock j concerns."""

    forth: int  # from i to j
    back: int
    columns: list[tuple[int, int, int]]  # each other index, with the positions from j and from i to it
    rows: list[tuple[int, int, int, int]]  # each other index, with its row's start, and the positions to i and to j


@functools.lru_cache(maxsize=64)
def _detours(entries: int) -> list[Memo[int, _Detours]]:
    """By i and j, for a matrix with so many entries."""
    size = isqrt(entries)

    def find(i: int, j: int) -> _Detours:
        others = [other for other in range(size) if other != i and other != j]
        columns = [(other, j * size + other, i * size + other) for other in others]
        rows = [(other, other * size, other * size + i, other * size + j) for other in others]
        return tables[i].setdefault(j, _Detours(i * size + j, j * size + i, columns, rows))

    tables = [Memo(functools.partial(find, i)) for i in range(size)]
    return tables
