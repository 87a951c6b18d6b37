"""Exploring a whole area of valuations, one class of traces after another, sharing their common beginnings."""

from collections.abc import Callable, Iterator

from pta.errors import InputError
from pta.geometry.points import rational_point
from pta.geometry.polyhedra import Polyhedron, polyhedron
from pta.linear import Piece, Point, point_piece
from pta.model import Model
from pta.model.semantics import Network
from pta.runtime.limits import NO_LIMITS, Limits, no_garbage_collection
from pta.zones.choice import choose_domain
from pta.zones.scope import Area, Fork, Scope
from synthesis.exploration.graph import GraphPosition, Stage, ZoneGraph

Pick = Callable[[Polyhedron], Point | None]
_SMALL_MODEL = 8  # clocks times automata


class Sweep:
    """Iterating over a sweep gives complete zone graphs, one for each part of the area.

    Each graph is right for all of `scope.area` at the moment when it is given, and is reused once the iteration goes
    on. The parts are disjoint. While the caller holds a graph, it may shrink the scope further with `scope.decide`.
    What that cuts off comes later, with the same graph. Parts in which `pick` finds no point go to `skipped`.
    """

    def __init__(
        self,
        network: Network,
        area: Area,
        point: Point,
        limits: Limits = NO_LIMITS,
        pick: Pick = rational_point,
        stage: Stage = Stage.PLAIN,
        counting: bool = False,
    ) -> None:
        self.scope, self.limits, self._pick = Scope(area, point), limits, pick
        self.domain = choose_domain(network, self.scope)
        self.skipped: list[tuple[Area, bool]] = []  # each with whether one of its faces comes from shrinking
        self.work = 0  # expansions so far: a measure of effort that is the same on every machine
        self.graph = ZoneGraph(self.domain, stage, counting=counting)

    @no_garbage_collection()
    def explore(self) -> ZoneGraph:
        """Finish the graph of the reference point."""
        while True:
            graph, before = self.graph, self.graph.work
            self.scope.convex = graph.stage > Stage.PLAIN and self.scope.most_holes is not None
            stage = graph.grow(self.limits)
            self.work += graph.work - before
            if stage is None:
                return graph
            self.graph = graph.restarted(stage)
            self.scope.position = self.graph.position
            for state in graph.states[: len(graph.arcs)]:
                graph.learn(state)
            if self.scope.most_holes is not None:
                self.scope.make_convex()  # more zones are equal on a smaller polyhedron

    def advance(self) -> bool:
        """Move to the latest fork that has a point. False if there is none."""
        while self.scope.forks:
            fork = self.scope.forks.pop()
            area = fork.area()
            if area.polyhedron.is_empty():
                continue
            if (point := area.find(self._pick)) is None:
                self.skipped.append((area, fork.position.shrunk))
                continue
            position: GraphPosition = fork.position
            self.scope.resume(area, point, fork.remembered)
            self.graph = position.graph
            self.graph.rewind(position)
            return True
        return False

    def postpone(self, area: Area, shrunk: bool) -> None:
        """Add an area, to be explored before those that are pending."""
        graph = ZoneGraph(self.domain, Stage.SHRINKING if shrunk else Stage.PLAIN, counting=self.graph.counting)
        self.scope.forks.append(Fork(area, (), True, 0, GraphPosition(graph, 0, 0, shrunk)))

    def pending(self) -> list[tuple[Area, bool]]:
        """The areas still to come, the next first."""
        areas = ((fork.area(), fork.position.shrunk) for fork in reversed(self.scope.forks))
        return [(area, shrunk) for area, shrunk in areas if not area.polyhedron.is_empty()]

    def __iter__(self) -> Iterator[ZoneGraph]:
        yield self.explore()
        while self.advance():
            yield self.explore()


def work_of_a_state(model: Model) -> float:
    """Beside that in a small model. A zone has a row for each clock, and each automaton offers moves."""
    return max(1.0, len(model.clocks) * len(model.automata) / _SMALL_MODEL)


def sweep_piece(network: Network, piece: Piece, point: Point, limits: Limits = NO_LIMITS) -> Sweep:
    return Sweep(network, Area(polyhedron(len(point), piece)), point, limits)


def graph_at(network: Network, point: Point, limits: Limits = NO_LIMITS) -> ZoneGraph:
    """The zone graph of one valuation. Its traces are those of every point in the same tile."""
    return sweep_piece(network, point_piece(point), point, limits).explore()


def admissible(network: Network) -> Polyhedron:
    """The valuations for which the model has an initial state."""
    dimension = len(network.parameters)
    conditions = choose_domain(network, Scope(Area(Polyhedron(dimension)), (0,) * dimension)).admissible()
    if conditions is None or (found := polyhedron(dimension, conditions)).is_empty():
        raise InputError(
            "the model has no initial state: nothing satisfies its initial constraint and its first invariants",
            network.model.initial_place,
        )
    return found
