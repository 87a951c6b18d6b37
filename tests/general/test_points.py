"""Whole points that are settled one by one: against textbook analyses, single points, and other numbers of workers."""

import itertools
import math
import random

import pytest

from benchmarks.models import task_set
from pta.geometry.lattice import has_more_points, integer_points
from pta.geometry.polyhedra import Polyhedron
from pta.linear import Constraint, box_piece, in_piece, point_piece
from pta.readers import parse_model
from pta.runtime.limits import LimitReached, Limits
from pta.runtime.workers import Job, Workers
from synthesis.properties import Reductions, RunQuestion, points
from synthesis.properties.ledger import Ledger, OptimumLedger
from synthesis.properties.points import PointProver
from synthesis.properties.reachability import Reachability
from tests.general.hybrid import ROUNDS, hybrid_text
from tests.general.test_integers import DIVISORS
from tests.general.test_native_zones import condition
from tests.general.test_random_properties import locations_at
from tests.tiling.networks import RandomNetwork, TooLarge


def settled(model, goal, ranges, integers=True, kind=Ledger, states=20_000, work=math.inf):
    """The ledger that the points fill alone, and whether it is final."""
    zones = RunQuestion(model, condition(model, goal), Reductions(integers=integers)).zones
    ledger = kind(zones.allowed(box_piece(ranges)))
    return ledger, PointProver(zones, ledger, Reachability).turn(work, Limits(states=states))


def grid(ranges):
    return list(itertools.product(*(range(low, high + 1) for low, high in ranges)))


def answers(ledger, point):
    return [any(part.holds(point) for part in parts) for parts in (ledger.found, ledger.cleared)]


@pytest.mark.parametrize("seed", range(20 * ROUNDS))
def test_integer_points_are_listed_and_counted(seed):
    chance, ranges = random.Random(seed), [(-4, 4)] * (1 + seed % 3)
    cuts = [
        Constraint(
            tuple(chance.choices(range(-7, 8), k=len(ranges))), chance.randint(-5, 20), chance.choice([">", ">="])
        )
        for _ in range(2)
    ]
    piece = (*box_piece(ranges), *cuts)
    shape, expected = Polyhedron(len(ranges), piece), [point for point in grid(ranges) if in_piece(piece, point)]
    assert list(integer_points(shape)) == expected
    if expected:
        assert has_more_points(shape, len(expected) - 1) and not has_more_points(shape, len(expected))


def misses_by_response_times(costs, periods):
    """A task's longest response is the least fixed point of its cost plus the work that preempts it."""
    for task, (cost, period) in enumerate(zip(costs, periods, strict=True)):
        response, longer = 0, cost
        while response < longer <= period:
            response, longer = longer, cost + sum(-(-longer // periods[j]) * costs[j] for j in range(task))
        if longer > period:
            return True
    return False


def misses_in_some_schedule(costs, periods):
    """Without preemption, tick by tick. At one instant, an end comes first, and releases and choices in any order."""
    numbers = range(len(costs))
    pending = [((0,) * len(costs), frozenset(numbers), None, 0)]
    seen = set(pending)
    for ages, ready, running, left in pending:
        due, following = [i for i in numbers if ages[i] == periods[i]], []
        if running is not None and not left:
            following.append((ages, ready - {running}, None, 0))
        elif ready.intersection(due):
            return True
        else:
            following += [((*ages[:i], 0, *ages[i + 1 :]), ready | {i}, running, left) for i in due]
            if running is None and ready:
                following.append((ages, ready, min(ready), costs[min(ready)]))
            elif not due:
                following.append((tuple(age + 1 for age in ages), ready, running, max(left - 1, 0)))
        pending += set(following) - seen
        seen.update(following)
    return False


@pytest.mark.parametrize("seed", range(4 * ROUNDS))
def test_task_sets_agree_with_textbook_analyses(seed):
    chance, preemptive = random.Random(seed), seed % 2 == 0
    costs, first, ranges = [chance.randint(1, 3) for _ in range(3)], chance.randint(6, 9), [(5, 11), (8, 15)]
    # The recurrence is for the worst costs, and with preemption no smaller ones do worse.
    least = [max(cost - (seed % 4 == 2), 1) for cost in costs]
    model = task_set(list(zip(least, costs, [first, "p", "q"], strict=True)), preemptive).build()
    ledger, final = settled(model, "missed", ranges)
    assert final
    for point in grid(ranges):
        misses = (misses_by_response_times if preemptive else misses_in_some_schedule)(costs, (first, *point))
        assert answers(ledger, point) == [misses, not misses], point


@pytest.mark.parametrize("seed", range(4 * ROUNDS))
def test_whole_points_agree_with_the_plain_explorer(seed, monkeypatch):
    monkeypatch.setattr(points, "_LISTED_BATCH", 5)
    monkeypatch.setattr(points, "has_more_points", lambda shape, count: count > 1 and has_more_points(shape, count))
    network, ranges = RandomNetwork(random.Random(seed), cyclic=True), [(0, 3)] * 2
    last = len(network.automata[0]) - 1
    ledger, final = settled(network.model, f"loc[A0] = l{last}", ranges)
    for point in filter(ledger.allowed.holds, grid(ranges)[seed % 2 :: 2]):
        try:
            reached = any(at[0] == last for at in locations_at(network, network.traces(point)).values())
        except TooLarge:
            continue
        assert final and answers(ledger, point)[0] == reached and not all(answers(ledger, point)), point


@pytest.mark.parametrize("seed", range(8 * ROUNDS))
def test_stopwatches_and_rates_agree_with_polyhedra_at_each_point(seed):
    chance, ranges = random.Random(seed), [(0, 3)] * 2
    text = hybrid_text(chance, cyclic=seed % 3 > 0)
    if seed % 4:  # only stopwatches, which the native core takes
        text = RandomNetwork(chance, cyclic=seed % 3 > 0).text
        lines, owner = text.splitlines(), 0
        for number, line in enumerate(lines):
            owner += line.startswith("automaton")
            if line.startswith("loc ") and f"x{owner} = 0" in text and chance.random() < 0.5:
                lines[number] += f" stop {{ x{owner} }}"
        text = "\n".join(lines)
    model = parse_model(text)
    goal = f"loc[A0] = {model.automata[0].locations[-1].name}"
    exact = RunQuestion(model, condition(model, goal), Reductions(native=False))
    ledger, final = settled(model, goal, ranges, integers=seed % 2 == 0, states=200, work=3000)
    for point in filter(ledger.allowed.holds, grid(ranges)):
        try:
            reached = bool(exact.region(point_piece(point), Limits(states=60)))
        except LimitReached:
            continue
        found, cleared = answers(ledger, point)
        assert (found == reached or not (final or found)) and not (cleared and reached), point


def test_the_least_whole_value_is_found_among_listed_points():
    model = parse_model(DIVISORS.replace("y = 12", "y = 221").replace("x <= p", "x <= p & y <= 221"))
    ledger, final = settled(model, "loc[A] = hit", [(2, 200)], kind=lambda allowed: OptimumLedger(allowed, 0, 1))
    assert final and ledger.best == (13, False)


@pytest.mark.parametrize("integers", [True, False])
def test_workers_change_nothing(integers, monkeypatch):
    monkeypatch.setattr(points, "_WORK_BEFORE_WORKERS", 0)
    monkeypatch.setattr(points, "_POINTS_BEFORE_BATCHES", 0)
    tasks = task_set([(1, 1, 7), (2, 2, "p"), (2, 3, "q")], False).build(), "missed", [(4, 12), (6, 14)]
    question, handed, original = tasks if integers else (parse_model(DIVISORS), "loc[A] = hit", [(0, 20)]), [], Job.map
    monkeypatch.setattr(Job, "map", lambda *arguments: handed.append(1) or original(*arguments))

    def outcome(jobs):
        with Workers(jobs):
            ledger, final = settled(*question, integers, work=math.inf if integers else 3000)
        return final, ledger.all_states, [part.constraints() for part in ledger.found + ledger.cleared]

    alone = outcome(1)
    assert not handed and outcome(2) == alone and handed
