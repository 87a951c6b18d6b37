"""The moves that a network of timed automata can make, each with the window of delays after which it can."""

import functools
import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager

from pta.errors import InputError
from pta.model.clock_usage import clocks_in
from pta.model.expressions import TRUE, Expression
from pta.native.code import Routine
from pta.native.terms import BOOL, INT, REAL, Cell, Operand, Term
from smc.dynamics.base import Dynamics
from smc.dynamics.clocks import STRICT_MARGIN, Clocks
from smc.dynamics.firing import Firing
from smc.dynamics.layout import Layout, is_positive
from smc.dynamics.stays import Stays

MOST_MOVES = 10_000  # in one state


class Moves:
    """An *offer* is an edge whose guard may yet hold. A *move* is one offer from each port of a synchronisation.

    After `find`, the first `count` entries of `low`, `high`, `way` and `combination` are the moves: the window in which
    all their guards hold, their synchronisation, and a number for the choice of offers.
    """

    def __init__(self, dynamics: Dynamics, layout: Layout, clocks: Clocks, stays: Stays, firing: Firing) -> None:
        self.dynamics, self.layout, self.clocks, self.stays, self.firing = dynamics, layout, clocks, stays, firing
        code = self.code = dynamics.code
        ways, ports = layout.table.synchronisations, layout.table.ports
        self.deadlines, self.deadline = code.array(code.real, len(dynamics.model.automata)), code.cell(code.real)
        self.count, self._offers, self._ready_count = (code.cell(INT) for _ in range(3))
        self.low, self.high = (code.array(code.real, MOST_MOVES) for _ in range(2))
        self.way, self.combination = (code.array(INT, MOST_MOVES) for _ in range(2))
        # An offer's window reaches back to when its automaton became ready for it, so `offer_low` may be negative.
        most_offers = sum(len(condition.cases) for condition in layout.conditions)
        self.offer_edge = code.array(INT, most_offers)
        self.offer_low, self.offer_high = (code.array(code.real, most_offers) for _ in range(2))
        self._offer_case = code.array(INT, most_offers) if most_offers > len(layout.edges) else self.offer_edge
        self._first_offer, self._offer_count, self._no_offers = (code.array(INT, len(ports)) for _ in range(3))
        self._votes, self._no_votes, self._ready = (code.array(INT, len(ways)) for _ in range(3))
        self._committed = code.array(BOOL, self.deadlines.length)
        self.sizes = code.table(INT, (len(way.ports) for way in ways))
        self._ports = code.table(INT, (port.number for way in ways for port in (*way.ports, *way.optional)))
        self._first_port = code.table(INT, itertools.accumulate((len(w.ports + w.optional) for w in ways), initial=0))
        self._has_committed = any(at.committed for each in dynamics.model.automata for at in each.locations)

    def find(self) -> None:
        code = self.code
        self._find_deadlines()
        self._votes.copy_from(self._no_votes)
        self._offer_count.copy_from(self._no_offers)
        for cell in (self._offers, self._ready_count, self.count):
            cell.set(0)
        for number in range(self.deadlines.length):
            code.routine()(functools.partial(self._make_offers, number))()
        with code.count(0, self._ready_count) as position:
            way = self._ready[position].get()
            with code.when(self._respects_commitment(way)):
                self._combine(way)

    @functools.cached_property
    def _invariants(self) -> list[Routine]:
        """For each automaton, narrows the window to where its invariant holds."""
        dynamics = self.dynamics

        def narrow(number: int) -> None:
            locations = dynamics.model.automata[number].locations
            cases = [index for index, location in enumerate(locations) if location.invariant != TRUE]
            for index in self.code.switch(dynamics.locations[number], cases):
                self.clocks.restrict(dynamics.compiler, locations[index].invariant, self.clocks.slopes.cells())

        return [self.code.routine()(functools.partial(narrow, number)) for number in range(self.deadlines.length)]

    def _find_deadlines(self) -> None:
        code, clocks, locations = self.code, self.clocks, self.dynamics.locations
        clocks.slopes.copy_from(clocks.rates)
        self.deadline.set(math.inf)
        for number, automaton in enumerate(self.dynamics.model.automata):
            deadline = code.term(math.inf)
            if any(location.invariant != TRUE for location in automaton.locations):
                clocks.open_window()
                self._invariants[number]()
                with code.when(clocks.before(0.0, clocks.low) | clocks.before(clocks.high, 0.0), rarely=True):
                    for index in code.switch(locations[number], len(automaton.locations)):
                        location = automaton.locations[index]
                        message = f"the invariant of '{location.name}' in '{automaton.name}' does not hold"
                        code.fail_if(code.term(True), message, location.place)
                deadline = code.max(clocks.high, 0.0)
            if any(location.urgent for location in automaton.locations):
                urgent = code.table(BOOL, (location.urgent for location in automaton.locations))
                deadline = code.select(urgent[locations[number]], 0.0, deadline)
            if self._has_committed:
                committed = code.table(BOOL, (location.committed for location in automaton.locations))
                self._committed[number] = committed[locations[number]]
            self.deadlines[number] = deadline
            self.deadline.set(code.min(self.deadline, deadline))

    def _make_offers(self, number: int) -> None:
        code, clocks, dynamics = self.code, self.clocks, self.dynamics
        entered = self.stays.entered[number] - dynamics.now
        for index in code.switch(dynamics.locations[number], len(dynamics.model.automata[number].locations)):
            for edge in self.layout.leaving[number, index]:
                watched = self.stays.watched.get(self.layout.edges[edge].port)
                since = entered if watched is None else self.stays.ready_since[watched] - dynamics.now
                for case in self._windows(self.layout.conditions[edge].cases, since):
                    with code.when(clocks.high > -1e200):
                        if self._offer_case is not self.offer_edge:
                            self._offer_case[self._offers] = edge + case * len(self.layout.edges)
                        self._offer(edge, self.layout.edges[edge].port, number)

    def _windows(self, cases: list[Expression], since: Term) -> Iterator[int]:
        """Sets the window to that of each case in turn. One that touches a later one joins it, and is left out."""
        code, clocks, windows = self.code, self.clocks, []
        for case in cases:
            clocks.open_window(since)
            clocks.restrict(self.dynamics.compiler, case, clocks.stated_rates)
            if len(cases) == 1:
                yield 0
                return
            high = code.select(clocks.is_open(), clocks.high, -1e200)
            windows.append((code.local(code.real, clocks.low), code.local(code.real, high)))
        for index, (low, high) in enumerate(windows):
            for later_low, later_high in windows[index + 1 :]:
                end = code.min(high, later_high)
                with code.when(end > -1e200), code.when(~clocks.before(self.just_after(end), code.max(low, later_low))):
                    later_low.set(code.min(low, later_low))
                    later_high.set(code.max(high, later_high))
                    high.set(-1e200)
            clocks.low.set(low)
            clocks.high.set(high)
            yield index

    def case_of(self, offer: Term) -> Term:
        """A number that tells an offer from the others of its automaton, for as long as that stays."""
        return self._offer_case[offer].get()

    @functools.cached_property
    def _offer(self) -> Routine:
        code, clocks, needing = self.code, self.clocks, self.layout.table.needing
        ways = code.table(INT, (way.number for each in needing for way in each))
        first_way = code.table(INT, itertools.accumulate(map(len, needing), initial=0))

        @code.routine(INT, INT, INT)
        def offer(edge: Term, port: Term, automaton: Term) -> None:
            with code.when(clocks.before(code.min(clocks.high, self.deadlines[automaton]), code.max(clocks.low, 0.0))):
                code.leave()
            with code.when(self._offer_count[port].equals(0)):
                self._first_offer[port] = self._offers
                with code.count(first_way[port], first_way[port + 1]) as position:
                    way = ways[position].get()
                    self._votes[way].add(1)
                    with code.when(self._votes[way].equals(self.sizes[way])):
                        self._ready[self._ready_count] = way
                        self._ready_count.add(1)
            self.offer_edge[self._offers] = edge
            self.offer_low[self._offers], self.offer_high[self._offers] = clocks.low, clocks.high
            self._offer_count[port].add(1)
            self._offers.add(1)

        return offer

    def _respects_commitment(self, way: Term) -> Term:
        """While an automaton is in a committed location, each move must involve one that is."""
        code = self.code
        if not self._has_committed:
            return code.term(True)
        allowed = code.local(BOOL, ~functools.reduce(Term.__or__, self._committed.cells(), code.term(False)))
        owners = code.table(INT, (port.automaton for port in self.layout.table.ports))
        with code.count(self._first_port[way], self._first_port[way + 1]) as position:
            port = self._ports[position].get()
            allowed.set(allowed | (self._committed[owners[port]] & (self._offer_count[port] > 0)))
        return allowed.get()

    def level(self, way: Term) -> Term:
        """A number that orders moves as `StepTable.level` does."""
        code, table = self.code, self.layout.table
        priorities = [table.model.automata[port.automaton].priority for port in table.ports]
        for each in table.synchronisations:
            higher = [port for port in each.optional if priorities[port.number] > priorities[each.ports[0].number]]
            for placed in (placed for port in higher for placed in port.edges if clocks_in([placed.edge.guard])):
                message = "simulation cannot rank a broadcast whose receiver has a higher priority and a clock guard"
                raise InputError(message, placed.edge.place)
        of_port, highest = code.table(INT, priorities), code.local(INT, min(priorities))
        with code.count(self._first_port[way], self._first_port[way + 1]) as position:
            port = self._ports[position].get()
            highest.set(code.select(self._offer_count[port] > 0, code.max(highest, of_port[port]), highest))
        span = max(priorities) - min(priorities) + 1
        return code.table(INT, (each.priority * span for each in table.synchronisations))[way] + highest

    def _digit(self, number: Cell, base: Term) -> Term:
        """Split the last digit off a number in a mixed radix. The base is mostly 1, which saves a slow division."""
        digit = self.code.local(INT, 0)
        with self.code.when(base > 1):
            digit.set(number % base)
            number.set(number // base)
        return digit.get()

    @contextmanager
    def offers_of(self, way: Term, combination: Term) -> Iterator[tuple[Term, Term]]:
        """A loop over the participants of a move: each one's position, and its offer."""
        rest = self.code.local(INT, combination)
        with self.code.count(0, self.sizes[way]) as position:
            port = self._ports[self._first_port[way] + position].get()
            yield position, self._first_offer[port] + self._digit(rest, self._offer_count[port].get())

    def offering(self, offer: Term) -> Term:
        """The automaton that makes an offer."""
        return self.firing.automaton[self.offer_edge[offer]].get()

    def lasts(self, offer: Term, end: Term) -> Term:
        """Whether the offer holds for more than an instant of its automaton's stay, up to `end`."""
        entered = self.stays.entered[self.offering(offer)] - self.dynamics.now
        return self.clocks.before(self.offer_low[offer], end) & self.clocks.before(entered, end)

    def require_room(self, count: Term) -> None:
        self.code.fail_if(count > MOST_MOVES, f"more than {MOST_MOVES} different steps are possible at once", None)

    def _combine(self, way: Term) -> None:
        code, clocks, combinations = self.code, self.clocks, self.code.local(INT, 1)
        with code.count(0, self.sizes[way]) as position:
            combinations.set(combinations * self._offer_count[self._ports[self._first_port[way] + position]])
            self.require_room(combinations)
        with code.count(0, combinations) as combination:
            clocks.open_window()
            with self.offers_of(way, combination) as (position, offer):
                self.firing.edges[position] = self.offer_edge[offer]
                clocks.low.set(code.max(clocks.low, self.offer_low[offer]))
                clocks.high.set(code.min(clocks.high, self.offer_high[offer]))
            if any(condition.risks for condition in self.layout.conditions):
                with code.when(clocks.is_open()):
                    self._add_receivers(way, clocks.low.get(), code.min(clocks.high, self.deadline))
                    self._keep_invariants()
            with code.when(clocks.is_open()):
                self.require_room(self.count + 1)
                self.low[self.count], self.high[self.count] = clocks.low, clocks.high
                self.way[self.count], self.combination[self.count] = way, combination
                self.count.add(1)

    @functools.cached_property
    def _keep_invariants(self) -> Routine:
        """Narrow the window to where every outcome of the move at hand keeps the invariants, by trying each."""
        code, clocks, dynamics, layout, firing = self.code, self.clocks, self.dynamics, self.layout, self.firing
        endangered = [condition.risks for condition in layout.conditions]
        risks = code.table(BOOL, map(bool, endangered))

        @code.routine(INT)
        def attempt(outcome: Term) -> None:
            rest = code.local(INT, outcome)
            with code.count(0, firing.size) as position:
                edge = firing.edges[position].get()
                firing.branches[position] = firing.first_branch[edge] + self._digit(rest, firing.branch_count[edge])
                uncertain = [n for n, (_, b) in enumerate(layout.branches) if not is_positive(b.weight)]
                for number in code.switch(firing.branches[position], uncertain):
                    with code.when(dynamics.compiler.real(layout.branches[number][1].weight) <= 0):
                        code.leave()
            clocks.slopes.copy_from(clocks.rates)
            firing.apply()
            kinds = list(dict.fromkeys(endangered))
            kind_of = code.table(INT, map(kinds.index, endangered))
            with code.count(0, firing.size) as position:
                for kind in code.switch(kind_of[firing.edges[position]], len(kinds)):
                    for number in sorted(kinds[kind]):
                        self._invariants[number]()

        @code.routine()
        def keep_invariants() -> None:
            risky, outcomes = code.local(BOOL, False), code.local(INT, 1)
            with code.count(0, firing.size) as position:
                risky.set(risky | risks[firing.edges[position]])
                outcomes.set(code.min(outcomes * firing.branch_count[firing.edges[position]], MOST_MOVES + 1))
            with code.when(risky):
                self.require_room(outcomes)
                firing.before.copy_from(dynamics.state)
                with code.count(0, outcomes) as outcome:
                    attempt.unchecked(outcome)
                    dynamics.state.copy_from(firing.before)
                    with code.when(code.failure < 0, rarely=True):  # a time limit or Ctrl-C stopped the update
                        code.unwind()
                    code.failure.set(0)  # a failing update is a fault only if the step is really taken

        return keep_invariants

    def holds(self, low: Operand, high: Operand, time: Term) -> Term:
        return ~self.clocks.before(time, low) & ~self.clocks.before(high, time)

    def just_after(self, time: Term, sign: int = 1) -> Term:
        """The nearest delay that differs from this one: later, or with the sign -1 earlier."""
        return time + self.clocks.slack(time) * (STRICT_MARGIN * sign)

    def load(self, move: Term, delay: Term) -> None:
        """Make a move the one at hand. In a broadcast, each receiver that can join after this delay does."""
        way = self.way[move].get()
        with self.offers_of(way, self.combination[move]) as (position, offer):
            self.firing.edges[position] = self.offer_edge[offer]
        self._add_receivers(way, delay, delay)

    def _add_receivers(self, way: Term, first: Term, last: Term) -> None:
        """After the participants that a move needs, those that can join it at all delays from `first` to `last`."""
        code, firing = self.code, self.firing
        firing.size.set(self.sizes[way])
        if not any(each.optional for each in self.layout.table.synchronisations):
            return
        with code.count(self._first_port[way] + self.sizes[way], self._first_port[way + 1]) as position:
            port, best = self._ports[position].get(), code.local(REAL, -1.0)
            with code.count(self._first_offer[port], self._first_offer[port] + self._offer_count[port]) as offer:
                lot = self.stays.lot(self.offering(offer), ~self.offer_edge[offer])
                joins = [self.holds(self.offer_low[offer], self.offer_high[offer], time) for time in (first, last)]
                with code.when(joins[0] & joins[1]), code.when(lot > best):
                    best.set(lot)
                    firing.edges[firing.size] = self.offer_edge[offer]
            firing.size.add((best >= 0).to(INT))
