"""What all products share: the watcher, and states and moves that carry its memory.

The watcher is one more automaton, whose location is the phase of the watch. None of its edges is ever enabled: the
product makes its moves. The edges only tell the analyses of the model's text which clocks, bounds and variables the
property reads, so that no reduction loses them.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

from pta.linear import Piece
from pta.model import Automaton, Branch, Edge, Location, Model
from pta.model.clock_usage import clocks_in
from pta.model.evaluation import is_timed, nodes_read
from pta.model.expressions import (
    COMPARISONS,
    FALSE,
    ActionTaken,
    Assign,
    Call,
    Clock,
    Expression,
    InLocation,
    Operation,
    Operator,
    Variable,
    constant,
)
from pta.model.operations import operation
from pta.model.resets import Resets
from pta.model.semantics import Move, Network, State, Step
from pta.model.steps import Synchronisation
from synthesis.properties.observers import OBSERVER, with_edge

_OPPOSITES: dict[Operator, Operator] = {"<": ">=", "<=": ">", ">=": "<", ">": "<="}
WATCHING = Synchronisation(-1, None, ())


class Phase(IntEnum):
    BEFORE = 0  # the watch has not begun
    DURING = 1
    FOUND = 2  # the run has shown what is sought
    LEFT = 3  # it never will


class Reading(NamedTuple):
    """A condition that the watcher reads in one phase, and the value that it hopes for; None if both matter."""

    phase: Phase
    condition: Expression
    wanted: bool | None


class Watched(NamedTuple):
    model: Model
    kept: frozenset[int]  # the clocks whose bounds the text does not tell, so that they must never be widened

    def phase(self, phase: Phase) -> Expression:
        return InLocation(len(self.model.automata) - 1, int(phase))


def _comparisons(
    node: Expression, wanted: bool | None, positive: bool = True, place: InLocation | None = None
) -> Iterator[tuple[Operation, InLocation | None]]:
    """Each bound on clocks as a guard would state it, with a location outside which it does not matter."""
    if not is_timed(node):
        return
    if not isinstance(node, Operation) or node.operator not in ("and", "or", "not", *COMPARISONS):
        for child in node.children:
            yield from _comparisons(child, None, True, place)
    elif node.operator == "not":
        yield from _comparisons(node.operands[0], wanted, not positive, place)
    elif node.operator in ("and", "or"):
        for operand in node.operands:
            negated = operand.operands[0] if isinstance(operand, Operation) and operand.operator == "not" else None
            if isinstance(needed := operand if node.operator == "and" else negated, InLocation):
                place = needed
        for operand in node.operands:
            yield from _comparisons(operand, wanted, positive, place)
    elif node.operands[0].type == "bool":
        for operand in node.operands:
            yield from _comparisons(operand, None, True, place)
    elif wanted is None or node.operator not in _OPPOSITES:
        yield Operation("not", (replace(node, operator="="),), "bool"), place  # a negation is a bound on both sides
    else:
        yield (node if wanted == positive else replace(node, operator=_OPPOSITES[node.operator])), place


def _never(reads: Iterable[Expression], target: int, updates: tuple[Assign, ...] = ()) -> Edge:
    return Edge(Operation("and", (FALSE, FALSE, *reads), "bool"), None, (Branch(target, updates),))


def with_watcher(model: Model, readings: Sequence[Reading]) -> Watched:
    """The clock after the model's last is the watcher's timer, which shows how long the watch has lasted."""
    timer, zero = Clock(len(model.clocks)), constant(0)
    own: dict[Phase, list[Expression]] = {phase: [] for phase in Phase}
    automata, kept = list(model.automata), set[int]()
    for phase, condition, wanted in readings:
        nodes = list(nodes_read([condition]))
        own[phase] += [operation("=", [node, node]) for node in nodes if isinstance(node, Variable) and not node.local]
        kept |= clocks_in(node for node in nodes if isinstance(node, Call))
        for bound, place in _comparisons(condition, wanted):
            if any(isinstance(node, InLocation | ActionTaken) for node in nodes_read([bound])):
                kept |= clocks_in([bound])
            elif place is None or timer in bound.walk() or len(automata[place.automaton].locations) == 1:
                own[phase].append(bound)
            else:  # then its clocks are dead wherever that location cannot be reached before a reset
                reading = _never([bound], place.location)
                automata[place.automaton] = with_edge(automata[place.automaton], place.location, reading)
    edges = {
        Phase.BEFORE: (_never(own[Phase.BEFORE], Phase.DURING, (Assign((timer,), (zero,)),)),),
        Phase.DURING: (_never(own[Phase.DURING], Phase.FOUND),),
    }
    watcher = Automaton(OBSERVER, tuple(Location(phase.name, edges.get(phase, ())) for phase in Phase), observer=True)
    start = operation("and", [model.initial_constraint, operation("=", [timer, zero])])
    watched = replace(model, automata=(*automata, watcher), clocks=(*model.clocks, OBSERVER), initial_constraint=start)
    return Watched(watched, frozenset(kept))


class ProductState(State):
    """A state of the model, its `base`, with what the watcher remembers. Its invariant may be narrower."""

    def __init__(self, base: State, memory: Hashable, narrowing: Piece) -> None:
        self.copy(base)
        self.base, self.memory = base, memory
        self.invariant = None if base.invariant is None else base.invariant + narrowing
        self.urgent = base.urgent
        self.phase = Phase(base.locations[-1])


class WatcherMove(Move):
    """A move of the watcher alone."""

    ending: str | None  # how a run goes on unseen, if this move stands for that


class Product(Network):
    """Subclasses say where it starts, and which moves its states have."""

    def __init__(self, model: Model, keep: Iterable[int]) -> None:
        super().__init__(model, keep)
        self._products: dict[tuple[State, Hashable], ProductState] = {}
        self.initial = self._opening = self._instant(self.initial)

    def _instant(self, base: State) -> ProductState:
        """A fresh state in which no time passes. It is never shared with an equal one."""
        state = ProductState(base, None, ())
        state.urgent = True
        return state

    def moves(self, state: State) -> list[Move]:
        if not isinstance(state, ProductState):
            return super().moves(state)
        if state is self._opening:
            return list(self.first_moves(state))
        return list(self.product_moves(state)) if state.phase < Phase.FOUND else []

    def first_moves(self, opening: ProductState) -> Iterable[Move]:
        """The watcher reads the first state before any time passes."""
        raise NotImplementedError

    def product_moves(self, state: ProductState) -> Iterable[Move]:
        raise NotImplementedError

    def in_phase(self, base: State, phase: Phase) -> State:
        return self.state((*base.locations[:-1], int(phase)), base.values)

    def paired(self, base: State, memory: Hashable = None, narrowing: Piece = ()) -> ProductState:
        state = self._products.get((base, memory))
        if state is None:
            state = self._products[base, memory] = ProductState(base, memory, narrowing)
        return state

    def found(self, base: State) -> ProductState:
        return self.paired(self.in_phase(base, Phase.FOUND))

    def own_move(
        self, source: State, guard: Piece, target: State, resets: Resets = (), ending: str | None = None
    ) -> Move:
        move = WatcherMove(source, WATCHING, (), guard)
        move.ending = ending
        move.steps = [Step(move, (), 1, resets, target)]
        return move

    def shared_move(self, source: State, step: Step, guard: Piece, target: State) -> Move:
        """One step of the model, which the watcher follows where `guard` holds too."""
        move = step.move.within(step.move.guard + guard)
        move.source, move.steps = source, [Step(move, step.branches, 1, step.resets, target)]
        return move

    def failing_move(self, source: State, move: Move, guard: Piece) -> Move:
        """A move whose update fails. That is reported if its guard turns out to hold."""
        failing = move.within(move.guard + guard)
        failing.source = source
        return failing
