"""The race: each automaton draws a time for the moves that it owns, and the earliest takes one."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from pta.native.terms import BOOL, INT, REAL, Cell, Term
from smc.dynamics.base import IDLE, TIMELOCK
from smc.dynamics.moves import MOST_MOVES
from smc.dynamics.ownership import Ownership
from smc.dynamics.stays import Purpose


class Race:
    def __init__(self, ownership: Ownership) -> None:
        self.ownership, self.moves, self.code = ownership, ownership.moves, ownership.code
        self.dynamics, self.stays, self.before = self.moves.dynamics, self.moves.stays, self.moves.clocks.before
        self.chosen = self.code.cell(INT)
        automata = self.moves.deadlines.length
        # The moves of each automaton, as a list linked by 1 + their index.
        self._head, self._empty = (self.code.array(INT, automata) for _ in range(2))
        self._next = self.code.array(INT, MOST_MOVES)
        self._hurried = self.code.array(BOOL, automata)  # its stated delay would have lasted past its last chance

    def _replaces(self, seen: Cell) -> Term:
        """Count one more candidate, and say whether it takes the place of the one kept. All end up as likely."""
        seen.add(1)
        result = self.code.local(BOOL, True)
        with self.code.when(seen > 1):
            result.set(self.dynamics.stream.below(seen).equals(0))
        return result.get()

    def _holds(self, move: Term, time: Term) -> Term:
        return self.moves.holds(self.moves.low[move], self.moves.high[move], time)

    def _edge(self, move: Term) -> Term:
        return self.moves.offer_edge[self.ownership.offer[move]].get()

    def run(self) -> None:
        """Set `delay`, and `chosen` or `ending`."""
        code, moves, dynamics = self.code, self.moves, self.dynamics
        self._head.copy_from(self._empty)
        with code.count(0, moves.count) as move, code.when(~self.before(moves.high[move], moves.low[move])):
            head = self._head[self.ownership.owner(move)]
            self._next[move] = head
            head.set(move + 1)
        draw = code.routine(INT, result=code.real)(self._draw)
        earliest, winner, tied = code.local(code.real, math.inf), code.local(INT, -1), code.local(INT, 0)
        with code.count(0, self._head.length) as automaton, code.when(self._head[automaton] > 0):
            time = draw(automaton)
            with code.when((time < math.inf) & ~self.before(earliest, time)):
                tied.set(code.select(self.before(time, earliest), 0, tied))
                with code.when(self._replaces(tied)):
                    earliest.set(time)
                    winner.set(automaton)
        dynamics.delay.set(code.min(earliest, moves.deadline))
        with code.when(dynamics.delay.equals(math.inf)):
            dynamics.ending.set(IDLE)
            code.leave()
        with code.when(self.before(moves.deadline, earliest)) as start_else:
            self._force()
            start_else()
            self._choose(winner, earliest)

    def _choose(self, winner: Term, time: Term) -> None:
        """One of the winner's enabled edges, each as likely, and then one of the moves that this edge is part of."""
        code, best, seen = self.code, self.code.local(REAL, -1.0), self.code.local(INT, 0)
        self.chosen.set(self._head[winner] - 1)
        with code.when(self._has_several(winner)), self._each(winner) as move, code.when(self._holds(move, time)):
            lot = self.stays.lot(winner, ~self._edge(move))
            with code.when(lot >= best):
                seen.set(code.select(lot > best, 0, seen))
                best.set(lot)
                with code.when(self._replaces(seen)):
                    self.chosen.set(move)
        self.stays.plan[winner] = -math.inf
        self.dynamics.cut_short.set(self.dynamics.cut_short | self._hurried[winner])

    def _has_several(self, automaton: Term) -> Term:
        """Whether an automaton that has a move has more than one."""
        return self._next[self._head[automaton] - 1] > 0

    def _force(self) -> None:
        """Nobody would act before time runs out. Take any move that is possible at the deadline."""
        code, moves = self.code, self.moves
        seen, delayed = code.local(INT, 0), code.local(INT, -1)
        with code.count(0, moves.count) as move, code.when(self._holds(move, moves.deadline)):
            owner = self.ownership.owner(move)
            with code.when(self.stays.states_a_delay(owner)) as start_else:
                delayed.set(self._edge(move))
                start_else()
                with code.when(self._replaces(seen)):
                    self.chosen.set(move)
        with code.when(seen.equals(0)):
            self._refuse_to_cut_short(delayed)
            self.dynamics.ending.set(TIMELOCK)

    def _refuse_to_cut_short(self, edge: Term) -> None:
        automata, edges = self.dynamics.model.automata, self.moves.layout.edges
        locations = [automata[placed.automaton].locations[placed.location] for placed in edges]
        for number in self.code.switch(edge, [number for number, each in enumerate(locations) if each.delay]):
            location, name = locations[number], automata[edges[number].automaton].name
            message = f"another automaton's deadline would cut short the delay of '{location.name}' in '{name}'"
            hint = "give that automaton an edge to take at its deadline, or bound this delay by an invariant of its own"
            self.code.fail_if(self.code.term(True), message, location.place, hint=hint)

    @contextmanager
    def _each(self, automaton: Term) -> Iterator[Term]:
        link = self.code.local(INT, self._head[automaton])
        with self.code.loop() as loop:
            self.code.jump(loop.done, link.equals(0))
            move = link - 1
            link.set(self._next[move])
            yield move

    def _draw(self, automaton: Term) -> None:
        """When the automaton would act, if nobody else did. Infinite if it lets its last chance pass."""
        code, moves, own_high = self.code, self.moves, self.ownership.own_high
        pressed = moves.deadlines[automaton] < math.inf
        mean, timer = self.stays.stated_mean(automaton), self.stays.timer(automaton)
        stated = (mean > 0) | (timer > -math.inf)
        if self.stays.has_exit_rates:
            mean = code.local(code.real, mean)
            with code.when(~pressed & ~stated):
                mean.set(self.stays.exit_mean(automaton))
                with code.when(mean < 0):
                    code.leave(math.inf)
        start, again = code.local(code.real, 0.0), code.local(BOOL, False)
        self._hurried[automaton] = False
        with code.loop() as loop:
            # It acts between `first` and `last`. After `blocked`, partners refuse the edges that last that long.
            first, last, blocked = (code.local(code.real, value) for value in (math.inf, -1.0, -1.0))
            lasting, best_lot, instant = code.local(BOOL, False), code.local(REAL, -1.0), code.local(code.real, 0.0)
            with self._each(automaton) as move, code.when(~self.before(moves.high[move], start)):
                low = code.max(moves.low[move], start)
                first.set(code.min(first, low))
                with code.when(pressed), code.when(~self.before(own_high[move], last)):
                    later = self.before(last, own_high[move])
                    blocked.set(code.max(code.select(later, -1.0, blocked), moves.high[move]))
                    last.set(code.max(own_high[move], low))
                with code.when(moves.lasts(self.ownership.offer[move], own_high[move])) as start_else:
                    lasting.set(True)
                    start_else()
                    # A lot is a random number that stays the same until the automaton moves. If it were drawn anew at
                    # each race, an instant would get a second chance whenever another automaton moved first.
                    lot = code.local(REAL, 0.0)
                    with code.when(self._has_several(automaton)):
                        lot.set(self.stays.lot(automaton, moves.case_of(self.ownership.offer[move])))
                    with code.when(lot > best_lot):
                        best_lot.set(lot)
                        instant.set(low)
            with code.when(first.equals(math.inf)):
                code.leave(math.inf)
            time = code.local(code.real)
            with code.when(timer > -math.inf) as start_else:
                time.set(code.max(first, timer))
                start_else()
                with code.when(~lasting):  # no density can hit an instant, so each is as likely
                    code.leave(instant)
                time.set(self._planned(automaton, first, last, mean, pressed & ~stated, again))
            again.set(True)
            with code.when(pressed):
                with code.when(stated):
                    self._hurried[automaton] = self.before(last, time)
                    time.set(code.min(time, last))
                with code.when(self.before(blocked, time)):
                    start.set(moves.just_after(blocked))
                    code.jump(loop.again)
            with self._each(automaton) as move, code.when(self._holds(move, time)):
                code.leave(time)
            start.set(time)  # nothing is enabled then: go on from there

    def _planned(self, automaton: Term, first: Term, last: Term, mean: Term, uniform: Term, again: Term) -> Term:
        """A delay from `first` on: uniform up to `last`, or exponential.

        Given that it has not yet run out, an earlier draw with the same end or the same mean is as good as a new one.
        Keeping it lets a run change little when the parameters do. A draw that is made `again`, after a gap, is not
        kept: which side of the gap a plan lies on must not decide whether it survives.
        """
        code, stays, now, time = self.code, self.stays, self.dynamics.now.get(), self.code.local(self.code.real)
        with code.when(uniform & ~self.before(first, last)) as start_else:
            time.set(first)
            start_else()
            mean = code.select(mean > 0, mean, 1.0)
            shape, kept = code.select(uniform, last, -mean), code.local(BOOL, False)
            with code.when(~again & (stays.plan[automaton] > -math.inf)):
                old = stays.plan_shape[automaton] - code.select(uniform, now, 0.0)
                alike = ~self.before(old, shape) & ~self.before(shape, old)
                with code.when(alike), code.when(~self.before(first, stays.plan_start[automaton] - now)):
                    time.set(stays.plan[automaton] - now)
                    kept.set(self.before(first, time))
            with code.when(~kept), stays.drawing(automaton, Purpose.DELAYS) as stream:  # noqa: SIM117
                with code.when(uniform) as start_exponential:
                    time.set(first + code.drawn((last - first) * stream.uniform()))
                    start_exponential()
                    time.set(first + code.drawn(mean * stream.exponential()))
            with code.when(~again):
                stays.plan[automaton], stays.plan_start[automaton] = now + time, now + first
                stays.plan_shape[automaton] = code.select(uniform, now + last, shape)
        return time.get()
