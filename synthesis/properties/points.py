"""Reachability settled point by point, by the native zone core. Each answer is widened to a polyhedron.

A trace to the goal is followed again with exact polyhedra, which gives all the valuations that can take it. A proof
that there is none holds around its point. The next point is one that no answer covers yet. That may never end, and
neither may the search with polyhedra, so the two take turns.
"""

from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress

from pta.geometry.points import generic_point, integer_point
from pta.geometry.polyhedra import Polyhedron
from pta.geometry.polyhedra.motion import shadow
from pta.geometry.regions import subtract
from pta.linear import Point
from pta.model.evaluation import compile_expression
from pta.model.semantics import Step
from pta.model.usage import holds_containers
from pta.runtime.limits import Limits
from pta.zones.native.kernel import kernel_for
from pta.zones.native.moves import step_keys
from pta.zones.native.packing import packings
from pta.zones.native.search import PointOutcome, PointSearch
from pta.zones.native.variables import Unsupported
from pta.zones.polyhedral import Solid
from synthesis.properties.ledger import Example, Ledger
from synthesis.properties.zones import OpenZones

# Work is counted in states that are expanded with polyhedra, of about half a millisecond each.
_WORK_OF_A_ZONE = 1 / 250  # that the native core expands
_WORK_OF_A_POINT, _WORK_OF_A_TERM, _WORK_OF_A_COMPARISON = 6, 0.05, 0.2
_WORK_OF_AN_EDGE = 0.5  # to generate its code
# The native loop may work this many times as much as the polyhedra. The more points it has needed, the likelier it is
# that they have no end, so its share then falls. The work around it gains nothing by being native, and gets little
# unless one point is all there is.
_NATIVE_SHARE, _POINTS_AT_FULL_SHARE = 8, 8
_OTHER_SHARE = 1 / 4
_SLICE = 5000
_USUAL_SUCCESSORS = 8
_MOST_PIECES = 500
_MOST_TWINS = 16  # traces with the same keys

_Effort = tuple[float, float]  # in the native loop, and around it


class PointProver:
    def __init__(self, zones: OpenZones, ledger: Ledger) -> None:
        self._zones, self._ledger, allowed = zones, ledger, ledger.allowed
        units = [[*[0] * axis, 1] for axis in range(allowed.dimension)]
        self._axes = [
            axis
            for axis, unit in enumerate(units)
            if not allowed.maximum(unit) or allowed.maximum(unit) != allowed.minimum(unit)
        ]
        self._packings = list(packings(len(self._axes)))
        self._open = [allowed]
        self._points = 0
        self.work = 0.0
        self._owed = 0.0  # the work that the polyhedra must have done before it goes on
        self._limits = Limits()
        self._steps = self._work()

    def turn(self, work: float, limits: Limits) -> bool:
        """Catch up with the polyhedra, which have done so much work in all. True if the ledger is now final."""
        with limits.enforced() as self._limits:
            while self._open and not self._ledger.finished and self._owed < work:
                self._limits.check(min(self._ledger.all_states, limits.states or self._ledger.all_states))
                if (step := next(self._steps, None)) is None:
                    break
                native, other = step
                self.work += native + other
                share = max(_NATIVE_SHARE / max(self._points / _POINTS_AT_FULL_SHARE, 1), 1)
                self._owed += native / share + other / (_OTHER_SHARE if self._axes else 1)
        return self._ledger.finished or not (self._open or self._ledger.needs_every_trace)

    def _work(self) -> Iterator[_Effort]:
        """Settle one point after another, and yield the effort spent. It ends early if the native core cannot take the
        model."""
        yield 0, sum(len(port.edges) for port in self._zones.network.table.ports) * _WORK_OF_AN_EDGE
        if holds_containers(self._zones.network.model, self._zones.goals):
            return
        with suppress(Unsupported):
            while self._open and len(self._open) < _MOST_PIECES and self._ledger.allowed.keeps_vertices:
                if not self._ledger.wants(piece := self._open[0]):
                    del self._open[0]
                    continue
                point = integer_point(piece) if self._zones.reductions.integers else None
                point = point or generic_point(piece, self._zones.thresholds.largest_constant, self._points)
                known = next((part for part in self._ledger.found if part.holds(point)), None)
                self._points += known is None
                faces = (known or (yield from self._settle(point))).constraints()
                rests = ((part, rest) for part in self._open for rest in subtract(part, faces))
                left = list(
                    filter(None, (rest if rest is part else self._zones.in_question(rest) for part, rest in rests))
                )
                self._open = sorted(left, key=lambda part: -part.affine_dimension())
                yield 0, _WORK_OF_A_POINT + len(left) / 10

    def _settle(self, point: Point) -> Generator[_Effort, None, Polyhedron]:
        """Returns a polyhedron around the point that the ledger now knows the answer for."""
        zones, ledger, learnt = self._zones, self._ledger, b""
        while self._packings:
            kernel = kernel_for(zones.network, zones.goals[0], zones.thresholds, self._packings[0])
            yield 0, len(kernel.lowering.terms) * _WORK_OF_A_TERM
            try:
                search = PointSearch(kernel, ledger.allowed, self._axes, point, learnt)
                learnt = search.learnt
                outcome = yield from self._finish(search)
            except OverflowError:
                learnt = b""
                del self._packings[0]
                continue
            if outcome is PointOutcome.PROVED:
                ledger.cleared.append(search.region)
                return search.region
            keys = search.trace(to_goal=outcome is PointOutcome.GOAL)
            yield 0, len(keys) / 2
            if part := self._confirm(keys, point):
                return part
            if learnt == search.learnt:
                raise Unsupported("a trace or a fault that the exact semantics does not have")
            learnt = search.learnt  # extrapolation had overlooked a bound
        raise Unsupported("very large numbers, or very many parameters")

    def _finish(self, search: PointSearch) -> Generator[_Effort, None, PointOutcome]:
        while True:
            expanded, nodes, most = search.expanded, search.nodes, self._limits.states
            if most is not None and nodes > most:
                raise Unsupported("more states than the limit allows")
            comparisons = search.comparisons
            outcome = search.advance(_SLICE if most is None else min(_SLICE, (most - nodes) // _USUAL_SUCCESSORS + 1))
            self._ledger.native_states += search.nodes - nodes
            yield (
                (search.expanded - expanded) * _WORK_OF_A_ZONE,
                (search.comparisons - comparisons) * _WORK_OF_A_COMPARISON,
            )
            if outcome is not PointOutcome.UNFINISHED:
                return outcome

    def _confirm(self, keys: Sequence[int], point: Point) -> Polyhedron | None:
        """The valuations that reach the goal by these moves, if the point is one. A fault at their end is raised."""
        zones, ledger = self._zones, self._ledger
        is_goal = compile_expression(zones.goals[0])
        for entry, trace in self._follow(keys, point):
            part = zones.in_question(shadow(entry.polyhedron, len(point)))
            if part is None or not part.holds(point):
                continue
            if is_goal(entry.state.environment()):
                if ledger.leads(part):
                    ledger.example = Example(part, trace)
                return part
            for step, _ in zones.successors(entry.state, Solid(entry.state, zones.dynamics.delay(*entry))):
                is_goal(step.target.environment())
                zones.dynamics.stay(step.target)
        return None

    def _follow(self, keys: Sequence[int], point: Point) -> list[tuple[Solid, list[Step]]]:
        first = self._zones.first(self._ledger.allowed)
        ends: list[tuple[Solid, list[Step]]] = [(first, [])] if first else []
        for key in keys:
            self._limits.check()
            ends = [(after, [*trace, step]) for entry, trace in ends for step, after in self._steps_by(key, entry)]
            if len(ends) > 1:
                ends = [end for end in ends if shadow(end[0].polyhedron, len(point)).holds(point)][:_MOST_TWINS]
        return ends

    def _steps_by(self, key: int, entry: Solid) -> Iterator[tuple[Step, Solid]]:
        dynamics = self._zones.dynamics
        moves = [move for move in entry.state.moves if key in step_keys(move).values()]
        for step, jump, inside in dynamics.enabled(entry.state, dynamics.delay(*entry), moves):
            if step_keys(step.move)[step.branches] == key:
                yield step, Solid(step.target, jump.map.apply(inside))
