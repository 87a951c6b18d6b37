"""A zone graph that holds all the clock values that can be reached before an until formula is decided.

Traces do not matter here, so a zone that another subsumes is dropped. That keeps the graph far smaller than a tile's.
"""

from pta.model.semantics import State, Step
from pta.runtime.limits import NO_LIMITS
from pta.zones.choice import choose_sets
from pta.zones.domain import Domain, Zone
from pta.zones.sets import Focus, Set
from synthesis.backward.until import OpenUntil, Status
from synthesis.exploration.graph import ZONES_PER_STATE, GraphPosition, Stage, ZoneGraph

MET, BROKEN = -Status.MET, -Status.BROKEN  # these stand for the target of a step that decides the formula
_FEW_STATES = 300


class Cover(ZoneGraph):
    def __init__(self, until: OpenUntil, domain: Domain, stage: Stage = Stage.PLAIN) -> None:
        self.until = until
        self._clear(domain, stage)

    def _clear(self, domain: Domain, stage: Stage) -> None:
        super().__init__(domain, stage)
        self._sets = choose_sets(domain, None, NO_LIMITS, Focus.POINT if stage is Stage.SHRINKING else Focus.SCOPE)
        self._first: dict[State, int] = {}
        self._largest: dict[State, dict[Set, int]] = {}  # the nodes that no other includes
        self._replaced: dict[int, int] = {}

    def restarted(self, stage: Stage) -> "Cover":
        return Cover(self.until, self.domain, stage)

    def rewind(self, position: GraphPosition) -> None:
        """Start again from nothing. Zones are enlarged in place, so an earlier position cannot be restored."""
        self._clear(self.domain, self.stage)

    def place(self, state: State, zone: Zone, parent: tuple[int, Step] | None) -> int:
        if parent and (status := self.until.status(state, parent[1].move.action)):
            return -status
        self._first.setdefault(state, len(self.states))
        return super().place(state, zone, parent)

    def largest(self, node: int) -> int:
        """The node that subsumes this one, and that no other subsumes."""
        while node in self._replaced:
            node = self._replaced[node]
        return node

    def _find(self, state: State, zone: Zone) -> int | None:
        sets, first = self._sets, self._first[state]
        if state not in self._largest:
            self._largest[state] = {sets.whole(state, self.zones[first]): first}
        part, largest = sets.whole(state, zone), self._largest[state]
        if outer := sets.covering(part, list(largest)):
            return largest[outer]
        if not sets.can_decide and (equal := super()._find(state, zone)) is not None:
            return equal
        smaller = [largest.pop(other) for other in list(largest) if sets.includes(part, other)]
        waiting = next((node for node in smaller if node > len(self.arcs)), None)
        largest[part] = node = len(self.states) if waiting is None else waiting
        self._replaced.update((other, node) for other in smaller if other != node)
        if waiting is not None:
            self.zones[waiting] = zone
        return waiting

    def _keeps_growing(self) -> bool:
        budget = max(_FEW_STATES, ZONES_PER_STATE * len(self._first)) * (1 + self.stage)
        return self.stage is not Stage.SHRINKING and len(self.states) > budget
