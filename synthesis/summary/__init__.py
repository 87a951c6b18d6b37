"""The answer to the good parameters problem: which values are good, how many, and which is the safest.

The most robust point is the centre of the largest cube that is good and lies in the box. It is sought among the good
parts without a timelock mark, if there are any.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from pta.linear import Point, Region, box_piece, region_texts
from pta.model.annotations import Annotations
from pta.model.valuations import Valuation, exact_point
from synthesis.results import MapData
from synthesis.summary.designs import Design, Terrain
from synthesis.summary.margins import Gauge, GivenTolerances, Margin, RegionResult, as_tolerances
from synthesis.summary.region import GoodRegion
from synthesis.summary.timelocks import UNSETTLED, TimelockSummary, timelock_parts
from synthesis.summary.wording import (
    PRINTED_PIECES,
    distance_text,
    margin_document,
    margin_lines,
    percent_text,
    point_document,
    region_lines,
    share_words,
)

__all__ = ["GoodRegion", "Margin", "Summary", "TimelockSummary", "margin", "summarise"]

_FEW_STATISTICAL_PIECES = 2
_WORTH_SHOWING = 0.6  # the share of a proved region that an approximation must hold, to stand in for its pieces


@dataclass(frozen=True)
class Summary:
    ranges: Mapping[str, tuple[Fraction, Fraction]]
    good: Region  # within the box, whose own faces are left out; large pieces first
    merged: bool  # no two pieces have a convex union; if not, there were too many to try
    share: Fraction | float  # of the box's volume
    share_interval: tuple[float, float] | None  # if the share is an estimate
    point: Mapping[str, Fraction] | None  # the most robust one; None if there is no good point
    margin: Margin | None
    proved: bool  # that no larger cube is good and in the box
    timelocks: TimelockSummary | None = None  # None if no good part has the mark
    unsettled_tiles: int = 0  # where the search for timelocks did not end
    annotations: Annotations = field(default_factory=Annotations)
    designs: tuple[Design, ...] = ()  # the points that the box names
    inner: Region = ()  # if `good` is too long to read: a few short pieces within it
    inner_share: float = 0.0  # roughly, of the good region's volume
    undecided: float | None = None  # on a statistical map: roughly, the share of the box that has no colour

    def words(self) -> str:
        designs = (
            ["Design points:", *(f"  {design.label}: {design.outcome()}" for design in self.designs)]
            if self.designs
            else []
        )
        return "\n".join([*self._region_lines(), *self._point_lines(), *designs])

    def _region_lines(self) -> list[str]:
        if not self.good:
            return ["No point of the box is known to be good."]
        lines = ["The whole box is good."] if self.good == ((),) else self._good_lines()
        if marked := self.timelocks:
            if marked.region == self.good:
                lines.append("A timelock is reachable at every good point.")
            else:
                share = share_words(marked.share, marked.share_interval)
                lines += [
                    f"Good, but a timelock is reachable ({share}):",
                    *region_lines(marked.region, list(self.ranges)),
                ]
        if count_open := self.unsettled_tiles:
            lines.append(f"In {count_open:,} tile{'s' * (count_open > 1)}, timelocks were not ruled out.")
        return lines

    def _good_lines(self) -> list[str]:
        names, share = list(self.ranges), share_words(self.share, self.share_interval)
        if self.undecided is not None and self.share_interval and self.share >= 0.01:
            share = f"about {percent_text(self.share)} of the box"
        if self.inner:
            pieces = "" if self.undecided is not None else f", in {len(self.good):,} pieces"
            held = f"{min(math.floor(self.inner_share * 100), 99)}%"
            lines = [f"Good region ({share}{pieces}). This inner approximation holds about {held} of it:"]
        else:
            count = f", in {len(self.good):,} pieces" if len(self.good) > 1 else ""
            lines = [f"Good region ({share}{count}{'' if self.merged else ', too large to merge'}):"]
        lines += region_lines(self.inner or self.good, names, decimals=bool(self.inner) or self.undecided is not None)
        return lines + [f"Undecided: about {percent_text(self.undecided or 0)} of the box"] * bool(self.undecided)

    def _point_lines(self) -> list[str]:
        if not self.point or self.margin is None:
            return []
        found = "" if self.proved else " found (a better one may exist)"
        clearance = self.timelocks.clearance if self.timelocks else None
        where = self.annotations.point_text(self.point)
        lines = [f"Most robust point{found}{'' if clearance is None else ' outside those parts'}: {where}"]
        lines += margin_lines(self.margin, self.annotations, list(self.ranges))
        if clearance is not None and clearance < self.margin:
            lines.append(f"A move of {distance_text(clearance)} may lead to where a timelock is reachable.")
        return lines

    def document(self) -> dict[str, Any]:
        """The JSON form. Exact numbers are strings."""
        box, marked = box_piece(list(self.ranges.values())), self.timelocks

        def texts(region: Region) -> list[list[str]]:
            return region_texts(tuple(piece + box for piece in region), list(self.ranges))

        return {
            "good": texts(self.good),
            "inner": texts(self.inner) if self.inner else None,
            "inner_share": self.inner_share if self.inner else None,
            "merged": self.merged,
            "share": float(self.share),
            "share_exact": str(self.share) if self.share_interval is None else None,
            "share_interval": list(self.share_interval or [float(self.share)] * 2),
            "point": point_document(self.point),
            **margin_document(self.margin),
            "designs": [design.document() for design in self.designs],
            "norm": "maximum",
            "proved_most_robust": self.proved,
            "timelock": texts(marked.region if marked else ()),
            "timelock_share": float(marked.share if marked else 0),
            "timelock_clearance": None if not marked or marked.clearance is None else str(marked.clearance),
            "timelock_unsettled_tiles": self.unsettled_tiles,
        }


def summarise(result: MapData, region: GoodRegion | None = None) -> Summary:
    """Pass the result's `region` if you have it, and its work is not done again."""
    region = region or GoodRegion(result)
    is_marked = bool(timelock_parts(result))
    preferred = GoodRegion(result, timelock=False) if is_marked else region
    found, proved = preferred.most_robust()
    if found is None and is_marked:
        found, proved = (preferred := region).most_robust()
    point, room, clear = None, None, None
    if found is not None:
        rounded = _rounded(preferred, found) if proved else found
        values = dict(zip(result.parameters, map(Fraction, rounded), strict=True))
        point, room = {name: values[name] for name in (*result.order, *values)}, region.margin(rounded)
        clear = None if preferred is region else preferred.margin(rounded)
    timelocks = None
    if is_marked:
        marked = region if preferred is region else GoodRegion(result, timelock=True)
        timelocks = TimelockSummary(marked.pieces()[0], *marked.share(), None if clear is None else clear.distance)
    unsettled = sum(UNSETTLED in tile.judgement.notes for tile in result.tiles if tile.judgement)
    good, is_merged = region.pieces()
    summary = Summary(
        result.ranges, good, is_merged, *region.share(), point, room, proved, timelocks, unsettled, result.annotations
    )
    if len(good) > (_FEW_STATISTICAL_PIECES if region.is_statistical else PRINTED_PIECES):
        inner, held = region.approximation
        if region.is_statistical or held >= _WORTH_SHOWING:
            summary = replace(summary, inner=inner, inner_share=held)
    if region.is_statistical and good:
        decided = region.samples.within(result.region("good") + result.region("bad") + result.excluded)
        summary = replace(summary, undecided=float(1 - decided.mean()))
    return replace(summary, designs=tuple(Terrain(result, region).designs()))


def margin(
    result: MapData | RegionResult, point: Valuation, tolerances: GivenTolerances | None = None
) -> Margin | None:
    """How far all parameters may move at once and stay good. None if the point is not known to be good.

    With `tolerances`, the margin is a multiple of them. For many points, build one `GoodRegion` and ask it.
    """
    gauge = GoodRegion(result).gauge if isinstance(result, MapData) else Gauge.of_region(result)
    return gauge.margin(exact_point(point, gauge.names), as_tolerances(tolerances, gauge.names))


def _rounded(region: GoodRegion, point: Point) -> Point:
    """The point, with each coordinate rounded to a whole number if that costs no clearance."""
    best = region.clearance(point) or 0
    for axis, value in enumerate(point):
        trial = (*point[:axis], round(value), *point[axis + 1 :])
        if value.denominator > 2 and (found := region.clearance(trial)) is not None and found >= best:
            point, best = trial, found
    return point
