"""Where the tiles' numbers go. All lengths are in points on the paper."""

import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import chain
from typing import NamedTuple

from synthesis.maps.outlines import Outline, PlanePosition
from synthesis.maps.view import AxisRange

PaperFrame = tuple[AxisRange, AxisRange]
Numbered = Sequence[tuple[str, Outline]]

CROWD = 80  # with more tiles than this, the picture grows, and its lines and numbers shrink
_CLUSTER, _CLUSTER_SPREAD = 4, 0.08  # this many tiny tiles, within this share of the map of one, are worth a detail
_SIZES = (10.0, 8.0, 6.5, 5.0)
_THIN_SIZE = 6.5
_DIGIT_WIDTH, _DIGIT_HEIGHT = 0.64, 0.76  # in font sizes
_CELL = 2.0  # of the grid that records where numbers stand


class Paper(NamedTuple):
    """A window of values, laid on a rectangle."""

    across: tuple[float, float]
    up: tuple[float, float]
    width: float
    height: float

    @staticmethod
    def over(frame: PaperFrame, width: float, height: float) -> "Paper":
        ends = [(float(low), float(high)) for low, high in frame]
        across, up = ((low, high) if low < high else (low - 1 - abs(low) / 10, high + 1) for low, high in ends)
        return Paper(across, up, width, height)

    def place(self, positions: Sequence[PlanePosition]) -> list[PlanePosition]:
        (left, right), (bottom, top) = self.across, self.up
        across, up = self.width / (right - left), self.height / (top - bottom)
        return [((x - left) * across, (y - bottom) * up) for x, y in positions]

    def value(self, place: PlanePosition) -> PlanePosition:
        (left, right), (bottom, top) = self.across, self.up
        return left + place[0] / self.width * (right - left), bottom + place[1] / self.height * (top - bottom)


class TileNumber(NamedTuple):
    text: str
    position: PlanePosition
    size: float
    boxed: bool  # it is wider than its tile, and gets a ground of its own


def area(corners: Sequence[PlanePosition]) -> float:
    return sum(x * v - y * u for (x, y), (u, v) in _sides(corners)) / 2


def cluster_window(tiles: Numbered, paper: Paper) -> PaperFrame | None:
    """A small window on the largest cluster of tiles that have no room for their numbers, if there is one."""
    if len(tiles) > CROWD:
        return None
    across, up = paper.width * _CLUSTER_SPREAD, paper.height * _CLUSTER_SPREAD
    tiny = []
    for text, outline in tiles:
        corners = paper.place(outline.positions)
        x, y = _spots(corners)[0]
        compact = all(abs(u - x) <= across and abs(v - y) <= up for u, v in corners)
        if compact and not any(_fitting(text, corners, _SIZES[:-1])):
            tiny.append((x, y, outline))
    clusters = ([other for u, v, other in tiny if abs(u - x) <= across and abs(v - y) <= up] for x, y, _ in tiny)
    cluster = max(clusters, key=len, default=[])
    if sum(bool(outline.sides) for outline in cluster) < _CLUSTER:  # enlarging does nothing for points and segments
        return None
    xs, ys = ([Fraction(c[axis], c[2]) for outline in cluster for c in outline.corners] for axis in (0, 1))
    return (min(xs), max(xs)), (min(ys), max(ys))


def place_numbers(numbered: Numbered, paper: Paper, enlarged: PaperFrame | None = None) -> list[TileNumber]:
    """Numbers that fit their tiles and cover no other number. Unless the map is crowded, thin tiles get a box.

    Tiles that lie in the `enlarged` window get their numbers there.
    """
    crowded = len(numbered) > CROWD
    tiles = [
        (text, paper.place(outline.positions))
        for text, outline in numbered
        if not (enlarged and _lies_in(outline, enlarged))
    ]
    taken: set[tuple[int, int]] = set()

    def claim(text: str, x: float, y: float, size: float) -> bool:
        half_width, half_height = _half_extent(text, size)
        cells = {
            (column, row)
            for column in range(int((x - half_width) // _CELL), int((x + half_width) // _CELL) + 1)
            for row in range(int((y - half_height) // _CELL), int((y + half_height) // _CELL) + 1)
        }
        if free := taken.isdisjoint(cells):
            taken.update(cells)
        return free

    placed, thin = [], []
    for text, corners in sorted(tiles, key=lambda tile: area(tile[1])):  # small tiles have the least choice
        fitting: Iterable[TileNumber] = (
            TileNumber(text, *place, False) for place in _fitting(text, corners, _SIZES[crowded:])
        )
        if not crowded:  # where tiles overlap, a number is clearest in a part that its tile has alone
            others = [other for _, other in tiles if other is not corners and len(other) > 2]
            fitting = list(fitting)
            fitting = chain(_clear_of(fitting, others), fitting)
        if number := next((n for n in fitting if claim(text, *n.position, n.size)), None):
            placed.append(number)
        elif not crowded:
            thin.append((text, corners))
    for text, corners in thin:
        lift = _THIN_SIZE * (len(corners) == 1)  # beside a point, so as not to hide it
        spots = ((x + lift, y + lift) for x, y in _spots(corners))
        if spot := next((spot for spot in spots if claim(text, *spot, _THIN_SIZE + 2)), None):
            placed.append(TileNumber(text, spot, _THIN_SIZE, True))
    return placed


def _clear_of(numbers: Iterable[TileNumber], polygons: Sequence[Sequence[PlanePosition]]) -> Iterator[TileNumber]:
    return (number for number in numbers if not any(_holds(corners, number.position) for corners in polygons))


def _holds(
    corners: Sequence[PlanePosition], spot: PlanePosition, half_width: float = 0, half_height: float = 0
) -> bool:
    """Whether a rectangle about a spot lies in an anticlockwise polygon."""
    x, y = spot
    return all(
        (u - s) * (y - t) - (v - t) * (x - s) >= abs(u - s) * half_height + abs(v - t) * half_width
        for (s, t), (u, v) in _sides(corners)
    )


def _lies_in(outline: Outline, frame: PaperFrame) -> bool:
    (left, right), (bottom, top) = frame
    return all(left * w <= x <= right * w and bottom * w <= y <= top * w for x, y, w in outline.corners)


def _sides(corners: Sequence[PlanePosition]) -> Iterator[tuple[PlanePosition, PlanePosition]]:
    return zip(corners, (*corners[1:], corners[0]), strict=True)


def _half_extent(text: str, size: float) -> PlanePosition:
    return len(text) * size * _DIGIT_WIDTH / 2 + 0.5, size * _DIGIT_HEIGHT / 2 + 0.5


def _spots(corners: Sequence[PlanePosition]) -> list[PlanePosition]:
    """The middle, then places between it and each corner."""
    x, y = (sum(values) / len(corners) for values in zip(*corners, strict=True))
    return [(x, y), *((x + (u - x) * way, y + (v - y) * way) for way in (0.3, 0.6) for u, v in corners)]


def _fitting(
    text: str, corners: Sequence[PlanePosition], sizes: Sequence[float]
) -> Iterator[tuple[PlanePosition, float]]:
    if area(corners) < 4 * math.prod(_half_extent(text, sizes[-1])):
        return
    spots = _spots(corners)
    for size in sizes:
        extent = _half_extent(text, size * (1.5 if size > sizes[-1] else 1))  # larger ones want air
        yield from ((spot, size) for spot in spots if _holds(corners, spot, *extent))
