"""Linear constraints with exact coefficients, and how people write them."""

import math
import re
from collections.abc import Iterable, Sequence
from fractions import Fraction
from operator import mul
from typing import Literal, NamedTuple

Number = int | Fraction
Relation = Literal[">=", ">", "="]
Point = tuple[Number, ...]

_ONLY_INTEGERS = frozenset({int})
_TERM = re.compile(r"([+-]?)(?:(\d+(?:/[1-9]\d*)?)(?:\*([^\s+*-]+))?|([^\s+*-]+))")


class Constraint(NamedTuple):
    """`coefficients · point + constant`, compared with zero."""

    coefficients: tuple[int, ...]
    constant: int
    relation: Relation

    def value(self, point: Sequence[Number]) -> Number:
        total: Number = sum(map(mul, self.coefficients, point), self.constant)
        return total

    def holds(self, point: Sequence[Number]) -> bool:
        value = self.value(point)
        return value == 0 if self.relation == "=" else value > 0 if self.relation == ">" else value >= 0

    def mirrored(self, relation: Relation) -> "Constraint":
        return Constraint(tuple([-c for c in self.coefficients]), -self.constant, relation)

    def negated(self) -> "Constraint":
        """The complement of an inequality."""
        assert self.relation != "="
        return self.mirrored(">" if self.relation == ">=" else ">=")

    def inequalities(self) -> "Piece":
        if self.relation != "=":
            return (self,)
        return Constraint(self.coefficients, self.constant, ">="), self.mirrored(">=")

    def reduced(self) -> "Constraint":
        """With no common factor, so that equal half-spaces compare equal."""
        factor = math.gcd(*self.coefficients, self.constant)
        if factor <= 1:
            return self
        return Constraint(tuple([c // factor for c in self.coefficients]), self.constant // factor, self.relation)

    def text(self, names: Sequence[str]) -> str:
        """With no minus sign, and never a bare number on the left: `2*delay + 85 < rc_slow_min`."""

        def side(sign: int) -> tuple[list[str], list[str]]:
            terms = [
                name if c * sign == 1 else f"{c * sign}*{name}"
                for c, name in zip(self.coefficients, names, strict=True)
                if c * sign > 0
            ]
            return terms, [str(self.constant * sign)] if self.constant * sign > 0 else []

        small, large = side(-1), side(1)
        left, right = (" + ".join(terms + number) or "0" for terms, number in (small, large))
        if not small[0] or (self.relation == "=" and next(c for c in self.coefficients if c) > 0):
            return f"{right} {self.relation} {left}"
        return f"{left} {self.relation.replace('>', '<')} {right}"


Piece = tuple[Constraint, ...]  # all hold; () is everything
Region = tuple[Piece, ...]  # one holds; () is nothing


def constraint(coefficients: Iterable[Number], constant: Number, relation: Relation) -> Constraint:
    """A constraint from rational numbers."""
    numbers = [*coefficients, constant]
    if _ONLY_INTEGERS.issuperset(map(type, numbers)):
        return Constraint(tuple(numbers[:-1]), numbers[-1], relation)  # type: ignore[arg-type]
    scale = math.lcm(*[number.denominator for number in numbers])
    *whole, last = [number.numerator * (scale // number.denominator) for number in numbers]
    return Constraint(tuple(whole), last, relation)


def axis_bound(dimension: int, axis: int, relation: Literal["<=", ">=", "="], value: Number) -> Constraint:
    sign = -1 if relation == "<=" else 1
    return constraint((sign * (i == axis) for i in range(dimension)), -sign * value, "=" if relation == "=" else ">=")


def box_piece(ranges: Sequence[tuple[Number, Number]]) -> Piece:
    return tuple(
        bound
        for axis, (low, high) in enumerate(ranges)
        for bound in (axis_bound(len(ranges), axis, ">=", low), axis_bound(len(ranges), axis, "<=", high))
    )


def point_piece(point: Sequence[Number]) -> Piece:
    """The piece that holds this point alone."""
    return tuple(axis_bound(len(point), axis, "=", value) for axis, value in enumerate(point))


def closure(piece: Iterable[Constraint]) -> Piece:
    """The piece with every strict face closed."""
    return tuple([face._replace(relation=">=") if face.relation == ">" else face for face in piece])


def interior(piece: Iterable[Constraint]) -> Piece:
    """The piece with every inequality made strict. Its equations stay."""
    return tuple([face._replace(relation=">") if face.relation == ">=" else face for face in piece])


def in_piece(piece: Iterable[Constraint], point: Sequence[Number]) -> bool:
    if Fraction in map(type, point):  # whole numbers are twenty times as fast
        scale = math.lcm(*[value.denominator for value in point])
        point = [value.numerator * scale // value.denominator for value in point]
        piece = (Constraint(part.coefficients, part.constant * scale, part.relation) for part in piece)
    return all(part.holds(point) for part in piece)


def in_region(region: Iterable[Piece], point: Sequence[Number]) -> bool:
    return any(in_piece(piece, point) for piece in region)


def number_text(number: Number) -> str:
    """Exactly: as a decimal if it has a short one, and as a fraction otherwise."""
    whole, digits = divmod(abs(Fraction(number)) * 10**9, 10**9)
    if not digits or digits.denominator > 1:
        return str(number)
    return f"{'-' * (number < 0)}{whole}.{int(digits):09}".rstrip("0")


def outward(low: Fraction, high: Fraction) -> tuple[float, float]:
    """The nearest floating-point numbers that enclose bounds on a probability."""
    below, above = float(low), float(high)
    return math.nextafter(below, 0) if below > low else below, math.nextafter(above, 1) if above < high else above


def piece_texts(piece: Piece, names: Sequence[str]) -> list[str]:
    return [part.text(names) for part in piece]


def region_texts(region: Region, names: Sequence[str]) -> list[list[str]]:
    return [piece_texts(piece, names) for piece in region]


def piece_words(piece: Piece, names: Sequence[str]) -> str:
    return " & ".join(piece_texts(piece, names)) or "true"


def parse_constraint(text: str, names: Sequence[str]) -> Constraint:
    """Read what `Constraint.text` writes. Raises ValueError on anything else."""
    left, relation, right = re.split(r"(<=|>=|<|>|=)", text.replace(" ", ""))
    numbers: list[Number] = [0] * (len(names) + 1)
    for side, side_sign in ((left, 1), (right, -1)) if "<" not in relation else ((left, -1), (right, 1)):
        if not side or _TERM.sub("", side):
            raise ValueError(f"unreadable constraint '{text}'")
        for sign, number, scaled_name, bare_name in _TERM.findall(side):
            name, amount = scaled_name or bare_name, sign + (number or "1")
            numbers[names.index(name) if name else -1] += side_sign * (
                Fraction(amount) if "/" in amount else int(amount)
            )
    return constraint(numbers[:-1], numbers[-1], "=" if relation == "=" else ">=" if "=" in relation else ">")


def parse_piece(texts: Iterable[str], names: Sequence[str]) -> Piece:
    return tuple(parse_constraint(text, names) for text in texts)


def parse_region(pieces: Iterable[Iterable[str]], names: Sequence[str]) -> Region:
    return tuple(parse_piece(texts, names) for texts in pieces)


def written(piece: Iterable[Constraint]) -> Piece:
    """In the order in which a person would list them: short constraints first, and lower bounds before upper."""

    def rank(part: Constraint) -> object:
        axes = [axis for axis, coefficient in enumerate(part.coefficients) if coefficient]
        return len(axes), axes, [-coefficient for coefficient in part.reduced().coefficients], part

    return tuple(sorted(piece, key=rank))  # type: ignore[arg-type]
