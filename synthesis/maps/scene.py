"""What one slice of a map shows, apart from how it is drawn."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from pta.linear import number_text
from pta.model.annotations import Annotations
from synthesis.maps.colours import PAINTS, TINTS, Paint, tints
from synthesis.maps.heat import HeatScale, heat_scale, heat_slice
from synthesis.maps.layers import (
    Colouring,
    PaintedPiece,
    chosen_colouring,
    has_colours,
    has_only_queries,
    heat_caption,
    map_notes,
    map_title,
    marked_points,
    painted_pieces,
    part_paint,
    shows_tiles,
    traced_paints,
)
from synthesis.maps.outlines import Outline, PlanePosition, Slicer, neighbours
from synthesis.maps.unions import OutlineUnion, Stretch
from synthesis.maps.view import AxisRange, SliceValues, View, box_view
from synthesis.results import MapData, Tile

if TYPE_CHECKING:
    from synthesis.maps.heat import Heights

ProbabilityRange = tuple[float, float]

_GOOD = ("good", "timelock")
_FEW_CELLS = 8  # a band of no more than these is drawn as it is
_SMOOTHED = "The undecided band is smoothed, which draws it a little wider than it is."


class Patch(NamedTuple):
    outline: Outline
    paint: Paint | ProbabilityRange  # an interval is a probability


class Pin(NamedTuple):
    """A marked point in the plane of a view."""

    kind: str
    label: str
    position: PlanePosition
    spread: PlanePosition | None  # its tolerances across and up


@dataclass
class Scene:
    view: View
    title: str
    notes: list[str]
    patches: list[Patch] = field(default_factory=list)  # from the back to the front
    borders: list[Outline] = field(default_factory=list)  # of tiles, or of the pieces of a bare region
    numbers: list[tuple[str, Outline]] = field(default_factory=list)
    good_border: list[Stretch] = field(default_factory=list)  # drawn where tiles are not
    band: list[Outline] = field(default_factory=list)  # undecided cells, which are to be drawn as one smooth area
    good: list[Outline] = field(default_factory=list)  # with `band`, to be outlined over a heat map
    hairlines: list[Patch] = field(default_factory=list)  # traced in their colour, so that no sliver is lost
    timelocks: list[Outline] = field(default_factory=list)  # to hatch over a heat map
    heat: HeatScale | None = None
    heights: "Heights | None" = None  # a grid on that scale, which lies behind the patches
    pins: list[Pin] = field(default_factory=list)
    annotations: Annotations = field(default_factory=Annotations)
    caption: str | None = None  # how sure the picture is
    tiled: bool = True  # what lies across an open face has the same border as a closed one

    def within(self, frame: tuple[AxisRange, AxisRange]) -> "Scene":
        return replace(
            self,
            band=[],  # a detail is exact
            patches=[Patch(part, paint) for outline, paint in self.patches if (part := outline.within(frame))],
            timelocks=[part for outline in self.timelocks if (part := outline.within(frame))],
            borders=[part for outline in self.borders if (part := outline.within(frame))],
            numbers=[(text, part) for text, outline in self.numbers if (part := outline.within(frame))],
        )


def map_view(result: MapData, axes: Sequence[str] | None, at: SliceValues | None) -> View:
    """Values that `at` leaves open come from the first marked point, or else from the middle of the box.

    If the map has only tiles to show and the middle meets none, they come from the nearest reference point.
    """
    view = box_view(result.ranges, result.order, axes, at)
    free = {name: result.parameters.index(name) for name in view.at if name not in (at or {})}
    slicer = Slicer(view)
    if marks := marked_points(result):
        point = marks[0].point
    elif not free or not result.tiles or result.colours or any(slicer.outline(t.constraints) for t in result.tiles):
        return view
    else:
        points = (tile.point for tile in result.tiles)
        point = min(points, key=lambda point: sum(abs(point[axis] - view.at[name]) for name, axis in free.items()))
    values = {**view.at, **{name: point[axis] for name, axis in free.items()}}
    return box_view(result.ranges, result.order, view.axes or None, values)


def blank_scene(result: MapData, view: View, title: str, notes: list[str]) -> Scene:
    """With the marked points that lie in the slice. A note names the others."""
    scene, elsewhere = Scene(view, title, notes, annotations=result.annotations), []
    for kind, label, point, tolerances in marked_points(result):
        values, spread = (dict(zip(result.parameters, each, strict=False)) for each in (point, tolerances))
        if differing := [f"{name}={number_text(values[name])}" for name in view.at if values[name] != view.at[name]]:
            elsewhere.append(f"{label} ({', '.join(differing)})")
            continue
        x, y, *_ = *(float(values[name]) for name in view.axes), 0.5, 0.5
        across, up, *_ = *(float(spread.get(name, 0)) for name in view.axes), 0.15, 0.15
        scene.pins.append(Pin(kind, label, (x, y), (across, up) if any(map(spread.get, view.axes)) else None))
    scene.notes += [f"In other slices: {'; '.join(elsewhere)}"] if elsewhere else []
    return scene


def map_scene(result: MapData, view: View, colour: Colouring, tiles: bool | None = None) -> Scene:
    colour, slicer = chosen_colouring(result, colour), Slicer(view)
    shown = [(tile, outline) for tile in result.tiles if (outline := slicer.outline(tile.constraints))]
    tiles = shows_tiles(result, colour, len(shown), tiles)
    total = f"{len(result.tiles):,} tile{'s' * (len(result.tiles) != 1)}"
    count = f": {len(shown):,} of {total}" if len(shown) < len(result.tiles) else f": {total}"
    scene = blank_scene(result, view, map_title(result) + count * tiles, map_notes(result))
    scene.caption = None if has_only_queries(result) else result.guarantee

    pieces = [(outline, piece) for piece in painted_pieces(result) if (outline := slicer.outline(piece.constraints))]
    good = [outline for outline, piece in pieces if piece.paint in _GOOD]
    is_proved = all(judgement.basis == "proof" for judgement in result.judgements())
    band = [outline for outline, piece in pieces if piece.paint == "undecided" and outline.sides]
    if not is_proved and "undecided" in traced_paints(result) and len(view.axes) == 2 and len(band) > _FEW_CELLS:
        scene.band, scene.good = band, good
        scene.caption = " ".join(filter(None, [scene.caption, _SMOOTHED]))
    elif (not tiles and is_proved) or (colour != "verdict" and result.heat):
        scene.good_border = _inner_border(good, view, is_proved)
    if tiles:
        scene.borders = [outline for _, outline in shown]
        scene.numbers = [(str(tile.id), outline) for tile, outline in shown]
    if colour != "verdict":
        _add_heat(scene, result, pieces)
        return scene
    scene.patches = merged_patches((outline, PAINTS[piece.paint]) for outline, piece in pieces)
    if not is_proved:
        traced = [PAINTS[name] for name in traced_paints(result)]
        scene.hairlines = [patch for patch in scene.patches if patch.paint in traced]
    if not has_colours(result):
        scene.patches += map(Patch, scene.borders, (TINTS[tint] for tint in tints(neighbours(scene.borders))))
    elif tiles:  # a thin tile is drawn wide, even beside others of its colour
        scene.patches += (patch for tile, outline in shown for patch in _tile_patches(tile, outline, slicer))
    scene.patches = in_painting_order(scene.patches)
    return scene


def merged_patches(painted: Iterable[tuple[Outline, Paint]]) -> list[Patch]:
    """Without the segments and points that only join polygons of their own colour."""
    groups: dict[Paint, list[Outline]] = {}
    for outline, paint in painted:
        groups.setdefault(paint, []).append(outline)
    patches = []
    for paint, outlines in groups.items():
        union = None if all(outline.sides for outline in outlines) else OutlineUnion(outlines)
        patches += [Patch(each, paint) for each in outlines if each.sides or not (union and union.absorbs(each))]
    return in_painting_order(patches)


def in_painting_order(patches: list[Patch]) -> list[Patch]:
    depths: dict[Paint | ProbabilityRange, int] = {paint: depth for depth, paint in enumerate(PAINTS.values())}
    return sorted(dict.fromkeys(patches), key=lambda patch: depths.get(patch.paint, len(PAINTS)))


def _tile_patches(tile: Tile, outline: Outline, slicer: Slicer) -> list[Patch]:
    parts = tile.judgement.parts if tile.judgement else ()
    if len(paints := set(map(part_paint, parts))) == 1:
        return [Patch(outline, PAINTS[paints.pop()])]
    thin = () if outline.sides else parts
    return [Patch(found, PAINTS[part_paint(part)]) for part in thin if (found := slicer.outline(part.constraints))]


def _inner_border(good: list[Outline], view: View, is_proved: bool) -> list[Stretch]:
    """Without what runs along the frame. Whether a border itself is good matters only for a proof."""

    def is_on_frame(stretch: Stretch) -> bool:
        ends = zip(stretch.start, stretch.end, view.frame, strict=True)
        return any(first == last and first in map(float, frame) for first, last, frame in ends)

    border = (each if is_proved else each._replace(is_closed=True) for each in OutlineUnion(good).border())
    return [stretch for stretch in border if not (stretch.is_closed and is_on_frame(stretch))]


def _add_heat(scene: Scene, result: MapData, pieces: list[tuple[Outline, PaintedPiece]]) -> None:
    scale = scene.heat = heat_scale(result)
    assert scale
    scene.timelocks = [outline for outline, piece in pieces if piece.paint == "timelock"]
    patches = [Patch(outline, PAINTS["excluded"]) for outline, piece in pieces if piece.paint == "excluded"]
    if result.heat:
        scene.heights, scene.caption = heat_slice(result.heat, scale, scene.view), heat_caption(result)
    else:
        patches += [
            Patch(outline, (piece.part and piece.part.probability) or PAINTS["no value"])
            for outline, piece in pieces
            if piece.paint != "excluded"
        ]
    scene.patches = in_painting_order(patches)
