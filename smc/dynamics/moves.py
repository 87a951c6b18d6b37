"""The moves that a network of timed automata can make, each with the window of delays after which it can."""

import functools
import itertools
import math
from typing import TYPE_CHECKING

from pta.model import ONE
from pta.model.expressions import TRUE
from smc.dynamics import choices
from smc.dynamics.clocks import STRICT_MARGIN
from smc.dynamics.layout import DEADLINE, Layout, is_positive
from smc.native.code import Routine
from smc.native.terms import BOOL, INT, REAL, Cell, Operand, Term

if TYPE_CHECKING:
    from smc.dynamics.timed import Timed

MOST_MOVES = 10_000  # in one state


class Moves:
    """After `find`, the first `count` entries of `low`, `high`, `channel`, `combination` and `edge` are the moves.

    A move is one enabled edge of each participant of a channel. `combination` numbers those choices, and `edge` is that
    of the automaton which owns the move.
    """

    def __init__(self, timed: "Timed") -> None:
        self.timed, self.code, self.clocks, self.layout = timed, timed.code, timed.clocks, Layout(timed.model)
        code, layout, automata = self.code, self.layout, len(timed.model.automata)
        self.deadlines, self.deadline = code.array(REAL, automata), code.cell(REAL)
        self.count = code.cell(INT)
        self.low, self.high = (code.array(REAL, MOST_MOVES) for _ in range(2))
        self.channel, self.combination, self.edge = (code.array(INT, MOST_MOVES) for _ in range(3))
        self._offers, self._last_seat, self._ready_count = (code.cell(INT) for _ in range(3))
        self._offered = code.array(INT, len(layout.edges))
        self._offer_low, self._offer_high = (code.array(REAL, len(layout.edges)) for _ in range(2))
        self._first_offer, self._offer_count = (code.array(INT, len(layout.seats)) for _ in range(2))
        self._votes, self._no_votes, self._ready = (code.array(INT, len(layout.sizes)) for _ in range(3))
        self._edges, self._branches = (code.array(INT, automata) for _ in range(2))  # of the move at hand
        self._sizes = code.table(INT, layout.sizes)
        self._first_seat = code.table(INT, itertools.accumulate(layout.sizes, initial=0))
        self.automaton = code.table(INT, (placed.automaton for placed in layout.edges))
        counts = [len(placed.edge.branches) for placed in layout.edges]
        self._branch_count = code.table(INT, counts)
        self._first_branch = code.table(INT, itertools.accumulate(counts, initial=0))

    def find(self) -> None:
        code = self.code
        self._find_deadlines()
        self._votes.copy_from(self._no_votes)
        for cell in (self._offers, self._ready_count, self.count):
            cell.set(0)
        self._last_seat.set(-1)
        for number in range(self.deadlines.length):
            code.routine()(functools.partial(self._make_offers, number))()
        with code.count(0, self._ready_count) as position:
            self._combine(self._ready[position].get())
        if self.layout.outranked:
            self._apply_priorities()

    @functools.cached_property
    def _invariants(self) -> list[Routine]:
        """For each automaton, narrows the window to where its invariant holds."""

        def narrow(number: int) -> None:
            locations = self.timed.model.automata[number].locations
            cases = [index for index, location in enumerate(locations) if location.invariant != TRUE]
            for index in self.code.switch(self.timed.locations[number], cases):
                self.clocks.restrict(self.timed.compiler, locations[index].invariant, self.clocks.slopes.cells())

        return [self.code.routine()(functools.partial(narrow, number)) for number in range(self.deadlines.length)]

    def _find_deadlines(self) -> None:
        code, clocks = self.code, self.clocks
        clocks.slopes.copy_from(clocks.rates)
        self.deadline.set(math.inf)
        for number, automaton in enumerate(self.timed.model.automata):
            clocks.open_window()
            self._invariants[number]()
            broken = clocks.before(0.0, clocks.low) | clocks.before(clocks.high, 0.0)
            with code.when(broken, rarely=True):
                for index in code.switch(self.timed.locations[number], len(automaton.locations)):
                    location = automaton.locations[index]
                    message = f"the invariant of '{location.name}' in '{automaton.name}' does not hold"
                    code.fail_if(code.term(True), message, location.place)
            deadline = code.max(clocks.high, 0.0)
            if any(location.urgent for location in automaton.locations):
                urgent = code.table(BOOL, (location.urgent for location in automaton.locations))
                deadline = code.select(urgent[self.timed.locations[number]], 0.0, deadline)
            self.deadlines[number] = deadline
            self.deadline.set(code.min(self.deadline, deadline))

    def _make_offers(self, number: int) -> None:
        code, clocks, timed = self.code, self.clocks, self.timed
        for index in code.switch(timed.locations[number], len(timed.model.automata[number].locations)):
            for edge in self.layout.leaving[number, index]:
                placed = self.layout.edges[edge]
                clocks.open_window()
                clocks.restrict(timed.compiler, self.layout.conditions[edge].guard, timed.rates)
                with code.when(clocks.high > -1e200):
                    self._offer(edge, placed.seat, placed.channel)

    @functools.cached_property
    def _offer(self) -> Routine:
        code, clocks = self.code, self.clocks

        @code.routine(INT, INT, INT)
        def offer(edge: Term, seat: Term, channel: Term) -> None:
            with code.when(clocks.is_open()):
                with code.when(seat.differs(self._last_seat)):
                    self._last_seat.set(seat)
                    self._first_offer[seat] = self._offers
                    self._offer_count[seat] = 0
                    self._votes[channel].add(1)
                    with code.when(self._votes[channel].equals(self._sizes[channel])):
                        self._ready[self._ready_count] = channel
                        self._ready_count.add(1)
                self._offered[self._offers] = edge
                self._offer_low[self._offers], self._offer_high[self._offers] = clocks.low, clocks.high
                self._offer_count[seat].add(1)
                self._offers.add(1)

        return offer

    def _digit(self, number: Cell, base: Term) -> Term:
        """Take the last digit off a number. Bases are mostly 1, and division is slow."""
        digit = self.code.local(INT, 0)
        with self.code.when(base > 1):
            digit.set(number % base)
            number.set(number // base)
        return digit.get()

    @functools.cached_property
    def _load(self) -> Routine:
        """Make a move the one at hand, and the window that of its guards."""
        code, clocks = self.code, self.clocks

        @code.routine(INT, INT)
        def load(channel: Term, combination: Term) -> None:
            rest = code.local(INT, combination)
            clocks.open_window()
            with code.count(0, self._sizes[channel]) as position:
                seat = self._first_seat[channel] + position
                offer = self._first_offer[seat] + self._digit(rest, self._offer_count[seat].get())
                self._edges[position] = self._offered[offer]
                clocks.low.set(code.max(clocks.low, self._offer_low[offer]))
                clocks.high.set(code.min(clocks.high, self._offer_high[offer]))

        return load

    def _require_room(self, count: Term) -> None:
        self.code.fail_if(count > MOST_MOVES, f"more than {MOST_MOVES} different steps are possible at once", None)

    def _add(self, low: Operand, high: Operand, channel: Term, combination: Term, edge: Term) -> None:
        self._require_room(self.count + 1)
        columns = (self.low, self.high, self.channel, self.combination, self.edge)
        for column, value in zip(columns, (low, high, channel, combination, edge), strict=True):
            column[self.count] = value
        self.count.add(1)

    def _combine(self, channel: Term) -> None:
        code, clocks = self.code, self.clocks
        size, combinations = self._sizes[channel].get(), code.local(INT, 1)
        with code.count(0, size) as position:
            combinations.set(combinations * self._offer_count[self._first_seat[channel] + position])
            self._require_room(combinations)
        with code.count(0, combinations) as combination:
            self._load(channel, combination)
            edge = self._owning_edge(size)
            clocks.high.set(code.min(clocks.high, self.deadlines[self.automaton[edge]]))
            with code.when(clocks.is_open()):
                self._keep_invariants(size)
                with code.when(clocks.is_open()):
                    self._add(clocks.low, clocks.high, channel, combination, edge)

    def _owning_edge(self, size: Term) -> Term:
        code, claims = self.code, self.code.table(INT, self.layout.claims)
        owner, best = code.local(INT, 0), code.local(INT, -1)
        with code.count(0, size) as position:
            deadline = self.deadlines[self.automaton[self._edges[position]]].get()
            claim = claims[self._edges[position]] + (deadline < math.inf).to(INT) * DEADLINE
            with code.when((claim > best) | (claim.equals(best) & (deadline < self.deadlines[self.automaton[owner]]))):
                owner.set(self._edges[position])
                best.set(claim)
        return owner.get()

    @functools.cached_property
    def _keep_invariants(self) -> Routine:
        """Narrow the window to where every outcome of the move at hand keeps the invariants, by trying each."""
        code, clocks, timed, layout = self.code, self.clocks, self.timed, self.layout
        endangered = [condition.risks for condition in layout.conditions]
        risks = code.table(BOOL, map(bool, endangered))

        @code.routine(INT, INT)
        def attempt(size: Term, outcome: Term) -> None:
            rest = code.local(INT, outcome)
            with code.count(0, size) as position:
                edge = self._edges[position].get()
                self._branches[position] = self._first_branch[edge] + self._digit(rest, self._branch_count[edge].get())
                uncertain = [n for n, (_, b) in enumerate(layout.branches) if not is_positive(b.weight)]
                for number in code.switch(self._branches[position], uncertain):
                    with code.when(timed.compiler.real(layout.branches[number][1].weight) <= 0):
                        code.leave()
            clocks.slopes.copy_from(clocks.rates)
            with code.count(0, size) as position:
                timed.apply(self._branches[position])
            kinds = list(dict.fromkeys(endangered))
            kind_of = code.table(INT, map(kinds.index, endangered))
            with code.count(0, size) as position:
                for kind in code.switch(kind_of[self._edges[position]], len(kinds)):
                    for number in sorted(kinds[kind]):
                        self._invariants[number]()

        @code.routine(INT)
        def keep_invariants(size: Term) -> None:
            risky, outcomes = code.local(BOOL, False), code.local(INT, 1)
            with code.count(0, size) as position:
                risky.set(risky | risks[self._edges[position]])
                outcomes.set(code.min(outcomes * self._branch_count[self._edges[position]], MOST_MOVES + 1))
            with code.when(risky):
                self._require_room(outcomes)
                timed.before.copy_from(timed.state)
                with code.count(0, outcomes) as outcome:
                    attempt.unchecked(size, outcome)
                    code.failure.set(0)  # a failing update is a fault only if the step is really taken
                    timed.state.copy_from(timed.before)

        return keep_invariants

    def _apply_priorities(self) -> None:
        """Cut from each window the delays at which a higher action is possible."""
        code, clocks, layout = self.code, self.clocks, self.layout
        ranked = list(dict.fromkeys([None, *(action for pair in sorted(layout.outranked) for action in pair)]))
        rank = code.table(INT, (ranked.index(action) if action in ranked else 0 for action in layout.actions))
        yields = code.table(BOOL, ((low, high) in layout.outranked for low in ranked for high in ranked))
        # A window that has been cut loses nothing as a blocker: by transitivity, what cut it blocks as well.
        blocker = code.local(INT, 0)
        with code.loop() as loop:
            code.jump(loop.done, blocker >= self.count)
            low, high = self.low[blocker].get(), self.high[blocker].get()
            with code.when(~clocks.before(high, low)), code.count(0, self.count) as move:
                outranked = yields[rank[self.channel[move]] * len(ranked) + rank[self.channel[blocker]]]
                with code.when(outranked & ~clocks.before(high, self.low[move]) & ~clocks.before(self.high[move], low)):
                    resumes = high + clocks.slack(high) * STRICT_MARGIN
                    with code.when((high < math.inf) & ~clocks.before(self.high[move], resumes)):
                        rest = (column[move].get() for column in (self.high, self.channel, self.combination, self.edge))
                        self._add(resumes, *rest)
                    self.high[move] = code.min(self.high[move], low - clocks.slack(low) * STRICT_MARGIN)
            blocker.add(1)

    def take(self, move: Term) -> None:
        """Draw the branches of a move and apply them. The clocks have been advanced."""
        code, timed, layout = self.code, self.timed, self.layout
        channel = self.channel[move].get()
        self._load(channel, self.combination[move])
        with code.count(0, self._sizes[channel]) as position:
            edge = self._edges[position].get()
            branch = code.local(INT, self._first_branch[edge])
            drawn = [n for n, each in enumerate(layout.edges) if [b.weight for b in each.edge.branches] != [ONE]]
            for number in code.switch(edge, drawn):
                branch.add(choices.branch(timed.compiler, layout.edges[number].edge, timed.stream, are_rates=False))
            self._branches[position] = branch
        with code.count(0, self._sizes[channel]) as position:
            timed.apply(self._branches[position])
        with code.count(0, self._sizes[channel]) as position:
            timed.arrive(self.automaton[self._edges[position]])
