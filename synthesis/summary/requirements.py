"""Whether a design, or a whole map, is good enough to pass a gate."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from pta.errors import InputError, InputWarning
from pta.model.annotations import Tolerance
from synthesis.results import MapData
from synthesis.summary.designs import Design, Terrain
from synthesis.summary.margins import Gauge, as_tolerances
from synthesis.summary.wording import distance_text, margin_words

_MULTIPLE = re.compile(r"\s*([^=]*[\d.])\s*x\s*")


@dataclass(frozen=True)
class Requirement:
    """A point must be good, and stay so while each parameter moves by less than its entry in `moves`."""

    moves: Mapping[str, Tolerance]
    text: str = ""
    warns_of_edge: bool = True

    @staticmethod
    def of(margin: str | None, names: Sequence[str], tolerances: Mapping[str, Tolerance]) -> "Requirement":
        """`margin` is an amount (`2`, `5%`), a list (`a=2, b=5%`), or a multiple of the tolerances (`1.5x`)."""
        if margin is None or re.fullmatch(r"\s*0+\.?0*\s*[x%]?\s*", margin):
            return Requirement({})
        if not margin.strip():
            raise InputError("the required margin is empty", hint="write an amount such as 2, 5% or 1.5x")
        if not (multiple := _MULTIPLE.fullmatch(margin)):
            return Requirement(as_tolerances(margin, names, "--require-margin"), margin)
        if not tolerances:
            hint = "add a line such as 'tolerance: 5%' to the box, or ask for an amount: 2, 5% or 'a=2, b=5%'"
            raise InputError(f"'{margin}' is a multiple of the tolerances, and none are stated", hint=hint)
        factors = as_tolerances(multiple[1], names, "--require-margin")
        moves = {name: each._replace(amount=each.amount * factors[name].amount) for name, each in tolerances.items()}
        return Requirement(moves, margin)

    def shortfalls(self, design: Design) -> list[str]:
        """Empty if the design passes. Where that rests on less than the whole truth, a warning says so."""
        if design.standing != "good":
            return [f"{design.label} is {design.standing}"]
        _warn_if_inferred(design.terrain.gauge)
        if not self.moves:
            return []
        found = design.terrain.gauge.margin(design.point, self.moves)
        assert found is not None
        if found < 1:
            return [
                f"{design.label} has {self._room_words(design, Fraction(found.distance))}: {design.limit_words(found)}"
            ]
        if found.edge < 1 and self.warns_of_edge:
            message = f"a margin of {self.text} about {design.label} reaches past the box, and is known only within it"
            warnings.warn(message, InputWarning, stacklevel=2)
        return []

    def _room_words(self, design: Design, share: Fraction) -> str:
        amounts, terrain = set(self.moves.values()), design.terrain
        if len(self.moves) == len(terrain.order) and len(amounts) == 1 and not amounts.pop().is_percentage:
            assert design.margin is not None
            return f"a margin of {margin_words(design.margin, terrain.annotations, terrain.order)}, not {self.text}"
        return f"{distance_text(Fraction(int(share * 1000), 10))}% of the margin of {self.text}"


def map_shortfalls(result: MapData, margin: str | None = None) -> list[str]:
    """Of the box's design points. If it names none, every point that the model allows must be good."""
    terrain = Terrain(result)
    requirement = Requirement.of(margin, result.parameters, result.annotations.tolerances)
    if designs := terrain.designs():
        return [shortfall for design in designs for shortfall in requirement.shortfalls(design)]
    good = terrain.gauge
    if not good.parts:
        return ["no point of the box is known to be good"]
    middle = terrain.design({name: (low + high) / 2 for name, (low, high) in result.ranges.items()})
    allowed = Gauge(good.names, good.box, good.parts + result.excluded, good.holes)
    if (found := allowed.margin(middle.point)) is None:
        return [f"not all of the box is good: {middle.label} is {middle.standing}"]
    if found < float("inf"):
        return [f"not all of the box is known to be good: {middle.limit_words(found)}"]
    _warn_if_inferred(good)
    return []


def _warn_if_inferred(gauge: Gauge) -> None:
    if gauge.doubt:
        warnings.warn(f"the requirement is judged by the map's colours, and {gauge.doubt}", InputWarning, stacklevel=3)
