"""Networks of timed automata, under the race semantics that docs/simulation.md defines."""

import functools
from collections.abc import Sequence

from pta.errors import InputError
from pta.linear import Number
from pta.model import Model, RateInterval
from pta.model.evaluation import expressions_read, nodes_read
from pta.model.expressions import Draw, Expression, TakesEdge, constant
from pta.model.steps import TakenEdge
from pta.native.code import Code
from pta.native.expressions import as_double
from pta.native.machine import Machine
from pta.native.terms import BOOL, INT, Array, Cell, Operand, Term
from smc.dynamics.base import GOING, NO_STEP, TIMELOCK, Dynamics, NamedState, add_exactly
from smc.dynamics.clocks import STRICT_MARGIN, Clocks
from smc.dynamics.firing import Firing
from smc.dynamics.layout import Layout
from smc.dynamics.moves import Moves
from smc.dynamics.ownership import Ownership
from smc.dynamics.race import Race
from smc.dynamics.start import Start
from smc.dynamics.stays import Stays
from smc.dynamics.timelocks import ZeroTimeLoops

_SMALLEST_SCALE = 2.0**-20  # keeps the slack above zero at time zero
_FIRST_SUSPICION = 100  # steps in no time, after which a quick search for a way out is made
_FEW_STATES, _MOST_STATES = 50, 5000  # of that search, and of the last one


class Timed(Dynamics):
    """A run that takes `zeno_steps` steps in a row in no time is a Zeno run.

    If the property's conditions are given as `observed`, such a run ends in a timelock once it is shown to be trapped.
    """

    def __init__(self, code: Code, model: Model, zeno_steps: int, observed: Sequence[Expression] | None = None) -> None:
        layout = Layout(model)
        integers, reals = Stays.state_size(layout)
        super().__init__(code, model, integers + 1, reals + 2 * len(model.clocks) + 1)
        self.clocks = Clocks(self)
        self.compiler.on_clocks = self.clocks.observe
        self._time_residue = self.state_array(code.real, 1)[0]
        self._zeno_steps, self._observed, self.start = zeno_steps, observed, Start(model)
        self._point: tuple[float, ...] = ()
        self._stays = Stays(self, layout)
        with code.scratch():
            self._firing = Firing(self, layout, self.clocks, self._stays)
            self._moves = Moves(self, layout, self.clocks, self._stays, self._firing)
            self._race = Race(Ownership(self._moves))

    def special(self, node: Expression) -> Term | None:
        if not isinstance(node, TakesEdge):
            return super().special(node)
        code, firing, takes = self.code, self._firing, self.code.local(BOOL, False)
        numbers = [placed[:3] for placed in self._moves.layout.edges]
        with code.when(self.ending.equals(GOING)), code.count(0, firing.size) as position:
            takes.set(takes | firing.edges[position].equals(numbers.index((node.automaton, node.location, node.edge))))
        return takes.get()

    def slack(self, delay: Operand) -> Term:
        return self.clocks.slack(delay)

    def begin(self) -> None:
        super().begin()
        self.clocks.elapsed.set(0.0)
        self.clocks.just_after.set(False)
        self.reseed()
        with self.code.count(0, len(self.model.automata)) as automaton:
            self._stays.arrive(automaton)

    def reseed(self) -> None:
        self._stays.reseed()

    def forget_plans_of_movers(self) -> None:
        """After `move`. It changes no probability, and leaves fewer old draws in the state."""
        with self.code.count(0, self._firing.size) as position:
            self._stays.forget_plan(self._firing.automaton[self._firing.edges[position]].get())

    def seeds(self) -> list[Cell]:
        return self._stays.seeds()

    @property
    def repeats_draws(self) -> bool:
        """Whether an update may draw a number while its move is only on trial, and the same number again later."""
        layout = self._moves.layout
        read = nodes_read(part for _, branch in layout.branches for part in expressions_read(branch.updates))
        return any(each.risks for each in layout.conditions) and any(isinstance(node, Draw) for node in read)

    def wait(self) -> None:
        code = self.code

        @code.routine()
        def wait() -> None:
            self._set_rates()
            self._moves.find()
            self._race.ownership.settle()
            code.routine()(self._race.run)()
            with code.when(self.ending.equals(GOING)):
                self._moves.load(self._race.chosen.get(), self.delay.get())

        wait()
        self.action.set(NO_STEP)
        with code.when(self.ending.equals(GOING)):
            ways = self._moves.layout.table.synchronisations
            actions = code.table(INT, (self.action_numbers[way.action] for way in ways))
            self.action.set(actions[self._moves.way[self._race.chosen]])
        self.detect_zeno(self.slack(0.0) * (2 * STRICT_MARGIN), self._zeno_steps)
        if self._observed is not None:
            suspect = self.timeless.equals(_FIRST_SUSPICION) | (self.timeless > self._zeno_steps)
            with code.when(suspect, rarely=True):
                code.request(self)

    @functools.cached_property
    def _loops(self) -> ZeroTimeLoops | None:
        try:
            return ZeroTimeLoops(self.model, self._observed or ())
        except InputError:  # the model has random draws, which cannot be explored
            return None

    def serve(self, machine: Machine, request: object) -> None:
        locations = [machine[cell] for cell in self.locations.cells()]
        clocks = tuple(machine[cell] for cell in self.clocks.values.cells())
        values = [machine[cell] for cell in self.variables]
        most = _FEW_STATES if machine[self.ending] == GOING else _MOST_STATES
        exact = all(variable.type != "real" for variable in self.model.variables)
        if exact and self._loops and self._loops.is_timelock(locations, values, clocks, self._point, most):
            machine[self.ending], machine[self.action] = TIMELOCK, NO_STEP

    def _set_rates(self) -> None:
        code, model = self.code, self.model
        stated = {clock: code.local(INT, 0) for clock in self.clocks.flowing}
        for clock in stated:
            self.clocks.rates[clock] = 1.0
        for number, automaton in enumerate(model.automata):
            cases = [index for index, location in enumerate(automaton.locations) if location.flows]
            for index in code.switch(self.locations[number], cases):
                location = automaton.locations[index]
                for clock, rate in location.flows:
                    if clock in stated:
                        current = self.clocks.rates[clock]
                        if isinstance(rate, RateInterval):
                            message = f"simulation cannot draw the rate of '{model.clocks[clock]}' from an interval"
                            hint = "prove the property with check, or scale the bounds by a variable that is drawn"
                            raise InputError(message, location.place, hint)
                        varies = isinstance(rate, Expression)
                        new = self.compiler.real(rate if isinstance(rate, Expression) else constant(rate))
                        rates = f"{{value}} and {'another' if varies else rate}"
                        message = f"the clock '{model.clocks[clock]}' is given the rates {rates} at once"
                        code.fail_if(stated[clock].equals(1) & current.differs(new), message, location.place, current)
                        current.set(new)
                        stated[clock].set(1)

    def move(self) -> None:
        code, clocks, firing = self.code, self.clocks, self._firing

        @code.routine()
        def take() -> None:
            firing.draw_branches()
            firing.apply()
            firing.arrive()

        delay = self.delay.get()
        add_exactly(self.now, self._time_residue, delay)
        with code.count(0, clocks.values.length) as clock:
            add_exactly(clocks.values[clock], clocks.residues[clock], delay * clocks.rates[clock])
        # Only the locations, the variables and the clocks are read from the state before, and they come first.
        visible = Array(code, INT, self.state.offset, clocks.values.offset + clocks.values.words - self.state.offset)
        if take.can_fail or self.model.simultaneous_updates:
            firing.before.copy_from(visible)
        take.unchecked()
        with code.when(code.failure.differs(0), rarely=True):  # report the state in which the step began
            visible.copy_from(Array(code, INT, firing.before.offset, visible.length))
            code.unwind()
        self.taken.set(self.action)

    def write_initial(self, machine: Machine, point: Sequence[Number]) -> None:
        self._point = tuple(map(as_double, point))
        values = [as_double(value) for value in self.start.clocks(point)]
        for number, automaton in enumerate(self.model.automata):
            machine[self.locations[number]] = automaton.initial
        for clock, value in enumerate(values):
            machine[self.clocks.values[clock]], machine[self.clocks.residues[clock]] = value, 0.0
        machine[self.clocks.scale], machine[self._time_residue] = max([_SMALLEST_SCALE, *map(abs, values)]), 0.0

    def edges_taken(self, machine: Machine) -> tuple[TakenEdge, ...]:
        return self._firing.taken(machine)

    def read(self, machine: Machine) -> NamedState:
        locations: NamedState = {
            f"loc[{automaton.name}]": automaton.locations[machine[self.locations[number]]].name
            for number, automaton in enumerate(self.model.automata)
            if len(automaton.locations) > 1 or not self.variables
        }
        clocks = {name: machine[self.clocks.values[clock]] for clock, name in enumerate(self.model.clocks)}
        return locations | super().read(machine) | clocks
