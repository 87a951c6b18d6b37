"""Distances to convex obstacles, and the point that is farthest from them all.

Length is the greatest difference in any one coordinate. So a point at distance r from everything is the centre
of a free cube, and "this cube is on that side of a plane" is linear in the centre and r.
"""

import heapq
import itertools
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from operator import sub
from typing import NamedTuple

from pta.geometry.polyhedra import Polyhedron, find_point, polyhedron
from pta.geometry.regions import subtract, touching_limits
from pta.linear import Constraint, Piece, Point, axis_bound, constraint, point_piece
from pta.runtime.limits import Budget, OverBudget
from synthesis.summary.extents import Grid


def depths(piece: Iterable[Constraint], point: Point) -> list[Fraction]:
    """How far a point is from the plane of each face: positive on the inner side."""
    whole = constraint(point, 1, "=")  # the point, over one denominator
    sides = (side for face in piece for side in face.inequalities() if any(side.coefficients))
    return [
        Fraction(
            side.value(whole.coefficients) + side.constant * (whole.constant - 1),
            whole.constant * sum(map(abs, side.coefficients)),
        )
        for side in sides
    ]


def deepest_point(dimension: int, piece: Piece) -> Point | None:
    """The centre of a largest cube in a bounded piece, or any point of a flat one. It suits many dimensions."""
    cubes = _cubes_within(piece)
    shape = polyhedron(dimension + 1, cubes)
    radius = shape.maximum([0] * dimension + [1])
    if not radius or radius.value <= 0:
        return find_point(dimension, piece)
    if shape.keeps_vertices:
        return _middle_of_largest(shape.vertices())
    largest = find_point(dimension + 1, [*cubes, axis_bound(dimension + 1, dimension, "=", radius.value)])
    return largest and largest[:-1]


def _middle_of_largest(cubes: Sequence[Point]) -> Point:
    radius = max(cube[-1] for cube in cubes)
    centres = [cube[:-1] for cube in cubes if cube[-1] == radius]
    return tuple(Fraction(sum(column), len(centres)) for column in zip(*centres, strict=True))


def _cubes_within(piece: Piece) -> list[Constraint]:
    """Constraints on a cube's centre and, last, its half-width."""
    sides = (side for face in piece for side in face.inequalities())
    return [Constraint((*s.coefficients, -sum(map(abs, s.coefficients))), s.constant, ">=") for s in sides]


class Obstacle:
    def __init__(self, shape: Polyhedron, grid: Grid) -> None:
        self._shape, self._vertices = shape, shape.vertices()
        self.extent = grid.extent(self._vertices)

    @cached_property
    def walls(self) -> Piece:
        """The faces of the obstacle once it is grown by a cube. The distance to it is that to the farthest wall."""
        size = self._shape.dimension
        corner = point_piece(self._vertices[0])
        cone = Polyhedron(size + 1, [_with_radius(side, 1) for face in corner for side in face.inequalities()])
        flat = [_with_radius(face, 0) for face in self._faces]
        grown = cone.hull(Polyhedron(size + 1, [*flat, axis_bound(size + 1, size, "=", 0)]))
        faces = (Constraint(face.coefficients[:-1], face.constant, ">=") for face in grown.constraints())
        return tuple(face.reduced() for face in faces if any(face.coefficients))

    @cached_property
    def _faces(self) -> Piece:
        return self._shape.constraints()

    def distance(self, point: Point, enough: Fraction) -> Fraction:
        """Exact if less than `enough`. Most obstacles are ruled out by their own faces, with no need for walls."""
        if -min(depths(self._faces, point)) >= enough:
            return enough
        return max(Fraction(0), -min(depths(self.walls, point)))

    def avoiding(self, cubes: Polyhedron) -> list[Polyhedron]:
        """The cubes that miss it, by the wall that they clear. Roomy walls come first, and leave little for others."""

        def room(face: Constraint) -> Fraction:
            lowest = cubes.minimum(face.coefficients)
            assert lowest
            return -(lowest.value + face.constant) / face.coefficients[-1]

        meeting = (_with_radius(wall, 1)._replace(relation=">") for wall in self.walls)
        return subtract(cubes, tuple(sorted((f for f in meeting if not cubes.entails(f)), key=room, reverse=True)))


def _with_radius(face: Constraint, sign: int) -> Constraint:
    radius = sign * sum(map(abs, face.coefficients))
    return Constraint((*face.coefficients, radius), face.constant, "=" if face.relation == "=" else ">=")


class Farthest(NamedTuple):
    point: Point | None  # None if no point at a positive distance was found
    proved: bool  # that no point is farther


class Clearance:
    """The room that obstacles leave in a box."""

    def __init__(self, box: Piece, obstacles: Sequence[Polyhedron], grid: Grid) -> None:
        self._box, self._grid = box, grid
        self.obstacles = [Obstacle(shape, grid) for shape in obstacles]

    def nearest(self, point: Point) -> tuple[Fraction, Obstacle | None]:
        """The distance to the nearest obstacle, or to the box's own faces, and which obstacle that is."""
        least, culprit = min(depths(self._box, point)), None
        reach = touching_limits(self._grid.extent([point]))
        gaps = [max(map(sub, obstacle.extent, reach)) for obstacle in self.obstacles]
        for index in sorted(range(len(gaps)), key=gaps.__getitem__):
            if not least or gaps[index] >= least * self._grid.scale:
                break
            if (distance := self.obstacles[index].distance(point, least)) < least:
                least, culprit = distance, self.obstacles[index]
        return least, culprit

    def farthest(self, free: Sequence[Polyhedron], budget: Budget) -> Farthest:
        """Branch and bound over cubes: take the largest one left, and rule out all that meet what it meets.

        The cubes within the pieces of `free` come first, since a good start prunes most of the search.
        """
        size = len(self._box) // 2
        best: Point | None = None
        record = Fraction(0)
        queue: list[tuple[Fraction, int, Polyhedron]] = []
        turn, upwards = itertools.count(), [0] * size + [1]

        def beating(radius: Fraction) -> Constraint:
            return axis_bound(size + 1, size, ">=", radius)._replace(relation=">")

        def visit(cubes: Polyhedron) -> Obstacle | None:
            nonlocal best, record
            vertices = cubes.vertices()
            radius, centre = max(vertex[-1] for vertex in vertices), _middle_of_largest(vertices)
            distance, culprit = self.nearest(centre)
            if distance > record:
                best, record = centre, distance
            if not culprit or distance >= radius:
                return None
            budget.spend(len(culprit.walls) * (1 + (len(vertices) / 50) ** 2) + len(self.obstacles) / 150 + 10)
            return culprit

        def enqueue(cubes: Polyhedron) -> None:
            if not cubes.is_empty() and (top := cubes.maximum(upwards)):
                heapq.heappush(queue, (-top.value, next(turn), cubes))

        try:
            for shape in free:
                visit(Polyhedron(size + 1, [beating(Fraction(0)), *_cubes_within(shape.constraints())]))
            enqueue(Polyhedron(size + 1, [beating(record), *_cubes_within(self._box)]))
            while queue and -queue[0][0] > record:
                cubes = heapq.heappop(queue)[2].where(beating(record))
                if culprit := visit(cubes):
                    for rest in culprit.avoiding(cubes.where(beating(record))):
                        enqueue(rest)
        except OverBudget:
            return Farthest(best, False)
        return Farthest(best, True)
