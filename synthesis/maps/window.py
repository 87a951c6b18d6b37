"""What the picture of a bare region shows. A region may be unbounded, so the window has to be chosen."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

from pta.errors import InputError
from pta.geometry.polyhedra import find_point
from pta.linear import Region, axis_bound, interior
from synthesis.maps.colours import PAINTS
from synthesis.maps.outlines import Slicer
from synthesis.maps.scene import Patch, Scene
from synthesis.maps.view import AxisRange, AxisRanges, SliceValues, View, choose_axes, exact_values

_PLAIN_WIDTH = Fraction(10)  # of an axis on which the region has no corner but at zero


def region_scene(
    names: Sequence[str],
    region: Region,
    axes: Sequence[str] | None,
    at: SliceValues | None,
    window: AxisRanges,
    title: str,
) -> Scene:
    given = exact_values(at or {}, names)
    chosen = choose_axes(names, axes, given)
    hidden = [name for name in names if name not in chosen]
    inside = _inner_values(names, region, given) if len(given) < len(hidden) else {}
    values = {name: given.get(name, inside.get(name, Fraction(0))) for name in hidden}

    ranges = dict.fromkeys(names, (Fraction(0), _PLAIN_WIDTH))
    fitted = _fitted_frame(View(ranges, chosen, values), region)
    view = View(ranges | dict(zip(chosen, fitted, strict=False)) | _given_ranges(window, names), chosen, values)
    slicer = Slicer(view)
    outlines = [outline for piece in region if (outline := slicer.outline(piece))]
    notes = [] if outlines else ["No point of the region lies in this picture" if region else "The region is empty"]
    if len(chosen) == 2 and any("frame" in outline.sides for outline in outlines):
        notes.append("Where it has no border, the region goes on beyond the picture")
    return Scene(view, title, notes, [Patch(outline, PAINTS["region"]) for outline in outlines], outlines, tiled=False)


def _given_ranges(window: AxisRanges, names: Sequence[str]) -> dict[str, AxisRange]:
    lows, highs = (exact_values({name: ends[end] for name, ends in window.items()}, names) for end in (0, 1))
    for name in window:
        if lows[name] >= highs[name]:
            raise InputError(f"the window of '{name}' is empty: {lows[name]} .. {highs[name]}")
    return {name: (lows[name], highs[name]) for name in window}


def _inner_values(names: Sequence[str], region: Region, given: Mapping[str, Fraction]) -> dict[str, Fraction]:
    """A point of the region that agrees with `given`: off the faces if possible, where slices are not thin."""
    fixed = [axis_bound(len(names), names.index(name), "=", value) for name, value in given.items()]
    solid_first = sorted(region, key=lambda piece: sum(face.relation == "=" for face in piece))
    for piece in (*map(interior, solid_first), *solid_first):
        if point := find_point(len(names), [*piece, *fixed]):
            return dict(zip(names, map(Fraction, point), strict=True))
    return {}


def _fitted_frame(view: View, region: Region) -> tuple[AxisRange, AxisRange]:
    """A frame that holds every corner of the slice, with room to see where its unbounded parts go."""
    lines = [view.line(face) for piece in region for face in piece]
    far = Fraction(2 * max((abs(n) for line in lines for n in line), default=1) ** 2 + 1)  # past where any two cross
    slicer = Slicer(view, ((-far, far), (-far, far)))
    quadrants = [Slicer(view, (across, up)) for across in _halves(far) for up in _halves(far)]
    corners, bounded = [], True
    for piece in region:
        outline = slicer.outline(piece)
        if outline and any(far * w in (abs(x), abs(y))[: len(view.axes)] for x, y, w in outline.corners):
            bounded = False  # it may have no corner at all, so look also at where it crosses the axes
            corners += [c for quadrant in quadrants if (part := quadrant.outline(piece)) for c in part.corners]
        elif outline:
            corners += outline.corners
    points = [(Fraction(x, w), Fraction(y, w)) for x, y, w in corners]
    near = [point for point in points if far not in map(abs, point[: len(view.axes)])]
    spans = []
    for axis in (0, 1):
        marks = [point[axis] for point in near if abs(point[axis]) != far]
        marks += [] if bounded and len(set(marks)) > 1 else [Fraction(0)]
        spans.append((min(marks), max(marks)))
    usual = max(high - low for low, high in spans) or _PLAIN_WIDTH / 2

    def padded(axis: int) -> AxisRange:
        low, high = spans[axis]
        room = (high - low) / 10 if bounded and high > low else (high - low) / 2 or usual * 3 / 2
        below = any(point[axis] < low for point in points)
        step = Fraction(10) ** math.floor(math.log10(room.numerator) - math.log10(room.denominator))
        start = low - room if below or low else low - (high + room) / 40
        return start, math.ceil((high + room) / step) * step

    return padded(0), padded(1)


def _halves(far: Fraction) -> tuple[AxisRange, AxisRange]:
    return (-far, Fraction(0)), (Fraction(0), far)
