"""UPPAAL's types, and data of those types as flat lists of the model's expressions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from pta.errors import Place
from pta.model.expressions import Constant, Expression, Select, Type, constant
from pta.model.operations import operation

Kind = Literal["int", "bool", "double", "clock", "chan", "void", "string"]
DEFAULT_RANGE = (-32768, 32767)


@dataclass(frozen=True)
class Basic:
    kind: Kind
    range: tuple[int, int] | None = None  # of an integer, as declared
    urgent: bool = False
    broadcast: bool = False

    @property
    def size(self) -> int:
        return 1

    @property
    def stored_as(self) -> Type:
        return "bool" if self.kind == "bool" else "int" if self.kind == "int" else "real"


@dataclass(frozen=True)
class ArrayOf:
    element: "DataType"
    indices: range

    @cached_property
    def size(self) -> int:
        return self.element.size * len(self.indices)


@dataclass(frozen=True)
class Record:
    fields: tuple[tuple[str, "DataType"], ...]

    @cached_property
    def size(self) -> int:
        return sum(part.size for _, part in self.fields)


DataType = Basic | ArrayOf | Record
INTEGER, BOOLEAN, DOUBLE, CLOCK, VOID = Basic("int"), Basic("bool"), Basic("double"), Basic("clock"), Basic("void")


def members(whole: ArrayOf | Record) -> list[tuple[str, DataType]]:
    """Each with the text that selects it."""
    if isinstance(whole, ArrayOf):
        return [(f"[{index}]", whole.element) for index in whole.indices]
    return [(f".{name}", part) for name, part in whole.fields]


def leaves(whole: DataType, name: str = "") -> Iterator[tuple[str, Basic]]:
    """The cells of a type, in order, with names such as `queue[2].size`."""
    if isinstance(whole, Basic):
        yield name, whole
    else:
        for selector, part in members(whole):
            yield from leaves(part, name + selector)


def type_words(whole: DataType) -> str:
    if isinstance(whole, Basic):
        return "urgent " * whole.urgent + "broadcast " * whole.broadcast + whole.kind
    return f"array of {len(whole.indices)} {type_words(whole.element)}" if isinstance(whole, ArrayOf) else "struct"


def same_shape(first: DataType, second: DataType, exactly: bool) -> bool:
    """Unless `exactly`, numbers and Booleans can stand for each other."""
    if isinstance(first, Basic) and isinstance(second, Basic):
        numbers = {"int", "bool", "double", "clock"}
        return first.kind == second.kind or (not exactly and {first.kind, second.kind} <= numbers)
    if isinstance(first, ArrayOf) and isinstance(second, ArrayOf):
        return len(first.indices) == len(second.indices) and same_shape(first.element, second.element, exactly)
    if isinstance(first, Record) and isinstance(second, Record) and len(first.fields) == len(second.fields):
        pairs = zip(first.fields, second.fields, strict=True)
        return all(name == other and same_shape(ours, theirs, exactly) for (name, ours), (other, theirs) in pairs)
    return False


def within(number: Expression, low: int, high: int, place: Place | None) -> Expression:
    return operation("within", [number, constant(low), constant(high)], place)


class Datum(NamedTuple):
    """A value, or with `writable` a place that holds one. A channel's cell is its number.

    An `int` has a real cell if it depends on a parameter, which takes rational values.
    """

    type: DataType
    cells: tuple[Expression, ...]
    writable: bool = False

    @property
    def kind(self) -> Kind | None:
        return self.type.kind if isinstance(self.type, Basic) else None

    def element(self, index: Expression, place: Place) -> "Datum":
        """An index out of range fails only if it is evaluated, since a guard may rule that out."""
        assert isinstance(self.type, ArrayOf)
        element, indices, size = self.type.element, self.type.indices, self.type.element.size
        if isinstance(index, Constant) and index.value in indices:
            start = indices.index(int(index.value)) * size
            return Datum(element, self.cells[start : start + size], self.writable)
        if indices.start:
            index = operation("-", [within(index, indices[0], indices[-1], place), constant(indices.start)], place)
        cells = tuple(Select(self.cells[offset::size], index, place) for offset in range(size))
        return Datum(element, cells, self.writable)

    def field(self, name: str) -> "Datum | None":
        start = 0
        for own, part in self.type.fields if isinstance(self.type, Record) else ():
            if own == name:
                return Datum(part, self.cells[start : start + part.size], self.writable)
            start += part.size
        return None

    def with_indices(self, replacement: Callable[[Expression], Expression]) -> "Datum":
        """The same place, with each index that selects it replaced. Cells share their indices."""
        replaced: dict[int, Expression] = {}

        def rebuilt(cell: Expression) -> Expression:
            if not isinstance(cell, Select):
                return cell
            if id(cell.index) not in replaced:
                replaced[id(cell.index)] = replacement(cell.index)
            return Select(tuple(map(rebuilt, cell.options)), replaced[id(cell.index)], cell.place)

        return self._replace(cells=tuple(map(rebuilt, self.cells)))


def single(kind: Basic, cell: Expression) -> Datum:
    return Datum(kind, (cell,))


def plain(cell: Expression) -> Datum:
    """An expression of the model as a datum, with the UPPAAL type that matches its own."""
    return single({"bool": BOOLEAN, "int": INTEGER, "real": DOUBLE}[str(cell.type)], cell)


def first_option(cell: Expression) -> Expression:
    """One of the variables, clocks or constants that a cell may stand for. All are of one kind."""
    while isinstance(cell, Select):
        cell = cell.options[0]
    return cell
