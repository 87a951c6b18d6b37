"""The values that callers give to parameters, made exact."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from types import MappingProxyType
from typing import TypeVar

from pta.errors import InputError, unknown_name
from pta.linear import Number, Point
from pta.model.expressions import Value

Exact = int | Fraction | float | str  # a float stands for the decimal that it prints as
Valuation = Mapping[str, Exact]
NO_CONSTANTS: Mapping[str, Value] = MappingProxyType({})
Given = TypeVar("Given")


def exact_number(value: Exact, name: str) -> Number:
    try:
        number = Fraction(str(value))
    except (ValueError, ZeroDivisionError):
        raise InputError(f"the value {value!r} of '{name}' is not a number") from None
    return number.numerator if number.denominator == 1 else number


def in_order(given: Mapping[str, Given], names: Sequence[str]) -> list[Given]:
    """What is given for each parameter. An unknown or a missing name is an error."""
    for name in given:
        if name not in names:
            raise unknown_name("parameter", name, names)
    for name in names:
        if name not in given:
            raise InputError(f"the parameter '{name}' has no value")
    return [given[name] for name in names]


def exact_point(point: Valuation, names: Sequence[str]) -> Point:
    return tuple(map(exact_number, in_order(point, names), names))


def constant_texts(constants: Mapping[str, object]) -> dict[str, str]:
    """The values as a result stores them, which is how `--const` reads them."""
    return {name: str(value).lower() for name, value in constants.items()}
