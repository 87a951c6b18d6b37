"""Claims that traces do not decide, proved on zones. Their truth may change within a tile, and then it is cut."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from pta.geometry.polyhedra import polyhedron
from pta.linear import Piece, outward
from pta.model import Model
from pta.model.expressions import Expression
from pta.model.properties import Probability
from pta.runtime.limits import TooManyStates
from synthesis.proving.provers import RunProver, seeking
from synthesis.results import Part
from synthesis.verdicts.findings import (
    MOST_STATES,
    UNFINISHED,
    ClaimChecker,
    Finding,
    JudgedTile,
    colour_of,
    divided,
    joined_pieces,
)

if TYPE_CHECKING:
    from synthesis.probability import ValuedPiece


class ZoneChecker(ClaimChecker):
    """A claim that there is a certain run, or that there is none."""

    def __init__(self, model: Model, formula: Expression) -> None:
        self._sought = seeking(model, formula)

    def _prover(self, case: JudgedTile, piece: Piece) -> RunProver:
        prover = RunProver(self._sought, piece)
        with suppress(TooManyStates):
            prover.advance(replace(case.limits, states=case.limits.states or MOST_STATES))
        if not prover.finished and case.limits.states:
            case.limits.check(case.limits.states + 1)
        return prover

    def over(self, case: JudgedTile, piece: Piece) -> Finding:
        prover, size, wanted = self._prover(case, piece), len(case.point), self._sought.wanted
        whole, ledger = polyhedron(size, piece), prover.ledger
        found, others = divided(piece, size, [each.constraints() for each in prover.where(wanted) if whole.meets(each)])
        parts = [Part(each, colour_of(wanted)) for each in found]
        doubts = [each.constraints() for each in ledger.doubts + ledger.unsettled] if prover.finished else [()]
        for other in others:
            unknown, absent = divided(other, size, doubts)
            parts += [Part(each, colour_of(not wanted)) for each in absent] + [
                Part(each, "unknown") for each in unknown
            ]
        run = prover.evidence(case.point_among(found), case.limits) if found and case.explained and not wanted else None
        notes = [f"undecided, since {note}" for note in prover.notes()] if prover.finished else [UNFINISHED]
        return Finding(
            parts,
            witness=case.stored(run.run, run.words) if run else None,
            notes=notes if any(part.verdict == "unknown" for part in parts) else [],
        )


class SchedulerChecker(ClaimChecker):
    """`Pmin` or `Pmax`."""

    def __init__(self, model: Model, formula: Probability) -> None:
        self._model, self._formula = model, formula

    def over(self, case: JudgedTile, piece: Piece) -> Finding:
        return self._finding(case, piece, whole=True)

    def around(self, case: JudgedTile, piece: Piece) -> Finding:
        return self._finding(case, piece, whole=False)

    def _finding(self, case: JudgedTile, piece: Piece, whole: bool) -> Finding:
        from synthesis.probability import tile_probabilities

        options = {"threshold_only": whole, "explained": case.explained}
        valued = tile_probabilities(self._model, self._formula, piece, case.point_in(piece), case.limits, **options)
        found = list(valued if whole else islice(valued, 1))
        covered = piece if whole else found[0].constraints
        return Finding(
            valued_parts(found, self._formula.threshold is None, covered, len(case.point)),
            witness=next((case.stored(*each.witness) for each in found if each.witness), None),
            notes=list(dict.fromkeys(note for each in found for note in each.notes)),
        )


def valued_parts(found: "Iterable[ValuedPiece]", is_query: bool, piece: Piece, dimension: int) -> list[Part]:
    """The pieces that make up `piece`, with equal neighbours merged."""
    parts = (Part(each.constraints, colour_of(is_query or each.holds), outward(each.low, each.high)) for each in found)
    groups: dict[Part, list[Piece]] = {}
    for part in parts:
        groups.setdefault(replace(part, constraints=()), []).append(part.constraints)
    if len(groups) == 1:
        return [replace(kind, constraints=piece) for kind in groups]
    return [
        replace(kind, constraints=joined)
        for kind, pieces in groups.items()
        for joined in joined_pieces([polyhedron(dimension, each) for each in pieces])
    ]
