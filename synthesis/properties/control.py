"""The control graph of automata that synchronise: their locations together, with no clocks and no variables.

It has every path that a run can take, and a node costs a small part of what a zone does.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from operator import mul

from pta.components import components
from pta.memo import Memo
from pta.model import Branch, Edge
from pta.model.expressions import FALSE
from pta.model.semantics import Move
from pta.model.steps import StepTable
from synthesis.properties.goals import Distance

_Option = tuple[int, int]  # what a branch adds to the number of a node, and its label
_Options = tuple[dict[int, list[_Option]], int, int]  # by port; a bit for each synchronisation offered, and refused
_STAYING_OUT = [(0, 0)]
_MOST_OUTCOMES = 1_000  # of one synchronisation in one node


def teams(table: StepTable, members: Iterable[int]) -> list[list[int]]:
    """The groups of automata that synchronise, directly or through others, with each of the members."""
    partners: list[set[int]] = [set() for _ in table.leaving]
    for way in table.synchronisations:
        first = way.ports[0].automaton
        for port in (*way.ports, *way.optional):
            partners[first].add(port.automaton)
            partners[port.automaton].add(first)
    return [sorted(team) for team in components(sorted(members), partners.__getitem__)]


class ControlGraph:
    """Of one team, up to the nodes in which the goal may hold. A node is a number, with a digit for each automaton.

    The label of an arc is the union of the bits that `label` gives to its branches.
    """

    def __init__(
        self, table: StepTable, team: Sequence[int], distance: Distance, label: Callable[[Edge, Branch], int]
    ) -> None:
        self._table, self._distance, self._label = table, distance, label
        self.weights = [0] * len(table.leaving)  # of each automaton's digit
        self._digits: list[tuple[int, int, Memo[int, _Options]]] = []
        self._port_bits = [sum([1 << way.number for way in ways]) for ways in table.needing]
        self._automaton_bits = [0] * len(table.leaving)
        for port, bits in zip(table.ports, self._port_bits, strict=True):
            self._automaton_bits[port.automaton] |= bits
        weight = 1
        for automaton in team:
            self.weights[automaton], size = weight, len(table.leaving[automaton])
            offers = Memo[int, _Options](dict)  # type: ignore[arg-type]
            offers.__missing__ = partial(self._offer, automaton, offers)
            self._digits.append((automaton, size, offers))
            weight *= size
        self.incoming: dict[int, list[tuple[int, int]]] = {}  # sources and labels
        self.goals: list[int] = []
        self.steps: dict[int, int] = {}  # how far a goal is, for the nodes that lead to one

    def node(self, locations: Sequence[int]) -> int:
        return sum(map(mul, self.weights, locations))

    def is_in_vain(self, move: Move) -> bool:
        """Whether it is known that no goal lies ahead after a move."""
        locations = move.source.locations
        node = self.node(locations)
        for automaton, edge in move.edges:
            if len(edge.branches) > 1:
                return False
            node += (edge.branches[0].target - locations[automaton]) * self.weights[automaton]
        return node not in self.steps and node in self.incoming

    def _offer(self, automaton: int, offers: dict[int, _Options], here: int) -> _Options:
        locations, weight = self._table.model.automata[automaton].locations, self.weights[automaton]
        options: dict[int, list[_Option]] = {}
        offered = 0
        for _, _, _, edge, port in self._table.leaving[automaton][here]:
            for branch in edge.branches if edge.guard is not FALSE else ():
                if locations[branch.target].invariant is not FALSE:
                    options.setdefault(port, []).append(((branch.target - here) * weight, self._label(edge, branch)))
                    offered |= self._port_bits[port]
        offer = offers[here] = options, offered, self._automaton_bits[automaton] & ~offered
        return offer

    def explore(self) -> Iterator[float]:
        """Yields the work that each node took, which is infinite if the graph is out of reach."""
        ways, incoming, distance = self._table.synchronisations, self.incoming, self._distance
        pending = [self.node([automaton.initial for automaton in self._table.model.automata])]
        incoming[pending[0]] = []
        locations: list[int | None] = [None] * len(self.weights)
        options: list[dict[int, list[_Option]]] = [{}] * len(self.weights)
        for node in pending:
            rest, possible, blocked, work = node, 0, 0, len(self._digits)
            for automaton, size, offers in self._digits:
                rest, locations[automaton] = rest // size, (here := rest % size)
                options[automaton], offered, refused = offers[here]
                possible |= offered
                blocked |= refused
            far = distance(locations)
            if not far:
                self.goals.append(node)
            possible = possible & ~blocked if 0 < far < math.inf else 0
            while possible:
                way = ways[possible.bit_length() - 1]
                possible ^= 1 << way.number
                choices = [options[automaton][port] for port, automaton, _ in way.ports]
                for port, automaton, _ in way.optional:
                    choices.append(options[automaton].get(port, []) + _STAYING_OUT)
                arcs = [(node, 0)]
                for choice in choices:
                    if choice != _STAYING_OUT:
                        arcs = [(target + shift, bits | more) for target, bits in arcs for shift, more in choice]
                        if len(arcs) > _MOST_OUTCOMES:
                            yield math.inf
                work += 2 * len(arcs)
                for target, bits in arcs:
                    if target in incoming:
                        incoming[target].append((node, bits))
                    else:
                        incoming[target] = [(node, bits)]
                        pending.append(target)
            yield work
        steps, pending = self.steps, self.goals[:]
        steps.update(dict.fromkeys(pending, 0))
        for node in pending:
            for source, _ in incoming[node]:
                if source not in steps:
                    steps[source] = steps[node] + 1
                    pending.append(source)
