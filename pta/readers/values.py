"""Lists of `name = value` and `name = low .. high`, which points and boxes are made of."""

import copy
import itertools
import re
from collections.abc import Collection
from fractions import Fraction
from typing import NamedTuple

from pta.errors import InputError, Place
from pta.linear import Number
from pta.model.expressions import Value
from pta.model.operations import EXACT
from pta.readers.lalr import grammar_named
from pta.readers.parsing import Source, parse
from pta.readers.scanning import scan
from pta.readers.trees import Node, Token, Tree, parts

POINT_ALGORITHMS = ("IM", "TracePreservation", "InverseMethod", "IMconvex", "IMK", "IMunion", "PRP")
BOX_ALGORITHMS = ("BCcover", "BCshuffle", "BCborder", "BCrandom", "BCrandomseq", "BClearn", "PRPC")
_WITH_A_GOAL = ("PRP", "PRPC", "BClearn")


class ValueEntry(NamedTuple):
    value: Value
    high: Number | None  # the end of a range, which starts at `value`
    place: Place


class ValueFile(NamedTuple):
    entries: dict[str, ValueEntry]
    algorithm: Token | None  # the `IM` of `#synth IM(...)`
    projection: tuple[Token, ...]


def parse_values(source: Source, algorithms: Collection[str] = ()) -> ValueFile:
    """The entries stand alone, or in an IMITATOR property that names one of `algorithms`."""
    _, word = algorithm_of(source) or (None, None)
    if word is not None and word not in algorithms:
        hint = "expected " + " or ".join(f"#synth {name}(...)" for name in list(algorithms)[:2]) if algorithms else None
        raise source.error(f"the algorithm '{word}' cannot be used here", word, hint)
    if span := goal_of(source):
        source = _blanked(source, *span)
    if word in ("BCrandom", "BCrandomseq") and (tries := re.search(r",\s*\d+\s*(?=[,)])", source.text)):
        source = _blanked(source, *tries.span())  # the whole box is covered, so there is no number of tries
    tree = parse("values", source, "start_values", scan)
    entries: dict[str, ValueEntry] = {}
    projection: tuple[Token, ...] = ()
    for node in tree.children:
        if isinstance(node, Tree) and node.data == "projection":
            projection = tuple(parts(node))
        elif isinstance(node, Tree):
            name, first, *rest = parts(node)
            if name in entries:
                raise source.error(f"'{name}' is given twice", name, f"it is also at {entries[name].place}")
            high = _number(source, rest[0]) if rest and rest[0] is not None else None
            value = _number(source, first) if rest else first.children[0].lower() == "true"
            entries[str(name)] = ValueEntry(value, high, source.place(name))
    return ValueFile(entries, word, projection)


def algorithm_of(source: Source) -> tuple[Token, Token] | None:
    """`#synth` or its like and the word after it, if the text is one of IMITATOR's properties."""
    if "#" not in source.text:
        return None
    tokens = scan(source, grammar_named("values"), lambda _: False)
    for token in itertools.islice(tokens, 3):
        if token.type == "MODE" and (word := next(tokens, None)):
            return token, word
    return None


def goal_of(source: Source) -> tuple[int, int] | None:
    """Where the text has the predicate that PRP and its like take before their values."""
    _, word = algorithm_of(source) or (None, None)
    if word is None or word not in _WITH_A_GOAL:
        return None
    depth = start = 0
    for token in scan(source, grammar_named("values"), lambda _: False):
        depth += (token in ("(", "[")) - (token in (")", "]"))
        start = start or (depth and token.start + 1)
        if token == "," and depth == 1:
            return start, token.start
    raise source.error(f"'{word}' takes a predicate, a comma, and then values for the parameters", word)


def _blanked(source: Source, start: int, end: int) -> Source:
    """Everything else stays in its place."""
    blanked = copy.copy(source)
    blanked.text = source.text[:start] + re.sub(r"\S", " ", source.text[start:end]) + source.text[end:]
    return blanked


def as_number(name: str, entry: ValueEntry) -> Fraction:
    if isinstance(entry.value, bool):
        raise InputError(f"'{name}' needs a number", entry.place)
    return Fraction(entry.value)


def _number(source: Source, node: Node) -> Number:
    if isinstance(node, Token):
        return source.number(node)
    *left, sign, right = parts(node)
    operands = [_number(source, left[0]) if left else 0, _number(source, right)]
    if sign == "/" and operands[1] == 0:
        raise source.error("division by zero", sign)
    result = Fraction(EXACT[sign](*operands))
    return int(result) if result.denominator == 1 else result
