"""Covering a box: first its integer points, then the holes between their tiles."""

from collections import deque
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from pta.geometry.polyhedra import polyhedron
from pta.geometry.regions import subtract
from pta.linear import box_piece, written
from pta.model import Model
from pta.model.semantics import Network
from pta.runtime.limits import Limits
from pta.runtime.workers import Workers
from pta.zones.scope import Area
from synthesis.exploration.sweep import admissible
from synthesis.reports.cartography import Cartography
from synthesis.results import Frontier, UntiledArea
from synthesis.results.areas import as_task, with_uncovered
from synthesis.tiling.tasks import TilingOutcome, prepare, tile_areas

HOLE_TILES = 1_000
_STATES_PER_HOLE_TILE = 100
_HOLE_STATES = 10_000


class HoleBudget(NamedTuple):
    """There may be no end to the tiles between grid points, nor to their size."""

    tiles: int
    work: int
    states: int  # of one exploration

    def spent(self, frontier: Frontier) -> float:
        return max(frontier.hole_tiles / self.tiles, frontier.hole_work / self.work) if self.tiles else 1


def hole_budget(result: Cartography, hole_tiles: int | None) -> HoleBudget:
    """In proportion to what the grid took, so that a large job gets a large budget."""
    assert result.frontier is not None
    sizes = [tile.states for tile in result.tiles[: result.frontier.settled - result.frontier.hole_tiles]]
    usual = max(HOLE_TILES, len(sizes))
    tiles = usual if hole_tiles is None else hole_tiles
    work = max(_STATES_PER_HOLE_TILE * usual, 2 * sum(sizes))
    states = max(_HOLE_STATES, 4 * max(sizes, default=0))
    return HoleBudget(tiles, work * max(tiles, usual) // usual, states * max(tiles, usual) // usual)


def begin(empty: Cartography, model: Model) -> Cartography:
    """The map before any tile: all of the box is excluded or still to do."""
    box = polyhedron(len(empty.ranges), box_piece(list(empty.ranges.values())))
    allowed = admissible(Network(model)).constraints()
    inside = box.narrowed(allowed)
    return replace(
        empty,
        excluded=tuple(written(part.constraints()) for part in subtract(box, allowed)),
        frontier=Frontier(grid=() if inside.is_empty() else ((as_task(Area(inside)),),)),
    )


def cover(
    result: Cartography, model: Model, workers: Workers, limits: Limits, most_tiles: int | None, hole_tiles: int | None
) -> Iterator[Cartography]:
    """Go on from a map's frontier, and yield the map after each task. `with_uncovered` completes such a map."""
    assert result.frontier is not None
    frontier = replace(result.frontier, shown=None)
    tiles = tuple(replace(tile, judgement=None) for tile in result.tiles[: frontier.settled])
    result = replace(result, tiles=tiles, frontier=frontier, stopped=None)

    for on_grid in (True, False) if result.cover == "dense" else (True,):
        budget = hole_budget(result, hole_tiles)
        if not on_grid and budget.spent(frontier) >= 1:
            break
        queue = deque(frontier.grid if on_grid else frontier.holes)
        job = workers.job(prepare, model, limits, most_tiles, None if on_grid else budget.states)
        with closing(job.map(tile_areas, queue, ahead=32)) as outcomes:
            for outcome in outcomes:
                first = len(result.tiles) + 1
                tiles = result.tiles + tuple(replace(tile, id=first + i) for i, tile in enumerate(outcome.tiles))
                after = _advanced(frontier, outcome, on_grid)
                if most_tiles is not None and len(tiles) > most_tiles:
                    outcome.stopped = f"the limit of {most_tiles} tiles"
                if outcome.stopped:
                    # The task's tiles are sound, so they are shown. A resumed run does the task again from its start.
                    dropped = tuple(UntiledArea(tile.constraints) for tile in tiles[most_tiles:]) if most_tiles else ()
                    frontier = replace(frontier, shown=after.tasks() + dropped)
                    yield replace(result, tiles=tiles[:most_tiles], frontier=frontier, stopped=outcome.stopped)
                    return
                frontier = after
                result = replace(result, tiles=tiles, frontier=frontier)
                queue += outcome.rest
                yield result
                if not on_grid and budget.spent(frontier) >= 1:
                    break
    yield replace(with_uncovered(result), frontier=None)


def _advanced(frontier: Frontier, outcome: TilingOutcome, on_grid: bool) -> Frontier:
    frontier = replace(frontier, settled=frontier.settled + len(outcome.tiles))
    if on_grid:
        return replace(frontier, grid=(*frontier.grid[1:], *outcome.rest), holes=(*frontier.holes, *outcome.holes))
    return replace(
        frontier,
        holes=(*frontier.holes[1:], *outcome.rest),
        given_up=(*frontier.given_up, *outcome.holes),
        hole_tiles=frontier.hole_tiles + len(outcome.tiles),
        hole_work=frontier.hole_work + outcome.work,
    )
