"""Joining two polyhedra whose union is convex, with a quick way to tell that it is not."""

from itertools import compress
from operator import mul
from typing import Any

from pta.geometry.polyhedra import _INCLUDED, _SUBSUMES, Polyhedron
from pta.geometry.polyhedra.library import ppl
from pta.geometry.polyhedra.motion import twin


class Joinable:
    """A polyhedron, with a cache of its faces and their generators, for repeated attempts to join it with others."""

    __slots__ = ("_closed_faces", "_corners", "_faces", "_samples", "_touching", "polyhedron")

    def __init__(self, polyhedron: Polyhedron) -> None:
        self.polyhedron = polyhedron
        self._faces: list[Any] = list(polyhedron._native.minimized_constraints())
        # Most attempts fail at the first face that is crossed, so all the rest is worked out on demand.
        self._corners: list[tuple[Any, ...]] = []  # divisor (0 for a direction), coordinates, and the generator
        self._closed_faces: dict[int, Any] = {}
        self._samples: dict[int, Any] = {}
        self._touching: dict[int, list[Any]] = {}

    def _form(self, index: int) -> Any:
        return ppl.Linear_Expression(self._faces[index].coefficients(), self._faces[index].inhomogeneous_term())

    def _closed_face(self, index: int) -> Any:
        if index not in self._closed_faces:
            self._closed_faces[index] = self._form(index) >= 0
        return self._closed_faces[index]

    def _sample(self, index: int) -> Any:
        """One corner of a face, which PPL finds far sooner than all can be listed."""
        if index not in self._samples:
            self._samples[index] = self.polyhedron._native.minimize(self._form(index))["generator"]
        return self._samples[index]

    def _on_face(self, index: int) -> list[Any]:
        """The generators (vertices, rays and lines) that span the closure of a face."""
        if not self._corners:
            self._corners = [
                (0 if corner.is_line_or_ray() else corner.divisor(), *corner.coefficients(), corner)
                for corner in self.polyhedron._native.generators()
            ]
        face = self._faces[index]
        row = (face.inhomogeneous_term(), *face.coefficients())
        factors = list(filter(None, row))
        found = self._touching[index] = [
            corner[-1] for corner in self._corners if not sum(map(mul, factors, compress(corner, row)))
        ]
        return found

    def _leaves_a_notch(self, other: Polyhedron) -> bool:
        """Whether `other` crosses one of our faces without containing all of it. Then the union is not convex."""
        relation, crossed = other._native.relation_with, []
        for index, face in enumerate(self._faces):
            if relation(face).implies(_INCLUDED):
                continue
            if face.is_strict_inequality() and relation(self._closed_face(index)).implies(_INCLUDED):
                continue
            if not _in_closure(self._sample(index), other):
                return True
            crossed.append(index)
        corners = (corner for index in crossed for corner in self._touching.get(index) or self._on_face(index))
        return not all(_in_closure(corner, other) for corner in corners)

    def join(self, other: Polyhedron) -> Polyhedron | None:
        """The union, if it is convex."""
        closed = type(self.polyhedron._native) is type(other._native) is ppl.C_Polyhedron
        if not closed:
            self.polyhedron._full(), other._full()
        if other.is_empty() or self.polyhedron.is_empty():
            return self.polyhedron if other.is_empty() else other
        if self._leaves_a_notch(other):
            return None
        hull = twin(self.polyhedron)
        hull._native.poly_hull_assign(other._native)
        # With no notch, the closures have a convex union. The hull can then only add points on an open face.
        pairs = () if closed else ((self.polyhedron, other), (other, self.polyhedron))
        return hull if all(_fills_open_faces(one, another, hull) for one, another in pairs) else None


def _in_closure(generator: Any, polyhedron: Polyhedron) -> bool:
    relation = polyhedron._native.relation_with
    if relation(generator).implies(_SUBSUMES):
        return True
    if type(polyhedron._native) is ppl.C_Polyhedron or not generator.is_point():
        return False
    limit = ppl.closure_point(ppl.Linear_Expression(generator.coefficients(), 0), generator.divisor())
    return bool(relation(limit).implies(_SUBSUMES))


def _fills_open_faces(one: Polyhedron, other: Polyhedron, hull: Polyhedron) -> bool:
    """Whether `other` contains every point of the hull that lies on a strict face of `one`."""
    for face in one._native.minimized_constraints():
        if face.is_strict_inequality() and not other._native.relation_with(face).implies(_INCLUDED):
            hull._native.constraints()  # PPL now computes the constraints once, and not again for each copy
            border = ppl.NNC_Polyhedron(hull._native)
            border.add_constraint(ppl.Linear_Expression(face.coefficients(), face.inhomogeneous_term()) == 0)
            if not other._native.contains(border):
                return False
    return True
