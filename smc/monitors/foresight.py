"""Proves that a condition will never change again, so that a run which can no longer succeed may end.

It explores the states that can follow the current one in a *slice*: the model cut down to what the condition depends
on. Clock constraints, and guards that read what was cut, are taken to be true. The slice therefore over-approximates
the model, and what cannot happen in it cannot happen at all.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from pta.errors import InputError
from pta.model import Automaton, Branch, Edge, Location, Model
from pta.model.evaluation import Environment, assignments, compile_expression, expressions_read, nodes_read
from pta.model.expressions import (
    FALSE,
    TRUE,
    ActionTaken,
    Assign,
    Clock,
    Draw,
    Expression,
    InLocation,
    Operation,
    Parameter,
    Statement,
    Value,
    Variable,
    constant,
)
from pta.model.operations import operation
from pta.model.properties import Formula
from pta.model.semantics import Network, State
from pta.model.steps import written_variables

_MOST_REMEMBERED = 100_000


class Moment(NamedTuple):
    """The discrete part of a run's state."""

    locations: Sequence[int]
    values: Sequence[Value]
    action: str | None


def _variables(nodes: Iterable[Expression]) -> set[int]:
    return {node.index for node in nodes if isinstance(node, Variable) and not node.local}


def _is_opaque(node: Expression) -> bool:
    """Whether an exact exploration of the discrete states cannot evaluate this. Simulated reals are not exact."""
    return isinstance(node, Clock | Parameter | Draw | Formula) or (isinstance(node, Variable) and node.kind == "real")


def _parts(statements: Sequence[Statement]) -> list[Statement]:
    """The statements, with simultaneous assignments split into single ones, so that dependencies are precise."""
    return [
        part
        for each in statements
        for part in (
            [Assign((target,), (value,)) for target, value in zip(each.targets, each.values, strict=True)]
            if isinstance(each, Assign)
            else [each]
        )
    ]


class _Slice:
    """The model with only some variables and automata, and what has been found out about its states."""

    def __init__(self, model: Model, atom: Expression, variables: set[int], automata: set[int], most: int) -> None:
        self._model, self._variables, self._automata, self._most = model, variables, automata, most
        self._may, self._must = (compile_expression(self._relaxed(atom, wanted, True)) for wanted in (True, False))
        self._sees_actions = any(isinstance(node, ActionTaken) for node in atom.walk())
        kept = tuple(self._automaton(number) for number in sorted(automata))
        self._sliced = replace(model, kind="timed", automata=kept, priorities=(), channels=(), initial_constraint=TRUE)
        self._forget()

    def _forget(self) -> None:
        self._network, self._explored = Network(self._sliced), 0
        self._fates: dict[State, bool | None] = {}

    def _relaxed(self, guard: Expression, wanted: bool = True, is_atom: bool = False) -> Expression:
        """An approximation of a guard that reads only what the slice keeps. It is `wanted` wherever the guard is."""
        nodes = list(nodes_read([guard]))
        located = not is_atom and any(isinstance(node, InLocation) for node in nodes)  # automata are renumbered
        if _variables(nodes) <= self._variables and not located and not any(map(_is_opaque, nodes)):
            return guard
        if isinstance(guard, Operation) and guard.operator in ("and", "or", "not"):
            inner = wanted != (guard.operator == "not")
            return operation(guard.operator, [self._relaxed(operand, inner, is_atom) for operand in guard.operands])
        return TRUE if wanted else FALSE

    def _updates(self, statements: Sequence[Statement]) -> tuple[Statement, ...]:
        kept: list[Statement] = []
        for statement in statements:
            parts = [part for part in _parts([statement]) if _matters(part, self._variables)]
            if isinstance(statement, Assign) and parts:
                pairs = [(part.targets[0], part.values[0]) for part in parts if isinstance(part, Assign)]
                kept.append(Assign(tuple(target for target, _ in pairs), tuple(value for _, value in pairs)))
            else:
                kept += parts
        return tuple(kept)

    def _automaton(self, number: int) -> Automaton:
        def edges(location: Location) -> Iterable[Edge]:
            for edge in location.edges:
                for branch in edge.branches:
                    guard = operation("and", [edge.guard, operation(">", [branch.weight, constant(0)])])
                    # Here a receiver moves alone, after its sender, whose updates may have made its guard false.
                    guard = TRUE if edge.role == "receive" else guard
                    yield Edge(
                        self._relaxed(guard), edge.action, (Branch(branch.target, self._updates(branch.updates)),)
                    )

        automaton = self._model.automata[number]
        channels = {channel.name for channel in self._model.channels}
        locations = tuple(Location(each.name, tuple(edges(each))) for each in automaton.locations)
        alphabet = tuple(action for action in automaton.alphabet if action not in channels)
        return replace(automaton, locations=locations, alphabet=alphabet, priority=0)

    def _value(self, state: State, action: str | None) -> bool | None:
        """The atom's value after a step with this action. None if that depends on what the slice has cut."""
        locations = [0] * len(self._model.automata)
        for number, location in zip(sorted(self._automata), state.locations, strict=True):
            locations[number] = location
        environment = Environment(locations, state.values, action=action)
        return True if self._must(environment) else None if self._may(environment) else False

    def fate(self, moment: Moment, budget: int) -> tuple[bool | None, int]:
        """The value that the atom keeps for ever, if that can be proved within the budget, and the states explored."""
        if self._explored > _MOST_REMEMBERED:
            self._forget()
        pairs = enumerate(zip(moment.values, self._model.variables, strict=True))
        values = tuple(value if index in self._variables else variable.initial for index, (value, variable) in pairs)
        start = self._network.state(tuple(moment.locations[number] for number in sorted(self._automata)), values)
        explored = 0 if start in self._fates else self._explore(start, budget)
        self._explored += explored
        fate = self._fates.get(start)
        return fate if fate is None or not self._sees_actions or self._value(
            start, moment.action
        ) == fate else None, explored

    def _explore(self, start: State, budget: int) -> int:
        # An automaton that was cut may take a step in any state, so each is also seen with no action.
        value, parents, pending = self._value(start, None), {start: start}, [start]
        while pending:
            if len(parents) > budget:
                if budget >= self._most:
                    self._fates[start] = None
                return len(parents)
            state = pending.pop()
            changes = value is None or self._fates.get(state, value) is None or self._value(state, None) != value
            for move in () if changes else state.moves:
                for target in move.targets():
                    changes |= (self._sees_actions or target not in parents) and self._value(
                        target, move.action
                    ) != value
                    if target not in parents:
                        parents[target] = state
                        pending.append(target)
            if changes:
                if self._value(state, None) != value:  # it may yet keep the other value
                    state = parents[state]
                while True:
                    self._fates[state] = None
                    if state is start:
                        return len(parents)
                    state = parents[state]
        self._fates.update(dict.fromkeys(parents, value))
        return len(parents)


def _matters(statement: Statement, variables: set[int]) -> bool:
    targets = [target for each in assignments([statement]) for target in each.targets]
    is_local = isinstance(statement, Assign) and any(isinstance(each, Variable) and each.local for each in targets)
    return is_local or not written_variables([statement]).isdisjoint(variables)


def _slices(model: Model, atom: Expression, most: int) -> list[_Slice]:
    """Ever finer slices: the coarsest, one that also keeps what its guards read, and one with all that matters."""
    edges = [
        (number, edge, _parts([update for branch in edge.branches for update in branch.updates]))
        for number, automaton in enumerate(model.automata)
        for location in automaton.locations
        for edge in location.edges
    ]
    read = [node for node in nodes_read([atom]) if not _is_opaque(node)]
    watched = {node.action for node in read if isinstance(node, ActionTaken)}
    variables, automata = _variables(read), {node.automaton for node in read if isinstance(node, InLocation)}
    automata |= {number for number, edge, _ in edges if edge.action in watched}
    found: list[tuple[set[int], set[int]]] = []
    left = [(number, part) for number, _, parts in edges for part in parts]  # the updates that are not kept yet
    while not found or (variables, automata) != found[-1]:
        while True:  # kept variables must be computed exactly
            updates = [(number, part) for number, part in left if _matters(part, variables)]
            kept_now = {id(part) for _, part in updates}
            left = [(number, part) for number, part in left if id(part) not in kept_now]
            read += nodes_read(expressions_read(part for _, part in updates))
            automata = automata | {number for number, _ in updates}
            more = _variables(read).union(written_variables(part for _, part in updates)) - variables
            if not more:
                break
            variables = variables | more
        if any(map(_is_opaque, read)):
            break
        found.append((variables, automata))
        active = [
            edge
            for number, edge, parts in edges
            if number in automata
            and (
                len(model.automata[number].locations) > 1
                or edge.action in watched
                or any(_matters(part, variables) for part in parts)
            )
        ]
        conditions = nodes_read(part for edge in active for part in (edge.guard, *(b.weight for b in edge.branches)))
        actions = {edge.action for edge in active}
        partners = [(number, edge) for number, edge, _ in edges if edge.action is not None and edge.action in actions]
        nodes = [*conditions, *nodes_read(edge.guard for _, edge in partners)]
        variables = variables | _variables(node for node in nodes if not _is_opaque(node))
        automata = automata | {number for number, each in enumerate(model.automata) if actions & set(each.alphabet)}
    return [_Slice(model, atom, *kept, most) for kept in (found if len(found) < 3 else [*found[:2], found[-1]])]


class Foresight:
    """With the full budget of `most_states`, the result depends on the run's state alone, and not on earlier calls.

    With a smaller budget it may prove less, but never more.
    """

    def __init__(self, model: Model, atoms: Sequence[Expression], most_states: int) -> None:
        self._slices = [_slices(model, atom, most_states) for atom in atoms]

    def look(self, moment: Moment, budget: int) -> tuple[int, int, int]:
        """Bit masks of the atoms that will never hold again and of those that always will, and the states explored."""
        masks, cost = {False: 0, True: 0}, 0
        for bit, slices in enumerate(self._slices):
            for part in slices:
                try:
                    fate, explored = part.fate(moment, budget)
                except InputError:  # an update failed, perhaps in a state that only the slice can reach
                    fate, explored = None, budget
                cost += explored
                if fate is not None:
                    masks[fate] |= 1 << bit
                    break
        return masks[False], masks[True], cost
