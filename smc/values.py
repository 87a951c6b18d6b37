"""Values and ranges for constants and parameters, as a user writes them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from pta.errors import InputError
from pta.model.expressions import Value
from pta.readers.qualified import QUALIFIED

GivenValues = str | Mapping[str, str | Value | float | Iterable[Value | float]]  # as in "N=5, T=0:10:100", or a dict

_NUMBER = r"\s*([-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?(?:/\d+)?)\s*"
_RANGE = re.compile(rf"({QUALIFIED})\s*={_NUMBER}(?:\.\.|:)(?:{_NUMBER}:)?{_NUMBER}(?=[,;&]|$)")


def _exact(number: str | Value | float) -> Value:
    """A float is the decimal that it prints as."""
    if isinstance(number, bool):
        return number
    try:
        fraction = Fraction(str(number))
    except (ValueError, ZeroDivisionError):
        raise InputError(f"'{number}' is not a finite number") from None
    return fraction.numerator if fraction.denominator == 1 else fraction


@dataclass(frozen=True)
class Steps:
    """low, low + step, ..., up to high."""

    low: Fraction
    step: Fraction
    size: int

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: int) -> Value:
        return _exact(self.low + self.step * index)

    def __iter__(self) -> Iterator[Value]:
        return map(self.__getitem__, range(self.size))


class SweptValues(NamedTuple):
    single: dict[str, Value]
    ranged: dict[str, Steps | list[Value]]


def _steps(match: re.Match[str]) -> Steps:
    if any(re.search(r"[eE][-+]?\d{4}", text or "") for text in match.groups()[1:]):
        raise InputError(f"a number in the range {match.group().strip()} is too large or too small")
    low, step, high = (Fraction(_exact(text or "1")) for text in match.groups()[1:])
    if step <= 0 or high < low or (high - low) / step > 2**60:
        problem = "is empty" if step <= 0 or high < low else "has too many values"
        raise InputError(f"the range {match.group().strip()} {problem}", hint="write low:high, or low:step:high")
    return Steps(low, step, (high - low) // step + 1)


def read_values(given: GivenValues, source: str) -> SweptValues:
    """`N=1:20` and `N=1..20` go in steps of 1, and `T=0:5:100` in steps of 5."""
    values = SweptValues({}, {})
    if not isinstance(given, str):
        for name, value in given.items():
            if isinstance(value, str):
                written = read_values(f"{name}={value}", source)
                values.single.update(written.single)
                values.ranged.update(written.ranged)
            elif not isinstance(value, Iterable):
                values.single[name] = _exact(value)
            elif not values.ranged.setdefault(name, [_exact(each) for each in value]):
                raise InputError(f"the range of '{name}' is empty")
        return values
    matches = list(_RANGE.finditer(given))
    values.ranged.update({match[1]: _steps(match) for match in matches})
    if (rest := _RANGE.sub(lambda match: " " * len(match.group()), given)).strip(" ,"):
        from pta.readers.points import parse_assignments

        values.single.update(parse_assignments(rest, source))
    names = [*(match[1] for match in matches), *values.single]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{source}: '{twice[0]}' is given twice")
    return values
