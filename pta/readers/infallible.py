"""The conditions and updates that no message will ever point at, so that one translation serves all their copies.

Anything else keeps its own place, since it may divide by zero, overflow, or turn out not to be linear or convex.
"""

from collections.abc import Sequence

from pta.model import Declaration
from pta.model.expressions import (
    Assign,
    Clock,
    Compound,
    Constant,
    Expression,
    Operation,
    Parameter,
    Statement,
    Variable,
)

_CONVEX = frozenset({"=", "<", "<=", ">=", ">"})
_LEAVES = frozenset({Constant, Clock, Parameter})


def is_plain_condition(condition: Expression) -> bool:
    """A conjunction of linear constraints with constant factors, and of tests of integers and Booleans."""
    if type(condition) is not Operation:
        return _is_discrete(condition)
    operator, operands = condition.operator, condition.operands
    if operator in _CONVEX and _is_linear(operands[0]) and _is_linear(operands[1]):
        return True
    if operator == "and":
        return all(map(is_plain_condition, operands))
    return (operator in _CONVEX or operator in ("!=", "not")) and all(map(_is_discrete, operands))


def _is_discrete(term: Expression) -> bool:
    return (type(term) is Variable or type(term) is Constant) and term.kind in ("int", "bool")


def _is_linear(term: Expression) -> bool:
    if type(term) is not Operation:
        return type(term) in _LEAVES
    operands = term.operands
    if term.operator in ("*", "/") and len(operands) == 2:
        left, right = operands
        if type(right) is Constant:
            return right.value != 0 and _is_linear(left)
        return term.operator == "*" and type(left) is Constant and _is_linear(right)
    return term.operator in ("+", "-", "negate") and all(map(_is_linear, operands))


def is_plain_update(statement: Statement, variables: Sequence[Declaration] = ()) -> bool:
    """It gives constants to clocks, or one to a global variable. If `variables` have ranges, it keeps to them."""
    if not isinstance(statement, Assign):
        return False
    if not all(isinstance(value, Constant) and not isinstance(value.kind, Compound) for value in statement.values):
        return False
    match statement.targets, statement.values:
        case (Variable(index, _, False),), (Constant(value),):
            ends = variables[index].range if variables else None
            return ends is None or ends[0] <= value <= ends[1]
    return all(isinstance(target, Clock) for target in statement.targets)
