"""Estimates of a probability or a mean, with intervals that hold at the stated confidence."""

import functools
import math
from collections.abc import Iterator
from dataclasses import replace

from pta.errors import InputError
from pta.runtime.console import Progress, no_progress
from smc.statistics import binomial, means
from smc.statistics.binomial import Interval
from smc.statistics.samples import DEFAULT_EPSILON, TEST_METHODS, Accuracy, Estimate, Extent, SampleSource, Tally

UNKNOWN_EXTENT = Extent()

_GROWTH = 1.15  # the sample grows by this factor between two checks of the stopping rule
_FIRST_LOOK = 32
_MOST_PLANNED = 10**7  # the search for a larger exact size would outlast a run that stops early
_BOUNDS = {"sequence": binomial.sequence, "clopper-pearson": binomial.clopper_pearson, "hoeffding": binomial.hoeffding}
_NAMES = {
    "sequence": "confidence sequence",
    "clopper-pearson": "Clopper-Pearson",
    "hoeffding": "Chernoff-Hoeffding",
    "bernstein": "empirical Bernstein",
}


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


def mean_sequence(
    source: SampleSource, accuracy: Accuracy, extent: Extent, precision: float | None
) -> Iterator[Estimate]:
    """Estimates of a mean from ever more samples, whose intervals all hold at once."""
    if accuracy.method in ("clopper-pearson", *TEST_METHODS):
        raise InputError(f"the method '{accuracy.method}' is for probabilities", hint="use bernstein or hoeffding")
    width, hoeffding = extent.bounds[1] - extent.bounds[0], accuracy.method == "hoeffding"
    if hoeffding and math.isinf(width):
        raise InputError("the method 'hoeffding' needs bounds on a run's value, and the model gives none")
    size = accuracy.samples
    if hoeffding and not size:
        size = hoeffding_samples(
            max(precision / width, 1e-9) if precision and width else DEFAULT_EPSILON, accuracy.alpha
        )
    for tally, delivered in looks(source, _FIRST_LOOK, size):
        if tally.greatest == math.inf or tally.least == -math.inf:  # one such run proves it
            infinite = tally.greatest if tally.greatest == math.inf else tally.least
            yield Estimate(infinite, (infinite, infinite), "a run with an infinite value", tally)
            return
        # Hoeffding's interval holds only at the size that was planned.
        planned = hoeffding and tally.runs == size
        if planned or not (hoeffding and delivered):
            bound, name = (means.hoeffding, "hoeffding") if planned else (means.bernstein, "bernstein")
            interval = means.interval(bound, tally, accuracy.alpha, extent.bounds)
            yield Estimate(tally.estimate, interval, _NAMES[name], tally, delivered)


def estimate_mean(
    source: SampleSource, accuracy: Accuracy, extent: Extent = UNKNOWN_EXTENT, progress: Progress = no_progress
) -> Estimate:
    """The mean of samples, to epsilon or else to `default_precision`, on each side where that can be had."""
    fixed = _estimation_method(accuracy) == "hoeffding" or accuracy.samples
    for estimate in mean_sequence(source, accuracy, extent, accuracy.epsilon):
        tally = estimate.tally
        if fixed:
            progress(tally.runs / accuracy.samples if accuracy.samples else 0.0, f"{tally.runs} runs")
            continue
        epsilon = accuracy.epsilon or means.default_precision(tally, extent)
        if (reach := means.reach(estimate, extent.bounds, epsilon)) <= epsilon:
            break
        progress((epsilon / reach) ** 2, f"{tally.runs} runs")
    return estimate


def estimate_value(source: SampleSource, accuracy: Accuracy, extent: Extent | None, progress: Progress) -> Estimate:
    """Estimate a mean or, if the samples are true or false and so have no `extent`, a probability."""
    if extent is None:
        return estimate_probability(source, accuracy, progress)
    return estimate_mean(source, accuracy, extent, progress)
