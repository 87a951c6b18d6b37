"""The tiles as a table for spreadsheets."""

import csv
import io
from collections.abc import Iterable

from pta.linear import piece_words
from synthesis.results import MapData, Part

_HEADINGS = ("tile", "verdict", "basis", "probability low", "probability high", "states", "transitions", "shrunk")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def tile_table(result: MapData) -> str:
    """CSV with a row for each tile and, if those leave some of the box out, for each part of the box's own colours.

    The reference point is one cell, since a spreadsheet reads `1/2` as a date.
    """
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow([*_HEADINGS, "reference point", "constraint", "violated", "notes", "timelock"])
    for tile in result.tiles:
        judgement = tile.judgement
        point = ", ".join(f"{name}={value}" for name, value in zip(result.parameters, tile.point, strict=True))
        violated, notes = map("; ".join, (judgement.violated, judgement.notes) if judgement else ((), ()))
        marked = (part.constraints for part in (judgement.parts if judgement else ()) if part.timelock)
        timelocks = " or ".join(piece_words(piece, result.parameters) for piece in marked)
        writer.writerow(
            [
                tile.id,
                *((judgement.verdict, judgement.basis) if judgement else ("", "")),
                *(probability_range(judgement.parts if judgement else ()) or ("", "")),
                *(tile.states, tile.transitions, "yes" if tile.shrunk else "no"),
                *map(_as_text, (point, piece_words(tile.constraints, result.parameters), violated, notes, timelocks)),
            ]
        )
    if result.colours and result.uncovered:
        for part in result.colours.judgement.parts:
            piece = _as_text(piece_words(part.constraints, result.parameters))
            colour = [part.verdict, result.colours.judgement.basis, *(part.probability or ("", ""))]
            writer.writerow(["", *colour, "", "", "", "", piece, "", "", piece if part.timelock else ""])
    return table.getvalue()


def probability_range(parts: Iterable[Part]) -> tuple[float, float] | None:
    """From the least to the greatest probability found in them. A part that a proof has settled may have none."""
    ends = [end for part in parts for end in part.probability or ()]
    return (min(ends), max(ends)) if ends else None


def _as_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    return "'" + cell if cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell
