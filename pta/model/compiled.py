"""Locations and edges with their conditions compiled for exact evaluation, as far as a search asks for them."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial, reduce
from operator import itemgetter, or_
from typing import Any

from pta.errors import InputError
from pta.linear import Piece, Region
from pta.memo import Memo
from pta.model import ONE, Location
from pta.model.evaluation import Environment, compile_cases, compile_expression, nodes_read
from pta.model.expressions import COMPARISONS, TRUE, Call, Constant, Expression, Operation, Value, Variable
from pta.model.steps import PlacedEdge, Port, StepTable
from pta.model.tally import Tallies

Values = tuple[Value, ...]


def variables_in(nodes: Iterable[Expression]) -> list[int]:
    return [node.index for node in nodes if type(node) is Variable and not node.local]


def reader_of(variables: set[int]) -> Callable[[Values], Any]:
    """Picks what some variables hold out of a state's values, as a key."""
    return itemgetter(*variables) if variables else len


def awaited_value(guard: Expression) -> tuple[int, Value] | None:
    """A variable and a value, if without that value the guard is false and nothing in it can fail."""
    for test in guard.children if type(guard) is Operation and guard.operator == "and" else (guard,):
        match test:
            case Variable(index, "bool", False):
                return index, True
            case Operation(operator, operands) if operator in COMPARISONS or operator == "not":
                for variable, other in ((operands[0], operands[-1]), (operands[-1], operands[0])):
                    if type(variable) is Variable and variable.kind in ("int", "bool") and not variable.local:
                        if operator == "not":
                            return variable.index, False
                        if operator == "=" and type(other) is Constant:
                            return variable.index, other.value
                if operands[0].children or operands[-1].children or Call in map(type, operands):
                    return None
            case _:
                return None
    return None


class CompiledCondition:
    """A guard or an invariant, which remembers its convex cases for the values of the variables that it reads."""

    __slots__ = ("_evaluate", "_known", "_read", "condition", "variables")

    def __init__(self, condition: Expression, has_variables: bool) -> None:
        self.condition = condition
        self.variables = set(variables_in(nodes_read([condition]))) if has_variables else set()
        self._read, self._evaluate = reader_of(self.variables), compile_cases(condition)
        self._known: dict[Any, Region] = {}

    def cases(self, values: Values, environment: Callable[[], Environment]) -> Region:
        found = self._known.get(key := self._read(values))
        if found is None:
            found = self._known[key] = self._evaluate(environment())
        return found


class CompiledEdge:
    __slots__ = ("alone", "automaton", "committed", "edge", "guard", "is_sure", "placed")

    def __init__(self, placed: PlacedEdge, guard: CompiledCondition, committed: bool) -> None:
        self.placed, self.automaton, self.edge = placed, placed.automaton, placed.edge
        self.guard, self.committed = guard, committed
        branches = placed.edge.branches
        self.is_sure = len(branches) == 1 and (branches[0].weight is ONE or branches[0].weight == ONE)
        self.alone = (self,)


# One convex case of a guard, after the edge as a tuple of one. With no edge, it is a case of staying out.
GuardCase = tuple[tuple[CompiledEdge, ...], Piece | InputError]


class CompiledPort:
    """The edges by which a port leaves one location."""

    __slots__ = ("_edges", "offers", "read")

    def __init__(self, edges: list[CompiledEdge]) -> None:
        self._edges = edges
        self.read = reader_of(set().union(*[edge.guard.variables for edge in edges]))
        self.offers: dict[Any, list[GuardCase]] = {}  # by what `read` gives

    def offer(self, values: Values, environment: Callable[[], Environment]) -> list[GuardCase]:
        found: list[GuardCase] = []
        for edge in self._edges:
            try:
                for case in edge.guard.cases(values, environment):
                    found.append((edge.alone, case))
            except InputError as error:  # a fault only if the other automata offer this action too
                found.append((edge.alone, error))
        self.offers[self.read(values)] = found
        return found


class CompiledLocation:
    __slots__ = ("flows", "invariant", "leaving", "location", "ports", "weight")

    def __init__(self, location: Location, edges: list[PlacedEdge], invariant: CompiledCondition) -> None:
        self.location, self.invariant = location, invariant
        self.flows = [(c, compile_expression(r) if isinstance(r, Expression) else r) for c, r in location.flows]
        self.leaving: dict[int, list[PlacedEdge]] = {}  # by port
        for placed in edges:
            self.leaving.setdefault(placed.port, []).append(placed)
        self.ports: dict[int, CompiledPort] = {}  # those that have been asked for
        self.weight = 0  # in a tally


class CompiledAutomata:
    """The locations that a search has met, by automaton and index."""

    def __init__(self, table: StepTable, tallies: Tallies, live: Sequence[Sequence[int] | None]) -> None:
        """`live` has the live clocks of each location, or None for an automaton in which variables decide them."""
        self._table, self._model, self._tallies, self._live = table, table.model, tallies, live
        self.locations = [Memo(partial(self._new_location, automaton)) for automaton in range(len(live))]
        self._port_weights = cache(tallies.port_weights)
        self._conditions: dict[int, CompiledCondition] = {}  # by `id`, since edges share their guards
        # By variable and value, the flags of the synchronisations with a port that waits for it.
        self._waiting: dict[int, dict[Value, int]] = {}

    def _condition(self, condition: Expression) -> CompiledCondition:
        found = self._conditions.get(id(condition))
        if found is None:
            found = self._conditions[id(condition)] = CompiledCondition(condition, bool(self._model.variables))
        return found

    def _new_location(self, automaton: int, index: int) -> CompiledLocation:
        location, tallies = self._model.automata[automaton].locations[index], self._tallies
        here = CompiledLocation(location, self._table.leaving[automaton][index], self._condition(location.invariant))
        weight = tallies.urgent_unit * location.urgent + tallies.committed_unit * location.committed
        weight += (location.invariant != TRUE) << tallies.bounding + automaton
        weight += bool(location.flows) << tallies.flowing + automaton
        if (live := self._live[automaton]) is None or live[index]:
            weight += (1 << tallies.timing + automaton) + (tallies.live_weights[live[index]] if live else 0)
        for port, edges in here.leaving.items():
            waiting, ready, flags = self._port_weights(port)
            awaited = [awaited_value(placed.edge.guard) for placed in edges] if self._model.variables else [None]
            weight += waiting if all(awaited) else ready
            for variable, value in filter(None, awaited if all(awaited) else ()):
                woken = self._waiting.setdefault(variable, {})
                woken[value] = woken.get(value, 0) | flags
        here.weight = weight
        self.locations[automaton][index] = here
        return here

    def woken(self, values: Values) -> int:
        """The flags of the synchronisations with a port that waits for one of these values."""
        if not (waiting := self._waiting):
            return 0
        flags: Iterable[int] = filter(None, map(dict.get, waiting.values(), map(values.__getitem__, waiting)))
        return reduce(or_, flags, 0)

    def offer(
        self, port: Port, locations: tuple[int, ...], values: Values, environment: Callable[[], Environment]
    ) -> list[GuardCase]:
        """The cases of the port's guards that the variables allow."""
        here = self.locations[port.automaton][locations[port.automaton]]
        compiled = here.ports.get(port.number)
        if compiled is None:
            leaving, committed = here.leaving.get(port.number, ()), here.location.committed
            edges = [CompiledEdge(placed, self._condition(placed.edge.guard), committed) for placed in leaving]
            compiled = here.ports[port.number] = CompiledPort(edges)
        found = compiled.offers.get(compiled.read(values))
        return compiled.offer(values, environment) if found is None else found
