"""Timelocks in a tile: as a claim that there is none, and as a mark on parts that are good all the same."""

from dataclasses import replace
from typing import Any

from pta.linear import Piece, Point, box_piece
from pta.model import Model
from pta.model.properties import Pattern
from synthesis.exploration.sweep import work_of_a_state
from synthesis.properties.timelocks import FULL_WORK, TimelockQuestion, Timelocks, TimelockSurvey
from synthesis.results import Part
from synthesis.summary.timelocks import UNSETTLED
from synthesis.verdicts.findings import MOST_STATES, ClaimChecker, Finding, JudgedTile, divided

# Nobody asked for the marks, so all the tiles of a map share one small budget of work for them.
_MARKING_WORK, _LEAST_MARKING_WORK = 300_000, 3_000
_FEW_STATES = 2_000  # of a search that only saves work, and so must not cost much when it fails
_STATES_PER_TILE_STATE = 10
_UNDECIDED = "undecided, since the search for timelocks did not end within its budget"


class TimelockChecker(ClaimChecker):
    """The claim is that no run reaches a timelock or, with a pattern, that none ends in one while an action is owed."""

    def __init__(self, model: Model, pattern: Pattern | None = None) -> None:
        self._question = TimelockQuestion(model, pattern)
        self._work_of_a_state = work_of_a_state(model)
        self._plainly_free: dict[Piece, bool] = {}
        self._survey: TimelockSurvey | None = None  # of the whole box

    def _few_states(self, case: JudgedTile) -> int:
        """Tiles have cost far more than this search does. The colours of the box alone may have cost less."""
        return _FEW_STATES if case.whole is None else int(_FEW_STATES / self._work_of_a_state**1.5)

    def _search(self, case: JudgedTile, piece: Piece, work: float, states: int, surveyed_states: int) -> Timelocks:
        """What holds for the whole box is found once. It must not depend on which tile asks first."""
        box = box_piece(case.box) if case.box else piece
        if box not in self._plainly_free:
            self._plainly_free[box] = self._question.is_plainly_free(box, case.limits, self._few_states(case))
        if self._plainly_free[box]:
            return Timelocks(())
        if self._survey is None and surveyed_states:
            self._survey = self._question.survey(box, case.limits, surveyed_states)
        return self._question.search(piece, replace(case.limits, states=states), work, self._survey)

    def run_at(self, case: JudgedTile, point: Point) -> dict[str, Any] | None:
        limits = replace(case.limits, states=case.limits.states or MOST_STATES)
        found = self._question.run(point, limits, self._survey and self._survey.example)
        return case.stored(*found) if found else None

    def over(self, case: JudgedTile, piece: Piece) -> Finding:
        states = case.limits.states or MOST_STATES
        found, unsettled = self._search(case, piece, FULL_WORK, states, case.states_for_the_box())
        if unsettled:  # a forward search may end where the backward one does not
            survey = self._question.survey(piece, case.limits, states)
            found, unsettled = found + survey.found, () if survey.loops == [] else unsettled
            if survey.loops is None and case.limits.states:
                case.limits.check(case.limits.states + 1)
        bad, others = divided(piece, len(case.point), found)
        parts = [Part(each, "bad") for each in bad]
        for other in others:
            unknown, good = divided(other, len(case.point), unsettled)
            parts += [Part(each, "good") for each in good] + [Part(each, "unknown") for each in unknown]
        return Finding(
            parts,
            witness=self.run_at(case, case.point_among(bad)) if bad and case.explained else None,
            notes=[_UNDECIDED] if any(part.verdict == "unknown" for part in parts) else [],
        )

    def marked(self, case: JudgedTile, piece: Piece, finding: Finding) -> Finding:
        """The finding on a piece, with its good parts cut where the mark changes. One search serves them all."""
        good = [part.constraints for part in finding.parts if part.verdict == "good"]
        if not good:
            return finding
        searched, work = piece if good[1:] else good[0], max(_MARKING_WORK / case.tiles, _LEAST_MARKING_WORK)
        few = self._few_states(case)
        states = few + _STATES_PER_TILE_STATE * (case.states or len(case.graph.states))
        found, unsettled = self._search(case, searched, work, states, min(case.states_for_the_box(), few))
        size = len(case.point)
        locked, others = divided(searched, size, found)
        parts, doubtful = [], False
        for part in finding.parts:
            if part.verdict != "good":
                parts.append(part)
                continue
            inside, outside = divided(part.constraints, size, locked) if others else ([part.constraints], [])
            parts += [replace(part, constraints=each) for each in outside]
            parts += [replace(part, constraints=each, timelock=True) for each in inside]
            doubtful = doubtful or any(divided(each, size, unsettled)[0] for each in outside)
        return finding._replace(parts=parts, notes=[*finding.notes, *[UNSETTLED] * doubtful])
