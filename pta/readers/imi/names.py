"""What names stand for, while a model or a property is being read."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from pta.errors import InputError, Place
from pta.model import Model
from pta.model.expressions import Clock, Expression, Function, Parameter, Variable

MAX_EXPANSION = 200_000

Data = Expression | tuple["Data", ...]  # an array is the tuple of its cells
Callee = Function | tuple["Callee", ...]  # a function that returns an array is one function for each cell


@dataclass
class ImiNames:
    """The global names. Constants and functions are built on first use, so they can be declared in any order."""

    data: dict[str, Data | Callable[[], Data]] = field(default_factory=dict)
    functions: dict[str, Callee | Callable[[], Callee]] = field(default_factory=dict)
    with_effects: set[Function] = field(default_factory=set)
    automata: dict[str, tuple[int, dict[str, int]]] = field(default_factory=dict)  # index, and its locations'
    accepting: Expression | None = None  # known to properties only
    expanded: int = 0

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
    return re.sub(r"___(\d+)", r"[\1]", name)


def regroup(named: Iterable[tuple[str, object]]) -> dict[str, object]:
    """Gather the cells `a[0]`, `a[1]`, ..., which come in order, into arrays."""
    result: dict[str, object] = {}
    rows: dict[str, list[tuple[str, object]]] = {}
    for name, item in named:
        result[name] = item
        array, bracket, _ = name.rpartition("[")
        if bracket:
            rows.setdefault(array, []).append((name, item))
    if rows:
        result |= regroup((array, tuple(item for _, item in row)) for array, row in rows.items())
    return result


def data_of(model: Model) -> Iterator[tuple[str, Expression]]:
    yield from ((indexed_name(name), value) for name, value in model.definitions.items())
    yield from ((variable.name, Variable(index, variable.type)) for index, variable in enumerate(model.variables))
    yield from ((name, Clock(index)) for index, name in enumerate(model.clocks))
    yield from ((indexed_name(name), Parameter(index)) for index, name in enumerate(model.parameters))
