"""Runs that keep moving for ever while they are watched.

Cycles of zones show them. Whether time diverges on a cycle is mostly plain from its guards and resets; where it is not,
a backward analysis tells.
"""

import math
from collections.abc import Callable, Iterator
from functools import cached_property, partial

from pta.components import components
from pta.geometry.polyhedra import Polyhedron, polyhedron
from pta.geometry.regions import as_region, merge, subtract_all
from pta.model import Model
from pta.model.expressions import FALSE
from pta.model.operations import operation
from pta.model.semantics import Network, State, Step
from pta.runtime.console import Progress, no_progress
from pta.runtime.limits import Limits
from pta.zones.matrices import fits_matrices
from synthesis.backward.arena import Arena, NodeSets
from synthesis.backward.timelocks import endless, traps
from synthesis.backward.until import OpenUntil
from synthesis.properties.cycles import Cycles
from synthesis.properties.ledger import Ledger
from synthesis.properties.products.courses import Course, CourseProduct
from synthesis.properties.products.watcher import Phase
from synthesis.properties.reachability import Reachability
from synthesis.properties.search import Filling
from synthesis.properties.timelocks import TimelockQuestion
from synthesis.properties.zones import OpenZones

_STATES_FOR_ENDS, _STATES_FOR_CYCLES = 2_000, 200  # in turn, until it is known where cycles can lie
_MOST_SWEPT_STATES = 50_000


def is_watched(state: State) -> bool:
    return state.locations[-1] == Phase.DURING


class DivergenceQuestion(TimelockQuestion):
    """Where a watched run can keep moving while time diverges or, with `trapped`, in a timelock."""

    def __init__(self, model: Model, course: Course, trapped: bool) -> None:
        super().__init__(model)
        self._impossible, self._trapped = False, trapped
        self._course = course._replace(goal=FALSE, endless=None)

    @cached_property
    def _until(self) -> OpenUntil:
        watched = self._course._replace(endless="divergent").watching(self._model)
        unfold = partial(CourseProduct, self._course, watched.kept, len(self._model.clocks))
        open_still = operation("not", [watched.phase(Phase.LEFT)])
        return OpenUntil(watched.model, open_still, FALSE, not fits_matrices(Network(watched.model)), unfold)

    def _keeps_owing(self, step: Step) -> bool:
        return is_watched(step.move.source)

    def _ends(self, arena: Arena) -> Iterator[tuple[NodeSets, str]]:
        yield endless(arena, self._keeps_owing), "from its end, steps can go on like this for ever, and time diverges"
        if self._trapped:
            yield from ((found, self._reason(trapped=True)) for found in traps(arena, {}, self._keeps_owing))


class Lasting:
    """Fills a ledger with the runs that are found, and with those that loop while they are watched.

    The first are a matter of reachability, which may drop and merge zones. It also shows which discrete states lie on
    a loop at all; only there do cycles need zones to be kept apart. With `divergence`, Zeno loops do not count.
    """

    def __init__(
        self, ledger: Ledger, zones: OpenZones, merging: bool, divergence: Callable[[], DivergenceQuestion] | None
    ) -> None:
        self.ledger, self._divergence = ledger, divergence
        self._looping: set[State] | None = None
        self._suspects: list[Polyhedron] = []  # the valuations with a loop that may be Zeno
        self._ends = Filling(ledger, Reachability, zones, merging)
        kind = partial(Cycles, recurrent=self._may_recur, suspects=self._suspects if divergence else None)
        self._start_cycles = partial(Filling, ledger, kind, zones, merging)
        self._cycles = self._start_cycles()
        self._done = False

    def _may_recur(self, state: State) -> bool:
        return is_watched(state) if self._looping is None else state in self._looping

    def advance(self, limits: Limits, states: float = math.inf, progress: Progress = no_progress) -> bool:
        ledger, enough = self.ledger, self.ledger.states + states
        while not (self._done or ledger.finished) and ledger.states < enough:
            if self._looping is None and self._ends.advance(limits, min(states, _STATES_FOR_ENDS), progress):
                self._find_loops()
            elif self._cycles.advance(limits, _STATES_FOR_CYCLES, progress) and self._ends.ended:
                self._settle_suspects(limits)
                self._done = True
        return self._done or ledger.finished

    def _find_loops(self) -> None:
        onward: dict[State, set[State]] = {}
        assert self._ends.ended
        for step in (step for arcs in self._ends.ended.arcs for step, _ in arcs if is_watched(step.move.source)):
            onward.setdefault(step.move.source, set()).add(step.target)
        groups = components(list(onward), lambda state: onward.get(state, ()))
        self._looping = {s for group in groups for s in group if group[1:] or s in onward.get(s, ())}
        self._done = not self._looping
        if self._looping and not self._cycles.ended:
            self._cycles = self._start_cycles()

    def _settle_suspects(self, limits: Limits) -> None:
        ledger = self.ledger
        if not self._divergence or not self._suspects or ledger.finished:
            return
        question, known = self._divergence(), as_region(ledger.found)
        bounded = Limits(limits.deadline, limits.states or _MOST_SWEPT_STATES)
        for suspect in merge(self._suspects):
            for rest in subtract_all(ledger.allowed.intersection(suspect), known):
                found, unsettled = question.search(rest.description(), bounded)
                for piece in found:
                    ledger.add(polyhedron(rest.dimension, piece))
                ledger.unsettled += [polyhedron(rest.dimension, piece) for piece in unsettled]
