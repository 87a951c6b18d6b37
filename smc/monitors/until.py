"""One `F`, `G` or `U` over conditions on discrete states, decided as the run goes and with no memory of it."""

from typing import NamedTuple

from pta.model.expressions import TRUE, Clock, Expression, Operation
from pta.model.operations import operation
from pta.model.properties import Bound, Temporal, is_path_formula
from pta.native.terms import BOOL, REAL, Term
from smc.dynamics.base import GOING, IDLE, Dynamics
from smc.monitors.base import Monitor, Window


class Until(NamedTuple):
    left: Expression
    right: Expression
    bound: Bound | None
    negated: bool


def as_until(formula: Expression) -> Until | None:
    match formula:
        case Temporal("U", (left, right), bound):
            return Until(left, right, bound, False)
        case Temporal("F", (operand,), bound):
            return Until(TRUE, operand, bound, False)
        case Temporal("G", (operand,), bound):
            return Until(TRUE, operation("not", [operand]), bound, True)
        case Operation("not", (operand,)) if inner := as_until(operand):
            return inner._replace(negated=not inner.negated)
    return None


def as_simple_until(formula: Expression) -> Until | None:
    until = as_until(formula)
    if until is None or is_path_formula(until.left) or is_path_formula(until.right):
        return None
    return None if any(isinstance(node, Clock) for node in formula.walk()) else until


class UntilMonitor(Monitor):
    def __init__(self, dynamics: Dynamics, until: Until) -> None:
        super().__init__(dynamics)
        self._until, self._window = until, Window(dynamics, until.bound)
        self._goal = self.code.cell(BOOL)
        self.watched = () if self._window.has_high else (until.right,)

    def _conclude(self, reached: bool, condition: Term) -> None:
        self.finish(float(reached != self._until.negated), condition)

    def _has_opened(self, time: Term, slack: Term | float) -> Term:
        window = self._window
        return time > window.low + slack if window.low_strict else time >= window.low - slack

    def begin(self) -> None:
        self._conclude(False, self._window.is_empty())

    def enter(self) -> None:
        dynamics, window = self.dynamics, self._window
        goal = self.compiler.value(self._until.right)
        if window.has_low:
            self._goal.set(goal)
            position = dynamics.steps.to(REAL) if window.steps else dynamics.now
            goal = goal & self._has_opened(position, 0.0 if window.steps else dynamics.slack(0.0))
        self._conclude(True, goal)
        self._conclude(False, ~self.compiler.value(self._until.left))

    def stay(self) -> None:
        dynamics, window = self.dynamics, self._window
        end = (dynamics.steps + 1).to(REAL) if window.steps else dynamics.now + dynamics.delay
        slack = 0.0 if window.steps else dynamics.slack(dynamics.delay)
        if window.has_low:
            lasts = dynamics.ending.equals(IDLE) if window.steps else self._has_opened(end, slack)
            self._conclude(True, self._goal & lasts)
        self._conclude(False, dynamics.ending.differs(GOING))
        if window.has_high:
            self._conclude(False, end >= window.high - slack if window.high_strict else end > window.high + slack)

    def foresee(self) -> None:
        self._conclude(False, self.never.differs(0))
