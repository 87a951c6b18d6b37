"""One task of a cartography: tiling some areas, until they are done or it has had its share of work.

A task depends on nothing but its areas, and hands back what it leaves as more areas. Their borders are borders of
tiles. So the tasks, and the map, are the same whoever runs them.
"""

import gc
import math
from dataclasses import dataclass, field, replace

from pta.geometry.points import integer_point, rational_point
from pta.geometry.polyhedra import Polyhedron
from pta.linear import Piece
from pta.model import Model
from pta.model.semantics import Network
from pta.model.slicing import without_idle_variables
from pta.runtime.limits import LimitReached, Limits, TooManyStates, no_garbage_collection
from pta.zones.scope import Area
from synthesis.exploration.graph import ZoneGraph
from synthesis.exploration.sweep import Pick, Sweep, work_of_a_state
from synthesis.results import Batch, Tile, UntiledArea
from synthesis.results.areas import as_area, as_task

# Effort is counted in expansions of symbolic states, and a tile counts for some too.
_WORK_OF_A_TILE = 30
_SMALL_GRAPH = 1000  # states
_WORK_ON_GRID = 30_000  # about a second: a new task starts with nothing remembered
_WORK_BETWEEN_COLLECTIONS = 45_000
_HOLES_IN_A_BATCH = 24
_WORK_IN_HOLES = 10_000  # little, so that tiles without end in one hole do not starve the others


@dataclass(eq=False, repr=False)
class Tiler:
    network: Network
    limits: Limits
    most_tiles: int | None
    hole_states: int | None  # None on the grid; in the holes, an exploration that grows larger is given up
    outgrown: str | None  # what stops the map when an exploration passes the limit on states, if that is not the user's
    uncollected: int = 0  # the work whose memos may still be in memory


def prepare(
    model: Model, limits: Limits, most_tiles: int | None, hole_states: int | None, outgrown: str | None
) -> Tiler:
    return Tiler(Network(without_idle_variables(model)), limits, most_tiles, hole_states, outgrown)


@dataclass(eq=False, repr=False)
class TilingOutcome:
    tiles: list[Tile] = field(default_factory=list)  # not numbered yet
    rest: list[Batch] = field(default_factory=list)
    holes: list[Batch] = field(default_factory=list)  # areas with no integer point, or in the holes those given up
    work: int = 0
    cost: int = 0  # the work, weighted by the size of the model
    stopped: str | None = None


@no_garbage_collection()
def tile_areas(tiler: Tiler, batch: Batch) -> TilingOutcome:
    if tiler.uncollected > _WORK_BETWEEN_COLLECTIONS:  # memos are full of cycles, and would pile up
        gc.collect()
        tiler.uncollected = 0
    on_grid, limits, outcome = tiler.hole_states is None, tiler.limits, TilingOutcome()
    may_give_up = tiler.hole_states is not None and tiler.hole_states < (limits.states or math.inf)
    if may_give_up:
        limits = replace(limits, states=tiler.hole_states)
    pick, share = (integer_point, _WORK_ON_GRID) if on_grid else (rational_point, _WORK_IN_HOLES)
    dimension = len(tiler.network.parameters)
    sweep = Sweep(tiler.network, Area(Polyhedron(dimension)), (0,) * dimension, limits, pick, counting=True)
    for task in reversed(batch):
        sweep.postpone(as_area(task, dimension), task.shrunk)
    rest, holes = [], []
    try:
        while outcome.work < share and sweep.advance():
            _cut_into_tiles(sweep, sweep.explore(), pick, outcome)
            outcome.work = sweep.work + _WORK_OF_A_TILE * len(outcome.tiles)
            if tiler.most_tiles is not None and len(outcome.tiles) > tiler.most_tiles:
                outcome.stopped = f"the limit of {tiler.most_tiles} tiles"
                break
    except LimitReached as reason:
        if may_give_up and isinstance(reason, TooManyStates):
            holes.append(as_task(sweep.scope.area))
            outcome.work += len(sweep.graph.states)
        else:
            outcome.stopped = (isinstance(reason, TooManyStates) and tiler.outgrown) or str(reason)
            rest.append(as_task(sweep.scope.area))
    tiler.uncollected += outcome.work
    # Where a large model has small graphs, few of its clocks and automata are active at once, and states are cheap.
    largest = max((tile.states for tile in outcome.tiles), default=math.inf)
    outcome.cost = round(outcome.work * min(work_of_a_state(tiler.network.model), 1 + largest / _SMALL_GRAPH))
    rest += [as_task(*pending) for pending in sweep.pending()]
    sweep.scope.close()
    if on_grid:
        outcome.rest, outcome.holes = _batches(rest, 1), _batches([as_task(*each) for each in sweep.skipped])
    else:  # what was forked early is large, and goes first
        outcome.rest, outcome.holes = _batches(rest[::-1]), _batches(holes)
    return outcome


def _batches(tasks: list[UntiledArea], size: int = _HOLES_IN_A_BATCH) -> list[Batch]:
    return [tuple(tasks[start : start + size]) for start in range(0, len(tasks), size)]


def _cut_into_tiles(sweep: Sweep, graph: ZoneGraph, pick: Pick, outcome: TilingOutcome) -> None:
    """Cover the area of one class. Its tiles may overlap, so each is as large as it can be."""
    scope = sweep.scope
    left, point = scope.area, scope.point
    while True:
        tile: Piece = scope.spelt(scope.area.convex_part(point))
        outcome.tiles.append(Tile(0, point, tile, len(graph.states), graph.transitions, graph.shrunk))
        if not scope.area.holes:
            return
        left = left.without(tile)
        if left.polyhedron.is_empty():
            return
        if (found := left.find(pick)) is None:
            sweep.skipped.append((left, graph.shrunk))
            return
        point = found
