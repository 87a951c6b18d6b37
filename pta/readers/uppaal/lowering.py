"""What all lowering shares: the names in force, the code emitted so far, constants and types."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Self

from pta.errors import Place, unknown_name
from pta.model.evaluation import Environment, compile_expression, is_timed, nodes_read
from pta.model.expressions import (
    Assign,
    Clock,
    Constant,
    Draw,
    Expression,
    InLocation,
    Parameter,
    Statement,
    Type,
    Variable,
    constant,
)
from pta.readers.trees import Token, parts
from pta.readers.uppaal.arithmetic import Operators
from pta.readers.uppaal.data import (
    ArrayOf,
    Basic,
    DataType,
    Datum,
    Record,
    plain,
)
from pta.readers.uppaal.names import MOST_CELLS, Alias, Inventory, Namespace
from pta.readers.uppaal.syntax import Excerpt


class _Metered(Environment):
    """For a constant that calls a function, whose loops count towards the reader's limit."""

    def __init__(self, inventory: Inventory, place: Place) -> None:
        super().__init__()
        self._inventory, self._place = inventory, place

    def spend(self, work: int) -> None:
        self._inventory.spend(work, self._place)


@dataclass
class Frame:
    """The code of one function or one update, so far."""

    block: list[Statement] = field(default_factory=list)
    slots: int = 0
    changes_state: bool = False

    def local(self, kind: Type) -> Variable:
        self.slots += 1
        return Variable(self.slots - 1, kind, local=True)

    def saved(self, cell: Expression) -> Expression:
        """The value that a cell has now."""
        if isinstance(cell, Constant) or is_timed(cell):
            return cell
        self.block.append(Assign((copy := self.local(cell.type),), (cell,)))
        return copy

    @contextmanager
    def apart(self) -> Iterator[list[Statement]]:
        """Collects the statements that are emitted meanwhile, for the caller to place."""
        outer, self.block = self.block, []
        yield self.block
        self.block = outer


@dataclass
class Lowering:
    inventory: Inventory
    names: Namespace
    source: Excerpt
    frame: Frame | None = None  # None where nothing may change, as in a guard
    in_invariant: bool = False

    def inner(self, entries: dict[str, object] | None = None) -> Self:
        return replace(self, names=Namespace(self.names, entries))

    def at(self, node: Any) -> Operators:
        return Operators(self.source.place(node), self.inventory)

    def emit(self, *statements: Statement) -> None:
        assert self.frame is not None
        self.frame.block += statements

    def changing(self, node: Any) -> Frame:
        if self.frame is None:
            raise self.source.error("only an update can change a variable or draw a random number", node)
        return self.frame

    def read(self, node: Any) -> Datum:
        raise NotImplementedError

    def known(self, cell: Expression, node: Any) -> Expression:
        """A constant, or a term over parameters."""
        if isinstance(cell, Constant):
            return cell
        for count, part in enumerate(nodes_read([cell])):
            if isinstance(part, Clock | Draw | InLocation) or (isinstance(part, Variable) and not part.local):
                raise self.source.error("this must be a constant, but it depends on the state", node)
            if count > MOST_CELLS:
                raise self.source.error(f"written out, this constant has more than {MOST_CELLS} parts", node)
        if any(isinstance(part, Parameter) for part in cell.walk()):
            return cell
        return Constant(compile_expression(cell)(_Metered(self.inventory, self.source.place(node))), cell.type)

    def whole_number(self, node: Any, use: str) -> int:
        number = self.known(self.at(node).integer(replace(self, frame=None).read(node), use), node)
        assert isinstance(number, Constant)
        return int(number.value)

    def type_of(self, tree: Any, dimensions: Any = None) -> Alias:
        *prefixes, base = parts(tree)
        whole, is_constant = self._base_type(base)
        if "urgent" in prefixes or "broadcast" in prefixes:
            if not isinstance(whole, Basic) or whole.kind != "chan":
                raise self.source.error("only a channel can be urgent or broadcast", tree)
            urgent, broadcast = whole.urgent or "urgent" in prefixes, whole.broadcast or "broadcast" in prefixes
            whole = replace(whole, urgent=urgent, broadcast=broadcast)
        for size in reversed(parts(dimensions)):
            if getattr(size, "data", "") == "built_in" or (isinstance(size, Token) and self._is_type(size)):
                indices = self.values_of(self._base_type(size).type, size)
            else:
                indices = range(self.whole_number(size, "sizes an array"))
            if not indices or (indices.stop - indices.start) * whole.size > MOST_CELLS:
                raise self.source.error(f"an array must have between 1 and {MOST_CELLS} cells", size)
            whole = ArrayOf(whole, indices)
        return Alias(whole, is_constant or "const" in prefixes)

    def _is_type(self, token: Token) -> bool:
        return isinstance(self.names.find(token), Alias)

    def _base_type(self, node: Any) -> Alias:
        if isinstance(node, Token):
            if not isinstance(alias := self.names.find(node), Alias):
                types = (name for name in self.names if isinstance(self.names.find(name), Alias))
                raise unknown_name("type", node, ["int", "bool", "clock", "chan", *types], self.source.place(node))
            return alias
        word, *rest = parts(node)
        if word == "struct":
            declared = ((parts(each), kind) for kind, *listed in map(parts, rest[1:-1]) for each in listed)
            fields = tuple((str(name), self.type_of(kind, sizes).type) for (name, sizes, _), kind in declared)
            if len(dict(fields)) < len(fields) or Record(fields).size > MOST_CELLS:
                raise self.source.error(f"a struct needs distinct fields, and at most {MOST_CELLS} cells", word)
            return Alias(Record(fields))
        if not rest:
            return Alias(Basic(word.value))
        ends = [self.whole_number(end, "bounds a type") for end in rest[1::2]]
        low, high = ends if word == "int" else (0, ends[0] - 1)
        if low > high:
            raise self.source.error(f"the range {low}..{high} is empty", word)
        return Alias(Basic("int", (low, high)))

    def values_of(self, whole: DataType, node: Any) -> range:
        if not isinstance(whole, Basic) or whole.range is None:
            raise self.source.error("this must be a scalar set or a bounded integer, such as int[0,3]", node)
        if whole.range[1] - whole.range[0] >= MOST_CELLS:
            raise self.source.error(f"this type has more than {MOST_CELLS} values, which is the limit here", node)
        return range(whole.range[0], whole.range[1] + 1)

    def each(self, name: Token, kind: Any) -> Iterator[Self]:
        """Once for each value of a type, with the name bound to it."""
        place = self.source.place(name)
        for value in self.values_of(self.type_of(kind).type, kind):
            self.inventory.spend(1, place)
            yield self.inner({str(name): plain(constant(value))})
