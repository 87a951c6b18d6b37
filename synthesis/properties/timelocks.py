"""The valuations for which a run can reach a timelock, or can end in one while a pattern still waits for an action.

`synthesis.backward.timelocks` says what a timelock is. There are two ways to look for one. A *survey* searches
forwards, for all valuations at once, and finds the dead ends; that is all, if no loop can be Zeno. A *sweep* goes
through the zone graphs of an area, and finds the traps too.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

from pta.errors import InputError
from pta.geometry.points import rational_point
from pta.geometry.polyhedra import Polyhedron, polyhedron
from pta.geometry.regions import as_region, subtract_all
from pta.linear import Piece, Point, Region, point_piece
from pta.model import Model
from pta.model.evaluation import compile_expression
from pta.model.expressions import FALSE, TRUE
from pta.model.properties import Pattern
from pta.model.semantics import Network, State, Step
from pta.runtime.limits import NO_LIMITS, Limits, OverBudget, TooManyStates, no_garbage_collection
from pta.zones.choice import choose_sets
from pta.zones.matrices import Matrices, fits_matrices
from pta.zones.sets import Focus
from synthesis.backward.arena import Arena, NodeSets
from synthesis.backward.cover import Cover
from synthesis.backward.timelocks import dead_ends, traps
from synthesis.backward.until import OpenUntil
from synthesis.backward.zeno import Transition, never_stops_time, zeno_components
from synthesis.exploration.sweep import Sweep, sweep_piece
from synthesis.properties.deadlocks import DeadEnds, PossibleDeadEnds
from synthesis.properties.ledger import Example, Ledger
from synthesis.properties.observers import Obligation, obligation_of, unobserved
from synthesis.properties.search import fill
from synthesis.properties.zones import OpenZones, Reductions
from synthesis.runs import TimedRun, timed_run

# Budgets, in operations on sets, so that results are the same on every machine.
FULL_WORK = 2_000_000
_PATIENCE = 20_000  # of one analysis, before it follows the reference point more closely
_WORK_PER_ARC = 40  # on top of each budget, so that a model is not left undecided merely for being large
_WORK_PER_STATE = 10  # what exploring costs


class Timelocks(NamedTuple):
    """Within some piece. What neither region holds is proved to be free of them."""

    found: Region  # one is reachable at every point
    unsettled: Region = ()  # the budget ran out; it may overlap `found`


class TimelockSurvey(NamedTuple):
    found: Region  # where a dead end is reachable
    loops: list[Transition] | None  # those that might be Zeno; None if the search did not end
    example: Example | None


class LockedRun(NamedTuple):
    run: TimedRun
    reason: str


class TimelockQuestion:
    """With a pattern, which must be one that `has_obligation`, only a run that never meets its obligation counts."""

    def __init__(self, model: Model, pattern: Pattern | None = None) -> None:
        self._impossible = never_stops_time(model)
        self._obligation = obligation_of(model, pattern) if pattern else Obligation(model, TRUE, TRUE, None)
        self._is_pending = compile_expression(self._obligation.pending)
        self._model = model

    @cached_property
    def _until(self) -> OpenUntil:
        timed = not fits_matrices(Network(self._model))
        return OpenUntil(self._obligation.model, self._obligation.watched, FALSE, timed)

    @cached_property
    def _zones(self) -> OpenZones:
        return OpenZones(self._obligation.model, (), Reductions(scouting=False), refusals=True)

    def _owes(self, state: State) -> bool:
        return bool(self._is_pending(state.environment()))

    def _keeps_owing(self, step: Step) -> bool:
        answer = self._obligation.answer
        return answer is None or (step.move.action != answer and self._owes(step.move.source))

    def _transitions(self, steps: Iterable[Step]) -> list[Transition]:
        return [Transition(step.move.source, step, step.target) for step in steps if self._keeps_owing(step)]

    def survey(self, piece: Piece, limits: Limits, most_states: int) -> TimelockSurvey:
        """Search a piece for dead ends once. Any later `search` within that piece can use the result."""
        if self._impossible:
            return TimelockSurvey((), [], None)
        return self._surveyed(DeadEnds, Ledger(self._zones.allowed(piece)), limits, most_states)

    def is_plainly_free(self, piece: Piece, limits: Limits, most_states: int) -> bool:
        """Whether the discrete states alone show that there is no timelock: each has a way on, and no loop is Zeno."""
        if self._impossible:
            return True
        with suppress(InputError):  # of an update that perhaps no run makes
            survey = self._surveyed(PossibleDeadEnds, Ledger(self._zones.allowed(piece), one=True), limits, most_states)
            return not survey.found and survey.loops == []
        return False

    def _surveyed(self, sought: type[DeadEnds], ledger: Ledger, limits: Limits, most_states: int) -> TimelockSurvey:
        watched = compile_expression(self._obligation.watched)
        kind = partial(sought, owes=self._owes, watched=lambda state: watched(state.environment()))
        loops = None
        with suppress(TooManyStates):
            search = fill(ledger, kind, self._zones, replace(limits, states=most_states))
            steps = dict.fromkeys(step for arcs in search.arcs for step, _ in arcs if not ledger.finished)
            taken = self._transitions(steps)
            loops = [each for component in zeno_components(taken, ledger.allowed.truth) for each in component]
        return TimelockSurvey(as_region(ledger.found), loops, ledger.example)

    def search(
        self, piece: Piece, limits: Limits = NO_LIMITS, work: float = FULL_WORK, survey: TimelockSurvey | None = None
    ) -> Timelocks:
        """`limits.states` is a budget here, like `work`: reaching it leaves something unsettled, and raises nothing."""
        if self._impossible:
            return Timelocks(())
        whole = polyhedron(len(self._model.parameters), piece)
        found: list[Piece] = []
        unsettled: list[Piece] = []
        rests = [whole]
        if survey:
            found = [each for each in survey.found if not whole.narrowed(each).is_empty()]
            rests = [] if survey.loops == [] else subtract_all(whole, found)
        for rest in rests:
            if not survey or survey.loops is None or zeno_components(survey.loops, rest.truth):
                more = self._swept(rest, limits, work / len(rests))
                found += more.found
                unsettled += more.unsettled
        return Timelocks(tuple(found), tuple(unsettled))

    def _sweep(self, piece: Piece, point: Point, limits: Limits) -> Sweep:
        sweep = sweep_piece(self._until.network, piece, point, limits)
        sweep.graph = Cover(self._until, sweep.domain)
        return sweep

    def _swept(self, whole: Polyhedron, limits: Limits, work: float) -> Timelocks:
        if (point := rational_point(whole)) is None:
            return Timelocks(())
        sweep, largest = self._sweep(whole.description(), point, limits), 0
        found: list[Polyhedron] = []
        unsettled: list[Polyhedron] = []
        while True:
            try:
                graph = sweep.explore()
            except TooManyStates:
                unsettled += sweep.scope.area.pieces()
                break
            assert isinstance(graph, Cover)
            largest = max(largest, graph.transitions)
            left = work + _WORK_PER_ARC * largest - _WORK_PER_STATE * sweep.work
            pieces, settled, spent = self._analysed(graph, limits, left)
            work -= spent
            area = sweep.scope.area.pieces()
            found += [part for each in area for piece in pieces if not (part := each.narrowed(piece)).is_empty()]
            unsettled += [] if settled else area
            if spent >= left or not sweep.advance():
                break
        unsettled += [part for area, _ in sweep.pending() for part in area.pieces()]
        return Timelocks(as_region(found), as_region(unsettled))

    @no_garbage_collection()
    def _analysed(self, graph: Cover, limits: Limits, work: float) -> tuple[list[Piece], bool, float]:
        """Where in the scope a timelock is reachable, whether that is all, and the work. The scope may shrink."""
        found: list[Piece] = []
        spent, foci = 0.0, _foci(graph)
        if not isinstance(graph.domain, Matrices):
            # The analysis of a loop whose period tends to 0 would not end, so the scope keeps to one side of 0.
            steps = dict.fromkeys(step for arcs in graph.arcs for step, _ in arcs)
            zeno_components(self._transitions(steps), lambda condition: graph.domain.scope.decide([condition]))
        for focus in foci if graph.states else ():
            sets = choose_sets(graph.domain, self._until.timer, limits, focus)
            patience = math.inf if focus is foci[-1] else _PATIENCE + _WORK_PER_ARC * graph.transitions
            sets.budget.allow(min(work - spent, patience))
            with suppress(OverBudget):
                arena = Arena(self._until, graph, sets)
                for ends, _ in self._ends(arena):
                    found += arena.valuations(ends)
                    if () in found:
                        break
                return found, True, spent + sets.budget.spent
            spent += sets.budget.spent
        return found, not graph.states, spent

    def _ends(self, arena: Arena) -> Iterator[tuple[NodeSets, str]]:
        """The dead ends, then the traps, each with how a run ends there."""
        dead = dead_ends(arena, (node for node in arena.options if self._owes(arena.states[node])))
        yield dead, self._reason(trapped=False)
        yield from ((found, self._reason(trapped=True)) for found in traps(arena, dead, self._keeps_owing))

    def _reason(self, trapped: bool) -> str:
        answer = self._obligation.answer
        why = (
            "only loops in bounded time are left" if trapped else "no step is possible, and time cannot go on for ever"
        )
        return f"it ends in a timelock{f' while it waits for {answer}' if answer else ''}: {why}"

    def run(self, point: Point, limits: Limits = NO_LIMITS, hint: Example | None = None) -> LockedRun | None:
        """A run into a dead end or, failing that, into a trap. None if there is none, or none within the budget."""
        if hint and (run := timed_run(self._zones.network, hint.trace, point, hint.ending)):
            return LockedRun(self._plain(run), self._reason(trapped=False))
        with suppress(OverBudget, TooManyStates):
            graph = self._sweep(point_piece(point), point, limits).explore()
            assert isinstance(graph, Cover)
            sets = choose_sets(graph.domain, self._until.timer, limits, _foci(graph)[0])
            sets.budget.allow(FULL_WORK + _WORK_PER_ARC * graph.transitions)
            for ends, reason in self._ends(arena := Arena(self._until, graph, sets)) if graph.states else ():
                for trace, ending in arena.traces_into(ends):
                    if run := timed_run(self._until.network, trace, point, ending):
                        return LockedRun(self._plain(run), reason)
        return None

    def _plain(self, run: TimedRun) -> TimedRun:
        """Without the observer and the timer."""
        return replace(unobserved(run), clocks={name: run.clocks[name] for name in self._model.clocks})


def _foci(graph: Cover) -> list[Focus]:
    """How closely to follow the reference point, in the order in which to try it."""
    if not isinstance(graph.domain, Matrices):
        return [Focus.SCOPE]
    return list(Focus) if graph.domain.scope.area.polyhedron.affine_dimension() else [Focus.POINT]
