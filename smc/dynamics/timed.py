"""Networks of timed automata, under the race semantics that docs/simulation.md defines."""

import functools
import math
from collections.abc import Callable, Sequence

from pta.linear import Number
from pta.model import Model
from pta.model.expressions import Clock, Draw, Expression, Select
from smc.dynamics.base import GOING, NO_STEP, Dynamics, NamedState, add_exactly
from smc.dynamics.clocks import STRICT_MARGIN, Clocks
from smc.dynamics.moves import Moves
from smc.dynamics.race import Race
from smc.dynamics.start import Start
from smc.native.code import Code, Routine
from smc.native.expressions import KINDS, Compiler, as_double
from smc.native.machine import Machine
from smc.native.random import Stream
from smc.native.terms import INT, REAL, Array, Cell, Operand, Term

_SMALLEST_SCALE = 2.0**-20  # keeps the slack above zero at time zero
_BRANCHES_IN_A_ROUTINE = 32


class _Updates(Compiler):
    """Also assigns to clocks, and tracks how their new values depend on the delay before the step."""

    clocks: Clocks
    old_clocks: Array

    def prepare_store(self, target: Expression, source: Expression) -> Callable[[], None]:
        first = target
        while isinstance(first, Select):
            first = first.options[0]
        if not isinstance(first, Clock):
            return super().prepare_store(target, source)
        clocks = self.clocks
        # Updates that read the old state see the old slopes too.
        slopes = clocks.slopes if self.old_clocks is clocks.values else clocks.rates
        line = clocks.line(self, source, lambda index: (self.old_clocks[index], slopes[index]))

        def write(clock: Expression) -> None:
            assert isinstance(clock, Clock)
            clocks.values[clock.index], clocks.slopes[clock.index] = line.value, line.slope
            clocks.residues[clock.index] = 0.0
            clocks.scale.set(self.code.max(clocks.scale, abs(line.value)))

        return self.locate(target, lambda _: None, write)


class Timed(Dynamics):
    """A run that takes `zeno_steps` steps in a row in no time is a Zeno run."""

    def __init__(self, code: Code, model: Model, zeno_steps: int) -> None:
        super().__init__(code, model, extra_words=2 * len(model.clocks) + 2 * len(model.automata) + 3)
        self.clocks = Clocks(self)
        self._timers = self.state_array(REAL, len(model.automata))  # when each stated delay ends
        self._lots = self.state_array(INT, len(model.automata))
        self._time_residue = self.state_array(REAL, 1)[0]
        # Updates draw from a stream inside the state, so that a trial of a step draws what the step itself will.
        self._draws = Stream(code, self.state_array(INT, 1)[0])
        self.before = code.array(INT, self.state.length)
        self._zeno_steps = zeno_steps
        self.compiler.on_clocks = self.clocks.observe
        locations = [location for automaton in model.automata for location in automaton.locations]
        self._flowing = sorted({clock for location in locations for clock, rate in location.flows if rate != 1})
        self.rates: list[Term] = [
            self.clocks.rates[clock] if clock in self._flowing else code.term(1.0) for clock in range(len(model.clocks))
        ]
        self._start = Start(model)
        self.moves = Moves(self)
        self._race = Race(self)

    def slack(self, delay: Operand) -> Term:
        return self.clocks.slack(delay)

    def begin(self) -> None:
        super().begin()
        self._draws.state.set(self.stream.bits())
        self.clocks.elapsed.set(0.0)
        self.clocks.just_after.set(False)
        for number in range(self._timers.length):
            self.arrive(number)

    def wait(self) -> None:
        code = self.code

        @code.routine()
        def wait() -> None:
            self._set_rates()
            self.moves.find()
            code.routine()(self._race.run)()

        wait()
        self.action.set(NO_STEP)
        with code.when(self.ending.equals(GOING)):
            actions = code.table(INT, (self.action_numbers[action] for action in self.moves.layout.actions))
            self.action.set(actions[self.moves.channel[self._race.chosen]])
        self.detect_zeno(self.slack(0.0) * (2 * STRICT_MARGIN), self._zeno_steps)

    def _set_rates(self) -> None:
        code, model = self.code, self.model
        stated = {clock: code.local(INT, 0) for clock in self._flowing}
        for clock in self._flowing:
            self.clocks.rates[clock] = 1.0
        for number, automaton in enumerate(model.automata):
            cases = [index for index, location in enumerate(automaton.locations) if location.flows]
            for index in code.switch(self.locations[number], cases):
                location = automaton.locations[index]
                for clock, rate in location.flows:
                    if clock in stated:
                        current = self.clocks.rates[clock]
                        message = f"the clock '{model.clocks[clock]}' is given the rates {{value}} and {rate} at once"
                        clash = stated[clock].equals(1) & current.differs(as_double(rate))
                        code.fail_if(clash, message, location.place, current)
                        current.set(as_double(rate))
                        stated[clock].set(1)

    def move(self) -> None:
        code, clocks = self.code, self.clocks

        @code.routine()
        def take() -> None:
            self.moves.take(self._race.chosen.get())

        delay = self.delay.get()
        add_exactly(self.now, self._time_residue, delay)
        with code.count(0, clocks.values.length) as clock:
            add_exactly(clocks.values[clock], clocks.residues[clock], delay * clocks.rates[clock])
        self.before.copy_from(self.state)
        take.unchecked()
        with code.when(code.failure.differs(0), rarely=True):  # report the state in which the step began
            self.state.copy_from(self.before)
            code.unwind()
        self.taken.set(self.action)

    @functools.cached_property
    def apply(self) -> Routine:
        """Run the updates of a branch, given its number, and go to its target. `before` holds the old state."""
        code, branches = self.code, self.moves.layout.branches
        compiler = _Updates(code, self.model.variables, self.variables, self._draws, self.special)
        compiler.clocks, compiler.old_clocks, compiler.on_clocks = self.clocks, self.clocks.values, self.clocks.observe
        if self.model.simultaneous_updates:
            shift = self.before.offset - self.state.offset
            pairs = zip(self.model.variables, self.variables, strict=True)
            compiler.reads = [Cell(code, KINDS[each.type], None, cell.offset + shift) for each, cell in pairs]
            compiler.old_clocks = Array(code, REAL, self.clocks.values.offset + shift, self.clocks.values.length)

        def apply_among(numbers: range, branch: Term) -> None:
            for number in code.switch(branch, numbers):
                compiler.scope().execute(branches[number][1].updates)

        @code.routine(INT)
        def apply(branch: Term) -> None:
            starts = range(0, len(branches), _BRANCHES_IN_A_ROUTINE)
            for part in code.switch(branch // _BRANCHES_IN_A_ROUTINE, len(starts)):
                numbers = range(starts[part], min(starts[part] + _BRANCHES_IN_A_ROUTINE, len(branches)))
                code.routine(INT)(functools.partial(apply_among, numbers))(branch)
            automata = code.table(INT, (placed.automaton for placed, _ in branches))
            self.locations[automata[branch]] = code.table(INT, (each.target for _, each in branches))[branch]

        return apply

    # Stated delays. An exponential one has no memory, and is drawn afresh in each race. Any other is drawn on entry.

    def _with_delay(self, automaton: Operand, exponential: bool, write: Callable[[int, Draw], None]) -> None:
        cases = {
            number: {
                index: location.delay
                for index, location in enumerate(each.locations)
                if location.delay and (location.delay.distribution == "exponential") == exponential
            }
            for number, each in enumerate(self.model.automata)
        }
        for number in self.code.switch(self.code.term(automaton), [number for number in cases if cases[number]]):
            for index in self.code.switch(self.locations[number], cases[number]):
                write(number, cases[number][index])

    @functools.cached_property
    def arrive(self) -> Routine:
        """Draw what an automaton keeps for as long as it stays in the location that it has entered."""

        @self.code.routine(INT)
        def arrive(automaton: Term) -> None:
            self._timers[automaton], self._lots[automaton] = -math.inf, self.stream.bits()
            self._with_delay(automaton, False, lambda n, draw: self._timers[n].set(self.now + self.compiler.real(draw)))

        return arrive

    def lots(self, automaton: Term) -> Stream:
        return Stream(self.code, self._lots[automaton])

    def timer(self, automaton: Term) -> Term:
        """What is left of the stated delay; minus infinity if there is none."""
        return self._timers[automaton] - self.now

    def stated_rate(self, automaton: Term) -> Term:
        """0 if none is stated."""
        rate = self.code.local(REAL, 0.0)

        def write(_: int, draw: Draw) -> None:
            rate.set(self.compiler.real(draw.arguments[0]))
            self.code.fail_if(~(rate > 0), "an exponential rate must be positive, and is {value}", draw.place, rate)

        self._with_delay(automaton, True, write)
        return rate.get()

    def write_initial(self, machine: Machine, point: Sequence[Number]) -> None:
        values = [as_double(value) for value in self._start.clocks(point)]
        for number, automaton in enumerate(self.model.automata):
            machine[self.locations[number]] = automaton.initial
        for clock, value in enumerate(values):
            machine[self.clocks.values[clock]], machine[self.clocks.residues[clock]] = value, 0.0
        machine[self.clocks.scale], machine[self._time_residue] = max([_SMALLEST_SCALE, *map(abs, values)]), 0.0

    def read(self, machine: Machine) -> NamedState:
        locations: NamedState = {
            f"loc[{automaton.name}]": automaton.locations[machine[self.locations[number]]].name
            for number, automaton in enumerate(self.model.automata)
            if len(automaton.locations) > 1 or not self.variables
        }
        clocks = {name: machine[self.clocks.values[clock]] for clock, name in enumerate(self.model.clocks)}
        return locations | super().read(machine) | clocks
