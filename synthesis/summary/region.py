"""The part of a box that is known to be good, and what can be asked of it."""

import contextlib
import math
from collections.abc import Iterable
from fractions import Fraction
from functools import cached_property
from operator import sub
from typing import TYPE_CHECKING, TypeVar

from pta.geometry.polyhedra import Polyhedron
from pta.geometry.regions import merge, touching_limits
from pta.linear import Constraint, Piece, Point, Region, box_piece, constraint, written
from pta.runtime.limits import Budget, OverBudget
from smc.statistics.binomial import Interval
from synthesis.results import MapData
from synthesis.summary.cells import Cells, cut
from synthesis.summary.clearance import Clearance, deepest_point, depths
from synthesis.summary.extents import Grid
from synthesis.summary.margins import Gauge, Margin
from synthesis.summary.timelocks import timelock_parts
from synthesis.summary.volume import SamplePoints, estimated_share, volume
from synthesis.summary.wording import doubt_words

if TYPE_CHECKING:
    from synthesis.summary.volume import Members

N = TypeVar("N")

MOST_EXACT_PARAMETERS = 6  # of those that the good parts constrain: vertices multiply with each one more
_CUTTING_STEPS, _SEARCH_STEPS = 300_000, 40_000  # for two parameters; each budget lasts a few seconds at most
_VOLUME_STEPS = 400_000
_MOST_JOINED = 2500
_MOST_WALLED = (1, 20_000, 20_000, 10_000, 2500, 300, 12)  # obstacles, by the number of parameters
_FEW_PIECES, _FEW_CELLS, _STARTS = 30, 4, 8


class GoodRegion:
    """Exact within a budget of steps. Past it, each answer says what it still guarantees.

    The work is done over the parameters that the good parts constrain: the others only multiply the vertices.
    """

    def __init__(self, result: MapData, timelock: bool | None = None) -> None:
        """With `timelock`, only the good parts that have that mark, or that lack it, count."""
        self._ranges = list(result.ranges.values())
        self._middle = tuple(Fraction(low + high, 2) for low, high in self._ranges)
        self._cuts: dict[Constraint, Constraint | None] = {}
        # The first release's simulation may call a point good in one tile and bad in another that overlaps it.
        doubtful = result.reach is None
        parts = result.parts()
        good = [part for part in parts if part.verdict == "good" and not (timelock is False and part.timelock)]
        holes = list(result.region("bad")) if doubtful else []
        if timelock is False:  # a tile may have found a timelock in what the whole box's colours call good
            listed = set(map(id, parts)) if not result.colours or result.colours.is_final else set()
            holes += [part.constraints for part in timelock_parts(result) if id(part) not in listed]
        pieces = (part.constraints for part in (timelock_parts(result) if timelock else good))
        self.parts = tuple(dict.fromkeys(map(self.within_box, pieces)))
        self.holes = tuple(map(self.within_box, holes)) if self.parts else ()
        self.is_statistical = any(judgement.basis == "statistical" for judgement in result.judgements())
        # Simulation leaves many cells with slanted cuts. They do not merge, and the map lists all that lies between.
        self._others: Region | None = None
        if (
            self.is_statistical
            and result.colours
            and result.colours.is_final
            and len(self.parts) > _FEW_CELLS
            and not timelock
        ):
            kept = set(map(id, good))
            self._others = (*(part.constraints for part in parts if id(part) not in kept), *result.excluded, *holes)
        self.gauge = Gauge(result.parameters, box_piece(self._ranges), self.parts, self.holes, doubt_words(result))
        faces = {face for piece in self.parts + self.holes for face in piece}
        self._axes = [axis for axis in range(len(self._ranges)) if any(face.coefficients[axis] for face in faces)]
        self._size = len(self._axes)
        self._sides = [self._ranges[axis] for axis in self._axes]
        self._box, self._grid = box_piece(self._sides), Grid(self._sides)
        self._effort = 1.7 ** max(0, self._size - 2)  # what a step costs

    def within_box(self, piece: Piece) -> Piece:
        """A piece without the faces that the whole box satisfies."""
        for face in piece:
            if face not in self._cuts:
                self._cuts[face] = self._cutting(face)
        return tuple(kept for face in piece if (kept := self._cuts[face]))

    def _cutting(self, face: Constraint) -> Constraint | None:
        terms = list(zip(face.coefficients, self._ranges, strict=True))
        corners = ([ends[sign * c < 0] for c, ends in terms] for sign in (1, -1))
        if all(map(face.holds, corners)):
            return None
        settled = sum(c * low for c, (low, high) in terms if low == high)
        return constraint([c * (low < high) for c, (low, high) in terms], face.constant + settled, face.relation)

    def _narrowed(self, region: Region) -> Region:
        return tuple(
            tuple(face._replace(coefficients=tuple([face.coefficients[axis] for axis in self._axes])) for face in piece)
            for piece in region
        )

    def _widened(self, piece: Piece) -> Piece:
        zeros = [0] * len(self._ranges)
        return tuple(face._replace(coefficients=self._spread(face.coefficients, zeros)) for face in piece)

    def _spread(self, values: Iterable[N], others: Iterable[N]) -> tuple[N, ...]:
        placed = dict(zip(self._axes, values, strict=True))
        return tuple(placed.get(axis, other) for axis, other in enumerate(others))

    @cached_property
    def _cells(self) -> Cells | None:
        count, steps = len(self.parts + self.holes), _CUTTING_STEPS / self._effort
        if self._others or self._size > MOST_EXACT_PARAMETERS or count * (12 + math.log2(count + 1)) > steps:
            return None
        try:
            box = Polyhedron(self._size, self._box)
            return cut(box, self._narrowed(self.parts), self._narrowed(self.holes), Budget(steps))
        except OverBudget:
            return None

    @cached_property
    def _joined(self) -> list[Polyhedron]:
        """Disjoint pieces, the largest first."""
        assert self._cells
        inside = self._cells.inside
        return self._ranked(merge(inside) if len(inside) <= _MOST_JOINED else inside)

    def _ranked(self, shapes: list[Polyhedron]) -> list[Polyhedron]:
        def size(shape: Polyhedron) -> tuple[int, int]:
            extent = self._grid.extent(shape.vertices())
            return shape.affine_dimension(), math.prod(map(sub, touching_limits(extent), extent[: self._size]))

        return sorted(shapes, key=size, reverse=True)

    @cached_property
    def _clearance(self) -> Clearance:
        assert self._cells
        return Clearance(self._box, self._cells.outside, self._grid)

    @cached_property
    def samples(self) -> SamplePoints:
        return SamplePoints(self._ranges)

    @cached_property
    def _members(self) -> "Members":
        return self.samples.within(self.parts, self.holes)

    @cached_property
    def approximation(self) -> tuple[Region, float]:
        """A few short pieces within the region, and about what share of it they hold. There may be none."""
        from synthesis.summary.approximation import inner_approximation

        if not self._size or self._size > MOST_EXACT_PARAMETERS or not (self._others or self._cells):
            return (), 0.0
        obstacles = self._cells.outside if self._cells else self._other_shapes
        points, members = self.samples.points[self._axes].T, self._members
        hints = (face for piece in self._narrowed(self.parts) for face in piece)
        found = inner_approximation(self._sides, obstacles, hints, points[members], points[~members])
        region = tuple(written(self._widened(piece)) for piece in found)
        held = self.samples.within(region)
        if not region or (held & ~members).any():  # the parts of a damaged map may not make up its box
            return (), 0.0
        return region, float(held.sum() / members.sum())

    @cached_property
    def _other_shapes(self) -> list[Polyhedron]:
        """What is not good, over the axes that the good parts constrain."""
        assert self._others
        if self._size == len(self._ranges):
            shapes = [Polyhedron(self._size, self._box + piece) for piece in self._others]
        else:  # one slice shows all of it
            settled = [0 if axis in self._axes else value for axis, value in enumerate(self._middle)]
            pieces = (tuple(constraint(f.coefficients, f.value(settled), f.relation) for f in p) for p in self._others)
            shapes = [Polyhedron(self._size, self._box + piece) for piece in self._narrowed(tuple(pieces))]
        return [shape for shape in shapes if not shape.is_empty()]

    def pieces(self) -> tuple[Region, bool]:
        """The region within the box, large pieces first, and whether its pieces are merged."""
        if not self._cells:
            ranked = sorted(self.parts, key=lambda piece: -self.samples.within((piece,)).sum())
            return tuple(ranked), len(self.parts) < 2
        shapes = self._joined
        if len(shapes) > 1 and len(self.parts) * self._effort**2 <= _FEW_PIECES and not self.holes:
            # Pieces that may overlap can be fewer than disjoint ones.
            parts = (Polyhedron(self._size, self._box + piece) for piece in self._narrowed(self.parts))
            shapes = min(shapes, self._ranked(merge(parts)), key=len)
        region = tuple(written(self.within_box(self._widened(shape.constraints()))) for shape in shapes)
        return region, len(self._cells.inside) <= _MOST_JOINED

    def share(self) -> tuple[Fraction | float, Interval | None]:
        """The region's share of the box's volume, with an interval if it is an estimate."""
        if self._cells:
            budget = Budget(_VOLUME_STEPS)
            with contextlib.suppress(OverBudget):
                filled = sum((volume(shape, budget) for shape in self._joined), Fraction(0))
                return filled / math.prod(high - low for low, high in self._sides), None
        return estimated_share(self._members)

    def margin(self, point: Point) -> Margin | None:
        """None if the point is not known to be good."""
        return self.gauge.margin(point)

    def clearance(self, point: Point) -> Fraction | None:
        """The half-width of a cube about a point that is good and lies in the box. The most robust point has most."""
        if not self.gauge.holds(point):
            return None
        ends = zip(point, self._ranges, strict=True)
        room = min((min(x - low, high - x) for x, (low, high) in ends if low < high), default=Fraction(0))
        if self._size and self._cells:
            return min(room, self._clearance.nearest(tuple(point[axis] for axis in self._axes))[0])
        margin = self.margin(point)
        assert margin is not None
        return Fraction(min(room, margin.distance))

    def most_robust(self) -> tuple[Point | None, bool]:
        """The good point with the largest clearance that was found, and whether it is proved that none has more."""
        if not self._cells and (inner := [self._box + piece for piece in self._narrowed(self.approximation[0])]):
            centres = ((deepest_point(self._size, piece), piece) for piece in inner)
            depth, deepest = max((min(depths(piece, centre)), centre) for centre, piece in centres if centre)
            step = Fraction(10) ** math.floor(math.log10(depth / 10))  # short numbers cost it a twentieth at most
            return self._spread([round(value / step) * step for value in deepest], self._middle), False
        if not self._cells:
            found = (deepest_point(self._size, self._box + p) for p in self._narrowed(self.pieces()[0][:_STARTS]))
            points = [self._spread(point, self._middle) for point in found if point]
            rated = [(room, point) for point in points if (room := self.clearance(point)) is not None]
            return max(rated)[1] if rated else None, len(self.parts) == 1 and not self.holes
        if not self._joined:
            return None, True
        starts = [shape for shape in self._joined[:_STARTS] if shape.affine_dimension() == self._size]
        if not starts or not self._size:
            return self._spread(_inner_point(self._joined[0]), self._middle), True
        centre, proved = self._clearance.farthest(starts, Budget(_SEARCH_STEPS / self._effort))
        assert centre
        return self._spread(centre, self._middle), proved

    def walls(self) -> tuple[Region | None, bool]:
        """All that is not known good in the box, and whether the distance to each piece is that to its farthest face.

        With these, a page needs no geometry library for margins. None if they are not known, or are too many.
        """
        if self._others:
            if self._size > 2:
                return tuple(map(self.within_box, self._others)), False
            obstacles = Clearance(self._box, self._other_shapes, self._grid).obstacles
        elif not self._cells or len(self._cells.outside) > _MOST_WALLED[self._size]:
            return None, False
        else:
            obstacles = self._clearance.obstacles if self._size else []
        return tuple(self._widened(obstacle.walls) for obstacle in obstacles), True


def _inner_point(shape: Polyhedron) -> Point:
    """The mean of the vertices, which lies on no open face."""
    vertices = shape.vertices()
    return tuple(Fraction(sum(column), len(vertices)) for column in zip(*vertices, strict=True))
