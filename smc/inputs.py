"""What a user gives: a model and its properties."""

import os
import re
from collections.abc import Mapping, Sequence

from pta.errors import InputError, unknown_name
from pta.model import Model
from pta.model.expressions import Value
from pta.model.properties import Property
from pta.model.senders import GivenSenders, with_senders
from pta.readers import extension, properties, read_model
from pta.readers.syntaxes import PropertySource, PropertyText, loaded, without_own_constants
from smc import quatex
from smc.dynamics.python import Simulator, constant_names, python_model
from smc.values import Steps, read_values

ModelSource = str | os.PathLike[str] | Model | Simulator


def _is_quatex(item: PropertyText) -> bool:
    return extension(item.source) == ".quatex" or quatex.is_quatex(item.text)


def _read(item: PropertyText | Property, model: Model, constants: Mapping[str, Value]) -> list[Property]:
    if isinstance(item, Property):
        return [item]
    return (
        quatex.parse_quatex(item.text, model, item.source, constants)
        if _is_quatex(item)
        else item.read(model, constants)
    )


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
        self.bounds: dict[str, Steps | list[Value]] = {}  # the ranges written in the properties' own bounds
        self._items = [item if isinstance(item, Property) else self._lifted(item) for item in loaded(queries)]
        if not self._items:
            raise InputError("there is no property to check", hint="give one, as in --property 'P=? [ F<=10 done ]'")
        self._outside_model: set[str] = set()
        self._last: tuple[dict[str, Value], Model] | None = None

    def _lifted(self, item: PropertyText) -> PropertyText:
        if not _is_quatex(item) and item.language == "prism" and re.search(r"\d\s*:\s*[\d.]", item.text):
            text, ranges = properties.lift_ranges(item.text, item.source)
            for name, steps in read_values(ranges, item.source).ranged.items():
                if self.bounds.setdefault(name, steps) != steps:
                    hint = "name the bound, as in F<=T, and give --const T=0:10"
                    raise InputError("two properties have different ranges on their bounds", hint=hint)
            item = item._replace(text=text)
        return item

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
            self._last = without_own_constants(
                lambda some: (some, with_senders(self._read_model(some), self._senders)), own, self._items
            )
            self._outside_model |= own.keys() - self._last[0].keys()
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
        return model, [each for item in self._items for each in _read(item, model, constants)]
