"""Global declarations, and those of a process. They make the model's variables, clocks, channels and parameters."""

from dataclasses import dataclass
from typing import Any

from pta.errors import InputError, Place
from pta.model import Channel, Declaration
from pta.model.expressions import Clock, Constant, Expression, Variable, constant
from pta.model.operations import as_real
from pta.readers.trees import Token, parts
from pta.readers.uppaal.code import OLD_CONSTANT, CodeLowering, default_value
from pta.readers.uppaal.data import DEFAULT_RANGE, Basic, DataType, Datum, leaves
from pta.readers.uppaal.names import Namespace, Owner, UserFunction

_HOOKS = ("__ON_CONSTRUCT__", "__ON_BEGIN__")  # UPPAAL calls these by itself, before a query
GLOBAL = Owner()


@dataclass
class DeclarationLowering(CodeLowering):
    owner: Owner = GLOBAL

    def declare(self, item: Any) -> None:
        if item.data == "typedef":
            self.typedef(*parts(item))
        elif item.data == "function":
            self._function(*parts(item))
        elif item.data in ("variables", "old_constants"):
            kind, *listed = parts(item) if item.data == "variables" else [OLD_CONSTANT, *parts(item)]
            for name, dimensions, written in map(parts, listed):
                whole, is_constant = self.type_of(kind, dimensions)
                if written is None and is_constant:
                    raise self.source.error(f"the constant '{name}' has no value", name)
                values = None if written is None else self.initialiser(written, whole)
                self.define(name, whole, is_constant, values, self.source.place(name))
        else:
            raise self.source.error("this cannot stand here, among declarations", item)

    def _function(self, kind: Any, name: Token, parameters: Any, body: Any) -> None:
        if name in _HOOKS:
            raise self.source.error(f"the special function '{name}' is not supported", name)
        # A later declaration of the template must not hide a global name from this function.
        names = Namespace(self.names.outer, self.names.entries) if self.owner.process else self.names
        source = self.source.of(
            ", ".join([*self.source.part.split(", ")[:1] * bool(self.owner.process), f"function {name}"])
        )
        result, formals, place = self.type_of(kind).type, self.formals(parameters), source.place(name)
        function = UserFunction(self.owner.full_name(name), result, formals, body, source, names, place)
        self.names.declare(name, function, place)

    def define(
        self, name: str, whole: DataType, is_constant: bool, values: list[tuple[Datum, Any]] | None, place: Place
    ) -> None:
        """`values` has the first value of each cell, and where it is written in this reader's text."""
        self.inventory.spend(whole.size, place)
        cells = []
        for index, (path, kind) in enumerate(leaves(whole, name)):
            if kind.kind == "void" or (kind.kind == "string" and not is_constant) or (kind.kind == "chan" and values):
                raise InputError(f"'{name}' cannot be declared like this", place)
            if is_constant and values:
                cells.append(self._constant(path, kind, *values[index], place))
                continue
            first = default_value(kind).cells[0]
            if values:
                value, node = values[index]
                first = self.known(self.at(node).converted(value, kind, "is the first value of a variable"), node)
            if not values and (ends := kind.range) and not ends[0] <= 0 <= ends[1]:
                self.inventory.unset[Variable(len(self.inventory.variables), "int")] = ends
                kind = Basic("int", (min(ends[0], 0), max(ends[1], 0)))
            cells.append(self._storage(self.owner.full_name(path), kind, first, place))
        writable = not is_constant and all(kind.kind != "chan" for _, kind in leaves(whole))
        self.names.declare(name, Datum(whole, tuple(cells), writable), place)

    def _constant(self, path: str, kind: Basic, value: Datum, node: Any, place: Place) -> Expression:
        at = self.at(node)
        if kind.kind == "string":
            return value.cells[0]
        if kind.kind in ("clock", "chan"):
            raise InputError(f"a {kind.kind} cannot be a constant", place)
        if spelling := self.inventory.given_name(path, self.owner, place):
            cell = self.inventory.given_value(spelling, kind, place)
        elif kind.kind == "double" or (kind.kind == value.kind == "int"):  # either may depend on a parameter
            cell = self.known(at.number(value), node)
            cell = as_real(cell) if kind.kind == "double" else cell
        else:
            cell = self.known(at.converted(value, kind, "is the value of a discrete constant"), node)
        if isinstance(cell, Constant) and kind.range and not kind.range[0] <= cell.value <= kind.range[1]:
            raise InputError(f"'{path}' is {cell.value}, outside its range {kind.range[0]}..{kind.range[1]}", place)
        if self.owner.full_name(path) != spelling or isinstance(cell, Constant):
            self.inventory.definitions[self.owner.full_name(path)] = cell
        return cell

    def _storage(self, name: str, kind: Basic, first: Expression, place: Place) -> Expression:
        inventory = self.inventory
        if kind.kind == "chan":
            inventory.channels.append(Channel(name, kind.broadcast, kind.urgent))
            return constant(len(inventory.channels) - 1)
        if kind.kind == "clock":
            inventory.clocks[name] = first
            return Clock(len(inventory.clocks) - 1)
        assert isinstance(first, Constant)
        ends = (kind.range or DEFAULT_RANGE) if kind.kind == "int" else None
        if ends and not ends[0] <= first.value <= ends[1]:
            message = f"'{name}' starts at {first.value}, outside its range {ends[0]}..{ends[1]}"
            raise InputError(message, place)
        inventory.variables.append(Declaration(name, kind.stored_as, first.value, ends, place))
        return Variable(len(inventory.variables) - 1, kind.stored_as)
