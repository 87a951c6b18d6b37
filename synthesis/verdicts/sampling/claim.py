"""A `P` or `R` claim as a question about one number between 0 and 1: is it above a level, or below?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from pta.linear import Number, Point
from pta.model import Model
from pta.model.properties import Peak, Probability, Reward
from pta.native.random import stream_key
from smc.monitors.extents import extent_over
from smc.statistics.binomial import Interval
from smc.statistics.samples import Tally
from smc.statistics.thresholds import verdict_of
from synthesis.verdicts.findings import Colour, colour_of
from synthesis.verdicts.settings import Statistics

SideOfLevel = bool | None  # whether the number is above the level; None if that is not known

RARE = 3e-6  # a level this near to 0 or 1 is out of the reach of plain runs
_TRUNCATION = 6  # an unbounded reward is cut off this many times as far from its bound as the threshold is


@dataclass(frozen=True)
class SampledClaim:
    """A claim that compares a number in [0, 1] with a `level`. The number is the probability, or the mean reward with
    `span` scaled to [0, 1]."""

    model: Model
    formula: Probability | Reward | Peak
    text: str
    number: object  # tells its runs from those of the other claims
    ranges: Sequence[tuple[Number, Number]]
    statistics: Statistics
    error: float  # the chance that it may colour some point wrongly

    def key(self, *purpose: int | str) -> int:
        """The key of a stream of runs that is independent of every other."""
        assert self.statistics.seed is not None
        return stream_key(self.statistics.seed, "map", repr(self.number), *purpose)

    @cached_property
    def bounds(self) -> Interval:
        """The least and the greatest value that a run can have, anywhere in the box."""
        if isinstance(self.formula, Probability):
            return 0.0, 1.0
        return extent_over(self.model, self.formula, self.ranges).bounds

    @cached_property
    def span(self) -> Interval:
        """The range to which a run's value is clipped, which is finite even where `bounds` is not. Clipping from above
        lowers the mean, so runs can still show that the true mean is high; clipping from below, that it is low."""
        assert self.formula.threshold
        (low, high), threshold = self.bounds, float(self.formula.threshold.value)
        reach = _TRUNCATION * min(threshold - low, high - threshold) or 1.0
        return low if low > -math.inf else high - reach, high if high < math.inf else low + reach

    @cached_property
    def level(self) -> float:
        assert self.formula.threshold
        low, high = self.span
        return (float(self.formula.threshold.value) - low) / (high - low)

    @property
    def rarer(self) -> float:
        """The distance of the level from 0 or 1, whichever is nearer."""
        return 0.5 if self.foregone else min(self.level, 1 - self.level)

    def named(self, point: Point) -> dict[str, Number]:
        return dict(zip(self.model.parameters, point, strict=True))

    @property
    def foregone(self) -> Colour | None:
        """The colour of the whole box, if runs have nothing to add. A query with `=?` holds everywhere."""
        if not self.formula.threshold:
            return "good"
        if (holds := verdict_of(self.bounds, self.formula.threshold)) is not None:
            return colour_of(holds)
        return "unknown" if all(map(math.isinf, self.bounds)) else None

    @property
    def is_bounded(self) -> bool:
        return all(map(math.isfinite, self.bounds))

    def shares(self, tally: Tally) -> Interval:
        """The number as some runs estimate it, with those that are undecided counted as low, and as high."""
        low, high = self.span
        least = min(max((tally.total - low * tally.decided) / (high - low) / tally.runs, 0.0), 1.0)
        return least, min(least + tally.undecided / tally.runs, 1.0)

    def colour(self, side: SideOfLevel) -> Colour:
        assert self.formula.threshold
        if side is None or math.isinf(self.bounds[0 if side else 1]):
            return "unknown"
        return colour_of(side == (">" in self.formula.threshold.relation))
