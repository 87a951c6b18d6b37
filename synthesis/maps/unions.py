"""Many outlines of one colour, seen as one area: its border, and the segments and points that stand apart from it."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from synthesis.maps.outlines import Corner, Outline, PlanePosition, edges, through
from synthesis.maps.view import PlaneLine

_SHORTEST = 1e-9  # a smaller share of an edge is left over only by rounding


class Stretch(NamedTuple):
    """A straight part of a border."""

    start: PlanePosition
    end: PlanePosition
    is_closed: bool  # whether the area includes it


class OutlineUnion:
    """The outlines may overlap."""

    def __init__(self, outlines: Sequence[Outline]) -> None:
        import numpy

        self._outlines = outlines
        polygons = [outline for outline in outlines if outline.sides]
        self._lines = [[through(*edge) for edge in edges(polygon.corners)] for polygon in polygons]
        self._extents = numpy.array([_extent(polygon) for polygon in polygons]).reshape(-1, 4).T

    def _near(self, outline: Outline) -> list[list[PlaneLine]]:
        """The polygons that may touch an outline, each by the lines of its sides, which are positive inwards."""
        left, bottom, right, top = _extent(outline)
        lefts, bottoms, rights, tops = self._extents
        touching = (lefts <= right) & (rights >= left) & (bottoms <= top) & (tops >= bottom)
        return [self._lines[index] for index in touching.nonzero()[0]]

    def absorbs(self, outline: Outline) -> bool:
        """Whether a segment or a point lies in the polygons, or on their border."""
        (x, y, w), (u, v, z), near = outline.corners[0], outline.corners[-1], self._near(outline)
        if len(outline.corners) == 1:
            return any(all(a * x + b * y + c * w >= 0 for a, b, c in lines) for lines in near)
        ways = (((x, y, w), (u, v, z)), ((u, v, z), (x, y, w)))
        covered = [_covered(start, end, lines) for lines in near for start, end in ways]
        shares = [span if index % 2 == 0 else (1 - span[1], 1 - span[0]) for index, span in enumerate(covered) if span]
        return not any(_left_over(shares))

    def border(self) -> Iterator[Stretch]:
        """The parts of the outlines' sides beyond which the area does not go on."""
        sides = [
            (edge, side, outline)
            for outline in self._outlines
            if len(outline.corners) > 1
            for edge, side in zip(edges(outline.corners), outline.sides or ("closed",) * 2, strict=True)
            if side != "frame"
        ]
        closed: defaultdict[PlaneLine, list[tuple[Corner, Corner]]] = defaultdict(list)
        for edge, side, _ in sides:
            if side == "closed":
                closed[through(*edge)].append(edge)
        near = functools.lru_cache(1)(self._near)
        for (start, end), side, outline in sides:
            spans = [span for lines in near(outline) if (span := _covered(start, end, lines))]
            if side == "open":  # another outline may hold what this one lacks
                spans += [(_share(p, start, end), _share(q, start, end)) for p, q in closed[through(start, end)]]
            (x, y), (u, v) = ((x / w, y / w) for x, y, w in (start, end))
            for shares in _left_over(spans):
                first, last = ((x + (u - x) * share, y + (v - y) * share) for share in shares)
                yield Stretch(first, last, side == "closed")


def _share(corner: Corner, start: Corner, end: Corner) -> float:
    """How far along an edge a corner on its line lies, from 0 to 1."""
    axis = 0 if start[0] * end[2] != end[0] * start[2] else 1
    here, first, last = (Fraction(each[axis], each[2]) for each in (corner, start, end))
    return min(max(float((here - first) / (last - first)), 0), 1)


def _extent(outline: Outline) -> tuple[float, float, float, float]:
    xs, ys = zip(*outline.positions, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def _covered(start: Corner, end: Corner, lines: list[PlaneLine]) -> tuple[float, float] | None:
    """The part of an edge that has a polygon directly on its right, as shares of the way from `start` to `end`."""
    (x, y, w), (u, v, z) = start, end
    first, last = 0.0, 1.0
    for a, b, c in lines:
        here, there = (a * x + b * y + c * w) * z, (a * u + b * v + c * z) * w
        if here == there == 0:
            if a * (v * w - y * z) - b * (u * w - x * z) < 0:  # the polygon lies on the left
                return None
        elif here <= 0 and there <= 0:
            return None
        elif here < 0:
            first = max(first, here / (here - there))
        elif there < 0:
            last = min(last, here / (here - there))
    return (first, last) if first < last else None


def _left_over(spans: list[tuple[float, float]]) -> Iterator[tuple[float, float]]:
    """What some intervals leave of the one from 0 to 1."""
    reached = 0.0
    for first, last in [*sorted(spans), (1.0, 1.0)]:
        if first - reached > _SHORTEST:
            yield reached, first
        reached = max(reached, last)
