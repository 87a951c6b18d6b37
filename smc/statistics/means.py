"""Intervals for a mean that assume nothing of the samples but their bounds.

A floor under the samples gives a lower bound on their mean, and a ceiling an upper one. Without a ceiling no number of
samples bounds a mean from above, since a value that is rare enough to go unseen may be as large as one likes.
"""

import math
from collections.abc import Callable

from smc.statistics.binomial import Interval
from smc.statistics.samples import DEFAULT_EPSILON, Estimate, Extent, Tally

# The finest precision that is sought, as a share of the distance from the mean to a bound on the samples. It takes some
# three million samples to rule out that a rare value at the bound moves the mean by that much.
FINEST_SHARE = 3e-6
_USEFUL = 1000  # An end of the interval that cannot come within this many times the wanted precision is not waited for.
_LEAST_RUNS_WITHOUT_BOUNDS = 2000
_STAKES = [1 / (1 + 2.0**power) for power in range(-3, 21)]

# Gives the distance from the samples' mean to one end of the interval. Its arguments are the samples, alpha, the
# distance from their mean to the bound on that side, and the distance between the two bounds.
EndRule = Callable[[Tally, float, float, float], float]


def bernstein(tally: Tally, alpha: float, room: float, _width: float) -> float:
    """An empirical Bernstein bound that holds at all sample sizes at once, and needs a bound on its own side only.

    Let the samples X be measured from that bound, and have the mean m. For a stake s, the product of 1 + s(X/m - 1)
    is a martingale, which by Ville's inequality seldom grows large. By Fan's inequality, its logarithm is at least
    s * sum(X/m - 1) - cost(s) * sum((X/m - 1)^2), so each stake refutes the m between the roots of a quadratic. The
    product falls as m grows, so every smaller m is refuted too.
    """
    runs, level, best = tally.runs, math.log(2 * len(_STAKES) / alpha), 1.0
    spread = tally.spread / room / room
    for stake in _STAKES:
        cost = -math.log1p(-stake) - stake
        square, linear, fixed = (stake + cost) * runs + level, stake * runs + 2 * level, cost * spread + level
        if (discriminant := linear * linear - 4 * square * fixed) >= 0:
            best = min(best, 2 * fixed / (linear + math.sqrt(discriminant)))
    return best * room


def hoeffding(tally: Tally, alpha: float, _room: float, width: float) -> float:
    return width * math.sqrt(math.log(2 / alpha) / (2 * tally.runs))


def _with_undecided_at(tally: Tally, value: float) -> Tally:
    filled = Tally(tally.undecided, tally.undecided * value, 0.0, value, value)
    return tally._replace(runs=tally.decided, undecided=0).plus(filled) if tally.undecided else tally


def interval(margin: EndRule, tally: Tally, alpha: float, bounds: Interval) -> Interval:
    """Each end fails with probability at most alpha / 2. Undecided runs count as the worst for each."""

    def end(side: int) -> float:
        bound = bounds[side > 0]
        if not tally.decided or math.isinf(bound):
            return bound
        filled = _with_undecided_at(tally, bound)
        if (room := side * (bound - filled.mean)) <= 0:
            return bound
        return min(max(filled.mean + side * margin(filled, alpha, room, bounds[1] - bounds[0]), bounds[0]), bounds[1])

    return end(-1), end(1)


def reach(estimate: Estimate, bounds: Interval, wanted: float) -> float:
    """How far the interval reaches beyond what undecided runs force, on the sides where more samples would help."""
    tally = estimate.tally
    if not tally.decided or math.isinf(tally.total):
        return 0.0
    reaches = []
    for end, bound in zip(estimate.interval, bounds, strict=True):
        room = abs(bound - tally.mean)
        if (finest := room * FINEST_SHARE) <= _USEFUL * wanted:
            forced = room * tally.undecided / tally.runs
            beyond = abs(end - tally.mean) - forced
            reaches.append(0.0 if beyond <= max(forced / 2, finest) else beyond)
        elif tally.runs < _LEAST_RUNS_WITHOUT_BOUNDS:
            reaches.append(math.inf)
        else:  # This end stays far off. Three standard errors only say when the estimate is worth giving.
            reaches.append(3 * math.sqrt(tally.spread) / tally.decided)
    return max(reaches)


def default_precision(tally: Tally, extent: Extent) -> float:
    """1% of the mean's size, or of a typical size while all samples are zero."""
    low, high = extent.bounds
    size = max(abs(tally.mean), math.sqrt(tally.spread / tally.decided) / 10) if tally.decided else 0.0
    return DEFAULT_EPSILON * (size or (extent.scale or (high - low if math.isfinite(high - low) else 1.0)) / 100)
