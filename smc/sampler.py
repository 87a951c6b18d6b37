"""The loop that simulates a model under a monitor, compiled once for all points, seeds and runs."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from pta.linear import Number
from pta.model import Model
from pta.model.expressions import ActionTaken, Expression
from pta.model.properties import Peak, Probability, Reward, Temporal
from pta.native.code import Code
from pta.native.machine import Machine
from pta.native.terms import BOOL, INT, REAL
from pta.runtime.limits import NO_LIMITS, LimitReached, Limits
from smc.dynamics.base import GOING, IDLE, TIMELOCK, ZENO, Dynamics
from smc.dynamics.chain import Chain
from smc.dynamics.python import PythonDynamics, PythonModel
from smc.dynamics.timed import Timed
from smc.monitors.base import Monitor
from smc.monitors.expectation import Expectation, ExpectationMonitor
from smc.monitors.formula import FormulaMonitor, atoms_of, is_bounded
from smc.monitors.nested import Nested, Nesting, has_nested
from smc.monitors.peaks import PeakMonitor
from smc.monitors.reach import require_monitor
from smc.monitors.rewards import RewardMonitor
from smc.monitors.traps import Traps
from smc.monitors.until import UntilMonitor, as_simple_until
from smc.runs import Ending, Run, RunStep
from smc.statistics.samples import Tally

DEFAULT_MAX_STEPS = 1_000_000
MOST_TRACED_STEPS = 20_000
_CHECKPOINT = "checkpoint"
_STEPS_BETWEEN_CHECKS = 1 << 18
_SLICE_SECONDS = 0.02


def _is_endless(query: Expression) -> bool:
    """Whether a run might never decide it."""
    if isinstance(query, Probability):
        return not is_bounded(query.path)
    return not isinstance(query, Reward) or query.operator == "F"


def _observed(query: Expression) -> list[Expression] | None:
    """The conditions on states that a path formula reads. None for a query that a step in no time may affect."""
    temporal = [node for node in query.walk() if isinstance(node, Temporal)]
    counts_steps = any(node.operator == "X" or (node.bound and node.bound.steps) for node in temporal)
    return atoms_of(query.path) if isinstance(query, Probability) and not counts_steps else None


def _monitor(dynamics: Dynamics, query: Expression) -> Monitor:
    if isinstance(query, Reward):
        return RewardMonitor(dynamics, query)
    if isinstance(query, Peak):
        return PeakMonitor(dynamics, query)
    if isinstance(query, Expectation):
        return ExpectationMonitor(dynamics, query)
    assert isinstance(query, Probability)
    until = as_simple_until(query.path)
    return UntilMonitor(dynamics, until) if until else FormulaMonitor(dynamics, query.path)


class Sampler:
    """Samples the path formula of a `Probability`, or the value of a `Reward` or an `Expectation`."""

    def __init__(
        self,
        model: Model,
        query: Expression,
        max_steps: int = DEFAULT_MAX_STEPS,
        nesting: Nesting | None = None,
        code: Code | None = None,
    ) -> None:
        require_monitor(query)
        code = self._code = code or Code()
        self.model, self.max_steps, self.endless = model, max_steps, _is_endless(query)
        self.dynamics: Dynamics
        zeno_steps = max(100, max_steps // 100)
        if isinstance(model, PythonModel):
            self.dynamics = PythonDynamics(code, model, zeno_steps, has_nested(query))
        elif model.kind == "timed":
            self.dynamics = Timed(code, model, zeno_steps, _observed(query) if code.real == REAL else None)
        else:
            finds_loops = self.endless and not isinstance(query, Expectation | Peak)
            keeps_action = any(isinstance(node, ActionTaken) for node in query.walk())
            self.dynamics = Chain(code, model, finds_loops, keeps_action)
        self.monitor = _monitor(self.dynamics, query)
        self._nested = Nested(
            self.monitor, nesting or Nesting(), lambda inner: Sampler(model, inner, max_steps, nesting)
        )
        self._key, self._run, self._stop, self._check, self._first_check = (code.cell(INT) for _ in range(5))
        self._give_up = code.cell(BOOL)
        self._sums = code.array(REAL, len(Tally._fields))
        self._entry = code.entry(self._loop)
        is_on_cells = code.real != REAL  # such runs are dear, and many, so they are optimised at once
        self.machine = Machine(code, short_calls=not is_on_cells, few_passes=is_on_cells)
        self._point: tuple[Number, ...] | None = None
        self._slice, self._traps = 16, Traps(self.dynamics, self.monitor.watched, max_steps)

    def _begin_run(self) -> None:
        dynamics, monitor = self.dynamics, self.monitor
        dynamics.stream.start(self._key, self._run)
        self._check.set(self._first_check)
        dynamics.begin()
        monitor.begin()

    def _step(self) -> None:
        """One step of a run. The monitor jumps away once the run is over."""
        code, dynamics, monitor = self._code, self.dynamics, self.monitor
        with code.when(dynamics.steps >= self._check, rarely=True):
            code.request(_CHECKPOINT)
            code.jump(monitor.undecided, self._give_up)
            monitor.foresee()
        self._nested.restart_here()
        monitor.enter()
        if isinstance(monitor, ExpectationMonitor):  # the only one that goes on in an idle state
            with code.when(dynamics.ending.equals(GOING)):
                dynamics.wait()
        else:
            dynamics.wait()
        if not isinstance(dynamics, Chain):
            code.jump(monitor.undecided, dynamics.ending.equals(ZENO), rarely=True)
        monitor.stay()
        dynamics.move()
        code.place(monitor.stepped)
        dynamics.steps.add(1)

    def _loop(self) -> None:
        code, dynamics, monitor = self._code, self.dynamics, self.monitor
        runs, total, spread, least, greatest, undecided, timelocks, zeno, cut_short = self._sums.cells()
        with code.loop() as each_run:
            code.jump(each_run.done, self._run >= self._stop)
            self._begin_run()
            with code.loop():
                self._step()
            counted = code.label()
            code.place(monitor.undecided)
            undecided.add(1)
            zeno.add(dynamics.ending.equals(ZENO))
            monitor.value.set(math.nan)
            code.jump(counted)
            code.place(monitor.finished)
            value = monitor.value.get()
            if monitor.extent is not None:
                absurd = ~((abs(value) < 1e150) | abs(value).equals(math.inf))
                code.fail_if(absurd, "a run's value is {value}, which is undefined or too large", None, value)
                earlier = runs - undecided  # for Welford's update
                gap = value - total / code.max(earlier, 1.0)
                spread.add(gap * gap * earlier / (earlier + 1))
                least.set(code.min(least, value))
                greatest.set(code.max(greatest, value))
            total.add(value)
            timelocks.add(dynamics.ending.equals(TIMELOCK))
            code.place(counted)
            cut_short.add(dynamics.cut_short)
            runs.add(1)
            self._run.add(1)

    def set_point(self, point: Sequence[Number], scheduler: int = 0) -> None:
        if self._point != tuple(point):
            self._point = None
            self.dynamics.set_point(self.machine, point)
            self._point = tuple(point)
        if isinstance(self.dynamics, Chain):
            self.machine[self.dynamics.scheduler] = scheduler
        self._nested.set_point(self.machine, point, scheduler)

    def _reset(self, key: int, start: int, first_check: int, tracing: bool) -> None:
        machine = self.machine
        machine.abandon()
        for cell, value in zip(self._sums.cells(), Tally(), strict=True):
            machine[cell] = value
        machine[self._key], machine[self._run], machine[self._first_check] = key, start, first_check
        machine[self.monitor.tracing] = tracing

    def _checkpoints(self, stop: int, limits: Limits) -> Iterator[None]:
        """Simulate up to the run numbered `stop`, or until the time is up, and pause at each checkpoint."""
        machine = self.machine
        machine[self._stop] = stop
        while (request := machine.run(self._entry, lambda: self.dynamics.describe(machine))) is not None:
            if limits.expired():
                return
            if request is _CHECKPOINT:
                yield
            elif request is self.monitor:
                self.monitor.serve(machine)
            elif request is self._nested:
                self._nested.serve(machine, limits)
            else:
                self.dynamics.serve(machine, request)

    def tally(self, key: int, start: int, count: int, limits: Limits = NO_LIMITS) -> Tally:
        """Of the runs numbered from `start`. Fewer than `count` if the time is up."""
        machine, stop = self.machine, start + count
        self._reset(key, start, self._first_checkpoint(self._traps), tracing=False)
        with limits.enforced(), suppress(LimitReached):  # the sums hold finished runs only
            while machine[self._run] < stop and not limits.expired():
                # Native code cannot be interrupted, so it gets the work in slices.
                began, size = time.perf_counter(), min(self._slice, stop - machine[self._run])
                for _ in self._checkpoints(machine[self._run] + size, limits):
                    self._examine(self._traps)
                    machine[self._first_check] = self._first_checkpoint(self._traps)
                elapsed = time.perf_counter() - began
                if size == self._slice or elapsed > _SLICE_SECONDS:
                    self._slice = size * 4 if elapsed < _SLICE_SECONDS else max(1, size // 2)
        runs, total, spread, least, greatest, undecided, timelocks, zeno, cut_short = (
            machine[cell] for cell in self._sums.cells()
        )
        tally = Tally(int(runs), total, spread, least, greatest, int(undecided))
        if self.monitor.extent is None:
            tally = Tally.of_successes(int(total), int(runs), int(undecided))
        return tally._replace(timelocks=int(timelocks), zeno=int(zeno), cut_short=int(cut_short))

    def _examine(self, traps: Traps) -> None:
        """At a checkpoint: see whether the run is trapped, and give it up once it has had its steps."""
        machine, steps = self.machine, self.machine[self.dynamics.steps]
        following = min(4 * steps + 1, steps + _STEPS_BETWEEN_CHECKS)
        machine[self._check] = min(following, max(self.max_steps, steps + 1)) if self.endless else following
        machine[self._give_up] = self.endless and steps > self.max_steps
        machine[self.monitor.never], machine[self.monitor.always] = traps.look(machine, steps)

    def _first_checkpoint(self, traps: Traps) -> int:
        return min(traps.patience, self.max_steps) if self.endless else _STEPS_BETWEEN_CHECKS

    def trace(self, key: int, number: int, seed: int, task: int, limits: Limits = NO_LIMITS) -> Run:
        machine, dynamics = self.machine, self.dynamics
        self._reset(key, number, first_check=0, tracing=True)
        steps: list[RunStep] = []
        traps = Traps(dynamics, self.monitor.watched, self.max_steps)  # fresh, so that a replay always ends alike
        due = self._first_checkpoint(traps)
        machine[self._give_up], machine[self.monitor.never], machine[self.monitor.always] = False, 0, 0
        for _ in self._checkpoints(number + 1, limits):
            taken = machine[dynamics.steps]
            if taken == len(steps) < MOST_TRACED_STEPS:
                action = dynamics.actions[machine[dynamics.action]] if taken else None
                edges = dynamics.edges_taken(machine) if taken else ()
                steps.append(RunStep(machine[dynamics.now], action, dynamics.read(machine), edges))
            if taken >= due:
                self._examine(traps)
                due = machine[self._check]
            machine[self.monitor.tracing] = taken < MOST_TRACED_STEPS // 10
            machine[self._check] = taken + 1 if taken + 1 < MOST_TRACED_STEPS else due
        limits.check()
        if not steps:  # it was decided before its first state
            steps.append(RunStep(0.0, None, dynamics.read(machine)))
        value, status = machine[self.monitor.value], machine[dynamics.ending]
        endings: dict[int, Ending] = {IDLE: "idle", TIMELOCK: "timelock", ZENO: "zeno"}
        ending = endings.get(status, "cut off" if math.isnan(value) else "decided")
        end_time = machine[dynamics.now] + (machine[dynamics.delay] if status == TIMELOCK else 0.0)
        outcome = None if math.isnan(value) else bool(value) if self.monitor.extent is None else value
        omitted = machine[dynamics.steps] + 1 - len(steps)
        return Run(tuple(steps), outcome, ending, end_time, seed, task, number, omitted)
