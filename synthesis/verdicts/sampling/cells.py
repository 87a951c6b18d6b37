"""Convex cells of a tile, and the points at which they are tested.

Points and cuts are exact. Floating point only chooses them, in a frame where the tile's bounding box is a unit cube.
"""

import math
import random
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cached_property

import numpy
from numpy.typing import NDArray

from pta.geometry.polyhedra import Polyhedron, farthest_point, find_point, polyhedron
from pta.linear import Constraint, Number, Piece, Point, constraint, in_piece

Coordinates = NDArray[numpy.float64]

_INSIDE = Fraction(1, 1024)  # of the way from an open face to the centre...
_FARTHEST_INSIDE = Fraction(1, 64)  # ...but in a huge tile no farther than this, where floating point can tell
_RESOLUTION = Fraction(1, 1 << 30)
_WIDE = 1000  # a range that spans so many units may have features at any scale
_GRAIN = 1 << 24  # of the coordinates of a sampled point
_TOLERANCE = 1e-9
_TRIES_A_POINT = 64
_PLACES_FOR_A_SHARE = 512


def between(first: Point, second: Point, share: Fraction) -> Point:
    return tuple(one + (other - one) * share for one, other in zip(first, second, strict=True))


def centre_of(points: Sequence[Point]) -> Point:
    return tuple(Fraction(sum(values), len(points)) for values in zip(*points, strict=True))


def _norm(values: Iterable[Number]) -> Number:
    return max((max(value, -value) for value in values), default=0)


def round_number(low: float | Number, high: float | Number) -> Fraction:
    """One with few digits in [low, high], near the middle."""
    middle, digits = (Fraction(low) + Fraction(high)) / 2, -math.ceil(math.log10(high - low)) - 1
    while not low <= (found := round(middle, digits)) <= high:
        digits += 1
    return found


class CellFrame:
    """A bounded piece that is to be cut up."""

    def __init__(self, piece: Piece, dimension: int, chance: random.Random) -> None:
        self.piece, self.dimension, self.chance = piece, dimension, chance
        self.shape = shape = polyhedron(dimension, piece)
        ends = []
        for axis in range(dimension):
            direction = [int(other == axis) for other in range(dimension)]
            low, high = shape.minimum(direction), shape.maximum(direction)
            assert low and high
            ends.append((low.value, high.value))
        self.lows, self.spans = [low for low, _ in ends], [high - low for low, high in ends]
        self.widths = [span or Fraction(1) for span in self.spans]
        self._places: dict[Point, Coordinates] = {}

    def place(self, point: Point) -> Coordinates:
        if point not in self._places:
            coordinates = zip(point, self.lows, self.widths, strict=True)
            self._places[point] = numpy.array([float((value - low) / width) for value, low, width in coordinates])
        return self._places[point]

    def places(self, points: Iterable[Point]) -> Coordinates:
        found = [self.place(point) for point in points]
        return numpy.array(found).reshape(len(found), self.dimension)

    def point(self, place: Coordinates) -> Point:
        coordinates = zip(place, self.lows, self.widths, strict=True)
        return tuple(low + width * Fraction(round(share * _GRAIN), _GRAIN) for share, low, width in coordinates)

    def slope(self, coefficients: Sequence[int]) -> Coordinates:
        return numpy.array([float(c * width) for c, width in zip(coefficients, self.widths, strict=True)])

    def whole_direction(self, normal: Coordinates, tolerance: float) -> tuple[int, ...]:
        """Small whole coefficients whose `slope` is within an angle of a unit vector."""
        real = normal / numpy.array([float(width) for width in self.widths])
        real, scale = real / abs(real).max(), 1
        while True:
            coefficients = tuple(round(value * scale) for value in real)
            slope = self.slope(coefficients)
            if numpy.linalg.norm(slope / numpy.linalg.norm(slope) - normal) <= tolerance:
                return coefficients
            scale = math.ceil(scale * 1.2)


class ConvexCell:
    def __init__(self, frame: CellFrame, shape: Polyhedron, most_corners: int) -> None:
        self.frame, self.shape, self.most_corners = frame, shape, most_corners
        self.faces = shape.constraints()
        if shape.keeps_vertices:
            self.vertices = shape.vertices()
        else:
            directions = (self._random_direction() for _ in range(max(most_corners, 2 * frame.dimension)))
            self.vertices = sorted({self.farthest(direction) for direction in directions})
        self.has_all_corners = shape.keeps_vertices and len(self.vertices) <= most_corners
        self.places = frame.places(self.vertices)
        _, sizes, axes = numpy.linalg.svd(self.places - self.places.mean(axis=0), full_matrices=False)
        self.rank = shape.affine_dimension() if shape.keeps_vertices else int((sizes > _TOLERANCE).sum())
        self.axes = axes[: self.rank]  # an orthonormal basis of the directions within the cell
        self.size = float(numpy.prod(numpy.ptp(self.places @ self.axes.T, axis=0)))
        self.extents = numpy.ptp(self.places, axis=0)

    def cut(self, face: Constraint) -> list["ConvexCell"]:
        sides = (self.shape.where(side) for side in (face, face.negated()))
        return [ConvexCell(self.frame, side, self.most_corners) for side in sides if not side.is_empty()]

    def halving(self) -> Constraint:
        """Across the longest extent."""
        axis = int(self.extents.argmax())
        low, high = (end(vertex[axis] for vertex in self.vertices) for end in (min, max))
        level = round_number(low + (high - low) * Fraction(2, 5), high - (high - low) * Fraction(2, 5))
        return constraint([-int(other == axis) for other in range(self.frame.dimension)], level, ">=")

    def _random_direction(self) -> Coordinates:
        return numpy.array([self.frame.chance.gauss() for _ in range(self.frame.dimension)])

    def farthest(self, direction: Coordinates) -> Point:
        """The vertex that is farthest in a direction of the frame."""
        if self.shape.keeps_vertices:
            return self.vertices[int((self.places @ direction).argmax())]
        real = direction / numpy.array([float(width) for width in self.frame.widths])
        return farthest_point(self.faces, [round(value * _GRAIN) for value in real / abs(real).max()])

    @cached_property
    def centre(self) -> Point:
        centre = centre_of(self.vertices)
        if in_piece(self.faces, centre):
            return centre
        inner = find_point(self.frame.dimension, self.faces)  # a sample of the vertices may lie in one open face
        assert inner is not None
        return centre_of([centre, inner])

    def within(self, point: Point) -> Point:
        """A point of the closure, moved just inside if the tile lacks it. Cuts do not count: both sides test them."""
        if in_piece(self.frame.piece, point):
            return point
        farthest = max(_FARTHEST_INSIDE, _RESOLUTION * _norm(point))
        return between(point, self.centre, min(_INSIDE, farthest / self._distance(point)))

    def _distance(self, point: Point) -> Number:
        return _norm(one - other for one, other in zip(point, self.centre, strict=True))

    def ladder(self) -> list[Point]:
        """In a very wide cell, points at every scale, from the centre down to the corner nearest the origin."""
        corner = min(self.vertices, key=_norm)
        distance = self._distance(corner)
        rungs = math.ceil(math.log2(distance)) if distance > _WIDE / 2 else 0
        return [between(corner, self.centre, Fraction(1, 2**rung)) for rung in range(1, rungs + 1)]

    @cached_property
    def corners(self) -> list[Point]:
        """All vertices, or a sample of them."""
        many = len(self.vertices) > self.most_corners
        return self.frame.chance.sample(self.vertices, self.most_corners) if many else self.vertices

    @cached_property
    def _rows(self) -> tuple[Coordinates, Coordinates]:
        sides = [side for face in self.faces for side in face.inequalities()]
        slopes = numpy.array([self.frame.slope(side.coefficients) for side in sides])
        slopes = slopes.reshape(len(sides), self.frame.dimension)
        lengths = numpy.linalg.norm(slopes, axis=1)
        return slopes / lengths[:, None], numpy.array([float(side.value(self.frame.lows)) for side in sides]) / lengths

    def _clearances(self, places: Coordinates) -> Coordinates:
        slopes, offsets = self._rows
        return places @ slopes.T + offsets

    def touches(self, places: Coordinates) -> NDArray[numpy.bool_]:
        """Which places lie in the closure."""
        return numpy.asarray((self._clearances(places) > -_TOLERANCE).all(axis=1))

    def filled_share(self) -> float:
        """Roughly how much of the frame the cell fills."""
        places = numpy.random.default_rng(0).random((_PLACES_FOR_A_SHARE, self.frame.dimension))
        return float(self.touches(places).mean())

    def shared_faces(self, first: Sequence[Point], second: Sequence[Point]) -> NDArray[numpy.int64]:
        """For each pair of points, on how many faces both lie. The ends of an edge share the most."""
        ours, theirs = (abs(self._clearances(self.frame.places(points))) < _TOLERANCE for points in (first, second))
        return ours.astype(numpy.int64) @ theirs.T.astype(numpy.int64)

    def face_centres(self) -> list[Point]:
        tight = abs(self._clearances(self.places)) < _TOLERANCE
        groups = [[self.vertices[index] for index in column.nonzero()[0]] for column in tight.T]
        centres = [centre_of(group) for group in groups if 1 < len(group) < len(self.vertices)]
        return centres if len(centres) <= self.most_corners else self.frame.chance.sample(centres, self.most_corners)

    def scatter(self, count: int) -> list[Point]:
        """Interior points: evenly spread where the cell fills enough of its bounding box, and at random elsewhere."""
        chance, dimension = self.frame.chance, self.frame.dimension
        if not self.rank or count <= 0:
            return []
        points: list[Point] = []
        if self.rank == dimension:
            # An additive recurrence by the powers of a generalised golden ratio leaves no large gaps.
            ratio = 2.0
            for _ in range(20):
                ratio = (1 + ratio) ** (1 / (dimension + 1))
            steps = numpy.outer(numpy.arange(count * _TRIES_A_POINT), ratio ** -numpy.arange(1.0, dimension + 1))
            shares = (steps + [chance.random() for _ in range(dimension)]) % 1
            places = self.places.min(axis=0) + shares * self.extents
            clear = (self._clearances(places) > dimension / _GRAIN).all(axis=1)  # so that rounding leaves them inside
            points = [self.frame.point(place) for place in places[clear][:count]]
        while len(points) < count:
            ends = [*chance.sample(self.vertices, min(self.rank, len(self.vertices))), self.centre]
            weights = [1 + int(1024 * chance.expovariate(1)) for _ in ends]
            sums = (
                sum(w * value for w, value in zip(weights, values, strict=True)) for values in zip(*ends, strict=True)
            )
            points.append(tuple(Fraction(total, sum(weights)) for total in sums))
        return points
