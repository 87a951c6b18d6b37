"""Cutting, mapping and sweeping polyhedra. Each operation is prepared once and then applied to many."""

import functools
import math
from collections.abc import Iterable, Sequence
from typing import Any

from pta.geometry.polyhedra import _DISJOINT, _INCLUDED, Polyhedron, _native, _System
from pta.geometry.polyhedra.library import ppl
from pta.linear import Constraint, Number

ExactVector = tuple[Number, ...]

_ORIGIN = ppl.point()
_is_strict = ppl.Constraint.is_strict_inequality


def _whole(numbers: Sequence[Number]) -> tuple[list[int], int]:
    scale = math.lcm(*[number.denominator for number in numbers])
    return [int(number * scale) for number in numbers], scale


@functools.lru_cache(maxsize=1 << 12)
def _ray(direction: ExactVector) -> Any:
    return ppl.ray(ppl.Linear_Expression(_whole(direction)[0], 0))


@functools.lru_cache(maxsize=1 << 12)
def _assignment(axis: int, form: ExactVector) -> tuple[Any, Any]:
    *coefficients, constant = form
    assert all(number.denominator == 1 for number in form)
    while coefficients and not coefficients[-1]:
        coefficients.pop()
    return ppl.Variable(axis), ppl.Linear_Expression([int(c) for c in coefficients], int(constant))


def _unit(axis: int) -> ExactVector:
    return (*[0] * axis, 1, 0)


def twin(polyhedron: Polyhedron, lean: bool = True) -> Polyhedron:
    """A copy that may be changed in place.

    A copy of a closed polyhedron from the function `lean` keeps that faster representation. Pass `lean=False` if the
    copy is about to get a strict constraint, which that representation cannot hold.
    """
    result, native = Polyhedron.__new__(Polyhedron), polyhedron._native
    result.dimension, result._native = polyhedron.dimension, (type(native) if lean else ppl.NNC_Polyhedron)(native)
    return result


def prepare_for_copies(polyhedron: Polyhedron) -> None:
    """PPL puts off working out vertices from faces, and faces from vertices. Each copy would then do that anew."""
    polyhedron._native.relation_with(_ORIGIN)  # the cheapest question that needs both


def lean(polyhedron: Polyhedron) -> Polyhedron:
    """The same polyhedron, in PPL's representation for closed polyhedra if it has no strict face.

    The operations of this module are about twice as fast on that representation, and keep it while they can.
    """
    faces = polyhedron.constraints()
    if any(face.relation == ">" for face in faces):
        return polyhedron
    result = Polyhedron.__new__(Polyhedron)
    result.dimension, result._native = polyhedron.dimension, ppl.C_Polyhedron(polyhedron.dimension, "universe")
    for face in faces:
        result._native.add_constraint(_native(face))
    return result


class Intersection:
    """An intersection with some constraints."""

    __slots__ = ("_faces", "constraints")

    def __init__(self, constraints: Iterable[Constraint]) -> None:
        self.constraints = tuple(constraints)
        self._faces = list(map(_native, self.constraints))

    def apply(self, polyhedron: Polyhedron) -> Polyhedron | None:
        """The part of a non-empty polyhedron that satisfies the constraints, or None if there is no such part."""
        # Most guards hold on all of a zone or on none of it, and a look at its vertices is far cheaper than a copy.
        cutting, relation_with = [], polyhedron._native.relation_with
        for face in self._faces:
            if not (relation := relation_with(face)).implies(_INCLUDED):
                if relation.implies(_DISJOINT):
                    return None
                cutting.append(face)
        if not cutting:
            return polyhedron
        result = twin(polyhedron, not any(map(_is_strict, cutting)))
        for face in cutting:
            result._native.add_constraint(face)
        return None if result._native.is_empty() else result


class Map:
    """An affine map. It keeps the first `kept` coordinates, and each form (coefficients, constant) adds one more."""

    __slots__ = ("_assignments", "_divisions", "_room", "dimension")

    def __init__(self, source: int, kept: int, forms: Sequence[ExactVector]) -> None:
        self.dimension = kept + len(forms)
        self._assignments: list[tuple[Any, Any]] = []
        self._divisions: list[tuple[Any, Any]] = []
        pending: dict[int, Sequence[Number]] = {}
        for axis, form in enumerate(forms, kept):
            pending[axis], scale = _whole(form)
            if scale > 1:  # pplpy's affine image takes no denominator, so a preimage does the division
                self._divisions.append(_assignment(axis, (*[0] * axis, scale, 0)))
            if axis < source and pending[axis][axis] == 1 and sum(map(bool, form)) == 1:
                del pending[axis]
        reads = {axis: {i for i, c in enumerate(form[:-1]) if c and i != axis} for axis, form in pending.items()}
        spare, parked = max(source, self.dimension), []
        # A coordinate is overwritten only when no pending form reads it. If the forms read each other in a cycle, one
        # result is parked in a spare coordinate.
        while pending:
            axis = place = next((a for a in pending if not any(a in read for read in reads.values())), -1)
            if axis < 0:
                axis, place, spare = next(iter(pending)), spare, spare + 1
                parked.append(_assignment(axis, _unit(place)))
            self._assignments.append(_assignment(place, tuple(pending.pop(axis))))
            del reads[axis]
        self._assignments += parked
        self._room = spare - source

    def apply(self, polyhedron: Polyhedron) -> Polyhedron:
        if not self._assignments and not self._divisions and self.dimension == polyhedron.dimension:
            return polyhedron
        result = twin(polyhedron)
        native = result._native
        if self._room:
            native.add_space_dimensions_and_project(self._room)
        for variable, form in self._assignments:
            native.affine_image(variable, form)
        native.remove_higher_space_dimensions(self.dimension)
        for variable, form in self._divisions:
            native.affine_preimage(variable, form)
        result.dimension = self.dimension
        return result


class Drift:
    """Extends a polyhedron along some directions, as far as the constraints `limit` allow. Time elapse is one."""

    __slots__ = ("_closed", "_limit", "_rays")

    def __init__(self, directions: Iterable[ExactVector], limit: Iterable[Constraint] = ()) -> None:
        self._rays = [_ray(direction) for direction in directions if any(direction)]
        self._limit = list(map(_native, limit))
        self._closed = not any(map(_is_strict, self._limit))

    def apply(self, polyhedron: Polyhedron) -> Polyhedron:
        """The polyhedron must satisfy the constraints, and not be empty."""
        if not self._rays:
            return polyhedron
        result = twin(polyhedron, self._closed)
        for ray in self._rays:
            result._native.add_generator(ray)
        for face in self._limit:
            result._native.add_constraint(face)
        return result


def shadow(polyhedron: Polyhedron, dimension: int) -> Polyhedron:
    """The projection onto the first coordinates."""
    result = twin(polyhedron)
    result._native.remove_higher_space_dimensions(dimension)
    result.dimension, result._native = dimension, result._full()
    return result


def project(polyhedron: Polyhedron, axes: Sequence[int]) -> Polyhedron:
    """The projection onto some coordinates, in the order given."""
    size = polyhedron.dimension
    if polyhedron.keeps_vertices:
        return Map(size, 0, [tuple(int(i == axis) for i in range(size + 1)) for axis in axes]).apply(polyhedron)
    rows = polyhedron.constraints()
    for axis in sorted(set(range(size)) - set(axes)):  # Fourier and Motzkin's elimination, which needs no vertices
        sides = [side for row in rows if row.coefficients[axis] for side in row.inequalities()]
        sums = [
            _cancelled(low, high, axis)
            for low in sides
            for high in sides
            if low.coefficients[axis] > 0 > high.coefficients[axis]
        ]
        rows = (*[row for row in rows if not row.coefficients[axis]], *sums)
        rows = _System(size, rows).constraints() if len(sums) > len(sides) else rows
    picked = (row._replace(coefficients=tuple([row.coefficients[axis] for axis in axes])) for row in rows)
    return Polyhedron(len(axes)).narrowed(picked)


def _cancelled(low: Constraint, high: Constraint, axis: int) -> Constraint:
    """The constraint on the other coordinates that follows from a lower and an upper bound on one coordinate."""
    pairs = zip((*low.coefficients, low.constant), (*high.coefficients, high.constant), strict=True)
    *coefficients, rest = [b * low.coefficients[axis] - a * high.coefficients[axis] for a, b in pairs]
    return Constraint(tuple(coefficients), rest, ">" if ">" in (low.relation, high.relation) else ">=").reduced()
