"""The valuations for which a run can get stuck.

A deadlock is a state from which no step is possible, now or after any delay. In a dead end, time is bounded too.
"""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from pta.geometry.polyhedra import Polyhedron
from pta.geometry.polyhedra.motion import shadow
from pta.linear import Piece
from pta.model.semantics import State
from pta.zones.polyhedral import Solid
from synthesis.backward.zeno import can_idle
from synthesis.properties.candidates import Parent
from synthesis.properties.ledger import Example, Ledger
from synthesis.properties.search import Search
from synthesis.properties.stuck import stuck_parts
from synthesis.properties.zones import OpenZones


class Deadlocks(Search):
    has_native_twin = True

    def counts(self, state: State) -> bool:
        """Whether being stuck in this state is what is sought."""
        return True

    def admit(self) -> bool:
        if not super().admit():
            return False
        state, zone = self.zones[-1]
        for stuck in self._stuck_parts(state, zone) if self.counts(state) else ():
            if self.ledger.leads(part := shadow(stuck, self.ledger.allowed.dimension)):
                ending = self.domain.dynamics.spelt_out(stuck.constraints(), state.live)
                self.ledger.example = Example(part, self.trace_to(len(self.states) - 1), ending)
            if self.ledger.finished:
                break
        return True

    def _stuck_parts(self, state: State, zone: Polyhedron) -> Iterable[Polyhedron]:
        return stuck_parts(self.domain.dynamics, state, zone, self.ledger.wants)


class SeemsStuck(Exception):
    """A zone that may hold more than runs reach has a part that is stuck."""


class SeemingDeadlocks(Deadlocks):
    """For zones that do not keep refusals. If it ends without raising `SeemsStuck`, there is no deadlock."""

    def _stuck_parts(self, state: State, zone: Polyhedron) -> Iterable[Polyhedron]:
        if any(super()._stuck_parts(state, zone)):
            raise SeemsStuck
        return []


class DeadEnds(Deadlocks):
    """Those in a state that `owes`. Runs are followed only through states that are `watched`."""

    has_native_twin = False

    def __init__(
        self,
        zones: OpenZones,
        ledger: Ledger,
        scout: bool,
        merging: bool,
        owes: Callable[[State], bool],
        watched: Callable[[State], bool],
    ) -> None:
        super().__init__(zones, ledger, scout, merging)
        self._owes, self._watched = owes, watched

    def counts(self, state: State) -> bool:
        return not can_idle(state) and self._owes(state)

    def place(self, state: State, zone: Any, parent: Parent) -> int:
        return super().place(state, zone, parent) if state in self.known or self._watched(state) else -1


class PossibleDeadEnds(DeadEnds):
    """Gives each discrete state all the clock values that its invariant allows, and so visits it only once.

    What it finds may be unreachable. If it finds nothing, there is nothing.
    """

    def place(self, state: State, zone: Any, parent: Parent) -> int:
        return -1 if state in self.known else super().place(state, zone, parent)

    def delayed(self, entry: Solid, parent: Parent) -> Polyhedron:
        return Polyhedron(entry.polyhedron.dimension, (*self._box, *self.domain.dynamics.stay(entry.state).invariant))

    @cached_property
    def _box(self) -> Piece:
        return self.ledger.allowed.constraints() if self.ledger.allowed.keeps_vertices else ()
