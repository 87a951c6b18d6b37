"""Covering a box: first its integer points, then the holes between their tiles."""

import math
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import chain

from pta.geometry.polyhedra import polyhedron
from pta.geometry.regions import subtract
from pta.linear import box_piece, written
from pta.model import Model
from pta.runtime.console import Progress, no_progress
from pta.runtime.limits import Budget, Limits, OverBudget
from pta.runtime.workers import Job, Workers
from pta.zones.scope import Area
from synthesis.exploration.admitted import admitted
from synthesis.exploration.sweep import work_of_a_state
from synthesis.reports.cartography import Cartography
from synthesis.results import Frontier, UntiledArea
from synthesis.results.areas import as_task, with_uncovered
from synthesis.results.coverage import Probes
from synthesis.tiling.tasks import Tiler, TilingOutcome, prepare, tile_areas

SPENT_WORK = "the budget for tiles"
HOLE_TILES = 1_000
_STATES_PER_HOLE_TILE = 100
_ONE_EXPLORATION = 1 / 3  # of a budget of work; a large graph costs more for each state
_HOLE_STATES = 10_000
_PROGRESS_PROBES = 100


def _hole_budgets(result: Cartography) -> tuple[Budget, Budget, int]:
    """For the tiles between grid points, for the work on them, and for the states of one exploration.

    There may be no end to those tiles, nor to their size. The budgets are in proportion to what the grid took, so that
    a large job gets large ones.
    """
    assert result.frontier is not None
    sizes = [tile.states for tile in result.tiles[: result.frontier.settled - result.frontier.hole_tiles]]
    usual = max(HOLE_TILES, len(sizes))
    tiles = usual if result.hole_tiles is None else result.hole_tiles
    work = max(_STATES_PER_HOLE_TILE * usual, 2 * sum(sizes)) * max(tiles, usual) // usual
    states = max(_HOLE_STATES, 4 * max(sizes, default=0)) * max(tiles, usual) // usual
    return Budget(tiles - 1), Budget(work - 1), states  # the last unit ends the search


def begin(empty: Cartography, model: Model) -> Cartography:
    """The map before any tile: all of the box is excluded or still to do."""
    box = polyhedron(len(empty.ranges), box_piece(list(empty.ranges.values())))
    allowed = admitted(model)
    inside = box.narrowed(allowed)
    start = replace(
        empty,
        excluded=tuple(written(part.constraints()) for part in subtract(box, allowed)),
        frontier=Frontier(grid=() if inside.is_empty() else ((as_task(Area(inside)),),)),
    )
    return replace(with_uncovered(start), frontier=None) if empty.cover == "none" else start


def cover(
    result: Cartography,
    model: Model,
    workers: Workers,
    limits: Limits,
    most_tiles: int | None,
    progress: Progress,
    most_work: float = math.inf,
) -> Iterator[Cartography]:
    """Go on from a map's frontier, and yield the map after each task. `with_uncovered` completes such a map.

    Once the map has cost `most_work`, or one exploration would cost much of that, it is stopped by `SPENT_WORK`.
    """
    assert result.frontier is not None
    frontier = replace(result.frontier, shown=None)
    result = replace(result, tiles=result.tiles[: frontier.settled], frontier=frontier, stopped=None)
    most_states = most_work * _ONE_EXPLORATION / work_of_a_state(model)
    outgrown = None
    if most_states < (limits.states or math.inf):
        limits, outgrown = replace(limits, states=math.ceil(most_states)), SPENT_WORK

    def tasks(start: Cartography, hole_states: int | None) -> Iterator[Cartography]:
        job, last = workers.job(prepare, model, limits, most_tiles, hole_states, outgrown), start
        with closing(_tasks(start, job, most_tiles, not hole_states)) as steps:
            while last.frontier and (last.frontier.holes if hole_states else last.frontier.grid) and not last.stopped:
                last = next(steps) if last.frontier.work < most_work else replace(last, stopped=SPENT_WORK)
                yield last

    probes, counted = Probes.of(result, 0 if progress is no_progress else _PROGRESS_PROBES), 0
    total = max(len(probes.points), 1)
    progress(0, "tiles")
    for result in tasks(result, None):  # noqa: B020
        probes, counted = probes.outside(tile.constraints for tile in result.tiles[counted:]), len(result.tiles)
        progress(1 - len(probes.points) / total, f"{counted} tiles")
        yield result
    if result.cover != "grid" and not result.stopped:
        tiles, work, states = _hole_budgets(result)
        with suppress(OverBudget):
            for result in chain([result], tasks(result, states)):  # noqa: B020
                yield result
                assert result.frontier is not None
                tiles.spend(result.frontier.hole_tiles - tiles.spent)
                work.spend(result.frontier.hole_work - work.spent)
                share = max(budget.spent / (budget.allowed + 1) for budget in (tiles, work))
                progress(share, f"{len(result.tiles)} tiles, now between grid points")
    if not result.stopped:
        yield replace(with_uncovered(result), frontier=None)


def _tasks(
    result: Cartography, job: Job[Tiler], most_tiles: int | None, on_grid: bool
) -> Generator[Cartography, None, None]:
    """The map after each task on the grid, or after each in the holes. A map that is `stopped` is the last."""
    frontier = result.frontier
    assert frontier is not None
    queue = deque(frontier.grid if on_grid else frontier.holes)
    with closing(job.map(tile_areas, queue, ahead=32)) as outcomes:
        for outcome in outcomes:
            first = len(result.tiles) + 1
            tiles = result.tiles + tuple(replace(tile, id=first + i) for i, tile in enumerate(outcome.tiles))
            after = _advanced(frontier, outcome, on_grid)
            if most_tiles is not None and len(tiles) > most_tiles:
                outcome.stopped = f"the limit of {most_tiles} tiles"
            if outcome.stopped:
                # The task's tiles are sound, so they are shown. A resumed run does the task again from its start.
                kept = len(tiles) if most_tiles is None else max(most_tiles, frontier.settled)
                shown = after.tasks() + tuple(UntiledArea(tile.constraints) for tile in tiles[kept:])
                yield replace(
                    result, tiles=tiles[:kept], frontier=replace(frontier, shown=shown), stopped=outcome.stopped
                )
                return
            frontier, result = after, replace(result, tiles=tiles, frontier=after)
            queue += outcome.rest
            yield result


def _advanced(frontier: Frontier, outcome: TilingOutcome, on_grid: bool) -> Frontier:
    frontier = replace(frontier, settled=frontier.settled + len(outcome.tiles), work=frontier.work + outcome.cost)
    if on_grid:
        return replace(frontier, grid=(*frontier.grid[1:], *outcome.rest), holes=(*frontier.holes, *outcome.holes))
    return replace(
        frontier,
        holes=(*frontier.holes[1:], *outcome.rest),
        given_up=(*frontier.given_up, *outcome.holes),
        hole_tiles=frontier.hole_tiles + len(outcome.tiles),
        hole_work=frontier.hole_work + outcome.work,
    )
