"""The valuations for which some infinite run passes through each goal again and again.

Inclusion and merging would close cycles that no run follows, so zones are shared only when they are equal. A zone is
still dropped if it lies in one whose whole future is known, since that one has all its cycles.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

from pta.components import components
from pta.geometry.polyhedra import Polyhedron
from pta.geometry.polyhedra.motion import shadow
from pta.model.evaluation import compile_expression
from pta.model.expressions import TRUE
from pta.model.semantics import State, Step
from pta.runtime.limits import LimitReached, Limits
from pta.zones.matrices import fits_matrices
from synthesis.backward.zeno import room_to_wait, takes_time
from synthesis.properties.candidates import Candidate, Parent
from synthesis.properties.ledger import Example, Ledger
from synthesis.properties.search import Search
from synthesis.properties.zones import OpenZones

_MOST_TURNS = 20  # of a loop, taken backwards to see that it can go on for ever
_REVIEW_SHARE = 5  # components are sought each time that the open part of the graph has grown by a fifth


class Cycles(Search):
    """With `recurrent`, the cycles that are sought lie wholly in such states, and the others are searched as usual.

    With `suspects`, a loop counts only where time can plainly diverge on it. Its other valuations are noted there.
    """

    turns_for_each_of_the_scout = 1

    def __init__(
        self,
        zones: OpenZones,
        ledger: Ledger,
        scout: bool = False,
        merging: bool = False,
        recurrent: Callable[[State], bool] | None = None,
        suspects: list[Polyhedron] | None = None,
    ) -> None:
        super().__init__(zones, ledger, scout, merging)
        self._recurrent, self._suspects = recurrent or (lambda _: True), suspects
        self._tests = [compile_expression(goal) for goal in ((TRUE,) if recurrent else zones.goals)]
        self._met: dict[State, frozenset[int]] = {}
        self._targets: list[Candidate] = []  # what the numbers in arcs stand for
        self._closed: set[int | None] = set()  # the nodes whose whole future has been expanded and reviewed
        self._review_at = 0

    @cached_property
    def _plain(self) -> bool:
        return fits_matrices(self.domain.network)

    def _goals_in(self, state: State) -> frozenset[int]:
        if state not in self._met:
            self._met[state] = frozenset(i for i, test in enumerate(self._tests) if test(state.environment()))
        return self._met[state]

    def _meets_all(self, states: Sequence[State]) -> bool:
        return len(frozenset().union(*map(self._goals_in, states))) == len(self._tests)

    def turn(self, nodes: int, limits: Limits) -> bool:
        try:
            done = super().turn(nodes, limits)
        except LimitReached:
            self._review()
            raise
        if done or len(self.arcs) > self._review_at:
            self._review()
            self._review_at = len(self.arcs) + (len(self.arcs) - len(self._closed)) // _REVIEW_SHARE
        return done or self.ledger.finished

    def rank(self, candidate: Candidate, scout: bool) -> tuple[Any, ...]:
        _, *rest = super().rank(candidate, False)
        return (-candidate.depth if scout else candidate.depth, *rest)

    def place(self, state: State, zone: Any, parent: Parent) -> int:
        if not self._recurrent(state):
            return super().place(state, zone, parent) if state.moves else -1
        whole, known = self.delayed(zone, parent), self.known.get(state)
        if parent and known:
            self._close_loop(parent, whole, {each.node for each in known.maybe_within(whole) if each.node is not None})
        self._targets.append((known and known.equal_to(whole)) or self.enqueue(state, whole, parent))
        return len(self._targets) - 1

    def _close_loop(self, parent: tuple[int, Step], zone: Polyhedron, suspects: set[int]) -> None:
        """A trace that comes back to a state with at least the same zone can be repeated.

        Only the `suspects` among the state's nodes can have a zone that lies in the new one.
        """
        link: Parent = parent
        met: set[int] = set()
        length, earliest = 0, min(suspects, default=len(self.states))
        while link and (node := link[0]) >= earliest and self._recurrent(self.states[node]):
            met |= self._goals_in(self.states[node])
            length += 1
            if node in suspects and len(met) == len(self._tests) and zone.includes(self.zones[node].polyhedron):
                if self.ledger.wants(self.zones[node].polyhedron):
                    self._note(node, self.trace_through(parent)[-length:])
                return
            link = self.parents[node]

    def _note(self, node: int, loop: list[Step]) -> None:
        parts = [whole := self._valuations(node)]
        if self._suspects is not None and not takes_time(loop, whole.truth):
            parts = [whole.where(*needs) for needs in dict.fromkeys(room_to_wait(loop))]
            if not any(other.includes(whole) for other in (*parts, *self._suspects)):
                self._suspects.append(whole)
        for part in parts:
            self._add(part, node, loop)

    def _add(self, part: Polyhedron, node: int, loop: list[Step]) -> None:
        if not self.ledger.add(part):
            return
        if not self._plain and not self._repeats(self.zones[node].polyhedron, loop):
            self.ledger.doubts.append(part)
        elif self.ledger.example is None:
            self.ledger.example = Example(part, self.trace_to(node) + loop, loop=len(loop))

    def _repeats(self, zone: Polyhedron, loop: list[Step]) -> bool:
        """Whether each valuation of a zone surely has clock values from which a loop can be taken for ever.

        With plain clocks it has. Elsewhere a cycle of zones shows only that runs can be as long as one likes.
        """
        dynamics, count = self.domain.dynamics, self.ledger.allowed.dimension
        valuations = shadow(zone, count)
        anywhere = Polyhedron(zone.dimension, valuations.constraints())  # as a run may leave a widened zone
        for lasting in (zone, anywhere):
            for _ in range(_MOST_TURNS):
                before: Polyhedron | None = lasting
                for step in reversed(loop):
                    before = before and dynamics.before(step, before)
                if before is None or not shadow(lasting.intersection(zone), count).includes(valuations):
                    break
                if before.includes(lasting):
                    return True
                lasting = lasting.intersection(before)
        return False

    def _valuations(self, node: int) -> Polyhedron:
        return shadow(self.zones[node].polyhedron, self.ledger.allowed.dimension)

    def needed(self, candidate: Candidate) -> bool:
        if not self._recurrent(candidate.state):
            return super().needed(candidate)
        others = self.known[candidate.state].maybe_around(candidate.zone) if self.reductions.inclusion else ()
        covered = any(other.node in self._closed and other.zone.includes(candidate.zone) for other in others)
        return not (covered or self.settled(candidate))

    def _onward(self, node: int) -> Iterator[tuple[Step, int]]:
        for step, number in self.arcs[node]:
            target = self._targets[number].node if number >= 0 else None
            if target is not None and target < len(self.arcs) and target not in self._closed:
                yield step, target

    def _review(self) -> None:
        roots = [node for node in range(len(self.arcs)) if node not in self._closed]
        onward = {node: [target for _, target in self._onward(node)] for node in roots}
        for nodes in components(roots, onward.__getitem__):
            cyclic = len(nodes) > 1 or nodes[0] in onward[nodes[0]]
            accepting = cyclic and self._meets_all([self.states[node] for node in nodes])
            if accepting and self.ledger.wants(self.zones[nodes[0]].polyhedron):
                self._note(min(nodes), self._tour(min(nodes), set(nodes)))
            inside = set(nodes)
            targets = (self._targets[number] for node in nodes for _, number in self.arcs[node] if number >= 0)
            if all(not t.waiting and (t.node is None or t.node in inside or t.node in self._closed) for t in targets):
                self._closed.update(nodes)

    def _tour(self, start: int, inside: set[int]) -> list[Step]:
        """A cycle through `start` and every goal, within one component."""
        everything = frozenset(range(len(self._tests)))
        parents: dict[tuple[int, frozenset[int]], tuple[tuple[int, frozenset[int]], Step]] = {}
        first = (start, frozenset[int]())
        pending = deque([first])
        while (start, everything) not in parents:
            pair = pending.popleft()
            for step, target in self._onward(pair[0]):
                if target in inside and (later := (target, pair[1] | self._goals_in(step.target))) not in parents:
                    parents[later] = pair, step
                    pending.append(later)
        steps, pair = [], (start, everything)
        while pair != first:
            pair, step = parents[pair]
            steps.append(step)
        return steps[::-1]
