"""Runs the generated search at a point, and widens a proof that it finds to a polyhedron around that point."""

import ctypes
import math
import mmap
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from fractions import Fraction
from operator import mul

from pta.errors import InputError
from pta.geometry.polyhedra import Polyhedron
from pta.linear import Constraint, Point, constraint
from pta.native.machine import Machine
from pta.native.terms import Array
from pta.zones.native.kernel import ACCEPTED_SLOTS, Kernel, Pause, comparison_key
from pta.zones.native.store import KEY, PARENT
from pta.zones.native.variables import Unsupported

_COMPARISONS_AT_A_TIME = 50
_FIRST_SLOTS = 1 << 10
_BLOCK_BYTES = range(1 << 18, 1 << 24)  # each block is twice the last, within these limits


class PointOutcome(Enum):
    UNFINISHED = auto()
    PROVED = auto()  # no valuation of `region` reaches the goal
    GOAL = auto()  # `trace` leads to it, unless extrapolation made that up
    STUCK = auto()  # the same for a deadlock
    LASTING = auto()  # a watched run seems to wait, or to loop, for ever
    FAULT = auto()  # after `trace`, a step failed, or needs what the generated code cannot do


def _address(block: mmap.mmap) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(block))


def _word(address: int, index: int) -> int:
    return ctypes.c_int64.from_address(address + 8 * index).value


class PointSearch:
    """The point must be in `region`, where only the parameters in `axes` vary.

    Raises `OverflowError`, here or later, if the kernel's packing is too narrow for a number.
    """

    def __init__(
        self,
        kernel: Kernel,
        region: Polyhedron,
        axes: Sequence[int],
        point: Point,
        learnt: bytes = b"",
        most_active: int = 0,
    ) -> None:
        """With `most_active`, it keeps to states with at most so many automata away from their first locations. Its
        `PROVED` then means only that it has found nothing."""
        self._kernel, self._packing, self._axes, self.point, self.region = kernel, kernel.packing, axes, point, region
        self._machine = Machine(kernel.code, few_passes=True)
        self._machine[kernel.most_active] = most_active
        self.expanded = 0  # zones, in the search and in the check
        self._fill_table(learnt)
        for buffer in kernel.atoms.buffers:
            self._machine.reserve(buffer, kernel.most_atoms * kernel.arithmetic.words(1) + 1)
        self._blocks: list[mmap.mmap] = []
        self._slots: mmap.mmap | None = None
        self._accepted: set[int] = set()
        self._slots_taken: set[int] = set()
        self._make_room()

    def _fill_table(self, learnt: bytes) -> None:
        lowering, packing = self._kernel.lowering, self._packing
        forms = [
            [*(term.numbers[axis] for axis in self._axes), sum(map(mul, term.numbers, (*self.point, 1)))]
            for term in lowering.terms
        ]
        # Coefficients and values are made whole by a scale each.
        self._coefficient_scale = math.lcm(*(number.denominator for form in forms for number in form[:-1]))
        self._value_scale = math.lcm(*(form[-1].denominator for form in forms))
        whole = [
            [*(int(c * self._coefficient_scale) for c in form[:-1]), int(form[-1] * self._value_scale)]
            for form in forms
        ]
        bounds = [0, *[packing.infinity] * (lowering.learnt - 1)]
        bounds += [packing.pack(numbers, term.strict) for numbers, term in zip(whole, lowering.terms, strict=True)]
        data = b"".join(bound.to_bytes(packing.size, "little") for bound in bounds)
        self._table = self._machine.reserve(lowering.table, len(data) // 8 + 1)
        ctypes.memmove(self._table, learnt + data[len(learnt) :], len(data))
        self._machine.reserve(lowering.most_times, len(bounds))[lowering.learnt :] = list(
            map(packing.most_times, whole)
        )

    @property
    def learnt(self) -> bytes:
        """The thresholds that discrete variables have set. Another search at this point can start with them."""
        return ctypes.string_at(self._table, self._kernel.lowering.learnt * self._packing.size)

    @property
    def nodes(self) -> int:
        return int(self._machine[self._kernel.store.nodes])

    @property
    def comparisons(self) -> int:
        """The number of comparisons that the proof rests on."""
        return len(self._accepted)

    @property
    def words_of_a_bound(self) -> int:
        return -(-self._packing.size // 8)

    @property
    def is_widening(self) -> bool:
        """Whether the point itself is proved, and the check for other valuations is under way."""
        return bool(self._machine[self._kernel.checking])

    def _make_room(self) -> None:
        machine, store = self._machine, self._kernel.store
        try:
            if machine[store.top] - machine[store.bottom] < store.most_bytes:
                size = min(_BLOCK_BYTES.start << len(self._blocks), _BLOCK_BYTES.stop)
                self._blocks.append(block := mmap.mmap(-1, size, mmap.MAP_PRIVATE))
                machine[store.bottom], machine[store.top] = _address(block), _address(block) + size
            if self._slots is None or 2 * machine[store.states] > machine[store.slot_count]:
                count = 4 * machine[store.slot_count] or _FIRST_SLOTS
                slots = mmap.mmap(-1, 8 * count, mmap.MAP_PRIVATE)
                machine[store.old_slots], machine[store.old_slot_count] = (
                    machine[store.slots],
                    machine[store.slot_count],
                )
                machine[store.slots], machine[store.slot_count] = _address(slots), count
                machine.run(store.rehash)
                self._slots = slots
        except OSError:
            raise MemoryError from None

    def advance(self, zones: int) -> PointOutcome:
        """Expand so many more zones, or fewer if the search ends or has had many comparisons accepted."""
        kernel, machine = self._kernel, self._machine
        machine[kernel.allowance] = zones
        try:
            enough = self.comparisons + _COMPARISONS_AT_A_TIME
            while (outcome := self._resume()) is None:
                if self.comparisons > enough:
                    return PointOutcome.UNFINISHED
        finally:
            self.expanded += zones - machine[kernel.allowance]
        return outcome

    def _resume(self) -> PointOutcome | None:
        kernel, machine = self._kernel, self._machine
        try:
            machine.run(kernel.run)
            pause: Pause | None = Pause(machine[kernel.pause])
        except InputError:
            pause = None
        if machine[kernel.arithmetic.overflowed]:
            raise OverflowError
        match pause:
            case None:
                return PointOutcome.FAULT
            case Pause.ALLOWANCE:
                return PointOutcome.UNFINISHED
            case Pause.GOAL:
                return PointOutcome.GOAL
            case Pause.LASTING:
                return PointOutcome.LASTING
            case Pause.STUCK:
                return PointOutcome.STUCK
            case Pause.EXHAUSTED if machine[kernel.checking] or machine[kernel.most_active] or not self._axes:
                return PointOutcome.PROVED
            case Pause.EXHAUSTED:
                machine.run(kernel.begin_check)
            case Pause.FULL:
                self._make_room()
            case Pause.EMPTY_HERE:
                self._accept([{(self._bounds(machine.snapshot(kernel.matrix.cycle))[0], self._packing.below_zero)}])
            case Pause.COVERED_HERE:
                self._accept(list(self._covers(kernel.matrix.memory)))
        return None

    def trace(self, to_goal: bool) -> list[int]:
        """The key of each move that leads to the node in hand, and then to the goal."""
        node = self._machine[self._kernel.node]
        keys = [self._machine[self._kernel.goal_key]] if to_goal and node else []
        while node and (parent := _word(node, PARENT)):
            keys.append(_word(node, KEY))
            node = parent
        return keys[::-1]

    # Widening the proof

    def _bounds(self, data: bytes) -> list[int]:
        if (size := self._packing.size) == 8:
            return memoryview(data).cast("Q").tolist()
        return [int.from_bytes(data[start : start + size], "little") for start in range(0, len(data), size)]

    def _covers(self, matrix: Array) -> Iterator[set[tuple[int, int]]]:
        """For each stored zone that the matrix lies in, the comparisons that the parameters have a say in."""
        kernel, machine, packing = self._kernel, self._machine, self._packing
        ours = self._bounds(machine.snapshot(matrix))
        for cell in kernel.covers.cells()[: machine[kernel.cover_count]]:
            pairs = set(zip(ours, self._bounds(ctypes.string_at(machine[cell], 8 * matrix.words)), strict=True))
            yield {(a, b) for a, b in pairs if b != packing.infinity and (a ^ b) % packing.included}

    def _condition(self, small: int, large: int) -> Constraint:
        """Where one bound is at least as tight as another."""
        *slopes, gap = (b - a for a, b in zip(self._packing.unpack(small), self._packing.unpack(large), strict=True))
        coefficients = [Fraction(0)] * len(self.point)
        for axis, slope in zip(self._axes, slopes, strict=True):
            coefficients[axis] = Fraction(slope, self._coefficient_scale)
        rest = Fraction(gap, self._value_scale) - sum(map(mul, coefficients, self.point))
        return constraint(coefficients, rest, ">" if small & ~large & self._packing.included else ">=").reduced()

    def _accept(self, reasons: Sequence[set[tuple[int, int]]]) -> None:
        """Narrow the region to where one of several sets of comparisons holds: the one that cuts it least often."""
        if not reasons or len(self._accepted) > ACCEPTED_SLOTS // 2:
            raise Unsupported("a proof that rests on thousands of comparisons")
        packing, known = self._packing, self._accepted
        keyed = [{comparison_key(packing, *pair): pair for pair in sorted(reason)} for reason in reasons]
        new = [{key: self._condition(*pair) for key, pair in each.items() if key not in known} for each in keyed]
        cuts = [[part for part in each.values() if not self.region.entails(part)] for each in new]
        best = min(range(len(cuts)), key=lambda index: len(cuts[index]))
        self.region = self.region.narrowed(cuts[best])
        for key in new[best]:
            slot = key % (1 << 63) % ACCEPTED_SLOTS
            while slot in self._slots_taken:
                slot = (slot + 1) % ACCEPTED_SLOTS
            self._accepted.add(key)
            self._slots_taken.add(slot)
            words = packing.size // 8
            place = Array(self._kernel.code, "i64", self._kernel.accepted.offset + slot * words, words)
            self._machine.restore(place, key.to_bytes(packing.size, "little"))
