"""What can be found out at single points, for maps that are audited: by plain runs, or by the methods for rare
events."""

import functools
import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import NamedTuple, Protocol

from pta.linear import Point
from pta.runtime.limits import Limits
from pta.runtime.workers import Workers
from smc.rare.events import RareEvents
from smc.simulation import Simulation
from smc.statistics.binomial import Interval
from smc.statistics.samples import Accuracy, SampleSource, Tally
from synthesis.verdicts.sampling.claim import SampledClaim
from synthesis.verdicts.sampling.sources import NESTED_ERROR, PointRuns

LENIENCE = 0.25  # a test passes a point on the wrong side at most this often
_DEVIATIONS = 3.0  # the half-width of an interval
_GLANCE = 10  # a first look takes this many times fewer runs
_PATIENCE = 30  # the most runs of a test, in those of an estimate
_NEAR_GAPS, _FAR_GAPS = (0.06, 0.2), (0.5, 0.9)  # between the level and the means that a test weighs against it
_CLEARLY_WRONG = 16  # the evidence at which more runs would not mend a test
_RARE_EFFORT, _RARE_ACCURACY = 0.03, 0.1  # at each point
_WORK_OF_A_RARE_ANSWER, _RARE_POINTS_A_TASK = 3e6, 4


class PointOracle(Protocol):
    @property
    def work(self) -> float:
        """The work that has been spent so far."""

    def cost(self, side: bool) -> float:
        """The work of one test at a point that is far from the level."""

    def intervals(self, points: Sequence[Point], is_glance: bool) -> list[Interval]:
        """An interval in which the claim's number probably lies, for each point. These only guide the patches, and no
        guarantee rests on them."""

    def tests(self, points: Sequence[tuple[Point, int]], side: bool) -> Iterator[bool]:
        """Whether each point is shown to be on this side of the level. Each comes with the key of its own runs."""


def _evidence(share: float, runs: int, level: float) -> float:
    """The log of the likelihood ratio of a mixture of higher means against the level.

    If the true mean is at most the level, then by Ville's inequality that ratio ever reaches x with chance at most 1/x.
    This holds for any values in [0, 1], and not only for true and false.
    """
    gaps = [gap * min(level, 1 - level) for gap in _NEAR_GAPS] + [gap * (1 - level) for gap in _FAR_GAPS]
    logs = [runs * (share * math.log1p(g / level) + (1 - share) * math.log1p(-g / (1 - level))) for g in gaps]
    return max(logs) + math.log(sum(math.exp(each - max(logs)) for each in logs) / len(logs))


def _passes(claim: SampledClaim, side: bool, first_runs: int, most_runs: int, source: SampleSource) -> bool:
    tally, level = Tally(), claim.level if side else 1 - claim.level
    while tally.runs < max(most_runs, 1) and tally.undecided <= tally.runs / 2:
        tally = tally.plus(source(tally.runs, tally.runs or first_runs))
        least, most = claim.shares(tally)
        share = least if side else 1 - most
        if _evidence(share, tally.runs, level) >= -math.log(LENIENCE - NESTED_ERROR):
            return True
        if _evidence(1 - share, tally.runs, 1 - level) > _CLEARLY_WRONG:
            break
    return False


def _wilson(share: float, runs: int, sign: int) -> float:
    shift = _DEVIATIONS**2 / runs
    return (share + shift / 2 + sign * math.sqrt(shift * share * (1 - share) + shift**2 / 4)) / (1 + shift)


class RunOracle:
    """Estimates and tests by plain runs. Each estimate takes `runs` of them."""

    def __init__(self, claim: SampledClaim, source: PointRuns, runs: int) -> None:
        self._claim, self._source, self._runs = claim, source, runs

    @property
    def work(self) -> float:
        return self._source.work

    def _first_runs(self, side: bool) -> int:
        """Enough to pass a point where every run agrees, and to cost as much as going to the point does."""
        against = self._claim.level if side else 1 - self._claim.level
        enough = math.log(LENIENCE / 3) / math.log(against)
        return math.ceil(max(self._source.point_cost / self._source.run_cost / 4, enough))

    def cost(self, side: bool) -> float:
        return self._source.point_cost + self._first_runs(side) * self._source.run_cost

    def intervals(self, points: Sequence[Point], is_glance: bool) -> list[Interval]:
        runs = math.ceil(self._runs / (_GLANCE if is_glance else 1))
        found = ((self._claim.shares(tally), tally.runs) for tally in self._source.tallies(points, runs, "patches"))
        return [(_wilson(low, count, -1), _wilson(high, count, 1)) for (low, high), count in found]

    def tests(self, points: Sequence[tuple[Point, int]], side: bool) -> Iterator[bool]:
        first = self._first_runs(side)
        test = functools.partial(_passes, self._claim, side, first, _PATIENCE * self._runs)
        return self._source.each(points, test, 2 * first)


class _RareTask(NamedTuple):
    claim: SampledClaim
    points: Sequence[tuple[Point, int]]
    limits: Limits


def _rare_events(claim: SampledClaim) -> RareEvents:
    return RareEvents(Simulation(claim.model, claim.formula))


def _rare_intervals(events: RareEvents, task: _RareTask) -> list[Interval]:
    accuracy = Accuracy(relative=_RARE_ACCURACY, effort=_RARE_EFFORT)
    found = [events.estimate(task.claim.named(point), accuracy, key, 0, task.limits) for point, key in task.points]
    task.limits.check()
    return [each.interval for each in found]


def _rare_verdicts(events: RareEvents, task: _RareTask) -> list[bool | None]:
    accuracy = Accuracy(LENIENCE, effort=4 * _RARE_EFFORT)
    found = [events.test(task.claim.named(point), accuracy, key, 0, task.limits) for point, key in task.points]
    task.limits.check()
    return [each.verdict for each in found]


class RareOracle:
    """Estimates and tests by the methods for rare events, for a threshold that plain runs cannot reach."""

    def __init__(self, claim: SampledClaim, workers: Workers, limits: Limits) -> None:
        self._claim, self._job, self._limits, self.work = claim, workers.job(_rare_events, claim), limits, 0.0

    def cost(self, side: bool) -> float:
        return _WORK_OF_A_RARE_ANSWER

    def _tasks(self, points: Sequence[tuple[Point, int]]) -> Iterator[_RareTask]:
        starts = range(0, len(points), _RARE_POINTS_A_TASK)
        return (_RareTask(self._claim, points[start : start + _RARE_POINTS_A_TASK], self._limits) for start in starts)

    def intervals(self, points: Sequence[Point], is_glance: bool) -> list[Interval]:
        if is_glance:  # it would cost as much as a close look
            return [(0.0, 1.0)] * len(points)
        self.work += len(points) * _WORK_OF_A_RARE_ANSWER
        tasks = self._tasks([(point, self._claim.key("patches")) for point in points])
        return [interval for answer in self._job.map(_rare_intervals, tasks) for interval in answer]

    def tests(self, points: Sequence[tuple[Point, int]], side: bool) -> Iterator[bool]:
        with closing(self._job.map(_rare_verdicts, self._tasks(points))) as answers:
            for verdict in (verdict for answer in answers for verdict in answer):
                self.work += _WORK_OF_A_RARE_ANSWER
                yield verdict is (self._claim.colour(side) == "good")
