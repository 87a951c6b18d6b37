"""What pictures and the page show of a map, in any slice: its painted pieces, its marked points and its captions."""

import math
from pathlib import PurePath
from typing import Literal, NamedTuple

from pta.errors import InputError
from pta.linear import Piece, Point, number_text
from pta.runtime.rounding import estimate_text
from synthesis.maps.heat import heat_scale
from synthesis.results import ONLY_QUERIES, MapData, Part

Colouring = Literal["verdict", "probability", "reward"]  # the last two both mean the heat map

_MOST_CONSTANTS = 6
_MOST_TILES_OVER_COLOURS = 30  # in one slice; more would hide the colours behind their borders


class PaintedPiece(NamedTuple):
    constraints: Piece
    paint: str  # a key of `PAINTS`
    part: Part | None = None


class MarkedPoint(NamedTuple):
    kind: Literal["design point", "best point"]
    label: str
    point: Point
    tolerances: Point = ()  # for each parameter, if the box states any


def has_colours(result: MapData) -> bool:
    return bool(result.judgements())


def has_only_queries(result: MapData) -> bool:
    """UPPAAL's queries have no `=?`, so they are known by the note that judging them leaves."""
    first = result.colours.judgement if result.colours else result.tiles[0].judgement if result.tiles else None
    if first and ONLY_QUERIES in first.notes:
        return True
    return bool(result.properties) and all("=?" in "".join(text.split()) for text in result.properties)


def chosen_colouring(result: MapData, colour: Colouring) -> Colouring:
    """Queries give no verdicts, so their values are drawn."""
    if colour not in ("verdict", "probability", "reward"):
        raise InputError(f"cannot colour a map by '{colour}'", hint="choose 'verdict', 'probability' or 'reward'")
    if colour != "verdict" and not heat_scale(result):
        hint = "run cartography with a P, Pmin, Pmax or R property"
        raise InputError(f"the result holds no {colour} to draw", hint=hint)
    return "probability" if colour != "verdict" or (has_only_queries(result) and heat_scale(result)) else colour


def shows_tiles(result: MapData, colour: Colouring, in_slice: int, wish: bool | None) -> bool:
    """A map that has nothing else to show always shows its tiles."""
    if not result.tiles or not (has_colours(result) or result.heat):
        return bool(result.tiles)
    if wish is not None:
        return wish
    adds_little = result.colours and (result.uncovered or len(result.tiles) == 1)
    return in_slice <= _MOST_TILES_OVER_COLOURS and not adds_little and not (colour != "verdict" and result.heat)


def verdict_name(verdict: str) -> str:
    """What is stored as `unknown` is called undecided wherever people read it."""
    return "undecided" if verdict == "unknown" else verdict


def part_paint(part: Part) -> str:
    return "timelock" if part.timelock else verdict_name(part.verdict)


def painted_pieces(result: MapData) -> list[PaintedPiece]:
    """All but the tints of a map without colours. Where they overlap, the order of `PAINTS` says which shows."""
    excluded = [PaintedPiece(piece, "excluded") for piece in result.excluded]
    if not has_colours(result):
        return [PaintedPiece(piece, "uncovered") for piece in result.uncovered] + excluded
    parts = result.parts()
    undecided = [*result.uncovered, *(tile.constraints for tile in result.tiles if not tile.judgement)]
    if result.colours and result.colours.is_final:
        undecided = []
        parts += [p for tile in result.tiles if tile.judgement for p in tile.judgement.parts if p.timelock]
    return [
        *(PaintedPiece(piece, "undecided") for piece in undecided),
        *excluded,
        *(PaintedPiece(part.constraints, part_paint(part), part) for part in parts),
    ]


def traced_paints(result: MapData) -> list[str]:
    """Those that must show even where they are thinner than a pixel. No good piece may overlap them."""
    return ["undecided", "bad"] if result.colours and result.colours.is_final else ["bad"]


def marked_points(result: MapData) -> list[MarkedPoint]:
    marks, tolerances = [], result.annotations.tolerances
    for title, values in result.annotations.designs.items():
        spread = (tolerances[name].at(values[name]) if name in tolerances else 0 for name in result.parameters)
        point = tuple(values[name] for name in result.parameters)
        marks.append(MarkedPoint("design point", title, point, tuple(spread) if tolerances else ()))
    if result.optimum and result.optimum.point is not None:
        marks.append(MarkedPoint("best point", "best", result.optimum.point))
    return marks


def map_notes(result: MapData) -> list[str]:
    values = {**result.constants, **{name: number_text(value) for name, value in result.fixed.items()}}
    given = [f"{name}={value}" for name, value in values.items()]
    if len(given) > _MOST_CONSTANTS:
        given[_MOST_CONSTANTS - 1 :] = [f"and {len(given) - _MOST_CONSTANTS + 1} more"]
    return [
        *result.properties,
        *filter(None, [result.objective]),
        *([f"With {', '.join(given)}"] if given else []),
        *([f"Incomplete: stopped by {result.stopped}"] if result.stopped else []),
    ]


def optimum_lines(result: MapData) -> list[str]:
    if not result.objective:
        return []
    lines, best = [f"Objective: {result.objective}"], result.optimum
    if not best or best.point is None:
        lines.append(
            "No best point was found: " + ("no point is known to be good." if best else "the job was cut short.")
        )
    else:
        values = dict(zip(result.parameters, best.point, strict=True))
        where = result.annotations.point_text({name: values[name] for name in result.order or values})
        lines.append(f"Best good point{'' if best.is_proved else ' found'}: {where or 'the only one'}")
        low, high = best.interval
        ends = -math.inf if low is None else low, math.inf if high is None else high
        lines += [f"Its value: {estimate_text(best.value, ends)}"] if best.value is not None else []
    return lines + [f"Note: {note}" for note in (best.notes if best else ())]


def heat_caption(result: MapData) -> str | None:
    if not (heat := result.heat):
        return None
    return f"Estimated from {heat.runs:,} runs at each of {len(heat.values):,} grid points, and interpolated."


def map_title(result: MapData) -> str:
    return PurePath(result.model).name or "Cartography"
