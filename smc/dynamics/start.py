"""Where a timed model's clocks start, at one point of its parameters."""

from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

from pta.errors import InputError
from pta.linear import Number, axis_bound, constraint, in_piece, piece_words
from pta.model import Model
from pta.model.operations import operation
from pta.model.usage import initial_piece

if TYPE_CHECKING:
    from pta.geometry.polyhedra import Polyhedron


class Start:
    """Each clock in turn starts at the least value that the initial constraint and the first invariants allow."""

    def __init__(self, model: Model) -> None:
        self._model = model
        invariants = [automaton.locations[automaton.initial].invariant for automaton in model.automata]
        self._piece = initial_piece(model, operation("and", [model.initial_constraint, *invariants]))

    def clocks(self, point: Sequence[Number]) -> list[Number]:
        model, count = self._model, len(self._model.clocks)
        if self._piece is None:
            raise InputError("no state meets the initial constraint and the first invariants", model.initial_place)
        if in_piece(self._piece, [*point, *[0] * count]):
            return [0] * count
        names = (*model.parameters, *model.clocks)
        for part in self._piece:
            if not any(part.coefficients[len(point) :]) and not part.holds(point):
                message = f"the point is outside the initial constraint, which needs {piece_words((part,), names)}"
                raise InputError(message, model.initial_place)
        return self._least(point)

    def admissible(self) -> "Polyhedron":
        """The points at which the model has an initial state."""
        from pta.geometry.polyhedra import polyhedron
        from pta.geometry.polyhedra.motion import project

        count = len(self._model.parameters)
        if self._piece is None:
            raise InputError(
                "no state meets the initial constraint and the first invariants", self._model.initial_place
            )
        return project(polyhedron(count + len(self._model.clocks), self._piece), range(count))

    def is_alike_on(self, points: "Polyhedron", example: Sequence[Number]) -> bool:
        """Whether the clocks start at every point as they do at one of them."""
        count, clocks = len(example), self.clocks(example)
        for part in self._piece or ():
            own, rates = part.coefficients[:count], part.coefficients[count:]
            if any(own) and any(rates):
                # A bound from above that the same values meet everywhere moves no least value.
                is_met = points.entails(constraint(own, part.value([*[0] * count, *clocks]), part.relation))
                if not is_met or (any(clocks) and (part.relation == "=" or max(rates) > 0)):
                    return False
        return True

    def _least(self, point: Sequence[Number]) -> list[Number]:
        from pta.geometry.polyhedra import polyhedron

        model, count = self._model, len(self._model.clocks)
        parts = [
            constraint(part.coefficients[len(point) :], part.value(point), part.relation) for part in self._piece or ()
        ]
        zone = polyhedron(count, parts)
        if zone.is_empty():
            message = "at this point, no clock values meet the initial constraint and the first invariants"
            raise InputError(message, model.initial_place)
        values: list[Number] = []
        for clock, name in enumerate(model.clocks):
            direction = [int(axis == clock) for axis in range(count)]
            natural = zone.where(axis_bound(count, clock, ">=", 0))
            least = zone.maximum(direction) if natural.is_empty() else natural.minimum(direction)
            if least is None or not least.attained:
                message = f"the initial constraint gives the clock '{name}' no least value to start from"
                raise InputError(message, model.initial_place, "make its bound non-strict")
            values.append(Fraction(least.value))
            zone = zone.where(axis_bound(count, clock, "=", least.value))
        return values
