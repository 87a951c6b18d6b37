"""Clocks, parameters, variables, constants and functions."""

import itertools
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, TypeVar

from pta.errors import InputError, unknown_name
from pta.model import Declaration
from pta.model.expressions import (
    Clock,
    Compound,
    Constant,
    Expression,
    Function,
    Parameter,
    Type,
    Value,
    Variable,
    constant,
)
from pta.model.operations import as_real, type_name
from pta.readers.imi.containers import first_value
from pta.readers.imi.expressions import ImiExpressionReader
from pta.readers.imi.functions import read_function
from pta.readers.imi.includes import Items
from pta.readers.imi.names import Data, ImiNames, arrange, cell_names, plain_name
from pta.readers.imi.statements import discrete_type, read_type, values_for
from pta.readers.linearity import check_linear
from pta.readers.parsing import MAX_DIGITS, warn
from pta.readers.trees import Node, Token, Tree, parts

_MAX_TERMS = 10_000
_Result = TypeVar("_Result")


@dataclass(eq=False, repr=False)
class Declarations:
    given: Mapping[str, Value]
    promoted: Collection[str]
    names: ImiNames = field(default_factory=ImiNames)
    clocks: list[str] = field(default_factory=list)
    parameters: list[str] = field(default_factory=list)
    variables: list[Declaration] = field(default_factory=list)
    definitions: dict[str, Expression] = field(default_factory=dict)
    functions: dict[str, Function] = field(default_factory=dict)
    has_region: bool = False  # `var init : region;`, which only version 2 allows

    def read(self, items: Items) -> None:
        declared: dict[str, tuple[ImiExpressionReader, Token, Tree, Node | None]] = {}
        for source, section in items["variables"]:
            scope = ImiExpressionReader(self.names, source, rounds=False)
            for *entries, type_tree in map(parts, parts(section)):
                if type_tree.children == ["region"]:
                    self.has_region = True
                    continue
                for name, *rest in map(parts, entries):
                    value = rest[0] if rest else None
                    if name not in declared:
                        declared[name] = (scope, name, type_tree, value)
                    elif declared[name][2:] != (type_tree, value):  # included files often repeat a declaration
                        first = declared[name][0].source.place(declared[name][1])
                        raise source.error(f"'{name}' is declared twice, differently", name, f"it is also at {first}")
        for name, (scope, token, type_tree, value) in declared.items():
            self.names.data[str(name)] = _once(scope, token, self._declare, scope, token, type_tree, value)
        for source, tree in items["function"]:
            scope, name = ImiExpressionReader(self.names, source), parts(tree)[0]
            if name in self.names.functions:
                raise source.error(f"the function '{name}' is defined twice", name)
            self.names.functions[str(name)] = _once(scope, name, read_function, scope, tree)

        for name, entry in self.names.data.items():
            self.names.data[name] = entry() if callable(entry) else entry
        self.names.data = {name: data for name, data in self.names.data.items() if data != ()}
        pending = [entry() if callable(entry) else entry for entry in self.names.functions.values()]
        for callee in pending:
            if isinstance(callee, tuple):
                pending += callee
            else:
                self.functions[callee.name] = callee
        for name in (*self.given, *self.promoted):
            if name not in self.definitions and name not in self.parameters:
                raise unknown_name("constant or parameter", name, [*self.definitions, *self.parameters])

    def _declare(self, scope: ImiExpressionReader, name: Token, type_tree: Tree, value: Node | None) -> Data:
        word, dimensions = read_type(scope, type_tree)
        if word == "action":  # actions have names of their own
            return ()
        if word == "clock" and value is not None:
            warn(f"'{name}' is declared with a value, so it is a constant and not a clock", scope.source.place(name))
        kind = "real" if word in ("clock", "parameter", "constant") else discrete_type(scope, word)
        names = cell_names(str(name), dimensions)
        if value is None and word not in ("parameter", "constant"):
            return arrange((self._variable(scope, name, cell, word, kind) for cell in names), dimensions)
        values = [None] * len(names) if value is None else values_for(scope, value, kind, dimensions)
        defined = [
            self._constant(scope, name, plain_name(cell) if word == "parameter" else cell, word, kind, each)
            for cell, each in zip(names, values, strict=True)
        ]
        return arrange(iter(defined), dimensions)

    def _variable(
        self, scope: ImiExpressionReader, name: Token, cell: str, word: str | Compound, kind: Type
    ) -> Expression:
        if word == "clock":
            self.clocks.append(cell)
            return Clock(len(self.clocks) - 1)
        self.variables.append(Declaration(cell, kind, first_value(kind), place=scope.source.place(name)))
        return Variable(len(self.variables) - 1, kind)

    def _constant(
        self,
        scope: ImiExpressionReader,
        name: Token,
        cell: str,
        word: str | Compound,
        kind: Type,
        value: Expression | None,
    ) -> Expression:
        if isinstance(kind, Compound):
            if cell in self.given or cell in self.promoted:
                raise scope.source.error(f"'{cell}' is {type_name(kind)}, and cannot be given a number", name)
            assert value is not None
            value = self.definitions[cell] = Constant(scope.value_of(value, name, f"the value of '{name}'"), kind)
            return value
        if cell in self.given:
            value = _given(cell, self.given[cell], kind)
        elif cell in self.promoted or (value is None and word == "parameter"):
            if kind == "bool":
                raise scope.source.error(f"the Boolean '{cell}' cannot be a parameter", name)
            self.parameters.append(cell)
            return Parameter(len(self.parameters) - 1)
        elif value is None:
            hint = f"write {name} = 1 in its declaration, or give --const {name}=1"
            raise scope.source.error(f"the constant '{name}' has no value", name, hint)
        terms = list(itertools.islice(value.walk(), _MAX_TERMS))
        if len(terms) == _MAX_TERMS:
            raise scope.source.error(f"the value of '{name}' has more than {_MAX_TERMS} terms", name)
        if any(isinstance(term, Parameter) for term in terms) and not any(
            isinstance(term, Variable | Clock) for term in terms
        ):
            check_linear(value, scope.source.place(name))
        else:
            number = Fraction(scope.value_of(value, name, f"the value of '{name}'"))
            if max(abs(number.numerator), number.denominator).bit_length() > 4 * MAX_DIGITS:
                raise scope.source.error(f"the value of '{name}' has more than {MAX_DIGITS} digits", name)
        self.definitions[cell] = as_real(value) if kind == "real" else value
        return self.definitions[cell]


def _given(name: str, value: Value, kind: Type) -> Constant:
    if isinstance(value, bool) != (kind == "bool") or (kind == "int" and value.denominator != 1):
        raise InputError(f"'{name}' must be {type_name(kind)}, but is given {value}")
    return constant(int(value) if kind == "int" else value)


def _once(
    scope: ImiExpressionReader, name: Token, build: Callable[..., _Result], *arguments: Any
) -> Callable[[], _Result]:
    """Defer `build` to its first use, and notice a definition that needs itself."""
    started = False
    built: list[_Result] = []

    def result() -> _Result:
        nonlocal started
        if not built:
            if started:
                raise scope.source.error(f"'{name}' is defined in terms of itself", name, "recursion is not supported")
            started = True
            built.append(build(*arguments))
        return built[0]

    return result
