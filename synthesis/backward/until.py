"""The part of a model's runs that a backward analysis looks at."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from enum import IntEnum
from functools import cache

from pta.linear import Piece, axis_bound
from pta.model import Model
from pta.model.evaluation import compile_expression
from pta.model.expressions import Clock, Expression, constant
from pta.model.operations import operation
from pta.model.semantics import Move, Network, State
from pta.model.slicing import without_idle_variables

_TIMER = "(time)"  # no model can have a clock of this name


class Status(IntEnum):
    """Whether `a U b` is still open, met or broken when a state is entered."""

    OPEN = 0
    MET = 1
    BROKEN = 2


class OpenUntil:
    """Runs are followed while `stay U goal` is open. If `timed`, there is a timer: a clock that nothing reads."""

    def __init__(
        self,
        model: Model,
        stay: Expression,
        goal: Expression,
        timed: bool,
        unfold: Callable[[Model, Iterable[int]], Network] = Network,
    ) -> None:
        model = without_idle_variables(model, [stay, goal])
        self.timer = len(model.clocks) if timed else None
        if self.timer is not None:
            start = operation("and", [model.initial_constraint, operation("=", [Clock(self.timer), constant(0)])])
            model = replace(model, clocks=(*model.clocks, _TIMER), initial_constraint=start)
        self.network = unfold(model, ())
        self.running = self.elapsed(0) if timed else ()  # what the timer always satisfies
        self._stay, self._goal = compile_expression(stay), compile_expression(goal)
        self._statuses: dict[tuple[State, str | None], Status] = {}
        self.needs = cache(Move.needs)

    def elapsed(self, time: int) -> Piece:
        """Where the timer shows at least this much."""
        return (axis_bound(self.network.dimension, self.network.dimension - 1, ">=", time),)

    def status(self, state: State, action: str | None) -> Status:
        found = self._statuses.get((state, action))
        if found is None:
            reading = state.environment(action)
            found = Status.MET if self._goal(reading) else Status.OPEN if self._stay(reading) else Status.BROKEN
            self._statuses[state, action] = found
        return found
