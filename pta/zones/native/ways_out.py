"""Where the moves of a state can be taken, for the two questions that turn on what a state cannot do.

A move yields to those of a higher priority, and a state is stuck where no move is possible, now or later. Both come
down to taking convex sets out of a zone. Those sets are made from the bounds that the model states, and never from a
matrix, whose entries are tight only at the point of the search. So they are exact for all valuations.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pta.native.code import Routine
from pta.native.terms import BOOL, INT, Array, Operand, Term
from pta.zones.native.matrix import Atoms, WorkMatrix
from pta.zones.native.packing import Lanes

_MOST_SETS, _MOST_ATOMS = 1 << 9, 1 << 12
_STACK_BYTES = 1 << 18  # for the matrices that a subtraction puts aside
_TOO_MANY = "a state with very many moves"
Atom = tuple[Term, Term, Lanes]  # a row, a column and a bound


class ConvexSets:
    """A list of conjunctions of atoms, each with a level."""

    def __init__(self, matrix: WorkMatrix, atoms: Atoms) -> None:
        code = self.code = matrix.code
        self._matrix, self._atoms, self._arithmetic = matrix, atoms, matrix.arithmetic
        self._rows, self._columns = (code.array(INT, _MOST_ATOMS) for _ in range(2))
        self._bounds = code.array(INT, matrix.arithmetic.words(_MOST_ATOMS))
        self._starts, self._levels = code.array(INT, _MOST_SETS + 1), code.array(INT, _MOST_SETS)
        self.count, self._top = code.cell(INT), code.cell(INT)

    def clear(self) -> None:
        self.count.set(0)
        self._top.set(0)

    def add(self, row: Operand, column: Operand, bound: Lanes) -> None:
        """An atom of the set that `close` will end."""
        top = self._top.get()
        self.code.fail_if(top >= _MOST_ATOMS, _TOO_MANY, None)
        self._rows[top], self._columns[top] = row, column
        self._arithmetic.at(self._bounds.base()).store(top, bound)
        self._top.set(top + 1)

    def close(self, level: Operand) -> Term:
        """Returns the set's number."""
        number = self.count.get()
        self.code.fail_if(number >= _MOST_SETS, _TOO_MANY, None)
        self._levels[number], self._starts[number + 1] = level, self._top
        self.count.set(number + 1)
        return number

    @contextmanager
    def each_atom(self, number: Term) -> Iterator[Atom]:
        with self.code.count(self._starts[number], self._starts[number + 1]) as at:
            yield self._rows[at].get(), self._columns[at].get(), self._arithmetic.at(self._bounds.base()).load(at)

    def cut(self, row: Term, column: Term, bound: Lanes) -> Term:
        """Intersect the matrix with an atom. False if nothing is left."""
        self.code.poll()  # a single zone may fall into exponentially many pieces
        top = self._atoms.top.get()
        self._atoms.push(row, column, bound)
        self._atoms.top.set(top)
        return self._matrix.constrain(top, top + 1)

    def subtraction(self, rest: Callable[[], object], empty: Routine, paused: Callable[[], Term]) -> Routine:
        """A routine that takes the sets above a level out of the matrix, and runs `rest` on each piece that is left.

        It calls `empty` for each piece that is empty at the point. To pass over a set is always safe, as more is left.
        """
        code, matrix, words = self.code, self._matrix, self._matrix.memory.length

        @code.routine(INT, INT, INT)
        def subtract(level: Term, first: Term, depth: Term) -> None:
            code.fail_if(depth * (8 * words) > _STACK_BYTES, _TOO_MANY, None)
            kept, chosen, found = code.emit(INT, f"alloca i64, i64 {words}").name(), code.local(INT), code.label()
            code.copy(kept, matrix.memory.base(), words)
            for whole in (True, False):  # one set that holds all of the zone needs the fewest comparisons
                with code.count(first, self.count) as number, code.when(self._levels[number] > level):
                    other = code.label()
                    chosen.set(number)
                    with self.each_atom(number) as (row, column, bound):
                        cuts = self._arithmetic.tighter(bound, matrix.entry(row, column)).any()
                        code.jump(other, cuts if whole else ~self.cut(row, column, bound))
                    code.jump(found)
                    code.place(other)
                    if not whole:
                        code.copy(matrix.memory.base(), kept, words)
            rest()
            code.leave()
            code.place(found)
            with self.each_atom(chosen.get()) as (row, column, bound):
                code.copy(matrix.memory.base(), kept, words)
                with code.when(self.cut(column, row, self._arithmetic.opposite(bound, True))) as start_else:
                    code.itself(level, chosen + 1, depth + 1)
                    start_else()
                    empty()
                with code.when(paused()):
                    code.leave()
                code.copy(matrix.memory.base(), kept, words)
                self.cut(row, column, bound)
                code.copy(kept, matrix.memory.base(), words)

        return subtract


class WaysOut:
    """For each move of the state in hand: where it is `enabled`, and from where a delay leads there (`ahead`)."""

    def __init__(self, matrix: WorkMatrix, atoms: Atoms) -> None:
        code = self.code = matrix.code
        self._matrix, self._atoms, self._arithmetic = matrix, atoms, matrix.arithmetic
        self.enabled, self.ahead = ConvexSets(matrix, atoms), ConvexSets(matrix, atoms)
        self._first, self._end = code.cell(INT), code.cell(INT)  # the atoms of the state's invariant
        self._urgent = code.cell(BOOL)

    def begin(self, first: Term, end: Term, urgent: Term) -> None:
        self._first.set(first)
        self._end.set(end)
        self._urgent.set(urgent)
        self.enabled.clear()
        self.ahead.clear()

    @contextmanager
    def _each_of(self, first: Term, end: Term) -> Iterator[Atom]:
        atoms = self._atoms
        with self.code.count(first, end) as at:
            yield atoms.rows[at].get(), atoms.columns[at].get(), atoms.bounds.load(at)

    def can_idle(self) -> Term:
        """Whether time can pass for ever."""
        can = self.code.local(BOOL, ~self._urgent)
        with self._each_of(self._first, self._end) as (row, column, _):
            can.set(can & (row.differs(0) | column.equals(0)))
        return can.get()

    def find_stuck(self, zone: Array, subtract: Routine, empty: Routine, paused: Callable[[], Term]) -> None:
        """Run the subtraction of `ahead` on a zone, which holds all that a delay leads to.

        Whoever is stuck is still so when time runs out. So if every delay meets a deadline, only those faces are
        looked at, and the zone need not be divided by the order of its deadlines.
        """
        code, arithmetic, done = self.code, self._arithmetic, self.code.label()
        meets_one = code.local(BOOL, ~self._urgent & ~self.can_idle())
        with self._each_of(self._first, self._end) as (row, column, bound):
            is_open = (bound & arithmetic.packing.included).equals(0).any()
            meets_one.set(meets_one & ~(row.equals(0) & column.differs(0) & is_open))
        with code.when(meets_one) as start_else:
            with (
                self._each_of(self._first, self._end) as (row, column, bound),
                code.when(row.equals(0) & column.differs(0)),
            ):
                self._matrix.memory.copy_from(zone)
                with code.when(self.ahead.cut(column, row, arithmetic.opposite(bound))) as start_empty:
                    subtract(0, 0, 0)
                    start_empty()
                    empty()
                code.jump(done, paused())
            start_else()
            self._matrix.memory.copy_from(zone)
            subtract(0, 0, 0)
        code.place(done)

    def require(self, first: Term, end: Term) -> None:
        """The move in hand needs a range of atoms."""
        with self._each_of(first, end) as atom:
            self.enabled.add(*atom)

    def require_afterwards(self, first: Term, end: Term) -> None:
        """It needs them after its resets. What the state's own invariant says already is left out."""
        code, arithmetic, matrix = self.code, self._arithmetic, self._matrix
        with self._each_of(first, end) as (row, column, bound):
            known, values = code.label(), arithmetic.at(matrix.reset_to.base())
            row_value, column_value = values.load(row), values.load(column)
            row_reset, column_reset = arithmetic.finite(row_value), arithmetic.finite(column_value)
            zero = arithmetic.constant(arithmetic.packing.zero)
            bound = arithmetic.plus(bound, zero.replaced(row_reset, row_value))
            bound = arithmetic.plus(bound, arithmetic.opposite(zero.replaced(column_reset, column_value)))
            row, column = code.select(row_reset.any(), 0, row), code.select(column_reset.any(), 0, column)
            with self._each_of(self._first, self._end) as held:
                code.jump(known, held[0].equals(row) & held[1].equals(column) & held[2].equals(bound).any())
            self.enabled.add(row, column, bound)
            code.place(known)

    def look_ahead(self, move: Term) -> Term:
        """Add the clock values from which some delay enables a move. A lower bound is then no obstacle by itself, but
        must be met before any upper bound is passed. Returns the new set's number."""
        code, ahead = self.code, self.ahead
        with self.enabled.each_atom(move) as (row, column, bound):  # noqa: SIM117
            with code.when(self._urgent | row.equals(0) | column.differs(0)) as start_else:
                ahead.add(row, column, bound)
                start_else()
                for each in (self.enabled.each_atom(move), self._each_of(self._first, self._end)):
                    with each as (zero, clock, ceiling), code.when(zero.equals(0) & clock.differs(0)):
                        ahead.add(row, clock, self._arithmetic.plus(ceiling, bound))
        return ahead.close(1)
