"""Whether a map deserves to be called complete: its tiles, holes and exclusions must make up the box."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from pta.geometry.polyhedra import Polyhedron, polyhedron
from pta.geometry.regions import as_region
from pta.linear import Constraint, Piece, Region, box_piece
from pta.runtime.limits import LimitReached, poll, why_stopped
from synthesis.results import MapData
from synthesis.results.areas import AnyMap

LOST_TILES = "a loss of tiles"
SPENT_HOLE_BUDGET = "the budget for holes"
GRID_WITHOUT_POINTS = "--cover grid, as there is no integer point"
ALMOST_NOTHING = 0.05  # a share of the box

_SHARE_PROBES = 200
_PROBE_STEPS = 1009  # along each range; a prime, so that few probes lie on faces


class Probes(NamedTuple):
    """Random points of a box, always the same. They are scaled to whole numbers, which are much faster."""

    points: list[tuple[int, ...]]
    scale: int

    @staticmethod
    def of(result: MapData, count: int = _SHARE_PROBES) -> "Probes":
        """Without those that the model's initial constraint excludes."""
        import random

        chance, ranges = random.Random(0), result.ranges.values()
        unit = math.lcm(*(end.denominator for ends in ranges for end in ends))
        axes = [(int(low * unit) * _PROBE_STEPS, int((high - low) * unit)) for low, high in ranges]
        points = [tuple(low + step * chance.randrange(1, _PROBE_STEPS) for low, step in axes) for _ in range(count)]
        return Probes(points, unit * _PROBE_STEPS).outside(result.excluded)

    def outside(self, region: Iterable[Piece]) -> "Probes":
        points = self.points
        for piece in region:
            if not (inside := points):
                break
            for coefficients, constant, relation in piece:
                if not (
                    inside := list(filter(Constraint(coefficients, constant * self.scale, relation).holds, inside))
                ):
                    break
            points = [point for point in points if point not in inside] if inside else points
        return Probes(points, self.scale)

    def share_of(self, region: Region) -> float:
        """Roughly. Where all of the box's volume is excluded, any piece counts as everything."""
        return 1 - len(self.outside(region).points) / len(self.points) if self.points else float(bool(region))


def gaps(result: MapData) -> Region:
    """Exactly the parts of the box that are in no tile, and are listed neither as uncovered nor as excluded."""
    box = polyhedron(len(result.ranges), box_piece(list(result.ranges.values())))
    pieces = (*result.excluded, *(tile.constraints for tile in result.tiles), *result.uncovered)
    return as_region(list(_cells_outside(box, pieces)))


def _cells_outside(box: Polyhedron, region: Region) -> Iterator[Polyhedron]:
    """The box is cut along a face of some piece, again and again, until a cell lies in a piece or meets none."""
    numbers: dict[Constraint, int] = {}  # a face and its complement differ in the last bit

    def number(face: Constraint) -> int:
        if face not in numbers:
            numbers[face], numbers[face.negated()] = len(numbers), len(numbers) + 1
        return numbers[face]

    pending = [(box, [[number(side) for face in piece for side in face.inequalities()] for piece in region])]
    faces = list(numbers)
    while pending:
        poll()
        cell, pieces = pending.pop()
        if (cutting := _cutting_faces(cell, pieces, faces)) is None:
            continue
        if not cutting:
            yield cell
            continue
        # A face with many pieces on both sides was an early decision of the tiling, so it cuts through few pieces.
        uses = Counter(chain.from_iterable(cutting))
        best = max((min(count, uses[face ^ 1]), count, face) for face, count in uses.items())[-1]
        for side in (best, best ^ 1):
            if [side] not in cutting:  # or that piece holds all of this side
                pending.append((cell.where(faces[side]), [piece for piece in cutting if side ^ 1 not in piece]))


def _cutting_faces(cell: Polyhedron, pieces: list[list[int]], faces: list[Constraint]) -> list[list[int]] | None:
    """For each piece that may meet the cell, its faces that cut the cell. None if a piece holds all of the cell."""
    truths: dict[int, bool | None] = {}
    cutting = []
    for piece in pieces:
        for face in piece:
            if face not in truths:
                truth = truths[face] = cell.truth(faces[face])
                truths[face ^ 1] = None if truth is None else not truth
            if truths[face] is False:
                break
        else:
            cutting.append([face for face in piece if not truths[face]])
            if not cutting[-1]:
                return None
    return cutting


def with_gaps_uncovered(result: AnyMap) -> AnyMap:
    """A map with gaps is incomplete, whatever it said."""
    if result.frontier is None and (missing := gaps(result)):
        return replace(result, uncovered=result.uncovered + missing, stopped=LOST_TILES)
    return result


def concluded(result: AnyMap) -> AnyMap:
    """The map as its job ends. It is not complete if it has gaps, or if it leaves nearly all of the box uncovered."""
    try:
        result = with_gaps_uncovered(result)
    except (LimitReached, KeyboardInterrupt) as reason:  # the map is kept, but it was not shown to be complete
        return replace(result, stopped=result.stopped or why_stopped(reason))
    if result.stopped:
        return result
    result = replace(result, surveys={})
    if not result.uncovered or result.cover == "none" or (result.colours and result.colours.is_final):
        return result
    if result.cover == "grid":
        return result if result.tiles else replace(result, stopped=GRID_WITHOUT_POINTS)
    probes = Probes.of(result) if result.properties else None
    if not result.tiles or (probes and probes.points and probes.share_of(result.uncovered) >= 1 - ALMOST_NOTHING):
        return replace(result, stopped=SPENT_HOLE_BUDGET)
    return result
