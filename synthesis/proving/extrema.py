"""`sup` and `inf`, as piecewise-linear functions of the parameters.

The value is compared with one more parameter, the level. The levels that some run reaches form a region, which
property synthesis finds like any other, and the function is the top of that region.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from operator import mul
from typing import Literal, NamedTuple

from pta.geometry.polyhedra import Polyhedron
from pta.geometry.polyhedra.motion import shadow
from pta.geometry.regions import as_region, subtract
from pta.linear import Constraint, Number, Piece, Point, Region, constraint, in_piece
from pta.model import Model
from pta.model.expressions import Expression, Parameter
from pta.model.operations import operation
from pta.model.properties import Bound, Extremum, Quantified, Temporal
from pta.runtime.console import Progress, no_progress
from pta.runtime.limits import NO_LIMITS, Limits
from synthesis.proving.provers import Evidence, RunProver, seeking

LEVEL = "(level)"  # no model can have a parameter of this name


class Height(NamedTuple):
    """A linear function of the parameters: its coefficients, then its constant. None is infinite."""

    form: tuple[Number, ...] | None
    attained: bool

    def at(self, point: Point) -> Number | None:
        return None if self.form is None else sum(map(mul, self.form, (*point, 1)))


class ValuePiece(NamedTuple):
    constraints: Piece
    height: Height


def with_level(model: Model) -> tuple[Model, Expression]:
    return replace(model, parameters=(*model.parameters, LEVEL)), Parameter(len(model.parameters))


def reached_by(model: Model, goal: Expression) -> tuple[Model, Quantified]:
    """The model with one more parameter, the level, and the property that the goal is reached by that time."""
    model, level = with_level(model)
    return model, Quantified("E", Temporal("F", (goal,), Bound(high=level)))


def lifted(piece: Piece) -> Piece:
    return tuple(face._replace(coefficients=(*face.coefficients, 0)) for face in piece)


def _exceeds(one: Height, other: Height, dimension: int, on_ties: bool) -> Constraint:
    """Where one is higher than the other. A value that is attained is higher than the same one approached."""
    if one.form is None or other.form is None:
        higher = other.form is not None or (one.form is None and on_ties)
        return Constraint((0,) * dimension, 0 if higher else -1, ">=")
    *coefficients, rest = [ours - theirs for ours, theirs in zip(one.form, other.form, strict=True)]
    return constraint(
        coefficients, rest, ">=" if (on_ties if one.attained == other.attained else one.attained) else ">"
    )


def _tops(part: Polyhedron, sign: int) -> Iterator[tuple[Polyhedron, Height]]:
    """How high `sign` times the level goes in a convex part, over each valuation."""
    size = part.dimension - 1
    ceilings = []
    for face in (side for each in part.constraints() for side in each.inequalities()):
        if (weight := -sign * face.coefficients[-1]) > 0:
            form = tuple(Fraction(number, weight) for number in (*face.coefficients[:-1], face.constant))
            ceilings.append(Height(form, face.relation != ">"))
    ground = shadow(part, size)
    for index, ceiling in enumerate(ceilings or [Height(None, False)]):
        lowest = [_exceeds(other, ceiling, size, rank > index) for rank, other in enumerate(ceilings) if rank != index]
        if not (cell := ground.where(*lowest)).is_empty():
            yield cell, ceiling


def _highest(tops: Iterable[tuple[Polyhedron, Height]]) -> list[tuple[Polyhedron, Height]]:
    """The greatest of some functions, on parts that do not overlap."""
    kept: list[tuple[Polyhedron, Height]] = []
    for cell, height in tops:
        faces, left, updated = cell.constraints(), [cell], []
        for other, rival in kept:
            wins = _exceeds(height, rival, cell.dimension, False)
            updated += [(rest, rival) for rest in subtract(other, (*faces, wins))]
            left = [rest for part in left for rest in subtract(part, (*other.constraints(), wins.negated()))]
        kept = updated + [(part, height) for part in left]
    return kept


class Bounding:
    """The work of finding one `sup` or `inf`. Until it is finished, runs go at least as far as `pieces` say."""

    def __init__(self, model: Model, formula: Extremum, within: Piece = ()) -> None:
        self.kind: Literal["sup", "inf"] = formula.kind
        self._sign, self._size = 1 if formula.kind == "sup" else -1, len(model.parameters)
        model, level = with_level(model)
        passed = operation(">=" if formula.kind == "sup" else "<=", [formula.value, level])
        reached = Quantified("E", Temporal("F", (operation("and", [formula.condition, passed]),)))
        self.prover = RunProver(seeking(model, reached), lifted(within))

    def advance(self, limits: Limits = NO_LIMITS, states: float = math.inf, progress: Progress = no_progress) -> bool:
        self.prover.advance(limits, states, progress)
        return self.prover.finished

    def pieces(self) -> tuple[ValuePiece, ...]:
        """The pieces of the function, which do not overlap. Outside them, no run meets the condition."""
        groups: dict[Height, list[Polyhedron]] = {}
        for cell, height in _highest(top for part in self.prover.where(True) for top in _tops(part, self._sign)):
            form = height.form and tuple(self._sign * number for number in height.form)
            groups.setdefault(Height(_plainest(form, cell), height.attained), []).append(cell)
        found = (ValuePiece(piece, height) for height, cells in groups.items() for piece in as_region(cells))
        return tuple(sorted(found, key=lambda each: each.constraints, reverse=True))

    def unreached(self) -> Region:
        """Where no state meets the condition, if the work is finished."""
        left = [shadow(self.prover.allowed, self._size)] if self.prover.finished else []
        for piece in self.pieces():
            left = [rest for part in left for rest in subtract(part, piece.constraints)]
        return as_region(part for part in left if not part.is_empty())

    def evidence(self, point: Point, limits: Limits = NO_LIMITS) -> Evidence | None:
        """A run that attains the value at a point."""
        height = next((each.height for each in self.pieces() if in_piece(each.constraints, point)), None)
        if height is None or not height.attained or (value := height.at(point)) is None:
            return None
        found = self.prover.evidence((*point, value), limits)
        if found is None:
            return None
        own = {name: number for name, number in found.run.point.items() if name != LEVEL}
        return found._replace(run=replace(found.run, point=own), reason=f"at its end, the value is {value}")


def _plainest(form: tuple[Number, ...] | None, cell: Polyhedron) -> tuple[Number, ...] | None:
    """At a single point, a function is a number."""
    if form is None or cell.affine_dimension():
        return form
    return (*[0] * cell.dimension, sum(map(mul, form, (*cell.vertices()[0], 1))))
