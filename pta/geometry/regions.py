"""Unions of polyhedra."""

import math
from collections.abc import Iterable
from operator import le
from typing import TypeVar

from pta.geometry.polyhedra import Polyhedron
from pta.geometry.polyhedra.joining import Joinable
from pta.linear import Piece, Region, written

# A bounding box: the least coordinates, then the negated greatest ones, rounded outwards to multiples of 1 / _GRID.
_Extent = tuple[float, ...]
_Bound = TypeVar("_Bound", int, float)
_GRID = 1 << 32
_FEW_PARTS = 12  # With so few parts, bounding boxes cost more time than they save.
_WINDOW = 64
_MANY_PIECES = 16


def subtract(whole: Polyhedron, piece: Piece) -> list[Polyhedron]:
    """The difference `whole` minus `piece`, as disjoint, non-empty polyhedra."""
    if whole.where(*piece).is_empty():
        return [] if whole.is_empty() else [whole]
    left = []
    for face in (side for part in piece for side in part.inequalities()):
        if not whole.entails(face):
            left.append(whole.where(face.negated()))
            whole = whole.where(face)
    return left


def subtract_all(whole: Polyhedron, pieces: Iterable[Piece], most_cuts: float = math.inf) -> list[Polyhedron]:
    """Of many pieces, the middle one goes first. Each part that it leaves then has to meet only some of the others.

    After `most_cuts`, the parts in hand are left as they are, so that the result is too large.
    """
    left, pending = [], [] if whole.is_empty() else [(whole, list(pieces))]
    while pending:
        part, ahead = pending.pop()
        many = len(ahead) > _MANY_PIECES and part.keeps_vertices
        if many and most_cuts > 0:
            ahead = [piece for piece in ahead if False not in map(part.truth, piece)]
        if not ahead or most_cuts <= 0:
            left.append(part)
            continue
        chosen, most_cuts = len(ahead) // 2 if many else 0, most_cuts - 1
        others = ahead[:chosen] + ahead[chosen + 1 :]
        pending += [(rest, others) for rest in reversed(subtract(part, ahead[chosen]))]
    return left


def without(parts: Iterable[Polyhedron], holes: Iterable[Polyhedron]) -> list[Polyhedron]:
    """One union less another, in non-empty polyhedra. Bounding boxes spare most pairs a test, so both may be large."""

    def extent(part: Polyhedron) -> _Extent:
        return tuple(part.extent(_GRID)) if part.keeps_vertices else ()

    cuts = [(hole.description(), extent(hole)) for hole in holes if not hole.is_empty()]
    left = []
    for part in (each for each in parts if not each.is_empty()):
        reach = touching_limits(extent(part)) if cuts else ()
        left += subtract_all(part, (faces for faces, bounds in cuts if all(map(le, bounds, reach))))
    return left


def merge(parts: Iterable[Polyhedron], window: int | None = None) -> list[Polyhedron]:
    """The same union, with any two parts joined whose union is convex.

    By default all pairs are compared. With a `window`, the parts are sorted along an axis, and each is compared with
    only that many neighbours. Parts in so many dimensions that they keep no vertices are left as they are.
    """
    parts = list(parts)
    if not all(part.keeps_vertices for part in parts):
        return parts
    many = len(parts) > _FEW_PARTS
    parts = [part for part in parts if not (many and part.is_empty())]
    waiting = [(part, tuple(part.extent(_GRID)) if many else ()) for part in parts]
    if many and window and len(parts) > window and parts[0].dimension:
        axis = max(range(parts[0].dimension), key=lambda axis: len({extent[axis] for _, extent in waiting}))
        waiting.sort(key=lambda pair: pair[1][axis])
    merged: list[tuple[Joinable, _Extent]] = []
    for part, extent in waiting:
        index, reach = len(merged), touching_limits(extent)
        while index > (max(len(merged) - window, 0) if window else 0):
            index -= 1
            other, other_extent = merged[index]
            if all(map(le, other_extent, reach)) and (union := other.join(part)):
                del merged[index]
                part, extent = union, tuple(map(min, extent, other_extent))
                index, reach = len(merged), touching_limits(extent)
        merged.append((Joinable(part), extent))
    return [each.polyhedron for each, _ in merged]


def touching_limits(extent: tuple[_Bound, ...]) -> tuple[_Bound, ...]:
    """Limits for the bounding boxes that touch this one: a box with an entry above its limit is disjoint from it."""
    half = len(extent) // 2
    return tuple(-bound for bound in extent[half:] + extent[:half])


def as_region(parts: Iterable[Polyhedron]) -> Region:
    """A union as it is shown to users: merged where that is quick, and in a fixed order."""
    return tuple(sorted(written(part.constraints()) for part in merge(parts, _WINDOW))[::-1])
