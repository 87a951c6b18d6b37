"""Claims that traces do not decide, proved on zones. Their truth may change within a tile, and then it is cut."""

import math
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from typing import TYPE_CHECKING

from pta.geometry.polyhedra import polyhedron
from pta.linear import Piece, box_piece
from pta.model import Model
from pta.model.properties import Freedom, Pattern, Probability
from pta.runtime.limits import Limits, TooManyStates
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
    from synthesis.properties.ledger import Ledger


class ZoneChecker(ClaimChecker):
    """A timed pattern as IMITATOR means it, or freedom from deadlock."""

    def __init__(self, model: Model, formula: Pattern | Freedom) -> None:
        from synthesis.properties import RunQuestion

        self._question = RunQuestion(model, formula)
        self._whole_box: tuple[Ledger, bool] | None = None
        ending = "no step is possible, now or later" if isinstance(formula, Freedom) else "the pattern is broken"
        self._reason = f"at its end, {ending}"

    def _search(self, piece: Piece, limits: Limits, most_states: int) -> tuple["Ledger", bool]:
        """The valuations that fail, and whether those are all."""
        from synthesis.properties.ledger import Ledger

        ledger = Ledger(self._question.zones.allowed(piece))
        try:
            self._question.fill(ledger, replace(limits, states=most_states))
        except TooManyStates:
            return ledger, False
        return ledger, True

    def _failures(self, case: JudgedTile, piece: Piece) -> tuple["Ledger", bool]:
        if budget := case.states_for_the_box():
            if self._whole_box is None:
                self._whole_box = self._search(box_piece(case.box), case.limits, budget)
            if self._whole_box[1]:
                return self._whole_box
        ledger, finished = self._search(piece, case.limits, case.limits.states or MOST_STATES)
        if not finished and case.limits.states:
            case.limits.check(case.limits.states + 1)
        return ledger, finished

    def over(self, case: JudgedTile, piece: Piece) -> Finding:
        ledger, finished = self._failures(case, piece)
        whole = polyhedron(len(case.point), piece)
        failing = [found.constraints() for found in ledger.found if whole.meets(found)]
        bad, others = divided(piece, len(case.point), failing)
        parts = [Part(each, "bad") for each in bad] + [Part(each, "good" if finished else "unknown") for each in others]
        run = self._question.run(case.point_among(bad), case.limits, ledger.example) if bad and case.explained else None
        notes = [UNFINISHED] if others and not finished else []
        return Finding(parts, witness=case.witness(run[0], self._reason) if run else None, notes=notes)


def _outward(low: Fraction, high: Fraction) -> tuple[float, float]:
    below, above = float(low), float(high)
    return math.nextafter(below, 0) if below > low else below, math.nextafter(above, 1) if above < high else above


class SchedulerChecker(ClaimChecker):
    """`Pmin` or `Pmax`."""

    def __init__(self, model: Model, formula: Probability) -> None:
        self._model, self._formula = model, formula

    def over(self, case: JudgedTile, piece: Piece) -> Finding:
        finding = self._finding(case, piece, whole=True)
        return finding._replace(parts=_joined(finding.parts, piece, len(case.point)))

    def around(self, case: JudgedTile, piece: Piece) -> Finding:
        return self._finding(case, piece, whole=False)

    def _finding(self, case: JudgedTile, piece: Piece, whole: bool) -> Finding:
        from synthesis.probability import tile_probabilities

        options = {"threshold_only": whole, "explained": case.explained}
        valued = tile_probabilities(self._model, self._formula, piece, case.point_in(piece), case.limits, **options)
        found = list(valued if whole else islice(valued, 1))
        is_query = self._formula.threshold is None
        return Finding(
            [
                Part(each.constraints, colour_of(is_query or each.holds), _outward(each.low, each.high))
                for each in found
            ],
            witness=next((case.witness(*each.witness) for each in found if each.witness), None),
            notes=list(dict.fromkeys(note for each in found for note in each.notes)),
        )


def _joined(parts: Iterable[Part], piece: Piece, dimension: int) -> list[Part]:
    """With equal neighbours merged."""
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
