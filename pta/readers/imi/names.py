"""What names stand for, while a model or a property is being read."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from pta.errors import InputError, Place
from pta.model import Model
from pta.model.expressions import (
    Assign,
    Call,
    Clock,
    Expression,
    Function,
    Parameter,
    Select,
    Statement,
    Type,
    Variable,
)
from pta.readers.parsing import Source
from pta.readers.trees import Tree

MAX_EXPANSION = 200_000

Data = Expression | tuple["Data", ...]  # an array is the tuple of its cells
Callee = Function | tuple["Callee", ...]  # a function that returns an array is one function for each cell


class NewArray(tuple[Data, ...]):
    """An array that an expression has just made, as a literal does. Its rows may be older ones."""


class FunctionText(NamedTuple):
    """A function as it was written, and as it was translated, with its arrays still whole."""

    source: Source
    tree: Tree
    formals: tuple[Data, ...]
    statements: tuple[Statement, ...]
    kind: Type | None
    returned: Data  # no cell, if it is void


class ArrayAssignment(NamedTuple):
    statement: Assign
    target: Data
    value: Data


class ArrayCall(NamedTuple):
    """A call that takes or returns an array. There is one `Call` for each cell of the result."""

    calls: tuple[Call, ...]
    arguments: tuple[Data, ...]


@dataclass(eq=False, repr=False)
class ImiNames:
    """The global names. Constants and functions are built on first use, so they can be declared in any order."""

    data: dict[str, Data | Callable[[], Data]] = field(default_factory=dict)
    functions: dict[str, Callee | Callable[[], Callee]] = field(default_factory=dict)
    with_effects: set[Function] = field(default_factory=set)
    automata: dict[str, tuple[int, dict[str, int]]] = field(default_factory=dict)  # index, and its locations'
    accepting: Expression | None = None  # known to properties only
    expanded: int = 0
    numerals: dict[str, Expression] = field(default_factory=dict)  # by their spelling
    roundings: int = 0  # the divisions that were warned of
    texts: dict[Function, FunctionText] = field(default_factory=dict)
    # The model knows only cells. These tell which arrays they came from, by the `id` of a statement or a call,
    # because `v <- u` and `v <- array_copy(u)` translate to equal statements.
    array_assignments: dict[int, ArrayAssignment] = field(default_factory=dict)
    array_calls: dict[int, ArrayCall] = field(default_factory=dict)

    def expand(self, count: int, place: Place) -> None:
        """Count what arrays and `forall` make out of little text."""
        self.expanded += max(count, 0)
        if self.expanded > MAX_EXPANSION:
            raise InputError(f"arrays, templates and forall expand to more than {MAX_EXPANSION} items", place)


def cells(data: Data) -> Iterator[Expression]:
    if isinstance(data, tuple):
        for part in data:
            yield from cells(part)
    else:
        yield data


def functions_of(callee: Callee) -> list[Function]:
    return [each for part in callee for each in functions_of(part)] if isinstance(callee, tuple) else [callee]


def leaves(data: Data) -> Iterator[Expression]:
    """All that the cells can stand for, whatever the values of their indices."""
    for cell in cells(data):
        yield from leaves(cell.options) if isinstance(cell, Select) else [cell]


def mapped(change: Callable[[Expression], Expression], data: Data) -> Data:
    return type(data)(mapped(change, part) for part in data) if isinstance(data, tuple) else change(data)


def shared_levels(data: Data) -> list[int]:
    """For each cell, how many of the arrays around it, from the innermost, existed before this expression."""
    if isinstance(data, NewArray):
        return [levels for part in data for levels in shared_levels(part)]
    return [len(shape(data)) for _ in cells(data)]


def shape(data: Data) -> tuple[int, ...]:
    return (len(data), *(shape(data[0]) if data else ())) if isinstance(data, tuple) else ()


def arrange(items: Iterator[Expression], dimensions: tuple[int, ...]) -> Data:
    """The inverse of `cells`."""
    return tuple(arrange(items, dimensions[1:]) for _ in range(dimensions[0])) if dimensions else next(items)


def cell_names(name: str, dimensions: tuple[int, ...]) -> list[str]:
    names = [name]
    for size in dimensions:
        names = [f"{prefix}[{index}]" for prefix in names for index in range(size)]
    return names


def plain_name(name: str) -> str:
    """IMITATOR's name for a cell, `p___2` for `p[2]`. Parameters bear it, because constraints hold plain names."""
    return name.replace("[", "___").replace("]", "")


def indexed_name(name: str) -> str:
    return re.sub(r"___(\d+)", r"[\1]", name) if "___" in name else str(name)


def regroup(named: Iterable[tuple[str, object]]) -> dict[str, object]:
    """Gather the cells `a[0]`, `a[1]`, ..., which come in order, into arrays."""
    result: dict[str, object] = {}
    rows: dict[str, list[tuple[str, object]]] = {}
    for name, item in named:
        result[name] = item
        array, bracket, _ = name.rpartition("[")
        if bracket and name[-1] == "]":
            rows.setdefault(array, []).append((name, item))
    rows = {array: row for array, row in rows.items() if row[0][0].endswith("[0]")}  # others start at another index
    if rows:
        result |= regroup((array, tuple(item for _, item in row)) for array, row in rows.items())
    return result


def data_of(model: Model) -> Iterator[tuple[str, Expression]]:
    yield from ((indexed_name(name), value) for name, value in model.definitions.items())
    yield from ((variable.name, Variable(index, variable.type)) for index, variable in enumerate(model.variables))
    yield from ((name, Clock(index)) for index, name in enumerate(model.clocks))
    yield from ((indexed_name(name), Parameter(index)) for index, name in enumerate(model.parameters))
