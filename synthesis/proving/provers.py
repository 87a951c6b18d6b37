"""The engine for each claim, behind one interface: where it holds and where it fails, as far as is known so far."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from pta.geometry.points import rational_point
from pta.geometry.polyhedra import Polyhedron, polyhedron
from pta.geometry.regions import as_region, subtract_all
from pta.linear import Piece, Point, Region, point_piece
from pta.model import Model
from pta.model.expressions import FALSE, TRUE, Expression
from pta.model.properties import Freedom, Pattern, Probability, Quantified, Recurrence, is_state_formula
from pta.model.semantics import Network
from pta.runtime.console import Progress, no_progress
from pta.runtime.limits import Limits
from pta.zones.polyhedral import PolyhedralZones
from pta.zones.scope import Area, Scope
from synthesis.properties.ledger import Ledger
from synthesis.properties.monitors import PathMonitor
from synthesis.properties.products.courses import Course, course_of
from synthesis.properties.questions import Advancing, Recurring, RunQuestion
from synthesis.properties.watching import CourseQuestion, TraceQuestion, question_for
from synthesis.properties.zones import ALL_REDUCTIONS, Reductions

if TYPE_CHECKING:
    from synthesis.probability import ValuedPiece
    from synthesis.properties.timelocks import TimelockSurvey
    from synthesis.runs import TimedRun

_STATES_PER_PIECE = 100  # what a piece of a probability counts for, in a budget of states
_FIRST_SURVEY, _LAST_SURVEY = 2_000, 50_000  # states, before the search for timelocks turns backwards


class Evidence(NamedTuple):
    """A run that decides a property at one valuation."""

    run: "TimedRun"
    reason: str
    loop: int = 0  # how many of its last steps form a cycle
    against: bool = True  # whether it refutes the property, or shows it
    text: str = ""  # of the property

    @property
    def words(self) -> str:
        """The reason, with the loop."""
        repeating = "its last step repeats" if self.loop == 1 else f"its last {self.loop} steps repeat"
        return f"{repeating} for ever" if self.loop else self.reason


class Seeking(NamedTuple):
    question: RunQuestion
    wanted: bool  # whether the claim is that there is such a run, or that there is none
    reason: str  # what such a run shows


def seeking(model: Model, formula: Expression, reductions: Reductions = ALL_REDUCTIONS) -> Seeking:
    """The search for the runs that decide a claim."""
    match formula:
        case Pattern():
            return Seeking(RunQuestion(model, formula, reductions), False, "at its end, the pattern is broken")
        case Freedom():
            reason = "at its end, no step is possible, now or later"
            return Seeking(RunQuestion(model, formula, reductions), False, reason)
        case Recurrence(conditions, divergent=False):
            return Seeking(RunQuestion(model, Recurring(conditions), reductions), True, "it can go on for ever")
        case Recurrence():
            assert formula.conditions == (TRUE,)
            looping = CourseQuestion(model, Course(TRUE, FALSE), reductions, only_loops=True)
            return Seeking(looping, True, "it can go on for ever, and time diverges")
    assert isinstance(formula, Quantified)
    wanted, course = formula.quantifier == "E", course_of(formula, model)
    reason = f"{'it satisfies' if wanted else 'it violates'} the property"
    question: RunQuestion
    if course is None:
        reads = [node for node in formula.path.walk() if is_state_formula(node)]
        question = TraceQuestion(model, PathMonitor(formula.path, wanted), reads, reductions)
    else:
        question = question_for(model, course, reductions)
    return Seeking(question, wanted, reason)


class Prover:
    """Proves one claim, or several, on the valuations of `allowed`. What it reports is true even before it has
    finished."""

    allowed: Polyhedron
    states = 0
    finished = False  # nothing more can be learnt

    def advance(self, limits: Limits, states: float = math.inf, progress: Progress = no_progress) -> None:
        """Do about the work of so many states. Raises `LimitReached`."""
        raise NotImplementedError

    def where(self, holds: bool) -> list[Polyhedron]:
        """Where the claim is known to hold, or to fail. The parts may overlap."""
        raise NotImplementedError

    def evidence(self, point: Point, limits: Limits) -> Evidence | None:
        raise NotImplementedError

    def notes(self) -> list[str]:
        return []

    @property
    def is_exhausted(self) -> bool:
        """Whether runs were found for all the valuations, so that the search could end early."""
        return False

    def _without(self, *regions: Region) -> list[Polyhedron]:
        return subtract_all(self.allowed, [piece for region in regions for piece in region])


class RunProver(Prover):
    """A claim that there is a certain run, or that there is none. With `one`, the first such run is enough."""

    def __init__(self, sought: Seeking, within: Piece, one: bool = False) -> None:
        self.sought, self.allowed = sought, sought.question.zones.allowed(within)
        self.ledger = Ledger(self.allowed, one)

    @cached_property
    def _work(self) -> Advancing:
        return self.sought.question.start(self.ledger)

    def advance(self, limits: Limits, states: float = math.inf, progress: Progress = no_progress) -> None:
        try:
            self.finished = self._work.advance(limits, states, progress)
        finally:
            self.states = self.ledger.all_states

    @property
    def is_exhausted(self) -> bool:
        return self.ledger.exhausted and bool(self.ledger.found) and not self.ledger.doubts

    def where(self, holds: bool) -> list[Polyhedron]:
        ledger = self.ledger
        if holds == self.sought.wanted:
            found, doubts = [self.allowed] if self.is_exhausted else ledger.found, as_region(ledger.doubts)
            return [rest for part in found for rest in subtract_all(part, doubts)] if doubts else list(found)
        if not self.finished or ledger.finished:
            return list(ledger.cleared)
        return self._without(as_region(ledger.found), as_region(ledger.unsettled))

    def evidence(self, point: Point, limits: Limits) -> Evidence | None:
        if not any(part.holds(point) for part in self.where(self.sought.wanted)):
            return None
        found = self.sought.question.told_run(point, limits, self.ledger.example)
        return found and Evidence(found[0], found[2] or self.sought.reason, found[1], not self.sought.wanted)

    def notes(self) -> list[str]:
        doubted = ["a loop can be taken as often as one likes, but perhaps not for ever"] * bool(self.ledger.doubts)
        return doubted + ["it was not decided whether time can diverge on a loop"] * bool(self.ledger.unsettled)


def allowed_in(model: Model, within: Piece) -> Polyhedron:
    """The valuations of a piece for which there is an initial state."""
    size = len(model.parameters)
    conditions = PolyhedralZones(Network(model), Scope(Area(Polyhedron(size)), (0,) * size)).admissible()
    return Polyhedron.nothing(size) if conditions is None else polyhedron(size, (*within, *conditions))


class TimelockProver(Prover):
    """The claim that no run reaches a timelock or, with a pattern, that none ends in one while an action is owed."""

    def __init__(self, model: Model, pattern: Pattern | None, within: Piece) -> None:
        from synthesis.properties.timelocks import TimelockQuestion

        self._question, self.allowed = TimelockQuestion(model, pattern), allowed_in(model, within)
        self._survey: TimelockSurvey | None = None
        self._found: Region = ()
        self._unsettled: Region = ()

    def advance(self, limits: Limits, states: float = math.inf, progress: Progress = no_progress) -> None:
        """A survey cannot be resumed, so each is allowed twice the states of all before it."""
        piece, enough = self.allowed.description(), self.states + states
        if not self.states and (
            self.allowed.is_empty() or self._question.is_plainly_free(piece, limits, _FIRST_SURVEY)
        ):
            self.finished = True
        while not self.finished and self.states < enough:
            budget = min(max(_FIRST_SURVEY, 2 * self.states), limits.states or math.inf)
            survey = self._survey = self._question.survey(piece, limits, int(budget))
            self._found, self.states = survey.found, self.states + int(budget)
            if survey.loops is not None or budget >= min(_LAST_SURVEY, limits.states or math.inf):
                bounded = replace(limits, states=limits.states or _LAST_SURVEY)
                self._found, self._unsettled = self._question.search(piece, bounded, survey=survey)
                if self._unsettled and survey.loops is None:
                    limits.check(self.states)
                self.finished = True

    def where(self, holds: bool) -> list[Polyhedron]:
        if holds:
            return self._without(self._found, self._unsettled) if self.finished else []
        return [part for piece in self._found if not (part := self.allowed.narrowed(piece)).is_empty()]

    def evidence(self, point: Point, limits: Limits) -> Evidence | None:
        if not any(part.holds(point) for part in self.where(False)):
            return None
        found = self._question.run(point, limits, self._survey and self._survey.example)
        return found and Evidence(*found)

    def notes(self) -> list[str]:
        return ["the search for timelocks did not end within its budget"] * bool(self._unsettled)


class SchedulerProver(Prover):
    """`Pmin` or `Pmax`, piece by piece."""

    def __init__(self, model: Model, formula: Probability, within: Piece) -> None:
        self._model, self._formula, self.allowed = model, formula, allowed_in(model, within)
        self.pieces: list[ValuedPiece] = []
        self._coming: Iterator[ValuedPiece] | None = None

    def _valued(self, piece: Piece, point: Point, limits: Limits, explained: bool) -> "Iterator[ValuedPiece]":
        from synthesis.probability import tile_probabilities

        whole = bool(self.allowed.affine_dimension())
        return tile_probabilities(
            self._model, self._formula, piece, point, limits, threshold_only=whole, explained=explained
        )

    def advance(self, limits: Limits, states: float = math.inf, progress: Progress = no_progress) -> None:
        from synthesis.probability import StoppedWithBounds

        if self._coming is None:
            point, self.pieces = rational_point(self.allowed), []
            piece = self.allowed.description()
            self._coming = iter(()) if point is None else self._valued(piece, point, limits, False)
        coming, self._coming, enough = self._coming, None, self.states + states  # a limit would end the generator
        while not self.finished and self.states < enough:
            try:
                valued = next(coming, None)
            except StoppedWithBounds as stop:
                self.pieces.append(stop.piece)
                raise
            self.pieces += [valued] if valued else []
            self.finished, self.states = valued is None, self.states + _STATES_PER_PIECE
            progress(0, f"{len(self.pieces)} pieces")
        self._coming = coming

    def where(self, holds: bool) -> list[Polyhedron]:
        return [polyhedron(self.allowed.dimension, each.constraints) for each in self.pieces if each.holds is holds]

    def evidence(self, point: Point, limits: Limits) -> Evidence | None:
        if not any(part.holds(point) for part in self.where(False)):
            return None
        found = next(self._valued(point_piece(point), point, limits, True)).witness
        return found and Evidence(*found)

    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for each in self.pieces for note in each.notes))


class JointProver(Prover):
    """`and` of some claims, which one failure decides, or `or`, which one that holds decides. They take turns."""

    _TURN = 1_000

    def __init__(self, deciding: bool, operands: Sequence[Prover]) -> None:
        self._deciding, self.operands, self.allowed = deciding, operands, operands[0].allowed

    def advance(self, limits: Limits, states: float = math.inf, progress: Progress = no_progress) -> None:
        enough = self.states + states
        while not self.finished and self.states < enough:
            waiting = [each for each in self.operands if not each.finished]
            try:
                min(waiting, key=lambda each: each.states).advance(limits, min(states, self._TURN), progress)
            finally:
                self.states = sum(each.states for each in self.operands)
            self.finished = all(each.finished for each in waiting) or self._is_decided()

    def _is_decided(self) -> bool:
        """Whether the claims are decided everywhere. It misses parts that cover everything only together, since that
        test is expensive."""
        return any(part.includes(self.allowed) for part in self.where(self._deciding))

    def where(self, holds: bool) -> list[Polyhedron]:
        if holds == self._deciding:
            return [part for each in self.operands for part in each.where(holds)]
        common = [self.allowed]
        for each in self.operands:
            own = each.where(holds) if common else []
            common = [both for part in common for other in own if not (both := part.intersection(other)).is_empty()]
        return common

    def evidence(self, point: Point, limits: Limits) -> Evidence | None:
        holds = any(part.holds(point) for part in self.where(True))
        agreeing = (each for each in self.operands if any(part.holds(point) for part in each.where(holds)))
        return next(filter(None, (each.evidence(point, limits) for each in agreeing)), None)

    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for each in self.operands for note in each.notes()))


def prover_for(
    model: Model, formula: Expression, within: Piece, reductions: Reductions = ALL_REDUCTIONS, one: bool = False
) -> Prover:
    """The formula is that of a claim which is proved."""
    if isinstance(formula, Probability):
        return SchedulerProver(model, formula, within)
    if formula == Freedom("timelock"):
        return TimelockProver(model, None, within)
    prover = RunProver(seeking(model, formula, reductions), within, one)
    if isinstance(formula, Pattern) and formula.is_broken_by_timelocks:
        return JointProver(False, [prover, TimelockProver(model, formula, within)])
    return prover
