"""The entries of parametric DBMs: upper bounds that are minima of affine terms, taken modulo a scope.

A bound is a small integer. Sums and minima are looked up as `plus[a][b]` and `least[a][b]`, and computed on a
miss. A term is the tuple (coefficient of each parameter..., constant, strict), and is also a bound.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from operator import add, itemgetter, mul, sub
from typing import Any, NamedTuple

from pta.linear import Constraint, Number, Piece, constraint
from pta.memo import Memo
from pta.zones.scope import Scope

ParameterTerm = tuple[Number, ...]

INFINITY = 0  # the minimum of no terms
ZERO = 1


class _Comparison(NamedTuple):
    """When one term is at least as tight as another (`below`), and when the other is (`above`)."""

    below: Constraint
    above: Constraint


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
        self._comparisons: list[dict[int, _Comparison]] = []
        self._set_numbers: dict[tuple[int, ...], int] = {(): self._add((), ())}
        self._by_difference: dict[ParameterTerm, _Comparison] = {}
        self.equals: Memo[tuple[int, int], bool] = Memo(self._equal)
        self._pruned: dict[frozenset[int], int] = {}
        self._values: Memo[int, tuple[Number, bool] | None] = Memo(self._value)
        self._prints: Memo[int, int] = Memo(self._print)
        scope.tables_at_point += self._values, self._prints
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
        self._comparisons.append({})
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
        table[key] = bound
        (self.scope.lasting if self.terms[bound] else self.scope.passing).append((table, key))
        return bound

    def _sum(self, first: int, second: int) -> int:
        one, other, plus = self.terms[first], self.terms[second], self.plus
        if one and other:
            total = list(map(add, one, other))
            total[-1] = one[-1] or other[-1]
            result = self.term(tuple(total))
        elif first == INFINITY:
            result = INFINITY
        elif one or other:  # adding a term to all members leaves them as far apart as they were, on any scope
            shifted = map(plus[first if one else second].__getitem__, self.members[second if one else first])
            result = self._set(sorted(set(shifted)))
        else:
            sums = [plus[a][b] for a in self.members[first] for b in self.members[second]]
            return self._store(plus[first], second, self.minimum_of(sums))
        plus[first][second] = plus[second][first] = result
        return result

    def _minimum(self, first: int, second: int) -> int:
        table, scope = self.least[first], self.scope
        comparison = self._comparisons[first].get(second)
        if comparison is None:
            one, other = self.terms[first], self.terms[second]
            if first == INFINITY:
                table[second] = second
                return second
            if not (one and other):
                return self._store(table, second, self.minimum_of(self.members[first] + self.members[second]))
            if one[:-2] == other[:-2]:
                result = first if (one[-2], -one[-1]) <= (other[-2], -other[-1]) else second
                table[second] = self.least[second][first] = result
                return result
            comparison = self._comparison(first, second)
        truth = scope.truths[comparison.below]
        if truth:
            result = first
        elif truth is False or scope.truths[comparison.above]:
            result = second
        else:
            result = table[second] = self._set([first, second] if first < second else [second, first])
            scope.passing.append((table, second))
            return result
        table[second] = result
        scope.lasting.append((table, second))
        return result

    def _comparison(self, first: int, second: int) -> _Comparison:
        comparison = self._comparisons[first].get(second)
        if comparison is None:
            difference = tuple(map(sub, self.terms[second], self.terms[first]))
            if (comparison := self._by_difference.get(difference)) is None:
                *coefficients, rest, strictness = difference
                below = constraint(coefficients, rest, ">" if strictness > 0 else ">=")
                comparison = _Comparison(below, below.mirrored(">" if strictness < 0 else ">="))
                self._by_difference[difference] = comparison
            self._comparisons[first][second] = comparison
        return comparison

    def at_most(self, first: int, second: int) -> Constraint:
        """The condition on the parameters under which the first term is at least as tight as the second."""
        return self._comparison(first, second).below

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
        ours, truths = self.members[first], self.scope.truths
        for term in self.members[second]:
            # Where two terms are equal, `least` may give either, so it cannot answer this.
            for our in ours:
                if our == term or truths[self._comparison(our, term).below]:
                    break
            else:
                if len(ours) < 2 or not self._implied(term, ours):
                    return False
        return True

    def _equal(self, pair: tuple[int, int]) -> bool:
        first, second = pair
        answer = self.equals[pair] = self.tighter(first, second) and self.tighter(second, first)
        (self.scope.lasting if answer else self.scope.passing).append((self.equals, pair))
        return answer

    def _conditions(self, cycle: int) -> Piece | None:
        """The conditions on the parameters under which a cycle of the matrix with this weight is not negative.

        A negative cycle makes a zone empty. Conditions that the scope implies are left out. The result is None if the
        cycle is negative on the whole scope.
        """
        scope, table = self.scope, self.conditions
        found: Piece = ()
        for term in self.members[cycle]:
            needed = (self._comparisons[ZERO].get(term) or self._comparison(ZERO, term)).below
            if (truth := scope.truths[needed]) is False:
                table[cycle] = None
                scope.lasting.append((table, cycle))
                return None
            if not truth:
                found += (needed,)
        table[cycle] = found
        (scope.passing if found else scope.lasting).append((table, cycle))
        return found

    def _value(self, bound: int) -> tuple[Number, bool] | None:
        value: tuple[Number, bool] | None
        if term := self.terms[bound]:
            value = (sum(map(mul, self.scope.scaled_point, term)), not term[-1])
        else:
            value = min(map(self._values.__getitem__, self.members[bound]), default=None)  # type: ignore[type-var]
        self._values[bound] = value
        return value

    def _print(self, bound: int) -> int:
        found = self._prints[bound] = hash(self._value(bound) or ())
        return found

    def value(self, bound: int) -> tuple[Number, bool] | None:
        """A bound at the reference point: its number, and whether it is non-strict. None stands for infinity.

        All numbers are multiplied by the common denominator of the point, so they are good only for comparisons.
        """
        return self._values[bound]

    def fingerprint(self, bounds: Sequence[int]) -> int:
        """A hash of the values at the reference point."""
        return hash(itemgetter(*bounds)(self._prints))

    def tightest_term(self, bound: int) -> int:
        """A term that gives a finite bound its value at the reference point."""
        return next(term for term in self.members[bound] if self.value(term) == self.value(bound))
