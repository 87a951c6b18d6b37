"""Choosing reference points: central, so that few things coincide there, and with small numbers."""

from fractions import Fraction
from operator import mul

from pta.geometry.polyhedra import Polyhedron, find_point
from pta.linear import Point, in_piece, interior

_DENOMINATORS = (1, 2, 4, 10, 20, 100, 1000, 10**4, 10**6)


def _rounded(point: Point, denominator: int) -> Point:
    if denominator == 1:
        return tuple(map(round, point))
    return tuple(Fraction(round(value * denominator), denominator) for value in point)


def integer_point(polyhedron: Polyhedron) -> Point | None:
    """An integer point of a polyhedron that is not empty, or None."""
    centre = polyhedron.rough_centre()
    if centre is not None and polyhedron.holds(centre):
        return centre
    from pta.geometry.lattice import sample

    return sample(polyhedron.dimension, polyhedron.description())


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
