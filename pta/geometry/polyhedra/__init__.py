"""Convex rational polyhedra with open and closed faces. The only package that imports PPL.

PPL keeps vertices, and a box in dozens of dimensions has too many. What is built with `polyhedron` and `narrowed`
turns to linear programming before that happens, as long as nobody asks for vertices or a hull.

Open faces cost PPL a dimension. A polyhedron from `motion.lean` does without it until it meets one that has it.
"""

import functools
import math
from collections.abc import Hashable, Iterable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from pta.geometry.polyhedra.library import ppl
from pta.linear import Constraint, Piece, Point, axis_bound, closure, constraint, in_piece, interior

_INCLUDED = ppl.Poly_Con_Relation.is_included()
_DISJOINT = ppl.Poly_Con_Relation.is_disjoint()
_SUBSUMES = ppl.Poly_Gen_Relation.subsumes()
_JUST_PAST = Fraction(1, 1024)
_FEW_DIMENSIONS = 7
_MOST_GENERATORS = 600
_CUTS_BETWEEN_COUNTS = 2


@functools.lru_cache(maxsize=1 << 14)
def _native(part: Constraint) -> Any:
    form = ppl.Linear_Expression(part.coefficients, part.constant)
    return form >= 0 if part.relation == ">=" else form > 0 if part.relation == ">" else form == 0


@functools.lru_cache(maxsize=1 << 10)
def _form(direction: tuple[int, ...], sign: int) -> Any:
    return ppl.Linear_Expression([sign * c for c in direction], 0)


@functools.cache
def _axes(dimension: int) -> list[Any]:
    """Each coordinate, and then its negation."""
    return [_form((*[0] * axis, 1), sign) for sign in (1, -1) for axis in range(dimension)]


def _coordinates(generator: Any, dimension: int) -> Point:
    divisor = int(generator.divisor())
    values = [Fraction(int(c), divisor) if c % divisor else int(c) // divisor for c in generator.coefficients()]
    return (*values, *[0] * (dimension - len(values)))


class Extreme(NamedTuple):
    value: Fraction
    attained: bool


class Polyhedron:
    """Immutable: every operation returns a new one."""

    __slots__ = ("_native", "dimension")
    keeps_vertices = True

    def __init__(self, dimension: int, constraints: Iterable[Constraint] = ()) -> None:
        self.dimension = dimension
        self._native = ppl.NNC_Polyhedron(dimension, "universe")
        for part in constraints:
            self._native.add_constraint(_native(part))

    @staticmethod
    def nothing(dimension: int) -> "Polyhedron":
        return Polyhedron(dimension, [Constraint((0,) * dimension, -1, ">=")])

    def _copy(self) -> "Polyhedron":
        copy = Polyhedron.__new__(Polyhedron)
        copy.dimension, copy._native = self.dimension, ppl.NNC_Polyhedron(self._native)
        return copy

    def _full(self) -> Any:
        """The native polyhedron, in the form that allows open faces."""
        if type(self._native) is ppl.C_Polyhedron:
            self._native = ppl.NNC_Polyhedron(self._native)
        return self._native

    def __reduce__(self) -> tuple[Any, ...]:
        return polyhedron, (self.dimension, self.constraints())

    def where(self, *constraints: Constraint) -> "Polyhedron":
        result = self._copy()
        for part in constraints:
            result._native.add_constraint(_native(part))
        return result

    def narrowed(self, constraints: Iterable[Constraint]) -> "Polyhedron":
        """Like `where`, but the result stops keeping vertices once they are too many."""
        if self.dimension <= _FEW_DIMENSIONS:
            return self.where(*constraints)
        result, pending = self._copy(), list(constraints)
        while pending:
            if len(result._native.minimized_generators()) > _MOST_GENERATORS:
                return _System(self.dimension, (*result.constraints(), *pending))
            for part in pending[:_CUTS_BETWEEN_COUNTS]:
                result._native.add_constraint(_native(part))
            del pending[:_CUTS_BETWEEN_COUNTS]
        return result

    def intersection(self, other: "Polyhedron") -> "Polyhedron":
        result = self._copy()
        result._native.intersection_assign(other._full())
        return result

    def hull(self, other: "Polyhedron") -> "Polyhedron":
        result = self._copy()
        result._native.poly_hull_assign(other._full())
        return result

    def is_empty(self) -> bool:
        return bool(self._native.is_empty())

    def holds(self, point: Point) -> bool:
        scale = math.lcm(*[value.denominator for value in point])
        generator = ppl.point(ppl.Linear_Expression([int(value * scale) for value in point], 0), scale)
        return bool(self._native.relation_with(generator).implies(_SUBSUMES))

    def integer_box(self) -> tuple[Point, list[range]] | None:
        """An integer point near the middle, perhaps outside, and the whole values along each axis.

        None if the polyhedron is unbounded, or if that is not cheap to tell.
        """
        spanning = list(self._native.generators())
        if any(map(ppl.Generator.is_line_or_ray, spanning)):
            return None
        corners = [(each.coefficients(), int(each.divisor())) for each in spanning]
        scale = math.lcm(*[divisor for _, divisor in corners])
        columns = list(zip(*[[int(c) * (scale // divisor) for c in row] for row, divisor in corners], strict=True))
        centre = tuple([(2 * sum(values) // (len(corners) * scale) + 1) // 2 for values in columns])
        return centre, [range(-(-min(values) // scale), max(values) // scale + 1) for values in columns]

    def entails(self, part: Constraint) -> bool:
        return bool(self._native.relation_with(_native(part)).implies(_INCLUDED))

    def truth(self, part: Constraint) -> bool | None:
        """Whether a constraint holds everywhere or nowhere; None if it cuts the polyhedron."""
        relation = self._native.relation_with(_native(part))
        return True if relation.implies(_INCLUDED) else False if relation.implies(_DISJOINT) else None

    def includes(self, other: "Polyhedron") -> bool:
        if type(self._native) is type(other._native):
            return bool(self._native.contains(other._native))
        return bool(self._full().contains(other._full()))

    def meets(self, other: "Polyhedron") -> bool:
        return not self._full().is_disjoint_from(other._full())

    def affine_dimension(self) -> int:
        return int(self._native.affine_dimension())

    def constraints(self) -> Piece:
        """A list with no redundant member."""
        found, zeros = [], (0,) * self.dimension
        for part in self._native.minimized_constraints():
            coefficients, constant = (*map(int, part.coefficients()), *zeros), int(part.inhomogeneous_term())
            if part.is_strict_inequality():  # PPL leaves a common factor in some of these
                found.append(Constraint(coefficients[: self.dimension], constant, ">").reduced())
            else:
                found.append(Constraint(coefficients[: self.dimension], constant, "=" if part.is_equality() else ">="))
        return tuple(found)

    def description(self) -> Piece:
        """Like `constraints`, but with redundant members where removing them is costly."""
        return self.constraints()

    def _closure(self) -> Any:
        if type(self._native) is ppl.C_Polyhedron:
            return self._native
        closed = self._copy()._native
        closed.topological_closure_assign()
        return closed

    def vertices(self) -> list[Point]:
        """The vertices of the closure, sorted."""
        return sorted(_coordinates(g, self.dimension) for g in self._closure().minimized_generators() if g.is_point())

    def generator_count(self) -> int:
        """How many vertices and directions span it. The cost of an operation grows with that."""
        return len(self._native.minimized_generators())

    def extent(self, grid: int) -> list[float]:
        """The least value of each coordinate, and then of its negation, in whole steps of 1 / grid, rounded down."""
        ends = map(self._native.minimize, _axes(self.dimension))
        return [int(end["inf_n"] * grid // end["inf_d"]) if end["bounded"] else -math.inf for end in ends]

    def directions(self) -> list[Point]:
        """The directions in which the polyhedron is unbounded, sorted. A line gives two."""
        spanning = [each for each in self._native.minimized_generators() if each.is_line_or_ray()]
        rays = [((*map(int, g.coefficients()), *[0] * (self.dimension - g.space_dimension())), g) for g in spanning]
        return sorted([*(ray for ray, _ in rays), *(tuple([-c for c in ray]) for ray, g in rays if g.is_line())])

    def float_vertices(self) -> list[list[float]]:
        """Like `vertices`, but rounded and in any order, which is several times as quick."""
        corners = ((g.coefficients(), int(g.divisor())) for g in self._closure().minimized_generators() if g.is_point())
        return [[int(c) / divisor for c in row] + [0.0] * (self.dimension - len(row)) for row, divisor in corners]

    def outline(self) -> Hashable:
        """A key that equal polyhedra share, and that others seldom do."""
        spanning = list(self._closure().minimized_generators())
        if any(each.is_line() for each in spanning):  # then the other generators are not unique
            axes = ([*[0] * axis, sign] for axis in range(self.dimension) for sign in (1, -1))
            return tuple([(end := self.maximum(axis)) and end.value for axis in axes])
        relation = self._native.relation_with
        return frozenset(
            (_coordinates(g, self.dimension), relation(g).implies(_SUBSUMES)) if g.is_point() else g.coefficients()
            for g in spanning
        )

    def maximum(self, direction: Sequence[int]) -> Extreme | None:
        """The least upper bound of `direction · point`; None if there is none."""
        return self._extreme(direction, 1)

    def minimum(self, direction: Sequence[int]) -> Extreme | None:
        return self._extreme(direction, -1)

    def _extreme(self, direction: Sequence[int], sign: int) -> Extreme | None:
        found = self._native.maximize(_form(tuple(direction), sign))
        if not found["bounded"]:
            return None
        return Extreme(Fraction(sign * int(found["sup_n"]), int(found["sup_d"])), found["maximum"])


class _System(Polyhedron):
    """A polyhedron that answers by linear programming, from its constraints alone."""

    __slots__ = ("_points", "_rows", "_searched")
    keeps_vertices = False

    def __init__(self, dimension: int, constraints: Iterable[Constraint], points: Iterable[Point] = ()) -> None:
        self.dimension, self._rows = dimension, tuple(dict.fromkeys(constraints))
        self._points, self._searched = list(points), False  # known members, which refute most questions

    def __getattr__(self, name: str) -> Any:
        if name != "_native":
            raise AttributeError(name)
        self._native = Polyhedron(self.dimension, self._rows)._native
        return self._native

    def narrowed(self, constraints: Iterable[Constraint]) -> Polyhedron:
        added = tuple(constraints)
        return _System(self.dimension, self._rows + added, [p for p in self._points[-8:] if in_piece(added, p)])

    def where(self, *constraints: Constraint) -> Polyhedron:
        return self.narrowed(constraints)

    def intersection(self, other: Polyhedron) -> Polyhedron:
        return self.narrowed(other.constraints())

    def holds(self, point: Point) -> bool:
        return in_piece(self._rows, point)

    def integer_box(self) -> None:
        return None

    def affine_dimension(self) -> int:
        if self.is_empty():
            return 0
        solid = find_point(self.dimension, interior(self._rows))
        flat = (p for p in self._rows if p.relation == "=" or (solid is None and self.entails(p.mirrored(">="))))
        return Polyhedron(self.dimension, [part._replace(relation="=") for part in flat]).affine_dimension()

    def _admits(self, *parts: Constraint) -> bool:
        if any(in_piece(parts, point) for point in self._points):
            return True
        point = find_point(self.dimension, self._rows + parts)
        if point is not None:
            self._points.append(point)
        return point is not None

    def is_empty(self) -> bool:
        if not self._searched:
            self._searched = True
            self._admits()
        return not self._points

    def entails(self, part: Constraint) -> bool:
        rows = self._rows
        return (
            part in rows
            or not any(
                self._surely_breaks(side)
                or find_point(self.dimension, (*_linked(rows, side), side.negated())) is not None
                for side in part.inequalities()
            )
            or self.is_empty()
        )

    def _surely_breaks(self, side: Constraint) -> bool:
        """Whether a known point breaks an inequality, or can be moved along one axis until it does."""
        if not all(side.holds(point) for point in self._points):
            return True
        for point in self._points[:1]:
            overshoot = side.value(point) + _JUST_PAST
            for axis in [axis for axis, slope in enumerate(side.coefficients) if slope][:2]:
                moved = (*point[:axis], point[axis] - overshoot / side.coefficients[axis], *point[axis + 1 :])
                if in_piece((row for row in self._rows if row.coefficients[axis]), moved):
                    return True
        return False

    def truth(self, part: Constraint) -> bool | None:
        if self.entails(part):
            return True
        refuted = self.entails(part.negated()) if part.relation != "=" else not self._admits(part)
        return False if refuted else None

    def includes(self, other: Polyhedron) -> bool:
        return all(map(other.entails, self._rows))

    def meets(self, other: Polyhedron) -> bool:
        return not self.intersection(other).is_empty()

    def description(self) -> Piece:
        return self._rows

    def constraints(self) -> Piece:
        if self.is_empty():
            return (Constraint((0,) * self.dimension, -1, ">="),)
        kept = list(dict.fromkeys(part.reduced() for part in self._rows))
        inner = find_point(self.dimension, interior(kept))
        for part in list(kept):
            others = [other for other in kept if other != part]
            if _System(self.dimension, others, [inner or self._points[0]]).entails(part):
                kept = others
        self._rows = tuple(kept)
        return self._rows

    def _extreme(self, direction: Sequence[int], sign: int) -> Extreme | None:
        direction = [sign * c for c in direction]
        rows = _linked(self._rows, Constraint(tuple(direction), 0, ">="))
        problem = _program(self.dimension, closure(rows), direction)
        if self.is_empty() or problem.solve()["status"] != "optimized":
            return None
        value = Fraction(*map(int, problem.optimal_value().as_integer_ratio()))
        return Extreme(
            sign * value, find_point(self.dimension, (*rows, constraint(direction, -value, "="))) is not None
        )


def _linked(rows: Iterable[Constraint], part: Constraint) -> list[Constraint]:
    """The rows that share a variable with `part`, directly or through other rows. The rest cannot bear on it."""
    variables, found, rest = _support(part), [], [(row, _support(row)) for row in rows]
    while joining := [(row, support) for row, support in rest if support & variables]:
        rest = [(row, support) for row, support in rest if not support & variables]
        for row, support in joining:
            found.append(row)
            variables |= support
    return found


@functools.lru_cache(maxsize=1 << 14)
def _support(part: Constraint) -> int:
    return sum(1 << axis for axis, coefficient in enumerate(part.coefficients) if coefficient)


def polyhedron(dimension: int, constraints: Iterable[Constraint] = ()) -> Polyhedron:
    """A polyhedron that is safe in any number of dimensions."""
    return Polyhedron(dimension).narrowed(constraints)


def _program(dimension: int, constraints: Iterable[Constraint], objective: Sequence[int]) -> Any:
    problem = ppl.MIP_Problem(dimension)
    for part in constraints:
        problem.add_constraint(_native(part))
    problem.set_objective_function(ppl.Linear_Expression(list(objective), 0))
    return problem


def find_point(dimension: int, constraints: Iterable[Constraint]) -> Point | None:
    """A point that satisfies the constraints, or None. A linear program, so it suits many dimensions."""
    # One more variable is the room left by the strict constraints.
    rows = [
        Constraint(
            (*part.coefficients, -int(part.relation == ">")), part.constant, "=" if part.relation == "=" else ">="
        )
        for part in constraints
    ]
    problem = _program(dimension + 1, [*rows, axis_bound(dimension + 1, dimension, "<=", 1)], [0] * dimension + [1])
    if not problem.is_satisfiable():
        return None
    point = _coordinates(problem.optimizing_point(), dimension + 1)
    return point[:-1] if point[-1] > 0 else None


def farthest_point(constraints: Iterable[Constraint], direction: Sequence[int]) -> Point:
    """Where `direction · point` is greatest in the closure of a bounded polyhedron that is not empty."""
    return _coordinates(_program(len(direction), closure(constraints), direction).optimizing_point(), len(direction))
