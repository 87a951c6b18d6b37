"""Bounding boxes in whole numbers, rounded outwards: a quick and safe way to rule out what is far away."""

import math
from collections.abc import Sequence
from fractions import Fraction

from pta.linear import Point

_FINENESS = 1 << 16


class Grid:
    """An extent lists the least coordinates, then the negated greatest ones, in steps of `1 / scale`."""

    def __init__(self, ranges: Sequence[tuple[Fraction, Fraction]]) -> None:
        self.scale = math.ceil(_FINENESS / min((high - low for low, high in ranges), default=Fraction(1)))

    def extent(self, points: Sequence[Point]) -> tuple[int, ...]:
        columns = [[x.numerator * self.scale // x.denominator for x in column] for column in zip(*points, strict=True)]
        return (*[min(column) for column in columns], *[-1 - max(column) for column in columns])
