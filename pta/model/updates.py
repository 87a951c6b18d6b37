"""Running the updates of one step, and remembering what they did for the values that they read."""

import itertools
from collections.abc import Iterable, Sequence
from operator import is_not
from typing import Any

from pta.errors import InputError
from pta.model import Model
from pta.model.compiled import CompiledEdge, reader_of, variables_in
from pta.model.evaluation import Affine, Environment, compile_statements, expressions_read, nodes_read, unit_forms
from pta.model.expressions import Assign, InLocation, Value, Variable
from pta.model.printing import value_text
from pta.model.resets import Resets
from pta.model.steps import conflicting_writes, written_variables

_MOST_REMEMBERED = 1024  # updates that read a counter may never meet the same values twice


class StepUpdates:
    """The updates of the branches that are taken together. Each branch is an edge and an index."""

    def __init__(self, model: Model, branches: Sequence[tuple[CompiledEdge, int]]) -> None:
        self._model = model
        forms = unit_forms(len(model.parameters) + len(model.clocks))
        self._parameters, self._clocks = forms[: len(model.parameters)], forms[len(model.parameters) :]
        self._parts = [(edge, compile_statements(edge.edge.branches[index].updates)) for edge, index in branches]
        statements = [each for edge, index in branches for each in edge.edge.branches[index].updates]
        nodes = list(nodes_read(expressions_read(statements)))
        self._written = written_variables(statements)
        targets = (target for each in statements if isinstance(each, Assign) for target in each.targets)
        surely = {target.index for target in targets if isinstance(target, Variable) and not target.local}
        # A variable that may stay as it is counts as read.
        self._read = reader_of({*variables_in(nodes), *(self._written - surely)})
        self._room = 0 if any(isinstance(node, InLocation) for node in nodes) else _MOST_REMEMBERED
        self._known: dict[Any, tuple[list[tuple[int, Value]], Resets]] = {}
        self._resets: Resets = ()

    def apply(self, locations: tuple[int, ...], values: tuple[Value, ...]) -> tuple[tuple[Value, ...], Resets]:
        """The values after the step, and its resets."""
        known = self._known.get(key := self._read(values))
        if known is None:
            known = self._run(locations, values)
            if len(self._known) < self._room:
                self._known[key] = known
        writes, resets = known
        if not writes:
            return values, resets
        changed = list(values)
        for variable, value in writes:
            changed[variable] = value
        return tuple(changed), resets

    def _run(self, locations: tuple[int, ...], values: tuple[Value, ...]) -> tuple[list[tuple[int, Value]], Resets]:
        model, clocks = self._model, self._clocks
        own = after = Environment(locations, list(values), list(clocks), self._parameters)
        writers: dict[tuple[bool, int], CompiledEdge] = {}
        for edge, update in self._parts:
            if model.simultaneous_updates:
                own = Environment(locations, _NotingWrites(values), _NotingWrites(clocks), self._parameters)
            own.declarations = model.variables
            update(own)
            if own is not after:
                self._merge_writes(edge, own, after, writers)
        zeros = (0,) * (len(self._parameters) + len(clocks))
        resets = tuple(
            (clock, value.numbers if isinstance(value := after.clocks[clock], Affine) else (*zeros, value))
            for clock in itertools.compress(itertools.count(), map(is_not, after.clocks, clocks))
        )
        if resets != self._resets:  # otherwise the steps share one tuple
            self._resets = resets
        return [(variable, after.values[variable]) for variable in self._written], self._resets

    def _merge_writes(
        self, edge: CompiledEdge, own: Environment, after: Environment, writers: dict[tuple[bool, int], CompiledEdge]
    ) -> None:
        """Add one automaton's part to a simultaneous update. `writers` says who has written each variable or clock."""
        model = self._model
        for is_clock, cells, merged in ((False, own.values, after.values), (True, own.clocks, after.clocks)):
            for index in cells.written:
                first = writers.setdefault((is_clock, index), edge)
                old, new = (getattr(each, "numbers", each) for each in (merged[index], cells[index]))
                if first is not edge and old != new:
                    name = model.clocks[index] if is_clock else model.variables[index].name
                    values = "" if tuple in (type(old), type(new)) else f" ({value_text(old)} and {value_text(new)})"
                    names = (model.automata[each.automaton].name for each in (first, edge))
                    message = conflicting_writes(name, *names) + values
                    raise InputError(message, edge.edge.place, f"the other write is at {first.edge.place}")
                merged[index] = cells[index]


class _NotingWrites(list[Any]):
    """A list that remembers which of its cells were written, even with the value that they had."""

    def __init__(self, cells: Iterable[Any]) -> None:
        super().__init__(cells)
        self.written: list[int] = []

    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(index, value)
        self.written.append(index)
