"""What a `Pmin` or `Pmax` formula asks, as the greatest probability of reaching something."""

from copy import copy
from fractions import Fraction

from pta.errors import InputError, Place
from pta.linear import Piece
from pta.model import Model
from pta.model.evaluation import is_timed
from pta.model.expressions import TRUE, Clock, Expression, Operation, constant
from pta.model.operations import EXACT, operation
from pta.model.properties import Bound, Probability, Temporal, is_state_formula
from synthesis.backward.until import OpenUntil

_SUPPORTED = "Pmin and Pmax take F, G, U, W or R over conditions on locations, variables and the action just taken"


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
        if not is_state_formula(operand):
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


class ProbabilityQuestion(OpenUntil):
    """One formula on one model. It holds what all tiles share.

    The analysis always maximises: the probability that the until is met or, if `avoiding`, that it is not.
    """

    def __init__(self, model: Model, formula: Probability) -> None:
        if formula.optimum is None:
            raise InputError("only Pmin and Pmax can be analysed exactly", hint="P is estimated by simulation")
        stay, goal, bound, negated = as_until(formula.path)
        self.threshold, self.minimising = formula.threshold, formula.optimum == "min"
        self.avoiding = self.minimising != negated
        super().__init__(model, stay, goal, timed=bound.high is not None)
        self.in_time: Piece = ()
        self.late: Piece | None = None
        if self.timer is not None and bound.high is not None:
            deadline = operation("<" if bound.high_strict else "<=", [Clock(self.timer), bound.high])
            self.in_time = self.network.constraints(deadline, self.network.initial) or ()
            self.late = (self.in_time[0].negated(),)

    def sooner(self, times: int) -> "ProbabilityQuestion":
        """With a deadline so many times as short. Zero takes the deadline away."""
        relative, (face,) = copy(self), self.in_time
        face = face._replace(coefficients=(*face.coefficients[:-1], times * face.coefficients[-1]))
        relative.in_time, relative.late = ((face,), (face.negated(),)) if times else ((), None)
        return relative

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
