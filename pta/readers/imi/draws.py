"""Random draws: `uniform(low, high)`, `normal(mean, deviation)`, `exponential(rate)` and `empirical("file")`."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from typing import Literal

from pta.errors import InputError, Place
from pta.model.expressions import FALSE, Clock, Draw, Expression, constant
from pta.model.operations import operation
from pta.readers.parsing import Source, decimal_comma_error
from pta.readers.trees import Node, Token
from pta.runtime.files import read_text

_SIGNATURES: Mapping[str, tuple[Literal["uniform", "normal", "exponential"], tuple[str, ...]]] = {
    "uniform": ("uniform", ("low", "high")),
    "normal": ("normal", ("mean", "deviation")),
    "exponential": ("exponential", ("rate",)),
}
DISTRIBUTIONS = (*_SIGNATURES, "empirical")


def draw(name: str, arguments: Sequence[Expression], place: Place) -> Draw:
    distribution, wanted = _SIGNATURES[name]
    if len(arguments) != len(wanted):
        raise InputError(f"'{name}' is written {name}({', '.join(wanted)})", place)
    if any(isinstance(part, Clock) for argument in arguments for part in argument.walk()):
        raise InputError("a distribution cannot depend on a clock", place)
    if distribution == "uniform":
        rule, holds = "low <= high", operation("<=", arguments)
    elif distribution == "normal":
        rule, holds = "deviation >= 0", operation(">=", [arguments[1], constant(0)])
    else:
        rule, holds = "rate > 0", operation(">", [arguments[0], constant(0)])
    if holds == FALSE:
        raise InputError(f"{name}({', '.join(wanted)}) needs {rule}", place)
    return Draw(distribution, tuple(arguments), place=place)


def empirical(arguments: Sequence[Node], source: Source, place: Place) -> Draw:
    """The file lies beside the model, and holds numbers between blanks. `#` starts a comment."""
    if len(arguments) != 1 or not isinstance(quoted := arguments[0], Token) or quoted.type != "STRING":
        raise InputError("'empirical' takes the name of a file", place, 'write empirical("delays.txt")')
    path = os.path.join(os.path.dirname(source.name), quoted[1:-1])
    samples = []
    for number, line in enumerate(read_text(path, place).split("\n"), 1):
        for word in re.finditer(r"\S+", line.partition("#")[0]):
            samples.append(_sample(word.group(), Place(path, number, word.start() + 1, line)))
    if not samples:
        raise InputError(f"{path} holds no number", place)
    return Draw("empirical", samples=tuple(samples), place=place)


def _sample(word: str, place: Place) -> float:
    numerator, slash, denominator = word.partition("/")
    try:
        value = float(numerator) / (float(denominator) if slash else 1)
    except (ValueError, ZeroDivisionError):
        value = math.nan
    if math.isfinite(value):
        return value
    if re.fullmatch(r"[-+]?\d+,\d+", word):
        raise decimal_comma_error(word, place)
    raise InputError(f"'{word[:40]}' is not a number", place, "write one number a line; # starts a comment")
