"""How much of a box a region fills."""

import math
from collections.abc import Sequence
from fractions import Fraction
from operator import mul
from typing import NamedTuple

from pta.geometry.polyhedra import Polyhedron
from pta.linear import Piece, Region
from pta.runtime.limits import Budget
from smc.statistics.binomial import Interval, clopper_pearson, interval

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


class ShareEstimate(NamedTuple):
    share: float
    interval: Interval  # holds the true share, with `CONFIDENCE`
    hits: list[int]  # how many of the sampled points each piece holds


def estimate_share(ranges: Sequence[tuple[Fraction, Fraction]], pieces: Region, holes: Region) -> ShareEstimate:
    """From random points, always the same ones."""
    import numpy

    points = numpy.random.default_rng(0).random((len(ranges), SAMPLES))
    lows, widths = [low for low, _ in ranges], [high - low for low, high in ranges]
    tests = {}

    def members(piece: Piece) -> "numpy.typing.NDArray[numpy.intp]":
        found = None
        for face in piece:
            if face not in tests:
                slope = list(map(mul, face.coefficients, widths))
                size = max(map(abs, slope)) or 1
                values = numpy.array([float(x / size) for x in slope]) @ points + float(face.value(lows) / size)
                inside = values == 0 if face.relation == "=" else values > 0
                tests[face] = numpy.packbits(inside)
            found = tests[face] if found is None else found & tests[face]
        return numpy.arange(SAMPLES) if found is None else numpy.unpackbits(found).view(bool).nonzero()[0]

    good, hits = numpy.zeros(SAMPLES, bool), []
    for piece in pieces:
        good[found := members(piece)] = True
        hits.append(len(found))
    for hole in holes:
        good[members(hole)] = False
    count = int(good.sum())
    return ShareEstimate(count / SAMPLES, interval(clopper_pearson, count, SAMPLES, 1 - CONFIDENCE), hits)
