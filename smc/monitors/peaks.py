"""The greatest or the least value that an expression has during a run."""

import math

from pta.model.expressions import Expression
from pta.model.properties import Peak
from pta.native.terms import REAL, Term
from smc.dynamics.base import GOING, Dynamics
from smc.dynamics.timed import Timed
from smc.monitors.base import Monitor, Window
from smc.monitors.extents import run_extent


class PeakMonitor(Monitor):
    """The expression is linear in the clocks, so while time passes only its first and last values count."""

    def __init__(self, dynamics: Dynamics, peak: Peak) -> None:
        super().__init__(dynamics)
        self._peak, self._window = peak, Window(dynamics, peak.bound)
        self._best = self.code.cell(self.code.real)
        self.extent = run_extent(dynamics.model, peak)

    def _line(self, node: Expression) -> tuple[Term, Term]:
        """The value on entering the state, and its slope."""
        if not isinstance(self.dynamics, Timed):
            return self.compiler.real(node), self.code.term(0.0)
        clocks = self.dynamics.clocks
        return clocks.line(self.compiler, node, lambda index: (clocks.values[index], clocks.rates[index]))[:2]

    def _note(self, value: Term) -> None:
        self._best.set((self.code.max if self._peak.kind == "max" else self.code.min)(self._best, value))

    def begin(self) -> None:
        self._best.set(self._line(self._peak.value)[0])

    def enter(self) -> None:
        if self._peak.clock:  # a step may have set it past the bound
            self.finish(self._best, self._line(self._peak.clock)[0] > self._window.high + self.dynamics.slack(0.0))
        self._note(self._line(self._peak.value)[0])
        if self._window.steps:
            self.finish(self._best, self.dynamics.steps.to(REAL) >= self._window.high)

    def stay(self) -> None:
        code, dynamics = self.code, self.dynamics
        left = code.local(code.real, math.inf)  # until the bound is reached
        if self._peak.clock:
            reading, rate = self._line(self._peak.clock)
            with code.when(rate > 0):
                left.set((self._window.high - reading) / rate)
        elif not self._window.steps:
            left.set(self._window.high - dynamics.now)
        waited, (value, slope) = code.min(dynamics.delay, left), self._line(self._peak.value)
        with code.when((waited < math.inf) & slope.differs(0)):
            self._note(value + slope * waited)
        self.finish(self._best, dynamics.ending.differs(GOING) | (dynamics.delay > left + dynamics.slack(waited)))
