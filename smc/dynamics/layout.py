"""The edges of a timed model's step table, numbered, with what each needs of the invariants after it."""

import itertools
import math
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from pta.errors import InputError
from pta.model import Branch, Model
from pta.model.clock_usage import clocks_in
from pta.model.evaluation import nodes_read
from pta.model.expressions import (
    TRUE,
    Assign,
    Call,
    Clock,
    Constant,
    Expression,
    Operation,
    Select,
    Variable,
)
from pta.model.operations import operation
from pta.model.senders import Senders
from pta.model.steps import PlacedEdge, step_table, write_set
from pta.model.usage import holds_containers

_MOST_CASES = 64
_MOST_FOLDED_BRANCHES = 4  # each adds a copy of an invariant to the code


class EdgeCondition(NamedTuple):
    # the edge's guard, and the weakest precondition of its target invariants where that is known
    cases: list[Expression]
    risks: frozenset[int]  # the automata whose invariants must still be tested by trying the step


def is_positive(weight: Expression) -> bool:
    return isinstance(weight, Constant) and weight.value > 0


def _substituted(node: Expression, known: dict[Expression, Expression]) -> Expression:
    if isinstance(node, Operation):
        return operation(node.operator, [_substituted(operand, known) for operand in node.operands], node.place)
    return known.get(node, node)


def _convex_cases(node: Expression, wanted: bool = True) -> list[Expression]:
    """Conditions of which one holds where `node` has the value `wanted`. Each holds for one interval of delays."""
    whole = [node if wanted else operation("not", [node])]
    if not isinstance(node, Operation) or not clocks_in([node]):
        return whole
    if node.operator == "not":
        return _convex_cases(node.operands[0], not wanted)
    if node.operator == ("!=" if wanted else "="):
        return [operation(relation, node.operands, node.place) for relation in ("<", ">")]
    if node.operator == "if":
        test, then, otherwise = node.operands
        sides = (operation("and", [test, then]), operation("and", [operation("not", [test]), otherwise]))
        return _convex_cases(operation("or", sides, node.place), wanted)
    if node.operator not in ("and", "or"):
        return whole
    parts = [_convex_cases(operand, wanted) for operand in node.operands]
    if (node.operator == "and") == wanted:
        if math.prod(map(len, parts)) > _MOST_CASES:
            return whole  # which fails in a state where it is not convex
        return [operation("and", chosen, node.place) for chosen in itertools.product(*parts)]
    # Conditions on variables may keep an index in range for the operands after them, so they stay in front.
    timed = [index for index, operand in enumerate(node.operands) if clocks_in([operand])]
    plain = [part[0] for index, part in enumerate(parts) if index not in timed]
    return [operation("or", [*plain, case], node.place) for index in timed for case in parts[index]]


def _storage(nodes: Iterable[Expression]) -> set[Expression]:
    return {node for node in nodes if isinstance(node, Clock) or (isinstance(node, Variable) and not node.local)}


class Layout:
    def __init__(self, model: Model) -> None:
        if holds_containers(model):
            message = f"{model.source}: lists, stacks, queues and binary words cannot be simulated"
            raise InputError(message, hint="write them as arrays and integers, or prove the property with check")
        self.model = model
        self.table = step_table(model)
        self.senders = Senders(self.table)
        self.edges: list[PlacedEdge] = []  # those of one location and port are neighbours
        self.leaving: dict[tuple[int, int], range] = {}
        for number, automaton in enumerate(self.table.leaving):
            for index, edges in enumerate(automaton):
                self.leaving[number, index] = range(len(self.edges), len(self.edges) + len(edges))
                self.edges += sorted(edges, key=lambda placed: placed.port)
        self.first_branches = list(itertools.accumulate((len(each.edge.branches) for each in self.edges), initial=0))
        self.guarded_ports = sorted({placed.port for placed in self.edges if self.senders.guard_may_hold_back(placed)})
        self.branches = [(placed, branch) for placed in self.edges for branch in placed.edge.branches]

    @cached_property
    def _invariant_readers(self) -> dict[Expression, set[int]]:
        readers: dict[Expression, set[int]] = {}
        for number, automaton in enumerate(self.model.automata):
            for node in _storage(nodes_read(location.invariant for location in automaton.locations)):
                readers.setdefault(node, set()).add(number)
        return readers

    def _endangered(self, placed: PlacedEdge, branch: Branch) -> set[int]:
        """The automata whose invariants this branch might break."""
        found = set().union(*(self._invariant_readers.get(node, ()) for node in write_set(branch.updates)))
        if self.model.automata[placed.automaton].locations[branch.target].invariant == TRUE:
            return found - {placed.automaton}
        return found if branch.target == placed.location else found | {placed.automaton}

    @cached_property
    def _ports_writing(self) -> dict[Expression, set[int]]:
        writers: dict[Expression, set[int]] = {}
        for placed in self.edges:
            for written in placed.writes:
                writers.setdefault(written, set()).add(placed.port)
        return writers

    @cached_property
    def _partners(self) -> list[set[int]]:
        """For each port, the others that may move with it."""
        partners = [set[int]() for _ in self.table.ports]
        for way in self.table.synchronisations:
            numbers = {port.number for port in (*way.ports, *way.optional)}
            for number in numbers:
                partners[number] |= numbers - {number}
        return partners

    def _precondition(self, placed: PlacedEdge, branch: Branch) -> Expression | None:
        """The condition before the step under which the target's invariant will hold after it.

        None unless all that the invariant reads is either left alone or set to a constant.
        """
        invariant = self.model.automata[placed.automaton].locations[branch.target].invariant
        read, known = _storage(invariant.walk()), {}
        shared = any(self._ports_writing.get(node, set()) & self._partners[placed.port] for node in read)
        if shared or not is_positive(branch.weight) or any(isinstance(n, Call | Select) for n in invariant.walk()):
            return None
        for update in branch.updates:
            pairs = dict(zip(update.targets, update.values, strict=True)) if isinstance(update, Assign) else {}
            for node in write_set([update]) & read:
                if not isinstance(pairs.get(node), Constant):
                    return None
                known[node] = pairs[node]
        return _substituted(invariant, known)

    @cached_property
    def conditions(self) -> list[EdgeCondition]:
        """The condition of each edge, in the order of `edges`."""
        optional = {port.number for way in self.table.synchronisations for port in way.optional}

        def condition(placed: PlacedEdge) -> EdgeCondition:
            guards, risks = list[Expression](), set[int]()
            folds = len(placed.edge.branches) <= _MOST_FOLDED_BRANCHES
            for branch in placed.edge.branches:
                endangered = self._endangered(placed, branch)
                if (
                    folds
                    and placed.automaton in endangered
                    and (needed := self._precondition(placed, branch)) is not None
                    and (needed == TRUE or placed.port not in optional)
                ):
                    guards.append(needed)
                    endangered.remove(placed.automaton)
                risks |= endangered
            cases = [operation("and", dict.fromkeys([case, *guards])) for case in _convex_cases(placed.edge.guard)]
            return EdgeCondition(cases, frozenset(risks))

        return [condition(placed) for placed in self.edges]
