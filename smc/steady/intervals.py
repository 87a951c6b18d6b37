"""Interval arithmetic on expressions, either computed at once on numbers or recorded as a program to run later.

It has two properties that perfect sampling needs: the interval of a box holds the value of each of its states, and the
interval of a single state is a single value. Numbers that are known at once are exact. The program runs on doubles,
whose rounding is monotone and so keeps both properties.
"""

import functools
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from pta.model.expressions import COMPARISONS, Constant, Expression, Operation, Operator, Variable, constant
from pta.model.operations import EXACT, operation

End = Any  # a `Value` that is known now, or a `Variable` that will hold one

_LARGEST_INTEGER = 2**53


class NoEnvelope(Exception):
    """Envelopes cannot be derived for this model. The text says why."""


class Span(NamedTuple):
    """The bounds of a value: `least <= low <= value <= high <= most`. For a condition, false is less than true.

    `least` and `most` are known numbers that hold for every envelope. `low` and `high` are the bounds for the current
    envelope, which the program may compute only when it runs.
    """

    least: End
    most: End
    low: End
    high: End


def between(least: End, most: End) -> Span:
    return Span(least, most, least, most)


def as_expression(end: End) -> Expression:
    return end if isinstance(end, Expression) else constant(end)


class Program:
    """A straight-line program. The first `inputs` variables are given, and each step defines the next variable."""

    def __init__(self, inputs: int = 0) -> None:
        self.inputs = inputs
        self.steps: list[Expression] = []
        self._known: dict[tuple[Any, ...], Variable] = {}

    def do(self, operator: Operator, *ends: End) -> End:
        if operator == "if" and not (isinstance(ends[0], Variable) and ends[1] != ends[2]):
            return ends[1] if ends[0] else ends[2]
        if operator in ("and", "or"):
            deciding = operator == "or"
            if deciding in ends:
                return deciding
            ends = tuple(dict.fromkeys(end for end in ends if isinstance(end, Variable)))
            if len(ends) < 2:
                return ends[0] if ends else not deciding
        elif operator in ("min", "max") and len(ends := tuple(dict.fromkeys(ends))) == 1:
            return ends[0]
        elif not any(isinstance(end, Variable) for end in ends):
            return EXACT[operator](*ends)
        key = (operator, *ends, *map(type, ends))
        if key not in self._known:
            value = operation(operator, map(as_expression, ends))
            self._known[key] = Variable(self.inputs + len(self.steps), value.type)
            self.steps.append(value)
        return self._known[key]

    def span(self, node: Expression, variables: Mapping[int, Span]) -> Span:
        """The values of `node` while each variable stays in its span."""
        if isinstance(node, Constant):
            return between(node.value, node.value)
        if isinstance(node, Variable):
            return variables[node.index]
        if not isinstance(node, Operation) or node.operator in ("quotient", "remainder"):
            raise NoEnvelope("the model uses arrays or functions")
        operands: list[Span] = []
        for operand in _balanced(*node.operands) if node.operator in COMPARISONS else node.operands:
            operands.append(span := self.span(operand, variables))
            if span.least == span.most:  # an operand that is never evaluated may be undefined, so skip it
                if node.operator == "if" and len(operands) == 1:
                    return self.span(node.operands[1 if span.least else 2], variables)
                if node.operator in ("and", "or") and span.least == (node.operator == "or"):
                    return span
        if node.kind == "real" and node.operator == "pow":
            operands[0] = self._apply(node, "*", [operands[0], between(Fraction(1), Fraction(1))])
        if node.operator in ("+", "*"):
            return functools.reduce(lambda left, right: self._apply(node, node.operator, [left, right]), operands)
        return self._apply(node, node.operator, operands)

    def _apply(self, node: Operation, operator: Operator, operands: list[Span]) -> Span:
        try:
            least, most = self._ends(operator, [between(span.least, span.most) for span in operands])
            if not max(-least, most) < (_LARGEST_INTEGER if node.kind == "int" else 1e300):
                raise OverflowError
        except (ArithmeticError, ValueError):
            where = f" at {node.place}" if node.place else ""
            raise NoEnvelope(f"the '{operator}'{where} is undefined or too large for some values in range") from None
        if least == most or all(span[:2] == span[2:] for span in operands):
            return between(least, most)
        return Span(least, most, *self._ends(operator, operands))

    def _ends(self, operator: Operator, spans: Sequence[Span]) -> tuple[End, End]:
        do, first, last = self.do, spans[0], spans[-1]
        match operator:
            case "+" | "min" | "max" | "and" | "or" | "floor" | "ceil" | "round":
                return do(operator, *(span.low for span in spans)), do(operator, *(span.high for span in spans))
            case "negate" | "not":
                return do(operator, first.high), do(operator, first.low)
            case "-" | ">" | ">=":
                return do(operator, first.low, last.high), do(operator, first.high, last.low)
            case "<" | "<=":
                return do(operator, first.high, last.low), do(operator, first.low, last.high)
            case "=" | "!=":
                certain, possible = self._equal(first, last)
                return (certain, possible) if operator == "=" else (do("not", possible), do("not", certain))
            case "abs":
                below, above = do("negate", first.high), do("negate", first.low)
                return do("max", first.low, below, 0), do("max", first.high, above)
            case "if":
                return self._either(*spans)
            case "mod":
                return self._modulo(first, last)
            case "*" if first.least >= 0 and last.least >= 0:
                return do("*", first.low, last.low), do("*", first.high, last.high)
        return self._corners(operator, first, last)

    def _equal(self, first: Span, last: Span) -> tuple[End, End]:
        do = self.do
        if isinstance(first.least, bool):
            certain = do("or", do("and", first.low, last.low), do("not", do("or", first.high, last.high)))
            return certain, do("or", do("and", first.high, last.high), do("not", do("or", first.low, last.low)))
        certain = do("and", do("<=", first.high, last.low), do("<=", last.high, first.low))
        return certain, do("and", do("<=", first.low, last.high), do("<=", last.low, first.high))

    def _either(self, condition: Span, then: Span, otherwise: Span) -> tuple[End, End]:
        def end(join: Operator, first: End, second: End) -> End:
            return self.do(
                "if", condition.low, first, self.do("if", condition.high, self.do(join, first, second), second)
            )

        meet, join = ("and", "or") if isinstance(then.least, bool) else ("min", "max")
        return end(meet, then.low, otherwise.low), end(join, then.high, otherwise.high)  # type: ignore[arg-type]

    def _modulo(self, number: Span, modulus: Span) -> tuple[End, End]:
        if modulus.least <= 0:
            raise ValueError
        do, modulus = self.do, self._clamped(modulus)
        low, high = do("mod", number.low, modulus.low), do("mod", number.high, modulus.low)
        same_lap = do("=", do("-", number.high, number.low), do("-", high, low))
        exact = do("and", do("=", modulus.low, modulus.high), same_lap)
        return do("if", exact, low, 0), do("if", exact, high, do("-", modulus.high, 1))

    def _corners(self, operator: Operator, first: Span, last: Span) -> tuple[End, End]:
        """The bounds for an operator that is monotone in each operand, which takes its extremes at the corners."""
        if operator != "*":
            defined = {
                "/": last.least > 0 or last.most < 0,
                "pow": first.least > 0 or (first.least == 0 and last.least >= 0),
                "log": first.least > 0 and (last.least > 1 or (last.least > 0 and last.most < 1)),
            }
            if not defined[operator]:
                raise ValueError
            first, last = self._clamped(first), self._clamped(last)
        corners = [self.do(operator, left, right) for left in first[2:] for right in last[2:]]
        return self.do("min", *corners), self.do("max", *corners)

    def _clamped(self, span: Span) -> Span:
        """A span with `low` and `high` forced between `least` and `most`.

        In a case that the envelope does not meet, they may lie anywhere. The results are then unused, but computing
        them must not fail, for example by a division by zero.
        """
        low, high = (self.do("min", self.do("max", end, span.least), span.most) for end in span[2:])
        return span._replace(low=low, high=high)


def _balanced(left: Expression, right: Expression) -> tuple[Expression, Expression]:
    """Move what one side of a comparison subtracts to the other side.

    Compiled comparisons forgive rounding in proportion to the terms they see, and `x*0.1 - 0.3 = 0` must hold at 3.
    """
    sides: tuple[list[Expression], list[Expression]] = ([], [])
    pending = [(right, 1), (left, 0)]
    while pending:
        term, side = pending.pop()
        if isinstance(term, Operation) and term.kind == "real" and term.operator in ("+", "-"):
            *kept, last = term.operands
            pending += [(last, side if term.operator == "+" else 1 - side), *((part, side) for part in kept)]
        else:
            sides[side].append(term)
    first, second = (terms[0] if len(terms) == 1 else operation("+", terms) for terms in sides)
    return first, second
