"""The answer to the good parameters problem: which values are good, how many, and which is the safest.

Margins are in the maximum norm. All that is not known to be good counts against them: bad, undecided, uncovered
and excluded points, and everything outside the box. The safest point is sought among the good parts without a timelock
mark, if there are any.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from pta.linear import Point, Region, box_piece, number_text, piece_words, region_texts
from pta.model.valuations import Valuation, exact_point
from synthesis.results import MapData
from synthesis.summary.region import GoodRegion, Margin
from synthesis.summary.timelocks import UNSETTLED, TimelockSummary
from synthesis.summary.volume import CONFIDENCE

__all__ = ["GoodRegion", "Margin", "Summary", "TimelockSummary", "margin", "summarise"]

_PRINTED_PIECES = 8


@dataclass(frozen=True)
class Summary:
    ranges: Mapping[str, tuple[Fraction, Fraction]]
    good: Region  # within the box, whose own faces are left out; large pieces first
    merged: bool  # no two pieces have a convex union; if not, there were too many to try
    share: Fraction | float  # of the box's volume
    share_interval: tuple[float, float] | None  # if the share is an estimate
    point: Mapping[str, Fraction] | None  # the most robust one; None if there is no good point
    margin: Margin | None
    proved: bool  # that no point has a larger margin, or with `timelocks` a larger clearance
    timelocks: TimelockSummary | None = None  # None if no good part has the mark
    unsettled_tiles: int = 0  # where the search for timelocks did not end

    def words(self) -> str:
        if not self.good:
            return "No point of the box is known to be good."
        if self.good == ((),):
            lines = ["The whole box is good."]
        else:
            count = f", in {len(self.good):,} pieces" if len(self.good) > 1 else ""
            share = _share_words(self.share, self.share_interval)
            lines = [f"Good region ({share}{count}{'' if self.merged else ', too large to merge'}):"]
            lines += self._piece_lines(self.good)
        if marked := self.timelocks:
            if marked.region == self.good:
                lines.append("A timelock is reachable at every good point.")
            else:
                share = _share_words(marked.share, marked.share_interval)
                lines += [f"Good, but a timelock is reachable ({share}):", *self._piece_lines(marked.region)]
        if count_open := self.unsettled_tiles:
            lines.append(f"In {count_open:,} tile{'s' * (count_open > 1)}, timelocks were not ruled out.")
        if self.point and self.margin:
            values = ", ".join(f"{name} = {_readable(value)}" for name, value in self.point.items())
            found = "" if self.proved else " found (a better one may exist)"
            clearance = marked.clearance if marked else None
            lines.append(f"Most robust point{found}{'' if clearance is None else ' outside those parts'}: {values}")
            meaning = (
                "the point stays good, and in the box, while each parameter moves by less than that"
                if self.margin.distance
                else "the least move may leave the good region"
            )
            lines.append(
                f"Margin: {'' if self.margin.exact else 'at least '}{_readable(self.margin.distance)}; {meaning}"
            )
            if clearance is not None and clearance < self.margin.distance:
                lines.append(f"A move of {_readable(clearance)} may lead to where a timelock is reachable.")
        return "\n".join(lines)

    def _piece_lines(self, region: Region) -> list[str]:
        pieces = [piece_words(piece, list(self.ranges)) for piece in region[:_PRINTED_PIECES]]
        lines = [f"  {'or' if index else '  '} {piece}" for index, piece in enumerate(pieces)]
        more = len(region) - len(pieces)
        return lines + [f"  or one of {more:,} more, which `cartography --json` lists"] * bool(more)

    def document(self) -> dict[str, Any]:
        """The JSON form. Exact numbers are strings."""
        box, marked = box_piece(list(self.ranges.values())), self.timelocks

        def texts(region: Region) -> list[list[str]]:
            return region_texts(tuple(piece + box for piece in region), list(self.ranges))

        return {
            "good": texts(self.good),
            "merged": self.merged,
            "share": float(self.share),
            "share_exact": str(self.share) if self.share_interval is None else None,
            "share_interval": list(self.share_interval or [float(self.share)] * 2),
            "point": None if self.point is None else {name: str(value) for name, value in self.point.items()},
            "margin": str(self.margin.distance) if self.margin else None,
            "margin_exact": bool(self.margin and self.margin.exact),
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
    judgements = [tile.judgement for tile in result.tiles if tile.judgement]
    is_marked = any(part.timelock for judgement in judgements for part in judgement.parts)
    preferred = GoodRegion(result, timelock=False) if is_marked else region
    found, proved = preferred.most_robust()
    if found is None and is_marked:
        found, proved = (preferred := region).most_robust()
    point, room, clear = None, None, None
    if found is not None:
        rounded = _rounded(preferred, found)
        values = dict(zip(result.parameters, map(Fraction, rounded), strict=True))
        point, room = {name: values[name] for name in (*result.order, *values)}, region.margin(rounded)
        clear = None if preferred is region else preferred.margin(rounded)
    timelocks = None
    if is_marked:
        marked = region if preferred is region else GoodRegion(result, timelock=True)
        timelocks = TimelockSummary(marked.pieces()[0], *marked.share(), clear.distance if clear else None)
    unsettled = sum(UNSETTLED in judgement.notes for judgement in judgements)
    return Summary(result.ranges, *region.pieces(), *region.share(), point, room, proved, timelocks, unsettled)


def margin(result: MapData, point: Valuation) -> Margin | None:
    """How far all parameters may move at once and stay good. None if the point is not known to be good.

    For many points, build one `GoodRegion` and ask it.
    """
    return GoodRegion(result).margin(exact_point(point, result.parameters))


def _rounded(region: GoodRegion, point: Point) -> Point:
    """With whole numbers wherever they cost no margin."""
    best = region.margin(point)
    for axis, value in enumerate(point):
        trial = (*point[:axis], round(value), *point[axis + 1 :])
        if value.denominator > 2 and best and (found := region.margin(trial)) and found.distance >= best.distance:
            point, best = trial, found
    return point


def _share_words(share: Fraction | float, interval: tuple[float, float] | None) -> str:
    if interval:
        low, high = math.floor(interval[0] * 1000) / 10, math.ceil(interval[1] * 1000) / 10
        return f"an estimated {low:g}% to {high:g}% of the box, at {CONFIDENCE:.0%} confidence"
    if share in (0, 1):
        return "almost all of the box" if share else "too thin to have a volume"
    percent = float(share) * 100
    return f"{'over 99.9' if percent > 99.9 else f'{percent:.3g}'}% of the box"


def _readable(number: Fraction) -> str:
    text = number_text(number)
    return f"{text} (about {float(number):.6g})" if "/" in text else text
