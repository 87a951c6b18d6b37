"""A zone graph as a scheduler sees it: in each node, the moves that it can choose, and from where.

Only two things are asked of the graph: that its zones hold every reachable valuation, and that its arcs hold every
possible step. So extrapolation, which adds valuations, changes no result.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import cache, cached_property

from gmpy2 import mpq

from pta.linear import Number
from pta.model.semantics import Move, Step
from pta.zones.sets import Set, Sets
from synthesis.probability.chains import Rational
from synthesis.probability.cover import Cover
from synthesis.probability.question import ProbabilityQuestion, Status

Arc = tuple[Step, Rational, int]


@cache
def _rational(number: Number) -> Rational:
    return mpq(Fraction(number))


class Option:
    """A move out of a node. It is enabled where its guard holds, and the invariant after each of its branches."""

    __slots__ = ("arcs", "enabled", "move", "node")

    def __init__(self, node: int, move: Move, enabled: Set, arcs: list[Arc]) -> None:
        self.node, self.move, self.enabled, self.arcs = node, move, enabled, arcs


class Arena:
    """The nodes that can be reached while the until is open."""

    def __init__(self, question: ProbabilityQuestion, graph: Cover, sets: Sets) -> None:
        self.question, self.graph, self.sets, self.states = question, graph, sets, graph.states
        self.options: dict[int, list[Option]] = {}
        self._wholes: dict[int, Set] = {}
        self._zones: dict[object, Set] = {}
        pending = [0] if self.question.status(graph.states[0], None) is Status.OPEN else []
        while pending:
            if (node := pending.pop()) not in self.options:
                self.options[node] = self._options(node)
                pending += self.successors(node)

    def whole(self, node: int) -> Set:
        found = self._wholes.get(node)
        if found is None:
            state, zone = self.states[node], self.graph.zones[node]
            if (found := self._zones.get((zone, state.live))) is None:
                found = self.sets.where(state, self.sets.whole(state, zone), self.question.running)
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
                sets.where(state, self.whole(node), self.question.needs(move))
                if len(steps) == len(move.steps)
                else None
            )
            if enabled:
                arcs = [(step, _rational(step.probability), self.graph.largest(target)) for step, target in steps]
                found.append(Option(node, move, enabled, arcs))
        return found

    def successors(self, node: int) -> list[int]:
        return [target for option in self.options[node] for _, _, target in option.arcs if target >= 0]

    def before(self, part: Set, step: Step, node: int, target: Set) -> Set | None:
        """`part` lies where the step is enabled, and `target` in the node that it leads to."""
        return part if target is self._wholes[node] else self.sets.before(part, step, target)

    def past(self, node: int, part: Set) -> Set:
        return self.sets.past(self.states[node], part, self._wholes[node])

    @cached_property
    def everything(self) -> dict[Option, list[Set]]:
        return {option: [option.enabled] for options in self.options.values() for option in options}

    def leading_to(
        self, allowed: Mapping[Option, list[Set]], seeds: Mapping[int, list[Set]], finals: Iterable[Option] = ()
    ) -> tuple[dict[int, list[Set]], dict[Option, list[Set]]]:
        """From where the allowed moves can lead into a seed, or to a final move: in each node, and by each move."""
        incoming = defaultdict(list)
        for option in allowed:
            for step, _, target in option.arcs:
                incoming[target].append((option, step))
        states: dict[int, list[Set]] = defaultdict(list)
        moves: dict[Option, list[Set]] = defaultdict(list, {option: list(allowed[option]) for option in finals})
        pending = [(node, part) for node, parts in seeds.items() for part in parts]
        pending += [(option.node, part) for option, parts in moves.items() for part in parts]
        for node, part in pending:  # it grows meanwhile; breadth first finds the large sets early
            part = self.past(node, part)
            if self.sets.covering(part, states[node]):
                continue
            states[node].append(part)
            for option, step in incoming[node]:
                for source in allowed[option]:
                    found = self.before(source, step, node, part)
                    if found and not self.sets.covering(found, moves[option]):
                        moves[option].append(found)
                        pending.append((option.node, found))
        return states, moves
