"""What a map of a cartography shows, apart from how it is drawn."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Literal, NamedTuple

from pta.errors import InputError
from pta.linear import Piece
from synthesis.maps.colours import PAINTS, TINTS, Paint, tints
from synthesis.maps.outlines import Outline, Slicer, neighbours
from synthesis.maps.view import AxisRange, SliceValues, View, box_view
from synthesis.results import Judgement, MapData, Part, Tile

Colouring = Literal["verdict", "probability"]
ProbabilityRange = tuple[float, float]

_MOST_CONSTANTS = 6


class Patch(NamedTuple):
    outline: Outline
    paint: Paint | ProbabilityRange  # an interval is a probability


@dataclass
class Scene:
    view: View
    title: str
    notes: list[str]
    patches: list[Patch] = field(default_factory=list)  # from the back to the front
    borders: list[Outline] = field(default_factory=list)
    numbers: list[tuple[str, Outline]] = field(default_factory=list)
    timelocks: list[Outline] = field(default_factory=list)  # to hatch over a heat map
    heat: ProbabilityRange | None = None  # the ends of the colour scale
    tiled: bool = True  # what lies across an open face has the same border as a closed one

    def within(self, frame: tuple[AxisRange, AxisRange]) -> "Scene":
        return replace(
            self,
            patches=[Patch(part, paint) for outline, paint in self.patches if (part := outline.within(frame))],
            timelocks=[part for outline in self.timelocks if (part := outline.within(frame))],
            borders=[part for outline in self.borders if (part := outline.within(frame))],
            numbers=[(text, part) for text, outline in self.numbers if (part := outline.within(frame))],
        )


def map_view(result: MapData, axes: Sequence[str] | None, at: SliceValues | None) -> View:
    """If the middle of the box meets no tile, the slice goes through the reference point nearest to it."""
    view = box_view(result.ranges, result.order, axes, at)
    free = {name: result.parameters.index(name) for name in view.at if name not in (at or {})}
    slicer = Slicer(view)
    if not free or not result.tiles or any(slicer.outline(tile.constraints) for tile in result.tiles):
        return view
    nearest = min(result.tiles, key=lambda tile: sum(abs(tile.point[i] - view.at[name]) for name, i in free.items()))
    return box_view(
        result.ranges, result.order, view.axes or None, {**view.at, **{n: nearest.point[i] for n, i in free.items()}}
    )


def has_verdicts(result: MapData) -> bool:
    return any(tile.judgement for tile in result.tiles)


def heat_scale(result: MapData) -> ProbabilityRange | None:
    """Round numbers about all the probabilities of a map, so that its slices share a scale. None if it has none."""
    parts = (part for tile in result.tiles if tile.judgement for part in tile.judgement.parts)
    ends = [end for part in parts for end in part.probability or ()]
    if not ends:
        return None
    low, high = min(ends), max(ends)
    if high - low <= high * 1e-6:  # a solver's rounding must not look like a difference
        return 0.0, 1.0
    step = 10.0 ** math.floor(math.log10((high - low) / 2))
    return math.floor(low / step + 1e-9) * step, min(1.0, math.ceil(high / step - 1e-9) * step)


def has_only_queries(result: MapData) -> bool:
    return bool(result.properties) and all("=?" in "".join(text.split()) for text in result.properties)


def chosen_colouring(result: MapData, colour: Colouring) -> Colouring:
    """Queries give no verdicts, so their probabilities are drawn."""
    if colour not in ("verdict", "probability"):
        raise InputError(f"cannot colour a map by '{colour}'", hint="choose 'verdict' or 'probability'")
    if colour == "probability" and not heat_scale(result):
        raise InputError(
            "the result holds no probability to draw", hint="run cartography with a P, Pmin or Pmax property"
        )
    return "probability" if has_only_queries(result) and heat_scale(result) else colour


def part_paint(judgement: Judgement, part: Part) -> str:
    """What a mixed tile leaves undecided is painted as mixed."""
    if part.timelock:
        return "timelock"
    return "mixed" if (judgement.verdict, part.verdict) == ("mixed", "unknown") else part.verdict


def _verdict_areas(tile: Tile) -> list[tuple[Piece, str]]:
    """The pieces of a tile, with the names of their paints."""
    judgement = tile.judgement
    if not judgement or not judgement.parts:
        return [(tile.constraints, "unknown")]
    areas = [(part.constraints, part_paint(judgement, part)) for part in judgement.parts]
    return [(tile.constraints, areas[0][1])] if len({name for _, name in areas}) == 1 else areas


def map_notes(result: MapData) -> list[str]:
    given = [f"{name}={value}" for name, value in {**result.constants, **result.fixed}.items()]
    if len(given) > _MOST_CONSTANTS:
        given[_MOST_CONSTANTS - 1 :] = [f"and {len(given) - _MOST_CONSTANTS + 1} more"]
    return [
        *result.properties,
        *([f"With {', '.join(given)}"] if given else []),
        *([f"Incomplete: stopped by {result.stopped}"] if result.stopped else []),
    ]


def map_title(result: MapData) -> str:
    return PurePath(result.model).name or "Cartography"


def map_scene(result: MapData, view: View, colour: Colouring) -> Scene:
    colour = chosen_colouring(result, colour)
    slicer = Slicer(view)
    shown = [(tile, outline) for tile in result.tiles if (outline := slicer.outline(tile.constraints))]
    total = f"{len(result.tiles):,} tile{'s' * (len(result.tiles) != 1)}"
    count = f"{len(shown):,} of {total}" if len(shown) < len(result.tiles) else total
    scene = Scene(
        view,
        f"{map_title(result)}: {count}",
        map_notes(result),
        heat=heat_scale(result) if colour == "probability" else None,
    )
    scene.borders = [outline for _, outline in shown]
    scene.numbers = [(str(tile.id), outline) for tile, outline in shown]

    areas: list[tuple[Outline | None, Paint | ProbabilityRange]] = [
        *((slicer.outline(piece), PAINTS["uncovered"]) for piece in result.uncovered),
        *((slicer.outline(piece), PAINTS["excluded"]) for piece in result.excluded),
    ]
    if scene.heat:
        areas += [(outline, PAINTS["no probability"]) for tile, outline in shown if not tile.judgement]
        parts = [part for tile, _ in shown if tile.judgement for part in tile.judgement.parts]
        scene.timelocks = [outline for part in parts if part.timelock and (outline := slicer.outline(part.constraints))]
        areas += [(slicer.outline(part.constraints), part.probability or PAINTS["no probability"]) for part in parts]
    elif has_verdicts(result):
        areas += [
            (outline if piece is tile.constraints else slicer.outline(piece), PAINTS[name])
            for tile, outline in shown
            for piece, name in _verdict_areas(tile)
        ]
    else:
        areas += zip(scene.borders, (TINTS[tint] for tint in tints(neighbours(scene.borders))), strict=True)
    depth: dict[Paint | ProbabilityRange, int] = {
        paint: index for index, paint in reversed(list(enumerate(PAINTS.values())))
    }
    scene.patches = [Patch(outline, paint) for outline, paint in areas if outline]
    scene.patches.sort(key=lambda patch: depth.get(patch.paint, len(PAINTS)))
    return scene
