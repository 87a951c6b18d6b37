"""The answer at one point of the parameters, widened to a polyhedron around it.

A trace to the goal is followed again with exact polyhedra, which gives all the valuations that can take it. A proof of
the native core that there is none holds around its point. An answer depends on nothing but the question and the point,
so any process can work it out.
"""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol

from pta.geometry.lattice import has_more_points
from pta.geometry.polyhedra import Polyhedron
from pta.geometry.polyhedra.motion import shadow
from pta.linear import Piece, Point, point_piece, written
from pta.model import Model
from pta.model.evaluation import compile_expression
from pta.model.expressions import FALSE, Expression
from pta.model.semantics import Step
from pta.model.usage import holds_containers
from pta.runtime.limits import Limits, in_force
from pta.zones.dynamics import ZoneTransformer
from pta.zones.native.kernel import kernel_for
from pta.zones.native.moves import step_keys
from pta.zones.native.packing import packings
from pta.zones.native.search import PointOutcome, PointSearch
from pta.zones.native.variables import Unsupported
from pta.zones.polyhedral import Solid
from pta.zones.thresholds import Thresholds
from pta.zones.watches import Watch
from synthesis.properties.ledger import Example, Ledger
from synthesis.properties.stuck import stuck_parts
from synthesis.properties.zones import OpenZones, Reductions

# Work is counted in states that are expanded with polyhedra, of about half a millisecond each.
_WORK_OF_A_ZONE = 1 / 250  # that the native core expands
_WORK_OF_A_START, _WORK_OF_A_TERM, _WORK_OF_A_COMPARISON = 2, 0.05, 0.2
_SLICE, _EXACT_SLICE = 5000, 20  # the zones that the core, and the polyhedra, expand between two reports of effort
_USUAL_SUCCESSORS = 8
_ZONES_BEFORE_SCOUTING, _SCOUT_SLICE = 20_000, _SLICE // 8
_MOST_TWINS = 16  # different traces may have the same keys, and at most so many of them are followed


class _Unconfirmed(Unsupported):
    """The native core has found a trace, or a fault, that the exact semantics does not have."""


class Effort(NamedTuple):
    """Work that was done, by its kind, and the number of states that it made."""

    native: float = 0  # in the generated loop
    other: float = 0  # in Python around that loop
    states: int = 0
    exact: float = 0  # in a search with polyhedra

    @property
    def total(self) -> float:
        return self.native + self.other + self.exact


class PointTask(NamedTuple):
    point: Point
    widens: bool = True  # whether a proof is checked for other valuations too
    most_states: int | None = None


class PointAnswer(NamedTuple):
    part: Piece | None  # holds the point, and has the same answer; None if the point is left to the polyhedra
    is_found: bool
    keys: Sequence[int] | None = None  # of the steps of a trace that shows it


class Stepwise(Protocol):
    """A search with polyhedra."""

    @property
    def states(self) -> Sequence[object]: ...

    def begin(self) -> None: ...

    def turn(self, nodes: int, limits: Limits) -> bool: ...


ExactSearch = Callable[[OpenZones, Ledger], Stepwise]
RecordedAnswer = tuple[list[Effort], PointAnswer]
Settling = Generator[Effort, None, PointAnswer]


class Settler:
    """Settles points of `allowed`. Where only whole values count, `exact` takes those that the native core cannot.

    With a `watch`, it only proves that no watched run lasts.
    """

    def __init__(self, zones: OpenZones, allowed: Piece, exact: ExactSearch | None, watch: Watch | None) -> None:
        size = len(zones.network.parameters)
        self._zones, self._allowed, self._exact, self._watch = zones, Polyhedron(size, allowed), exact, watch
        self.axes = [axis for axis in range(size) if self._varies(axis)]
        self._goal = zones.goals[0] if zones.goals else None  # a deadlock is sought where there is none
        # The transformer of `zones` changes as their search learns more, so traces are followed with one of our own.
        # It does not extrapolate for a deadlock, which needs the clock values that runs really have.
        self._dynamics = ZoneTransformer(zones.network, zones.thresholds if self._goal else None)
        self._has_kernel = not holds_containers(zones.network.model, [*zones.goals, *filter(None, (watch or ())[:2])])
        self._confirmed: tuple[Point, Example] | None = None  # the latest

    @classmethod
    def afresh(cls, model: Model, goals: Sequence[Expression], reductions: Reductions, *others: Any) -> "Settler":
        """For another process. The model is sliced already."""
        return cls(OpenZones(model, goals, replace(reductions, slicing=False)), *others)

    def _varies(self, axis: int) -> bool:
        greatest = self._allowed.maximum(unit := [*[0] * axis, 1])
        return not greatest or greatest != self._allowed.minimum(unit)

    def settle(self, task: PointTask) -> Settling:
        """Yields the effort as it is spent. Raises `Unsupported` if there is no way to an answer."""
        with suppress(Unsupported):
            return (yield from self._natively(task))
        if not (self._exact and self._zones.reductions.integers and self.axes):
            raise Unsupported("a point that only the search of all valuations can settle")
        with suppress(Unsupported):
            if task.widens:
                return (yield from self._natively(task._replace(widens=False)))
        return (yield from self._exactly(task, self._exact))

    def recorded(self, task: PointTask, left: float) -> RecordedAnswer | None:
        """All that `settle` yields and returns. None if it fails, or takes more than so much work."""
        steps, efforts = self.settle(task), []
        try:
            while left > 0:
                in_force().check(1)
                efforts.append(effort := next(steps))
                left -= effort.total
        except StopIteration as end:
            return efforts, end.value
        except Exception:  # it is raised again if that point is really needed, and at the same moment for any workers
            return None
        return None

    # With the native core

    def _natively(self, task: PointTask) -> Settling:
        # Plain LU extrapolation gives far fewer zones, and mostly suffices to rule out a deadlock. But it can make one
        # up, and then the search is repeated with thresholds that keep refusals.
        if self._goal is None:
            with suppress(_Unconfirmed):
                return (yield from self._search(task, self._thresholds[False]))
        return (yield from self._search(task, self._thresholds[True] if self._goal is None else self._zones.thresholds))

    @cached_property
    def _thresholds(self) -> list[Thresholds]:
        return [Thresholds(self._zones.network, refusals) for refusals in (False, True)]

    def _search(self, task: PointTask, thresholds: Thresholds) -> Settling:
        """It starts again with wider bounds after an overflow, and with the learnt thresholds after a false trace."""
        zones, point, axes = self._zones, task.point, self.axes if task.widens else []
        for packing in packings(len(axes)) if self._has_kernel else ():
            try:
                kernel = kernel_for(zones.network, self._watch or self._goal, thresholds, packing)
            except Unsupported:
                self._has_kernel &= bool(axes)  # the narrowest bounds may still fit
                raise
            learnt = b""
            with suppress(OverflowError):
                while True:
                    yield Effort(other=_WORK_OF_A_START + len(kernel.lowering.terms) * _WORK_OF_A_TERM)
                    start = partial(PointSearch, kernel, self._allowed, axes, point, learnt)
                    learnt = (search := start()).learnt
                    scouts = map(start, range(2, 0 if self._watch else len(zones.network.model.automata) // 2 + 1))
                    search, outcome = yield from self._finish(search, scouts, task.most_states)
                    if outcome in (PointOutcome.PROVED, PointOutcome.UNFINISHED):
                        is_wide = axes and outcome is PointOutcome.PROVED
                        proved = search.region.constraints() if is_wide else point_piece(point)
                        return PointAnswer(written(proved), False)
                    keys = [] if self._watch else search.trace(to_goal=outcome is PointOutcome.GOAL)
                    yield Effort(other=len(keys) / 2)
                    if not self._watch and (example := self.example(keys, point)):
                        return PointAnswer(written(example.part.constraints()), True, keys)
                    if learnt != search.learnt:
                        learnt = search.learnt  # extrapolation had overlooked a bound
                    elif self._watch and (outcome is not PointOutcome.STUCK or thresholds.refusals):
                        return PointAnswer(None, False)
                    else:
                        raise _Unconfirmed
        raise Unsupported("very large numbers, very many parameters, or containers")

    def _finish(
        self, search: PointSearch, scouts: Iterator[PointSearch], most: int | None
    ) -> Generator[Effort, None, tuple[PointSearch, PointOutcome]]:
        """The search that has ended. It is `UNFINISHED` if the point is proved, and widening that proof costs more than
        its whole points would.

        Most faults of a large network need only a few of its automata, but lie too deep for a search of all their
        interleavings. So `scouts`, which let more and more automata move, get a share of a long search.
        """
        work, scout = float(_WORK_OF_A_START), None
        while True:
            if most is not None and search.nodes > most:
                raise Unsupported("more states than the limit allows")
            zones = _SLICE if most is None else min(_SLICE, (most - search.nodes) // _USUAL_SUCCESSORS + 1)
            outcome, effort = _advanced(search, zones)
            yield effort
            if outcome is not PointOutcome.UNFINISHED:
                return search, outcome
            work += effort.total
            if search.is_widening:
                worth = work / (_WORK_OF_A_START + search.nodes * _WORK_OF_A_ZONE)
                if self._zones.reductions.integers and not has_more_points(search.region, int(worth)):
                    return search, outcome
            elif search.expanded >= _ZONES_BEFORE_SCOUTING and (scout := scout or next(scouts, None)):
                outcome, effort = _advanced(scout, _SCOUT_SLICE)
                yield effort
                if outcome not in (PointOutcome.UNFINISHED, PointOutcome.PROVED):
                    return scout, outcome
                scout = scout if outcome is PointOutcome.UNFINISHED else None

    # With polyhedra

    @cached_property
    def _single_zones(self) -> OpenZones:
        zones = self._zones
        reductions = replace(zones.reductions, slicing=False, integers=False, native=False)
        return OpenZones(zones.network.model, zones.goals, reductions, refusals=self._goal is None)

    def _exactly(self, task: PointTask, exact: ExactSearch) -> Settling:
        only = point_piece(task.point)
        ledger = Ledger(self._single_zones.allowed(only), one=True)
        search, is_final = exact(self._single_zones, ledger), False
        search.begin()
        while not is_final:
            before = len(search.states)
            if task.most_states is not None and before > task.most_states:
                raise Unsupported("more states than the limit allows")
            is_final = search.turn(_EXACT_SLICE, Limits(in_force().deadline))
            yield Effort(states=len(search.states) - before, exact=len(search.states) - before)
        if ledger.example:
            keys = [step_keys(step.move)[step.branches] for step in ledger.example.trace]
            yield Effort(other=len(keys) / 2)
            if example := self.example(keys, task.point):  # the trace of a merged zone may be impossible here
                return PointAnswer(written(example.part.constraints()), True, keys)
        return PointAnswer(only, bool(ledger.found))

    def example(self, keys: Sequence[int], point: Point) -> Example | None:
        """The valuations that reach the goal by these moves, if the point is one. A fault at their end is raised."""
        if self._confirmed and self._confirmed[0] == point:
            return self._confirmed[1]
        for entry, trace in self._follow(keys, point):
            for shape, ending in self._ends(entry, point):
                if (part := self._zones.in_question(shadow(shape, len(point)))) and part.holds(point):
                    self._confirmed = point, Example(part, trace, ending)
                    return self._confirmed[1]
        return None

    def _ends(self, entry: Solid, point: Point) -> Iterable[tuple[Polyhedron, Piece]]:
        """The parts of a zone that are sought, each with what a run must meet to end there."""
        dynamics, state = self._dynamics, entry.state

        def holds_point(shape: Polyhedron) -> bool:
            return shadow(shape, len(point)).holds(point)

        if not holds_point(entry.polyhedron):
            return []
        is_goal = compile_expression(self._goal or FALSE)
        if is_goal(state.environment()):
            return [(entry.polyhedron, ())]
        zone = dynamics.delay(*entry)
        for step, _, _ in dynamics.enabled(state, zone):
            is_goal(step.target.environment())
            dynamics.stay(step.target)
        stuck = stuck_parts(dynamics, state, zone, holds_point) if self._goal is None else []
        return ((part, dynamics.spelt_out(part.constraints(), state.live)) for part in stuck)

    def _follow(self, keys: Sequence[int], point: Point) -> list[tuple[Solid, list[Step]]]:
        first = self._zones.first(self._allowed)
        ends: list[tuple[Solid, list[Step]]] = [(first, [])] if first else []
        for key in keys:
            in_force().check()
            ends = [(after, [*trace, step]) for entry, trace in ends for step, after in self._steps_by(key, entry)]
            if len(ends) > 1:
                ends = [end for end in ends if shadow(end[0].polyhedron, len(point)).holds(point)][:_MOST_TWINS]
        return ends

    def _steps_by(self, key: int, entry: Solid) -> Iterator[tuple[Step, Solid]]:
        dynamics = self._dynamics
        moves = [move for move in entry.state.moves if key in step_keys(move).values()]
        for step, jump, inside in dynamics.enabled(entry.state, dynamics.delay(*entry), moves):
            if step_keys(step.move)[step.branches] == key:
                yield step, Solid(step.target, jump.map.apply(inside))


def _advanced(search: PointSearch, zones: int) -> tuple[PointOutcome, Effort]:
    expanded, nodes, comparisons = search.expanded, search.nodes, search.comparisons
    outcome = search.advance(zones)
    native = (search.expanded - expanded) * _WORK_OF_A_ZONE * search.words_of_a_bound
    return outcome, Effort(native, (search.comparisons - comparisons) * _WORK_OF_A_COMPARISON, search.nodes - nodes)
