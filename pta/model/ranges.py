"""Bounds on an expression's value, from the declared ranges of the variables."""

import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

from pta.model import Declaration
from pta.model.expressions import (
    Call,
    Constant,
    Draw,
    Expression,
    If,
    Operation,
    Return,
    Select,
    Statement,
    Variable,
    While,
)

Range = tuple[float, float]
UNBOUNDED: Range = (-math.inf, math.inf)


def hull(ranges: Sequence[Range]) -> Range:
    return min(low for low, _ in ranges), max(high for _, high in ranges)


def width(bounds: Range) -> float:
    return bounds[1] - bounds[0]


def product(left: Range, right: Range) -> Range:
    corners = [first * second if first and second else 0 for first in left for second in right]
    return min(corners), max(corners)


class Ranges:
    """`ranges(expression)` is a pair that holds every value of the expression. Whole bounds are exact."""

    def __init__(self, variables: Sequence[Declaration], given: Mapping[Expression, Range] | None = None) -> None:
        """`given` has ranges for other leaves, such as parameters."""
        self._variables, self._given = variables, given or {}
        self._known: dict[int, tuple[Expression, Range]] = {}

    def __call__(self, expression: Expression) -> Range:
        if id(expression) not in self._known:
            low, high = self._compute(expression)
            # Python's integers would go on growing, and could then no longer be mixed with floats.
            bounds = (low if abs(low) < 1e100 else -math.inf, high if abs(high) < 1e100 else math.inf)
            self._known[id(expression)] = expression, bounds
        return self._known[id(expression)][1]

    def _compute(self, expression: Expression) -> Range:
        match expression:
            case Constant(value) if isinstance(value, int | float | Fraction) and -1e100 < value < 1e100:
                return (value, value) if isinstance(value, int) else (float(value), float(value))
            case _ if self._given and not expression.children and expression in self._given:
                return self._given[expression]
            case _ if expression.type == "bool":
                return 0, 1
            case Variable(index, _, False):
                return self._variables[index].range or UNBOUNDED
            case Select(options):
                return hull([self(option) for option in options])
            case Call(function) if results := list(_results(function.body)):
                return hull([self(result) for result in results])
            case Draw("uniform", arguments):
                return hull([self(argument) for argument in arguments])
            case Draw("empirical", _, samples):
                return min(samples), max(samples)
            case Operation(operator, operands):
                return _apply(operator, [self(operand) for operand in operands])
        return UNBOUNDED


def _results(statements: Sequence[Statement]) -> Iterator[Expression]:
    for statement in statements:
        if isinstance(statement, Return):
            yield statement.value
        elif isinstance(statement, If | While):
            yield from _results(statement.then + statement.otherwise if isinstance(statement, If) else statement.body)


def _apply(operator: str, ranges: list[Range]) -> Range:
    lows, highs = zip(*ranges, strict=True)
    low, high = ranges[0]
    match operator:
        case "+":
            return sum(lows), sum(highs)
        case "-":
            return low - highs[1], high - lows[1]
        case "*":
            return ranges[0] if len(ranges) == 1 else product(ranges[0], _apply("*", ranges[1:]))
        case "/" if lows[1] > 0 or highs[1] < 0:
            return product(ranges[0], (1 / highs[1], 1 / lows[1]))
        case "min":
            return min(lows), min(highs)
        case "max":
            return max(lows), max(highs)
        case "negate":
            return -high, -low
        case "abs":
            return max(low, -high, 0), max(-low, high)
        case "if":
            return hull(ranges[1:])
        case "within":
            return max(low, lows[1]), min(high, highs[2])
        case "mod":
            return 0, max(-lows[1], highs[1], 1) - 1
        case "quotient" | "remainder":
            return -max(-low, high), max(-low, high)
        case "floor" | "ceil" | "round" if math.isfinite(high - low):
            return math.floor(low), math.ceil(high)
    return UNBOUNDED
