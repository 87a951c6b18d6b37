"""Colouring the whole box, before and apart from its tiles. Each claim is surveyed by itself, and then they are
joined."""

import math
import time
from dataclasses import replace
from typing import TYPE_CHECKING

from pta.geometry.points import rational_point
from pta.geometry.polyhedra import polyhedron
from pta.linear import Piece, box_piece, written
from pta.model.exactness import is_exact
from pta.runtime.limits import LimitReached, TooManyStates
from synthesis.exploration.admitted import admitted
from synthesis.proving.claims import Method
from synthesis.results import Audit, BoxColours, Part
from synthesis.verdicts.draft import Draft
from synthesis.verdicts.findings import Finding, JudgedTile, colour_of, divided
from synthesis.verdicts.guarantees import guarantee
from synthesis.verdicts.judge import Judge
from synthesis.verdicts.settings import Statistics

if TYPE_CHECKING:
    from synthesis.proving.provers import Prover
    from synthesis.verdicts.sampling.survey import Survey

FIRST_STATES = 400  # of the first search of the box
_MARKING_SHARES = 30  # the search for timelocks outside the tiles gets the budget of one tile in so many
_SAFETY = 1.25  # on the time that more effort is expected to take


class BoxJudge:
    """Colours the whole box, in the draft. Others may add tiles to that map between calls."""

    def __init__(self, draft: Draft) -> None:
        self.draft, result, model = draft, draft.result, draft.model
        whole = polyhedron(len(result.ranges), (*box_piece(list(result.ranges.values())), *admitted(model)))
        self.whole: Piece | None = None if whole.is_empty() else written(whole.constraints())
        self._judge, self._provers = self.judge(), dict[int, "Prover | None"]()
        self._allowed: dict[int, float] = {}  # the states that each prover has been given
        self._surveys, self._seconds = dict[int, "Survey"](), 0.0
        self.draft.result = replace(result, guarantee=guarantee(self._judge.claims, self.statistics, result.audit))

    @property
    def statistics(self) -> Statistics:
        return Statistics().filled_from(self.draft.result.statistics)

    @property
    def is_final(self) -> bool:
        return self.whole is None or bool(self.draft.result.colours and self.draft.result.colours.is_final)

    def recipe(self) -> tuple[object, ...]:
        """The arguments of a `Judge` that gives tiles the colours found so far."""
        result = self.draft.result
        return (
            self.draft.model,
            self.draft.properties,
            self.statistics,
            tuple(result.ranges.values()),
            result.surveys,
            result.heat,
        )

    def judge(self) -> Judge:
        return Judge(*self.recipe())  # type: ignore[arg-type]

    def _open(self, *methods: Method) -> list[int]:
        """The numbers of the claims of these kinds that have no final survey."""
        surveys = self.draft.result.surveys
        numbers = (number for number, claim in enumerate(self._judge.claims) if claim.method in methods)
        return [] if self.is_final else [each for each in numbers if not (each in surveys and surveys[each].is_final)]

    def _case(self, judge: Judge, tiles: int = 1) -> JudgedTile:
        assert self.whole is not None
        box = tuple(self.draft.result.ranges.values())
        point = rational_point(polyhedron(len(box), self.whole))
        assert point is not None
        return JudgedTile(
            judge.graphs, point, self.draft.limits, 0, tiles, box, explained=False, states=1, whole=self.whole
        )

    def _record(self, found: dict[int, BoxColours]) -> None:
        """Join the surveys of the claims."""
        assert self.whole is not None
        self.draft.result = replace(self.draft.result, surveys={**self.draft.result.surveys, **found})
        judge, surveys = self.judge(), self.draft.result.surveys
        finding = judge.settled(judge.checker.over(self._case(judge), self.whole))
        is_final = all(number in surveys and surveys[number].is_final for number in range(len(judge.claims)))
        is_final = is_final or all(part.verdict != "unknown" for part in finding.parts)
        audits = [survey.audit for survey in surveys.values() if survey.audit]
        audit = next(iter(audits), None)
        if audit and judge.claims[1:]:  # a colour of the map may be a small part of that colour of one claim
            sums = sum(each.good for each in audits), sum(each.bad for each in audits)
            good, bad = (float(f"{min(total, 1):.12g}") for total in sums)
            audit = Audit(good, bad, "box")
        colours = BoxColours(finding.judgement(), is_final, audit)
        self.draft.result = replace(
            self.draft.result, colours=colours, guarantee=guarantee(judge.claims, self.statistics, audit)
        )

    # Proofs

    def prove(self, states: float, schedulers: bool) -> None:
        """Search the box until so many states are spent on each claim. `Pmin` and `Pmax` only if asked to.

        Tiles give those a probability each, whereas one search of the box only tells on which side they lie.
        """
        methods = (Method.TRACES, Method.ZONES, *[Method.SCHEDULERS] * schedulers)
        for number in self._open(*methods):
            if not self.is_final and states > self._allowed.get(number, 0) and (prover := self._prover(number)):
                try:
                    self._advance(number, prover, states)
                finally:
                    self._record({number: self._proved(number, prover)})

    def _prover(self, number: int) -> "Prover | None":
        from synthesis.proving.claims import as_probability
        from synthesis.proving.provers import prover_for

        if number not in self._provers:
            assert self.whole is not None
            method, formula, _ = self._judge.claims[number]
            formula = as_probability(formula) if method is Method.SCHEDULERS else formula  # type: ignore[arg-type]
            self._provers[number] = prover_for(self.draft.model, formula, self.whole)
        return self._provers[number]

    def _advance(self, number: int, prover: "Prover", states: float) -> None:
        # A search for `Pmin` or `Pmax` cannot be left within one zone graph, so its graphs are kept to the budget.
        is_capped = self._judge.claims[number].method is Method.SCHEDULERS and states < (
            self.draft.limits.states or math.inf
        )
        try:
            limits = replace(self.draft.limits, states=int(states)) if is_capped else self.draft.limits
            prover.advance(limits, states - self._allowed.get(number, 0), self.draft.progress)
            self._allowed[number] = states
        except TooManyStates:
            if states == math.inf:
                raise
            if not is_capped:  # the user's limit is on one exploration, and those of tiles may be smaller
                self._provers[number] = None

    def _proved(self, number: int, prover: "Prover") -> BoxColours:
        from synthesis.proving.provers import SchedulerProver
        from synthesis.verdicts.proofs import valued_parts

        assert self.whole is not None
        size, parts, rest = len(self.draft.result.ranges), list[Part](), [self.whole]
        if isinstance(prover, SchedulerProver) and prover.finished:
            parts, rest = valued_parts(prover.pieces, self._judge.claims[number].is_query(), self.whole, size), []
        for holds in (False, True):
            region = [shape.constraints() for shape in prover.where(holds)] if rest else []
            halves = [divided(piece, size, region) for piece in rest]
            parts += [Part(piece, colour_of(holds)) for inside, _ in halves for piece in inside]
            rest = [piece for _, outside in halves for piece in outside]
        parts += [Part(piece, "unknown") for piece in rest]
        is_final = all(part.verdict != "unknown" for part in parts)
        return BoxColours(Finding(parts, notes=prover.notes()).judgement(), is_final)

    # Simulation

    def simulate(self) -> None:
        for number in self._open(Method.SIMULATION):
            began = time.monotonic()
            if self.is_final:
                return
            if not self.draft.result.ranges:
                assert self.whole is not None
                case = replace(self._case(self._judge), whole=None)
                found = self._judge.leaves[number].around(case, self.whole)
                self._record({number: BoxColours(found.judgement(), True)})
                continue
            from synthesis.verdicts.sampling.survey import Survey

            assert self.whole is not None
            survey = self._surveys[number] = Survey(
                self._judge.sampled(number), self.whole, self.draft.workers, self.draft.limits
            )
            try:
                self._deepen(number, survey, self.statistics.effort or 1.0)
            except (LimitReached, KeyboardInterrupt):
                self._record({number: replace(survey.colours(), is_final=False)})
                raise
            self._seconds += time.monotonic() - began

    def _deepen(self, number: int, survey: "Survey", effort: float) -> None:
        for share, what in survey.deepen(effort):
            self.draft.progress(min(share, 0.99), what)
        heat = survey.heat() if number == self._judge.measured else None
        found = survey.colours(heat)
        self.draft.result = replace(self.draft.result, heat=heat or self.draft.result.heat)
        self._record({number: found})

    def use_spare_time(self, afterwards: float) -> bool:
        """Thin the undecided band for as long as the time limit allows, with so many seconds kept for other work.

        True if the colours have changed. They are then those of a job with the effort that the result records.
        """
        from synthesis.verdicts.sampling.survey import GROWTH

        before, effort = self.draft.result, 1.0
        while any(survey.can_improve for survey in self._surveys.values()):
            if _SAFETY * (GROWTH * self._seconds + afterwards) > self.draft.limits.seconds_left():
                break
            began, effort, kept = time.monotonic(), effort * GROWTH, self.draft.result
            try:
                self.draft.result = replace(kept, statistics={**kept.statistics, "effort": effort})
                for number, survey in self._surveys.items():
                    self._deepen(number, survey, effort)
            except (LimitReached, KeyboardInterrupt) as reason:
                self.draft.result = kept
                if isinstance(reason, KeyboardInterrupt):
                    self.draft.result = before  # its tiles agree with it
                    raise
                break
            self._seconds = time.monotonic() - began
        return self.draft.result is not before

    @property
    def may_use_spare_time(self) -> bool:
        return bool(self._surveys) and self.draft.limits.deadline is not None and self.statistics.effort is None

    # Timelocks

    def mark_timelocks(self) -> None:
        """Mark the timelocks of the good colours outside the tiles. The tiles get their marks when they are judged."""
        colours, judge = self.draft.result.colours, self._judge
        if colours and self.draft.result.surveys and self.whole is not None and is_exact(self.draft.model):
            self._record({})  # without the marks of an earlier call
            colours = self.draft.result.colours or colours
            found = colours.judgement
            finding = Finding(found.parts, found.basis, found.witness, found.notes, found.violated)
            marked = judge.marked(self._case(judge, _MARKING_SHARES), self.whole, finding)
            self.draft.result = replace(self.draft.result, colours=replace(colours, judgement=marked.judgement()))
