"""Backward steps, intersection, inclusion and subtraction on parametric DBMs. See `sets` for what each means."""

from collections.abc import Hashable, Iterable, Sequence
from math import floor, inf, isqrt
from typing import NamedTuple

from pta.geometry.polyhedra import Polyhedron
from pta.linear import Constraint, Piece, in_piece
from pta.memo import Memo
from pta.model.semantics import State, Step
from pta.runtime.limits import Limits, OverBudget
from pta.zones.bounds import INFINITY, ZERO
from pta.zones.matrices import ClockDifference, Matrices, Matrix
from pta.zones.sets import Focus, Sets

_DIGIT_BYTES = 6
_GUARD = 1 << (8 * _DIGIT_BYTES - 1)
_RESOLUTION = 64
_CONDITION_WORK = 10  # a polyhedron costs about as much as this many operations on matrices


class _Condition(NamedTuple):
    """A convex part of the scope. Equal parts share one object, so they can be compared by identity."""

    faces: Piece
    polyhedron: Polyhedron
    at_point: bool


class MatrixSet:
    """A matrix that is closed and not empty where the condition holds. Elsewhere the set is empty."""

    __slots__ = ("condition", "digits", "guards", "matrix")

    def __init__(self, matrix: Matrix, condition: _Condition, digits: int, guards: int) -> None:
        self.matrix, self.condition = matrix, condition
        # `digits` packs the matrix's entries at the reference point, rounded, into one integer, and `guards` has a bit
        # above each entry. One subtraction then compares all the entries of two matrices: a guard bit is borrowed
        # wherever an entry is too large. That refutes most inclusions at once.
        self.digits, self.guards = digits, guards


class _Origins(dict[tuple[MatrixSet, MatrixSet], MatrixSet | None]):
    """The clock resets of a step. As a dict, it caches the preimages of sets under them."""

    indices: tuple[int, ...]  # for each index of the matrix after the step, the index before it that it copies
    shifts: tuple[int, ...]  # the value that is added to that copy
    negations: tuple[int, ...]


class MatrixSets(Sets):
    can_decide = True

    def __init__(self, domain: Matrices, timer: int | None, limits: Limits, focus: Focus) -> None:
        super().__init__(domain, timer, limits, focus)
        self._domain, self._bounds = domain, domain.bounds
        self._most_terms = 4 + 2 * len(self.network.parameters)  # in one entry
        self._timers = () if timer is None else (timer,)
        self._always = _Condition((), self.scope.area.polyhedron, True)
        self._conditions: dict[frozenset[Constraint], _Condition | None] = {frozenset(): self._always}
        self._implications: dict[tuple[int, int], bool] = {}
        self._tighter_within: dict[tuple[int, int, int], bool] = {}
        self._sets: dict[tuple[Matrix, int], MatrixSet] = {}
        self._digits: Memo[int, bytes] = Memo(self._digit)
        self._origins: dict[object, _Origins] = {}
        self._narrowed: dict[tuple[MatrixSet, Piece, tuple[int, ...]], MatrixSet | None] = {}
        self._meets: dict[tuple[MatrixSet, MatrixSet], MatrixSet | None] = {}
        self._pasts: dict[tuple[MatrixSet, MatrixSet], MatrixSet] = {}
        self._inclusions: dict[tuple[MatrixSet, MatrixSet], bool] = {}

    def _digit(self, bound: int) -> bytes:
        digit = _GUARD - 1
        if value := self._bounds.value(bound):
            scaled = value[0] * _RESOLUTION
            digit = min(max(_GUARD // 2 + 2 * floor(scaled) + (value[1] or scaled % 1 != 0), 0), digit)
        found = self._digits[bound] = digit.to_bytes(_DIGIT_BYTES)
        return found

    def _set(self, entries: Iterable[int], condition: _Condition) -> MatrixSet:
        matrix = tuple(entries)
        found = self._sets.get((matrix, id(condition)))
        if found is None:
            widest = max(map(len, map(self._bounds.members.__getitem__, matrix)))
            self.spend((widest - 1) ** 3 // 2)  # sums of minima multiply their terms, which are then compared in pairs
            if widest > self._most_terms and self.focus is Focus.SCOPE and self.budget.allowed < inf:
                raise OverBudget  # from here on, a single operation can take minutes
            digits = int.from_bytes(b"".join(map(self._digits.__getitem__, matrix)))
            guards = int.from_bytes(_GUARD.to_bytes(_DIGIT_BYTES) * len(matrix))
            found = self._sets[matrix, id(condition)] = MatrixSet(matrix, condition, digits, guards)
        return found

    def _is_tie(self, face: Constraint) -> bool:
        return self.focus is Focus.NEAR and not face.value(self.scope.point)

    def _narrow_condition(self, condition: _Condition, faces: Piece) -> _Condition | None:
        if faces and self.focus:
            ties = tuple(filter(self._is_tie, faces))
            if not self.scope.decide([face for face in faces if face not in ties]):
                return None
            faces = ties
        if not faces:
            return condition
        key = frozenset(condition.faces + faces)
        if key not in self._conditions:
            self.spend(_CONDITION_WORK)
            part, found = condition.polyhedron.narrowed(faces), None
            if not part.is_empty():
                sides = (side for face in self.scope.spelt(part) for side in face.inequalities())
                needed = tuple([side for side in sides if not self.scope.truth(side)])
                found = _Condition(needed, part, in_piece(needed, self.scope.point))
                found = self._conditions.setdefault(frozenset(needed), found)
            self._conditions[key] = found
        return self._conditions[key]

    def _restrict(self, part: MatrixSet, needs: Iterable[ClockDifference], faces: Piece = ()) -> MatrixSet | None:
        self.spend(1)
        found = self._domain.restrict(part.matrix, needs)
        if found is None or (condition := self._narrow_condition(part.condition, faces + found[1])) is None:
            return None
        narrowed = self._set(found[0], condition)
        return part if narrowed.digits == part.digits and self._surely_includes(narrowed, part) else narrowed

    def _news(self, part: MatrixSet, needs: Iterable[ClockDifference]) -> list[ClockDifference]:
        """The bounds among `needs` that the set's matrix is not already known to imply."""
        least, matrix, size = self._bounds.least, part.matrix, isqrt(len(part.matrix))
        return [(i, j, b) for i, j, b in needs if least[old := matrix[i * size + j]][b] != old]

    def whole(self, state: State, zone: Matrix) -> MatrixSet:
        matrix, size = list(map(self._bounds.simplest.__getitem__, zone)), isqrt(len(zone))
        if self._timers:
            rows = [(*matrix[row : row + size], INFINITY) for row in range(0, len(matrix), size)]
            matrix = [*(bound for row in rows for bound in row), *[INFINITY] * size, ZERO]
        return self._set(matrix, self._always)

    def where(self, state: State, part: MatrixSet, piece: Piece) -> MatrixSet | None:
        if not piece:
            return part
        key = (part, piece, state.live)
        if key not in self._narrowed:
            self._narrowed[key] = self._restrict(part, self._domain.differences(piece, state.live + self._timers))
        return self._narrowed[key]

    def meet(self, first: MatrixSet, second: MatrixSet) -> MatrixSet | None:
        if first is second:
            return first
        key = (first, second)
        if key not in self._meets:
            found: MatrixSet | None
            if self._surely_includes(second, first):
                found = first
            elif self._surely_includes(first, second):
                found = second
            else:
                found = self._restrict(first, self._news(first, _entries(second.matrix)), second.condition.faces)
            self._meets[key] = found
        return self._meets[key]

    def minus(self, first: MatrixSet, second: MatrixSet) -> list[MatrixSet]:
        common = self.meet(first, second)
        if common is None or common is first:
            return [] if common else [first]
        bounds, left = self._bounds, []
        rest: MatrixSet | None = first
        for face in second.condition.faces:
            left.append(rest and self._restrict(rest, (), (face.negated(),)))
            rest = rest and self._restrict(rest, (), (face,))
        for i, j, bound in sorted(_entries(second.matrix), key=lambda entry: bool(entry[0] and entry[1])):
            for term in bounds.members[bound]:
                if rest and self._news(rest, [(i, j, term)]):
                    left.append(self._restrict(rest, [(j, i, self._opposite(term, 1 - bounds.terms[term][-1]))]))
                    rest = self._restrict(rest, [(i, j, term)])
        return list(filter(None, left))

    def _opposite(self, term: int, strict: object) -> int:
        return self._bounds.term((*[-number for number in self._bounds.terms[term][:-1]], int(bool(strict))))

    def _origins_of(self, step: Step) -> _Origins:
        origins = self._origins.get(step)
        if origins is None:
            key = (step.move.source.live, step.resets, step.target.live)
            if key not in self._origins:
                source, target = key[0] + self._timers, key[2] + self._timers
                parameters = len(self.network.parameters)
                values = {c: self._bounds.term((*form[:parameters], form[-1], 0)) for c, form in step.resets}
                new = self._origins[key] = _Origins()
                new.indices = (0, *[0 if clock in values else source.index(clock) + 1 for clock in target])
                new.shifts = (ZERO, *[values.get(clock, ZERO) for clock in target])
                new.negations = tuple([self._opposite(value, False) for value in new.shifts])
            origins = self._origins[step] = self._origins[key]
        return origins

    def before(self, part: MatrixSet, step: Step, target: MatrixSet) -> MatrixSet | None:
        origins, key = self._origins_of(step), (part, target)
        if key not in origins:
            plus, indices, values, negations = self._bounds.plus, origins.indices, origins.shifts, origins.negations
            needs = self._news(
                part,
                [
                    (indices[i], indices[j], plus[values[j]][plus[negations[i]][bound]])
                    for i, j, bound in _entries(target.matrix)
                ],
            )
            faces = target.condition.faces
            origins[key] = self._restrict(part, needs, faces) if needs or faces else part
        return origins[key]

    def past(self, state: State, part: MatrixSet, whole: MatrixSet) -> MatrixSet:
        if part is whole or state.urgent:
            return part
        found = self._pasts.get((part, whole))
        if found is None:
            # Only the lower bounds change: they become those that `whole` and the differences imply.
            plus, least, matrix = self._bounds.plus, self._bounds.least, list(part.matrix)
            size = isqrt(len(matrix))
            for clock in range(1, size):
                lowest = INFINITY
                for other in range(1, size):
                    lowest = least[lowest][plus[whole.matrix[other]][matrix[other * size + clock]]]
                matrix[clock] = lowest
            found = self._set(matrix, part.condition)
            found = self._pasts[part, whole] = whole if self._surely_includes(found, whole) else found
        return found

    def strict_past(self, state: State, part: MatrixSet, whole: MatrixSet) -> MatrixSet | None:
        """Like `past`, for delays that are not zero."""
        if state.urgent:
            return None
        bounds, size = self._bounds, isqrt(len(part.matrix))
        ceilings = [
            (clock, 0, bounds.term((*bounds.terms[term][:-1], 1)))
            for clock in range(1, size)
            for term in bounds.members[part.matrix[clock * size]]
        ]
        return self._restrict(self.past(state, part, whole), ceilings)

    def _surely_includes(self, outer: MatrixSet, inner: MatrixSet) -> bool:
        """Whether an inclusion can be shown on the whole scope as it is, without shrinking it."""
        if outer is inner:
            return True
        condition, guards = inner.condition, outer.guards
        if condition.at_point and (outer.digits + guards - inner.digits) & guards != guards:
            return False
        if outer.condition is not condition and not self._implies(condition, outer.condition):
            return False
        least = self._bounds.least
        for ours, theirs in zip(inner.matrix, outer.matrix, strict=True):
            if least[ours][theirs] != ours and not self._tighter(ours, theirs, condition):
                return False
        return True

    def _implies(self, first: _Condition, second: _Condition) -> bool:
        key = (id(first), id(second))
        if key not in self._implications:
            self._implications[key] = all(map(first.polyhedron.entails, second.faces))
        return self._implications[key]

    def _tighter(self, first: int, second: int, condition: _Condition) -> bool:
        bounds = self._bounds
        if condition is self._always:
            return bounds.tighter(first, second)
        key = (first, second, id(condition))
        if key not in self._tighter_within:
            self._tighter_within[key] = all(
                any(condition.polyhedron.entails(bounds.at_most(our, term)) for our in bounds.members[first])
                for term in bounds.members[second]
            )
        return self._tighter_within[key]

    def includes(self, outer: MatrixSet, inner: MatrixSet) -> bool:
        if inner.condition.at_point and (outer.digits + outer.guards - inner.digits) & outer.guards != outer.guards:
            return False
        key = (outer, inner)
        found = self._inclusions.get(key)
        if found is None:
            self.spend(1)
            found = self._surely_includes(outer, inner) or (bool(self.focus) and self._force_inclusion(outer, inner))
            self._inclusions[key] = found
        return found

    def _force_inclusion(self, outer: MatrixSet, inner: MatrixSet) -> bool:
        """If an inclusion holds at the reference point, shrink the scope until it holds everywhere."""
        bounds = self._bounds
        pairs = {(a, b) for a, b in zip(inner.matrix, outer.matrix, strict=True) if bounds.least[a][b] != a}
        if any(ours == INFINITY for ours, _ in pairs) or not self._implies(inner.condition, outer.condition):
            return False
        needed = [
            bounds.at_most(bounds.tightest_term(ours), term)
            for ours, theirs in sorted(pairs)
            for term in bounds.members[theirs]
            if not self._tighter(ours, term, inner.condition)
        ]
        return in_piece(needed, self.scope.point) and not any(map(self._is_tie, needed)) and self.scope.decide(needed)

    def covering(self, part: MatrixSet, others: list[MatrixSet]) -> MatrixSet | None:
        if part.condition.at_point:
            guards, margin = part.guards, part.guards - part.digits
            self.budget.spent += len(others) // 32
            others = [other for other in others if (other.digits + margin) & guards == guards]
        return None if not others else part if part in others else super().covering(part, others)

    def extent(self, part: MatrixSet) -> tuple[int, int]:
        return part.digits, -len(part.condition.faces)

    def fingerprint(self, part: MatrixSet) -> Hashable:
        return part.digits if part.condition.at_point else id(part.condition)

    def valuations(self, part: MatrixSet) -> Piece:
        return part.condition.faces

    def starts(self, part: MatrixSet) -> Piece | None:
        state, size = self.network.initial, len(self.network.clocks) + 1
        free = self._set([INFINITY if position % (size + 1) else ZERO for position in range(size**2)], self._always)
        piece = (*(self.network.start or ()), *self.constraints(state, part))
        found = self._restrict(free, self._domain.differences(piece, range(size - 1)))
        return found.condition.faces if found else None

    def constraints(self, state: State, part: MatrixSet) -> Piece:
        clocks = (0,) * len(self.network.clocks)
        faces = [face._replace(coefficients=face.coefficients + clocks) for face in part.condition.faces]
        return (*faces, *self._domain.constraints_over(state.live + self._timers, part.matrix))


def _entries(matrix: Sequence[int]) -> list[ClockDifference]:
    """The finite bounds off the diagonal."""
    size = isqrt(len(matrix))
    return [(at // size, at % size, bound) for at, bound in enumerate(matrix) if bound and at % (size + 1)]
