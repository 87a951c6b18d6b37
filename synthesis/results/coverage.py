"""Whether a map deserves to be called complete: its tiles, holes and exclusions must make up the box."""

import math
import random
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from pta.geometry.polyhedra import Polyhedron, polyhedron
from pta.geometry.regions import as_region
from pta.linear import Constraint, Piece, Region, box_piece
from pta.runtime.limits import Budget, OverBudget, in_force
from synthesis.results import MapData
from synthesis.results.areas import AnyMap

LOST_TILES = "a loss of tiles"
SPENT_HOLE_BUDGET = "the budget for holes"
GRID_WITHOUT_POINTS = "--cover grid, as there is no integer point"
ALMOST_NOTHING = 0.05  # a share of the box

# The exact search for gaps takes a tenth as long as the tiling, and more in many dimensions. So a map that was made
# in this run gets only a short one, and otherwise relies on probes. Work is counted in pieces looked at.
_QUICK_WORK, _THOROUGH_WORK_PER_PIECE = 1000, 500
_GAP_PROBES, _SHARE_PROBES = 16, 200
_PROBE_STEPS = 1009  # along each range; a prime, so that few probes lie on faces


class Probes(NamedTuple):
    """Random points of a box, always the same. They are scaled to whole numbers, which are much faster."""

    points: list[tuple[int, ...]]
    scale: int

    @staticmethod
    def of(result: MapData, count: int = _SHARE_PROBES) -> "Probes":
        """Without those that the model's initial constraint excludes."""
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


def gaps(result: MapData, thorough: bool) -> Region:
    """The parts of the box that are in no tile, and are listed neither as uncovered nor as excluded."""
    pieces = (*result.excluded, *(tile.constraints for tile in result.tiles), *result.uncovered)
    work: float = _QUICK_WORK + thorough * _THOROUGH_WORK_PER_PIECE * len(pieces)
    if Probes.of(result, _GAP_PROBES).outside(pieces).points:
        work = math.inf
    box = polyhedron(len(result.ranges), box_piece(list(result.ranges.values())))
    found: list[Polyhedron] = []
    with suppress(OverBudget):
        for cell in _cells_outside(box, pieces, Budget(work, in_force()) if thorough else Budget(work)):
            found.append(cell)  # one by one, to keep what is found before the budget runs out
    return as_region(found)


def _cells_outside(box: Polyhedron, region: Region, budget: Budget) -> Iterator[Polyhedron]:
    """The box is cut along a face of some piece, again and again, until a cell lies in a piece or meets none."""
    chance = random.Random(0)  # random faces halve the pieces, as random pivots do in a quicksort
    budget.spend(len(region))
    pending = [(box, [[side for face in piece for side in face.inequalities()] for piece in region])]
    while pending:
        cell, pieces = pending.pop()
        budget.spend(len(pieces))
        if (cutting := _cutting_faces(cell, pieces)) is None:
            continue
        if cutting:
            face = chance.choice(chance.choice(cutting))
            pending += [(cell.where(side), cutting) for side in (face, face.negated())]
        else:
            yield cell


def _cutting_faces(cell: Polyhedron, pieces: list[list[Constraint]]) -> list[list[Constraint]] | None:
    """For each piece that may meet the cell, its faces that cut the cell. None if a piece holds all of the cell."""
    truths: dict[Constraint, bool | None] = {}
    cutting = []
    for piece in pieces:
        for face in piece:
            if face not in truths:
                truths[face] = cell.truth(face)
            if truths[face] is False:
                break
        else:
            cutting.append([face for face in piece if not truths[face]])
            if not cutting[-1]:
                return None
    return cutting


def with_gaps_uncovered(result: AnyMap, thorough: bool) -> AnyMap:
    """A map with gaps is incomplete, whatever it said."""
    if result.frontier is None and (missing := gaps(result, thorough)):
        return replace(result, uncovered=result.uncovered + missing, stopped=LOST_TILES)
    return result


def concluded(result: AnyMap) -> AnyMap:
    """The map as its job ends. It is not complete if it has gaps, or if it leaves nearly all of the box uncovered."""
    result = with_gaps_uncovered(result, thorough=False)
    if result.stopped or not result.uncovered:
        return result
    if result.cover == "grid":
        return result if result.tiles else replace(result, stopped=GRID_WITHOUT_POINTS)
    probes = Probes.of(result) if result.properties else None
    if not result.tiles or (probes and probes.points and probes.share_of(result.uncovered) >= 1 - ALMOST_NOTHING):
        return replace(result, stopped=SPENT_HOLE_BUDGET)
    return result
