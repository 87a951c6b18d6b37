"""Estimates of a probability or a mean, with intervals that hold at the stated confidence."""

import functools
import math
from collections.abc import Iterator
from dataclasses import replace

from pta.errors import InputError
from pta.runtime.console import Progress, no_progress
from smc.statistics import binomial
from smc.statistics.binomial import Interval
from smc.statistics.samples import DEFAULT_EPSILON, TEST_METHODS, Accuracy, Estimate, Extent, SampleSource, Tally

UNKNOWN_EXTENT = Extent()

_GROWTH = 1.15  # of the sample between two looks at it
_FIRST_LOOK = 32
_FIRST_LOOK_WITHOUT_BOUNDS = 2000
_FINEST_SHARE = 3e-6  # of a range: its term in Bernstein's interval takes some ten million samples to shrink to this
_MOST_PLANNED = 10**7  # the search for a larger exact size would outlast a run that stops early
_BOUNDS = {"sequence": binomial.sequence, "clopper-pearson": binomial.clopper_pearson, "hoeffding": binomial.hoeffding}
_NAMES = {"sequence": "confidence sequence", "clopper-pearson": "Clopper-Pearson", "hoeffding": "Chernoff-Hoeffding"}


def looks(source: SampleSource, first: int, last: int | None = None) -> Iterator[tuple[Tally, bool]]:
    """Tallies at sizes that are fixed in advance, each with whether the source delivered all it was asked for."""
    tally, size = Tally(), first
    while last is None or tally.runs < last:
        size = size if last is None else min(size, last)
        tally = tally.plus(source(tally.runs, size - tally.runs))
        yield tally, tally.runs == size
        if tally.runs < size:
            return
        size = math.ceil(size * _GROWTH)


def hoeffding_samples(epsilon: float, alpha: float) -> int:
    return math.ceil(math.log(2 / alpha) / (2 * epsilon**2))


@functools.lru_cache
def clopper_pearson_samples(epsilon: float, alpha: float) -> int:
    """A size at which the interval reaches at most epsilon from the estimate, whatever the outcome."""

    def enough(runs: int) -> bool:
        # The lower end is farthest from the estimate when that is a little above 1/2.
        outcomes = {min(runs, round(runs * (0.5 + epsilon * step / 4))) for step in range(5)}
        return all(count / runs - binomial.clopper_pearson(count, runs, alpha) <= epsilon for count in outcomes)

    if (ample := hoeffding_samples(epsilon, alpha)) > _MOST_PLANNED:
        return ample
    from statistics import NormalDist

    runs = max(1, math.floor((NormalDist().inv_cdf(alpha / 2) / (2 * epsilon)) ** 2 + 1 / epsilon))
    while not enough(runs):
        runs = math.ceil(runs * 1.01)
    return runs


def _estimation_method(accuracy: Accuracy) -> str | None:
    if accuracy.method in TEST_METHODS:
        raise InputError(f"the method '{accuracy.method}' tests a threshold, and cannot answer '=?'")
    if accuracy.epsilon is not None and accuracy.samples is not None:
        raise InputError("the number of samples decides the width of the interval: give samples or epsilon, not both")
    return accuracy.method


def _is_narrow(tally: Tally, interval: Interval, epsilon: float) -> bool:
    """Whether more samples would be of little use. What undecided runs add to the width does not shrink."""
    reach = max(tally.total / tally.runs - interval[0], interval[1] - (tally.total + tally.undecided) / tally.runs)
    return reach <= max(epsilon, tally.undecided / tally.runs / 4)


def estimate_probability(source: SampleSource, accuracy: Accuracy, progress: Progress = no_progress) -> Estimate:
    """The chance that a sample is true."""
    method = _estimation_method(accuracy) or ("clopper-pearson" if accuracy.samples else "sequence")
    if method == "bernstein":
        return estimate_mean(source, accuracy, Extent((0.0, 1.0)), progress)
    alpha, epsilon = accuracy.alpha, min(accuracy.epsilon or DEFAULT_EPSILON, 0.5)
    adaptive = method == "sequence" and not accuracy.samples
    if adaptive:
        # Half of alpha pays for stopping early. The other half pays for a last look at a fixed size, which near 1/2
        # comes sooner than the sequence would stop.
        alpha /= 2
    plan = hoeffding_samples if method == "hoeffding" else clopper_pearson_samples
    size = accuracy.samples or plan(epsilon, alpha)

    def result(tally: Tally, method: str, complete: bool = True) -> Estimate:
        interval = binomial.interval(_BOUNDS[method], tally.successes, tally.runs, alpha, tally.undecided)
        return Estimate(tally.estimate, interval, _NAMES[method], tally, complete)

    for tally, delivered in looks(source, min(size, _FIRST_LOOK), size):
        if not delivered:  # the size was not fixed in advance after all
            return result(tally, "sequence", complete=False)
        if adaptive and tally.runs < size:
            early = result(tally, "sequence")
            if _is_narrow(tally, early.interval, epsilon):
                return early
        progress(tally.runs / size, f"{tally.runs} runs")
    if adaptive:
        return replace(result(tally, "clopper-pearson"), method=_NAMES["sequence"])
    return result(tally, method)


def _with_undecided_at(tally: Tally, value: float) -> Tally:
    filled = Tally(tally.undecided, tally.undecided * value, 0.0, value, value)
    return tally._replace(runs=tally.decided, undecided=0).plus(filled) if tally.undecided else tally


def mean_interval(tally: Tally, alpha: float, bounds: Interval, width: float, hoeffding: bool = False) -> Interval:
    """Maurer and Pontil's empirical Bernstein interval, for samples within a range of this width."""

    def end(side: int) -> float:
        bound = bounds[side > 0]
        if tally.runs < 2 or (tally.undecided and math.isinf(bound)):
            return bound
        filled, level = _with_undecided_at(tally, bound), math.log(4 / alpha)
        if hoeffding:
            reach = width * math.sqrt(math.log(2 / alpha) / (2 * filled.runs))
        else:
            variance = filled.spread / (filled.runs - 1)
            reach = math.sqrt(2 * variance * level / filled.runs) + 7 * width * level / (3 * (filled.runs - 1))
        return min(max(filled.mean + side * reach, bounds[0]), bounds[1])

    return end(-1), end(1)


def mean_sequence(
    source: SampleSource, accuracy: Accuracy, extent: Extent, precision: float | None
) -> Iterator[Estimate]:
    """Estimates of a mean from ever more samples, whose intervals all hold at once.

    Without usable bounds, the range seen so far stands in for the true one, but never less than the extent's leap.
    That is right only in the limit, and the method's name says so.
    """
    bounds, scale, leap = extent
    if accuracy.method in ("clopper-pearson", *TEST_METHODS):
        raise InputError(f"the method '{accuracy.method}' is for probabilities", hint="use bernstein or hoeffding")
    width, hoeffding = bounds[1] - bounds[0], accuracy.method == "hoeffding"
    if hoeffding and math.isinf(width):
        raise InputError("the method 'hoeffding' needs bounds on a run's value, and the model gives none")
    size = accuracy.samples
    if hoeffding and not size:
        size = hoeffding_samples(
            max(precision / width, 1e-9) if precision and width else DEFAULT_EPSILON, accuracy.alpha
        )
    bounded = math.isfinite(width)
    name = _NAMES["hoeffding"] if hoeffding else "empirical Bernstein"
    look = 0
    for tally, delivered in looks(source, _FIRST_LOOK, size):
        if tally.greatest == math.inf or tally.least == -math.inf:  # one such run proves it
            infinite = tally.greatest if tally.greatest == math.inf else tally.least
            yield Estimate(infinite, (infinite, infinite), "a run with an infinite value", tally)
            return
        too_few = tally.runs < _FIRST_LOOK_WITHOUT_BOUNDS and tally.runs != size
        if too_few and not bounded and delivered and tally.decided:  # if none is decided, more would only be slow
            continue
        look += 1
        if bounded and not size and not too_few and tally.decided:
            wanted = precision or DEFAULT_EPSILON * (abs(tally.mean) or width)
            bounded = width * _FINEST_SHARE <= wanted or width <= leap
        seen = tally.greatest - tally.least if tally.decided else math.inf
        seen = seen or min(scale or 1.0, abs(tally.mean) or math.inf)  # equal samples do not prove a constant
        # Looks share alpha by weights that sum to 1. One that a limit brings forward is not among them.
        alpha = accuracy.alpha * (1 if tally.runs == size else 10 / ((look + 9) * (look + 10)))
        interval = mean_interval(tally, alpha, bounds, width if bounded else min(max(seen, leap), width), hoeffding)
        method = name if bounded else f"{name} on the observed range (asymptotic)"
        yield Estimate(tally.estimate, interval, method, tally, delivered)


def mean_reach(estimate: Estimate, bounds: Interval) -> float:
    """How far the interval reaches beyond what undecided runs force. Zero if more samples cannot help."""
    tally, (low, high) = estimate.tally, estimate.interval
    if not tally.decided or math.isinf(tally.total) or (tally.undecided and math.isinf(high - low)):
        return 0.0
    if not tally.undecided:
        return max(tally.mean - low, high - tally.mean)
    forced = (bounds[1] - bounds[0]) * tally.undecided / tally.runs
    return 0.0 if high - low <= 1.5 * forced else (high - low - forced) / 2


def default_precision(size: float, extent: Extent) -> float:
    """1% of a mean's size, unless ruling out a rare event of a far greater size would then take too long."""
    low, high = extent.bounds
    typical = extent.scale or (high - low if math.isfinite(high - low) else 1.0)
    return max(DEFAULT_EPSILON * (size or typical / 100), extent.leap * _FINEST_SHARE)


def estimate_mean(
    source: SampleSource, accuracy: Accuracy, extent: Extent = UNKNOWN_EXTENT, progress: Progress = no_progress
) -> Estimate:
    """The mean of samples, to epsilon or else to `default_precision`."""
    fixed = _estimation_method(accuracy) == "hoeffding" or accuracy.samples
    for estimate in mean_sequence(source, accuracy, extent, accuracy.epsilon):
        tally = estimate.tally
        if fixed:
            progress(tally.runs / accuracy.samples if accuracy.samples else 0.0, f"{tally.runs} runs")
            continue
        size = max(abs(tally.mean) if tally.decided else 0.0, math.sqrt(tally.spread / max(1, tally.decided)) / 10)
        epsilon, reach = accuracy.epsilon or default_precision(size, extent), mean_reach(estimate, extent.bounds)
        if reach <= epsilon:
            break
        progress((epsilon / reach) ** 2, f"{tally.runs} runs")
    return estimate


def estimate_value(source: SampleSource, accuracy: Accuracy, extent: Extent | None, progress: Progress) -> Estimate:
    """A mean; or, of samples that have no extent as they are true or false, a probability."""
    if extent is None:
        return estimate_probability(source, accuracy, progress)
    return estimate_mean(source, accuracy, extent, progress)
