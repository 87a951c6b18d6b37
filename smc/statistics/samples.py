"""What a source of samples delivers, and what is asked of the statistics."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

from pta.errors import InputError, unknown_name

DEFAULT_ALPHA = 0.01
DEFAULT_EPSILON = 0.01
DEFAULT_DELTA = 0.01
DEFAULT_RELATIVE = 0.1
ESTIMATION_METHODS = ("sequence", "clopper-pearson", "hoeffding", "bernstein")
TEST_METHODS = ("sprt", "ssp")
RARE_METHODS = ("rare", "splitting")
METHODS = ESTIMATION_METHODS + TEST_METHODS + RARE_METHODS
BY_A_RUN = "a run that shows it"  # a method whose verdict cannot be wrong
_FEW_UNDECIDED = 0.01
_SMALLEST = 1e-100  # so that squares and quotients stay finite


class Tally(NamedTuple):
    """Samples, summed up. A sample that is true or false counts as 1 or 0."""

    runs: int = 0
    total: float = 0.0  # like the next three, over the runs that have a value
    spread: float = 0.0  # the sum of squared distances from their mean
    least: float = math.inf
    greatest: float = -math.inf
    undecided: int = 0  # runs that were cut off before they had a value
    timelocks: int = 0
    zeno: int = 0
    cut_short: int = 0  # runs in which a stated delay was cut short

    @staticmethod
    def of_successes(successes: int, runs: int, undecided: int = 0) -> "Tally":
        failures = runs - undecided - successes
        spread = successes * failures / max(1, successes + failures)
        return Tally(runs, successes, spread, 0.0 if failures else 1.0, 1.0 if successes else 0.0, undecided)

    @staticmethod
    def of_values(values: list[float]) -> "Tally":
        if not values:
            return Tally()
        total = math.fsum(values)
        spread = math.fsum((value - total / len(values)) ** 2 for value in values)
        return Tally(len(values), total, spread, min(values), max(values))

    @property
    def decided(self) -> int:
        return self.runs - self.undecided

    @property
    def mean(self) -> float:
        return self.total / self.decided

    @property
    def estimate(self) -> float | None:
        """The mean, unless so many runs are undecided that the others are no fair sample."""
        return self.mean if self.decided and self.undecided <= _FEW_UNDECIDED * self.runs else None

    @property
    def successes(self) -> int:
        return round(self.total)

    def plus(self, other: "Tally") -> "Tally":
        spread = self.spread + other.spread
        if self.decided and other.decided:
            gap = self.mean - other.mean
            spread += gap * gap * self.decided * other.decided / (self.decided + other.decided)
        return Tally(
            self.runs + other.runs,
            self.total + other.total,
            spread,
            min(self.least, other.least),
            max(self.greatest, other.greatest),
            self.undecided + other.undecided,
            self.timelocks + other.timelocks,
            self.zeno + other.zeno,
            self.cut_short + other.cut_short,
        )


# `source(start, count)` tallies the samples numbered start, ..., start + count - 1. Each must depend on its number
# alone. A source that a limit stops returns the first few of them, and the answer is then marked incomplete.
SampleSource = Callable[[int, int], Tally]


class Extent(NamedTuple):
    """What the model tells of a sample's value, where that is a number and not true or false."""

    bounds: tuple[float, float] = (-math.inf, math.inf)
    scale: float = 0.0  # a typical size


@dataclass(frozen=True)
class Accuracy:
    """How sure and how precise an answer must be. What is None gets a default that suits the question."""

    alpha: float = DEFAULT_ALPHA  # an interval misses, or a true property is called false, at most this often
    beta: float | None = None  # a false property is called true at most this often
    delta: float | None = None  # half-width of a test's indifference region
    epsilon: float | None = None  # half-width of an estimate
    samples: int | None = None  # use exactly this many
    method: str | None = None
    relative: float | None = None  # half-width of an estimate, as a share of its distance to 0 or 1
    effort: float = 1.0  # a factor on the work that is spent on a rare event
    part: float = 1.0  # of the whole job

    def __post_init__(self) -> None:
        limits = {"alpha": 0.5, "beta": 0.5, "relative": 1}
        for name, limit in {**limits, **dict.fromkeys(("delta", "epsilon", "effort"), math.inf)}.items():
            if (value := getattr(self, name)) is not None and not _SMALLEST <= value < limit:
                least = _SMALLEST if 0 < value < _SMALLEST else 0
                raise InputError(f"{name} must lie between {least} and {limit}, and is {value}")
        if self.samples is not None and self.samples < 1:
            raise InputError(f"the number of samples must be positive, and is {self.samples}")
        if self.method not in (None, *METHODS):
            raise unknown_name("method", str(self.method), METHODS)
        if (self.relative or self.method in RARE_METHODS) and (
            self.samples or self.method not in (None, *RARE_METHODS)
        ):
            raise InputError("the methods for rare events, and a relative accuracy, choose their own samples")

    @property
    def least_error(self) -> float:
        return min(self.alpha, self.beta or self.alpha)

    @property
    def insists(self) -> bool:
        """Whether it asks for sampling by name, so that the model is not solved instead."""
        return bool(self.samples or self.method)

    @property
    def seeks_rare(self) -> bool:
        return bool(self.relative or self.method in RARE_METHODS)

    def share(self, part: float) -> "Accuracy":
        """The accuracy of one of several answers that must all hold together."""
        return replace(self, alpha=self.alpha * part, beta=(self.beta or self.alpha) * part, part=self.part * part)


@dataclass(frozen=True)
class Estimate:
    value: float | None  # None where no single number would be fair
    interval: tuple[float, float]
    method: str
    tally: Tally
    complete: bool = True
    notes: tuple[str, ...] = ()
    exact: Fraction | None = None  # the value, where it was computed in rationals


@dataclass(frozen=True)
class Decision:
    verdict: bool | None
    method: str
    tally: Tally
    complete: bool = True
    indifference: tuple[float, float] | None = None  # strictly between these values, either verdict may be given
    bounds: tuple[float, float] | None = None  # what is known of the value, where there is no verdict
    notes: tuple[str, ...] = ()


Conclusion = Estimate | Decision
