"""How much room a design has: the distance from its point to the nearest point that is not good."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from numbers import Real
from typing import NamedTuple, Protocol

from pta.errors import InputError, Place
from pta.geometry.polyhedra import find_point
from pta.linear import Constraint, Piece, Point, Region, axis_bound, in_piece, in_region
from pta.model.annotations import Tolerance
from pta.model.valuations import Exact
from pta.runtime.limits import Budget, in_force
from synthesis.summary.distances import Length, Nearest, Surroundings

GivenTolerances = str | Mapping[str, Exact | Tolerance]

_SEARCH_STEPS = 400_000  # a few seconds


class Room(NamedTuple):
    """How far one parameter may move while the others stay. It is infinite if the edge of the box comes first."""

    down: Length
    up: Length


@functools.total_ordering
@dataclass(frozen=True, eq=False)
class Margin:
    """Every point of the box that differs by less than `distance` in each parameter is good.

    It compares like that number, which is infinite if no move within the box leaves the good region.
    """

    distance: Length
    exact: bool = True  # if not, the true margin may be larger
    edge: Length = math.inf  # the distance to the edge of the box, beyond which nothing is known
    nearest: Mapping[str, Fraction] | None = None  # a point that is not good, at that distance or just beyond it
    alone: Mapping[str, Room] = field(default_factory=dict)  # always in the parameters' own units
    is_relative: bool = False  # `distance` and `edge` count multiples of the tolerances
    doubt: str | None = None  # if the colours were inferred from points: how wrong they may be

    def __float__(self) -> float:
        return float(self.distance)

    def __eq__(self, other: object) -> bool:
        return NotImplemented if (number := _as_distance(other)) is None else self.distance == number

    def __lt__(self, other: "Margin | Length") -> bool:
        return NotImplemented if (number := _as_distance(other)) is None else self.distance < number

    def __hash__(self) -> int:
        return hash(self.distance)

    def __str__(self) -> str:
        return f"{'' if self.exact else 'at least '}{self.distance}"

    def __format__(self, style: str) -> str:
        return format(float(self), style) if style else str(self)


def _as_distance(other: object) -> Length | None:
    """As everywhere, a float stands for the decimal that it prints as."""
    if isinstance(other, Margin):
        return other.distance
    if not isinstance(other, Real):
        return None
    return Fraction(str(other)) if math.isfinite(other) else float(other)


def as_tolerances(
    given: GivenTolerances | None, names: Sequence[str], source: str = "--tolerance"
) -> dict[str, Tolerance]:
    """From `{"delay": 2, "period": "5%"}`, or from the text of a box's line `tolerance:`."""
    if not given:
        return {}
    from pta.readers.annotations import read_tolerances

    text = given if isinstance(given, str) else ", ".join(f"{name} = {amount}" for name, amount in given.items())
    return read_tolerances([(text, Place(source, 1, 1, text))], names)


class RegionResult(Protocol):
    """What `synthesize` answers."""

    @property
    def parameters(self) -> tuple[str, ...]: ...
    @property
    def region(self) -> Region: ...
    @property
    def soundness(self) -> str: ...
    @property
    def integers(self) -> bool: ...
    @property
    def within(self) -> Mapping[str, tuple[Fraction, Fraction]]: ...


@dataclass(frozen=True)
class Gauge:
    """Measures the margins of points in a region: the union of `parts`, less the `holes`."""

    names: tuple[str, ...]
    box: Piece  # bounds on single parameters; what lies beyond them counts neither for nor against a margin
    parts: Region
    holes: Region = ()
    doubt: str | None = None

    @staticmethod
    def of_region(result: RegionResult) -> "Gauge":
        """Where no range was asked for, zero is the edge of each parameter that is nowhere negative in the region."""
        if result.soundness == "over":
            message = "this region is an over-approximation: some of its points may be wrong, so it gives no margin"
            raise InputError(message, hint="let synthesize run to its end")
        if result.integers:
            message = "this region is about whole values only, and a margin is about all the values near a point"
            raise InputError(message, hint="run synthesize without --integers")
        names, region = result.parameters, result.region
        box: list[Constraint] = []
        for axis, name in enumerate(names):
            zero = axis_bound(len(names), axis, ">=", 0)
            if ends := result.within.get(name):
                box += [axis_bound(len(names), axis, ">=", ends[0]), axis_bound(len(names), axis, "<=", ends[1])]
            if all(find_point(len(names), (*piece, zero.negated())) is None for piece in region):
                box.append(zero)
        return Gauge(tuple(names), tuple(box), region)

    def end(self, name: str, sign: int) -> Fraction | None:
        """Where the box ends, as a parameter moves down (-1) or up (1)."""
        slopes = ((face.coefficients[self.names.index(name)], face.constant) for face in self.box)
        ends = [Fraction(-constant, slope) for slope, constant in slopes if slope * sign < 0]
        return min(ends, key=lambda end: end * sign, default=None)

    def holds(self, point: Point) -> bool:
        return in_piece(self.box, point) and in_region(self.parts, point) and not in_region(self.holes, point)

    def margin(self, point: Point, tolerances: Mapping[str, Tolerance] | None = None) -> Margin | None:
        """None outside the region. With `tolerances`, in multiples of them; a parameter that has none stays put."""
        if not self.holds(point):
            return None
        weights = [Fraction(1)] * len(point)
        rays = Surroundings(point, weights, self.box).rays(self.parts, self.holes)
        if tolerances:
            values = self.named(point).items()
            weights = [tolerances[name].at(value) if name in tolerances else Fraction(0) for name, value in values]
        at_most = min((min(ends) / w for ends, w in zip(rays, weights, strict=True) if w), default=math.inf)
        around, budget = Surroundings(point, weights, self.box), Budget(_SEARCH_STEPS, in_force())
        distance, nearest, exact = around.nearest_outside(self.parts, self.holes, at_most, budget)
        alone = {name: Room(*ends) for name, ends in zip(self.names, rays, strict=True)}
        named = None if nearest is None else self.named(nearest)
        return Margin(distance, exact, around.edge(), named, alone, bool(tolerances), self.doubt)

    def nearest_in(self, region: Region, point: Point) -> Nearest:
        """The nearest point of any region within the box."""
        return Surroundings(point, [1] * len(point), self.box).nearest_inside(region)

    def named(self, point: Point) -> dict[str, Fraction]:
        return dict(zip(self.names, map(Fraction, point), strict=True))
