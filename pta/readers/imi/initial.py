"""The `init` section: initial locations, values and the initial constraint."""

from dataclasses import dataclass, field, replace
from typing import Any

from pta.errors import Place
from pta.model import Declaration
from pta.model.evaluation import is_timed
from pta.model.expressions import Compound, Constant, Expression, Value, Variable, constant
from pta.model.operations import operation
from pta.readers.imi.automata import condition
from pta.readers.imi.expressions import ImiExpressionReader
from pta.readers.imi.includes import Items
from pta.readers.imi.names import Data, ImiNames, arrange, cells, shape
from pta.readers.imi.statements import values_for
from pta.readers.trees import Node, parts


def _sets(scope: ImiExpressionReader, name: Node, value: Node) -> bool:
    """In the older form of `init`, the equation `i = 0` gives a variable its value."""
    is_variable = all(isinstance(cell, Variable) for cell in cells(scope.data(name)))
    return is_variable and not any(map(is_timed, cells(scope.data(value))))


@dataclass(eq=False, repr=False)
class InitialState:
    names: ImiNames
    variables: list[Declaration]
    locations: dict[int, int] = field(default_factory=dict)
    values: dict[int, Value] = field(default_factory=dict)
    place: Place | None = None
    _constraints: list[tuple[ImiExpressionReader, Node]] = field(default_factory=list)

    def read(self, items: Items) -> Expression:
        """Set `locations` and `variables`, and return the constraint, in which variables stand for their values."""
        for source, tree in items["init"]:
            keyword, *entries = parts(tree)
            self.place = self.place or source.place(keyword)
            for entry in entries:
                self._entry(ImiExpressionReader(self.names, source, rounds=False), entry)
        for index, value in self.values.items():
            self.variables[index] = replace(self.variables[index], initial=value)
        start = replace(self.names, data={name: self._at_start(data) for name, data in self.names.data.items()})
        return operation(
            "and",
            [
                condition(replace(scope, names=start), node, scope.source.place(node))
                for scope, node in self._constraints
            ],
        )

    def _at_start(self, data: Any) -> Data:
        values = (self._first(cell) if isinstance(cell, Variable) else cell for cell in cells(data))
        return arrange(values, shape(data))

    def _first(self, variable: Variable) -> Expression:
        value = self.variables[variable.index].initial
        return Constant(value, variable.kind) if isinstance(variable.kind, Compound) else constant(value)

    def _entry(self, scope: ImiExpressionReader, node: Node) -> None:
        rule, nodes = getattr(node, "data", None), parts(node)
        if rule == "conjunction":
            for part in nodes:
                self._entry(scope, part)
        elif rule in ("each_setting", "for_all"):
            for inner in scope.each(*parts(nodes[0])):
                self._entry(inner, nodes[1])
        elif rule == "set_location" or (rule in ("in_location", "is_in") and nodes[1] in (None, "=")):
            start = scope.location(nodes[0], nodes[-1])
            if self.locations.setdefault(start.automaton, start.location) != start.location:
                raise scope.source.error("this automaton is given two initial locations", nodes[-1])
        elif rule == "set_variable" or (rule == "compared" and nodes[1] == "=" and _sets(scope, nodes[0], nodes[2])):
            self._set(scope, nodes[0], nodes[-1])
        elif rule == "compared" and nodes[1] == "=" and _sets(scope, nodes[2], nodes[0]):
            self._set(scope, nodes[2], nodes[0])
        else:
            self._constraints.append((scope, node))

    def _set(self, scope: ImiExpressionReader, name: Node, node: Node) -> None:
        target = scope.data(name)
        targets = [cell for cell in cells(target) if isinstance(cell, Variable)]
        if not targets:
            hint = "clocks and parameters belong after 'continuous ='"
            raise scope.source.error("only a discrete variable can be given a value here", name, hint)
        for variable, expression in zip(targets, values_for(scope, node, targets[0].type, shape(target)), strict=True):
            value = scope.value_of(expression, node, "an initial value")
            if self.values.setdefault(variable.index, value) != value:
                raise scope.source.error(f"'{self.variables[variable.index].name}' is given two initial values", name)
