"""Generated operations on the one difference bound matrix that a step works on.

Index 0 is the constant zero, and index i + 1 is clock i. The entry in row j and column i bounds clock i minus clock j,
so that row 0 holds the upper bounds, and a delay is an operation on whole rows. At the point of the search the matrix
is closed. Elsewhere its entries are still true bounds, though perhaps not the tightest.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from pta.native.code import Code
from pta.native.terms import BOOL, INT, Buffer, Operand, Term
from pta.zones.native.packing import BoundArithmetic, Lanes, PackedBounds

CHUNK_BYTES = 64  # a stored matrix is padded to a multiple of this, and compared so much at a time
_MOST_SIGNATURE_WORDS = 4


class Atoms:
    """A stack of bounds on clock `column` minus clock `row`: the timed parts of guards and invariants."""

    def __init__(self, arithmetic: BoundArithmetic) -> None:
        self.code, self._arithmetic = arithmetic.code, arithmetic
        self.rows, self.columns, self._bounds = (Buffer(self.code, INT) for _ in range(3))
        self.buffers = self.rows, self.columns, self._bounds
        self.top = self.code.cell(INT)

    @property
    def bounds(self) -> PackedBounds:
        return self._arithmetic.at(self._bounds.base())

    def push(self, row: Operand, column: Operand, bound: Lanes) -> None:
        top = self.top.get()
        self.rows[top], self.columns[top] = row, column
        self.bounds.store(top, bound)
        self.top.set(top + 1)


class WorkMatrix:
    def __init__(self, arithmetic: BoundArithmetic, atoms: Atoms, clocks: int) -> None:
        code: Code = arithmetic.code
        self.code, self.arithmetic, self.packing, self._atoms = code, arithmetic, arithmetic.packing, atoms
        self.size = size = clocks + 1
        self.lanes = CHUNK_BYTES // self.packing.size
        self.chunks = -(-size * size // self.lanes)
        self.memory = code.array(INT, self.chunks * CHUNK_BYTES // 8)
        self.cycle = code.array(INT, arithmetic.words(1))  # the bound below zero that last made the zone empty
        # For each clock, the bound on its negation past which it has left behind every lower bound; then every upper.
        self.thresholds = code.array(INT, arithmetic.words(2 * size))
        self.running = code.array(INT, arithmetic.words(size))  # for each clock, 0 if it is stopped
        self.reset_to = code.array(INT, arithmetic.words(size))  # each clock's new value; see `forget_resets`
        self._floors = code.array(INT, arithmetic.words(size))
        self.signature = code.array(INT, min(-(-size // max(64 // size, 1)), _MOST_SIGNATURE_WORDS))
        self.constrain = code.routine(INT, INT, result=BOOL)(self._constrain)
        self.sign = code.routine()(self._sign)

    @property
    def entries(self) -> PackedBounds:
        return self.arithmetic.at(self.memory.base())

    def entry(self, row: Operand, column: Operand) -> Lanes:
        return self.entries.load(self.code.term(row) * self.size + column)

    def _row(self, row: Operand) -> Lanes:
        return self.entries.load(row * self.size, self.size)

    def free(self) -> None:
        """Let every clock have any value."""
        with self.code.count(0, self.size) as row:
            self.entries.store(row * self.size, self.packing.infinity, self.size)
            self.entries.store(row * (self.size + 1), self.packing.zero)

    def _shorten(self, via: Term, onward: Lanes) -> None:
        """Tighten each row with the paths that go to `via`, and on from there."""
        arithmetic = self.arithmetic
        with (
            self.code.count(0, self.size) as row,
            self.code.when(arithmetic.finite(head := self.entry(row, via)).any()),
        ):
            self.entries.store(row * self.size, arithmetic.least(self._row(row), arithmetic.plus(onward, head)))

    def _constrain(self, first: Term, end: Term) -> Operand:
        """Intersect with a range of atoms. False if nothing is left."""
        code, arithmetic, atoms = self.code, self.arithmetic, self._atoms
        with code.count(first, end) as atom:
            row, column, bound = atoms.rows[atom].get(), atoms.columns[atom].get(), atoms.bounds.load(atom)
            with code.when(arithmetic.tighter(bound, self.entry(row, column)).any()):
                cycle = arithmetic.plus(self.entry(column, row), bound)
                with code.when(arithmetic.tighter(cycle, self.packing.zero).any()):
                    arithmetic.at(self.cycle.base()).store(0, cycle)
                    code.leave(False)
                self._shorten(row, arithmetic.plus(self._row(column), bound))
        return True

    def forget_resets(self) -> None:
        """From here on, `reset_to` is infinite for the clocks that are not reset."""
        self.arithmetic.at(self.reset_to.base()).store(0, self.packing.infinity, self.size)

    def reset(self, clock: Term, value: Lanes) -> None:
        arithmetic, size = self.arithmetic, self.size
        arithmetic.at(self.reset_to.base()).store(clock, value)
        self.entries.store(clock * size, arithmetic.plus(self._row(0), arithmetic.opposite(value)))
        with self.code.count(0, size) as row:
            self.entries.store(row * size + clock, arithmetic.plus(self.entry(row, 0), value))
        self.entries.store(clock * (size + 1), self.packing.zero)

    def delay(self, first: Term, end: Term) -> None:
        """Let time pass within an invariant, which is a range of atoms that the zone satisfies."""
        code, arithmetic, atoms = self.code, self.arithmetic, self._atoms
        self.entries.store(0, self.packing.infinity, self.size)
        with code.count(first, end) as atom, code.when(atoms.rows[atom].equals(0) & atoms.columns[atom].differs(0)):
            ceilings = arithmetic.plus(self._row(atoms.columns[atom]), atoms.bounds.load(atom))
            self.entries.store(0, arithmetic.least(self._row(0), ceilings))
        self.entries.store(0, self.packing.zero)

    def delay_running(self, first: Term, end: Term) -> None:
        """Like `delay`, for the clocks that are `running`. The result may need sums of three clocks, so the matrix may
        hold more than runs reach. It holds no more if the delay starts from a single valuation."""
        code, arithmetic, atoms = self.code, self.arithmetic, self._atoms
        running, longest = arithmetic.at(self.running.base()), arithmetic.at(self._floors.base())
        longest.store(0, self.packing.infinity)
        with code.count(first, end) as atom:
            row, column = atoms.rows[atom].get(), atoms.columns[atom].get()
            with code.when(running.load(row).equals(0).any() & running.load(column).differs(0).any()):
                room = arithmetic.plus(self.entry(column, row), atoms.bounds.load(atom))
                longest.store(0, arithmetic.least(longest.load(0), room))
        moving = running.load(0, self.size).differs(0)
        with code.count(0, self.size) as row, code.when(running.load(row).equals(0).any()):
            old = self._row(row)
            self.entries.store(row * self.size, old.replaced(moving, self.packing.infinity))
            with code.when(arithmetic.finite(longest.load(0)).any()):
                self.entries.store(row * self.size, old.replaced(moving, arithmetic.plus(old, longest.load(0))))
        self.constrain(first, end)

    def extrapolate(self) -> None:
        """Forget how far clocks are past their `thresholds`: the LU extrapolation of `pta.zones.extrapolation`."""
        code, arithmetic, packing, size = self.code, self.arithmetic, self.packing, self.size
        thresholds, floors = arithmetic.at(self.thresholds.base()), arithmetic.at(self._floors.base())
        with code.count(0, size) as row:
            floors.store(row, self.entry(row, 0))
        lower = thresholds.load(0, size)
        past_lower = arithmetic.tighter(lower, floors.load(0, size)).equals(0)
        # An entry is past a lower bound if the cycle that they make allows zero.
        enough = lower.like(2 * (packing.zero >> packing.low_bits)) - lower.apply("lshr", packing.low_bits)
        with code.count(0, size) as row:
            old, upper = self._row(row), thresholds.load(row + size)
            dropped = past_lower | old.apply("lshr", packing.low_bits).apply("icmp uge", enough)
            self.entries.store(row * size, old.replaced(dropped, packing.infinity))
            with code.when(~arithmetic.tighter(upper, floors.load(row)).any()):
                self.entries.store(row * size, packing.infinity, size)
                self.entries.store(row * size, upper)
            self.entries.store(row * (size + 1), packing.zero)
        with code.count(0, size) as via:
            onward = self._row(via)
            with code.when((arithmetic.finite(onward).word() ^ code.term(1) << (via & 63)).differs(0) | (size > 64)):
                self._shorten(via, onward)

    def _sign(self) -> None:
        """A bit for each entry above zero. A zone lies in another only if the other's signature has all its bits."""
        words = self.signature.length
        for cell in self.signature.cells():
            cell.set(0)
        with self.code.count(0, self.size) as row:
            above = self._row(row).apply("icmp ugt", self.packing.zero | self.packing.included - 1).word()
            word = self.signature[row % words]
            word.set(word | above << (row // words * self.size & 63))

    @contextmanager
    def beside(self, other: str) -> Iterator[tuple[Term, Lanes, Lanes]]:
        """A loop over the chunks of this matrix and of another, each with the position of its first entry."""
        with self.code.count(0, self.chunks) as chunk:
            first = chunk * self.lanes
            yield first, self.entries.load(first, self.lanes), self.arithmetic.at(other).load(first, self.lanes)

    def require_inclusion(self, other: str, in_other: bool, otherwise: str) -> None:
        """Jump to the label unless this matrix lies in another or, without `in_other`, the other way round."""
        with self.beside(other) as (_, ours, theirs):
            small, large = (ours, theirs) if in_other else (theirs, ours)
            self.code.jump(otherwise, self.arithmetic.tighter(large, small).any())
