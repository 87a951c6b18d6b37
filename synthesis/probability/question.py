"""What a `Pmin` or `Pmax` formula asks, as the greatest probability of reaching something."""

from copy import copy
from dataclasses import replace
from enum import IntEnum
from fractions import Fraction
from functools import cache

from pta.errors import InputError, Place
from pta.linear import Piece, axis_bound
from pta.model import Model
from pta.model.evaluation import compile_expression, is_timed
from pta.model.expressions import TRUE, Clock, Expression, Operation, constant
from pta.model.operations import EXACT, operation
from pta.model.properties import Bound, Formula, Probability, Temporal
from pta.model.semantics import Move, Network, State
from pta.model.slicing import without_idle_variables

_TIMER = "(time)"  # no model can have a clock of this name
_SUPPORTED = "Pmin and Pmax take F, G, U, W or R over conditions on locations, variables and the action just taken"


class Status(IntEnum):
    """Of `a U b`, on entering a state."""

    OPEN = 0
    MET = 1
    BROKEN = 2


def _refusal(what: str, place: Place | None) -> InputError:
    return InputError(f"{what} cannot be analysed exactly", place, _SUPPORTED)


def as_until(path: Expression, place: Place | None = None) -> tuple[Expression, Expression, Bound, bool]:
    """A path as `a U b` with its bound, and whether it is negated. Anything else is refused."""
    negated = False
    while isinstance(path, Operation) and path.operator == "not":
        path, negated = path.operands[0], not negated
    if not isinstance(path, Temporal):
        raise _refusal("a path that is not one temporal operator", place)
    if path.operator == "X":
        raise _refusal("the operator 'X'", place)
    for operand in path.operands:
        if any(isinstance(node, Formula) for node in operand.walk()):
            raise _refusal('a temporal operator, a query or "deadlock" inside a path', place)
        if is_timed(operand):
            raise _refusal("a condition on clocks or parameters inside a path", place)
    bound = path.bound or Bound()
    if bound.steps:
        raise _refusal("a bound on the number of steps", place)
    if bound.low is not None and (bound.low_strict or bound.low not in (constant(0), constant(Fraction(0)))):
        raise _refusal("a lower bound on time", place)
    if path.operator == "G":
        return TRUE, operation("not", path.operands), bound, not negated
    return path.operands[0] if path.operator == "U" else TRUE, path.operands[-1], bound, negated


class ProbabilityQuestion:
    """One formula on one model. It holds what all tiles share.

    The analysis always maximises: the probability that the until is met or, if `avoiding`, that it is not.
    """

    def __init__(self, model: Model, formula: Probability) -> None:
        if formula.optimum is None:
            raise InputError("only Pmin and Pmax can be analysed exactly", hint="P is estimated by simulation")
        stay, goal, bound, negated = as_until(formula.path)
        self.threshold, self.minimising = formula.threshold, formula.optimum == "min"
        self.avoiding = self.minimising != negated
        self.timer: int | None = None
        model = without_idle_variables(model, [stay, goal])
        if bound.high is not None:
            self.timer = len(model.clocks)
            start = operation("and", [model.initial_constraint, operation("=", [Clock(self.timer), constant(0)])])
            model = replace(model, clocks=(*model.clocks, _TIMER), initial_constraint=start)
        self.network = network = Network(model)
        self.running: Piece = ()  # what the timer always satisfies
        self.in_time: Piece = ()
        self.late: Piece | None = None
        if self.timer is not None and bound.high is not None:
            deadline = operation("<" if bound.high_strict else "<=", [Clock(self.timer), bound.high])
            self.running = (axis_bound(network.dimension, network.dimension - 1, ">=", 0),)
            self.in_time = network.constraints(deadline, network.initial) or ()
            self.late = (self.in_time[0].negated(),)
        self._stay, self._goal = compile_expression(stay), compile_expression(goal)
        self._statuses: dict[tuple[State, str | None], Status] = {}
        self.needs = cache(Move.needs)

    def sooner(self, times: int) -> "ProbabilityQuestion":
        """With a deadline so many times as short. Zero takes the deadline away."""
        relative, (face,) = copy(self), self.in_time
        face = face._replace(coefficients=(*face.coefficients[:-1], times * face.coefficients[-1]))
        relative.in_time, relative.late = ((face,), (face.negated(),)) if times else ((), None)
        return relative

    def status(self, state: State, action: str | None) -> Status:
        found = self._statuses.get((state, action))
        if found is None:
            reading = state.environment(action)
            found = Status.MET if self._goal(reading) else Status.OPEN if self._stay(reading) else Status.BROKEN
            self._statuses[state, action] = found
        return found

    def answer(self, low: Fraction, high: Fraction) -> tuple[Fraction, Fraction]:
        """Bounds on the formula's probability, from bounds on the greatest probability that the analysis found."""
        return (1 - high, 1 - low) if self.minimising else (low, high)

    def holds(self, low: Fraction, high: Fraction) -> bool | None:
        """The verdict, from bounds on the greatest probability; None if they straddle the threshold."""
        if self.threshold is None:
            return None
        compare, value = EXACT[self.threshold.relation], self.threshold.value
        verdicts = {bool(compare(end, value)) for end in self.answer(low, high)}
        return verdicts.pop() if len(verdicts) == 1 else None
