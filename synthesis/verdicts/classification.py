"""Colouring a whole map."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from fractions import Fraction
from typing import NamedTuple

from pta.model import Model
from pta.model.properties import Property
from pta.runtime.console import Progress, no_progress
from pta.runtime.limits import NO_LIMITS, LimitReached, Limits
from pta.runtime.workers import Workers
from synthesis.proving.claims import Method, check_properties, planned_claims
from synthesis.reports.cartography import Cartography
from synthesis.results import Judgement, Tile
from synthesis.verdicts.findings import JudgedTile
from synthesis.verdicts.guarantees import guarantee
from synthesis.verdicts.judge import Judge
from synthesis.verdicts.settings import Statistics

MOST_WITNESSES = 1000  # later tiles store none, and get theirs when it is asked for
_SECONDS_BETWEEN_SNAPSHOTS = 1.0
_MOST_TILES_A_TASK = 16
_TASKS_A_WORKER = 32


class _JudgingTask(NamedTuple):
    tiles: Sequence[Tile]
    total: int
    box: Sequence[tuple[Fraction, Fraction]]
    limits: Limits


def _judge_tiles(judge: Judge, task: _JudgingTask) -> tuple[list[Judgement], str | None]:
    """The judgements that were finished, and the limit that stopped the rest."""
    judgements = []
    for tile in task.tiles:
        case = JudgedTile(
            judge.graphs, tile.point, task.limits, tile.id, task.total, task.box, tile.id <= MOST_WITNESSES, tile.states
        )
        try:
            task.limits.check()
            judgements.append(judge.judgement(case, tile.constraints))
        except LimitReached as reason:
            return judgements, str(reason)
    return judgements, None


def classify(
    result: Cartography,
    model: Model,
    properties: Sequence[Property],
    statistics: Statistics,
    workers: Workers,
    limits: Limits = NO_LIMITS,
    progress: Progress = no_progress,
) -> Iterator[Cartography]:
    """Judge the tiles that have no judgement yet, and yield ever fuller maps.

    A limit raises `LimitReached`, after a map with all that was finished.
    """
    check_properties(model, properties)
    claims = planned_claims(properties)
    simulated = any(claim.method is Method.SIMULATION for claim in claims)
    statistics = statistics.settled() if simulated else Statistics()
    result = replace(
        result,
        properties=tuple(found.text for found in properties),
        guarantee=guarantee(claims, statistics),
        statistics={name: value for name, value in asdict(statistics).items() if value is not None},
    )
    yield result
    tiles = list(result.tiles)
    waiting = [index for index, tile in enumerate(tiles) if tile.judgement is None]
    size = min(1 + len(waiting) // (_TASKS_A_WORKER * workers.count), _MOST_TILES_A_TASK) if workers.count > 1 else 1
    batches = [waiting[start : start + size] for start in range(0, len(waiting), size)]
    box = tuple(result.ranges.values())
    tasks = (_JudgingTask([tiles[index] for index in batch], len(tiles), box, limits) for batch in batches)
    answers = workers.job(Judge, model, tuple(properties), statistics).map(_judge_tiles, tasks)
    done, due, stopped = len(tiles) - len(waiting), time.monotonic() + _SECONDS_BETWEEN_SNAPSHOTS, None
    progress(done / max(len(tiles), 1), "verdicts")
    try:
        for batch, (judgements, reason) in zip(batches, answers, strict=True):
            for index, judgement in zip(batch, judgements, strict=False):
                tiles[index] = replace(tiles[index], judgement=judgement)
            done += len(judgements)
            progress(done / len(tiles), f"verdicts on {done} of {len(tiles)} tiles")
            if reason:
                raise LimitReached(reason)
            if time.monotonic() >= due:
                yield replace(result, tiles=tuple(tiles))
                due = time.monotonic() + _SECONDS_BETWEEN_SNAPSHOTS
    except (LimitReached, KeyboardInterrupt) as reason:
        stopped = reason
    finally:
        answers.close()
    yield replace(result, tiles=tuple(tiles))
    if stopped:
        raise stopped
