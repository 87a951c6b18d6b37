"""Where to cut a cell so that one side has one colour: along the border, found by bisection on the cell's edges."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy

from pta.linear import Constraint, Point, constraint
from synthesis.verdicts.findings import Colour
from synthesis.verdicts.sampling.cells import ConvexCell, Coordinates, between, centre_of, round_number
from synthesis.verdicts.sampling.probes import Probe

_EDGES_A_DIMENSION = 3
_LEAST_SHARE = 1 / 3  # of the colour's depth, that a cut must take to be better than halving the cell


class Peel(NamedTuple):
    depth: float  # how far the colour reaches into the cell, in the frame
    cut: Constraint | None  # None if no plane follows the border well enough


def _last_of_colour(
    cell: ConvexCell, inner: Point, outer: Point, colour: Colour, at: Callable[[Point], Probe], thin: float
) -> Coordinates:
    place = cell.frame.place
    while numpy.linalg.norm(place(inner) - place(outer)) > thin / 4 and not at(inner).is_on_border(colour):
        middle = between(inner, outer, Fraction(1, 2))
        inner, outer = (middle, outer) if at(middle).leans(colour) else (inner, middle)
    return place(inner)


def _edges(cell: ConvexCell, inner: Sequence[Point], outer: Sequence[Point]) -> list[tuple[Point, Point]]:
    """Pairs of corners, by preference the ends of an edge."""
    shared = cell.shared_faces(inner, outer)
    pairs = [(i, j) for i in range(len(inner)) for j in range(len(outer))]
    cell.frame.chance.shuffle(pairs)
    pairs.sort(key=lambda pair: -int(shared[pair]))
    edges = int((shared >= cell.rank - 1 + 2 * sum(face.relation == "=" for face in cell.faces)).sum())
    count = min(edges, _EDGES_A_DIMENSION * cell.rank) if cell.has_all_corners else _EDGES_A_DIMENSION * cell.rank
    return [(inner[i], outer[j]) for i, j in pairs[: max(count, cell.rank)]]


def peel(cell: ConvexCell, colour: Colour, known: Sequence[Probe], at: Callable[[Point], Probe], thin: float) -> Peel:
    """`known` are the probes in the cell so far, and `at` gives the probe of any point."""
    frame, diameter = cell.frame, float(numpy.linalg.norm(cell.extents))
    far = [probe.point for probe in known if probe.is_far(colour)]
    if not far:
        return Peel(0.0, None)
    corners = [cell.within(corner) for corner in cell.corners]
    inner = [vertex for vertex, corner in zip(cell.corners, corners, strict=True) if at(corner).leans(colour)]
    outer = [vertex for vertex in cell.corners if vertex not in inner]
    if not inner or not outer:  # an island
        return Peel(diameter, None)
    segments = [(cell.within(start), cell.within(end)) for start, end in _edges(cell, inner, outer)]
    middle = (cell.within(centre_of(inner)), cell.within(centre_of(outer)))
    if not at(middle[0]).leans(colour) or at(middle[1]).leans(colour):
        return Peel(diameter, None)
    crossings = numpy.array([_last_of_colour(cell, *ends, colour, at, thin) for ends in (*segments, middle)])

    outward = frame.place(middle[1]) - frame.place(middle[0])
    _, sizes, directions = numpy.linalg.svd((crossings[:-1] - crossings[:-1].mean(axis=0)) @ cell.axes.T)
    free = directions[min(int((sizes > thin / 4).sum()), cell.rank - 1) :] @ cell.axes
    normal = free.T @ (free @ outward)  # of the planes through the crossings, the one that faces outward most
    if numpy.linalg.norm(normal) < thin / 100:
        return Peel(diameter, None)
    coefficients = frame.whole_direction(normal / numpy.linalg.norm(normal), thin / 4 / diameter)
    slope = frame.slope(coefficients)
    scale = float(numpy.linalg.norm(slope))
    normal = slope / scale

    heights, bottom = crossings @ normal, float((cell.places @ normal).min())
    depth = max(float(heights.max()), float((frame.places(far) @ normal).max())) - bottom
    # If the other side bulges in, its tip may miss the middle. A convex bulge is at most `rank` times as deep there.
    bulge = max(0.0, float(heights[:-1].max() - heights[-1]) + thin / 4)
    level = float(heights.min()) - bulge * (cell.rank - 1)
    intruders = [probe.point for probe in known if probe.lead(colour) <= 0]
    if level - bottom < max(depth * _LEAST_SHARE, thin / 2) or (frame.places(intruders) @ normal <= level).any():
        return Peel(depth, None)
    origin = sum(c * low for c, low in zip(coefficients, frame.lows, strict=True))
    limit = round_number(origin + Fraction((level - thin / 4) * scale), origin + Fraction(level * scale))
    return Peel(depth, constraint([-c for c in coefficients], limit, ">="))
