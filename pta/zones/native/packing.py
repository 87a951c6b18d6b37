"""A parametric bound as one unsigned integer, so that adding and comparing bounds cost what they do without parameters.

From the top, its fields are: the value at the point of the search, one bit that is set if the bound is not strict, and
the coefficient of each parameter. Each number is stored with a bias, under a guard bit that is clear. The sum of two
bounds sets a guard bit exactly if one of its numbers does not fit. Infinity has every bit set.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from pta.native.code import Code
from pta.native.terms import BOOL, INT, Operand, Term

_WIDTHS = (32, 64, 128, 256)
_FIELD_BITS = range(6, 25)


@dataclass(frozen=True)
class Packing:
    bits: int
    fields: int  # one for each parameter that may vary
    field_bits: int

    @cached_property
    def low_bits(self) -> int:
        return self.fields * self.field_bits

    @property
    def size(self) -> int:
        """In bytes."""
        return self.bits // 8

    @property
    def infinity(self) -> int:
        return (1 << self.bits) - 1

    @property
    def included(self) -> int:
        """The bit that tells `<=` from `<`."""
        return 1 << self.low_bits

    @cached_property
    def _spans(self) -> list[tuple[int, int]]:
        """The lowest bit and the width of each coefficient, and then of the value."""
        coefficients = [(index * self.field_bits, self.field_bits) for index in range(self.fields)]
        return [*coefficients, (self.low_bits + 1, self.bits - self.low_bits - 1)]

    @cached_property
    def guards(self) -> int:
        return sum(1 << (start + width - 1) for start, width in self._spans)

    @property
    def below_zero(self) -> int:
        """The bound `< 0`, which is all the biases."""
        return self.guards >> 1

    @property
    def zero(self) -> int:
        """The bound `<= 0`."""
        return self.below_zero | self.included

    def most_times(self, numbers: Sequence[int]) -> int:
        """How often the coefficients and the value can be added to zero, or taken from it, and still fit."""
        pairs = zip(numbers, self._spans, strict=True)
        return min([(1 << 62), *(((1 << (width - 2)) - 1) // abs(number) for number, (_, width) in pairs if number)])

    def pack(self, numbers: Sequence[int], strict: bool) -> int:
        """The bound with these coefficients, and then this value."""
        if not self.most_times(numbers):
            raise OverflowError
        shifted = (number << start for number, (start, _) in zip(numbers, self._spans, strict=True))
        return sum(shifted, self.below_zero if strict else self.zero)

    def unpack(self, bound: int) -> list[int]:
        return [(bound >> start) % (1 << width) - (1 << (width - 2)) for start, width in self._spans]


def packings(fields: int) -> Iterator[Packing]:
    """The packings that have room for so many parameters, the narrowest first."""
    for bits in _WIDTHS[bool(fields) :]:
        field_bits = min(bits // 2 // max(fields, 1), _FIELD_BITS[-1])
        if field_bits in _FIELD_BITS:
            yield Packing(bits, fields, field_bits)


class Lanes:
    """An unsigned integer of any width in generated code or, with a `count`, a vector of them."""

    def __init__(self, code: Code, bits: int, count: int | None, name: str) -> None:
        self.code, self.bits, self.count, self.name = code, bits, count, name

    @property
    def type(self) -> str:
        return f"<{self.count} x i{self.bits}>" if self.count else f"i{self.bits}"

    def _made(self, instruction: str, bits: int | None = None) -> "Lanes":
        return Lanes(self.code, bits or self.bits, self.count, self.code.emit(INT, instruction).name())

    def like(self, other: "Lanes | int") -> "Lanes":
        """A number, in each lane of this shape."""
        if isinstance(other, int):
            number = str((other + (1 << self.bits - 1)) % (1 << self.bits) - (1 << self.bits - 1))
            return Lanes(self.code, self.bits, self.count, f"splat (i{self.bits} {number})" if self.count else number)
        if other.count == self.count:
            return other
        first = self._made(f"insertelement {self.type} poison, {other.type} {other.name}, i32 0")
        return self._made(
            f"shufflevector {self.type} {first.name}, {self.type} poison, <{self.count} x i32> zeroinitializer"
        )

    def apply(self, operation: str, other: "Lanes | int") -> "Lanes":
        instruction = f"{operation} {self.type} {self.name}, {self.like(other).name}"
        return self._made(instruction, 1 if operation.startswith("icmp") else None)

    def __add__(self, other: "Lanes | int") -> "Lanes":
        return self.apply("add", other)

    def __sub__(self, other: "Lanes | int") -> "Lanes":
        return self.apply("sub", other)

    def __and__(self, other: "Lanes | int") -> "Lanes":
        return self.apply("and", other)

    def __or__(self, other: "Lanes | int") -> "Lanes":
        return self.apply("or", other)

    def equals(self, other: "Lanes | int") -> "Lanes":
        return self.apply("icmp eq", other)

    def differs(self, other: "Lanes | int") -> "Lanes":
        return self.apply("icmp ne", other)

    def replaced(self, mask: "Lanes", other: "Lanes | int") -> "Lanes":
        """A copy that holds the other number in the lanes where the mask is set."""
        return self._made(
            f"select {mask.type} {mask.name}, {self.type} {self.like(other).name}, {self.type} {self.name}"
        )

    def resized(self, bits: int, signed: bool = False) -> "Lanes":
        if bits == self.bits:
            return self
        cast = "trunc" if bits < self.bits else "sext" if signed else "zext"
        return self._made(f"{cast} {self.type} {self.name} to i{bits}", bits)

    def _joined(self) -> "Lanes":
        """A mask as one integer, with a bit for each lane."""
        if not self.count:
            return self
        joined = self.code.emit(INT, f"bitcast {self.type} {self.name} to i{self.count}")
        return Lanes(self.code, self.count, None, joined.name())

    def any(self) -> Term:
        """Whether any lane of this mask is set."""
        return Term(self.code, BOOL, self._joined().differs(0).name)

    def word(self) -> Term:
        """The lowest 64 bits of an integer, or the first 64 lanes of a mask."""
        return Term(self.code, INT, self._joined().resized(64).name)


class PackedBounds:
    """Bounds in a block of memory, at the address that `base` names in generated code."""

    def __init__(self, code: Code, packing: Packing, base: str) -> None:
        self.code, self.packing, self.base = code, packing, base

    def _address(self, index: Operand) -> str:
        position = self.code.term(index, INT).name()
        return self.code.emit(INT, f"getelementptr i{self.packing.bits}, ptr {self.base}, i64 {position}").name()

    def load(self, index: Operand, count: int | None = None) -> Lanes:
        loaded = Lanes(self.code, self.packing.bits, count, "")
        loaded.name = self.code.emit(INT, f"load {loaded.type}, ptr {self._address(index)}, align 4").name()
        return loaded

    def store(self, index: Operand, value: Lanes | int, count: int | None = None) -> None:
        if isinstance(value, int):
            value = Lanes(self.code, self.packing.bits, count, "").like(value)
        self.code.line(f"store {value.type} {value.name}, ptr {self._address(index)}, align 4")


class BoundArithmetic:
    """Comparisons look only at the values at the point. Whichever bound wins, it holds for every valuation."""

    def __init__(self, code: Code, packing: Packing) -> None:
        self.code, self.packing = code, packing
        self.overflowed = code.cell(BOOL)  # once it is set, no result can be trusted

    def at(self, base: str) -> PackedBounds:
        return PackedBounds(self.code, self.packing, base)

    def words(self, bounds: int) -> int:
        """The memory that so many bounds take."""
        return -(-bounds * self.packing.size // 8)

    def constant(self, bound: int) -> Lanes:
        return Lanes(self.code, self.packing.bits, None, "").like(bound)

    def tighter(self, first: Lanes, second: Lanes | int) -> Lanes:
        """Whether the first bound is strictly tighter than the second."""
        return (first | self.packing.included - 1).apply("icmp ult", second)

    def least(self, old: Lanes, new: Lanes) -> Lanes:
        return old.replaced(self.tighter(new, old), new)

    def finite(self, bound: Lanes) -> Lanes:
        return bound.differs(self.packing.infinity)

    def plus(self, bounds: Lanes, finite: Lanes) -> Lanes:
        """The sum of two bounds. Only the first may be infinite, or a vector."""
        packing, finite = self.packing, bounds.like(finite)
        total = bounds + (finite - packing.below_zero) - ((bounds | finite) & packing.included)
        infinite = bounds.equals(packing.infinity)
        self._check(total.replaced(infinite, 0))
        return total.replaced(infinite, packing.infinity)

    def opposite(self, bound: Lanes, complement: bool = False) -> Lanes:
        """From `<= c` to `<= -c`. The `complement` of `<= c` is `< -c`, and that of `< c` is `<= -c`."""
        packing = self.packing
        return self._check(self.constant(packing.zero + (packing.below_zero if complement else packing.zero)) - bound)

    def _check(self, bounds: Lanes) -> Lanes:
        with self.code.when((bounds & self.packing.guards).differs(0).any(), rarely=True):
            self.overflowed.set(True)
        return bounds
