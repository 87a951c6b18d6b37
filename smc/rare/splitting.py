"""Importance splitting. A run that comes nearer to the rare event is copied, and one that falls back may be dropped.

Each level of nearness has a weight that runs should have there. A run with r times that weight goes on as a random
number of copies with that weight, r on average. So whatever the levels and weights are, the weight that one first run
and its copies bring to the event has the event's probability as its mean. These totals are independent and never
negative, which is all that a lower bound needs. They bound nothing from above: a way to the event that the levels do
not favour may carry most of the probability, and still never be seen.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pta.linear import Number
from pta.model import Model
from pta.model.expressions import Expression
from pta.native.code import Code
from pta.native.machine import Machine
from pta.native.random import stream_key
from pta.native.terms import INT, REAL, Buffer, Term
from pta.runtime.limits import Limits
from smc.monitors.base import Window
from smc.rare.importance import Distances
from smc.rare.stepping import Stepper
from smc.statistics.samples import Tally

_LEVELS = 256
_GUIDES = 3  # measures of nearness: the distance, the distance with a look back, and how long the run has lasted
_MOST_COPIES, _MOST_SAVED = 1000.0, 2048
_MOST_STEPS = 20_000  # of a run without a bound
_STEPS_OF_A_FAMILY = 1 << 20  # After these no run is copied, and after ten times as many the rest are dropped.
_STEPS_BETWEEN_PAUSES = 1 << 18
_TRUSTED_VISITS = 10
_PILOT_ROUNDS = 16


class Levels(NamedTuple):
    """A measure of nearness, by its number, and the weight for each of its levels."""

    guide: int
    weights: tuple[float, ...] = (1.0,) * _LEVELS


class Families(NamedTuple):
    """What some first runs and their copies brought. `tally` has one sample for each first run."""

    tally: Tally
    reaching: int  # how many of them met the event
    dropped: int  # runs that were cut off, and count as not meeting it


class Splitter:
    """A chain or a timed model under one `F`, `G` or `U`, compiled once for all points. `rare` is the value sought."""

    def __init__(self, model: Model, path: Expression, rare: bool) -> None:
        code = self._code = Code()
        self._stepper, self._rare = Stepper(code, model, path), rare
        self._weight, self._highest = code.cell(REAL), code.cell(INT)
        self._memory = self._stepper.memory()
        self._width = 1 + sum(block.length for block in self._memory)  # The first word counts the copies still due.
        self._stack, self._first_distance, self._brought = Buffer(code, INT), code.cell(REAL), code.cell(REAL)
        self._key, self._streams, self._guide, self._saved, self._steps, self._pause, self._began = code.array(
            INT, 7
        ).cells()
        self._weights, self._visits, self._reached = (code.array(REAL, _LEVELS) for _ in range(3))
        self._sums = code.array(REAL, 5)
        self._entry = code.entry(self._write)
        self._machine = Machine(code, short_calls=True)
        self._machine.reserve(self._stack, self._width * _MOST_SAVED)

    def set_point(self, point: Sequence[Number]) -> None:
        self._stepper.dynamics.set_point(self._machine, point)

    def learn(self, key: int, steps: float, limits: Limits) -> Levels | None:
        """The best levels that pilot runs find in about this many steps. None if they never meet the event."""
        trials = [self._trial(Levels(guide), key, steps / _GUIDES / _PILOT_ROUNDS, limits) for guide in range(_GUIDES)]
        reaching, levels = max(trials)
        return levels if reaching else None

    def _trial(self, levels: Levels, key: int, steps: float, limits: Limits) -> tuple[float, Levels]:
        """A level's weight is the chance of getting so far. Each round learns those up to where its runs thin out."""
        machine, frontier, merit = self._machine, -1, 0.0
        for number in range(_PILOT_ROUNDS):
            tally, reaching, _ = self.run(levels, stream_key(key, levels.guide, number), steps, limits)
            merit = tally.total**2 / (tally.spread + tally.total * tally.mean) if tally.total > 1e-150 else 0.0
            weights, before = [1.0], frontier
            for level in range(1, _LEVELS):
                is_trusted = machine[self._visits[level]] >= _TRUSTED_VISITS
                frontier = max(frontier, level * is_trusted)
                chance = machine[self._reached[level]] / tally.runs if is_trusted else levels.weights[level]
                weights.append(max(min(weights[-1], chance), 1e-100))
            levels = levels._replace(weights=tuple(weights))
            if frontier <= before and (number > 3 or not reaching):
                break
        return merit, levels

    def run(self, levels: Levels, key: int, steps: float, limits: Limits) -> Families:
        """Whole families, until they have taken this many steps."""
        machine, dynamics = self._machine, self._stepper.dynamics
        for cell in (*self._visits.cells(), *self._reached.cells(), *self._sums.cells(), self._streams, self._steps):
            machine[cell] = 0
        for cell, weight in zip(self._weights.cells(), levels.weights, strict=True):
            machine[cell] = weight
        machine[self._key], machine[self._guide] = key, levels.guide
        while machine[self._steps] < steps:
            limits.check()
            machine[self._pause] = math.ceil(min(steps, machine[self._steps] + _STEPS_BETWEEN_PAUSES))
            machine.run(self._entry, lambda: dynamics.describe(machine))
        runs, total, spread, reaching, dropped = (machine[cell] for cell in self._sums.cells())
        return Families(Tally(int(runs), total, spread), int(reaching), int(dropped))

    def _write(self) -> None:
        code, stepper, monitor = self._code, self._stepper, self._stepper.monitor
        runs, total, spread, reaching, dropped = self._sums.cells()
        resume, ended = code.label(), code.label()
        with code.loop() as families:
            code.jump(families.done, self._steps >= self._pause)
            for cell, value in ((self._weight, 1), (self._highest, 0), (self._brought, 0), (self._saved, 0)):
                cell.set(value)
            self._began.set(self._steps)
            self._steps.add(1)
            self._write_new_stream()
            stepper.write_start()
            with code.loop():
                monitor.enter()
                self._write_branching(ended)
                code.place(resume)
                self._steps.add(1)
                code.jump(monitor.undecided, self._steps - self._began > 10 * _STEPS_OF_A_FAMILY, rarely=True)
                if stepper.is_endless:
                    code.jump(monitor.undecided, stepper.dynamics.steps > _MOST_STEPS, rarely=True)
                stepper.write_step()
            code.place(monitor.undecided)
            dropped.add(1)
            code.jump(ended)
            code.place(monitor.finished)
            self._brought.add(code.select(monitor.value.equals(float(self._rare)), self._weight, 0.0))
            code.place(ended)
            with code.when(self._saved > 0):
                self._write_copy(saves=False)
                self._write_new_stream()
                stepper.dynamics.reseed()
                code.jump(resume)
            gap = self._brought - total / code.max(runs, 1.0)  # for Welford's update
            spread.add(gap * gap * runs / (runs + 1))
            total.add(self._brought)
            reaching.add(self._brought > 0)
            runs.add(1)

    def _write_new_stream(self) -> None:
        self._stepper.dynamics.stream.start(self._key, self._streams)
        self._streams.add(1)

    def _write_branching(self, ended: str) -> None:
        code, level = self._code, self._write_level()
        with code.count(self._highest + 1, level + 1) as passed:
            self._visits[passed].add(1)
            self._reached[passed].add(self._weight)
        self._highest.set(code.max(self._highest, level))
        ratio = code.min(self._weight / self._weights[level], _MOST_COPIES)
        has_room = (self._saved < _MOST_SAVED) & (self._steps - self._began < _STEPS_OF_A_FAMILY)
        with code.when(((ratio >= 2) & has_room) | (ratio <= 0.5)):
            copies = (ratio + self._stepper.dynamics.stream.uniform()).to(INT)
            self._weight.set(self._weight / ratio)
            code.jump(ended, copies.equals(0))
            with code.when(copies > 1):
                self._stack[self._saved * self._width] = copies - 1
                self._saved.add(1)
                self._write_copy(saves=True)

    def _write_copy(self, saves: bool) -> None:
        """Emit code that saves the run on top of the stack, or else restores it from there and uses up one of its
        copies."""
        code, start, offset = self._code, (self._saved - 1) * self._width, 1
        for block in self._memory:
            with code.count(0, block.length) as index:
                own, stacked = block[index], self._stack[start + offset + index]
                (stacked if saves else own).set(own if saves else stacked)
            offset += block.length
        if not saves:
            self._stack[start].add(-1)
            self._saved.set(self._saved - self._stack[start].equals(0).to(INT))

    def _write_level(self) -> Term:
        code, dynamics, until = self._code, self._stepper.dynamics, self._stepper.until
        nearness, is_reached = code.local(REAL, 0.0), self._rare != until.negated
        for guide in code.switch(self._guide, _GUIDES):
            if guide < _GUIDES - 1:
                goal = until.right if is_reached else until.left
                distance = Distances(self._stepper.monitor).to(goal, is_reached, looks_back=bool(guide))
                self._first_distance.set(code.select(dynamics.steps.equals(0), distance, self._first_distance))
                nearness.set(1.0 - distance / self._first_distance)
            elif (window := Window(dynamics, until.bound)).has_high:
                nearness.set((dynamics.steps.to(REAL) if window.steps else dynamics.now) / window.high)
            else:
                nearness.set(code.intrinsic("sqrt", dynamics.steps / float(_MOST_STEPS)))
        return code.select(nearness > 0, code.min(nearness * _LEVELS, _LEVELS - 1.0), 0.0).to(INT)
