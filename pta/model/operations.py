"""What each operator means, and the constructor that checks types and folds constants."""

import functools
import math
import operator as python
from collections.abc import Callable, Iterable
from fractions import Fraction

from pta.errors import InputError, Place
from pta.linear import Number
from pta.model.containers import CONTAINER_OPERATORS
from pta.model.expressions import (
    COMPARISONS,
    Call,
    Compound,
    Constant,
    Expression,
    Operation,
    Operator,
    Type,
    Value,
    constant,
)

MAX_POWER_BITS = 1 << 16
# The limit on the length of a stored number. A single operation on a far longer one could not be interrupted.
MOST_BITS = 1 << 17


def checked_bits(number: Number, place: Place | None) -> int:
    """The length of a number, which must be within the limit."""
    bits = max(number.numerator.bit_length(), number.denominator.bit_length())
    if bits > MOST_BITS:
        raise InputError(f"a number grows past the limit of {MOST_BITS} bits", place)
    return bits


def _power(base: Number, exponent: Number) -> Number:
    """Exact for a whole exponent, and the nearest double otherwise."""
    if exponent.denominator != 1:
        return Fraction(math.pow(base, exponent))
    if exponent < 0 and isinstance(base, int) and isinstance(exponent, int):
        raise ValueError("negative exponent in a power of integers")
    if (max(abs(base.numerator), base.denominator).bit_length() - 1) * abs(int(exponent)) > MAX_POWER_BITS:
        raise OverflowError(f"a power of more than {MAX_POWER_BITS} bits")
    result = Fraction(base) ** int(exponent)
    return int(result) if isinstance(base, int) and isinstance(exponent, int) else result


def _logarithm(number: Number, base: Number) -> Fraction:
    """Exact when the result is whole, so that floor(log(1000, 10)) is 3, and a double otherwise."""
    if number <= 0 or base <= 0 or base == 1:
        raise ValueError("logarithm outside its domain")
    result = math.log(number, base)
    whole = round(result)
    is_whole = abs(result - whole) < 1e-9 and _power(Fraction(base), whole) == number
    return Fraction(whole if is_whole else result)


def _divide(dividend: Number, divisor: Number) -> Fraction:
    if divisor == 0:
        raise ZeroDivisionError("division by zero")
    return Fraction(dividend, divisor)


def _quotient(dividend: int, divisor: int) -> int:
    return math.trunc(_divide(dividend, divisor))


def _modulo(dividend: int, divisor: int) -> int:
    if divisor == 0:
        raise ZeroDivisionError("modulo zero")
    return dividend % abs(divisor)


def _within(value: int, low: int, high: int) -> int:
    if not low <= value <= high:
        raise ValueError(f"the value {value} is out of the range {low}..{high}")
    return value


# Every operator but "and", "or" and "if", which do not evaluate all their operands.
EXACT: dict[Operator, Callable[..., Value]] = {
    "+": lambda *terms: sum(terms),
    "*": lambda *factors: math.prod(factors),
    "min": min,
    "max": max,
    "-": python.sub,
    "pow": _power,
    "log": _logarithm,
    "/": _divide,
    "quotient": _quotient,
    "remainder": lambda dividend, divisor: dividend - divisor * _quotient(dividend, divisor),
    "mod": _modulo,
    "bit_and": python.and_,
    "bit_or": python.or_,
    "bit_xor": python.xor,
    "shift_right": python.rshift,
    "within": _within,
    "negate": python.neg,
    "abs": abs,
    "floor": math.floor,
    "ceil": math.ceil,
    "round": lambda number: math.floor(number + Fraction(1, 2)),
    "not": python.not_,
    "=": python.eq,
    "!=": python.ne,
    "<": python.lt,
    "<=": python.le,
    ">=": python.ge,
    ">": python.gt,
}
EXACT.update(CONTAINER_OPERATORS.items())

_VARIADIC = frozenset({"+", "*", "min", "max", "and", "or"})
_ARITY = {"negate": 1, "abs": 1, "floor": 1, "ceil": 1, "round": 1, "not": 1, "if": 3, "within": 3}
TYPE_NAMES: dict[Type, str] = {"bool": "a Boolean", "int": "an integer", "real": "a real number"}


def type_name(kind: Type) -> str:
    def written(inner: Type) -> str:
        if not isinstance(inner, Compound):
            return "rational" if inner == "real" else inner
        return " ".join([*map(written, filter(None, [inner.item])), inner.shape]) + f"({inner.size})" * bool(inner.size)

    return f"a value of type '{written(kind)}'" if isinstance(kind, Compound) else TYPE_NAMES[kind]


def common_type(one: Type, other: Type) -> Type | None:
    """The narrowest type that holds the values of both, if there is one."""
    if not isinstance(one, Compound) or not isinstance(other, Compound):
        return one if one == other else "real" if {one, other} == {"int", "real"} else None
    if (one.shape, one.size) != (other.shape, other.size):
        return None
    if one.item is None or other.item is None:
        return other if one.item is None else one
    return (item := common_type(one.item, other.item)) and Compound(one.shape, item, one.size)


def operation(operator: Operator, operands: Iterable[Expression], place: Place | None = None) -> Expression:
    """Apply an operator: a `Constant` if the value is known, else an `Operation`, or the one operand that matters.

    "and" and "or" take any number of operands, even none. What fails on constants, such as 1/0, is left unfolded,
    because it may stand in a branch that is never evaluated.
    """
    given = tuple(operands)
    try:
        kind = _result_type(operator, *[operand.type for operand in given])
    except InputError as error:
        raise InputError(error.message, place) from None
    if operator in ("and", "or"):
        return _connective(operator, given, place)
    if operator in _VARIADIC and len(given) == 1:
        return given[0]
    if operator == "if":
        if isinstance(given[0], Constant):
            chosen = given[1 if given[0].value else 2]
            return as_real(chosen) if kind == "real" else chosen
        return Operation(operator, given, kind, place)
    values = []
    for operand in given:
        if type(operand) is not Constant:
            break
        values.append(operand.value)
    else:
        try:
            value = EXACT[operator](*values)
        except (ArithmeticError, ValueError):
            return Operation(operator, given, kind, place)
        checked_bits(value, place)
        return Constant(Fraction(value) if kind == "real" and type(value) is not Fraction else value, kind)
    if operator == "pow" and kind == "real" and not isinstance(given[0], Constant):
        # A real operand may hold a Python int at run time, and a negative power of that would be refused.
        exponent = given[1]
        if not (isinstance(exponent, Constant) and exponent.value >= 0):
            given = (_times_real_one(given[0]), exponent)
    elif operator == "pow" and kind == "real":
        given = (as_real(given[0]), given[1])
    return Operation(operator, given, kind, place)


def as_real(number: Expression) -> Expression:
    """The same number with the type "real"."""
    if isinstance(number, Constant):
        return constant(Fraction(number.value))
    return number if number.type == "real" else _times_real_one(number)


def _times_real_one(number: Expression) -> Expression:
    return Operation("*", (constant(Fraction(1)), number), "real")


def _connective(operator: Operator, operands: tuple[Expression, ...], place: Place | None) -> Expression:
    deciding = operator == "or"
    kept: list[Expression] = []
    for operand in operands:
        if not isinstance(operand, Constant):
            kept += operand.operands if isinstance(operand, Operation) and operand.operator == operator else [operand]
        elif operand.value == deciding:
            if not any(isinstance(node, Call) for earlier in kept for node in earlier.walk()):  # calls have effects
                return operand
            kept.append(operand)
            break
    if len(kept) < 2:
        return kept[0] if kept else constant(not deciding)
    return Operation(operator, tuple(kept), "bool", place)


@functools.lru_cache(maxsize=1 << 10)
def _result_type(operator: Operator, *types: Type) -> Type:
    def require(wanted: str, allowed: tuple[Type, ...], found: tuple[Type, ...]) -> None:
        for kind in found:
            if kind not in allowed:
                shown = {"negate": "-", "if": "? :"}.get(operator, operator)
                raise InputError(f"type error: '{shown}' needs {wanted}, but is given {type_name(kind)}")

    if operator in _VARIADIC:
        if not types and operator not in ("and", "or"):
            raise InputError(f"'{operator}' needs at least one operand")
    elif len(types) != (arity := _ARITY.get(operator, 2)):
        raise InputError(f"'{operator}' takes {arity} operand{'s' * (arity > 1)}, not {len(types)}")

    if operator in ("and", "or", "not"):
        require("Booleans", ("bool",), types)
        return "bool"
    if operator == "if":
        require("a Boolean condition", ("bool",), types[:1])
        types = types[1:]
    if operator in ("=", "!=") and isinstance(types[0], Compound) and common_type(*types):
        return "bool"
    if operator in ("if", "=", "!=") and "bool" in types:
        require("two Booleans or two numbers", ("bool",), types)
        return "bool"
    if operator in ("quotient", "remainder", "mod", "bit_and", "bit_or", "bit_xor", "shift_right", "within"):
        require("integers", ("int",), types)
    require("numbers", ("int", "real"), types)
    if operator in COMPARISONS:
        return "bool"
    if operator in ("floor", "ceil", "round"):
        return "int"
    return "real" if operator in ("/", "log") or "real" in types else "int"
