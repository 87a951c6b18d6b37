"""What is known at one place in a file, and the checks of types that all expressions there go through."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from pta.model.expressions import (
    Call,
    Clock,
    Compound,
    Constant,
    Draw,
    Expression,
    Function,
    Operation,
    Operator,
    Parameter,
    Type,
    constant,
)
from pta.model.operations import common_type, operation, type_name
from pta.readers.imi.names import Data, ImiNames, cells, shape
from pta.readers.imi.order import accesses_of
from pta.readers.parsing import Source
from pta.readers.trees import Node, Token

_NUMBERS = ("int", "real")
_ARITHMETIC = frozenset({"sum", "product", "minus", "scaled", "array"})

# IMITATOR's numerals take the type of what surrounds them, so `7/2` is 3 among ints and 3.5 elsewhere.
# A context is that type where it is known, or else the expressions to look at.
TypeContext = Type | Sequence[Node]


def _innermost(kind: Type) -> Type:
    """The type of the numbers in a container, however deeply they are nested."""
    return _innermost(kind.item or "int") if isinstance(kind, Compound) else kind


@dataclass(eq=False, repr=False)
class ImiScope(ABC):
    names: ImiNames
    source: Source
    bound: Mapping[str, Data] = field(default_factory=dict)  # locals, template arguments and forall indices
    aliases: Mapping[str, str] = field(default_factory=dict)  # the actions given to a template
    effects: bool = False  # are calls that change variables allowed?
    draws: bool = False
    rounds: bool = True  # may a division of constant ints drop a remainder? Not in declarations.
    # Is offered each call of a function. If it writes out the function's body instead, it returns the result.
    inline: Callable[[Function, Token, list[Node]], Data | None] | None = None

    def binding(self, name: str, data: Data) -> Self:
        return replace(self, bound={**self.bound, name: data})

    @abstractmethod
    def data(self, node: Node, context: TypeContext | None = None) -> Data:
        """Translate an expression, which may be an array."""

    def scalar(self, node: Node, context: TypeContext | None = None) -> Expression:
        data = self.data(node, context)
        if isinstance(data, tuple):
            raise self.source.error("type error: this is an array", node, "name one of its cells, as in a[0]")
        return data

    def typed(self, node: Node, wanted: Type) -> Expression:
        return self.converted(self.scalar(node, wanted), wanted, node)

    def converted(self, value: Expression, wanted: Type, node: Node) -> Expression:
        found = value.type
        if found == wanted or (found, wanted) == ("int", "real"):
            return value
        if isinstance(wanted, Compound) and common_type(found, wanted) == wanted:
            return Constant(value.value, wanted) if isinstance(value, Constant) else value
        if wanted == "int" and isinstance(value, Constant) and found == "real" and value.value.denominator == 1:
            return constant(int(value.value))
        if wanted == "int":
            self.untimed(value, node, "an integer")
        hint = "round it with floor, ceil or round" if (found, wanted) == ("real", "int") else None
        raise self.source.error(f"type error: expected {type_name(wanted)}, found {type_name(found)}", node, hint)

    def discrete(self, node: Node, wanted: Type, role: str) -> Expression:
        return self.untimed(self.typed(node, wanted), node, role)

    def untimed(self, value: Expression, node: Node, role: str) -> Expression:
        """Refuse clocks and parameters. A random draw may depend on parameters."""
        pending = [value]
        while pending:
            part = pending.pop()
            if isinstance(part, Clock | Parameter):
                raise self.source.error(f"{role} cannot depend on a {type(part).__name__.lower()}", node)
            if not isinstance(part, Draw):
                pending += part.children
        return value

    def known(self, node: Node, wanted: Type, role: str) -> Any:
        """The value of an expression that must be constant."""
        return self.value_of(self.discrete(node, wanted, role), node, role)

    def value_of(self, value: Expression, node: Node, role: str) -> Any:
        if isinstance(value, Constant):
            return value.value
        if all(part.children or isinstance(part, Constant) for part in value.walk()) and not any(
            isinstance(part, Call | Draw) for part in value.walk()
        ):
            hint = "look for a division by zero, an index out of range or a huge power"
            raise self.source.error(f"{role} cannot be computed", node, hint)
        raise self.source.error(f"{role} must be constant", node)

    def apply(self, operator: Operator, operands: Sequence[Expression], node: Node) -> Expression:
        return operation(operator, operands, self.source.place(node))

    def compare(self, relation: Operator, left: Data, right: Data, sign: Token) -> Expression:
        if not isinstance(left, tuple) and not isinstance(right, tuple):
            if relation in ("=", "!=") or (left.type in _NUMBERS and right.type in _NUMBERS):
                return operation(relation, (left, right), self.source.place(sign))
            if left.type == right.type == "bool":  # False is less than True
                left, right = (self.apply("if", [side, constant(1), constant(0)], sign) for side in (left, right))
            elif isinstance(left.type, Compound) and left.type.shape == "binary":
                place, words = self.source.place(sign), (left, self.converted(right, left.type, sign))
                left, right = (Operation("unsigned", (word,), "int", place) for word in words)
            elif "bool" in (left.type, right.type):
                hint = "write a < b & b < c for a < b < c"
                raise self.source.error(f"type error: '{sign}' compares a Boolean with a number", sign, hint)
            return self.apply(relation, [left, right], sign)
        if shape(left) != shape(right) or relation not in ("=", "!="):
            raise self.source.error("type error: arrays are compared with = or <>, to arrays of their size", sign)
        pairs = [self.apply(relation, pair, sign) for pair in zip(cells(left), cells(right), strict=True)]
        return self.apply("and" if relation == "=" else "or", pairs, sign)

    def numerals_type(self, context: TypeContext) -> Type:
        context = _innermost(context) if isinstance(context, Compound) else context
        assert not isinstance(context, Compound)
        if context == "int" or context == "real":
            return context
        found: set[Type] = set()
        pending: list[Node] = [] if isinstance(context, str) else list(context)
        while pending:
            node = pending.pop()
            if isinstance(node, Token) and node.type != "NAME":
                if node.type == "NUMBER" and not node.isdigit():
                    return "real"
            elif not isinstance(node, Token) and node.data in _ARITHMETIC:
                pending += node.children
            elif not isinstance(node, Token) and node.data == "call" and node.children[0] == "pow":
                pending += node.children[1:2]
            else:
                if not isinstance(node, Token):  # nested divisions translate their parts again and again
                    self.names.expand(1, self.source.place(node))
                scope = replace(self, inline=None) if self.inline else self
                for cell in cells(scope.data(node, "real")):
                    found.add(_innermost(cell.type))
        return "int" if found == {"int"} else "real"

    def repeatable(self, values: Iterable[Expression], node: Node, role: str) -> None:
        """Refuse values with side effects, where they would be evaluated more than once.

        An array is translated into one expression for each cell, so a part that the cells share is evaluated for each.
        """
        if accesses_of(values).has_effects:
            hint = "assign it to a variable first"
            raise self.source.error(f"{role} cannot change variables or draw a number", node, hint)
