"""Claims that traces do not decide, proved on zones. Their truth may change within a tile, and then it is cut."""

import math
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from typing import TYPE_CHECKING, Any

from pta.geometry.polyhedra import Polyhedron, polyhedron
from pta.geometry.regions import merge, subtract
from pta.linear import Piece, box_piece, in_piece, written
from pta.model import Model
from pta.model.properties import Freedom, Pattern, Probability
from pta.runtime.limits import LimitReached, Limits
from synthesis.results import Part
from synthesis.runs import TimedRun, with_all_changes
from synthesis.verdicts.findings import (
    MOST_STATES,
    UNFINISHED,
    ClaimChecker,
    Colour,
    Finding,
    JudgedTile,
    colour_of,
    witness,
)

if TYPE_CHECKING:
    from synthesis.properties.ledger import Ledger

_MANY_TILES, _FEW_PARAMETERS, _ZONES_A_TILE = 8, 7, 30  # for one search of the whole box
_REASONS = {
    "deadlock": "at its end, no step is possible, now or later",
    "timelock": "at its end, no step is possible, and time cannot go on for ever",
}


class ZoneChecker(ClaimChecker):
    """A timed pattern, or freedom from deadlock or timelock."""

    def __init__(self, model: Model, formula: Pattern | Freedom) -> None:
        from synthesis.properties import RunQuestion

        self._question = RunQuestion(model, formula)
        self._whole_box: tuple[Ledger, bool] | None = None
        self._reason = _REASONS[formula.of] if isinstance(formula, Freedom) else "at its end, the pattern is broken"

    def _search(self, piece: Piece, limits: Limits, most_states: int) -> tuple["Ledger", bool]:
        """The valuations that fail, and whether those are all."""
        from synthesis.properties.ledger import Ledger

        ledger = Ledger(self._question.zones.allowed(piece))
        try:
            self._question.fill(ledger, replace(limits, states=most_states))
        except LimitReached:
            if limits.expired():
                raise
            return ledger, False
        return ledger, True

    def _failures(self, case: JudgedTile, piece: Piece) -> tuple["Ledger", bool]:
        """One search of the whole box usually costs no more than a few tiles do."""
        if case.tiles >= _MANY_TILES and 0 < len(case.box) <= _FEW_PARAMETERS:
            if self._whole_box is None:
                budget = min(_ZONES_A_TILE * case.tiles, case.limits.states or MOST_STATES)
                self._whole_box = self._search(box_piece(case.box), case.limits, budget)
            if self._whole_box[1]:
                return self._whole_box
        ledger, finished = self._search(piece, case.limits, case.limits.states or MOST_STATES)
        if not finished and case.limits.states:
            case.limits.check(case.limits.states + 1)
        return ledger, finished

    def over(self, case: JudgedTile, piece: Piece) -> Finding:
        ledger, finished = self._failures(case, piece)
        rest: Colour = "good" if finished else "unknown"
        whole = polyhedron(len(case.point), piece)
        bad: list[Polyhedron] = []
        others = [whole]
        for found in ledger.found:
            if touched := [part for part in others if part.meets(found)]:
                bad += [part.intersection(found) for part in touched]
                others = [left for part in others for left in subtract(part, found.constraints())]
        if not others:
            parts = [Part(piece, "bad")]
        else:
            parts = _parts(bad, "bad") + _parts(others, rest) if bad else [Part(piece, rest)]
        run = None
        if bad and case.explained:
            failing = [part.constraints for part in parts if part.verdict == "bad"]
            point = case.point_in(next((part for part in failing if in_piece(part, case.point)), failing[0]))
            run = self._question.run(point, case.limits, ledger.example)
        notes = [UNFINISHED] if others and rest == "unknown" else []
        return Finding(parts, witness=_witness(case, run[0], self._reason) if run else None, notes=notes)


def _witness(case: JudgedTile, run: TimedRun, reason: str) -> dict[str, Any] | None:
    return witness(with_all_changes(case.network, run), reason)


def _parts(shapes: list[Polyhedron], colour: Colour) -> list[Part]:
    merged = merge(shapes)
    return [Part(written(shape.constraints()), colour) for shape in merged]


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
            witness=next((_witness(case, *each.witness) for each in found if each.witness), None),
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
        replace(kind, constraints=part.constraints)
        for kind, pieces in groups.items()
        for part in _parts([polyhedron(dimension, each) for each in pieces], kind.verdict)
    ]
