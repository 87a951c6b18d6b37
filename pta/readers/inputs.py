"""What every entry point takes: a path or a model, with properties as text, as files or already read."""

import os
from collections.abc import Collection, Mapping
from fractions import Fraction
from typing import TYPE_CHECKING

from pta.errors import InputError
from pta.linear import Point
from pta.model import Model
from pta.model.expressions import Value
from pta.model.valuations import Exact, Valuation, exact_number, exact_point
from pta.readers import LANGUAGES, as_properties, extension, read_model
from pta.readers.parsing import Source
from pta.readers.points import parse_assignments, read_point, read_values
from pta.readers.values import as_number, parse_values

if TYPE_CHECKING:
    from pta.model.properties import Property
    from pta.readers.syntaxes import PropertySources

ModelOrPath = Model | str | os.PathLike[str]
GivenConstants = Mapping[str, Exact | bool] | str | None
GivenPoint = Valuation | str | os.PathLike[str] | None
GivenRanges = Mapping[str, tuple[Exact, Exact]] | str | None


def as_constants(given: GivenConstants) -> dict[str, Value]:
    """From a mapping, or from text such as `N=5, rate=1/2`."""
    if isinstance(given, str):
        return parse_assignments(given) if given.strip() else {}
    values = (given or {}).items()
    return {name: value if isinstance(value, bool | Fraction) else exact_number(value, name) for name, value in values}


def as_model(model: ModelOrPath, constants: GivenConstants = None, parameters: Collection[str] = ()) -> Model:
    return read_inputs(model, (), constants, parameters)[0]


def properties_for(model: Model, properties: "PropertySources", constants: GivenConstants) -> "tuple[Property, ...]":
    """Like `as_properties`. The model is read already, so each constant must be one of the properties' own."""
    return as_properties(read_inputs(model, properties, constants)[1], model)


def as_point(given: GivenPoint, model: Model) -> Point:
    """From a mapping, a file, or text such as `delay=30, period=1/2`."""
    return exact_point(given if isinstance(given, Mapping) else read_point(given, model), model.parameters)


def as_ranges(given: GivenRanges) -> dict[str, tuple[Fraction, Fraction]]:
    """From a mapping to pairs, or from text such as `delay=1..50, period=2..3`."""
    if isinstance(given, str):
        entries = parse_values(Source("--within", given)).entries.items()
        given = {
            name: (as_number(name, each), as_number(name, each) if each.high is None else each.high)
            for name, each in entries
        }
    ranges = {
        name: (Fraction(exact_number(low, name)), Fraction(exact_number(high, name)))
        for name, (low, high) in (given or {}).items()
    }
    for name, (low, high) in ranges.items():
        if high < low:
            raise InputError(f"the range of '{name}' is empty", hint=f"write {name} = {high} .. {low}")
    return ranges


def has_only_constants(path: object) -> bool:
    """Whether it names a UPPAAL model, which declares no parameters."""
    return isinstance(path, str | os.PathLike) and LANGUAGES.get(extension(path)) in ("xml", "xta", "ta")


def parameters_at(path: ModelOrPath, point: GivenPoint) -> Collection[str]:
    """The constants that a reference point makes parameters."""
    if not point or not has_only_constants(path):
        return ()
    return tuple(point if isinstance(point, Mapping) else read_values(point))


def with_point(path: ModelOrPath, constants: GivenConstants, at: GivenPoint) -> tuple[GivenConstants, GivenPoint]:
    """In a UPPAAL model, a point gives values to constants."""
    if not at or not has_only_constants(path):
        return constants, at
    point = as_constants(at if isinstance(at, Mapping) else read_values(at))
    whole = {name: int(value) if value == int(value) else value for name, value in point.items()}
    return {**as_constants(constants), **whole}, None


def read_inputs(
    model: ModelOrPath,
    properties: "PropertySources",
    constants: GivenConstants = None,
    parameters: Collection[str] = (),
) -> "tuple[Model, list[Property], dict[str, Value]]":
    """The model, the properties, and those of the constants that are the model's. The others are the properties' own.

    Of several properties, some may be `Refused`.
    """
    values = as_constants(constants)
    if not properties and not (isinstance(model, Model) and values):  # then their readers are not even loaded
        return model if isinstance(model, Model) else read_model(model, values, parameters), [], values
    from pta.readers.syntaxes import PropertyText, loaded, read_each, without_own_constants

    items = loaded(properties)
    if isinstance(model, Model):
        for name in values:
            if name in model.definitions or name in model.parameters:
                hint = "give it where the model is read, or where its map is made"
                raise InputError(f"'{name}' cannot be given a value, since the model is already read", hint=hint)
            if not any(isinstance(item, PropertyText) and item.mentions(name) for item in items):
                raise InputError(f"no property mentions the constant '{name}'")
        return model, read_each(items, model, values), {}
    path = model
    model, its_own = without_own_constants(lambda own: (read_model(path, own, parameters), own), values, items)
    if clash := {*model.clocks, *(variable.name for variable in model.variables)} & values.keys() - its_own.keys():
        raise InputError(f"'{min(clash)}' is not a constant of the model, and cannot be given a value")
    return model, read_each(items, model, values), its_own
