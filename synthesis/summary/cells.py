"""Cutting a box into convex cells, each wholly inside or wholly outside a union of overlapping pieces."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from pta.geometry.polyhedra import Polyhedron
from pta.linear import Constraint, Piece
from pta.runtime.limits import Budget

_DEEPEST = 300
_TRIED_FACES, _SAMPLED_PIECES = 5, 16


class Cells(NamedTuple):
    inside: list[Polyhedron]
    outside: list[Polyhedron]


class _Portion(NamedTuple):
    """What a piece has in a cell."""

    shape: Polyhedron
    faces: Piece  # those that may still cut the cell


def cut(box: Polyhedron, pieces: Iterable[Piece], holes: Iterable[Piece], budget: Budget) -> Cells:
    """Disjoint cells that make up the box. The inside ones make up the union of `pieces`, less the `holes`."""

    def portions(region: Iterable[Piece]) -> list[_Portion]:
        shapes = ((box.where(*piece), piece) for piece in region)
        return [_Portion(shape, _inequalities(piece)) for shape, piece in shapes if not shape.is_empty()]

    return _cut(box, portions(pieces), portions(holes), budget, 0)


def _cut(cell: Polyhedron, pieces: list[_Portion], holes: list[_Portion], budget: Budget, depth: int) -> Cells:
    if not pieces:
        return Cells([], [cell])
    budget.spend(len(pieces) + len(holes) + 8 if depth < _DEEPEST else float("inf"))
    cutting = {face for face in {f for portion in pieces + holes for f in portion.faces} if not cell.entails(face)}
    pieces, holes = (
        [_Portion(shape, tuple([face for face in faces if face in cutting])) for shape, faces in portions]
        for portions in (pieces, holes)
    )
    if not all(hole.faces for hole in holes):
        return Cells([], [cell])
    if full := [piece for piece in pieces if not piece.faces][:1]:
        if not holes:
            return Cells([cell], [])
        pieces = full

    face = _best_face(holes if full else pieces)
    halves = [
        _cut(cell.where(side), kept_pieces, kept_holes, budget, depth + 1)
        for side, kept_pieces, kept_holes in zip(
            (face, face.negated()), _split(pieces, face, budget), _split(holes, face, budget), strict=True
        )
    ]
    inside, outside = halves[0].inside + halves[1].inside, halves[0].outside + halves[1].outside
    return Cells(inside, outside) if inside and outside else Cells([cell], []) if inside else Cells([], [cell])


def _inequalities(piece: Piece) -> Piece:
    """Those from equalities come first: the other faces of a flat piece mean something only in its plane."""
    return tuple(side for face in sorted(piece, key=lambda face: face.relation != "=") for side in face.inequalities())


def _best_face(portions: list[_Portion]) -> Constraint:
    """A face with all on one side, since a convex union then ends as one cell. Else one that halves and cuts few."""
    if len(portions) == 1:
        return portions[0].faces[0]
    faces = [face for face, _ in Counter(face for portion in portions for face in portion.faces).most_common()]
    shapes = [portion.shape for portion in portions]
    for face in faces:
        for index, shape in enumerate(shapes):
            if not shape.entails(face):
                shapes[0], shapes[index] = shape, shapes[0]  # it is likely to rule out the next face too
                break
        else:
            return face
    sample = [portion.shape for portion in portions[:: 1 + len(portions) // _SAMPLED_PIECES]]

    def cost(face: Constraint) -> int:
        sides = [shape.truth(face) for shape in sample]
        return 4 * sides.count(None) + abs(sides.count(True) - sides.count(False))

    return min(faces[: _TRIED_FACES + len(portions) // 16], key=cost)


def _split(portions: list[_Portion], face: Constraint, budget: Budget) -> tuple[list[_Portion], list[_Portion]]:
    within: list[_Portion] = []
    beyond: list[_Portion] = []
    for portion in portions:
        if (side := portion.shape.truth(face)) is not None:
            (within if side else beyond).append(portion)
            continue
        budget.spend(8)
        for half, kept in ((portion.shape.where(face), within), (portion.shape.where(face.negated()), beyond)):
            if not half.is_empty():
                kept.append(_Portion(half, _inequalities(half.constraints())))
    return within, beyond
