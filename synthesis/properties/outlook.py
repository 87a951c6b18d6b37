"""What the control graph tells a search for a goal: which moves lead nowhere, and which zones are too late.

It is worked out beside the search, at about the same pace, so a search that ends soon pays little for it.
"""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache, cached_property, partial

from pta.geometry.polyhedra import Polyhedron
from pta.geometry.polyhedra.motion import Intersection
from pta.linear import Constraint, Number, Piece, constraint
from pta.model.expressions import Constant, Expression, InLocation, Operation
from pta.model.semantics import Move, State
from pta.zones.dynamics import ZoneTransformer
from synthesis.properties.control import ControlGraph, teams
from synthesis.properties.deadlines import TimeBounds, Wait
from synthesis.properties.goals import Distance

_ZONES_BEFORE = 24  # that are expanded before any of it is done
_WORK_FOR_A_ZONE = 400
# Without a deadline it seldom saves much, so it may then cost about what reading the model did.
_WORK_FOR_AN_EDGE, _MOST_WORK = 40, 3_000_000


class Outlook:
    """`known` is a condition that holds whenever the goal is first met."""

    def __init__(self, dynamics: ZoneTransformer, goal: Expression, distance: Distance, known: Expression) -> None:
        self._dynamics, self._network = dynamics, dynamics.network
        self._goal, self._distance, self._known = goal, distance, known
        self._timing = TimeBounds(self._network)
        self._graphs: list[ControlGraph] = []  # those that are complete
        self._waits: list[tuple[ControlGraph, int, dict[int, Wait]]] = []  # by clock
        self._credit: float = -_ZONES_BEFORE * _WORK_FOR_A_ZONE
        self._work: Iterator[float] | None = self._worked_out()

    @property
    def is_timed(self) -> bool:
        """Whether it can tell how late a zone is."""
        return bool(self._waits)

    def advance(self, zones: int) -> None:
        """Do about as much work as so many zones take."""
        if self._work is None:
            return
        self._credit += zones * _WORK_FOR_A_ZONE
        if self._credit > 0:
            for work in self._work:
                self._credit -= work
                if self._credit <= 0:
                    return
            self._work = None

    @cached_property
    def _mentioned(self) -> set[int]:
        return {node.automaton for node in self._goal.walk() if isinstance(node, InLocation)}

    @cached_property
    def _deadlines(self) -> list[tuple[int, Constraint]]:
        automata, goals = self._network.model.automata, {}
        for number in self._mentioned:
            before, after = [None] * number, [None] * (len(automata) - number - 1)
            places = range(len(automata[number].locations))
            goals[number] = {here for here in places if not self._distance([*before, here, *after])}
        only_locations = all(isinstance(node, Operation | Constant | InLocation) for node in self._goal.walk())
        return self._timing.deadlines(self._known, goals, only_locations and len(goals) == 1)

    def _worked_out(self) -> Iterator[float]:
        table, timed = self._network.table, bool(self._deadlines)
        left: float = _MOST_WORK if timed else _WORK_FOR_AN_EDGE * sum(len(port.edges) for port in table.ports)
        found = []
        for team in teams(table, self._mentioned):
            # A watcher's edges do not say how it moves. One automaton's dead ends have been sliced away.
            if not team[1:] and (not timed or table.model.automata[team[0]].observer):
                continue
            graph = ControlGraph(table, team, self._distance, self._timing.label if timed else lambda *_: 0)
            for work in graph.explore():
                if (left := left - work) < 0:
                    return
                yield work
            self._graphs.append(graph)
            for clock in self._timing.waiting_clocks():
                waits: dict[int, Wait] = {}
                yield from self._timing.fill_waits(graph, clock, waits)
                if any(any(now) for _, now in waits.values()):
                    found.append((graph, clock, waits))
        if found:
            self._waits = found
            self._dynamics.keep_to(cache(partial(self._faces, parametric=False)))

    def moves(self, state: State) -> Sequence[Move]:
        """Those after which the goal may still be reached."""
        moves = state.moves
        for graph in self._graphs:
            moves = [move for move in moves if not graph.is_in_vain(move)]
        return moves

    def _time_left(self, state: State) -> Iterator[list[Number]]:
        """Forms over the parameters and the clocks, each of which is at most the time that the goal still needs."""
        clocks = range(len(self._network.clocks))
        for graph, clock, waits in self._waits:
            if wait := waits.get(graph.node(state.locations)):
                later, now = wait
                yield [*later[:-1], *[0] * len(clocks), later[-1]]
                if now != later and clock in state.live:
                    yield [*now[:-1], *[-(other == clock) for other in clocks], now[-1]]

    def _faces(self, state: State, parametric: bool) -> Piece:
        """Where the goal may still be reached by its deadlines: the faces that mention parameters, or the others."""
        kept, faces = self._dynamics.kept, []
        for clock, side in self._deadlines:
            scale, room = side.coefficients[kept + clock], (*side.coefficients, side.constant)
            for form in self._time_left(state) if clock in state.live else ():
                if not parametric:  # those in a wait are not negative
                    form[:kept] = [0] * kept
                *coefficients, rest = [a + scale * b for a, b in zip(room, form, strict=True)]
                if any(coefficients[:kept]) == parametric:
                    faces.append(constraint(coefficients, rest, side.relation))
        return tuple(dict.fromkeys(faces))

    def in_time(self, state: State, zone: Polyhedron) -> Polyhedron | None:
        """A zone without the valuations for which it is too late.

        Zones do not keep these faces, which would multiply their vertices.
        """
        if not self._waits:
            return zone
        return Intersection(self._dynamics.local(self._faces(state, True), state.live)).apply(zone)

    def steps(self, state: State) -> int:
        """How many the goal needs at least."""
        return sum([graph.steps.get(graph.node(state.locations), 0) for graph in self._graphs])

    def soonest(self, state: State, zone: Polyhedron) -> Fraction | float:
        """A time before which no run from a zone reaches the goal."""
        soonest: Fraction | float = -math.inf
        kept, (clock, _) = self._dynamics.kept, self._deadlines[0]
        for form in self._time_left(state) if clock in state.live else ():
            form[kept + clock] += 1
            scale = math.lcm(*[number.denominator for number in form[:-1]])
            direction = [*form[:kept], *[form[kept + other] for other in state.live]]
            if least := zone.minimum([int(number * scale) for number in direction]):
                soonest = max(soonest, least.value / scale + form[-1])
        return soonest
