"""Joining two polyhedra whose union is convex, with a quick way to tell that it is not."""

from operator import mul
from typing import Any

from pta.geometry.polyhedra import _INCLUDED, _SUBSUMES, Polyhedron
from pta.geometry.polyhedra.library import ppl
from pta.geometry.polyhedra.motion import twin


class Joinable:
    """A polyhedron, with a cache of its faces and their generators, for repeated attempts to join it with others."""

    __slots__ = ("_corners", "_faces", "_touching", "polyhedron")

    def __init__(self, polyhedron: Polyhedron) -> None:
        self.polyhedron = polyhedron
        self._faces: list[Any] = [
            ppl.Linear_Expression(face.coefficients(), face.inhomogeneous_term()) >= 0
            if face.is_strict_inequality()
            else face
            for face in polyhedron._native.minimized_constraints()
        ]
        self._corners: list[tuple[Any, ...]] = []  # divisor (0 for a direction), then coordinates
        self._touching: dict[int, list[Any]] = {}

    def _on_face(self, index: int) -> list[Any]:
        """The generators (vertices, rays and lines) that span the closure of a face."""
        if not self._corners:
            self._corners = [
                (0 if corner.is_line_or_ray() else corner.divisor(), *corner.coefficients(), corner)
                for corner in self.polyhedron._native.generators()
            ]
        face = self._faces[index]
        row = (face.inhomogeneous_term(), *face.coefficients())
        found = self._touching[index] = [
            ppl.closure_point(ppl.Linear_Expression(corner[1:-1], 0), corner[0])
            if corner[-1].is_point() and type(self.polyhedron._native) is ppl.NNC_Polyhedron
            else corner[-1]
            for corner in self._corners
            if not sum(map(mul, row, corner))
        ]
        return found

    def _leaves_a_notch(self, other: Polyhedron) -> bool:
        """Whether `other` crosses one of our faces without containing all of it. Then the union is not convex."""
        relation = other._native.relation_with
        for index, face in enumerate(self._faces):
            if not relation(face).implies(_INCLUDED):
                for corner in self._touching.get(index) or self._on_face(index):
                    if not relation(corner).implies(_SUBSUMES):
                        return True
        return False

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
