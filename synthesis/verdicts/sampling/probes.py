"""The probability at one point, sampled only as far as the questions put to it need.

Every answer comes from one confidence sequence, whose intervals hold at all times at once. So it does no harm that
the same runs first steer the search and then decide the verdict.
"""

import functools
import math
from typing import NamedTuple

from pta.linear import Point
from pta.model.properties import Threshold
from smc.statistics import binomial
from smc.statistics.binomial import Interval
from smc.statistics.samples import SampleSource, Tally
from smc.statistics.thresholds import verdict_of
from synthesis.verdicts.findings import Colour, colour_of

_FIRST_LOOK = 64
_GROWTH = 1.5
_GLANCE = 3  # times epsilon: how well every point is known
_ROUGH_ERROR = 0.5  # about three standard deviations: it steers, and decides nothing
# In `Probe.unit`s, the distances from the threshold at which...
_BORDER = 1.6  # a cut is aimed, so that tests on it succeed quickly
_CLEAR = 1.3  # an estimate still counts as beyond that border
_NEAR = 2.0  # it counts as on the border
_FAR = 2.8  # it is worth moving the border for

_interval = functools.lru_cache(1 << 14)(
    binomial.interval
)  # where runs all agree, the same tallies come again and again


class Abandoned(Exception):
    """A source will give no more runs."""


class ThresholdQuestion(NamedTuple):
    threshold: Threshold | None
    delta: float
    epsilon: float
    alpha: float  # of one estimate


class Probe:
    def __init__(self, point: Point, question: ThresholdQuestion, source: SampleSource, error: float) -> None:
        self.point, self._source, self._question, self._error = point, source, question, error
        self.tally = Tally()
        self.unit = question.delta  # a search starts with a larger one, which needs fewer runs
        self._verdict: bool | None = None

    def _grow(self) -> None:
        runs = self.tally.runs
        self.tally = self.tally.plus(self._source(runs, max(_FIRST_LOOK, math.ceil(runs * (_GROWTH - 1)))))

    def _interval(self, error: float) -> Interval:
        return _interval(binomial.sequence, self.tally.successes, self.tally.runs, error, self.tally.undecided)

    def _is_within(self, error: float, reach: float) -> bool:
        """Whether the interval is that narrow, but for what undecided runs add, which more runs do not mend."""
        runs, rarer = self.tally.runs, min(self.tally.successes, self.tally.decided - self.tally.successes)
        if not self.tally.undecided and rarer > (reach * runs) ** 2:  # wider than that by far: spare the computation
            return False
        low, high = self._interval(error)
        forced = self.tally.undecided / self.tally.runs if self.tally.runs else 0.0
        return bool(self.tally.runs) and high - low - forced <= max(2 * reach, forced / 2)

    def _narrowed(self, reach: float) -> Interval:
        while not self._is_within(self._question.alpha, reach):
            self._grow()
        return self._interval(self._question.alpha)

    def glance(self) -> Interval:
        return self._narrowed(_GLANCE * self._question.epsilon)

    def estimate(self) -> Interval:
        return self._narrowed(self._question.epsilon)

    @property
    def mean(self) -> float:
        return (self.tally.total + self.tally.undecided / 2) / self.tally.runs

    def _beyond(self, colour: Colour, interval: Interval) -> Interval:
        """How far an interval lies from the threshold on the side of a colour, in units."""
        threshold = self._question.threshold
        assert threshold
        low, high = ((end - float(threshold.value)) / self.unit for end in interval)
        return (low, high) if (">" in threshold.relation) == (colour == "good") else (-high, -low)

    def lead(self, colour: Colour) -> float:
        """By the runs so far, with the undecided ones counted against the colour."""
        if self._is_extreme():
            return math.inf if self.verdict() == colour else -math.inf
        tally = self.tally
        return self._beyond(colour, (tally.total / tally.runs, (tally.total + tally.undecided) / tally.runs))[0]

    def _reach(self, colour: Colour) -> Interval:
        """Roughly where `lead` would end with many more runs."""
        low, high = self._beyond(colour, self._interval(_ROUGH_ERROR))
        return low, high - self.tally.undecided / self.tally.runs / self.unit

    def _is_extreme(self) -> bool:
        return bool(self._question.threshold and self._question.threshold.value in (0, 1))

    def seems(self, colour: Colour) -> bool:
        """Whether the runs so far leave little doubt."""
        return self.lead(colour) > 0 and (self._is_extreme() or self._reach(colour)[0] > 0)

    def leans(self, colour: Colour) -> bool:
        """Whether the point seems to be on this side of the border that cuts aim at."""
        self.glance()
        while not self._is_extreme() and (reach := self._reach(colour))[0] < _BORDER < reach[1]:
            if self._is_within(_ROUGH_ERROR, self.unit):
                break
            self._grow()
        return self.lead(colour) >= _CLEAR

    def is_on_border(self, colour: Colour) -> bool:
        return self.leans(colour) and self.lead(colour) <= _NEAR

    def is_far(self, colour: Colour, distance: float = _FAR) -> bool:
        return self.lead(colour) > distance and self.leans(colour) and self.lead(colour) > distance

    def verdict(self, patience: float = 0.3) -> Colour:
        """Wrong with probability at most `error`. It may be unknown within about one unit of the threshold.

        An estimate that is nearer than `patience` units is given up once it is known to within one.
        """
        self.glance()
        while self._verdict is None:
            self._verdict = self._holds()
            if self._verdict is None:
                if self._is_hopeless(patience):
                    break
                self._grow()
        return colour_of(self._verdict)

    def _holds(self) -> bool | None:
        threshold, delta = self._question[:2]
        assert threshold
        low, high = self._interval(self._error)
        if self._is_extreme():  # one run refutes a probability of 0 or 1, but no number of runs proves it
            if self.tally.successes if threshold.value == 0 else self.tally.successes < self.tally.decided:
                return verdict_of((0.5, 0.5), threshold)
            if high < delta if threshold.value == 0 else low > 1 - delta:
                return verdict_of((float(threshold.value),) * 2, threshold)
        return verdict_of((low, high), threshold)

    def _is_hopeless(self, patience: float) -> bool:
        if self._is_extreme():
            return self.tally.undecided > self.tally.runs * self._question.delta / 4
        if max(self.lead("good"), self.lead("bad")) < patience and self._is_within(_ROUGH_ERROR, self.unit):
            return True
        return max(self._reach("good")[1], self._reach("bad")[1]) < 1 or self._is_within(self._error, 0.7 * self.unit)
