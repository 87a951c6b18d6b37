"""Colouring a convex piece from tests at points, cutting it up wherever they differ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy

from pta.linear import Point, written
from smc.statistics.binomial import Interval
from synthesis.results import Part
from synthesis.verdicts.findings import Colour
from synthesis.verdicts.sampling.borders import peel
from synthesis.verdicts.sampling.cells import ConvexCell
from synthesis.verdicts.sampling.probes import Probe, ThresholdQuestion

_COLOURS: tuple[Colour, Colour] = ("good", "bad")
# By the dimension of the piece (1, 2, more), as shares of its bounding box:
_THIN = (1 / 512, 1 / 128, 1 / 32)  # an undecided band
_SMALL = (1 / 64, 1 / 12, 1 / 2)  # a cell that is not cut merely for the heat map
_THINNEST = 1e-7
_STAGES = (4, 2, 1)  # times as coarse: all borders are found roughly before any work goes into their details
_STEP = 0.1  # of the heat map
_HEAT_URGENCY = 0.1  # colours come first
_STEEP = 4.0  # in `Probe.unit`s: a cell with no point so far from the threshold waits for a finer stage
_PATIENCE = 1.0  # a cell that is hard to test is better cut again
_WORST_CORNERS = 3
_MOST_LARGE_CELLS = 16  # with too many corners to test, each is slow to make and gains little


class Effort(NamedTuple):
    scatter: int  # interior points of the whole piece; a cell that is cut from it gets a few more
    cells: int
    exhausted: Callable[[], bool]
    span: float = 1.0  # of the piece, as a share of the map


@dataclass(eq=False)
class _Patch:
    cell: ConvexCell
    tested: list[Probe]  # its colour rests on these
    known: list[Probe] = field(default_factory=list)  # all in its closure, whatever they were made for
    seen: int = 0  # how many of the survey's probes were considered for `known`
    colour: Colour = "unknown"
    urgency: float = 0.0  # of cutting it; zero if that is of no use
    is_stale: bool = False  # last tested at a coarser stage


def _range_of(probes: Sequence[Probe]) -> Interval:
    """From the least estimate to the greatest. Only the points that may be extreme are sampled that far."""
    ordered = sorted(probes, key=lambda probe: probe.mean)
    ends = [*ordered[0].estimate(), *ordered[-1].estimate()]
    for probe in ordered[1:-1]:
        if not min(ends) - _STEP / 4 <= probe.mean <= max(ends) + _STEP / 4:
            ends += probe.estimate()
    return min(ends), max(ends)


class Survey:
    def __init__(
        self, whole: ConvexCell, question: ThresholdQuestion, probe: Callable[[Point], Probe], effort: Effort
    ) -> None:
        self._frame, self._question, self._new_probe, self._effort = whole.frame, question, probe, effort
        self._by_point: dict[Point, Probe] = {}
        self._probes: list[Probe] = []
        self._whole = whole
        self._most_cells = effort.cells if whole.has_all_corners else min(effort.cells, _MOST_LARGE_CELLS)
        self._coarseness = 1
        self._thinnest, self._small = (shares[min(max(whole.rank, 1), 3) - 1] for shares in (_THIN, _SMALL))
        if whole.rank == 1:  # bisection is cheap enough here to tell integers apart
            self._thinnest = max(min(self._thinnest, 0.25 / float(max(whole.frame.spans))), _THINNEST)
        self._patches: list[_Patch] = []

    @property
    def _thin(self) -> float:
        return self._thinnest * self._coarseness

    def _at(self, point: Point) -> Probe:
        if point not in self._by_point:
            probe = self._new_probe(point)
            probe.unit = self._question.delta * self._coarseness
            probe.glance()
            self._probes.append(probe)
            self._by_point[point] = probe
        return self._by_point[point]

    def _patch(self, cell: ConvexCell, scatter: int) -> _Patch:
        points = [cell.centre, *map(cell.within, (*cell.corners, *cell.face_centres())), *cell.scatter(scatter)]
        points += cell.ladder() if cell is self._whole else ()
        patch = _Patch(cell, [self._at(point) for point in dict.fromkeys(points)])
        if not cell.has_all_corners:
            self._test_worst_corners(patch)
        self._update(patch)
        return patch

    def _test_worst_corners(self, patch: _Patch) -> None:
        """A sample of the corners would miss the extremes. Add those that the trend of the estimates points to."""
        cell = patch.cell
        for _ in range(_WORST_CORNERS):
            places = self._frame.places(probe.point for probe in patch.tested)
            means = numpy.array([probe.mean for probe in patch.tested])
            trend = numpy.linalg.lstsq(places - places.mean(axis=0), means - means.mean())[0]
            if numpy.linalg.norm(trend) < 1e-9:
                return
            for vertex in (cell.farthest(trend), cell.farthest(-trend)):
                if vertex not in cell.corners:
                    cell.corners = [*cell.corners, vertex]
                    patch.tested.append(self._at(cell.within(vertex)))

    def _update(self, patch: _Patch) -> None:
        """Take in the probes made since, a neighbour's on a common face too."""
        recent, patch.seen = self._probes[patch.seen :], len(self._probes)
        touching = patch.cell.touches(self._frame.places(probe.point for probe in recent))
        news = [probe for probe, touches in zip(recent, touching, strict=True) if touches]
        is_new, patch.known = not patch.known, patch.known + news
        if is_new or (news and patch.colour != "unknown"):
            patch.colour = self._colour(patch)
            patch.urgency = self._urgency(patch)

    def _colour(self, patch: _Patch) -> Colour:
        if self._question.threshold is None:
            return "good"
        seeming = [colour for colour in _COLOURS if any(probe.seems(colour) for probe in patch.known)]
        if len(seeming) > 1:
            return "unknown"
        test = Probe.verdict if patch.cell is self._whole else partial(Probe.verdict, patience=_PATIENCE)
        colour = seeming[0] if seeming else test(patch.tested[0])
        if colour == "unknown":
            return colour
        doubtful = [*patch.tested, *(probe for probe in patch.known if not probe.seems(colour))]
        doubtful.sort(key=lambda probe: probe.lead(colour))  # a test that fails spares the others
        return colour if all(test(probe) == colour for probe in doubtful) else "unknown"

    def _urgency(self, patch: _Patch) -> float:
        cell, longest = patch.cell, patch.cell.extents.max(initial=0)
        if longest <= self._thin:
            return 0.0
        if patch.colour == "unknown":
            return cell.size
        low, high = _range_of(patch.known)
        spread = high - low - 2 * self._question.epsilon
        if self._dip(patch):
            return 4 * max(cell.size, self._small**cell.rank)
        if self._coarseness == _STAGES[0]:
            return 0.0
        is_coarse = longest * self._effort.span > self._small * self._coarseness and spread > max(
            _STEP, self._question.epsilon
        )
        return cell.size * spread * _HEAT_URGENCY if is_coarse else 0.0

    def _dip(self, patch: _Patch) -> float:
        """How much nearer the threshold the probability is somewhere than at any corner. It may cross it nearby."""
        if self._question.threshold is None:
            return 0.0
        corners = [self._at(patch.cell.within(vertex)) for vertex in patch.cell.corners]
        (low, high), (least, greatest) = _range_of(patch.known), _range_of(corners)
        is_above = (">" in self._question.threshold.relation) == (patch.colour == "good")
        return max((least - low if is_above else high - greatest) - 2 * self._question.epsilon, 0.0)

    def _cut(self, patch: _Patch) -> list[ConvexCell]:
        """Nothing if what is undecided cannot be made thinner."""
        cell = patch.cell
        if patch.colour != "unknown":
            return cell.cut(cell.halving())
        if self._coarseness > 1 and not any(p.is_far(colour, _STEEP) for p in patch.known for colour in _COLOURS):
            return []
        depth = 0.0
        for colour in sorted(_COLOURS, key=lambda colour: -sum(probe.seems(colour) for probe in patch.known)):
            found = peel(cell, colour, patch.known, self._at, self._thin)
            if found.cut and found.depth > max(self._thin, depth / 3) and len(cells := cell.cut(found.cut)) > 1:
                return cells
            depth = max(depth, found.depth)
        return cell.cut(cell.halving()) if depth > self._thin * min(cell.rank, 2) else []

    def run(self) -> bool:
        """Cut cells, the most urgent first. False if a budget ended while an undecided one could still shrink."""
        self._patches = [self._patch(self._whole, max(self._effort.scatter, self._whole.rank + 1))]
        finished = all(map(self._refine, _STAGES))
        for patch in self._patches:  # a deep dip that could not be looked into may hide the other colour
            if not finished and patch.colour != "unknown" and (dip := self._dip(patch)):
                lead = min(probe.lead(patch.colour) * probe.unit for probe in patch.known)
                patch.colour = patch.colour if dip < lead / 2 else "unknown"
        return finished or not any(
            patch.colour == "unknown" and (patch.urgency or self._coarseness > 1) for patch in self._patches
        )

    def _refine(self, coarseness: int) -> bool:
        self._coarseness = coarseness
        for probe in self._probes:
            probe.unit = self._question.delta * coarseness
        for patch in self._patches:
            patch.urgency, patch.is_stale = self._urgency(patch), patch.cell is not self._whole
        while (patch := max(self._patches, key=lambda patch: patch.urgency)).urgency:
            if len(self._patches) >= self._most_cells or self._effort.exhausted():
                return False
            if patch.is_stale and patch.colour == "unknown":  # a finer test may colour it as it is
                patch.is_stale, patch.colour = False, self._colour(patch)
                patch.urgency = self._urgency(patch)
                continue
            cells, patch.urgency = self._cut(patch), 0.0
            if cells:
                index = self._patches.index(patch)
                self._patches[index : index + 1] = [self._patch(cell, cell.rank + 1) for cell in cells]
            for other in self._patches:
                self._update(other)
        return True

    def parts(self) -> list[Part]:
        parts = []
        for patch in self._patches:
            faces = written(patch.cell.faces) if len(self._patches) > 1 else self._frame.piece
            parts.append(Part(faces, patch.colour, _range_of(patch.known)))
        return parts
