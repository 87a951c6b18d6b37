"""What names mean, and the variables, clocks, channels and parameters that declarations have made so far."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

from pta.errors import InputError, Place, unknown_name
from pta.model import Channel, Declaration
from pta.model.expressions import Expression, Function, Parameter, Value, Variable, constant
from pta.readers.uppaal.data import Basic, DataType, Datum, first_option, plain
from pta.readers.uppaal.syntax import Excerpt, is_increment
from pta.runtime.limits import poll

MOST_CELLS = 100_000  # of one variable, and of all together
MOST_WORK = 2_000_000  # parts of expressions, once templates, selections, quantifiers and calls are written out


class Alias(NamedTuple):
    """What a `typedef` names."""

    type: DataType
    is_constant: bool = False


class Formal(NamedTuple):
    """A parameter of a function or a template, in UPPAAL's sense of the word."""

    name: str
    type: DataType
    is_constant: bool
    by_reference: bool
    place: Place


@dataclass(eq=False)
class UserFunction:
    """It is lowered when it is called, once for each set of variables that it is given by reference."""

    name: str
    result: DataType
    formals: list[Formal]
    body: Any
    source: Excerpt
    names: "Namespace"
    place: Place
    lowered: dict[object, tuple[Function, bool]] = field(default_factory=dict)  # and whether it changes the state
    active: bool = False

    @cached_property
    def may_change(self) -> set[str]:
        """The names that its body assigns to, or hands to another function."""
        targets = [node.children[0] for node in self.body.subtrees() if node.data == "assignment"]
        targets += (node for node in self.body.subtrees() if node.data == "arguments" or is_increment(node))
        found = set()
        while targets:
            target = targets.pop()
            if isinstance(target, str):
                found.add(target)
            else:
                targets += target.children[: 1 if target.data == "indexed" else None]
        return found


class Namespace:
    def __init__(self, outer: "Namespace | None" = None, entries: Mapping[str, object] | None = None) -> None:
        self.outer, self.entries = outer, dict(entries or {})

    def find(self, name: str) -> object:
        names: Namespace | None = self
        while names is not None:
            if name in names.entries:
                return names.entries[name]
            names = names.outer
        return None

    def __iter__(self) -> Iterator[str]:
        yield from self.entries
        yield from self.outer or ()

    def declare(self, name: str, meaning: object, place: Place) -> None:
        if name in self.entries:
            raise InputError(f"'{name}' is declared twice", place)
        self.entries[str(name)] = meaning


class Processes(NamedTuple):
    """What queries know by one name of the system line: for each choice of arguments, a process's own names."""

    members: dict[tuple[int, ...], Namespace]


class Owner(NamedTuple):
    """Whose declarations are being read: a process's, or with empty names the global ones."""

    process: str = ""
    templates: tuple[str, ...] = ()  # those that it was made from, by partial instantiation

    def full_name(self, name: str) -> str:
        return f"{self.process}.{name}" if self.process else name


class Inventory:
    def __init__(self, constants: Mapping[str, Value], parameters: Collection[str]) -> None:
        self.variables: list[Declaration] = []
        self.clocks: dict[str, Expression] = {}  # with their first values
        self.channels: list[Channel] = []
        self.parameters: list[str] = []
        self.definitions: dict[str, Expression] = {}
        # The variables with no first value whose range leaves out 0. They hold 0, and reading that is an error.
        self.unset: dict[Expression, tuple[int, int]] = {}
        self.work = 0
        self._given: dict[str, Value | None] = {**dict.fromkeys(parameters), **constants}
        self._claimed: dict[str, str] = {}  # the template in which a given name was found

    def spend(self, work: int, place: Place) -> None:
        poll()
        self.work += work
        if self.work > MOST_WORK:
            raise InputError(f"written out, the model has more than {MOST_WORK} parts, which is the limit", place)
        if len(self.variables) + len(self.clocks) + len(self.channels) > MOST_CELLS:
            raise InputError(f"the model has more than {MOST_CELLS} variables, clocks and channels, the limit", place)

    def unset_range(self, cell: Expression) -> tuple[int, int] | None:
        variable = first_option(cell) if self.unset else None
        return self.unset.get(variable) if isinstance(variable, Variable) else None

    def _spellings(self, name: str, owner: Owner) -> list[str]:
        """The given names of a constant: `P(1).k` for one process, `P.k` for all, or `k` if no global has it."""
        spellings = [owner.full_name(name), *(f"{each}.{name}" for each in owner.templates)]
        spellings += [] if self._claimed.get(name) == "" else [name]
        return [spelling for spelling in spellings if spelling in self._given]

    def is_given(self, name: str, owner: Owner) -> bool:
        return bool(self._spellings(name, owner))

    def given_name(self, name: str, owner: Owner, place: Place) -> str | None:
        """The narrowest name by which the user has given this constant a value or a range."""
        template, found = "".join(owner.templates[-1:]), []
        for spelling in self._spellings(name, owner):
            if (claimed := self._claimed.setdefault(spelling, template)) == template:
                found.append(spelling)
            else:
                message = f"both '{claimed}' and '{template}' have a constant '{name}'"
                raise InputError(message, place, f"write {claimed}.{name} or {template}.{name}")
        return found[0] if found else None

    def given_value(self, spelling: str, kind: Basic, place: Place) -> Expression:
        value = self._given[spelling]
        if isinstance(value, bool) != (kind.kind == "bool"):
            raise InputError(f"'{spelling}' needs {'true or false' if kind.kind == 'bool' else 'a number'}", place)
        if value is None:
            if spelling not in self.parameters:
                self.parameters.append(spelling)
            return Parameter(self.parameters.index(spelling))
        if kind.kind == "double":
            return constant(Fraction(value))
        return constant(int(value) if kind.kind == "int" and value.denominator == 1 else value)

    def require_given_names(self) -> None:
        for name in self._given:
            if name not in self._claimed:
                error = unknown_name("constant", name, self.definitions)
                if any(name in (each.name, each.name.rpartition(".")[2]) for each in self.variables):
                    error.hint = f"'{name}' is a variable: declare it 'const'"
                raise error


def built_in_names() -> Namespace:
    entries: dict[str, object] = {}
    for name, bits in (("INT8", 8), ("INT16", 16), ("INT32", 32), ("UINT8", 8), ("UINT16", 16)):
        low = 0 if name[0] == "U" else -(1 << bits - 1)
        high = low + (1 << bits) - 1
        entries |= {f"{name}_MIN": plain(constant(low)), f"{name}_MAX": plain(constant(high))}
        entries[f"{name.lower()}_t"] = Alias(Basic("int", (low, high)))
    numbers = {
        "M_PI": math.pi, "M_PI_2": math.pi / 2, "M_PI_4": math.pi / 4, "M_1_PI": 1 / math.pi, "M_2_PI": 2 / math.pi,
        "M_E": math.e, "M_LN2": math.log(2), "M_LN10": math.log(10), "M_SQRT2": math.sqrt(2),
        "M_SQRT1_2": math.sqrt(0.5), "M_LOG2E": math.log2(math.e), "M_LOG10E": math.log10(math.e),
    }  # fmt: skip
    data: dict[str, Datum] = {name: plain(constant(Fraction(number))) for name, number in numbers.items()}
    return Namespace(None, entries | data)
