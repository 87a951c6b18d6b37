"""Proofs that no run keeps to a condition for all of its life, which is what "eventually" and leads-to ask.

The discrete state has one more bit, which says whether the run is watched. A watched run must not end, and must not go
on for ever. A lap is a step that closes a loop of an automaton, and an endless run has endlessly many. Each watched
node counts the laps of its trace, and is subsumed only by one with at least as many. So if the search ends, the laps of
every watched run have a bound.
"""

from pta.model.expressions import FALSE
from pta.native.terms import BOOL, INT, Cell, Term
from pta.zones.native.store import PARENT, NodeStore
from pta.zones.native.variables import DiscreteState
from pta.zones.watches import Watch


class LapCounter:
    def __init__(self, watch: Watch, state: DiscreteState, store: NodeStore) -> None:
        self.code, self.watch, self._state, self._store = store.code, watch, state, store
        self._word = store.add_word()
        self.laps = self.code.cell(INT)  # of the zone in the matrix: 0 if it is not watched, and else from 1 on

    def of(self, node: Term) -> Cell:
        return self._store.word(node, self._word)

    def start(self) -> None:
        self._state.is_watched.set(self.watch.trigger is None)
        self.laps.set(1)

    def enter(self) -> Term:
        """Read the state that a step has led to. False if nothing after it matters."""
        code, watched, compiler = self.code, self._state.is_watched, self._state.compiler.scope
        with code.when(~watched):
            self.laps.set(1)
            watched.set(compiler().value(self.watch.trigger or FALSE))
        with code.when(watched), code.when(~compiler().value(self.watch.stay)):
            watched.set(False)
        self.laps.set(code.select(watched, self.laps, 0))
        return watched | (self.watch.trigger is not None)

    def has_come_back(self, node: Term, earlier: Term) -> Term:
        """Whether the trace to a node has done a lap since an earlier one, whose zone the matrix includes. It can then
        do so for ever."""
        code, behind, found = self.code, self.code.local(INT, node), self.code.local(BOOL, False)
        with code.when(self.of(earlier) < self.laps), code.loop() as loop:
            code.jump(loop.done, behind.equals(0))
            found.set(behind.equals(earlier))
            code.jump(loop.done, found | (self.of(behind) < self.of(earlier)))
            behind.set(self._store.word(behind, PARENT))
        return found.get()
