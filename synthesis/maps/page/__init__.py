"""The explorable map: one HTML file that holds the tiles, plotly.js and our own scripts, and needs no network."""

import html
import json
from collections.abc import Iterable, Mapping
from importlib import resources
from string import Template
from typing import Any

from plotly.colors import sample_colorscale
from plotly.offline import get_plotlyjs

from pta.errors import InputError
from pta.linear import Constraint, Piece, piece_texts
from synthesis.maps.colours import HATCH_INK, HEAT, INK, PAINTS, TINTS, VAGUE, VAGUE_WIDTH, tints
from synthesis.maps.outlines import Slicer, neighbours
from synthesis.maps.scene import (
    Colouring,
    chosen_colouring,
    has_only_queries,
    has_verdicts,
    heat_scale,
    map_notes,
    map_title,
    part_paint,
)
from synthesis.maps.table import probability_range
from synthesis.maps.view import View
from synthesis.results import MapData, Tile
from synthesis.summary import GoodRegion, summarise

_SCRIPTS = ("exact.js", "drawing.js", "details.js", "controls.js")
_LARGEST_SAFE_INTEGER = 2**53 - 1  # in JavaScript


def map_page(result: MapData, view: View, colour: Colouring) -> str:
    """The page opens on `view`."""
    colour = chosen_colouring(result, colour)
    files = resources.files(__name__)
    template, style, *scripts = (
        files.joinpath(name).read_text("utf-8") for name in ("page.html", "page.css", *_SCRIPTS)
    )
    data = json.dumps(_page_data(result, view, colour), separators=(",", ":"), allow_nan=False)
    return Template(template).substitute(
        title=html.escape(map_title(result)),
        style=style,
        data=data.replace("<", "\\u003c"),  # so that no text can end its element
        plotly=get_plotlyjs(),
        script="\n".join(scripts),
    )


def _page_data(result: MapData, view: View, colour: Colouring) -> dict[str, Any]:
    region = GoodRegion(result)
    faces: dict[Constraint, int] = {}

    def listed(piece: Piece) -> list[int]:
        return [faces.setdefault(face, len(faces)) for face in piece]

    def all_listed(pieces: Iterable[Piece]) -> list[list[int]]:
        return list(map(listed, pieces))

    def tile_data(tile: Tile, tint: int) -> dict[str, Any]:
        inner = region.within_box(tile.constraints)
        data = {
            "id": tile.id,
            "point": list(map(str, tile.point)),
            "faces": listed(tile.constraints),
            "inner": listed(inner),
            "words": piece_texts(inner, result.parameters),
            "states": tile.states,
            "transitions": tile.transitions,
            "shrunk": tile.shrunk,
            "tint": tint,
        }
        if judgement := tile.judgement:
            witness = judgement.witness
            data |= {
                "verdict": judgement.verdict,
                "basis": judgement.basis,
                "probability": probability_range(tile),
                "notes": judgement.notes,
                "witness": witness and _witness_data(witness),
                "violated": judgement.violated if len(result.properties) > 1 else (),
                "parts": [
                    {"faces": listed(p.constraints), "paint": part_paint(judgement, p), "probability": p.probability}
                    for p in judgement.parts
                ],
            }
        return data

    judged = has_verdicts(result)
    summary = summarise(result, region) if judged and not has_only_queries(result) else None
    walls = region.walls() if judged else None
    data = {
        "title": map_title(result),
        "notes": [*map_notes(result), *filter(None, [result.guarantee])],
        "names": result.parameters,
        "order": [result.parameters.index(name) for name in dict.fromkeys([*result.order, *result.parameters])],
        "ranges": [list(map(str, ends)) for ends in result.ranges.values()],
        "fixed": {name: str(value) for name, value in result.fixed.items()},
        "axes": [result.parameters.index(name) for name in view.axes],
        "at": [str(view.at.get(name, sum(ends) / 2)) for name, ends in result.ranges.items()],
        "colour": colour,
        "judged": judged,
        "heatScale": heat_scale(result),
        "tiles": list(map(tile_data, result.tiles, _tints(result, view))),
        "uncovered": all_listed(result.uncovered),
        "excluded": all_listed(result.excluded),
        "summary": summary and summary.words(),
        "robust": summary and summary.point and [str(summary.point[name]) for name in result.parameters],
        "good": all_listed(region.parts),
        "holes": all_listed(region.holes),
        "walls": None if walls is None else all_listed(walls),
        "paints": {name: paint._asdict() for name, paint in PAINTS.items()},
        "tints": [paint.colour for paint in TINTS],
        "heat": sample_colorscale(HEAT, 101),
        "vague": {"width": VAGUE_WIDTH, **VAGUE._asdict()},
        "ink": INK,
        "hatchInk": HATCH_INK,
    }
    return data | {"faces": [[face.relation, *map(_whole, (face.constant, *face.coefficients))] for face in faces]}


def _witness_data(witness: Mapping[str, Any]) -> dict[str, str]:
    try:
        heading = f"Against {witness['property']}: {witness['reason']}." if "property" in witness else ""
        return {"heading": heading, "run": "\n".join(witness["text"])}
    except (KeyError, TypeError):
        raise InputError("the result is damaged: a witness lacks its text or its reason") from None


def _whole(number: int) -> int | str:
    return number if abs(number) <= _LARGEST_SAFE_INTEGER else str(number)


def _tints(result: MapData, view: View) -> list[int]:
    """Neighbours differ in the first slice. In others they mostly do, and have their borders anyway."""
    chosen = [index % len(TINTS) for index in range(len(result.tiles))]
    if not has_verdicts(result):
        slicer = Slicer(view)
        shown = {i: outline for i, tile in enumerate(result.tiles) if (outline := slicer.outline(tile.constraints))}
        for index, tint in zip(shown, tints(neighbours(list(shown.values()))), strict=True):
            chosen[index] = tint
    return chosen
