"""Runs of a timed model whose draws are unknowns, taken a step at a time from any saved state."""

import math
from array import array
from collections.abc import Callable, Hashable, Sequence
from enum import IntEnum
from typing import NamedTuple

from pta.errors import InputError
from pta.linear import Number
from pta.model import Model
from pta.model.expressions import Expression
from pta.native.machine import Machine
from pta.native.terms import BOOL, INT
from smc.dynamics.timed import Timed
from smc.monitors.foresight import Foresight, Moment
from smc.rare.stepping import Stepper
from smc.rare.symbolic import Arithmetic, DrawOracle, SymbolicCode
from smc.rare.unknowns import DrawBox, Intractable, Polynomial

_STEP_COST = 12  # in calls from the generated code
_FORESEEN_STATES = 200


class PathValue(IntEnum):
    FALSE = 0
    TRUE = 1
    GOING = 2
    UNDECIDED = 3


class SavedRun(NamedTuple):
    """A run between two steps. A word of its memory that is a key of `polynomials` stands for that polynomial."""

    memory: bytes
    polynomials: dict[int, Polynomial]

    def draws(self) -> dict[int, None]:
        """The draws on which the run still depends, in the order in which its memory names them."""
        return {draw: None for polynomial in self.polynomials.values() for draws in polynomial for draw in draws}

    def at(self, draw: Callable[[int], float]) -> "SavedRun":
        """The concrete state that results from giving each random draw a value."""
        reals = array("d", self.memory)
        for index, word in enumerate(memoryview(self.memory).cast("q")):
            if word in self.polynomials:
                terms = self.polynomials[word].items()
                reals[index] = sum(coefficient * math.prod(map(draw, draws)) for draws, coefficient in terms)
        return SavedRun(reals.tobytes(), {})


class SymbolicRuns:
    """A timed model under one `F`, `G` or `U`, compiled once for all points."""

    def __init__(self, model: Model, path: Expression) -> None:
        code = self._code = SymbolicCode()
        stepper = self._stepper = Stepper(code, model, path)
        assert isinstance(stepper.dynamics, Timed)
        dynamics = self._dynamics = stepper.dynamics
        self.repeats_draws, self._memory = dynamics.repeats_draws, stepper.memory()
        offsets = [cell.offset for block in self._memory for cell in block.cells()]
        counts_steps = bool(stepper.until.bound and stepper.until.bound.steps)
        telling = [*dynamics.state.cells(), dynamics.now, dynamics.timeless, *[dynamics.steps] * counts_steps]
        seeds = {cell.offset for cell in dynamics.seeds()}
        self._telling = [offsets.index(cell.offset) for cell in telling if cell.offset not in seeds]
        self._now = offsets.index(dynamics.now.offset)
        self._begins, self._last_step, self._outcome = code.cell(BOOL), code.cell(INT), code.cell(INT)
        self._entry = code.entry(self._write)
        self._machine = Machine(code, short_calls=True, short_lived=True)
        self._arithmetic = Arithmetic(code, self._machine)
        self._foresight = Foresight(model, stepper.monitor.watched, _FORESEEN_STATES)
        self._steps = 0

    def _write(self) -> None:
        stepper, code, dynamics, monitor = self._stepper, self._code, self._dynamics, self._stepper.monitor
        with code.when(self._begins):
            dynamics.stream.start(code.term(0), 0)  # The streams only name the draws.
            stepper.write_start()
        with code.loop():
            self._outcome.set(int(PathValue.GOING))
            with code.when(dynamics.steps >= self._last_step):
                code.leave()
            monitor.foresee()
            monitor.enter()
            stepper.write_step()
            dynamics.forget_plans_of_movers()
        code.place(monitor.undecided)
        self._outcome.set(int(PathValue.UNDECIDED))
        code.leave()
        code.place(monitor.finished)
        self._outcome.set(monitor.value.differs(0))

    def set_point(self, point: Sequence[Number]) -> None:
        self._dynamics.set_point(self._machine, point)
        self._arithmetic.measures.clear()

    @property
    def work(self) -> int:
        return self._arithmetic.calls + _STEP_COST * self._steps

    def tolerance(self, draw: int) -> float:
        """Within how much the step under way has taken numbers for equal that may depend on this draw."""
        return float(self._machine[self._code.coarsest]) if draw in self._arithmetic.measures else 0.0

    def advance(self, saved: SavedRun | None, oracle: DrawOracle, steps: int) -> PathValue | SavedRun:
        """The run after these steps, unless it ends before. With None it starts, which is no step."""
        machine, start = self._machine, 0
        self._arithmetic.polynomials = dict(saved.polynomials) if saved else {}
        for block in self._memory if saved else ():
            assert saved is not None
            machine.restore(block, saved.memory[start : (start := start + 8 * block.words)])
        machine[self._stepper.monitor.never] = self._never() if saved and self._stepper.is_endless else 0
        machine[self._begins], machine[self._code.coarsest] = saved is None, 0.0
        machine[self._last_step] = steps + (machine[self._dynamics.steps] if saved else 0)
        self._steps += 1
        try:
            self._arithmetic.run(self._entry, oracle)
        except (Intractable, InputError):  # A fault may lie on a way that no real run takes.
            return PathValue.UNDECIDED
        if (outcome := machine[self._outcome]) != PathValue.GOING:
            return PathValue(outcome)
        memory = b"".join(map(machine.snapshot, self._memory))
        return SavedRun(memory, self._arithmetic.used_by(memory))

    def time(self, saved: SavedRun) -> float:
        return memoryview(saved.memory).cast("d")[self._now]

    def identity(self, saved: SavedRun, box: DrawBox) -> Hashable | None:
        """A key that runs share if their futures have the same distribution. None if the current time depends on a
        draw, since other runs seldom share such a time."""
        words, polynomials = memoryview(saved.memory).cast("q"), saved.polynomials
        if words[self._now] in polynomials:
            return None
        numbers = {draw: number for number, draw in enumerate(saved.draws())}
        renamed = {
            word: frozenset((frozenset(map(numbers.get, draws)), factor) for draws, factor in polynomial.items())
            for word, polynomial in polynomials.items()
        }
        return *(renamed.get(words[index], words[index]) for index in self._telling), *map(box.get, numbers)

    def _never(self) -> int:
        machine, dynamics = self._machine, self._dynamics
        locations, values = (
            [machine[cell] for cell in cells] for cells in (dynamics.locations.cells(), dynamics.variables)
        )
        moment = Moment(locations, values, dynamics.actions[machine[dynamics.taken]])
        return self._foresight.look(moment, _FORESEEN_STATES)[0]
