"""How much of a box a region fills."""

import functools
import math
from collections.abc import Sequence
from fractions import Fraction
from operator import and_, mul
from typing import TYPE_CHECKING

from pta.geometry.polyhedra import Polyhedron
from pta.linear import Constraint, Region
from pta.runtime.limits import Budget
from smc.statistics.binomial import Interval, clopper_pearson, interval

if TYPE_CHECKING:
    import numpy

    Members = numpy.typing.NDArray[numpy.bool_]  # for each sample point, whether it is in a region

SAMPLES = 20_000
CONFIDENCE = 0.99


def volume(shape: Polyhedron, budget: Budget) -> Fraction:
    """Of a bounded polyhedron, exactly: the sum over the simplices of a triangulation."""
    if shape.affine_dimension() < shape.dimension:
        return Fraction(0)
    vertices = shape.vertices()
    scale = math.lcm(*[x.denominator for vertex in vertices for x in vertex])
    rows = {
        1 << index: [*[x.numerator * scale // x.denominator for x in vertex], 1]
        for index, vertex in enumerate(vertices)
    }
    faces = {  # each as a set of vertices, in bits
        sum(bit for bit, row in rows.items() if not sum(map(mul, face.coefficients, row), face.constant * scale))
        for face in shape.constraints()
    }
    return Fraction(_determinants(rows, faces, 1, budget), math.factorial(shape.dimension) * scale**shape.dimension)


def _determinants(rows: dict[int, list[int]], faces: set[int], divisor: int, budget: Budget) -> int:
    """Cone a face's first vertex over the facets that lack it.

    Each cone is one step of Bareiss's elimination, so simplices that share vertices share the work on them.
    """
    (apex, pivot_row), *others = rows.items()
    column, pivot = next((index, x) for index, x in enumerate(pivot_row) if x)
    if not others:
        return abs(pivot)
    reduced = {
        bit: [(x * pivot - row[column] * y) // divisor for x, y in zip(row, pivot_row, strict=True)]
        for bit, row in others
    }
    if len(others) == 1:
        return abs(sum(*reduced.values()))  # all but one entry are gone
    budget.spend(len(rows))
    whole = sum(rows)
    smaller = {face & whole for face in faces} - {whole, 0}
    return sum(
        _determinants({bit: row for bit, row in reduced.items() if bit & facet}, smaller, pivot, budget)
        for facet in smaller
        if not facet & apex and not any(facet & other == facet != other for other in smaller)
    )


class SamplePoints:
    """Random points of a box, always the same ones."""

    def __init__(self, ranges: Sequence[tuple[Fraction, Fraction]]) -> None:
        import numpy

        self.points = numpy.random.default_rng(0).random((len(ranges), SAMPLES))  # each range scaled to run from 0 to 1
        self._lows, self._widths = [float(low) for low, _ in ranges], [float(high - low) for low, high in ranges]
        self._sides: dict[Constraint, numpy.typing.NDArray[numpy.uint8]] = {}

    def _side(self, face: Constraint) -> "numpy.typing.NDArray[numpy.uint8]":
        import numpy

        if face not in self._sides:
            size = max(map(abs, (*face.coefficients, face.constant))) or 1
            slope = [coefficient / size for coefficient in face.coefficients]
            values = numpy.multiply(slope, self._widths) @ self.points + sum(
                map(mul, slope, self._lows), face.constant / size
            )
            self._sides[face] = numpy.packbits(
                values == 0 if face.relation == "=" else values > 0 if face.relation == ">" else values >= 0
            )
        return self._sides[face]

    def within(self, region: Region, holes: Region = ()) -> "Members":
        """For each point, whether it lies in the region and in none of the holes."""
        import numpy

        everything = numpy.packbits(numpy.ones(SAMPLES, bool))
        found = everything ^ everything
        for piece in region:
            found |= functools.reduce(and_, map(self._side, piece), everything)
        inside = numpy.unpackbits(found, count=SAMPLES).view(bool)
        return inside & ~self.within(holes) if holes else inside


def estimated_share(inside: "Members") -> tuple[float, Interval]:
    """With an interval that holds the true share, at `CONFIDENCE`."""
    count = int(inside.sum())
    return count / SAMPLES, interval(clopper_pearson, count, SAMPLES, 1 - CONFIDENCE)
