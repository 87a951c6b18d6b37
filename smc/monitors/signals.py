"""Where along a run a formula holds, and the operators of the logic on such sets.

A position on a run is a time and a step, as several states may be visited at one time. A `SignalCut` lies between
positions: (time, k) is just before state k is entered, and (time, BEFORE) and (time, AFTER) enclose all positions at
that time. A `Signal` is a sorted list of the cuts at which a formula turns true, false, true, and so on.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

from pta.native.code import Code, Routine
from pta.native.terms import BOOL, INT, REAL, Buffer, Operand, Term
from smc.monitors.base import Window

BEFORE, AFTER = -1.0, math.inf
AND, OR, AND_NOT = 0b1000, 0b1110, 0b0100  # truth tables, indexed by 2 * first + second


class SignalCut(NamedTuple):
    time: Term
    rank: Term

    def get(self) -> "SignalCut":
        return SignalCut(self.time.get(), self.rank.get())


class Signal(NamedTuple):
    """A slice of the arena."""

    start: Term
    stop: Term


class Signals:
    """`entries` holds the time at which each of `known` states is entered, unless time is `discrete`."""

    def __init__(self, code: Code, discrete: bool) -> None:
        self.code, self._discrete = code, discrete
        self.times, self.ranks, self.top = Buffer(code, code.real), Buffer(code, REAL), code.cell(INT)
        self.entries, self.known = Buffer(code, code.real), code.cell(INT)
        self.slack = code.cell(code.real)

    def cut(self, time: Operand, rank: Operand) -> SignalCut:
        return SignalCut(self.code.term(time, REAL).get(), self.code.term(rank, REAL).get())

    def at(self, index: Term) -> SignalCut:
        return self.cut(self.times[index], self.ranks[index])

    def less(self, first: SignalCut, second: SignalCut) -> Term:
        if self._discrete:
            return first.time < second.time
        same_time = (first.time <= second.time + self.slack) & (first.time < math.inf)  # infinity has no positions
        return (first.time < second.time - self.slack) | (same_time & (first.rank < second.rank))

    def _select(self, condition: Term, then: SignalCut, otherwise: SignalCut) -> SignalCut:
        return SignalCut(*(self.code.select(condition, *pair) for pair in zip(then, otherwise, strict=True)))

    def _earlier(self, first: SignalCut, second: SignalCut) -> SignalCut:
        return self._select(self.less(first, second), first, second)

    def _later(self, first: SignalCut, second: SignalCut) -> SignalCut:
        return self._select(self.less(first, second), second, first)

    def build(self, write: Callable[[Term], object]) -> Signal:
        start = self.top.get()
        write(start)
        return Signal(start, self.top.get())

    def toggle(self, start: Term, cut: SignalCut) -> None:
        """Append to the signal that begins at `start`. A cut that is not past the last one cancels it."""
        self._toggle(start, *cut)

    @functools.cached_property
    def _toggle(self) -> Routine:
        code = self.code

        @code.routine(INT, code.real, REAL)
        def toggle(start: Term, time: Term, rank: Term) -> None:
            top = self.top.get()
            with code.when(top > start), code.when(~self.less(self.at(top - 1), SignalCut(time, rank))):
                self.top.set(top - 1)
                code.leave()
            self.times[top], self.ranks[top] = time, rank
            self.top.set(top + 1)

        return toggle

    def holds_at_start(self, signal: Signal) -> Term:
        result = self.code.local(BOOL, False)
        with self.code.when(signal.stop > signal.start):
            result.set(~self.less(self.cut(0, 0), self.at(signal.start)))
        return result.get()

    def combine(self, table: int, first: Signal, second: Signal) -> Signal:
        return self.build(lambda _: self._combine(table, *first, *second))

    @functools.cached_property
    def _combine(self) -> Routine:
        code = self.code

        @code.routine(INT, INT, INT, INT, INT)
        def combine(table: Term, first_start: Term, first_stop: Term, second_start: Term, second_stop: Term) -> None:
            start, first, second = self.top.get(), code.local(INT, first_start), code.local(INT, second_start)
            with code.loop() as loop:
                code.jump(loop.done, first.equals(first_stop) & second.equals(second_stop))
                from_first = code.local(BOOL, first < first_stop)
                with code.when(from_first & (second < second_stop)):
                    from_first.set(self.less(self.at(first), self.at(second)))
                cut = self.at(code.select(from_first, first, second))
                first.add(from_first.to(INT))
                second.add((~from_first).to(INT))
                row = ((first - first_start) & 1) * 2 + ((second - second_start) & 1)
                with code.when((((table >> row) ^ (self.top - start)) & 1).equals(1)):
                    self.toggle(start, cut)

        return combine

    # Steps

    def _entry(self, state: Term) -> SignalCut:
        """Just before a state is entered. Earlier than the first is the start, and past the known ones is never."""
        code = self.code
        state = code.max(state, 0.0)
        if self._discrete:
            return SignalCut(state, state)
        time = self.entries[code.min(state, self.known - 1).to(INT)]
        return SignalCut(code.select(state < self.known, time, math.inf), state)

    def _state(self, cut: SignalCut, after: Operand) -> Term:
        """The number of the state just before a cut, or just after it."""
        if self._discrete:
            return cut.time - 1 + self.code.term(after, REAL)
        return self._search(*cut, after)

    @functools.cached_property
    def _search(self) -> Routine:
        code = self.code

        @code.routine(code.real, REAL, BOOL, result=REAL)
        def search(time: Term, rank: Term, after: Term) -> Term:
            cut, low, high = SignalCut(time, rank), code.local(INT, 0), code.local(INT, self.known)
            with code.loop() as loop:
                code.jump(loop.done, low >= high)
                middle = (low + high) >> 1
                entry = self.cut(self.entries[middle], middle)
                passed = code.select(after, ~self.less(cut, entry), self.less(entry, cut))
                low.set(code.select(passed, middle + 1, low))
                high.set(code.select(passed, high, middle))
            return code.select(time < math.inf, (low - 1).to(REAL), math.inf)

        return search

    def next(self, signal: Signal) -> Signal:
        """True throughout each state whose successor is entered within the signal."""

        def write(start: Term) -> None:
            with self.code.count(signal.start, signal.stop) as index:
                self.toggle(start, self._entry(self._state(self.at(index), False)))

        return self.build(write)

    # Until

    def until(self, left: Signal, right: Signal, window: Window) -> Signal:
        """Within each stretch of `left`, move the parts of `right` that it reaches back by the window."""
        code = self.code
        immediate = (window.low <= 0) & (not window.low_strict)
        # If the goal may be met at once, `left` need not hold there.
        either = self.combine(OR, left, right)
        left = Signal(*(code.select(immediate, *pair) for pair in zip(either, left, strict=True)))

        def write(start: Term) -> None:
            first, second = code.local(INT, left.start), code.local(INT, right.start)
            with code.loop() as loop:
                code.jump(loop.done, (first >= left.stop) | (second >= right.stop) | window.is_empty())
                opens, closes = self.at(first), self.at(first + 1)
                goal_opens, goal_closes = self.at(second), self.at(second + 1)
                outlasts = self.less(closes, goal_closes)
                with code.when(~self.less(closes, goal_opens) & self.less(opens, goal_closes)):
                    begins = self._later(opens, self._back_from_start(self._later(opens, goal_opens), window))
                    stop = self._earlier(closes, goal_closes)
                    ends = self._earlier(
                        stop, self._select(immediate, stop, self._back_from_end(stop, outlasts, window))
                    )
                    with code.when(self.less(begins, ends)):
                        self.toggle(start, begins)
                        self.toggle(start, ends)
                first.add(outlasts.to(INT) * 2)
                second.add((~outlasts).to(INT) * 2)

        return self.build(write)

    def _back_from_start(self, cut: SignalCut, window: Window) -> SignalCut:
        if not window.has_high:
            return self.cut(0, 0)
        if window.steps:
            return self._entry(self._state(cut, True) - window.high)
        attained = (cut.rank < AFTER) & (not window.high_strict)
        return self.cut(cut.time - window.high, self.code.select(attained, BEFORE, AFTER))

    def _back_from_end(self, cut: SignalCut, inclusive: Term, window: Window) -> SignalCut:
        """With `inclusive`, the position just after the cut is a goal too."""
        if not window.has_low:
            return cut
        if window.steps:
            return self._entry(self._state(cut, inclusive) - window.low + 1)
        attained = (inclusive | (cut.rank > BEFORE)) & (not window.low_strict)
        return self.cut(cut.time - window.low, self.code.select(attained, AFTER, BEFORE))
