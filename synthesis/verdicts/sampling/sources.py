"""Runs on cells and at points, shared out among workers. Batches depend on the request alone, never on the workers."""

import functools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import NamedTuple, TypeVar

from pta.errors import InputError
from pta.geometry.polyhedra import Polyhedron
from pta.linear import Point
from pta.model.properties import Peak, Reward
from pta.native.terms import NotAffine
from pta.runtime.limits import Limits
from pta.runtime.workers import Workers
from smc.cells.counts import CellCounts, CellNode
from smc.cells.sampler import CellSampler
from smc.dynamics.python import PythonModel
from smc.monitors.nested import Nesting, has_nested
from smc.sampler import Sampler
from smc.statistics.samples import SampleSource, Tally
from synthesis.verdicts.sampling.claim import SampledClaim

Outcome = TypeVar("Outcome")

MOST_STEPS = 50_000  # of a run without a time bound; a map could afford only a handful of longer ones
NESTED_ERROR = 1e-3  # that any inner test behind one point's runs is wrong
# Work is counted, never timed, so that a seed gives the same map on every machine. A unit is about 10 nanoseconds.
_WORK_OF_A_BATCH, _MOST_BATCHES = 4e6, 32
_WORK_OF_A_CALL, _WORK_OF_A_POINT = 2500, 6000
_WORK_OF_A_STEP, _WORK_OF_A_PYTHON_STEP, _WORK_OF_AN_INNER_TEST = 3, 900, 20_000
_TRIAL_RUNS, _TRIAL_STEPS = 8, 6000  # enough to tell what a run costs


class _CellBatch(NamedTuple):
    nodes: Sequence[CellNode]
    key: int
    runs: Sequence[int]
    most_work: float
    limits: Limits


def _count(sampler: CellSampler, batch: _CellBatch) -> CellCounts:
    return sampler.count(*batch)


class CellRuns:
    """Runs on cells, for one claim. Raises `NotAffine` if the claim can be simulated only at points."""

    def __init__(self, claim: SampledClaim, whole: Polyhedron, workers: Workers, limits: Limits) -> None:
        if isinstance(claim.formula, Peak):
            raise NotAffine
        span = claim.span if isinstance(claim.formula, Reward) else None
        self._job = workers.job(CellSampler.compile, claim.model, claim.formula, claim.ranges, whole, span, MOST_STEPS)
        self._claim, self._limits = claim, limits
        self._requests, self._costs = Counter[str](), dict[tuple[str, bool], float]()
        self._job.context  # noqa: B018  (compile now)

    def count(self, nodes: Sequence[CellNode], runs: int, most_work: float, purpose: str = "cells") -> CellCounts:
        """The counts of fresh runs on these cells. There are fewer than `runs` if they would cost over `most_work`."""
        self._requests[purpose] += 1
        return self._count(nodes, range(runs), most_work, purpose)

    def again(self, nodes: Sequence[CellNode], runs: Sequence[int]) -> CellCounts:
        """Of some of the latest runs that `count` made for cells, on other cells. They are not fresh, so they only
        steer."""
        return self._count(nodes, runs, math.inf, "cells")

    def _count(self, nodes: Sequence[CellNode], runs: Sequence[int], most_work: float, purpose: str) -> CellCounts:
        key, kind = self._claim.key(purpose, self._requests[purpose]), (purpose, isinstance(runs, range))
        parts = int(min(len(runs) * self._costs.get(kind, 0.0), most_work) / _WORK_OF_A_BATCH)
        size = -(-len(runs) // min(max(parts, 1), _MOST_BATCHES))
        batches = [
            _CellBatch(nodes, key, runs[start : start + size], most_work * size / len(runs), self._limits)
            for start in range(0, len(runs), size)
        ]
        found = self._job.map(_count, batches) if batches[1:] else [_count(self._job.context, batches[0])]
        total = functools.reduce(CellCounts.plus, found)
        self._costs[kind] = total.work / max(total.runs, 1)
        return total


class _PointBatch(NamedTuple):
    points: Sequence[tuple[Point, int]]  # each with the key of its runs
    procedure: Callable[[SampleSource], object]
    limits: Limits


def _at_points(sampler: Sampler, batch: _PointBatch) -> list[tuple[object, Tally, int]]:
    """For each point, what the procedure found, all its runs, and how often it asked for some."""
    found = []
    for point, key in batch.points:
        drawn: list[Tally] = []

        def source(start: int, count: int, key: int = key, drawn: list[Tally] = drawn) -> Tally:
            drawn.append(sampler.tally(key, start, count, batch.limits))
            batch.limits.check()
            return drawn[-1]

        try:
            sampler.set_point(point)
            found.append((batch.procedure(source), functools.reduce(Tally.plus, drawn), len(drawn)))
        except InputError as error:
            values = (
                f"{name} = {float(value):.10g}" for name, value in zip(sampler.model.parameters, point, strict=True)
            )
            raise InputError(f"{error.message}, at {', '.join(values)}", error.place, error.hint) from None
    return found


def _first_runs(count: int, source: SampleSource) -> Tally:
    """The tally of `count` runs, or of fewer if most end undecided, since such runs are long."""
    tally = source(0, min(count, _TRIAL_RUNS))
    while tally.runs < count and tally.undecided <= tally.runs / 2:
        tally = tally.plus(source(tally.runs, min(count - tally.runs, count if not tally.undecided else tally.runs)))
    return tally


class PointRuns:
    def __init__(self, claim: SampledClaim, examples: Sequence[Point], workers: Workers, limits: Limits) -> None:
        self.is_nested, statistics = has_nested(claim.formula), claim.statistics
        nesting = Nesting(NESTED_ERROR, statistics.delta, claim.key("nested")) if self.is_nested else None
        self._job = workers.job(Sampler, claim.model, claim.formula, MOST_STEPS, nesting)
        self._claim, self._examples, self._limits = claim, examples, limits
        self.work, self.total = 0.0, Tally()

    @functools.cached_property
    def _step_cost(self) -> float:
        model = self._claim.model
        return _WORK_OF_A_PYTHON_STEP if isinstance(model, PythonModel) else _WORK_OF_A_STEP * (len(model.automata) + 1)

    @functools.cached_property
    def run_cost(self) -> float:
        """The mean work of a run. It is measured at points all over the box, since runs may be far longer in one part
        than in another."""
        sampler, lengths = self._job.context, list[int]()
        while len(lengths) < _TRIAL_RUNS and sum(lengths) < _TRIAL_STEPS:
            sampler.set_point(self._examples[len(lengths) % len(self._examples)])
            run = sampler.trace(self._claim.key("cost"), len(lengths), 0, 0, self._limits)
            lengths.append(len(run.steps) + run.omitted)
        return sum(lengths) / len(lengths) * self._step_cost

    @functools.cached_property
    def point_cost(self) -> float:
        """The work of going to a new point, apart from its runs. The tests of a nested `P` are made anew at each point,
        in about as many states as a run has."""
        return _WORK_OF_A_POINT + self.is_nested * _WORK_OF_AN_INNER_TEST * self.run_cost / self._step_cost

    def each(
        self, points: Sequence[tuple[Point, int]], procedure: Callable[[SampleSource], Outcome], runs: float
    ) -> Iterator[Outcome]:
        """What a procedure finds at each point, in order. It is expected to take about so many runs."""
        size = math.ceil(_WORK_OF_A_BATCH / 4 / (self.point_cost + runs * self.run_cost))
        batches = (
            _PointBatch(points[start : start + size], procedure, self._limits) for start in range(0, len(points), size)
        )
        with closing(self._job.map(_at_points, batches)) as answers:
            for answer in answers:
                for outcome, tally, calls in answer:
                    wasted = (tally.undecided - tally.zeno) * MOST_STEPS * self._step_cost * (not self.is_nested)
                    self.work += self.point_cost + calls * _WORK_OF_A_CALL + tally.runs * self.run_cost + wasted
                    self.total = self.total.plus(tally)
                    yield outcome  # type: ignore[misc]

    def tallies(self, points: Sequence[Point], runs: int, purpose: str) -> Iterator[Tally]:
        """All points get the same random numbers, so that the differences between them are smooth."""
        key = self._claim.key(purpose)
        return self.each([(point, key) for point in points], functools.partial(_first_runs, runs), runs)
