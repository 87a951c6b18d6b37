"""A zone graph as a scheduler sees it: in each node, the moves that it can choose, and at which clock values.

The analysis needs only two things of the graph: its zones must hold all the clock values that are reachable, and its
arcs must hold every possible step. So extrapolation, which adds clock values, changes no result.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from functools import cache, cached_property
from typing import Any

from gmpy2 import mpq

from pta.linear import Number, Piece
from pta.model.semantics import Move, Step
from pta.zones.sets import Set, Sets
from synthesis.backward.cover import Cover
from synthesis.backward.until import OpenUntil, Status
from synthesis.exploration.graph import Stage

Rational = Any  # an `mpq`, which is ten times as fast as a `Fraction`
Arc = tuple[Step, Rational, int]
NodeSets = Mapping[int, list[Set]]  # a union of sets in each of some nodes
# A link in a backward search: a node, a set of it, and how a run goes on from there. That is a step and the next link,
# or None if the set is itself a target.
_Lead = tuple[int, Set, "tuple[Step, _Lead] | None"]


@cache
def _rational(number: Number) -> Rational:
    return mpq(Fraction(number))


class Option:
    """A move out of a node. It is enabled where its guard holds, and the invariant after each of its branches."""

    __slots__ = ("arcs", "enabled", "move", "node")

    def __init__(self, node: int, move: Move, enabled: Set, arcs: list[Arc]) -> None:
        self.node, self.move, self.enabled, self.arcs = node, move, enabled, arcs


class Arena:
    """The nodes of a zone graph that can be reached before the until formula is decided, with their moves."""

    def __init__(self, until: OpenUntil, graph: Cover, sets: Sets) -> None:
        self.until, self.graph, self.sets, self.states = until, graph, sets, graph.states
        self.options: dict[int, list[Option]] = {}
        self._wholes: dict[int, Set] = {}
        self._zones: dict[object, Set] = {}
        pending = [0] if self.until.status(graph.states[0], None) is Status.OPEN else []
        while pending:
            if (node := pending.pop()) not in self.options:
                self.options[node] = self._options(node)
                pending += self.successors(node)

    def whole(self, node: int) -> Set:
        found = self._wholes.get(node)
        if found is None:
            state, zone = self.states[node], self.graph.zones[node]
            if (found := self._zones.get((zone, state.live))) is None:
                found = self.sets.where(state, self.sets.whole(state, zone), self.until.running)
                self._zones[zone, state.live] = found
            self._wholes[node] = found
        return found

    def _options(self, node: int) -> list[Option]:
        sets, state, found = self.sets, self.states[node], []
        grouped: dict[Move, list[tuple[Step, int]]] = defaultdict(list)
        for arc in self.graph.arcs[node]:
            grouped[arc[0].move].append(arc)
        for move, steps in grouped.items():
            enabled = (
                sets.where(state, self.whole(node), self.until.needs(move)) if len(steps) == len(move.steps) else None
            )
            if enabled:
                arcs = [(step, _rational(step.probability), self.graph.largest(target)) for step, target in steps]
                found.append(Option(node, move, enabled, arcs))
        return found

    def successors(self, node: int) -> list[int]:
        return [target for option in self.options[node] for _, _, target in option.arcs if target >= 0]

    def before(self, part: Set, step: Step, node: int, target: Set) -> Set | None:
        """The members of `part` from which the step leads into `target`.

        `part` must lie where the step is enabled, and `target` must be a set of `node`, which the step leads to.
        """
        return part if target is self._wholes[node] else self.sets.before(part, step, target)

    def past(self, node: int, part: Set) -> Set:
        return self.sets.past(self.states[node], part, self._wholes[node])

    @cached_property
    def everything(self) -> dict[Option, list[Set]]:
        return {option: [option.enabled] for options in self.options.values() for option in options}

    def leading_to(
        self, allowed: Mapping[Option, list[Set]], seeds: NodeSets, finals: Iterable[Option] = ()
    ) -> tuple[dict[int, list[Set]], dict[Option, list[Set]]]:
        """Backward reachability, over the allowed moves, from the `seeds` and from the moves in `finals`.

        Gives for each node the sets from which a run can get there, and for each move the sets from which it is a step
        on the way.
        """
        states: dict[int, list[Set]] = defaultdict(list)
        moves: dict[Option, list[Set]] = defaultdict(list, {option: list(allowed[option]) for option in finals})
        deque(self._backwards(allowed, seeds, states, moves), maxlen=0)
        return states, moves

    def _backwards(
        self,
        allowed: Mapping[Option, list[Set]],
        seeds: NodeSets,
        states: dict[int, list[Set]],
        moves: dict[Option, list[Set]],
    ) -> Iterator[tuple[Set, _Lead]]:
        """Fills `states` and `moves`, and yields each new set of the initial node as soon as it is found."""
        incoming = defaultdict(list)
        for option in allowed:
            for step, _, target in option.arcs:
                incoming[target].append((option, step))
        pending: list[_Lead] = [(node, part, None) for node, parts in seeds.items() for part in parts]
        pending += [(option.node, part, None) for option, parts in moves.items() for part in parts]
        for lead in pending:  # the list grows as it is read; breadth first finds the large sets early
            node, part = lead[0], self.past(lead[0], lead[1])
            if self.sets.covering(part, states[node]):
                continue
            states[node].append(part)
            if not node:
                yield part, lead
            for option, step in incoming[node]:
                for source in allowed[option]:
                    found = self.before(source, step, node, part)
                    if found and not self.sets.covering(found, moves[option]):
                        moves[option].append(found)
                        pending.append((option.node, found, (step, lead)))

    def _starts(self, seeds: NodeSets) -> Iterator[tuple[Piece, _Lead]]:
        """The valuations for which a run from the start of the model can reach a seed, each with the way there."""
        if seeds:
            for part, lead in self._backwards(self.everything, seeds, defaultdict(list), defaultdict(list)):
                if (piece := self.sets.starts(part)) is not None:
                    yield piece, lead
                    if not piece:  # that is the whole scope
                        return

    def valuations(self, seeds: NodeSets) -> Iterator[Piece]:
        """Where in the scope a run can reach a seed."""
        if self.graph.stage is Stage.PLAIN:  # zones then hold only what some run reaches
            return iter(dict.fromkeys(self.sets.valuations(part) for parts in seeds.values() for part in parts))
        return (piece for piece, _ in self._starts(seeds))

    def traces_into(self, seeds: NodeSets) -> Iterator[tuple[list[Step], Piece]]:
        """Short traces from the start of the model, each with the constraints of the seed that it can reach."""
        for _, (node, part, onward) in self._starts(seeds):
            trace = []
            while onward:
                step, (node, part, onward) = onward
                trace.append(step)
            yield trace, self.sets.constraints(self.states[node], part)
