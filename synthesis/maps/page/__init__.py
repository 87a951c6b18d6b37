"""The explorable map: one HTML file that holds the map and its scripts, and needs no network."""

import html
import json
import math
from collections.abc import Mapping
from importlib import resources
from string import Template
from typing import Any

from pta.errors import InputError
from pta.linear import Constraint, Piece
from synthesis.maps import layers
from synthesis.maps.colours import (
    HATCH_INK,
    HEAT,
    INK,
    PAINTS,
    TIMELOCK_HATCH,
    TINT_MEANING,
    TINTS,
    VAGUE,
    VAGUE_WIDTH,
    tints,
)
from synthesis.maps.heat import HeatScale, grid_heights, heat_scale
from synthesis.maps.layers import Colouring, PaintedPiece
from synthesis.maps.outlines import Outline, Slicer, neighbours
from synthesis.maps.table import probability_range
from synthesis.maps.view import View
from synthesis.results import Judgement, MapData, Tile
from synthesis.summary import GoodRegion, summarise

_SCRIPTS = ("exact.js", "view.js", "slice.js", "details.js", "drawing.js", "controls.js")
_LARGEST_SAFE_INTEGER = 2**53 - 1  # in JavaScript


def map_page(result: MapData, view: View, colour: Colouring, tiles: bool | None = None) -> str:
    """The page opens on `view`."""
    contents = _PageData(result).document(view, layers.chosen_colouring(result, colour), tiles)
    files = resources.files(__name__)
    template, style, *scripts = (
        files.joinpath(name).read_text("utf-8") for name in ("page.html", "page.css", *_SCRIPTS)
    )
    data = json.dumps(contents, separators=(",", ":"), allow_nan=False)
    return Template(template).substitute(
        title=html.escape(layers.map_title(result)),
        style=style,
        data=data.replace("<", "\\u003c"),  # so that no text can end its element
        script="\n".join(scripts),
    )


class _PageData:
    """A piece is a list of indices into one table of faces. Those of the box are understood."""

    def __init__(self, result: MapData) -> None:
        self._result, self._region, self._scale = result, GoodRegion(result), heat_scale(result)
        self._faces: dict[Constraint, int] = {}

    def _listed(self, piece: Piece) -> list[int]:
        return [self._faces.setdefault(face, len(self._faces)) for face in piece]

    def _inner(self, piece: Piece) -> list[int]:
        return self._listed(self._region.within_box(piece))

    def _values(self, probability: tuple[float, float] | None) -> dict[str, Any]:
        if not probability or not self._scale:
            return {}
        return {"probability": probability, "height": self._scale.middle(probability)}

    def _piece(self, piece: PaintedPiece) -> dict[str, Any]:
        values = self._values(piece.part.probability if piece.part else None)
        return {"faces": self._inner(piece.constraints), "paint": piece.paint, **values}

    def _tile(self, tile: Tile, tint: int | None) -> dict[str, Any]:
        data: dict[str, Any] = {
            "id": tile.id,
            "point": list(map(str, tile.point)),
            "faces": self._inner(tile.constraints),
            "states": tile.states,
            "transitions": tile.transitions,
            "shrunk": tile.shrunk,
            **({} if tint is None else {"tint": tint}),
        }
        if judgement := tile.judgement:
            paints = set(map(layers.part_paint, judgement.parts))
            data |= self._values(probability_range(judgement.parts)) | self._judgement(judgement)
            data |= {"isSplit": len(judgement.parts) > 1, "paint": paints.pop() if len(paints) == 1 else None}
        return data

    def _judgement(self, judgement: Judgement) -> dict[str, Any]:
        return {
            "verdict": layers.verdict_name(judgement.verdict),
            "basis": judgement.basis,
            "notes": judgement.notes,
            "witness": judgement.witness and _witness_data(judgement.witness),
            "violated": judgement.violated if len(self._result.properties) > 1 else (),
        }

    def _good_region(self) -> dict[str, Any]:
        result, region = self._result, self._region
        is_judged = layers.has_colours(result) and not layers.has_only_queries(result)
        summary = summarise(result, region) if is_judged else None
        walls, are_exact = region.walls() if is_judged else (None, False)
        return {
            "summary": summary and "\n".join([summary.words(), *layers.optimum_lines(result)]),
            "robust": summary and summary.point and [str(summary.point[name]) for name in result.parameters],
            "good": list(map(self._listed, region.parts)),
            "holes": list(map(self._listed, region.holes)),
            "walls": None if walls is None else list(map(self._listed, walls)),
            "wallsAreExact": are_exact,
            "doubt": region.gauge.doubt,
        }

    def document(self, view: View, colour: Colouring, tiles: bool | None) -> dict[str, Any]:
        result, names = self._result, self._result.parameters
        slicer, has_heat = Slicer(view), self._scale is not None
        shown = {i: outline for i, tile in enumerate(result.tiles) if (outline := slicer.outline(tile.constraints))}
        has_verdicts = not (has_heat and layers.has_only_queries(result))
        data = {
            "title": layers.map_title(result),
            "notes": [
                *layers.map_notes(result),
                *filter(None, [has_verdicts and result.guarantee, layers.heat_caption(result)]),
            ],
            "names": names,
            "units": list(map(result.annotations.units.get, names)),
            "order": [names.index(name) for name in dict.fromkeys([*result.order, *names])],
            "ranges": [list(map(str, ends)) for ends in result.ranges.values()],
            "fixed": {name: str(value) for name, value in result.fixed.items()},
            "axes": [names.index(name) for name in view.axes],
            "at": [str(view.at.get(name, sum(ends) / 2)) for name, ends in result.ranges.items()],
            "colour": colour,
            "colourings": ["verdict"] * has_verdicts + ["probability"] * has_heat,
            "showsTiles": layers.shows_tiles(result, colour, len(shown), tiles),
            "judged": layers.has_colours(result),
            "tiles": list(map(self._tile, result.tiles, _tints(result, shown))),
            "pieces": list(map(self._piece, layers.painted_pieces(result))),
            "box": result.colours and self._judgement(result.colours.judgement),
            "marks": [
                {"kind": kind, "label": label, "point": [*map(str, point)], "tolerances": [*map(str, tolerances)]}
                for kind, label, point, tolerances in layers.marked_points(result)
            ],
            "heat": self._scale and _heat_data(result, self._scale),
            **self._good_region(),
            "paints": {name: paint._asdict() for name, paint in PAINTS.items()},
            "traced": layers.traced_paints(result),
            "tints": [paint.colour for paint in TINTS],
            "tintMeaning": TINT_MEANING,
            "vague": {"width": VAGUE_WIDTH, **VAGUE._asdict()},
            "timelockHatch": TIMELOCK_HATCH._asdict(),
            "ink": INK,
            "hatchInk": HATCH_INK,
        }
        return data | {
            "faces": [[face.relation, *map(_whole, (face.constant, *face.coefficients))] for face in self._faces],
            "faceTexts": [face.text(names) for face in self._faces],
        }


def _heat_data(result: MapData, scale: HeatScale) -> dict[str, Any]:
    from matplotlib import colormaps
    from matplotlib.colors import to_hex

    heights = grid_heights(result.heat, scale).ravel().tolist() if result.heat else []
    known = [None if math.isnan(height) else height for height in heights]
    return {
        **scale._asdict(),
        "threshold": None if scale.threshold is None else scale.height(scale.threshold),
        "ticks": list(scale.ticks().items()),
        "colours": [to_hex(colormaps[HEAT](step)) for step in range(256)],
        "grid": result.heat and {"counts": result.heat.counts, "heights": known},
    }


def _witness_data(witness: Mapping[str, Any]) -> dict[str, str]:
    try:
        heading = f"Against {witness['property']}: {witness['reason']}." if "property" in witness else ""
        return {"heading": heading, "run": "\n".join(witness["text"])}
    except (KeyError, TypeError):
        raise InputError("the result is damaged: a witness lacks its text or its reason") from None


def _whole(number: int) -> int | str:
    return number if abs(number) <= _LARGEST_SAFE_INTEGER else str(number)


def _tints(result: MapData, shown: Mapping[int, Outline]) -> list[int | None]:
    """Neighbours differ in the first slice. In others they mostly do, and have their borders anyway."""
    if layers.has_colours(result) or result.heat:
        return [None] * len(result.tiles)
    chosen = dict(zip(shown, tints(neighbours(list(shown.values()))), strict=True))
    return [chosen.get(index, index % len(TINTS)) for index in range(len(result.tiles))]
