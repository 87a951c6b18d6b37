"""Convex pieces of a cell in generated code: lists of vertices, cut by planes, with open and closed faces told apart.

A vertex is a vector (1, x1, ..., xd), in coordinates that make the whole box the cube [-1, 1]^d. Its *mask* has a bit
for each face that it lies on. A *plane* is a vector too, and its positive side is where its product with a vertex is
positive.
"""

import functools
import math
from typing import NamedTuple

from pta.native.code import Routine
from pta.native.terms import BOOL, FORM, INT, REAL, Buffer, Term
from smc.cells.forms import FormCode

MOST_LEVELS = 400
MOST_VERTICES = 600  # of one polytope
ROOM = 40_000  # vertices, for all the levels

# Which side of a plane holds the plane itself. If the plane is random, no given point lies on it, so neither need.
POSITIVE_SIDE, NEGATIVE_SIDE, NEITHER_SIDE = range(3)
BOTH_SIDES = 2  # from `sides`, which otherwise answers POSITIVE_SIDE or NEGATIVE_SIDE


class Plane(NamedTuple):
    vector: Term
    margin: Term  # a vertex that is nearer than this lies on the plane
    holder: Term  # the side that holds the plane itself


class Polytopes:
    """A stack of polytopes, each cut from the one below. Level 0 is a cell, whose vertices are given from outside."""

    def __init__(self, code: FormCode) -> None:
        self.code = code
        self.vertices, self.masks = Buffer(code, FORM), Buffer(code, INT)
        self.free = code.cell(INT)  # the first vertex after those of the cells
        self.starts, self.stops, self.open_faces = (code.array(INT, MOST_LEVELS + 1) for _ in range(3))
        self._values = code.array(REAL, MOST_VERTICES)

    def sides(self, level: Term, plane: Plane) -> Term:
        """The sides of the plane on which the polytope has points."""
        return self._sides(level, *plane)

    @functools.cached_property
    def _sides(self) -> Routine:
        code = self.code

        @code.routine(INT, FORM, REAL, INT, result=INT)
        def sides(level: Term, vector: Term, margin: Term, holder: Term) -> Term:
            above, below, touches = (code.local(BOOL, False) for _ in range(3))
            shared_faces = code.local(INT, -1)  # by all vertices on the plane
            with code.count(self.starts[level], self.stops[level]) as index:
                value = code.dot(vector, self.vertices[index])
                above.set(above | (value > margin))
                below.set(below | (value < -margin))
                with code.when(above & below):
                    code.leave(BOTH_SIDES)
                with code.when(abs(value) <= margin):
                    touches.set(True)
                    shared_faces.set(shared_faces & self.masks[index])
            meets = touches & (shared_faces & self.open_faces[level]).equals(0)
            positive, negative = (
                above | (meets & holder.equals(POSITIVE_SIDE)),
                below | (meets & holder.equals(NEGATIVE_SIDE)),
            )
            return code.select(positive & negative, BOTH_SIDES, code.select(positive, POSITIVE_SIDE, NEGATIVE_SIDE))

        return sides

    def cut(self, level: Term, plane: Plane, side: int) -> Term:
        """Make the next level the part of this one on one side. False if there is no room for it."""
        vector = (
            plane.vector if side == POSITIVE_SIDE else self.code.lanewise("fsub", self.code.vector([]), plane.vector)
        )
        return self._cut(level, vector, plane.margin, plane.holder.differs(side))

    @functools.cached_property
    def _cut(self) -> Routine:
        code, values, vertices, masks = self.code, self._values, self.vertices, self.masks

        def bits(mask: Term) -> Term:
            return code.intrinsic("ctpop", mask, kind=INT)

        @code.routine(INT, INT, INT, result=BOOL)
        def is_edge(level: Term, first: Term, second: Term) -> Term:
            """Two vertices are neighbours if no third lies on all the faces that they share."""
            shared = masks[first] & masks[second]
            with code.count(self.starts[level], self.stops[level]) as third:  # noqa: SIM117
                with code.when((masks[third] & shared).equals(shared) & third.differs(first) & third.differs(second)):
                    code.leave(False)
            return code.term(True)

        @code.routine(INT, FORM, REAL, BOOL, result=BOOL)
        def cut(level: Term, vector: Term, margin: Term, is_open: Term) -> Term:
            start, stop = self.starts[level].get(), self.stops[level].get()
            first = code.max(stop, self.free)
            used, top, last = code.local(INT, 0), code.local(INT, first), first + MOST_VERTICES
            with code.count(start, stop) as index:
                values[index - start] = code.dot(vector, vertices[index])
                used.set(used | masks[index])
            face = ~used & (used + 1)
            with code.when(face.equals(0) | (level >= MOST_LEVELS) | (last > vertices.capacity), rarely=True):
                code.leave(False)

            def add(vertex: Term, mask: Term) -> None:
                with code.when(top >= last, rarely=True):
                    code.leave(False)
                vertices[top], masks[top] = vertex, mask
                top.add(1)

            with code.count(start, stop) as kept, code.when(values[kept - start] >= -margin):
                height, mask, vertex = values[kept - start].get(), masks[kept].get(), vertices[kept].get()
                add(vertex, mask | code.select(height > margin, 0, face))
                with code.when(height > margin), code.count(start, stop) as lost:
                    depth, shared = values[lost - start].get(), mask & masks[lost]
                    with code.when((depth < -margin) & (bits(shared) >= code.parameters - 1)):
                        neighbours = code.local(BOOL, bits(mask).equals(code.parameters))  # a simple vertex
                        with code.when(~neighbours, rarely=True):
                            neighbours.set(is_edge(level, kept, lost))
                        with code.when(neighbours):
                            edge = code.lanewise("fsub", vertices[lost].get(), vertex)
                            step = code.lanewise("fmul", edge, code.repeated(height / (height - depth)))
                            add(code.lanewise("fadd", vertex, step), shared | face)
            self.starts[level + 1], self.stops[level + 1] = first, top
            self.open_faces[level + 1] = (self.open_faces[level] & ~face) | code.select(is_open, face, 0)
            return code.term(True)

        return cut

    def extent(self, level: Term, direction: Term) -> tuple[Term, Term]:
        """The least and the greatest product of a vertex with the direction."""
        code = self.code
        low, high = code.local(REAL, math.inf), code.local(REAL, -math.inf)
        with code.count(self.starts[level], self.stops[level]) as index:
            value = code.dot(direction, self.vertices[index])
            low.set(code.min(low, value))
            high.set(code.max(high, value))
        return low.get(), high.get()

    def middle_on(self, level: Term, plane: Plane) -> Term:
        """A point of the face that a plane makes, times some positive number."""
        code = self.code
        total = code.local(FORM, code.vector([]))
        with code.count(self.starts[level], self.stops[level]) as index:  # noqa: SIM117
            with code.when(abs(code.dot(plane.vector, self.vertices[index])) <= plane.margin * 2.0):
                total.set(code.lanewise("fadd", total.get(), self.vertices[index].get()))
        return total.get()
