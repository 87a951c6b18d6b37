"""Colours that are inferred from estimates at points. They come with no guarantee until they are audited."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

import numpy

from pta.linear import Piece, Point
from smc.cells.counts import Reals
from smc.statistics.binomial import Interval
from synthesis.verdicts.sampling.cells import ConvexCell
from synthesis.verdicts.sampling.claim import SideOfLevel
from synthesis.verdicts.sampling.oracles import PointOracle

_LARGEST_LOG_ODDS = 2.5  # from the level; beyond that, how far a point is says nothing of where the border is
_MOST_CORNERS, _INNER_POINTS = 32, 3
_SPLITS_AROUND_A_SUSPECT = 12
_FIRST_SPLITS = 16  # whatever the estimates say
_LEAST_DOUBT = 2e-4  # of the box
_WORTH_SPLITTING = 0.7  # unless more than this share of what is undecided in a patch is so for want of runs
_SMALLEST_EXTENT = 1e-6
_INWARDS = Fraction(1, 2**20)


@dataclass(eq=False)
class InferredCell:
    cell: ConvexCell
    side: SideOfLevel = None
    suspects: list[Point] = field(default_factory=list)  # points that have failed an audit

    def within(self, cell: ConvexCell, side: SideOfLevel = None) -> "InferredCell":
        return InferredCell(cell, side, [point for point in self.suspects if cell.polyhedron.holds(point)])

    def halves(self) -> list["InferredCell"]:
        """The two halves across the cell's longest axis, or an empty list if the cell is too small."""
        cell = self.cell
        face = cell.across(int(cell.extents.argmax())) if cell.extents.max() > _SMALLEST_EXTENT else None
        return [self.within(half) for half in cell.cut(face)] if face else []


class _Fit(NamedTuple):
    patch: InferredCell
    cuts: list[tuple[Piece, SideOfLevel]]  # each with the further faces of a part
    doubt: float = 0.0  # the volume that smaller patches might decide

    def patches(self) -> list[InferredCell]:
        return [self.patch.within(cell, side) for faces, side in self.cuts if (cell := self.patch.cell.where(faces))]


class Patchwork:
    """The box in patches, with colours that are inferred from estimates at their points. In each patch a plane is
    fitted to the estimates. It is moved under all their intervals to find what is above the level, and over them to
    find what is below."""

    def __init__(self, level: float, whole: ConvexCell, oracle: PointOracle) -> None:
        self._level, self._whole, self.oracle = level, whole, oracle
        self._known: dict[tuple[Point, bool], Interval] = {}
        self.patches = [InferredCell(whole)]

    def grow(self, work: float, most_patches: int) -> Iterator[float]:
        """Split the most doubtful patch again and again, and say what share of the work is done."""
        start, first = self.oracle.work, self.patches
        while len(first) < _FIRST_SPLITS and (halves := first[0].halves()):
            first = first[1:] + halves
        fits = list(map(self._fit, first))
        while len(fits) < most_patches and (spent := (self.oracle.work - start) / work) < 1 and self._split(fits):
            yield max(spent, len(fits) / most_patches)
        self.patches = [patch for fit in fits for patch in fit.patches()]

    def _split(self, fits: list[_Fit]) -> bool:
        """Replace the most doubtful patch by its halves. False if no patch is worth splitting."""
        fits.sort(key=lambda fit: fit.doubt)
        if fits[-1].doubt < _LEAST_DOUBT * self._whole.volume:
            return False
        fits[-1:] = map(self._fit, halves) if (halves := fits[-1].patch.halves()) else [fits[-1]._replace(doubt=0)]
        return True

    def take_back(self, patch: InferredCell, wholly: bool) -> None:
        """The part of a patch around its suspects becomes undecided. Nothing gains a colour."""
        fits = [] if wholly else list(map(self._fit, patch.halves()))
        while 0 < len(fits) < _SPLITS_AROUND_A_SUSPECT and self._split(fits):
            pass
        parts = [part for fit in fits for part in fit.patches()] or [InferredCell(patch.cell)]
        for part in parts:
            part.side = part.side if part.side is patch.side else None
        self.patches = [other for other in self.patches if other is not patch] + parts

    @property
    def undecided(self) -> float:
        """The share of the box that is undecided, roughly."""
        return sum(patch.cell.volume for patch in self.patches if patch.side is None) / self._whole.volume

    def _points(self, cell: ConvexCell) -> list[Point]:
        """Where to estimate: at the corners, which neighbours share, and at a few inner points. A corner on an open
        face of the box is moved inside."""
        corners = cell.corners[:: math.ceil(len(cell.corners) / _MOST_CORNERS) | 1]
        moved = (
            corner
            if self._whole.polyhedron.holds(corner)
            else tuple(value + (middle - value) * _INWARDS for value, middle in zip(corner, cell.centre, strict=True))
            for corner in corners
        )
        inner = filter(cell.polyhedron.holds, cell.cube.points(cell.samples[:_INNER_POINTS]))
        return [*moved, cell.centre, *inner]

    def _intervals(self, points: Sequence[Point], is_glance: bool) -> Reals:
        """The lower and the upper ends of the points' intervals, as log odds relative to the level."""
        missing = [point for point in points if (point, is_glance) not in self._known]
        found = self.oracle.intervals(missing, is_glance)
        self._known.update(zip(((point, is_glance) for point in missing), found, strict=True))
        ends = _log_odds(numpy.array([self._known[point, is_glance] for point in points]).T)
        return (ends - _log_odds(numpy.array(self._level))).clip(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)

    def _fit(self, patch: InferredCell) -> _Fit:
        cell = patch.cell
        points = self._points(cell) + patch.suspects
        for is_glance in (True, False):
            low, high = self._intervals(points, is_glance)
            if patch.suspects:
                low[-len(patch.suspects) :].clip(max=0.0, out=low[-len(patch.suspects) :])
                high[-len(patch.suspects) :].clip(min=0.0, out=high[-len(patch.suspects) :])
            if low.min() > 0 or high.max() < 0:
                return _Fit(patch, [((), bool(low.min() > 0))])
        places = cell.cube.places(points)
        slopes = numpy.linalg.lstsq(places - places.mean(axis=0), (low + high) / 2 - (low + high).mean() / 2)[0]
        direction = cell.direction(slopes)
        heights = places @ direction.plane[1:] + direction.plane[0]
        rise = max(float(numpy.ptp(cell.vertices @ slopes)), 1e-9)
        above, below = float((heights - low / rise).max()), float((heights - high / rise).min())
        cuts = [(direction.above(above, above + 0.002), True)] if above < 0.99 else []
        cuts += [(direction.above(below - 0.002, below).mirrored(">"), False)] if below > 0.01 else []
        parts: list[tuple[Piece, SideOfLevel]] = [((face,), side) for face, side in cuts]
        parts.append((tuple(face.negated() for face, _ in cuts), None))
        inner = cell.samples @ direction.plane[1:] + direction.plane[0]
        undecided = cell.volume * float(((below <= inner) & (inner <= above)).mean())
        for_want_of_runs = float(numpy.median(high - low)) / (rise * (above - below) + 1e-9)
        return _Fit(patch, parts, undecided * max(0.0, _WORTH_SPLITTING - for_want_of_runs))


def _log_odds(shares: Reals) -> Reals:
    clipped = shares.clip(1e-15, 1 - 1e-15)
    return numpy.asarray(numpy.log(clipped / (1 - clipped)))
