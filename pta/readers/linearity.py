"""Clocks and parameters may meet only in linear constraints, and outside guards those only in conjunctions."""

from pta.errors import InputError, Place
from pta.model.evaluation import is_timed
from pta.model.expressions import COMPARISONS, Clock, Expression, Operation, Parameter, Select


def check_convex(condition: Expression, place: Place) -> None:
    if not isinstance(condition, Operation):
        if is_timed(condition):
            raise InputError("a constraint on clocks or parameters cannot stand in an array", place)
        return
    operator, operands, place = condition.operator, condition.operands, condition.place or place
    if operator in COMPARISONS and operator != "!=" and operands[0].type != "bool":
        for operand in operands:
            check_linear(operand, place)
    elif operator == "and" or (operator == "or" and sum(map(is_timed, operands)) < 2):
        for operand in operands:
            check_convex(operand, place)
    elif is_timed(condition):
        shown = {"or": "|", "!=": "<>"}.get(operator, operator)
        hint = "outside a guard, join such constraints with & only"
        raise InputError(f"'{shown}' cannot be applied to constraints on clocks or parameters", place, hint)


def check_guard(condition: Expression, place: Place) -> None:
    """Any Boolean combination of linear constraints."""
    for node in condition.walk() if condition.children else ():
        if isinstance(node, Operation) and node.operator in COMPARISONS and is_timed(node):
            if node.operands[0].type == "bool":
                check_convex(node, place)
            for operand in node.operands:
                check_linear(operand, node.place or place)
        elif isinstance(node, Select) and node.type == "bool":
            check_convex(node, place)


def check_linear(term: Expression, place: Place) -> None:
    if isinstance(term, Operation) and (part := nonlinear_part(term)):
        hint = "clocks and parameters can be added, subtracted, and multiplied or divided by numbers"
        raise InputError(f"this '{part.operator}' is not linear in clocks and parameters", part.place or place, hint)


def nonlinear_part(term: Expression) -> Operation | None:
    """The innermost operation that is not linear in clocks and parameters, once the variables have values."""
    found: list[Operation] = []

    def visit(node: Expression) -> bool:
        if not isinstance(node, Operation):
            return is_timed(node) if isinstance(node, Select) else isinstance(node, Clock | Parameter)
        timed = [visit(operand) for operand in node.operands]
        allowed = (
            node.operator in ("+", "-", "negate")
            or (node.operator == "*" and sum(timed) == 1)
            or (node.operator == "/" and not timed[1])
            or (node.operator == "if" and not timed[0])
        )
        if any(timed) and not allowed:
            found.append(node)
        return any(timed)

    visit(term)
    return found[0] if found else None
