"""A cartography in words."""

import math
from collections import Counter
from typing import get_args

from pta.linear import Region, box_piece, piece_words
from pta.runtime.rounding import estimate_text
from synthesis.maps.scene import has_only_queries
from synthesis.maps.table import probability_range
from synthesis.reports.advice import advice
from synthesis.results import Judgement, MapData, Tile, Verdict

_MOST_TILES_LISTED = 40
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
    return tile.judgement.verdict if tile.judgement else "unknown"


def interval_words(interval: tuple[float, float]) -> str:
    """An exact value is stored as the two floating-point numbers around it."""
    low, high = interval
    if high > math.nextafter(low, 1):
        return estimate_text(None, interval)
    text = estimate_text(None, (low, low))
    return repr(low) if low < 1 == float(text) else text


def basis_words(judgement: Judgement) -> str:
    return "by proof" if judgement.basis == "proof" else "by tests"


def _probability_words(tile: Tile) -> str:
    ends = probability_range(tile)
    return f"   (probability {interval_words(ends)})" if ends else ""


def cartography_words(result: MapData) -> str:
    box = ", ".join(f"{n} in [{result.ranges[n][0]}, {result.ranges[n][1]}]" for n in result.order or result.parameters)
    count, coloured = len(result.tiles), result.properties and not has_only_queries(result)
    lines = [first, ""] if (first := advice(result)) else []
    lines += [f"{count} tile{'s' * (count != 1)} for {box or 'a model without parameters'}"]
    for tile in result.tiles[:_MOST_TILES_LISTED]:
        basis = basis_words(tile.judgement) if tile.judgement else ""
        verdict = f"{f'{_verdict(tile)} {basis}':17}" if coloured else f"{basis:10}" if result.properties else ""
        lines.append(f"{tile.id:4}  {verdict}{tile_words(result, tile)}{_probability_words(tile)}")
    if count > _MOST_TILES_LISTED:
        lines.append(f"      and {count - _MOST_TILES_LISTED} more: --json and -o give them all")
    why = "" if result.stopped else ", between grid points" if result.cover == "grid" else ", as --hole-tiles ran out"
    lines += _region_lines("Uncovered" + why, result.uncovered, result)
    lines += _region_lines("Excluded by the model's initial constraint", result.excluded, result)
    if result.properties:
        from synthesis.summary import summarise

        notes = Counter(note for tile in result.tiles if tile.judgement for note in tile.judgement.notes)
        lines += ["", *(f"Property: {text}" for text in result.properties)]
        if coloured:
            verdicts = Counter(map(_verdict, result.tiles))
            counts = (f"{verdicts[verdict]} {verdict}" for verdict in get_args(Verdict) if verdicts[verdict])
            lines.append(f"Tiles: {', '.join(counts) or 'none'}")
        lines += [f"Note, on {n} tile{'s' * (n != 1)}: {note}" for note, n in notes.most_common(_MOST_PIECES_LISTED)]
        lines += filter(None, [summarise(result).words() if coloured else None, result.guarantee])
        if "seed" in result.statistics:
            lines.append(f"Seed: {result.statistics['seed']}")
    if result.stopped:
        lines.append(f"Stopped by {result.stopped}: the map is incomplete.")
    return "\n".join(lines)
