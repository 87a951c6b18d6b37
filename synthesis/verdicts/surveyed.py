"""Giving a tile, or any other convex piece, the colours that were found for the whole box."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from pta.geometry.polyhedra import Polyhedron, polyhedron
from pta.linear import Number, Piece, written
from pta.model.ranges import hull
from synthesis.results import Heat, Judgement, Part
from synthesis.verdicts.findings import Finding

if TYPE_CHECKING:
    from synthesis.verdicts.sampling.lookup import HeatLookup, PartLookup

_FEW_PARTS = 24  # for which loading numpy would cost more than it saves


class Surveyed:
    """The colours that one claim has on the whole box. With `heat`, parts are labelled with the probabilities that it
    shows."""

    def __init__(self, found: Judgement, box: Sequence[tuple[Number, Number]], heat: Heat | None) -> None:
        self._found, self._box, self._heat = found, box, heat

    @cached_property
    def _parts(self) -> "PartLookup":
        from synthesis.verdicts.sampling.lookup import PartLookup

        return PartLookup(self._found.parts, self._box)

    @cached_property
    def _probabilities(self) -> "HeatLookup | None":
        if not self._heat or self._heat.quantity != "probability":
            return None
        from synthesis.verdicts.sampling.lookup import HeatLookup

        return HeatLookup(self._heat, self._box)

    def _candidates(self, shape: Polyhedron) -> Iterable[Part]:
        is_many = len(self._found.parts) > _FEW_PARTS and shape.keeps_vertices
        return self._parts.near(shape) if is_many else self._found.parts

    def whole(self) -> Finding:
        return Finding(self._found.parts, self._found.basis, notes=self._found.notes)

    def within(self, piece: Piece) -> Finding:
        shape = polyhedron(len(self._box), piece)
        narrowed = ((part, shape.narrowed(part.constraints)) for part in self._candidates(shape))
        common = [(part, both) for part, both in narrowed if not both.is_empty()]
        if len({part.verdict for part, _ in common}) == 1:
            ranges = [part.probability for part, _ in common if part.probability]
            parts = [Part(piece, common[0][0].verdict, hull(ranges) if len(ranges) == len(common) else None)]
        else:
            parts = [replace(part, constraints=written(both.constraints())) for part, both in common]
        if self._probabilities:
            known = self._probabilities.within(shape)
            parts = [replace(part, probability=_overlap(part.probability, known)) for part in parts]
        notes = self._found.notes
        if all(part.verdict != "unknown" for part in parts) and notes:
            from synthesis.verdicts.sampling.notes import WHY_UNDECIDED

            notes = tuple(note for note in notes if self._found.basis == "statistical" and note not in WHY_UNDECIDED)
        return Finding(parts, self._found.basis, notes=notes)


def _overlap(first: tuple[float, float] | None, second: tuple[float, float] | None) -> tuple[float, float] | None:
    if not first or not second:
        return first or second
    low, high = max(first[0], second[0]), min(first[1], second[1])
    return (low, high) if low <= high else first
