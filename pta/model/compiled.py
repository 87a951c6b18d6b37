"""Locations and edges with their conditions and updates compiled for exact evaluation."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple

from pta.errors import InputError
from pta.linear import Piece
from pta.model import ONE, Location
from pta.model.clock_usage import conditions_of
from pta.model.evaluation import (
    Condition,
    Environment,
    Evaluator,
    compile_cases,
    compile_condition,
    compile_expression,
    compile_statements,
    nodes_read,
)
from pta.model.expressions import TRUE, Expression, Value, Variable
from pta.model.steps import PlacedEdge


class CompiledBranch(NamedTuple):
    target: int
    update: Evaluator | None
    weight: Evaluator


class CompiledEdge:
    def __init__(self, placed: PlacedEdge) -> None:
        self.placed, self.automaton, self.edge = placed, placed.automaton, placed.edge
        self.guard = compile_cases(placed.edge.guard)
        self.is_sure = len(placed.edge.branches) == 1 and placed.edge.branches[0].weight == ONE

    @cached_property
    def branches(self) -> list[CompiledBranch]:
        return [
            CompiledBranch(b.target, compile_statements(b.updates) if b.updates else None, compile_expression(b.weight))
            for b in self.edge.branches
        ]


GuardCase = tuple[CompiledEdge | None, Piece | InputError]  # one convex case of a guard; with no edge, of staying out


class Offers(NamedTuple):
    """What one automaton can do, given the variables that it reads."""

    edges: dict[int, list[GuardCase]]  # by port
    offered: int  # a bit for each synchronisation
    refused: int


def _variables_in(conditions: Iterable[Expression]) -> list[int]:
    return sorted({node.index for node in nodes_read(conditions) if isinstance(node, Variable) and not node.local})


class CompiledLocation:
    def __init__(self, location: Location, edges: list[PlacedEdge]) -> None:
        self.location = location
        self._invariant: Condition = compile_condition(location.invariant)
        self.edges = list(map(CompiledEdge, edges))
        self.flows = [(c, compile_expression(r) if isinstance(r, Expression) else r) for c, r in location.flows]
        reads, self._bounding = _variables_in(conditions_of(location)), _variables_in([location.invariant])
        self._invariants: dict[tuple[Value, ...], Piece | None] = {}
        self.offers: dict[Any, Offers] = {}  # by what `read` gives
        self.read: Callable[[tuple[Value, ...]], Any] = itemgetter(*reads) if reads else len
        self.bounds, self.urgent = location.invariant != TRUE, location.urgent

    def invariant_in(self, values: Sequence[Value], environment: Callable[[], Environment]) -> Piece | None:
        key = tuple([values[variable] for variable in self._bounding]) if self._bounding else ()
        if key not in self._invariants:
            self._invariants[key] = self._invariant(environment())
        return self._invariants[key]


class _NotingWrites(list[Any]):
    """A list that remembers which of its cells were written, even with the value that they had."""

    def __init__(self, cells: Iterable[Any]) -> None:
        super().__init__(cells)
        self.written: list[int] = []

    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(index, value)
        self.written.append(index)


def noting_writes(environment: Environment) -> Environment:
    environment.values, environment.clocks = _NotingWrites(environment.values), _NotingWrites(environment.clocks)
    return environment
