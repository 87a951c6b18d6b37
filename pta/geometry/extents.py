"""Bounding boxes, packed so that one subtraction compares all their sides. They only ever rule things out."""

import functools
from typing import NamedTuple

from pta.geometry.polyhedra import Polyhedron

_FIELD_BITS = 48
_GRID = 1 << 12  # the sides are rounded outwards to multiples of 1 / _GRID
_BIAS = 1 << _FIELD_BITS - 3


class PackedExtent(NamedTuple):
    """A field for the least value of each coordinate, and then for that of its negation. Above each is a guard bit.

    A box lies in another if none of its fields is smaller: then subtracting the other clears no guard that was set.
    """

    numbers: int
    guards: int

    def hull(self, other: int) -> int:
        """The numbers of the box around two: in each field, the smaller."""
        not_smaller = ((self.numbers | self.guards) - other) & self.guards
        fields = not_smaller - (not_smaller >> _FIELD_BITS - 1)
        return other & fields | self.numbers & ~fields

    def may_touch(self, other: int, dimension: int) -> bool:
        """Whether no side of one box is past the opposite side of the other."""
        half = dimension * _FIELD_BITS
        opposite = other >> half | (other & (1 << half) - 1) << half
        return ((self.guards | self.guards >> 1) - self.numbers - opposite) & self.guards == self.guards


@functools.cache
def guard_bits(dimension: int) -> int:
    return sum(1 << index * _FIELD_BITS - 1 for index in range(1, 2 * dimension + 1))


@functools.lru_cache(maxsize=4)
def packed_extent(part: Polyhedron) -> PackedExtent:
    """The bounding box of a polyhedron that is not empty."""
    numbers = 0
    for least in reversed(part.extent(_GRID)):
        numbers = numbers << _FIELD_BITS | (0 if least < -_BIAS else int(min(least, _BIAS - 1)) + _BIAS)
    return PackedExtent(numbers, guard_bits(part.dimension))
