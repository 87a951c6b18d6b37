"""What a box says about the design under study. None of it changes a tile or a colour."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from pta.linear import Number, number_text


class Tolerance(NamedTuple):
    """How far a parameter may stray from its value in the design."""

    amount: Fraction
    is_percentage: bool = False

    def at(self, value: Fraction) -> Fraction:
        """In the parameter's own unit."""
        return abs(value) * self.amount / 100 if self.is_percentage else self.amount

    def __str__(self) -> str:
        return number_text(self.amount) + "%" * self.is_percentage


@dataclass(frozen=True)
class Annotations:
    designs: Mapping[str, Mapping[str, Fraction]] = field(default_factory=dict)  # points of the box, by their names
    units: Mapping[str, str] = field(default_factory=dict)
    tolerances: Mapping[str, Tolerance] = field(default_factory=dict)

    def quantity(self, name: str, text: str) -> str:
        """A value of a parameter, followed by its unit if it has one."""
        unit = self.units.get(name, "")
        return text + unit[1:] if unit.startswith("1/") else f"{text} {unit}".rstrip()

    def point_text(self, point: Mapping[str, Number]) -> str:
        return ", ".join(f"{name} = {self.quantity(name, number_text(value))}" for name, value in point.items())

    def axis_label(self, name: str) -> str:
        return f"{name} ({self.units[name]})" if name in self.units else name
