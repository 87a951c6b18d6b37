"""A cartography in words."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import get_args

from pta.linear import Region, box_piece, number_text, piece_words
from pta.runtime.rounding import estimate_text
from synthesis.maps.layers import has_only_queries, optimum_lines, verdict_name
from synthesis.maps.table import probability_range
from synthesis.reports.advice import advice
from synthesis.results import Judgement, MapData, Part, Tile, Verdict

_MOST_TILES_LISTED = 40
_FIRST_TILES_LISTED = 10  # of a coloured map with more than that, whose summary says more than its tiles do
_MOST_PIECES_LISTED = 4


def tile_words(result: MapData, tile: Tile) -> str:
    """Without the faces of the box, which every tile is understood to respect."""
    box = {face.reduced() for face in box_piece(list(result.ranges.values()))}
    own = tuple(part for part in tile.constraints if part.reduced() not in box)
    return (piece_words(own, result.parameters) if own else "the whole box") + (" (shrunk)" if tile.shrunk else "")


def _region_lines(title: str, region: Region, result: MapData) -> list[str]:
    if not region:
        return []
    more = len(region) - _MOST_PIECES_LISTED
    listed = [f"  {piece_words(piece, result.parameters)}" for piece in region[:_MOST_PIECES_LISTED]]
    return [f"{title}:", *listed, *([f"  and {more} more pieces"] if more > 0 else [])]


def _verdict(tile: Tile) -> str:
    return verdict_name(tile.judgement.verdict if tile.judgement else "unknown")


def interval_words(interval: tuple[float, float]) -> str:
    """An exact value is stored as the two floating-point numbers around it."""
    low, high = interval
    if high > math.nextafter(low, 1):
        return estimate_text(None, interval)
    text = estimate_text(None, (low, low))
    return repr(low) if low < 1 == float(text) else text


def basis_words(judgement: Judgement) -> str:
    return "by proof" if judgement.basis == "proof" else "by tests"


def probability_words(parts: Sequence[Part]) -> str | None:
    """A part that another property has settled is not measured, so its probability may lie outside the range."""
    if not (ends := probability_range(parts)):
        return None
    return interval_words(ends) + ", where it was measured" * any(part.probability is None for part in parts)


def _probability_words(tile: Tile) -> str:
    words = probability_words(tile.judgement.parts if tile.judgement else ())
    return f"   (probability {words})" if words else ""


def _box_words(result: MapData) -> str:
    ranges = ((name, *map(number_text, result.ranges[name])) for name in result.order or result.parameters)
    words = (f"{name} in {result.annotations.quantity(name, f'[{low}, {high}]')}" for name, low, high in ranges)
    return ", ".join(words) or "a model without parameters"


def _is_coloured(result: MapData) -> bool:
    return bool(result.properties) and not has_only_queries(result)


def tiling_words(result: MapData) -> str:
    """The tiles, and what they leave of the box."""
    count, coloured = len(result.tiles), _is_coloured(result)
    lines = [f"{count} tile{'s' * (count != 1)} for {_box_words(result)}"]
    if result.cover == "none":
        lines = [f"A map without tiles for {_box_words(result)}"]
    listed = result.tiles[: _MOST_TILES_LISTED if count <= _MOST_TILES_LISTED or not coloured else _FIRST_TILES_LISTED]
    verdicts = [basis_words(tile.judgement) if tile.judgement else "" for tile in listed]
    if coloured:
        verdicts = [f"{_verdict(tile)} {basis}" for tile, basis in zip(listed, verdicts, strict=True)]
    width = max([15 if coloured else 8, *map(len, verdicts)]) + 2 if result.properties else 0
    for tile, verdict in zip(listed, verdicts, strict=True):
        lines.append(f"{tile.id:4}  {verdict:{width}}{tile_words(result, tile)}{_probability_words(tile)}")
    if count > len(listed):
        lines.append(f"      and {count - len(listed)} more: --json and -o give them all")
    if coloured and count:
        tally = Counter(map(_verdict, result.tiles))
        names = map(verdict_name, get_args(Verdict))
        lines.append(f"Tiles: {', '.join(f'{tally[name]} {name}' for name in names if tally[name])}")
    if not (result.colours and result.colours.is_final):
        why = ", between grid points" if result.cover == "grid" else ", as --hole-tiles ran out"
        uncovered = () if result.cover == "none" else result.uncovered
        lines += _region_lines("Uncovered" + why * (not result.stopped), uncovered, result)
    elif result.uncovered and result.cover != "none":
        going_on = "" if result.stopped or result.cover == "dense" else "; --cover dense computes more of them"
        lines.append(f"These tiles cover only a part of the box. Its colours do not depend on them{going_on}.")
    return "\n".join(lines + _region_lines("Excluded by the model's initial constraint", result.excluded, result))


def _note_lines(result: MapData) -> list[str]:
    general = result.colours.judgement.notes if result.colours else ()
    notes = Counter(note for tile in result.tiles if tile.judgement for note in tile.judgement.notes)
    particular = [(note, count) for note, count in notes.most_common() if note not in general][:_MOST_PIECES_LISTED]
    return [
        *(f"Note: {note}" for note in general),
        *(f"Note, on {count} tile{'s' * (count != 1)}: {note}" for note, count in particular),
    ]


def _heat_lines(result: MapData) -> list[str]:
    if not result.heat or not (values := [value for value in result.heat.values if value is not None]):
        return []
    quantity = "expected reward" if result.heat.quantity == "reward" else "probability"
    least, greatest = (f"{value:.{10 if 0.999 < value < 1 else 4}g}" for value in (min(values), max(values)))
    return [f"On a grid over the box, the estimated {quantity} runs from {least} to {greatest}. --plot draws it."]


def colour_words(result: MapData) -> str:
    """The properties, and what is known about them. It needs no tile."""
    from synthesis.summary import summarise

    lines = [f"Property: {text}" for text in result.properties] + _note_lines(result)
    if not result.tiles and not result.heat and (probability := probability_words(result.parts())):
        lines.append(f"Probability: {probability}")
    lines += [summarise(result).words()] if _is_coloured(result) else _heat_lines(result)
    lines += [*optimum_lines(result), *filter(None, [result.guarantee])]
    return "\n".join(lines + [f"Seed: {result.statistics.get('seed')}"] * ("seed" in result.statistics))


def cartography_words(result: MapData, printed: str = "") -> str:
    """If what was `printed` of the colours before still stands, only what adds to it is said."""
    colours = (colour_words(result) if result.properties or result.objective else "").splitlines()
    if (earlier := set(printed.strip().splitlines())) <= set(colours):
        colours = [line for line in colours if line not in earlier]
    blocks = [advice(result), tiling_words(result), "\n".join(colours)]
    ending = f"\nStopped by {result.stopped}: the map is incomplete." if result.stopped else ""
    return "\n\n".join(filter(None, blocks)) + ending
