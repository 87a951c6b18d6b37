"""Choosing reference points: central, so that few things coincide there, and with small numbers."""

from contextlib import suppress
from fractions import Fraction
from itertools import chain
from operator import mul, sub

from pta.geometry.polyhedra import Polyhedron, find_point
from pta.linear import Piece, Point, in_piece, interior
from pta.runtime.limits import Budget, OverBudget

_TRIES = 100  # about as long as a call of isl
_DENOMINATORS = (1, 2, 4, 10, 20, 100, 1000, 10**4, 10**6)


def _rounded(point: Point, denominator: int) -> Point:
    if denominator == 1:
        return tuple(map(round, point))
    return tuple(Fraction(round(value * denominator), denominator) for value in point)


def integer_point(polyhedron: Polyhedron) -> Point | None:
    """An integer point of a polyhedron that is not empty, or None."""
    if box := polyhedron.integer_box():
        centre, ranges = box
        if not all(ranges):
            return None
        if polyhedron.holds(centre):
            return centre
        # Most tiles are small, and trying their few values is much quicker than loading and asking isl.
        with suppress(OverBudget):
            return _enumerated(polyhedron.constraints(), ranges)
    from pta.geometry.lattice import sample

    return sample(polyhedron.dimension, polyhedron.description())


def _enumerated(piece: Piece, ranges: list[range]) -> Point | None:
    """An integer point of a piece within a box. Each axis in turn takes the values that the later axes leave it."""
    sides = [side for part in piece for side in part.inequalities()]
    axes, budget = sorted(range(len(ranges)), key=lambda axis: ranges[axis].stop - ranges[axis].start), Budget(_TRIES)
    columns = [[side.coefficients[axis] for side in sides] for axis in axes]
    most = [[c * ranges[axis][-(c > 0)] for c in column] for axis, column in zip(axes, columns, strict=True)]

    def search(depth: int, slacks: list[int]) -> dict[int, int] | None:
        """`slacks` are the sides' values if all axes from `depth` on are as favourable as they can be."""
        if depth == len(axes):
            return {}
        budget.spend(1)
        column, slacks = columns[depth], list(map(sub, slacks, most[depth]))
        low, high = ranges[axes[depth]][0], ranges[axes[depth]][-1]
        for slope, slack in zip(column, slacks, strict=True):
            if slope > 0:
                low = max(low, -(slack // slope))
            elif slope:
                high = min(high, slack // -slope)
        middle = (low + high) // 2
        for value in chain(range(middle, high + 1), range(middle - 1, low - 1, -1)) if low <= high else ():
            found = search(depth + 1, [slack + slope * value for slope, slack in zip(column, slacks, strict=True)])
            if found is not None:
                return found | {axes[depth]: value}
        return None

    best = [side.constant - (side.relation == ">") + sum(parts) for side, *parts in zip(sides, *most, strict=True)]
    found = search(0, best)
    return None if found is None else tuple(found[axis] for axis in range(len(ranges)))


def rational_point(polyhedron: Polyhedron) -> Point | None:
    """A point of a polyhedron that is not empty; off its faces where that is cheap."""
    constraints = polyhedron.description()
    if polyhedron.keeps_vertices:
        vertices = polyhedron.vertices()
        centre = tuple(Fraction(sum(values), len(vertices)) for values in zip(*vertices, strict=True))
        inside = interior(constraints)
        for point in (*(_rounded(centre, denominator) for denominator in _DENOMINATORS), centre):
            if all(part.holds(point) for part in inside):
                return tuple(value.numerator if value.denominator == 1 else value for value in point)
    return find_point(polyhedron.dimension, constraints)


def generic_point(polyhedron: Polyhedron, size: int, seed: int) -> Point:
    """A point well inside, at which no simple relation is likely to hold. It lies about `size` along each direction."""
    import random

    chance, vertices = random.Random(seed), polyhedron.vertices()
    weights = [chance.randrange(100, 200) for _ in vertices]
    centre = [Fraction(sum(map(mul, weights, values)), sum(weights)) for values in zip(*vertices, strict=True)]
    for direction in polyhedron.directions():
        length = Fraction(size * chance.randrange(500, 1500), 1000) / max(max(direction), -min(direction))
        centre = [value + length * step for value, step in zip(centre, direction, strict=True)]
    inside = interior(polyhedron.constraints())
    fine = (each for each in _DENOMINATORS if any(each * abs(value) >= 500 for value in centre))
    return next((point for each in fine if in_piece(inside, point := _rounded(tuple(centre), each))), tuple(centre))
