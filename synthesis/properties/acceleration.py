"""Reachability that notices when a loop makes a clock as large as one likes.

If a clock is compared with an unbounded parameter, as the level of `sup` is, extrapolation never applies, and each turn
of such a loop would give a new zone. Where only lower bounds lie ahead of the clock, a larger value can do all that a
smaller one can. So if one turn gives back the whole zone with that clock further on, every later turn does too.
"""

from collections import Counter
from functools import cached_property

from pta.geometry.polyhedra import Polyhedron
from pta.geometry.polyhedra.motion import Drift
from pta.model.semantics import State, Step
from pta.zones.polyhedral import Solid
from synthesis.properties.candidates import Parent
from synthesis.properties.reachability import Reachability

_MOST_TURNS = 64  # earlier visits of a state that a zone is compared with


def _holds_shifted(later: Polyhedron, earlier: Polyhedron, axis: int) -> bool:
    """Whether `later` includes `earlier`, also once that is moved some way up an axis."""
    if not later.includes(earlier):
        return False
    ceilings = (side for face in later.constraints() for side in face.inequalities() if side.coefficients[axis] < 0)
    room = [(least := earlier.minimum(side.coefficients)) and least.value + side.constant for side in ceilings]
    return bool(room) and all(room)


class AcceleratedReachability(Reachability):
    @cached_property
    def _visits(self) -> Counter[State]:
        return Counter()

    def delayed(self, entry: Solid, parent: Parent) -> Polyhedron:
        zone, state = super().delayed(entry, parent), entry.state
        if state not in self._looping or not self._merging:  # a search for a run must take every turn
            return zone
        self._visits[state] += 1
        if self._visits[state].bit_count() > 1:
            return zone
        dynamics = self.domain.dynamics
        for index, ahead in enumerate(self.domain.thresholds.ahead(state)):
            if ahead.upper == () and (start := self._growing(state, zone, parent, index)):
                up = dynamics.axis(index, len(state.live))
                if (endless := Drift([up], dynamics.stay(state).invariant).apply(start)).includes(zone):
                    return endless
                self._drop_within(self.enqueue(state, endless, parent))
        return zone

    def _growing(self, state: State, zone: Polyhedron, parent: Parent, index: int) -> Polyhedron | None:
        """An earlier zone of the trace, from which a loop leads back with one of the live clocks further on."""
        loop: list[Step] = []
        turns, axis = 0, self.domain.dynamics.kept + index
        while parent and turns < _MOST_TURNS and state.live[index] not in dict(parent[1].resets):
            node, step = parent
            loop.append(step)
            if self.states[node] is state:
                turns, start = turns + 1, self.zones[node].polyhedron
                # Zones on the way may have been merged, so the loop is taken once more from there.
                if _holds_shifted(zone, start, axis) and (again := self._after(start, loop[::-1])):
                    return start if _holds_shifted(again, start, axis) else None
            parent = self.parents[node]
        return None

    def _after(self, zone: Polyhedron, steps: list[Step]) -> Polyhedron | None:
        dynamics = self.domain.dynamics
        for step in steps:
            ways = dynamics.enabled(step.move.source, zone, [step.move])
            entry = next((jump.map.apply(inside) for taken, jump, inside in ways if taken is step), None)
            if entry is None:
                return None
            zone = dynamics.delay(step.target, entry)
        return zone
