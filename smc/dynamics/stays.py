"""What each automaton keeps between races: when it entered its location, its random streams, and what it has drawn."""

import functools
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum

from pta.model.expressions import Draw
from pta.native.code import Routine
from pta.native.random import Stream, unit
from pta.native.terms import BOOL, INT, Cell, Operand, Term
from smc.dynamics.base import Dynamics
from smc.dynamics.layout import Layout


class Purpose(IntEnum):
    """Each automaton has a stream for each. So a change in the order of two events disturbs few other draws."""

    DELAYS = 0
    BRANCHES = 1
    UPDATES = 2
    LOTS = 3


class Stays:
    """An automaton's drawn time is kept as its `plan` for as long as the distribution stays the same.

    Times here are absolute, and not delays from now.
    """

    @staticmethod
    def state_size(layout: Layout) -> tuple[int, int]:
        """How many integers and reals it keeps in the state."""
        automata = len(layout.model.automata)
        return (len(Purpose) + 1) * automata, 5 * automata + len(layout.guarded_ports)

    def __init__(self, dynamics: Dynamics, layout: Layout) -> None:
        self._dynamics, self.code, count = dynamics, dynamics.code, len(dynamics.model.automata)
        # For each port whose guards may decide who times its action: since when its automaton has had an edge for it.
        self._layout, self.watched = layout, {port: index for index, port in enumerate(layout.guarded_ports)}
        self.ready_since = dynamics.state_array(self.code.real, len(self.watched))
        self.entered, self._timers = (dynamics.state_array(self.code.real, count) for _ in range(2))
        self.plan, self.plan_start, self.plan_shape = (dynamics.state_array(self.code.real, count) for _ in range(3))
        self._lots, self._streams = dynamics.state_array(INT, count), dynamics.state_array(INT, len(Purpose) * count)
        self.stream = Stream(self.code)  # stands for the stream that `drawing` names
        self.compiler = dynamics.compiler.scope()
        self.compiler.stream = self.stream
        delays = [location.delay for automaton in dynamics.model.automata for location in automaton.locations]
        kinds = {delay.distribution == "exponential" for delay in delays if delay}
        self.has_exit_rates = any(at.exit_rate for each in dynamics.model.automata for at in each.locations)
        self.has_rates, self.has_timers = True in kinds, False in kinds

    @contextmanager
    def drawing(self, automaton: Operand, purpose: Purpose) -> Iterator[Stream]:
        saved = self._streams[self.code.term(automaton) * len(Purpose) + int(purpose)]
        self.stream.state.set(saved)
        yield self.stream
        saved.set(self.stream.state)

    def reseed(self) -> None:
        """Derive every stream anew from the run's own, and forget the plans.

        The lots stay, as drawing them again would give an instant that lost a tie another chance.
        """
        with self.code.count(0, self._streams.length) as index:
            self._streams[index] = self._dynamics.stream.bits()
        with self.code.count(0, self.plan.length) as automaton:
            self.forget_plan(automaton)

    def forget_plan(self, automaton: Term) -> None:
        for array in (self.plan, self.plan_start, self.plan_shape):
            array[automaton] = -math.inf

    def seeds(self) -> list[Cell]:
        """The words of the state that decide nothing but which random numbers come next."""
        return [*self._streams.cells(), *self._lots.cells()]

    def lot(self, automaton: Term, position: Term) -> Term:
        """A uniform number that lasts until the automaton moves."""
        return self.code.sampled("lot", unit(Stream(self.code, self._lots[automaton]).bits_at(position)))

    # An exponential delay has no memory, so it is a rate in the race. Any other stated delay is drawn on entry.

    def _with_delay(self, automaton: Term, exponential: bool, write: Callable[[int, Draw], None]) -> None:
        cases = {
            number: {
                index: location.delay
                for index, location in enumerate(each.locations)
                if location.delay and (location.delay.distribution == "exponential") == exponential
            }
            for number, each in enumerate(self._dynamics.model.automata)
        }
        for number in self.code.switch(automaton, [number for number in cases if cases[number]]):
            for index in self.code.switch(self._dynamics.locations[number], cases[number]):
                write(number, cases[number][index])

    @functools.cached_property
    def arrive(self) -> Routine:
        """An automaton has entered a location."""
        now, ports, leaving = self._dynamics.now, self._layout.table.ports, self._layout.table.leaving

        def set_timer(number: int, delay: Draw) -> None:
            with self.drawing(number, Purpose.DELAYS):
                self._timers[number] = now + self.compiler.real(delay)

        @self.code.routine(INT)
        def arrive(automaton: Term) -> None:
            with self.drawing(automaton, Purpose.LOTS) as stream:
                self.entered[automaton], self._lots[automaton] = now, stream.bits()
            for number in self.code.switch(automaton, sorted({ports[port].automaton for port in self.watched})):
                for port in (ports[port] for port in self.watched if ports[port].automaton == number):
                    places = {placed.location for placed in port.edges}
                    ready = self.code.table(BOOL, (index in places for index in range(len(leaving[number]))))
                    since = self.ready_since[self.watched[port.number]]
                    since.set(
                        self.code.select(ready[self._dynamics.locations[number]], self.code.min(since, now), math.inf)
                    )
            if self.has_timers:
                self._timers[automaton] = -math.inf
                self._with_delay(automaton, False, set_timer)

        return arrive

    def timer(self, automaton: Term) -> Term:
        """What is left of the stated delay; minus infinity if there is none."""
        return self._timers[automaton] - self._dynamics.now if self.has_timers else self.code.term(-math.inf)

    def stated_mean(self, automaton: Term) -> Term:
        """The mean of the exponential delay that the automaton's location states; 0 if it states none."""
        if not self.has_rates:
            return self.code.term(0.0)
        mean = self.code.local(self.code.real, 0.0)
        self._with_delay(automaton, True, lambda _, delay: mean.set(self.compiler.exponential_mean(delay)))
        return mean.get()

    def exit_mean(self, automaton: Term) -> Term:
        """Of the exponential wait in a location with no deadline and no stated delay. Negative if its rate is 0."""
        code, mean = self.code, self.code.local(self.code.real, 1.0)
        automata = self._dynamics.model.automata
        rates = [{n: at.exit_rate for n, at in enumerate(each.locations) if at.exit_rate} for each in automata]
        for number in code.switch(automaton, [number for number, stated in enumerate(rates) if stated]):
            for index in code.switch(self._dynamics.locations[number], rates[number]):
                rate, place = rates[number][index], automata[number].locations[index].place
                mean.set(-1.0)
                with code.when(self.compiler.real(rate).differs(0)):
                    mean.set(self.compiler.exponential_mean(Draw("exponential", (rate,), place=place)))
        return mean.get()

    def states_a_delay(self, automaton: Term) -> Term:
        stated = self.code.local(INT, 0)
        for exponential in (False, True):
            self._with_delay(automaton, exponential, lambda *_: stated.set(1))
        return stated.equals(1)
