"""C's operators and conversions, in the model's exact arithmetic."""

import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from pta.errors import InputError, Place
from pta.model.expressions import Clock, Constant, Draw, Expression, Operation, Operator, Parameter, Variable, constant
from pta.model.operations import as_real, operation
from pta.readers.uppaal.data import BOOLEAN, CLOCK, DOUBLE, INTEGER, Basic, Datum, single, type_words, within
from pta.readers.uppaal.names import Inventory

ZERO, ONE = constant(0), constant(1)
_COMPARISONS: Mapping[str, Operator] = {"==": "=", "!=": "!=", "<": "<", "<=": "<=", ">=": ">=", ">": ">"}
_ANY_NUMBERS: Mapping[str, Operator] = {"+": "+", "-": "-", "*": "*", "/": "/", "**": "pow", "<?": "min", ">?": "max"}
_INTEGERS: Mapping[str, Operator] = {
    "/": "quotient", "%": "remainder", "&": "bit_and", "|": "bit_or", "^": "bit_xor", ">>": "shift_right", "<<": "*"
}  # fmt: skip


class Operators(NamedTuple):
    """The operators at one place in the text."""

    place: Place
    inventory: Inventory

    def apply(self, operator: Operator, *operands: Expression) -> Expression:
        return operation(operator, operands, self.place)

    def require_fixed(self, cell: Expression, use: str) -> Expression:
        """`use` completes the sentence "here it ..."."""
        for node in cell.walk() if self.inventory.parameters else ():
            if isinstance(node, Parameter):
                message = f"'{self.inventory.parameters[node.index]}' cannot be a parameter: here it {use}"
                hint = "a parameter may bound or set clocks, in sums and multiples. Give this use a constant of its own"
                raise InputError(message, self.place, hint)
        return cell

    def number(self, datum: Datum) -> Expression:
        if datum.kind not in ("int", "bool", "double", "clock"):
            raise InputError(f"type error: a number is needed here, not '{type_words(datum.type)}'", self.place)
        (cell,) = datum.cells
        if ends := self.inventory.unset_range(cell):
            part = f"{self.place.part}, which reads a variable that has no first value".lstrip(", ")
            return within(cell, *ends, self.place._replace(part=part))
        return self.apply("if", cell, ONE, ZERO) if datum.kind == "bool" else cell

    def integer(self, datum: Datum, use: str) -> Expression:
        number = self.require_fixed(self.number(datum), use)
        if number.type != "int":
            found = "a fraction" if datum.kind == "int" else f"a {datum.kind}"
            hint = "fint(...) makes an integer of a double" if datum.kind == "double" else None
            raise InputError(f"type error: this is {found}, but it {use}", self.place, hint)
        return number

    def truth(self, datum: Datum) -> Expression:
        if datum.kind == "bool":
            return datum.cells[0]
        match number := self.integer(datum, "stands for a condition"):
            case Operation("if", (condition, then, otherwise)) if (then, otherwise) == (ONE, ZERO):
                return condition
        return self.apply("!=", number, ZERO)

    def converted(self, datum: Datum, kind: Basic, use: str) -> Expression:
        """As it is stored in a variable, whose range is not checked yet."""
        if kind.kind == "bool":
            return self.require_fixed(self.truth(datum), use)
        if kind.kind == "int":
            return self.integer(datum, use)
        if kind.kind == "double":
            return as_real(self.require_fixed(self.number(datum), use))
        number = self.number(datum)
        never_negative = isinstance(datum.type, Basic) and (datum.type.range or (-1,))[0] >= 0
        return number if number.type == "real" or never_negative else within(number, 0, 2**62, self.place)

    def binary(self, sign: str, left: Datum, right: Datum) -> Datum:
        if sign in _COMPARISONS:
            return single(BOOLEAN, self._compared(_COMPARISONS[sign], left, right))
        kinds = {left.kind, right.kind}
        kind = CLOCK if "clock" in kinds else DOUBLE if "double" in kinds else INTEGER
        if sign in _ANY_NUMBERS and (sign != "/" or kind != INTEGER):
            operands = [self.number(left), self.number(right)]
            if sign in ("<?", ">?", "**"):
                operands = [self.require_fixed(each, f"is an operand of '{sign}'") for each in operands]
            if sign == "+" and isinstance(operands[0], Operation) and operands[0].operator == "+":
                operands[:1] = operands[0].operands  # so that a long sum is not a deep one
            return single(kind, self.apply(_ANY_NUMBERS[sign], *operands))
        use = "is in a division of integers, which drops the remainder" if sign == "/" else f"is an operand of '{sign}'"
        first, second = self.integer(left, use), self.integer(right, use)
        if sign in ("<<", ">>"):
            second = within(second, 0, 62, self.place)
            second = self.apply("pow", constant(2), second) if sign == "<<" else second
        return single(INTEGER, self.apply(_INTEGERS[sign], first, second))

    def _compared(self, relation: Operator, left: Datum, right: Datum) -> Expression:
        if left.kind == right.kind == "bool" and relation in ("=", "!="):
            first, second = left.cells[0], right.cells[0]
            if not any(isinstance(node, Clock | Parameter) for cell in (first, second) for node in cell.walk()):
                return self.apply(relation, first, second)
            cases = (second, self.apply("not", second))
            return self.apply("if", first, *(cases if relation == "=" else cases[::-1]))
        result = self.apply(relation, self.number(left), self.number(right))
        if self.inventory.parameters:
            kinds = set(map(type, result.walk()))
            if Variable in kinds and Clock not in kinds:
                self.require_fixed(result, "is compared with a discrete variable")
        return result

    def unary(self, sign: str, operand: Datum) -> Datum:
        if sign in ("!", "not"):
            return single(BOOLEAN, self.apply("not", self.truth(operand)))
        if sign == "~":
            return self.binary("^", operand, single(INTEGER, constant(-1)))
        number = self.number(operand)
        kind = {"clock": CLOCK, "double": DOUBLE}.get(operand.kind or "", INTEGER)
        return single(kind, number if sign == "+" else self.apply("negate", number))

    def built_in(self, name: str, arguments: Sequence[Datum]) -> Datum:
        count, build = MATHEMATICS[name]
        if len(arguments) != count:
            raise InputError(f"'{name}' takes {count} argument{'s' * (count > 1)}, not {len(arguments)}", self.place)
        if name == "abs" and arguments[0].kind in ("int", "bool"):
            return single(INTEGER, self.apply("abs", self.integer(arguments[0], "is given to 'abs'")))
        result = build(self, *(as_real(self.number(argument)) for argument in arguments))
        if name == "signbit":
            return single(BOOLEAN, result)
        return single(INTEGER, result) if name == "fint" else single(DOUBLE, as_real(result))

    def truncated(self, number: Expression) -> Expression:
        return self.apply("if", self.apply("<", number, ZERO), self.apply("ceil", number), self.apply("floor", number))

    def rounded(self, number: Expression) -> Expression:
        """Halves go away from zero."""
        size = self.apply("round", self.apply("abs", number))
        return self.apply("if", self.apply("<", number, ZERO), self.apply("negate", size), size)


def _real(number: float | Fraction) -> Constant:
    return constant(Fraction(number))


_E, _HALF = _real(math.e), _real(0.5)
# For each function, the number of its arguments and its meaning.
MATHEMATICS: Mapping[str, tuple[int, Callable[..., Expression]]] = {
    "abs": (1, lambda at, x: at.apply("abs", x)),
    "fabs": (1, lambda at, x: at.apply("abs", x)),
    "fmin": (2, lambda at, x, y: at.apply("min", x, y)),
    "fmax": (2, lambda at, x, y: at.apply("max", x, y)),
    "fmod": (2, lambda at, x, y: at.apply("-", x, at.apply("*", y, at.truncated(at.apply("/", x, y))))),
    "fma": (3, lambda at, x, y, z: at.apply("+", at.apply("*", x, y), z)),
    "ceil": (1, lambda at, x: at.apply("ceil", x)),
    "floor": (1, lambda at, x: at.apply("floor", x)),
    "trunc": (1, Operators.truncated),
    "fint": (1, Operators.truncated),
    "round": (1, Operators.rounded),
    "signbit": (1, lambda at, x: at.apply("<", x, ZERO)),
    "pow": (2, lambda at, x, y: at.apply("pow", x, y)),
    "sqrt": (1, lambda at, x: at.apply("pow", x, _HALF)),
    "hypot": (2, lambda at, x, y: at.apply("pow", at.apply("+", at.apply("*", x, x), at.apply("*", y, y)), _HALF)),
    "exp": (1, lambda at, x: at.apply("pow", _E, x)),
    "exp2": (1, lambda at, x: at.apply("pow", _real(2), x)),
    "ln": (1, lambda at, x: at.apply("log", x, _E)),
    "log": (1, lambda at, x: at.apply("log", x, _real(10))),
    "log10": (1, lambda at, x: at.apply("log", x, _real(10))),
    "log2": (1, lambda at, x: at.apply("log", x, _real(2))),
    "random": (1, lambda at, x: Draw("uniform", (_real(0), x), place=at.place)),
    "normal": (2, lambda at, x, y: Draw("normal", (x, y), place=at.place)),
    "random_normal": (2, lambda at, x, y: Draw("normal", (x, y), place=at.place)),
}
UNSUPPORTED_FUNCTIONS = frozenset(
    {"sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "erf",
     "erfc", "tgamma", "lgamma", "cbrt", "expm1", "log1p", "ldexp", "ilogb", "logb", "nextafter", "copysign", "assert",
     "random_poisson", "random_arcsine", "random_beta", "random_gamma", "random_tri", "random_weibull"}
)  # fmt: skip
