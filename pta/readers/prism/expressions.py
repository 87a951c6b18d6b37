"""PRISM's expressions, for models and properties alike: precedence, functions and limits on size."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from pta.errors import InputError, Place, unknown_name
from pta.model.expressions import FALSE, TRUE, Constant, Expression, Operation, Operator, Type, Value, constant
from pta.model.operations import EXACT, as_real, operation, type_name
from pta.readers.parsing import MAX_NESTING, Source
from pta.readers.trees import Token

MAX_EXPRESSION_SIZE = 1_000_000  # operators and operands, once formulas are expanded

Syntax = Any  # a token or a tree, whose shape the grammar fixes

_LEVELS = ("?", "=>", "<=>", "|", "&", "!", "= !=", "< <= >= >", "+ -", "* /", "^")  # from loose to tight
_PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs.split()}
_OPERATORS: dict[str, Operator] = {
    "|": "or", "&": "and", "*": "*", "/": "/", "^": "pow",
    "=": "=", "!=": "!=", "<": "<", "<=": "<=", ">=": ">=", ">": ">",
}  # fmt: skip
_FUNCTIONS: dict[str, Operator] = {
    "min": "min", "max": "max", "floor": "floor", "ceil": "ceil", "round": "round",
    "pow": "pow", "mod": "mod", "log": "log", "abs": "abs",
}  # fmt: skip


class ExpressionReader:
    """Turns syntax into expressions. A subclass says what names mean."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.measures: dict[int, tuple[int, int, Expression]] = {}  # by id: depth, size, and the owner of that id

    def name(self, token: Token) -> Expression:
        raise NotImplementedError

    def read(self, node: Syntax) -> Expression:
        if isinstance(node, Token):
            if node.type == "NUMBER":
                return constant(self.source.number(node))
            return TRUE if node.type == "TRUE" else FALSE if node.type == "FALSE" else self.name(node)
        if node.data == "group":
            return self.read(node.children[1])
        if node.data == "call":
            return self._call(node.children[0], node.children[2:-1:2])
        return self._climb(node.children[::-1], 0)

    def typed(self, node: Syntax, kind: Type, what: str) -> Expression:
        """Read an expression that must have a type. An integer will do for a real number."""
        expression = self.read(node)
        if expression.type != kind and (expression.type, kind) != ("int", "real"):
            wanted = "a number" if kind == "real" else type_name(kind)
            hint = "round it with floor, ceil or round" if (expression.type, kind) == ("real", "int") else None
            self.explain_type_error([expression], self.source.place(node))
            raise self.source.error(
                f"type error: {what} must be {wanted}, not {type_name(expression.type)}", node, hint
            )
        return expression

    def value(self, node: Syntax, kind: Type, what: str) -> Value:
        """Read an expression whose value must be known before the model runs."""
        return self.known(self.typed(node, kind, what), node, what).value

    def known(self, expression: Expression, node: Syntax, what: str) -> Constant:
        if isinstance(expression, Constant):
            return expression
        self.explain_type_error([expression], self.source.place(node))
        for part in expression.walk():
            if isinstance(part, Operation) and all(isinstance(operand, Constant) for operand in part.operands):
                try:
                    EXACT[part.operator](*(operand.value for operand in part.operands if isinstance(operand, Constant)))
                except (ArithmeticError, ValueError) as error:
                    raise InputError(f"{what} cannot be computed: {error}", part.place) from None
        raise self.source.error(f"{what} must be a constant", node)

    def explain_type_error(self, operands: Sequence[Expression], place: Place) -> None:
        """A subclass may raise an error that is nearer to the cause."""

    def apply(self, operator: Operator, operands: Sequence[Expression], token: Token) -> Expression:
        place = self.source.place(token)
        try:
            result = operation(operator, operands, place)
        except InputError:
            if all(operand.type != "bool" for operand in operands):
                self.explain_type_error(operands, place)
            raise
        if isinstance(result, Operation):
            parts = [self.measures.get(id(operand), (0, 1, operand)) for operand in result.operands]
            depth, size = 1 + max(part[0] for part in parts), 1 + sum(part[1] for part in parts)
            if depth > MAX_NESTING:
                raise InputError(f"this expression is nested more than {MAX_NESTING} levels deep", place)
            if size > MAX_EXPRESSION_SIZE:
                raise InputError(f"this expression expands to more than {MAX_EXPRESSION_SIZE} parts", place)
            self.measures[id(result)] = depth, size, result
        elif isinstance(result, Constant) and _bits(result.value) > _MAX_BITS:
            raise InputError(f"this number has more than {_MAX_BITS} bits", place)
        return result

    def _call(self, name: Token, arguments: list[Syntax]) -> Expression:
        if name == "func" and isinstance(arguments[0], Token):  # the old spelling, func(min, a, b)
            name, *arguments = arguments
        if name not in _FUNCTIONS:
            raise unknown_name("function", name, _FUNCTIONS, self.source.place(name))
        return self.apply(_FUNCTIONS[name], [self.read(argument) for argument in arguments], name)

    def _climb(self, pending: list[Syntax], loosest: int) -> Expression:
        """Take from the end of `pending` one expression whose operators are at the level `loosest` or tighter."""
        first = pending.pop()
        if not isinstance(first, Token) or first.type not in ("BANG", "MINUS"):
            left = self.read(first)
        elif first == "!":
            left = self.apply("not", [self._climb(pending, max(loosest, _PRECEDENCE["!"]))], first)
        else:
            left = self.apply("negate", [self._climb(pending, len(_LEVELS))], first)
        while pending and (level := _PRECEDENCE.get(pending[-1], -1)) >= loosest:
            left = self._extend(left, pending, level)
        return left

    def _extend(self, left: Expression, pending: list[Syntax], level: int) -> Expression:
        sign = pending.pop()
        if sign == "?":
            then = self._climb(pending, level + 1)
            pending.pop()
            return self.apply("if", [left, then, self._climb(pending, level)], sign)
        right = self._climb(pending, level if sign in ("=>", "^") else level + 1)
        if sign in ("=>", "<=>"):
            if (left.type, right.type) != ("bool", "bool"):
                raise self.source.error(f"type error: '{sign}' needs Booleans, but is given a number", sign)
            if sign == "=>":
                return self.apply("or", [self.apply("not", [left], sign), right], sign)
            return self.apply("=", [left, right], sign)
        if sign in ("+", "-"):  # a long sum stays shallow
            terms: dict[str, list[Expression]] = {"+": [left], "-": []}
            terms[sign].append(right)
            while pending and pending[-1] in terms:
                side = terms[pending.pop()]
                side.append(self._climb(pending, level + 1))
            sides = [self.apply("+", side, sign) if len(side) > 1 else side[0] for side in terms.values() if side]
            return self.apply("-", sides, sign) if len(sides) > 1 else sides[0]
        operands = [left, right]
        while sign in ("&", "|", "*") and pending and pending[-1] == sign:
            pending.pop()
            operands.append(self._climb(pending, level + 1))
        return self.apply(_OPERATORS[sign], operands, sign)


_MAX_BITS = 1 << 17


def _bits(value: Value) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def constant_type(keyword: Syntax) -> Type:
    """The type that a constant is declared with. It is "int" if none is written."""
    return "bool" if keyword == "bool" else "real" if keyword in ("double", "rate", "prob") else "int"


def convert_constant(name: str, value: Value, kind: Type, place: Place | None) -> Expression:
    """A value for a constant declared with the type `kind`."""
    if isinstance(value, bool) != (kind == "bool") or (kind == "int" and value.denominator != 1):
        shown = str(value).lower()
        raise InputError(f"type error: the constant '{name}' is {type_name(kind)} and cannot be {shown}", place)
    return (
        as_real(constant(value)) if kind == "real" else constant(int(value) if isinstance(value, Fraction) else value)
    )
