"""Colouring a map whose tiles are known: first the box, and then each tile."""

import math
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from pta.runtime.limits import LimitReached, Limits
from synthesis.results import Judgement, MapData, Tile
from synthesis.results.coverage import ALMOST_NOTHING, Probes
from synthesis.verdicts.box import FIRST_STATES, BoxJudge
from synthesis.verdicts.findings import MOST_STATES, JudgedTile
from synthesis.verdicts.judge import Judge

# Later tiles store no witness, and get theirs when it is asked for. Where the box has its colours already, only a
# witness needs a tile's zone graph, so those graphs have a budget of states too.
MOST_WITNESSES, _WITNESS_STATES = 1000, 30_000
_SECONDS_BETWEEN_SNAPSHOTS = 1.0
_MOST_TILES_A_TASK = 16
_TASKS_A_WORKER = 32
_STATES_A_TILE, _SOME_STATES = 5, 4_000  # for a search of the whole box, which need not end


class _JudgingTask(NamedTuple):
    tiles: Sequence[Tile]
    total: int
    last_explained: int
    limits: Limits


def _judge_tiles(judge: Judge, task: _JudgingTask) -> tuple[list[Judgement], str | None]:
    """The judgements that were finished, and the limit that stopped the rest."""
    judgements = []
    for tile in task.tiles:
        explained = tile.id <= task.last_explained
        case = JudgedTile(judge.graphs, tile.point, task.limits, tile.id, task.total, judge.box, explained, tile.states)
        try:
            task.limits.check()
            judgements.append(judge.judgement(case, tile.constraints))
        except LimitReached as reason:
            return judgements, str(reason)
    return judgements, None


def classify(box: BoxJudge) -> None:
    """Complete the colours of the box's map. A limit raises `LimitReached`, and leaves all that was finished there."""
    draft = box.draft
    result = draft.result
    if result.cover == "none":
        box.prove(math.inf, schedulers=True)
    elif result.cover == "auto" and not result.frontier:  # its tiles were cut short, as it had its colours without them
        box.prove(MOST_STATES, schedulers=True)
    elif result.cover == "dense" and not result.stopped and _has_large_holes(result):
        box.prove(_SOME_STATES, schedulers=True)
    elif not result.colours:
        box.prove(min(FIRST_STATES + _STATES_A_TILE * len(result.tiles), _SOME_STATES), schedulers=False)
    box.simulate()
    draft.store.offer(draft.result)
    began = time.monotonic()
    _classify_tiles(box)
    if box.may_use_spare_time and not result.stopped and box.use_spare_time(time.monotonic() - began):
        draft.result = replace(draft.result, tiles=tuple(replace(tile, judgement=None) for tile in draft.result.tiles))
        _classify_tiles(box)
    if result.uncovered and not result.stopped:
        box.mark_timelocks()


def _has_large_holes(result: MapData) -> bool:
    return bool(result.uncovered) and Probes.of(result).share_of(result.uncovered) > ALMOST_NOTHING


def _classify_tiles(box: BoxJudge) -> None:
    """Judge the tiles that have no judgement yet."""
    draft = box.draft
    tiles, workers = list(draft.result.tiles), draft.workers
    waiting = [index for index, tile in enumerate(tiles) if tile.judgement is None]
    size = min(1 + len(waiting) // (_TASKS_A_WORKER * workers.count), _MOST_TILES_A_TASK) if workers.count > 1 else 1
    batches = [waiting[start : start + size] for start in range(0, len(waiting), size)]
    affordable = sum(total <= _WITNESS_STATES for total in accumulate(tile.states for tile in tiles))
    explained = min(MOST_WITNESSES, affordable) if box.is_final else MOST_WITNESSES
    tasks = (_JudgingTask([tiles[index] for index in batch], len(tiles), explained, draft.limits) for batch in batches)
    done, due = len(tiles) - len(waiting), time.monotonic() + _SECONDS_BETWEEN_SNAPSHOTS
    try:
        with closing(workers.job(Judge, *box.recipe()).map(_judge_tiles, tasks)) as answers:
            for batch, (judgements, reason) in zip(batches, answers, strict=True):
                for index, judgement in zip(batch, judgements, strict=False):
                    tiles[index] = replace(tiles[index], judgement=judgement)
                done += len(judgements)
                draft.progress(done / len(tiles), f"verdicts on {done} of {len(tiles)} tiles")
                if reason:
                    raise LimitReached(reason)
                if time.monotonic() >= due:
                    draft.store.offer(replace(draft.result, tiles=tuple(tiles)))
                    due = time.monotonic() + _SECONDS_BETWEEN_SNAPSHOTS
    finally:
        draft.result = replace(draft.result, tiles=tuple(tiles))
