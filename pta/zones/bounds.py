"""The entries of parametric DBMs: upper bounds that are minima of affine terms, taken modulo a scope.

A bound is a small integer. Sums and minima are looked up as `plus[a][b]` and `least[a][b]`, and computed on a
miss. A term is the tuple (coefficient of each parameter..., constant, strict), and is also a bound.
"""

import math
from collections.abc import Iterable
from functools import partial
from operator import add, mul, sub
from typing import Any

from pta.linear import Constraint, Number, Piece, Point, constraint
from pta.memo import Memo
from pta.zones.scope import Scope

ParameterTerm = tuple[Number, ...]

INFINITY = 0  # the minimum of no terms
ZERO = 1


class BoundTable:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        # From this many terms on, a minimum is pruned with polyhedra. Fewer terms are only compared in pairs, which is
        # much cheaper but may leave a redundant one.
        self.prune_from = 9
        self.members: list[tuple[int, ...]] = []  # the terms of each bound
        self.terms: list[ParameterTerm] = []  # () where the bound is not a single term
        self.plus: list[Memo[int, int]] = []
        self.least: list[Memo[int, int]] = []
        self.simplest: Memo[int, int] = Memo(self._simplify)
        self.conditions: Memo[int, Piece | None] = Memo(self._conditions)
        self._term_numbers: dict[ParameterTerm, int] = {}
        self._set_numbers: dict[tuple[int, ...], int] = {(): self._add((), ())}
        self._comparisons: dict[tuple[int, int], tuple[Constraint, Constraint]] = {}
        self._equal: dict[tuple[int, int], bool] = {}
        self._pruned: dict[frozenset[int], int] = {}
        self._values: Memo[int, tuple[Number, bool] | None] = Memo(self._value)
        self._prints: Memo[int, int] = Memo(self._print)
        self._point: Point | None = None
        self._scaled: tuple[int, ...] = ()  # the point and 1, times a common denominator
        self.term((0,) * (len(scope.point) + 2))

    def _add(self, members: tuple[int, ...], term: ParameterTerm) -> int:
        number = len(self.members)
        self.members.append(members)
        self.terms.append(term)
        sums: Memo[int, int] = Memo(partial(self._sum, number))
        minima: Memo[int, int] = Memo(partial(self._minimum, number))
        sums[INFINITY] = INFINITY
        minima[INFINITY] = minima[number] = number
        self.plus.append(sums)
        self.least.append(minima)
        if len(members) < 2:
            self.simplest[number] = number
        return number

    def term(self, term: ParameterTerm) -> int:
        number = self._term_numbers.get(term)
        if number is None:
            number = self._term_numbers[term] = self._add((len(self.members),), term)
        return number

    def _store(self, table: dict[Any, int], key: Any, bound: int) -> int:
        """Cache a result. A minimum of several terms may be simpler on a smaller scope, so it is kept only for now."""
        (self.scope.remember if self.terms[bound] else self.scope.remember_for_now)(table, key, bound)
        return bound

    def _sum(self, first: int, second: int) -> int:
        one, other = self.terms[first], self.terms[second]
        if one and other:
            total = list(map(add, one, other))
            total[-1] = one[-1] or other[-1]
            result = self.plus[first][second] = self.plus[second][first] = self.term(tuple(total))
            return result
        if first == INFINITY:
            self.plus[first][second] = INFINITY
            return INFINITY
        sums = [self.plus[a][b] for a in self.members[first] for b in self.members[second]]
        return self._store(self.plus[first], second, self.minimum_of(sums))

    def _minimum(self, first: int, second: int) -> int:
        one, other = self.terms[first], self.terms[second]
        if first == INFINITY:
            self.least[first][second] = second
            return second
        if not (one and other):
            return self._store(self.least[first], second, self.minimum_of(self.members[first] + self.members[second]))
        if one[:-2] == other[:-2]:
            result = first if (one[-2], -one[-1]) <= (other[-2], -other[-1]) else second
            self.least[first][second] = self.least[second][first] = result
            return result
        below, above = self._comparison(first, second)
        truth = self.scope.truth(below)
        if truth:
            result = first
        elif truth is False or self.scope.truth(above):
            result = second
        else:
            result = self._set(sorted((first, second)))
        return self._store(self.least[first], second, result)

    def _comparison(self, first: int, second: int) -> tuple[Constraint, Constraint]:
        """Two conditions on the parameters: the first term is at least as tight as the second, and the converse."""
        pair = self._comparisons.get((first, second))
        if pair is None:
            *difference, rest, strictness = map(sub, self.terms[second], self.terms[first])
            below = constraint(difference, rest, ">" if strictness > 0 else ">=")
            pair = self._comparisons[first, second] = below, below.mirrored(">" if strictness < 0 else ">=")
        return pair

    def at_most(self, first: int, second: int) -> Constraint:
        """The condition on the parameters under which the first term is at least as tight as the second."""
        return self._comparison(first, second)[0]

    def _set(self, members: list[int]) -> int:
        if len(members) == 1:
            return members[0]
        key = tuple(members)
        number = self._set_numbers.get(key)
        if number is None:
            number = self._set_numbers[key] = self._add(key, ())
        return number

    def minimum_of(self, terms: Iterable[int]) -> int:
        key = frozenset(terms)
        if key in self._pruned:
            return self._pruned[key]
        kept: list[int] = []
        for term in sorted(key):
            survivors = []
            for other in kept:
                if (winner := self.least[other][term]) == other:
                    break
                if winner != term:
                    survivors.append(other)
            else:
                kept = [*survivors, term]
        if len(kept) >= self.prune_from:
            for term in list(kept):
                if self._implied(term, others := [other for other in kept if other != term]):
                    kept = others
        return self._store(self._pruned, key, self._set(kept))

    def _implied(self, term: int, others: Iterable[int]) -> bool:
        """Whether, everywhere in the scope, one of the other terms is at least as tight."""
        return self.scope.area.polyhedron.narrowed([self.at_most(other, term).negated() for other in others]).is_empty()

    def _simplify(self, bound: int) -> int:
        return self._store(self.simplest, bound, self.minimum_of(self.members[bound]))

    def tighter(self, first: int, second: int) -> bool:
        """Whether the first bound is at least as tight as the second, everywhere in the scope."""
        ours = self.members[first]
        return all(
            any(self.least[our][term] == our for our in ours) or (len(ours) > 1 and self._implied(term, ours))
            for term in self.members[second]
        )

    def equal(self, first: int, second: int) -> bool:
        answer = self._equal.get((first, second))
        if answer is None:
            answer = self.tighter(first, second) and self.tighter(second, first)
            (self.scope.remember if answer else self.scope.remember_for_now)(self._equal, (first, second), answer)
        return answer

    def _conditions(self, cycle: int) -> Piece | None:
        """The conditions on the parameters under which a cycle of the matrix with this weight is not negative.

        A negative cycle makes a zone empty. Conditions that the scope implies are left out. The result is None if the
        cycle is negative on the whole scope.
        """
        found: Piece = ()
        for term in self.members[cycle]:
            if (truth := self.scope.truth(needed := self.at_most(ZERO, term))) is False:
                self.scope.remember(self.conditions, cycle, None)
                return None
            if not truth:
                found += (needed,)
        (self.scope.remember_for_now if found else self.scope.remember)(self.conditions, cycle, found)
        return found

    def _follow_point(self) -> None:
        if self._point is not self.scope.point:
            self._point = self.scope.point
            scale = math.lcm(*[value.denominator for value in self._point])
            self._scaled = (*[int(value * scale) for value in self._point], scale)
            self._values.clear()
            self._prints.clear()

    def _value(self, bound: int) -> tuple[Number, bool] | None:
        if term := self.terms[bound]:
            value = (sum(map(mul, self._scaled, term)), not term[-1])
            self._values[bound] = value
            return value
        self._values[bound] = min(filter(None, map(self._values.__getitem__, self.members[bound])), default=None)
        return self._values[bound]

    def _print(self, bound: int) -> int:
        self._prints[bound] = hash(self._values[bound] or ())
        return self._prints[bound]

    def value(self, bound: int) -> tuple[Number, bool] | None:
        """A bound at the reference point: its number, and whether it is non-strict. None stands for infinity.

        All numbers are multiplied by the common denominator of the point, so they are good only for comparisons.
        """
        self._follow_point()
        return self._values[bound]

    def fingerprint(self, bounds: Iterable[int]) -> int:
        """A hash of the values at the reference point."""
        self._follow_point()
        return hash(tuple(map(self._prints.__getitem__, bounds)))

    def tightest_term(self, bound: int) -> int:
        """A term that gives a finite bound its value at the reference point."""
        return next(term for term in self.members[bound] if self.value(term) == self.value(bound))
