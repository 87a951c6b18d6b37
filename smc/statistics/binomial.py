"""The binomial distribution, and intervals for its parameter. (Importing scipy would outlast most queries.)"""

import math
from collections.abc import Callable

Interval = tuple[float, float]


def _log_beta(first: float, second: float) -> float:
    return math.lgamma(first) + math.lgamma(second) - math.lgamma(first + second)


def at_least(successes: int, runs: int, probability: float) -> float:
    """The chance of this many successes or more: an incomplete beta function, by Lentz's continued fraction."""
    if successes <= 0 or successes > runs or not 0 < probability < 1:
        return float(successes <= 0 or (successes <= runs and probability >= 1))
    first, second, point = successes, runs - successes + 1, probability
    scale = math.exp(first * math.log(point) + second * math.log1p(-point) - _log_beta(first, second))
    mirrored = point > (first + 1) / (first + second + 2)  # the fraction converges quickly on one side only
    if mirrored:
        first, second, point = second, first, 1 - point
    above, below = 1.0, 1 / (1 - (first + second) * point / (first + 1))
    fraction = below
    for index in range(1, second + 1):
        middle = first + 2 * index
        even = index * (second - index) / ((middle - 1) * middle)
        odd = -(first + index) * (first + second + index) / (middle * (middle + 1))
        for coefficient in (even * point, odd * point):
            above, below = 1 + coefficient / above, 1 / (1 + coefficient * below)
            fraction *= above * below
        if abs(above * below - 1) < 1e-15:
            break
    tail = scale * fraction / first
    return 1 - tail if mirrored else tail


def at_most(successes: int, runs: int, probability: float) -> float:
    return at_least(runs - successes, runs, 1 - probability)


def _last_rejected(rejected: Callable[[float], bool], high: float) -> float:
    """By bisection, the value in [0, high] at which `rejected` turns from true to false. It is rounded towards 0."""
    low = 0.0
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if rejected(middle) else (low, middle)
    return low


def clopper_pearson(successes: int, runs: int, alpha: float) -> float:
    """A lower bound that fails with probability at most alpha / 2, if `runs` was fixed in advance."""
    if successes == 0:
        return 0.0
    return _last_rejected(lambda probability: at_least(successes, runs, probability) < alpha / 2, successes / runs)


def hoeffding(successes: int, runs: int, alpha: float) -> float:
    """A lower bound like that of `clopper_pearson`, by the Chernoff-Hoeffding inequality."""
    return max(0.0, successes / runs - math.sqrt(math.log(2 / alpha) / (2 * runs)))


def sequence(successes: int, runs: int, alpha: float) -> float:
    """The lower end of Robbins' confidence sequence with Jeffreys' prior. Its intervals hold at all times at once."""
    if successes == 0:
        return 0.0
    failures = runs - successes
    limit = math.log(alpha / math.pi) + _log_beta(successes + 0.5, failures + 0.5)
    return _last_rejected(
        lambda probability: (
            probability < 1 and successes * math.log(probability) + failures * math.log1p(-probability) < limit
        ),
        successes / runs,
    )


LowerBound = Callable[[int, int, float], float]


def interval(bound: LowerBound, successes: int, runs: int, alpha: float, undecided: int = 0) -> Interval:
    """Undecided runs count as failures for the lower end, and as successes for the upper."""
    if runs == 0:
        return 0.0, 1.0
    return bound(successes, runs, alpha), 1 - bound(runs - successes - undecided, runs, alpha)


def least_significant(runs: int, probability: float, error: float) -> int:
    """The fewest successes that this probability, or any lower one, gives at most `error` of the time. May be runs +
    1."""
    low, high = 0, runs + 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if at_least(middle, runs, probability) <= error else (middle, high)
    return high
