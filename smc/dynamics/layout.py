"""A timed model's edges and actions, numbered for tables, with what their text says about them."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from pta.model import Automaton, Branch, Edge, Location, Model
from pta.model.clock_usage import clocks_in, comparisons
from pta.model.evaluation import assignments, nodes_read
from pta.model.expressions import (
    TRUE,
    Assign,
    Call,
    Clock,
    Constant,
    Expression,
    Operation,
    Select,
    Statement,
    Variable,
)
from pta.model.operations import operation

# An action belongs to the participant with the highest claim, which is a sum of these.
ACTIVE, STATED_DELAY, DEADLINE, WAITS, ONLY_WAY = 16, 8, 4, 2, 1
_MOST_FOLDED_BRANCHES = 4  # each adds a copy of an invariant to the code


class Placed(NamedTuple):
    automaton: int
    location: int
    edge: Edge
    channel: int  # its action, or what stands for the actions of its automaton alone
    seat: int  # its automaton's place among the participants of all channels


class EdgeCondition(NamedTuple):
    guard: Expression  # with as much of the invariants after the edge as can be said before it
    risks: frozenset[int]  # the automata whose invariants must still be tried after it


def is_positive(weight: Expression) -> bool:
    return isinstance(weight, Constant) and weight.value > 0


def _substituted(node: Expression, known: dict[Expression, Expression]) -> Expression:
    if isinstance(node, Operation):
        return operation(node.operator, [_substituted(operand, known) for operand in node.operands], node.place)
    return known.get(node, node)


def _written(updates: Iterable[Statement]) -> set[Expression]:
    return _storage(node for each in assignments(updates) for target in each.targets for node in target.walk())


def _storage(nodes: Iterable[Expression]) -> set[Expression]:
    return {node for node in nodes if isinstance(node, Clock) or (isinstance(node, Variable) and not node.local)}


def _is_pressed(location: Location) -> bool:
    return location.urgent or location.delay is not None or bool(clocks_in([location.invariant]))


def _only_listens(automaton: Automaton, action: str | None) -> bool:
    """Whether it accepts the action everywhere and depends on it nowhere, as a receiver in UPPAAL does."""
    never_pressed = not any(map(_is_pressed, automaton.locations))
    for location in automaton.locations:
        edges = [edge for edge in location.edges if edge.action == action]
        if not any(edge.guard == TRUE or (never_pressed and len(edges) > 1) for edge in edges):
            return False
        if _is_pressed(location) and len(edges) == len(location.edges):
            return False
    return True


def _waits(guard: Expression) -> bool:
    """Whether the guard bounds a clock from below."""
    return any(
        node.operator == "=" or bool(clocks_in([node.operands["<" in node.operator]])) for node in comparisons([guard])
    )


class Layout:
    def __init__(self, model: Model) -> None:
        self.model = model
        members: dict[tuple[str | None, int], list[int]] = {}

        def key(number: int, action: str | None) -> tuple[str | None, int]:
            return action, -1 if action in model.automata[number].alphabet else number

        for number, automaton in enumerate(model.automata):
            used = (edge.action for location in automaton.locations for edge in location.edges)
            for action in dict.fromkeys([*automaton.alphabet, *used]):
                members.setdefault(key(number, action), []).append(number)
        channels = {name: channel for channel, name in enumerate(members)}
        self.actions = [action for action, _ in members]
        self.seats = [(channel, number) for channel, party in enumerate(members.values()) for number in party]
        self.sizes = [len(party) for party in members.values()]
        seats = {seat: index for index, seat in enumerate(self.seats)}
        self.edges: list[Placed] = []  # those of one location and channel are neighbours
        self.leaving: dict[tuple[int, int], range] = {}
        for number, automaton in enumerate(model.automata):
            for index, location in enumerate(automaton.locations):
                start = len(self.edges)
                for edge in sorted(location.edges, key=lambda edge: channels[key(number, edge.action)]):
                    channel = channels[key(number, edge.action)]
                    self.edges.append(Placed(number, index, edge, channel, seats[channel, number]))
                self.leaving[number, index] = range(start, len(self.edges))
        self.branches = [(placed, branch) for placed in self.edges for branch in placed.edge.branches]

    @cached_property
    def claims(self) -> list[int]:
        """For each edge. `DEADLINE` is added at run time."""
        automata = self.model.automata
        listens = [_only_listens(automata[number], self.actions[channel]) for channel, number in self.seats]

        def claim(placed: Placed) -> int:
            location = automata[placed.automaton].locations[placed.location]
            only_way = _is_pressed(location) and all(edge.action == placed.edge.action for edge in location.edges)
            stated = location.delay is not None
            waits = _waits(placed.edge.guard)
            return ACTIVE * (not listens[placed.seat]) + STATED_DELAY * stated + WAITS * waits + ONLY_WAY * only_way

        return [claim(placed) for placed in self.edges]

    @cached_property
    def _invariant_readers(self) -> dict[Expression, set[int]]:
        readers: dict[Expression, set[int]] = {}
        for number, automaton in enumerate(self.model.automata):
            for node in _storage(nodes_read(location.invariant for location in automaton.locations)):
                readers.setdefault(node, set()).add(number)
        return readers

    def _endangered(self, placed: Placed, branch: Branch) -> set[int]:
        """The automata whose invariants this branch might break."""
        found = set().union(*(self._invariant_readers.get(node, ()) for node in _written(branch.updates)))
        if self.model.automata[placed.automaton].locations[branch.target].invariant == TRUE:
            return found - {placed.automaton}
        return found if branch.target == placed.location else found | {placed.automaton}

    @cached_property
    def _writers(self) -> dict[tuple[int, Expression], set[int]]:
        """For a channel and a clock or variable, the automata that may write to it."""
        writers: dict[tuple[int, Expression], set[int]] = {}
        for placed, branch in self.branches:
            for node in _written(branch.updates):
                writers.setdefault((placed.channel, node), set()).add(placed.automaton)
        return writers

    def _precondition(self, placed: Placed, branch: Branch) -> Expression | None:
        """When the target's invariant will hold, if all that it reads is left alone or set to a constant."""
        invariant = self.model.automata[placed.automaton].locations[branch.target].invariant
        read, known = _storage(invariant.walk()), {}
        shared = any(self._writers.get((placed.channel, node), set()) - {placed.automaton} for node in read)
        if shared or not is_positive(branch.weight) or any(isinstance(n, Call | Select) for n in invariant.walk()):
            return None
        for update in branch.updates:
            pairs = dict(zip(update.targets, update.values, strict=True)) if isinstance(update, Assign) else {}
            for node in _written([update]) & read:
                if not isinstance(pairs.get(node), Constant):
                    return None
                known[node] = pairs[node]
        return _substituted(invariant, known)

    @cached_property
    def conditions(self) -> list[EdgeCondition]:
        """For each edge."""

        def condition(placed: Placed) -> EdgeCondition:
            guards, risks = [placed.edge.guard], set[int]()
            folds = len(placed.edge.branches) <= _MOST_FOLDED_BRANCHES
            for branch in placed.edge.branches:
                endangered = self._endangered(placed, branch)
                if (
                    folds
                    and placed.automaton in endangered
                    and (needed := self._precondition(placed, branch)) is not None
                ):
                    guards.append(needed)
                    endangered.remove(placed.automaton)
                risks |= endangered
            return EdgeCondition(operation("and", dict.fromkeys(guards)), frozenset(risks))

        return [condition(placed) for placed in self.edges]

    @cached_property
    def outranked(self) -> set[tuple[str, str]]:
        """(lower, higher), closed under transitivity."""
        pairs = set(self.model.priorities)
        while more := {(low, top) for low, high in pairs for middle, top in pairs if middle == high} - pairs:
            pairs |= more
        return pairs
