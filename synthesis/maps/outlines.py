"""Exact slices of convex pieces: polygons, segments and points.

A piece is cut down to the plane first, so the number of parameters hardly matters.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from pta.linear import Piece
from synthesis.maps.view import AxisRange, PlaneLine, View

Corner = tuple[int, int, int]  # x/w and y/w, with w > 0 and no common factor
PlanePosition = tuple[float, float]
Side = Literal["closed", "open", "frame"]  # "frame": the piece goes on beyond the picture


class Outline(NamedTuple):
    corners: tuple[Corner, ...]  # anticlockwise; two for a segment, one for a point
    sides: tuple[Side, ...]  # of a polygon: from each corner to the next
    holes: tuple[Corner, ...]  # corners that are left out, and that no open side accounts for

    @property
    def positions(self) -> list[PlanePosition]:
        return [(x / w, y / w) for x, y, w in self.corners]

    def within(self, frame: tuple[AxisRange, AxisRange]) -> "Outline | None":
        """What a smaller frame shows of it."""
        (left, right), (bottom, top) = frame
        corners = list(self.corners)
        for sign, x, y in ((1, left, bottom), (-1, right, top)):
            corners = _clipped(corners, (sign * x.denominator, 0, -sign * x.numerator))
            corners = _clipped(corners, (0, sign * y.denominator, -sign * y.numerator))
        if not corners or (self.sides and len(corners) < 3):
            return None
        kinds = {through(*edge): side for edge, side in zip(edges(self.corners), self.sides, strict=False)}
        sides = tuple(kinds.get(through(*edge), "frame") for edge in edges(corners)) if self.sides else ()
        return Outline(tuple(corners), sides, tuple(hole for hole in self.holes if hole in corners))


def through(start: Corner, end: Corner) -> PlaneLine:
    (x, y, w), (u, v, z) = start, end
    return _reduced(y * z - w * v, w * u - x * z, x * v - y * u)


def edges(corners: Sequence[Corner]) -> Iterator[tuple[Corner, Corner]]:
    return zip(corners, (*corners[1:], corners[0]), strict=True)


class Slicer:
    """Cuts pieces with the plane of a view, and clips them to its frame."""

    def __init__(self, view: View, frame: tuple[AxisRange, AxisRange] | None = None) -> None:
        (left, right), (bottom, top) = frame or view.frame
        corners = (
            _reduced(x.numerator * y.denominator, y.numerator * x.denominator, x.denominator * y.denominator)
            for x, y in ((left, bottom), (right, bottom), (right, top), (left, top))
        )
        self._view, self._frame = view, list(dict.fromkeys(corners))

    def outline(self, piece: Piece) -> Outline | None:
        """None if the piece misses the picture."""
        corners, lines = self._frame, []
        for face in piece:
            a, b, c = line = self._view.line(face)
            corners = _clipped(corners, line)
            if face.relation == "=":
                corners = _clipped(corners, (-a, -b, -c))
            if not corners:
                return None
            if a or b or face.relation == ">":
                lines.append((line, face.relation == ">"))

        count = len(corners)
        sides: list[Side] = ["frame"] * count if count > 2 else []
        missing: set[int] = set()
        for (a, b, c), strict in lines:
            touched = [index for index, (x, y, w) in enumerate(corners) if not a * x + b * y + c * w]
            if strict:
                if len(touched) == count:
                    return None
                missing.update(touched)
            if sides and len(touched) == 2:
                side = touched[0] if touched[1] == touched[0] + 1 else touched[1]
                if sides[side] != "open":
                    sides[side] = "open" if strict else "closed"
        holes = (corners[i] for i in sorted(missing) if not sides or "open" not in (sides[i - 1], sides[i]))
        return Outline(tuple(corners), tuple(sides), tuple(holes))


def neighbours(outlines: Sequence[Outline]) -> list[set[int]]:
    """For each outline, the others with which it shares a stretch of border."""
    stretches: defaultdict[PlaneLine, list[tuple[float, float, int]]] = defaultdict(list)
    for index, outline in enumerate(outlines):
        for (x, y, w), (u, v, z) in edges(outline.corners) if len(outline.corners) > 1 else ():
            a, b, c = through((x, y, w), (u, v, z))
            start, end = sorted((x / w, u / z) if b else (y / w, v / z))
            stretches[max((a, b, c), (-a, -b, -c))].append((start, end, index))
    found: list[set[int]] = [set() for _ in outlines]
    for on_line in stretches.values():
        running: list[tuple[float, int]] = []
        for start, end, index in sorted(on_line):
            running = [(until, other) for until, other in running if until > start and other != index]
            for _, other in running:
                found[index].add(other)
                found[other].add(index)
            running.append((end, index))
    return found


def _reduced(x: int, y: int, w: int) -> Corner:
    factor = math.gcd(x, y, w)
    return x // factor, y // factor, w // factor


def _clipped(corners: list[Corner], line: PlaneLine) -> list[Corner]:
    """The part of a closed convex polygon where the line's expression is not negative."""
    a, b, c = line
    values = [a * x + b * y + c * w for x, y, w in corners]
    if min(values, default=0) >= 0:
        return corners
    kept = []
    (u, v, z), before = corners[-1], values[-1]
    for (x, y, w), value in zip(corners, values, strict=True):
        if before * value < 0:
            p, q = abs(value), abs(before)
            kept.append(_reduced(p * u + q * x, p * v + q * y, p * z + q * w))
        if value >= 0:
            kept.append((x, y, w))
        u, v, z, before = x, y, w, value
    return list(dict.fromkeys(kept))  # a segment is crossed once each way
