"""Cutting a box into convex cells, each wholly inside or wholly outside a union of overlapping pieces."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pta.geometry.polyhedra import Polyhedron
from pta.linear import Constraint, Piece
from pta.runtime.limits import Budget, OverBudget

_DEEPEST = 300
_TRIED_FACES, _SAMPLED_PIECES = 5, 16


class Cells(NamedTuple):
    inside: list[Polyhedron]
    outside: list[Polyhedron]


class _Portion(NamedTuple):
    """What a piece has in a cell."""

    shape: Polyhedron
    faces: Piece  # those that may still cut the cell


class OpenCell(NamedTuple):
    """A cell that is still to be examined, with what the pieces and the holes have in it."""

    shape: Polyhedron
    pieces: list[_Portion]
    holes: list[_Portion]

    @staticmethod
    def of(box: Polyhedron, pieces: Iterable[Piece], holes: Iterable[Piece]) -> "OpenCell":
        def portions(region: Iterable[Piece]) -> list[_Portion]:
            shapes = ((box.where(*piece), piece) for piece in region)
            return [_Portion(shape, _inequalities(piece)) for shape, piece in shapes if not shape.is_empty()]

        return OpenCell(box, portions(pieces), portions(holes))

    def examined(self, budget: Budget, tidy: bool = True) -> "bool | dict[Constraint, OpenCell]":
        """True if it lies inside the union, false if outside, and else its two halves, each by its new face.

        With `tidy`, more work goes into choosing the face, so that the union ends up in few cells.
        """
        if not self.pieces:
            return False
        budget.spend(len(self.pieces) + len(self.holes) + 8)
        faces = {face for portion in self.pieces + self.holes for face in portion.faces}
        cutting = {face for face in faces if not self.shape.entails(face)}
        pieces, holes = (
            [_Portion(shape, tuple([face for face in faces if face in cutting])) for shape, faces in portions]
            for portions in (self.pieces, self.holes)
        )
        if not all(hole.faces for hole in holes):
            return False
        if full := [piece for piece in pieces if not piece.faces][:1]:
            if not holes:
                return True
            pieces = full
        return OpenCell(self.shape, pieces, holes).halves(_best_face(holes if full else pieces, tidy), budget)

    def halves(self, face: Constraint, budget: Budget) -> "dict[Constraint, OpenCell]":
        sides = face, face.negated()
        kept = zip(sides, _split(self.pieces, face, budget), _split(self.holes, face, budget), strict=True)
        return {side: OpenCell(self.shape.where(side), pieces, holes) for side, pieces, holes in kept}


def cut(box: Polyhedron, pieces: Iterable[Piece], holes: Iterable[Piece], budget: Budget) -> Cells:
    """Disjoint cells that make up the box. The inside ones make up the union of `pieces`, less the `holes`."""
    found = overlay([OpenCell.of(box, pieces, holes)], budget)
    return Cells(found.get((True,), []), found.get((False,), []))


def overlay(
    layers: Sequence[OpenCell], budget: Budget, tidy: bool = True, depth: int = 0
) -> dict[tuple[bool, ...], list[Polyhedron]]:
    """Cuts one cell by several unions at once. Each part is filed under whether it lies inside each of them."""
    if depth > _DEEPEST:
        raise OverBudget
    first, *others = layers
    parts: defaultdict[tuple[bool, ...], list[Polyhedron]] = defaultdict(list)
    if isinstance(found := first.examined(budget, tidy), bool):
        rest = overlay(others, budget, tidy, depth) if others else {(): [first.shape]}
        return {(found, *key): shapes for key, shapes in rest.items()}
    budget.spend(sum(len(other.pieces) + len(other.holes) for other in others))
    split = [found, *(other.halves(next(iter(found)), budget) for other in others)]
    for side in found:
        for key, shapes in overlay([halves[side] for halves in split], budget, tidy, depth + 1).items():
            parts[key] += shapes
    return {key: [first.shape] for key in parts} if len(parts) == 1 else parts


def _inequalities(piece: Piece) -> Piece:
    """Those from equalities come first: the other faces of a flat piece mean something only in its plane."""
    return tuple(side for face in sorted(piece, key=lambda face: face.relation != "=") for side in face.inequalities())


def _best_face(portions: list[_Portion], tidy: bool) -> Constraint:
    """The face to cut a cell along.

    Best is one with all the pieces on one side, since a convex union then ends as a single cell. Failing that, it is
    one that divides the pieces evenly and cuts through few.
    """
    if len(portions) == 1:
        return portions[0].faces[0]
    faces = [face for face, _ in Counter(face for portion in portions for face in portion.faces).most_common()]
    shapes = [portion.shape for portion in portions]
    for face in faces if tidy else faces[:_TRIED_FACES]:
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
