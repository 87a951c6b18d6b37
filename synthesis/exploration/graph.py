"""The exploration loop: a zone graph, built breadth first, that can be wound back to where its scope forked.

Two zones of one state are called *twins* if they are equal at the reference point, but not on the whole scope. A cyclic
model can produce twins without end. `Stage` lists the ever stronger means by which an exploration is made to end.
"""

from collections.abc import Hashable
from enum import IntEnum
from functools import cache
from typing import Any, NamedTuple

from pta.model.semantics import State, Step
from pta.runtime.limits import Limits
from pta.zones.domain import Domain, Zone

# An exploration that keeps growing starts again in the next stage once it has this many states...
PLAIN_STATES = 300
EXACT_STATES = 3_000
CLASS_STATES = 20_000  # where the whole class is wanted, which shrinking makes much harder to find
# ...and this many for each discrete state, so that a model is not shrunk merely for being large.
ZONES_PER_STATE = 25
_STATES_BETWEEN_REVIEWS = 64  # of whether the graph keeps growing
LISTED_NODES = 2 * EXACT_STATES  # no smaller than the graphs that a shrunk tile is compared with
_MOST_TWINS = 6  # once a zone has this many twins, the scope may shrink to merge it with one


class Stage(IntEnum):
    PLAIN = 0
    EXTRAPOLATING = 1  # zones are extrapolated where that is sound on the whole scope, so the tile stays exact
    SHRINKING = 2  # the scope shrinks to allow extrapolation, and to make twins equal


class GraphPosition(NamedTuple):
    graph: "ZoneGraph"
    expanded: int
    size: int
    shrunk: bool


@cache
def _unlisted(count: int) -> Any:
    """What stands for so many arcs."""
    return range(count)


class ZoneGraph:
    """Node 0 is the initial one. A step leaves a node at most once, so the graph is a deterministic automaton.

    Transitions take most of a large graph's memory, and a tile needs only their number. So a graph that is `counting`
    lists them only for its first nodes.
    """

    def __init__(
        self, domain: Domain, stage: Stage = Stage.PLAIN, shrunk: bool = False, counting: bool = False
    ) -> None:
        self.domain, self.stage, self.shrunk, self.counting = domain, stage, shrunk, counting
        self.states: list[State] = []
        self.zones: list[Zone] = []
        self.parents: list[tuple[int, Step] | None] = []  # along a shortest trace
        self.arcs: list[list[tuple[Step, int]]] = []  # of the nodes expanded so far
        self.work = 0  # the number of expansions, including those that were wound back
        self._settled = 0  # the size before the current expansion
        self._forcing = False
        self._lessons = 0
        self._nodes: dict[State, dict[Zone, int]] = {}
        self._twins: dict[State, dict[Hashable, list[Zone]]] = {}  # the zones of a state, by their fingerprints

    @property
    def transitions(self) -> int:
        return sum(map(len, self.arcs))

    @property
    def lists_all_arcs(self) -> bool:
        return not self.counting or len(self.arcs) <= LISTED_NODES

    def trace_to(self, node: int) -> list[Step]:
        steps = []
        while parent := self.parents[node]:
            node, step = parent
            steps.append(step)
        return steps[::-1]

    def copy(self) -> "ZoneGraph":
        """A finished graph as it is now, safe from being wound back."""
        copy = ZoneGraph(self.domain, self.stage, self.shrunk, self.counting)
        copy.states, copy.zones, copy.parents, copy.arcs = self.states[:], self.zones[:], self.parents[:], self.arcs[:]
        return copy

    def restarted(self, stage: Stage) -> "ZoneGraph":
        """An empty graph of the same kind."""
        return ZoneGraph(self.domain, stage, self.shrunk, self.counting)

    def position(self) -> GraphPosition:
        return GraphPosition(self, len(self.arcs), self._settled, self.shrunk or self._forcing)

    def rewind(self, position: GraphPosition) -> None:
        for state in self.states[position.size :]:
            self._nodes[state].popitem()
            if not self._nodes[state]:
                del self._nodes[state]
        del self.states[position.size :], self.zones[position.size :], self.parents[position.size :]
        del self.arcs[position.expanded :]
        self._settled, self.shrunk = position.size, position.shrunk
        self._twins.clear()  # they were found at another reference point

    def grow(self, limits: Limits) -> Stage | None:
        """Expand every node, and return None. If the graph must be built again, return the stage in which to do so."""
        with limits.enforced() as enforced:
            return self._grow(enforced)

    def _grow(self, limits: Limits) -> Stage | None:
        domain, states, zones, arcs = self.domain, self.states, self.zones, self.arcs
        domain.scope.position = self.position
        if not states:
            self._lessons = domain.scope.lessons
        if not states and (zone := domain.initial()) is not None:
            self.place(domain.network.initial, zone, None)
        while (node := len(arcs)) < len(states) or self.admit():
            state, self._settled = states[node], len(states)
            limits.check(len(states))
            # The graph is stale if a new clock bound was learnt since it was begun, here or in the area of another
            # fork.
            if self.stage and self.learn(state) != self._lessons:
                return self.stage
            if not node % _STATES_BETWEEN_REVIEWS and self._keeps_growing():
                return Stage(self.stage + 1)
            self.work += 1
            successors = domain.successors(state, zones[node])
            if self.counting and node >= LISTED_NODES:
                self._count(node, successors)
                continue
            leaving = []
            for step, zone in successors:
                leaving.append((step, self.place(step.target, zone, (node, step))))
            arcs.append(leaving)
        self._settled = len(states)
        return None

    def _count(self, node: int, successors: list[tuple[Step, Zone]]) -> None:
        """Place a node's successors, and keep none of the steps to them."""
        parent: Any = (node, None)
        for step, zone in successors:
            self.place(step.target, zone, parent)
        self.arcs.append(_unlisted(len(successors)))
        self.domain.release(self.states[node])

    def learn(self, state: State) -> int:
        """Record a state's clock bounds for extrapolation, and return how many new bounds have been learnt in all.

        A graph that was begun when that number was lower may have been extrapolated unsoundly.
        """
        self.domain.scope.lessons += self.domain.learn(state)
        return self.domain.scope.lessons

    def admit(self) -> bool:
        """Add one more node, if any was held back. This is how a search chooses its own order."""
        return False

    def place(self, state: State, zone: Zone, parent: tuple[int, Step] | None) -> int:
        """The node of a state and a zone, which is added if it is new."""
        if self.stage:
            area, self._forcing = self.domain.scope.area, self.stage is Stage.SHRINKING
            zone = self.domain.extrapolate(state, zone, self._forcing)
            known = self._find(state, zone) if state in self._nodes else None
            self.shrunk |= self.domain.scope.area is not area
            self._forcing = False
        else:
            known = self._find(state, zone) if state in self._nodes else None
        if known is not None:
            return known
        self._nodes.setdefault(state, {})[zone] = len(self.states)
        self.states.append(state)
        self.zones.append(zone)
        self.parents.append(parent)
        return len(self.states) - 1

    def _find(self, state: State, zone: Zone) -> int | None:
        """The node with an equal zone. If there is none, the zone is noted as one that is about to get a node."""
        nodes = self._nodes[state]
        if (node := nodes.get(zone)) is not None:
            return node
        domain, groups = self.domain, self._twins.get(state)
        if groups is None:
            groups = self._twins[state] = {}
            for known in nodes:
                groups.setdefault(domain.fingerprint(known), []).append(known)
        twins = groups.setdefault(domain.fingerprint(zone), [])
        if twins:
            # Comparing with all the twins would take quadratic time, and a missed match only costs one more state.
            some = twins if len(twins) <= 2 * _MOST_TWINS else twins[:_MOST_TWINS] + twins[-_MOST_TWINS:]
            for twin in some:
                if domain.equal(twin, zone):
                    return nodes.get(twin)
            for twin in some if self._forcing and len(twins) >= _MOST_TWINS else ():
                if domain.equalise(twin, zone):
                    return nodes.get(twin)
        twins.append(zone)
        return None

    def _keeps_growing(self) -> bool:
        if self.stage is Stage.SHRINKING:
            return False
        budget = max(EXACT_STATES if self.stage else PLAIN_STATES, ZONES_PER_STATE * len(self._nodes))
        if self.stage and self.domain.scope.most_holes is None:
            budget = max(budget, CLASS_STATES)
        if len(self.states) <= budget:
            return False
        # An exploration whose traces never revisit a discrete state is acyclic, and will end by itself.
        return any(map(self._revisits, range(len(self.states) - 1, len(self.arcs) - 1, -1)[:8]))

    def _revisits(self, node: int) -> bool:
        visited = []
        while parent := self.parents[node]:
            visited.append(self.states[node])
            node = parent[0]
        return len(set(visited)) < len(visited)
