"""Numbers that depend on the random draws of a run, and boxes in which those draws may lie."""

import math
import random
from collections.abc import Iterator, Mapping
from statistics import NormalDist
from typing import NamedTuple

# A sum of terms, each a coefficient times a product of different draws. The empty product is the constant.
Polynomial = dict[tuple[int, ...], float]

_CANCELLED = 2.0**-50  # What is left of a sum below this share of its terms is rounding.
_MOST_FACTORS = 6
# The simulator draws nothing beyond these. The chance that the true distribution does is counted all the same.
SUPPORTS = {"uniform": (0.0, 1.0), "lot": (0.0, 1.0), "exponential": (0.0, 70.0), "normal": (-12.0, 12.0)}
_TAILS = {"exponential": math.exp(-70), "normal": math.erfc(12 / math.sqrt(2))}


class Intractable(Exception):
    """A run does something to a draw that polynomials cannot follow."""


class DrawRange(NamedTuple):
    """Where one standard draw lies. An end that cuts the whole range may be off by `blur`."""

    low: float
    high: float
    distribution: str
    blur: float = 0.0

    @staticmethod
    def whole(distribution: str) -> "DrawRange":
        return DrawRange(*SUPPORTS[distribution], distribution)

    @property
    def tail(self) -> float:
        """The chance of falling outside the whole range."""
        return _TAILS.get(self.distribution, 0.0)

    @property
    def is_whole(self) -> bool:
        return self[:2] == SUPPORTS[self.distribution]

    def between(self, low: float, high: float, blur: float = 0.0) -> "DrawRange":
        return DrawRange(low, high, self.distribution, max(blur, self.blur))

    def doubt(self) -> tuple[float, float]:
        """The least and the greatest factor by which the blur may change the chance."""
        (least, most), blur, chance = SUPPORTS[self.distribution], self.blur, self.chance()
        low, high = self.low + blur * (self.low > least), self.high - blur * (self.high < most)
        inner = self.between(low, max(low, high))
        outer = self.between(max(self.low - blur, least), min(self.high + blur, most))
        return (inner.chance() / chance, outer.chance() / chance) if chance > 0 else (0.0, 1.0)

    def chance(self) -> float:
        low, high, distribution, _ = self
        if distribution == "normal":  # Tails are subtracted where they are small.
            low, high = (low, high) if low + high > 0 else (-high, -low)
            return (math.erfc(low / math.sqrt(2)) - math.erfc(high / math.sqrt(2))) / 2
        return math.exp(-low) * -math.expm1(low - high) if distribution == "exponential" else high - low

    def quantile(self, share: float) -> float:
        low, high, distribution, _ = self
        if distribution == "exponential":
            return low - math.log1p(share * math.expm1(low - high))
        if distribution != "normal":
            return low + share * (high - low)
        if low + high > 0:
            return -self.between(-high, -low).quantile(1 - share)
        below = math.erfc(-low / math.sqrt(2)) / 2 + share * self.chance()
        return min(max(NormalDist().inv_cdf(min(below, 1 - 2.0**-53)), low), high)

    def sample(self, generator: random.Random) -> float:
        return self.quantile(generator.random())


DrawBox = dict[int, DrawRange]  # The draws that it does not name may lie anywhere.


def added(first: Polynomial, second: Polynomial, factor: float = 1.0) -> Polynomial:
    """`first + factor * second`."""
    total = dict(first)
    for draws, coefficient in second.items():
        term = factor * coefficient
        if abs(both := total.get(draws, 0.0) + term) > _CANCELLED * abs(term):
            total[draws] = both
        elif term:
            del total[draws]
    return total


def multiplied(first: Polynomial, second: Polynomial) -> Polynomial:
    product: Polynomial = {}
    for draws, coefficient in first.items():
        if any(draw in others for others in second for draw in draws):
            raise Intractable
        product = added(product, {tuple(sorted(draws + others)): each for others, each in second.items()}, coefficient)
    return product


def extremes(polynomial: Polynomial, box: Mapping[int, DrawRange], depth: int = 0) -> tuple[float, float, float]:
    """The least and the greatest value on the box, and the rounding that they may hold.

    It is linear in each draw, so they are at corners. Only the draws inside products need both of their ends tried.
    """
    least = greatest = size = 0.0
    for draws, coefficient in polynomial.items():
        if len(draws) > 1:
            if depth >= _MOST_FACTORS:
                raise Intractable
            ends = [extremes(_fixed(polynomial, draws[0], end), box, depth + 1) for end in box[draws[0]][:2]]
            return min(ends[0][0], ends[1][0]), max(ends[0][1], ends[1][1]), max(ends[0][2], ends[1][2])
        low = high = coefficient
        if draws:
            span = box[draws[0]]
            low, high = (low * span.low, low * span.high) if low > 0 else (low * span.high, low * span.low)
        least, greatest, size = least + low, greatest + high, size + max(-low, high)
    return least, greatest, size * _CANCELLED


def _fixed(polynomial: Polynomial, draw: int, value: float) -> Polynomial:
    having = {tuple(d for d in draws if d != draw): each for draws, each in polynomial.items() if draw in draws}
    return added({draws: each for draws, each in polynomial.items() if draw not in draws}, having, value)


def influences(polynomial: Polynomial, box: Mapping[int, DrawRange]) -> Iterator[tuple[float, int]]:
    """About how far each draw moves each term, with that draw."""
    for draws, coefficient in polynomial.items():
        for draw in draws:
            others = math.prod(max(-box[other].low, box[other].high) for other in draws if other != draw)
            yield abs(coefficient) * others * (box[draw].high - box[draw].low), draw
