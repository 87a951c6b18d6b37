"""The digest of the first release, by which its results still find their models.

That release hashed the `repr` of the model's classes. This writes the same text from a frozen table, whatever has
become of the classes since. If a class or a field is renamed, follow it in the code, and leave the text as it is.
"""

import hashlib
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from pta.model import Automaton, Branch, Declaration, Edge, Location, Model, expressions
from pta.model.digest import stated_fields

_SPELLINGS: Mapping[type, str] = {
    Automaton: "Automaton name locations alphabet initial",
    Location: "Location name edges invariant urgent accepting flows delay",
    Edge: "Edge guard action branches",
    Branch: "Branch target updates weight",
    Declaration: "Declaration name type initial range tracked",
    expressions.Constant: "Constant value kind",
    expressions.Variable: "Variable index kind local",
    expressions.Clock: "Clock index",
    expressions.Parameter: "Parameter index",
    expressions.InLocation: "InLocation automaton location",
    expressions.ActionTaken: "ActionTaken action",
    expressions.Operation: "Operation operator operands kind",
    expressions.Select: "Select options index",
    expressions.Call: "Call function arguments",
    expressions.Draw: "Draw distribution arguments samples",
    expressions.Assign: "Assign targets values",
    expressions.If: "If condition then otherwise",
    expressions.While: "While condition body",
    expressions.Evaluate: "Evaluate call",
    expressions.Return: "Return value",
    expressions.Function: "Function name arguments result body",
}
_HASHED = ("automata", "variables", "clocks", "parameters", "initial_constraint", "definitions", "labels")
_OVERLOOKED = ("kind", "simultaneous_updates", "functions")


class _LaterConstruct(Exception):
    """The model uses something that no tiled model of the first release had."""


def is_first_digest(digest: str) -> bool:
    return len(digest) == 64  # later ones start with their version


def first_digest(model: Model) -> str | None:
    """None if the first release cannot have tiled this model with today's meaning.

    It does not show whether synchronised updates happen at once or in order, so the caller must check that.
    """
    if model.kind != "timed" or stated_fields(model).keys() - {*_HASHED, *_OVERLOOKED}:
        return None
    try:
        text = _text(tuple(getattr(model, name) for name in _HASHED))
    except _LaterConstruct:
        return None
    return hashlib.sha256(text.encode()).hexdigest()


def _text(value: Any) -> str:
    if value is None or isinstance(value, int | float | str):
        return repr(value)
    if isinstance(value, Fraction):
        return f"Fraction({value.numerator}, {value.denominator})"
    if isinstance(value, tuple):
        return f"({', '.join(map(_text, value))}{',' * (len(value) == 1)})"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key!r}: {_text(part)}" for key, part in value.items()) + "}"
    if type(value) not in _SPELLINGS:
        raise _LaterConstruct
    title, *names = _SPELLINGS[type(value)].split()
    if stated_fields(value).keys() - names:
        raise _LaterConstruct
    return f"{title}({', '.join(f'{name}={_text(getattr(value, name))}' for name in names)})"
