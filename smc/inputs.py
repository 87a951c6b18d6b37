"""What a user gives: a model and its properties."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pta.errors import InputError, UnknownName, unknown_name
from pta.model import Model
from pta.model.expressions import Value
from pta.model.properties import Property
from pta.model.senders import GivenSenders, with_senders
from pta.readers import extension, properties, read_model
from pta.runtime.files import read_text
from smc import quatex
from smc.dynamics.python import Simulator, constant_names, python_model
from smc.values import Steps, read_values

ModelSource = str | os.PathLike[str] | Model | Simulator
PropertySource = str | os.PathLike[str] | Property

PROPERTY_FILES = (".props", ".prop", ".pctl", ".csl", ".quatex")


def is_file(item: object) -> bool:
    if isinstance(item, str):
        return "[" not in item and (extension(item) in PROPERTY_FILES or os.path.isfile(item))
    return isinstance(item, os.PathLike)


class _Text(NamedTuple):
    text: str
    source: str

    def names(self) -> set[str]:
        return (quatex.mentioned_names if self.is_quatex else properties.mentioned_names)(self.text, self.source)

    @property
    def is_quatex(self) -> bool:
        return extension(self.source) == ".quatex" or quatex.is_quatex(self.text)

    def read(self, model: Model, constants: Mapping[str, Value]) -> list[Property]:
        if self.is_quatex:
            return quatex.parse_quatex(self.text, model, self.source, constants)
        return properties.parse_properties(self.text, model, self.source, constants)


class Inputs:
    """A model and its properties, which can be read for any values of the constants."""

    def __init__(
        self,
        model: ModelSource,
        queries: PropertySource | Sequence[PropertySource],
        senders: GivenSenders = (),
    ) -> None:
        self._senders = senders
        self._source = os.fspath(model) if isinstance(model, os.PathLike) else model
        self._items: list[_Text | Property] = []
        self.bounds: dict[str, Steps | list[Value]] = {}  # the ranges written in the properties' own bounds
        for item in [queries] if isinstance(queries, str | os.PathLike | Property) else queries:
            if isinstance(item, Property):
                self._items.append(item)
            else:
                text = os.fspath(item)
                self._add(_Text(read_text(text), text) if is_file(item) else _Text(text, "<property>"))
        if not self._items:
            raise InputError("there is no property to check", hint="give one, as in --property 'P=? [ F<=10 done ]'")
        self._outside_model: set[str] = set()
        self._last: tuple[dict[str, Value], Model] | None = None

    def _add(self, item: _Text) -> None:
        if not item.is_quatex and re.search(r"\d\s*:\s*[\d.]", item.text):
            text, ranges = properties.lift_ranges(item.text, item.source)
            for name, steps in read_values(ranges, item.source).ranged.items():
                if self.bounds.setdefault(name, steps) != steps:
                    hint = "name the bound, as in F<=T, and give --const T=0:10"
                    raise InputError("two properties have different ranges on their bounds", hint=hint)
            item = item._replace(text=text)
        self._items.append(item)

    def _read_model(self, constants: dict[str, Value]) -> Model:
        source = self._source
        if isinstance(source, str) and extension(source) == ".maude":
            from smc.maude.simulator import maude_model

            return maude_model(source, constants, (item.text for item in self._items))
        if isinstance(source, str) and extension(source) != ".py":
            return read_model(source, constants)
        known = constant_names(source) if isinstance(source, str) else []
        if unknown := [name for name in constants if name not in known]:
            raise unknown_name("constant", unknown[0], known)
        return source if isinstance(source, Model) else python_model(source, constants)

    def model(self, constants: Mapping[str, Value]) -> Model:
        """A constant that the model lacks may belong to a property."""
        own = {name: value for name, value in constants.items() if name not in self._outside_model | set(self.bounds)}
        if self._last is None or self._last[0] != own:
            try:
                self._last = own, with_senders(self._read_model(own), self._senders)
            except UnknownName as error:
                texts = (item for item in self._items if isinstance(item, _Text))
                if error.place or error.name not in own or not any(error.name in text.names() for text in texts):
                    raise
                self._outside_model.add(error.name)
                return self.model(constants)
        return self._last[1]

    def read(self, constants: Mapping[str, Value]) -> tuple[Model, list[Property]]:
        model = self.model(constants)
        taken = {*model.definitions, *model.parameters, *model.clocks, *(variable.name for variable in model.variables)}
        if clash := taken & (self._outside_model | set(self.bounds)):
            name = min(clash)
            if name in self.bounds:
                hint = "name the bound, as in F<=T, and give --const T=0:10"
                raise InputError(f"a range on a bound is called '{name}', which the model uses", hint=hint)
            raise InputError(f"'{name}' is not a constant of the model, and cannot be given a value")
        found = ([item] if isinstance(item, Property) else item.read(model, constants) for item in self._items)
        return model, [each for some in found for each in some]
