"""Operations on values that are known only between two bounds, state by state."""

import functools
import itertools
import math
import operator
from fractions import Fraction
from typing import Any

import numpy as np
from gmpy2 import mpq

from pta.model.expressions import Operation, Operator
from pta.model.operations import EXACT
from smc.solving.graphs import Enclosure, Mask, Numbers

_Ends = tuple[Any, Any]  # fractions, or infinite doubles
_ANYTHING: _Ends = (-math.inf, math.inf)
_INEXACT = Fraction(1, 2**48)  # the error of a logarithm or a root, as a share of it


def as_fraction(number: Any) -> Any:
    if number in _ANYTHING:
        return float(number)
    return Fraction(*map(int, number.as_integer_ratio()))


def rounded(number: Any, side: int) -> float:
    """The nearest double below or above."""
    if abs(number) > 1e308:
        return math.copysign(math.inf if number * side > 0 or number in _ANYTHING else 1e308, 1 if number > 0 else -1)
    near = float(number)
    return math.nextafter(near, side * math.inf) if (Fraction(near) - as_fraction(number)) * side < 0 else near


def stored(ends: _Ends, exact: bool) -> _Ends:
    if exact:
        return ends[0] if ends[0] in _ANYTHING else mpq(ends[0]), ends[1] if ends[1] in _ANYTHING else mpq(ends[1])
    return rounded(ends[0], -1), rounded(ends[1], 1)


def compared(relation: str, left: Enclosure, right: Enclosure) -> Enclosure:
    if relation in ("=", "!="):
        above, below = compared(">=", left, right), compared("<=", left, right)
        equal = Enclosure(above.low & below.low, above.high & below.high)
        return equal if relation == "=" else equal.negated()
    lesser, greater = (left, right) if "<" in relation else (right, left)
    holds = operator.le if "=" in relation else operator.lt
    return Enclosure(holds(lesser.high, greater.low), holds(lesser.low, greater.high))


def applied(node: Operation, operands: list[Enclosure], wanted: Mask, exact: bool) -> Enclosure:
    """Outside `wanted`, and where it is undefined, a number may be anything."""
    first, last = operands[0], operands[-1]
    match node.operator:
        case "not":
            return first.negated()
        case "and" | "or":
            join = np.logical_and if node.operator == "and" else np.logical_or
            return Enclosure(*(join.reduce(sides) for sides in zip(*operands, strict=True)))
        case "if":
            then = operands[1]
            either = np.minimum(then.low, last.low), np.maximum(then.high, last.high)
            sides = zip(then, either, last, strict=True)
            return Enclosure(*(np.where(first.low, yes, np.where(first.high, both, no)) for yes, both, no in sides))
        case relation if node.type == "bool":
            return compared(relation, first, last)

    @functools.cache
    def result(*numbers: Any) -> _Ends:
        ends = [as_fraction(each) for each in numbers]
        if node.type == "int":
            ends = [each if each in _ANYTHING or each % 1 else int(each) for each in ends]
        pairs = list(zip(ends[::2], ends[1::2], strict=True))
        found = functools.reduce(functools.partial(_enclosed, node.operator), pairs)
        return stored(found if len(pairs) > 1 else _enclosed(node.operator, found), exact)

    low, high = (np.full(len(wanted), end, object if exact else float) for end in _ANYTHING)
    columns: list[Numbers] = [bound[wanted].tolist() for each in operands for bound in each]
    if wanted.any():
        low[wanted], high[wanted] = zip(*map(result, *columns), strict=True)
    return Enclosure(low, high)


def _enclosed(name: Operator, *operands: _Ends) -> _Ends:
    """Where an operator is monotone in each operand, its extremes are at the corners."""
    (least, most), (low, high) = operands[0], operands[-1]
    if name == "abs" and least < 0 < most:
        return 0, max(-least, most)
    is_monotone = {
        "/": not low <= 0 <= high,
        "pow": least > 0 or (least == 0 < low) or (most < 0 and low == high),
        "log": not low <= 1 <= high,
        **dict.fromkeys(("mod", "quotient", "remainder"), False),
    }
    if not (is_monotone.get(name, True) or (least == most and low == high)):
        return _ANYTHING
    try:
        corners = [(operator.truediv if name == "/" else EXACT[name])(*each) for each in itertools.product(*operands)]
    except (ArithmeticError, ValueError, AttributeError):  # The last is what an infinite operand causes.
        return _ANYTHING
    if any(each != each for each in corners):  # not a number
        return _ANYTHING
    error = _INEXACT if name == "log" or (name == "pow" and (low % 1 or high % 1)) else 0
    least, most = min(corners), max(corners)
    return (least - abs(least) * error, most + abs(most) * error) if error else (least, most)
