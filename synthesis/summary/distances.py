"""Exact distances from a point to the nearest point inside a region, or outside it.

Each parameter has a weight, and a move has the length r if no parameter changes by more than r times its weight.
A parameter of weight 0 stays where it is. With every weight 1, this is the maximum norm.
"""

import heapq
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from operator import mul
from typing import NamedTuple

from pta.geometry.polyhedra import farthest_point, find_point, polyhedron
from pta.linear import Constraint, Number, Piece, Point, Region, axis_bound, box_piece, in_piece
from pta.runtime.limits import Budget, OverBudget
from synthesis.summary.cells import OpenCell

Length = Fraction | float  # the only float is infinity

_NUDGES = 12  # how many ever smaller decimal steps are tried, to get past an open face
_PLAIN_DENOMINATOR, _MOST_TRIALS = 100, 64


class Nearest(NamedTuple):
    distance: Length
    point: Point | None = None  # at that distance or, if the border there is open, a little beyond it
    exact: bool = True  # if not, the search was cut short, and the true distance may be larger


class Surroundings:
    """The space as it is seen from one point. Faces are rewritten with that point as the origin."""

    def __init__(self, point: Point, weights: Sequence[Number], domain: Piece) -> None:
        """Only the points of `domain` count. It must hold `point`."""
        self._point, self._weights, self._domain = point, weights, domain
        self._scale = math.lcm(*[number.denominator for number in (*point, *weights)])
        self._whole_point = [int(value * self._scale) for value in point]
        self._whole_weights = [int(weight * self._scale) for weight in weights]
        self._faces: dict[Constraint, Constraint] = {}

    def _local(self, piece: Piece) -> Piece:
        faces = self._faces
        for face in piece:
            if face not in faces:
                value = sum(map(mul, face.coefficients, self._whole_point), face.constant * self._scale)
                faces[face] = Constraint(tuple(map(mul, face.coefficients, self._whole_weights)), value, face.relation)
        return tuple([side for face in piece for side in faces[face].inequalities()])

    def rays(self, parts: Region, holes: Region) -> list[tuple[Length, Length]]:
        """For each parameter alone: how far down and how far up the first point outside the region lies."""
        domain, inside, removed = self._local(self._domain), [*map(self._local, parts)], [*map(self._local, holes)]

        def reach(axis: int, sign: int) -> Length:
            whole = _stretch(domain, axis, sign)
            assert whole
            covered: _RayEnd = (Fraction(0), False)
            for start, end in sorted(found for piece in inside if (found := _stretch(piece, axis, sign))):
                if start <= covered:
                    covered = max(covered, end)
            first = min([covered, *(found[0] for hole in removed if (found := _stretch(hole, axis, sign)))])
            return first[0] if first < whole[1] else math.inf

        return [(reach(axis, -1), reach(axis, 1)) for axis in range(len(self._point))]

    def edge(self) -> Length:
        """The distance to the nearest face of the domain."""
        sides = [face.reduced() for face in self._local(self._domain) if any(face.coefficients)]
        # A range of one value is a constant, and has no edge to speak of.
        return min((-_gap(face) for face in sides if face.mirrored(">=") not in sides), default=math.inf)

    def nearest_outside(self, parts: Region, holes: Region, at_most: Length, budget: Budget) -> Nearest:
        """The nearest point of the domain that is in no part, or is in a hole. One is known at distance `at_most`.

        Space is cut along the parts' faces, the nearest cell first, so that distant parts are hardly looked at.
        """
        radius = at_most * Fraction(9, 8) or Fraction(1, 1024)  # a little more, to see past an open face
        inside, removed = (_near(map(self._local, region), radius) for region in (parts, holes))
        axes = _constrained_axes(inside + removed)
        frame = self._local(self._domain)
        if radius < math.inf:
            frame += box_piece([(-Fraction(radius), Fraction(radius))] * len(self._point))
        start = OpenCell.of(
            polyhedron(len(axes), _narrowed(frame, axes)),
            *([_narrowed(piece, axes) for piece in region] for region in (inside, removed)),
        )
        turn = itertools.count()
        queue: list[tuple[Length, int, OpenCell, bool]] = [(Fraction(0), 0, start, False)]
        while queue:
            least, _, cell, is_measured = heapq.heappop(queue)
            if is_measured:
                return Nearest(least, self._point_in(cell.shape.description(), axes, Fraction(least)))
            try:
                found = cell.examined(budget, tidy=False)
            except OverBudget:
                return Nearest(least, exact=False)
            if found is False:
                heapq.heappush(queue, (_distance(cell.shape.description(), len(axes)), -next(turn), cell, True))
            elif found is not True:
                for face, half in found.items():
                    if not half.shape.is_empty():
                        heapq.heappush(queue, (max(least, _gap(face)), -next(turn), half, False))
        return Nearest(math.inf)

    def nearest_inside(self, region: Region) -> Nearest:
        """The nearest point of the domain that lies in the region."""
        best: tuple[Length, Piece, list[int]] = (math.inf, (), [])
        pieces = _near(map(self._local, region), math.inf)
        for least, piece in sorted((max(map(_gap, piece), default=Fraction(0)), piece) for piece in pieces):
            if least >= best[0]:
                break
            axes = _constrained_axes([piece])
            narrow = _narrowed(piece + self._local(self._domain), axes)
            if find_point(len(axes), narrow) is not None and (distance := _distance(narrow, len(axes))) < best[0]:
                best = distance, narrow, axes
        if best[0] == math.inf:
            return Nearest(math.inf)
        return Nearest(best[0], self._point_in(best[1], best[2], Fraction(best[0])))

    def _point_in(self, piece: Piece, axes: list[int], distance: Fraction) -> Point:
        """Of the nearest points of a piece, the one for which the parameters move least in all."""
        size, point = len(axes), list(self._point)
        rows = [face._replace(coefficients=(*face.coefficients, *[0] * size)) for face in piece]
        for axis in range(size):  # one more variable bounds the size of each move
            unit = [int(other == axis) for other in range(size)]
            rows += [Constraint((*[sign * x for x in unit], *unit), 0, ">=") for sign in (1, -1)]
            rows.append(axis_bound(2 * size, size + axis, "<=", distance))
        moves = _past_open_faces(piece, farthest_point(rows, [0] * size + [-1] * size)[:size], distance)
        for axis, move in zip(axes, moves, strict=True):
            point[axis] += move * self._weights[axis]
        if all(value.denominator <= _PLAIN_DENOMINATOR for value in point):
            return tuple(point)
        return next(self._decimal_neighbours(point, piece, axes), tuple(point))

    def _decimal_neighbours(self, point: list[Number], piece: Piece, axes: list[int]) -> Iterator[Point]:
        """Points of the piece that are hardly farther than `point`, and are easier to read and to type."""
        moved = [axis for axis in axes if point[axis] != self._point[axis]]
        for digits in range(3, 3 + _NUDGES):
            choices = [[value] for value in point]
            for axis in moved:
                step = _power_of_ten(abs(Fraction(point[axis] - self._point[axis]))) / 10**digits
                choices[axis] = [math.floor(point[axis] / step) * step, math.ceil(point[axis] / step) * step]
            for trial in itertools.islice(itertools.product(*choices), _MOST_TRIALS):
                if in_piece(piece, [Fraction(trial[axis] - self._point[axis], self._weights[axis]) for axis in axes]):
                    yield trial


_RayEnd = tuple[Length, bool]  # a place on a ray; with true, the place just after it


def _stretch(piece: Piece, axis: int, sign: int) -> tuple[_RayEnd, _RayEnd] | None:
    """What a piece holds of a ray from the origin: its first place, and the first place after it."""
    start: _RayEnd = (Fraction(0), False)
    end: _RayEnd = (math.inf, False)
    for coefficients, value, relation in piece:
        if coefficients[axis] * sign <= 0 and (value < 0 or (not value and relation == ">")):
            return None
    for coefficients, value, relation in piece:
        if (slope := coefficients[axis] * sign) > 0:
            start = max(start, (Fraction(-value, slope), relation == ">"))
        elif slope:
            end = min(end, (Fraction(-value, slope), relation != ">"))
    return (start, end) if start < end else None


def _gap(face: Constraint) -> Fraction:
    """How far the origin is from satisfying a face. It is negative on the inner side."""
    return Fraction(-face.constant, sum(map(abs, face.coefficients)))


def _near(pieces: Iterable[Piece], radius: Length) -> list[Piece]:
    """The pieces that may meet a cube about the origin, each with only those faces that cut the cube."""
    above, below = (1, 0) if radius == math.inf else Fraction(radius).as_integer_ratio()
    kept = []
    for piece in pieces:
        cutting = []
        for face in piece:
            swing = sum(map(abs, face.coefficients)) * above
            if swing and abs(face.constant) * below <= swing:
                cutting.append(face)
            elif not face.holds(()):  # at the origin, and so in all the cube
                break
        else:
            kept.append(tuple(cutting))
    return list(dict.fromkeys(kept))


def _constrained_axes(pieces: Iterable[Piece]) -> list[int]:
    slopes = {face.coefficients for piece in pieces for face in piece}
    return [axis for axis, column in enumerate(zip(*slopes, strict=True)) if any(column)]


def _narrowed(piece: Piece, axes: list[int]) -> Piece:
    """Over some of the axes, with the others at the origin."""
    faces = (Constraint(tuple([slope[axis] for axis in axes]), value, relation) for slope, value, relation in piece)
    return tuple([face.reduced() for face in faces if any(face.coefficients)])


def _distance(piece: Piece, size: int) -> Fraction:
    """From the origin to a piece that is not empty."""
    rows = [face._replace(coefficients=(*face.coefficients, 0)) for face in piece]
    for axis, sign in itertools.product(range(size), (1, -1)):
        rows.append(Constraint((*[sign * (other == axis) for other in range(size)], 1), 0, ">="))
    return Fraction(farthest_point([*rows, axis_bound(size + 1, size, ">=", 0)], [0] * size + [-1])[-1])


def _power_of_ten(number: Fraction) -> Fraction:
    """A power of ten of about the same size as the number."""
    return Fraction(10) ** (len(str(number.numerator)) - len(str(number.denominator)))


def _past_open_faces(piece: Piece, border: Point, distance: Fraction) -> Point:
    """A point of the piece that is close to a point of its closure, and is short to write if it can be."""
    if in_piece(piece, border):
        return border
    first_step = _power_of_ten(distance) / 100
    for step in (first_step / 10**power for power in range(_NUDGES)):
        for axis, sign in itertools.product(range(len(border)), (1, -1)):
            if in_piece(piece, moved := (*border[:axis], border[axis] + sign * step, *border[axis + 1 :])):
                return moved
    found = find_point(len(border), piece + box_piece([(x - first_step, x + first_step) for x in border]))
    assert found is not None
    return found
