"""Typed expressions and statements, the same for every input language.

Names are resolved to indices, and arrays, templates, formulas and constants are gone: readers expand them.
Numbers are exact. Integers never wrap.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal, NamedTuple

from pta.errors import Place
from pta.immutable import immutable
from pta.model.containers import ContainerOperator, ContainerShape

Value = bool | int | Fraction


class Compound(NamedTuple):
    """The type of a container or of a binary word, whose values are those of `pta.model.containers`."""

    shape: ContainerShape | Literal["binary"]
    item: "Type | None" = None  # None for a word, and for a container that is empty, and so fits any
    size: int = 0  # of an array or a word


Type = Literal["bool", "int", "real"] | Compound

Operator = ContainerOperator | Literal[
    "+", "*", "min", "max", "and", "or",  # two or more operands; "and" and "or" stop at the first that decides
    "-", "pow", "log",  # log(x, base)
    "/",  # real division
    "quotient", "remainder",  # integer division that truncates towards zero, and what it leaves
    "mod",  # never negative: mod(-1, 3) is 2
    "bit_and", "bit_or", "bit_xor", "shift_right",  # on integers in two's complement
    "within",  # value, low, high: the value, and an error if it is outside that range
    "negate", "abs", "floor", "ceil", "not",
    "round",  # ties go up: round(-1.5) is -1
    "=", "!=", "<", "<=", ">=", ">",
    "if",  # condition, then, else; evaluates one branch
]  # fmt: skip
COMPARISONS = frozenset({"=", "!=", "<", "<=", ">=", ">"})


class Expression:
    """The base of all expressions, and of the formulas in `pta.model.properties`."""

    __slots__ = ()

    @property
    def type(self) -> Type:
        raise NotImplementedError

    @property
    def children(self) -> tuple["Expression", ...]:
        return ()

    def walk(self) -> Iterator["Expression"]:
        """This expression and all below it. Bodies of functions are not entered."""
        pending: list[Expression] = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += reversed(node.children)


@immutable
class Constant(Expression):
    value: Value
    kind: Type  # kept apart from the value because True == 1 == Fraction(1)

    @property
    def type(self) -> Type:
        return self.kind


def constant(value: Value) -> Constant:
    return Constant(value, "bool" if isinstance(value, bool) else "int" if isinstance(value, int) else "real")


TRUE = constant(True)
FALSE = constant(False)


@immutable
class Variable(Expression):
    """A discrete variable: `Model.variables[index]`, or with `local` a slot of the running function or update."""

    index: int
    kind: Type
    local: bool = False

    @property
    def type(self) -> Type:
        return self.kind


@immutable
class Clock(Expression):
    index: int

    @property
    def type(self) -> Type:
        return "real"


@immutable
class Parameter(Expression):
    index: int

    @property
    def type(self) -> Type:
        return "real"


@immutable
class InLocation(Expression):
    automaton: int
    location: int

    @property
    def type(self) -> Type:
        return "bool"


@immutable
class ActionTaken(Expression):
    """In properties only: the step that led to this state carried the action."""

    action: str

    @property
    def type(self) -> Type:
        return "bool"


@immutable
class TakesEdge(Expression):
    """In rewards on steps only: the step that is about to be taken uses this edge, by its index in its location."""

    automaton: int
    location: int
    edge: int

    @property
    def type(self) -> Type:
        return "bool"


@immutable
class Operation(Expression):
    operator: Operator
    operands: tuple[Expression, ...]
    kind: Type
    place: Place | None = field(default=None, compare=False, repr=False)

    @property
    def type(self) -> Type:
        return self.kind

    @property
    def children(self) -> tuple[Expression, ...]:
        return self.operands


@immutable
class Select(Expression):
    """`options[index]`, which is how an array is read or written. An index out of range is an error."""

    options: tuple[Expression, ...]
    index: Expression
    place: Place | None = field(default=None, compare=False, repr=False)

    @property
    def type(self) -> Type:
        return self.options[0].type

    @property
    def children(self) -> tuple[Expression, ...]:
        return (*self.options, self.index)


@immutable
class Call(Expression):
    function: "Function"
    arguments: tuple[Expression, ...]
    place: Place | None = field(default=None, compare=False, repr=False)

    @property
    def type(self) -> Type:
        return self.function.result or "bool"

    @property
    def children(self) -> tuple[Expression, ...]:
        return self.arguments


@immutable
class Draw(Expression):
    """A random real: uniform(low, high), normal(mean, deviation), exponential(rate), or one of `samples`."""

    distribution: Literal["uniform", "normal", "exponential", "empirical"]
    arguments: tuple[Expression, ...] = ()
    samples: tuple[float, ...] = ()
    place: Place | None = field(default=None, compare=False, repr=False)

    @property
    def type(self) -> Type:
        return "real"

    @property
    def children(self) -> tuple[Expression, ...]:
        return self.arguments


@immutable
class Assign:
    """Evaluate every value, then store each in its target: a `Variable`, a `Clock`, or a `Select` of those."""

    targets: tuple[Expression, ...]
    values: tuple[Expression, ...]
    place: Place | None = field(default=None, compare=False, repr=False)


@immutable
class If:
    condition: Expression
    then: tuple["Statement", ...]
    otherwise: tuple["Statement", ...] = ()


@immutable
class While:
    condition: Expression
    body: tuple["Statement", ...]
    place: Place | None = field(default=None, compare=False, repr=False)


@immutable
class Evaluate:
    """Call a function for its effects."""

    call: Call


@immutable
class Return:
    value: Expression


Statement = Assign | If | While | Evaluate | Return


@dataclass(frozen=True, eq=False)
class Function:
    """A user's function. Its arguments arrive in the first local slots. It cannot call itself."""

    name: str
    arguments: tuple[Type, ...]
    result: Type | None
    body: tuple[Statement, ...]
