"""Expressions and updates as a person would write them."""

from collections.abc import Iterable
from fractions import Fraction

from pta.model import Model
from pta.model.expressions import (
    COMPARISONS,
    Assign,
    Call,
    Clock,
    Compound,
    Constant,
    Draw,
    Evaluate,
    Expression,
    If,
    Operation,
    Parameter,
    Select,
    Statement,
    Value,
    Variable,
    While,
)

_IF, _OR, _AND, _COMPARISON, _SUM, _PRODUCT, _SIGN, _ATOM = range(8)
_MOST_BITS = 14_000  # Python refuses to write more than 4,300 digits
_INFIX = {
    "or": (" | ", _OR),
    "and": (" & ", _AND),
    "+": (" + ", _SUM),
    "-": (" - ", _SUM),
    "*": ("*", _PRODUCT),
    "/": ("/", _PRODUCT),
    **{relation: (f" {relation} ", _COMPARISON) for relation in COMPARISONS},
}


def value_text(value: Value) -> str:
    if isinstance(value, int | Fraction) and max(abs(value.numerator), value.denominator).bit_length() > _MOST_BITS:
        return "(a very long number)"
    return str(value).lower()


def expression_text(expression: Expression, model: Model, within: int = _IF) -> str:
    """Of an expression that stands in the model, not of a property."""
    text, level = _text(expression, model)
    return f"({text})" if level < within else text


def _text(node: Expression, model: Model) -> tuple[str, int]:
    match node:
        case Constant(value=value, kind=Compound()):
            return value_text(value), _ATOM
        case Constant(value=value):
            return value_text(value), _PRODUCT if value.denominator > 1 else _SIGN if value < 0 else _ATOM
        case Variable(index=index, local=local):
            return f"local{index}" if local else model.variables[index].name, _ATOM
        case Clock(index=index):
            return model.clocks[index], _ATOM
        case Parameter(index=index):
            return model.parameters[index], _ATOM
        case Select(options=options, index=position):
            names = [expression_text(option, model) for option in options]
            array = names[0].removesuffix("[0]")
            if names != [f"{array}[{number}]" for number in range(len(names))]:
                array = f"[{', '.join(names)}]"
            return f"{array}[{expression_text(position, model)}]", _ATOM
        case Call(function=function):
            return _applied(function.name, node, model), _ATOM
        case Draw(samples=samples, distribution=distribution):
            return f"empirical({len(samples)} values)" if samples else _applied(distribution, node, model), _ATOM
    assert isinstance(node, Operation)
    return _operation_text(node, model)


def _operation_text(node: Operation, model: Model) -> tuple[str, int]:
    first, *rest = node.operands
    if node.operator in ("not", "negate"):
        return ("!" if node.operator == "not" else "-") + expression_text(first, model, _ATOM), _SIGN
    if node.operator == "if":
        return "{} ? {} : {}".format(*(expression_text(operand, model, _OR) for operand in node.operands)), _IF
    if node.operator not in _INFIX:
        return _applied(node.operator, node, model), _ATOM
    sign, level = _INFIX[node.operator]
    text = expression_text(first, model, level + (level == _COMPARISON))
    for operand in rest:
        written = expression_text(operand, model, level + 1)
        text += f" - {written[1:]}" if node.operator == "+" and written[0] == "-" else sign + written
    return text, level


def _applied(name: str, node: Expression, model: Model) -> str:
    return f"{name}({', '.join(expression_text(argument, model) for argument in node.children)})"


def statement_texts(statements: Iterable[Statement], model: Model) -> list[str]:
    def text(expression: Expression) -> str:
        return expression_text(expression, model)

    def block(inner: Iterable[Statement]) -> str:
        return "; ".join(statement_texts(inner, model))

    lines = []
    for statement in statements:
        if isinstance(statement, Assign):
            lines.append(f"{', '.join(map(text, statement.targets))} := {', '.join(map(text, statement.values))}")
        elif isinstance(statement, If):
            otherwise = f" else {block(statement.otherwise)}" if statement.otherwise else ""
            lines.append(f"if {text(statement.condition)} then {block(statement.then)}{otherwise} end")
        elif isinstance(statement, While):
            lines.append(f"while {text(statement.condition)} do {block(statement.body)} done")
        else:
            lines.append(text(statement.call) if isinstance(statement, Evaluate) else f"return {text(statement.value)}")
    return lines
