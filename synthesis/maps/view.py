"""Which plane of the parameter space a map shows."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from operator import mul

from pta.errors import InputError, unknown_name
from pta.linear import Constraint, Number
from pta.model.valuations import exact_number

AxisRange = tuple[Fraction, Fraction]
SliceValues = Mapping[str, Number | float | str]
AxisRanges = Mapping[str, tuple[Number | float | str, Number | float | str]]
PlaneLine = tuple[int, int, int]  # a*x + b*y + c, in the plane of a view

_UNIT = (Fraction(0), Fraction(1))
_LARGEST_DRAWN = 10**150  # areas must fit a float


@dataclass(frozen=True)
class View:
    """Up to two parameters on the axes, and a value for each of the others."""

    ranges: Mapping[str, AxisRange]
    axes: tuple[str, ...]
    at: Mapping[str, Fraction]

    @cached_property
    def frame(self) -> tuple[AxisRange, AxisRange]:
        """The ranges across and up. A missing axis runs from 0 to 1, and no constraint depends on it."""
        across, up, *_ = *(self.ranges[name] for name in self.axes), _UNIT, _UNIT
        if max(map(abs, across + up)) > _LARGEST_DRAWN:
            raise InputError("cannot draw a range that goes beyond 1e150")
        return across, up

    @cached_property
    def _substitution(self) -> tuple[int, list[int], list[int]]:
        scale = math.lcm(*[value.denominator for value in self.at.values()])
        weights = [int(self.at.get(name, 0) * scale) for name in self.ranges]
        return scale, weights, [list(self.ranges).index(name) for name in self.axes]

    def line(self, face: Constraint) -> PlaneLine:
        """A positive multiple of a constraint's left side, with the slice's values put in."""
        scale, weights, indices = self._substitution
        a, b, *_ = *[face.coefficients[index] * scale for index in indices], 0, 0
        return a, b, sum(map(mul, face.coefficients, weights), face.constant * scale)


def exact_values(values: SliceValues, names: Iterable[str]) -> dict[str, Fraction]:
    """Parameter values as fractions. A float means the decimal that it prints as."""
    known, exact = list(names), {}
    for name, value in values.items():
        if name not in known:
            raise unknown_name("parameter", name, known)
        exact[name] = Fraction(exact_number(value, name))
    return exact


def choose_axes(order: Sequence[str], axes: Sequence[str] | None, at: SliceValues) -> tuple[str, ...]:
    """The axes that were asked for, or the first two parameters that have no value in `at`."""
    if axes is None:
        return tuple(name for name in order if name not in at)[:2]
    chosen = tuple(name.strip() for name in (axes.split(",") if isinstance(axes, str) else axes))
    if not 1 <= len(chosen) <= 2:
        raise InputError(f"a map has one or two axes, not {len(chosen)}", hint="give the others values with --at")
    for name in chosen:
        if name not in order:
            raise unknown_name("parameter", name, order)
        if chosen.count(name) > 1:
            raise InputError(f"'{name}' is on both axes")
        if name in at:
            raise InputError(f"'{name}' is an axis, so it cannot also be given a value")
    return chosen


def box_view(
    ranges: Mapping[str, AxisRange],
    order: Sequence[str] = (),
    axes: Sequence[str] | None = None,
    at: SliceValues | None = None,
) -> View:
    """A view of a box. Parameters that are neither on an axis nor in `at` stand in the middle of their ranges."""
    given = exact_values(at or {}, ranges)
    for name, value in given.items():
        low, high = ranges[name]
        if not low <= value <= high:
            raise InputError(f"{name} = {value} is outside the box, where {name} = {low} .. {high}")
    names = list(dict.fromkeys([*order, *ranges]))
    chosen = choose_axes(names, axes, given)
    return View(ranges, chosen, {name: given.get(name, _middle(*ranges[name])) for name in names if name not in chosen})


def _middle(low: Fraction, high: Fraction) -> Fraction:
    """An integer where one is near, since the integer points are the first to be covered."""
    middle = Fraction(low + high, 2)
    return Fraction(math.floor(middle)) if high - low >= 2 else middle
