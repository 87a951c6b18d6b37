"""Convex cells of a box. Their faces are exact. Floating point only chooses them, in coordinates that make the box the
cube [-1, 1]^d."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cache, cached_property
from typing import NamedTuple

import numpy
from numpy.typing import NDArray

from pta.geometry.polyhedra import Polyhedron
from pta.linear import Constraint, Number, Piece, Point, constraint
from smc.cells.counts import CellShape, Reals

SAMPLES = 64  # points that stand for a cell
_CANDIDATES = 256  # from which they are drawn
_ON_A_FACE = 1e-12
_FLAT = 1e-11
_THICKNESS_OF_A_FACE = 2e-3  # what a flat cell counts for, so that it gets some attention
_SKEW = 0.004  # of a rounded direction, as a share of its range across the cell
_LARGEST_DENOMINATOR = 2000


def round_number(low: float, high: float) -> Fraction:
    """A number with few digits in [low, high], near the middle."""
    middle, digits = (Fraction(low) + Fraction(high)) / 2, -math.ceil(math.log10(high - low)) - 1
    while not low <= (found := round(middle, digits)) <= high:
        digits += 1
    return found


@cache
def _scatter(dimension: int) -> Reals:
    """Points in the unit cube. An additive recurrence by the powers of a generalised golden ratio leaves no large
    gaps."""
    ratio = 2.0
    for _ in range(30):
        ratio = (1 + ratio) ** (1 / (dimension + 1))
    return (0.5 + numpy.outer(numpy.arange(1, _CANDIDATES + 1), ratio ** -numpy.arange(1.0, dimension + 1))) % 1


class Cube:
    """Converts between the parameters' values and the coordinates of the cube."""

    def __init__(self, ranges: Sequence[tuple[Number, Number]]) -> None:
        self.ranges, self.dimension = tuple(ranges), len(ranges)
        self._middles = [Fraction(low + high, 2) for low, high in ranges]
        self.middles = numpy.array([float(middle) for middle in self._middles])
        self.halves = numpy.array([float(Fraction(high - low, 2)) or 1.0 for low, high in ranges])

    def places(self, points: Sequence[Point]) -> Reals:
        offsets = [
            [float(value - middle) for value, middle in zip(each, self._middles, strict=True)] for each in points
        ]
        return numpy.asarray(numpy.reshape(offsets, (len(points), self.dimension)) / self.halves)

    def values(self, places: Reals) -> Reals:
        return numpy.asarray(places * self.halves + self.middles)

    def points(self, places: Reals, steps: int = 2**30) -> list[Point]:
        """The nearest exact points, of a grid with so many steps along each range."""
        axes = [(Fraction(low), Fraction(high - low, steps)) for low, high in self.ranges]
        rows = numpy.rint((places + 1) / 2 * steps).astype(int).tolist()
        return [tuple(low + step * count for (low, step), count in zip(axes, row, strict=True)) for row in rows]

    def plane(self, face: Constraint) -> Reals:
        """A face in the cube's coordinates: its constant, then its slopes, scaled so that the slopes' absolute values
        sum to 1."""
        plane = numpy.array([float(face.value(self._middles)), *(self.halves * [float(c) for c in face.coefficients])])
        return plane / (abs(plane[1:]).sum() or 1.0)  # type: ignore[no-any-return]

    def exact_face(self, plane: Reals, strict: bool) -> Constraint | None:
        """The positive side of a plane whose coefficients are simple fractions, up to rounding. None if they are
        not."""
        slopes = numpy.where(abs(plane[1:]) > 1e-10 * abs(plane[1:]).max(), plane[1:], 0.0) / self.halves
        numbers = numpy.append(slopes, plane[0] - slopes @ self.middles) / abs(slopes).max()
        exact = [Fraction(number).limit_denominator(_LARGEST_DENOMINATOR) for number in numbers]
        face = constraint(exact[:-1], exact[-1], ">" if strict else ">=")
        return face if abs(self.plane(face) - plane / abs(plane[1:]).sum()).max() < 1e-11 else None


class CutDirection(NamedTuple):
    """A sum of the parameters with whole coefficients, and its range across a cell."""

    coefficients: tuple[int, ...]
    low: float
    high: float
    plane: Reals  # the same in the cube, scaled to rise from 0 to 1

    def above(self, low: float, high: float) -> Constraint:
        """The points past a round level that lies between these two shares of the range."""
        level = round_number(*(self.low + share * (self.high - self.low) for share in (low, high)))
        return constraint(self.coefficients, -level, ">")


class ConvexCell:
    def __init__(self, cube: Cube, polyhedron: Polyhedron) -> None:
        self.cube, self.polyhedron, self.faces = cube, polyhedron, polyhedron.constraints()
        self.corners = polyhedron.vertices()
        self.vertices = cube.places(self.corners)
        self.lows, self.extents = self.vertices.min(axis=0), numpy.ptp(self.vertices, axis=0)
        self._sides = [side for face in self.faces for side in face.inequalities()]
        self._planes = numpy.array([cube.plane(side) for side in self._sides])

    def cut(self, face: Constraint) -> list["ConvexCell"]:
        """Both sides of a face; or nothing, if the cell lies on one."""
        sides = [self.polyhedron.where(side) for side in (face, face.negated())]
        return [] if any(side.is_empty() for side in sides) else [ConvexCell(self.cube, side) for side in sides]

    def where(self, faces: Piece) -> "ConvexCell | None":
        part = self.polyhedron.where(*faces) if faces else None
        return self if part is None else None if part.is_empty() else ConvexCell(self.cube, part)

    @property
    def is_flat(self) -> bool:
        """Whether it has no volume, even in the parameters that the box lets vary."""
        return self.polyhedron.affine_dimension() < sum(low < high for low, high in self.cube.ranges)

    def holds(self, places: Reals) -> NDArray[numpy.bool_]:
        """Whether each of these places lies in the cell, up to rounding."""
        least = [_FLAT if side.relation == ">" else -_FLAT for side in self._sides]
        return numpy.asarray((self._clearances(places) > least).all(axis=1))

    def _clearances(self, places: Reals) -> Reals:
        return numpy.asarray(places @ self._planes[:, 1:].T + self._planes[:, 0])

    @cached_property
    def shape(self) -> CellShape:
        masks = (abs(self._clearances(self.vertices)) <= _ON_A_FACE) @ (1 << numpy.arange(len(self._sides)))
        open_faces = sum(1 << number for number, side in enumerate(self._sides) if side.relation == ">")
        return CellShape(self.vertices, masks, open_faces)

    @property
    def is_simple(self) -> bool:
        """Whether it has few enough faces and vertices to be cut further."""
        return len(self._sides) < 30 and len(self.vertices) < 200

    @cached_property
    def _sampled(self) -> tuple[Reals, float]:
        """Points spread over the cell, and its estimated volume. They are drawn from its bounding box, which for a
        slanted cell is turned to the cell's principal axes."""
        dimension, middle = self.cube.dimension, self.vertices.mean(axis=0)
        axes = numpy.eye(dimension)
        if any(numpy.count_nonzero(plane[1:]) > 1 for plane in self._planes):
            turned = numpy.linalg.svd(self.vertices - middle)[2]
            sizes = [numpy.prod(numpy.ptp(self.vertices @ each.T, axis=0) + _FLAT) for each in (axes, turned)]
            axes = turned if sizes[1] < sizes[0] / 2 else axes
        along = self.vertices @ axes.T
        extents = numpy.ptp(along, axis=0)
        places = (along.min(axis=0) + _scatter(dimension) * extents) @ axes
        inside = places[(self._clearances(places) > -_FLAT).all(axis=1)]
        room = numpy.prod(numpy.where(extents > _FLAT, extents, _THICKNESS_OF_A_FACE) / 2)
        if len(inside) < SAMPLES:
            weights = numpy.random.default_rng(0).dirichlet([0.3] * len(self.vertices), SAMPLES)
            return numpy.concatenate([inside, weights @ self.vertices])[:SAMPLES], room * (
                len(inside) + 1
            ) / _CANDIDATES
        return inside[:SAMPLES], room * len(inside) / _CANDIDATES

    @property
    def samples(self) -> Reals:
        return self._sampled[0]

    @property
    def volume(self) -> float:
        """The cell's share of the box, roughly."""
        return float(self._sampled[1])

    @cached_property
    def centre(self) -> Point:
        return tuple(Fraction(sum(values), len(self.corners)) for values in zip(*self.corners, strict=True))

    def direction(self, slopes: Reals) -> CutDirection:
        """The direction with small whole coefficients that is nearest to these slopes. Axes along which the cell is
        flat are ignored."""
        halves = self.cube.halves
        slopes = numpy.where(self.extents > _FLAT, slopes, 0.0)
        if numpy.ptp(self.vertices @ slopes) <= _FLAT * abs(slopes).sum():
            slopes = numpy.eye(len(slopes))[self.extents.argmax()]
        real, allowed = slopes / halves, _SKEW * numpy.ptp(self.vertices @ slopes)
        real[abs(slopes) * self.extents < allowed / len(slopes)] = 0.0
        scales = numpy.unique(numpy.ceil(1.25 ** numpy.arange(100)))[:, None] / (abs(real).max() or 1.0)
        errors = (abs(numpy.round(real * scales) / scales - real) * halves * self.extents).sum(axis=1)
        whole = numpy.round(real * scales[(errors <= allowed).argmax()])
        heights = self.vertices @ (whole * halves)
        low, span, base = heights.min(), numpy.ptp(heights), float(whole @ self.cube.middles)
        plane = numpy.append(-low, whole * halves) / span if span > 0 else numpy.append(0.5, whole * 0)
        return CutDirection(tuple(map(int, whole)), base + low, base + low + span, plane)

    def across(self, axis: int, low: float = 0.42, high: float = 0.58) -> Constraint:
        """A face across an axis, between these shares of the cell's extent."""
        start, length = self.cube.values(self.lows)[axis], self.extents[axis] * self.cube.halves[axis]
        level = round_number(start + low * length, start + high * length)
        return constraint([int(other == axis) for other in range(self.cube.dimension)], -level, ">")
