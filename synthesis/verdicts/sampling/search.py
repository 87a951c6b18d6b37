"""Searching a union of convex shapes for the point where an objective is least."""

import math
import random
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy

from pta.geometry.points import rational_point
from pta.geometry.polyhedra import Polyhedron
from pta.linear import Number, Point
from pta.runtime.limits import Limits
from pta.runtime.workers import Workers
from smc.cells.counts import Reals
from synthesis.verdicts.sampling.cells import Cube
from synthesis.verdicts.sampling.claim import SampledClaim
from synthesis.verdicts.sampling.sources import PointRuns

Ranking = Callable[[list[Point]], list[Point]]  # puts the best first

_FIRST_POINTS, _NEIGHBOURS, _KEPT = 256, 48, 4
_STEPS = 6  # each looks around the best points so far, at half the distance of the one before
_WORK = 2e7  # of one comparison, in the unit of `sources`
_LEAST_RUNS = 100
_INWARDS = 0.002  # of the way from a corner to the middle of its shape, so that it is off the open faces
_DIGITS = 3  # of a value, beyond the size of its range


class _Search:
    def __init__(self, box: Sequence[tuple[Number, Number]], shapes: Sequence[Polyhedron]) -> None:
        self._cube, self._shapes, self._chance = Cube(box), shapes, random.Random(0)
        self._corners = [self._cube.places(shape.vertices()) for shape in shapes]
        self._lows, self._highs = (
            numpy.array([end(c, axis=0) for c in self._corners]) for end in (numpy.min, numpy.max)
        )
        self._digits = [_DIGITS - math.floor(math.log10(high - low or 1)) for low, high in box]

    def _inside(self, number: int, place: Reals) -> Point:
        """A point of a shape near a place in it, with few digits if that is possible."""
        shape, corners = self._shapes[number], self._corners[number]
        for moved in (place, place + _INWARDS * (corners.mean(axis=0) - place)):
            for more in (0, 1, 3):
                pairs = zip(self._cube.values(moved).tolist(), self._digits, strict=True)
                if shape.holds(point := tuple(round(Fraction(value), digits + more) for value, digits in pairs)):
                    return point
        found = rational_point(shape)
        assert found is not None
        return found

    def _drawn(self, number: int) -> Point:
        """A random point of a shape. It is often a corner or on an edge, since an optimum under a requirement usually
        lies on the border."""
        first, second, third = (self._chance.choice(self._corners[number]) for _ in range(3))
        along, across = (self._chance.random() * (self._chance.random() < chance) for chance in (0.6, 0.3))
        edge = first + along * (second - first)
        return self._inside(number, edge + across * (third - edge))

    def _near(self, point: Point, reach: float) -> list[Point]:
        """Points of the shapes that come within reach, drawn towards the given one as far as their shape allows."""
        place, found = self._cube.places([point])[0], []
        is_near = ((self._lows <= place + reach) & (self._highs >= place - reach)).all(axis=1)
        for number in self._chance.choices(is_near.nonzero()[0].tolist(), k=_NEIGHBOURS // _KEPT):
            other = self._drawn(number)
            if self._shapes[number].holds(point):
                step = self._cube.places([other])[0] - place
                other = self._inside(number, place + step * min(1.0, reach / (abs(step).max() or 1.0)))
            found.append(other)
        return found

    def best(self, ranked: Ranking) -> Point:
        sizes = (self._highs - self._lows).max(axis=1) + 1e-9
        numbers = self._chance.choices(range(len(self._shapes)), sizes.tolist(), k=_FIRST_POINTS)
        best = ranked(list(dict.fromkeys(map(self._drawn, numbers))))[:_KEPT]
        for step in range(_STEPS):
            neighbours = (other for point in best for other in self._near(point, 0.5**step / 2))
            best = ranked(list(dict.fromkeys([*best, *neighbours])))[:_KEPT]
        return ranked(best)[0]


def least_by_values(
    value: Callable[[Point], float], box: Sequence[tuple[Number, Number]], shapes: Sequence[Polyhedron]
) -> Point:
    return _Search(box, shapes).best(lambda points: sorted(points, key=value)) if box else ()


def least_by_runs(
    claim: SampledClaim, sign: int, shapes: Sequence[Polyhedron], workers: Workers, limits: Limits
) -> Point:
    """The point with the least estimate of the claim's value times `sign`. Points that are compared share their random
    numbers."""
    example = rational_point(shapes[0])
    assert example is not None
    source, work = PointRuns(claim, [example], workers, limits), _WORK * (claim.statistics.effort or 1.0)

    def ranked(points: list[Point]) -> list[Point]:
        runs = max(_LEAST_RUNS, int(work / len(points) / source.run_cost))
        estimates = (tally.estimate for tally in source.tallies(points, runs, "search"))
        values = [math.inf if each is None or math.isnan(each) else sign * each for each in estimates]
        return [point for _, point in sorted(zip(values, points, strict=True))]

    return _Search(claim.ranges, shapes).best(ranked) if claim.ranges else ()
