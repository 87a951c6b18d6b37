"""A run that shows why a bound is violated: the likeliest one under the scheduler that violates it."""

import heapq
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

from pta.linear import Point
from pta.model.semantics import Step
from synthesis.backward.arena import Arena
from synthesis.probability.endings import OpenEnding
from synthesis.probability.question import ProbabilityQuestion
from synthesis.probability.values import ONE, Plan
from synthesis.runs import TimedRun, timed_run


class LikeliestRun(NamedTuple):
    run: TimedRun
    reason: str


def find_witness(question: ProbabilityQuestion, arena: Arena, first: Plan, point: Point) -> LikeliestRun | None:
    """The plan must hold a start of the model at this point."""
    order, seen = count(), set()
    queue: list[tuple[Any, int, Plan, Any]] = [(-ONE, next(order), first, None)]
    while queue:
        chance, _, plan, steps = heapq.heappop(queue)
        if plan.ending:
            return _witness(question, arena, plan, plan.ending, _unlinked(steps), point, float(-chance))
        if plan not in seen:
            seen.add(plan)
            for step, probability, sequel in plan.branches():
                heapq.heappush(queue, (chance * probability, next(order), sequel, (steps, step)))
    return None


def _unlinked(steps: Any) -> list[Step]:
    trace = []
    while steps:
        steps, step = steps
        trace.append(step)
    return trace[::-1]


def _witness(
    question: ProbabilityQuestion,
    arena: Arena,
    last: Plan,
    ending: OpenEnding,
    trace: list[Step],
    point: Point,
    chance: float,
) -> LikeliestRun | None:
    aim = question.in_time if ending is OpenEnding.MET else ()
    if last.aim is not None:
        aim = arena.sets.constraints(arena.states[last.node], last.aim)
    run = timed_run(question.network, trace, point, aim)
    if run is None:
        return None
    if question.timer is not None:
        run = replace(run, clocks=dict(list(run.clocks.items())[: question.timer]))
    odds = "" if chance == 1 else f"; its branches have probability {chance:.4g}"
    return LikeliestRun(run, ending.value + odds)
