"""Building a model in code. Conditions and updates are text, as in an `.imi` file."""

import re
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Self

from pta.errors import InputError, unknown_name
from pta.model import Model
from pta.model.expressions import Value, constant
from pta.readers import parse_model

_TYPES = {"bool": "bool", "int": "int", "real": "rational"}


def _name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise InputError(f"{name!r} cannot be a name", hint="a name is made of ASCII letters, digits and _")
    return name


class AutomatonBuilder:
    """Its first location is the initial one. Its alphabet is the actions of its edges."""

    def __init__(self, name: str) -> None:
        self.name = _name(name)
        self._locations: dict[str, list[str]] = {}
        self._actions: dict[str, None] = {}
        self._sends: set[str] = set()

    def location(
        self,
        name: str,
        invariant: str = "True",
        *,
        urgent: bool = False,
        accepting: bool = False,
        rates: Mapping[str, int | Fraction] | None = None,
    ) -> Self:
        if name in self._locations:
            raise InputError(f"the automaton '{self.name}' already has a location '{name}'")
        flows = ", ".join(f"{_name(clock)}' = {rate}" for clock, rate in (rates or {}).items())
        marks = "urgent " * urgent + "accepting " * accepting
        self._locations[name] = [
            f"{marks}loc {_name(name)}: invariant {invariant}" + f" flow {{ {flows} }}" * bool(flows)
        ]
        return self

    def edge(
        self,
        source: str,
        target: str | Mapping[str, str | Fraction | float],
        guard: str = "True",
        *,
        action: str | None = None,
        updates: str = "",
    ) -> Self:
        """`target` is a location, or a probability for each of several."""
        if source not in self._locations:
            raise unknown_name("location", source, self._locations)
        words = [f"    when {guard}"]
        if action:
            self._actions[_name(action)] = None
            words.append(f"sync {action}")
        if updates:
            words.append(f"do {{ {updates} }}")
        if isinstance(target, str):
            words.append(f"goto {_name(target)};")
        else:
            words += ["choose {", *(f"{chance}: goto {_name(name)};" for name, chance in target.items()), "};"]
        self._locations[source].append(" ".join(words))
        return self

    def sends(self, action: str) -> Self:
        """Mark this automaton as the one that times a shared action, which one of its edges has."""
        if action not in self._actions:
            raise unknown_name("action", action, self._actions)
        self._sends.add(action)
        return self

    def initial(self) -> str:
        if not self._locations:
            raise InputError(f"the automaton '{self.name}' has no location")
        return next(iter(self._locations))

    def text(self) -> str:
        lines = [line for location in self._locations.values() for line in location]
        actions = ", ".join(action + "!" * (action in self._sends) for action in self._actions)
        return "\n".join([f"automaton {self.name}", f"actions: {actions};", *lines, "end"])


class ModelBuilder:
    """Clocks start at 0. Parameters are at least 0 and satisfy `constraint`. Values give variables their types."""

    def __init__(
        self,
        clocks: Iterable[str] = (),
        parameters: Iterable[str] = (),
        variables: Mapping[str, Value] | None = None,
        constraint: str = "True",
    ) -> None:
        self._clocks, self._parameters = list(map(_name, clocks)), list(map(_name, parameters))
        self._variables = {_name(name): value for name, value in (variables or {}).items()}
        self._constraint = constraint
        self._automata: list[AutomatonBuilder] = []

    def automaton(self, name: str) -> AutomatonBuilder:
        self._automata.append(AutomatonBuilder(name))
        return self._automata[-1]

    def text(self) -> str:
        """The model as an `.imi` file. Errors point into this text."""
        types = [(name, "clock") for name in self._clocks] + [(name, "parameter") for name in self._parameters]
        types += [(name, _TYPES[str(constant(value).type)]) for name, value in self._variables.items()]
        discrete = [f"loc[{automaton.name}] := {automaton.initial()}" for automaton in self._automata]
        discrete += [f"{name} := {value}" for name, value in self._variables.items()]
        continuous = [f"{name} = 0" for name in self._clocks] + [f"{name} >= 0" for name in self._parameters]
        return "\n".join(
            [
                "var",
                *(f"    {name} : {kind};" for name, kind in types),
                *(automaton.text() for automaton in self._automata),
                "init := {",
                f"    discrete = {', '.join(discrete)};",
                f"    continuous = {' & '.join([*continuous, self._constraint])};",
                "}",
                "end\n",
            ]
        )

    def build(self) -> Model:
        return parse_model(self.text())
