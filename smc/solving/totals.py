"""Recognises the QuaTEx queries that add something up until a goal is reached, as `R [ F goal ]` does."""

from dataclasses import dataclass

from pta.model import ONE
from pta.model.expressions import Constant, Expression, Operation, Type, Variable
from pta.model.operations import operation
from pta.model.properties import Formula
from smc.monitors.expectation import Choice, Continue, Elapsed, Expectation
from smc.steady.rates import ZERO


@dataclass(frozen=True)
class Earned(Formula):
    """The expected sum of an amount, for each step or else for each unit of time, until the goal."""

    goal: Expression
    amount: Expression
    each_step: bool

    @property
    def type(self) -> Type:
        return "real"

    @property
    def children(self) -> tuple[Expression, ...]:
        return self.goal, self.amount


def _of_state(node: Expression) -> bool:
    return not any(
        isinstance(part, Elapsed | Formula) or (isinstance(part, Variable) and part.local) for part in node.walk()
    )


def as_total(query: Expectation) -> Earned | None:
    """None unless it has one of three forms.

    The forms are `D() = if goal then time else # D() fi`, the same with `steps`, and
    `D(sum) = if goal then sum else # D(sum + amount) fi` called with 0.
    """
    first, *rest = (each.body for each in query.definitions)
    if not (rest and isinstance(first, Continue) and not first.next_state):
        return None
    if not all(isinstance(each, Constant) and each.value == 0 for each in first.arguments):
        return None
    # A definition is read again when its argument turns from a whole number into a real.
    found = {_total(body) if isinstance(body, Choice) else None for body in rest}
    return found.pop() if len(found) == 1 else None


def _total(body: Choice) -> Earned | None:
    goal, result, step = body.condition, body.then, body.otherwise
    if isinstance(result, Continue):
        goal, result, step = operation("not", [goal]), step, result
    if not (_of_state(goal) and isinstance(step, Continue) and step.next_state):
        return None
    match result, step.arguments:
        case Elapsed(unit), ():
            return Earned(goal, ONE, unit == "steps")
        case Variable(0, _, True), (Operation("+", operands),) if operands.count(result) == 1:
            amount = operation("+", [ZERO, *(each for each in operands if each != result)])
            return Earned(goal, operation("if", [goal, ZERO, amount]), True) if _of_state(amount) else None
    return None
