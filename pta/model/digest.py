"""The hash by which a stored result knows its model.

It covers what a model means, with its included files and constants, and nothing of its layout. Stored results depend
on it, so the encoding must survive changes to the model's classes:

- A class is encoded by its tag below, never by its name.
- A field at its default is left out, so a new field changes no digest until a model uses it.
- A field declared with `compare=False`, such as a place in the source, is no part of the meaning.

Renaming a field or changing a default does change digests. That needs a new `_VERSION`, and a migration like the one
in `pta.model.first_digest`.
"""

import functools
import hashlib
import json
from collections.abc import Mapping
from dataclasses import fields
from fractions import Fraction
from typing import Any

from pta.model import Automaton, Branch, Channel, Declaration, Edge, Location, Model, RewardItem, Rewards, expressions

_VERSION = 2

# A new class needs a new tag. A tag is never changed, nor used again.
_TAGS: Mapping[type, str] = {
    Model: "model",
    Automaton: "automaton",
    Location: "location",
    Edge: "edge",
    Branch: "branch",
    Channel: "channel",
    Declaration: "declaration",
    Rewards: "rewards",
    RewardItem: "reward item",
    expressions.Constant: "constant",
    expressions.Variable: "variable",
    expressions.Clock: "clock",
    expressions.Parameter: "parameter",
    expressions.InLocation: "in location",
    expressions.ActionTaken: "action taken",
    expressions.TakesEdge: "takes edge",
    expressions.Operation: "operation",
    expressions.Select: "select",
    expressions.Call: "call",
    expressions.Draw: "draw",
    expressions.Assign: "assign",
    expressions.If: "if",
    expressions.While: "while",
    expressions.Evaluate: "evaluate",
    expressions.Return: "return",
    expressions.Function: "function",
}

# These change no tile, so a user may add a reward or mark a sender and keep a result.
_LEFT_OUT = {(Model, "source"), (Model, "initial_place"), (Model, "rewards"), (Automaton, "sends")}


def model_digest(model: Model) -> str:
    """The version of the encoding, a colon, and the hash."""
    return _digest(model)


def rewards_digest(model: Model) -> str:
    """For results that also depend on the rewards, which `model_digest` leaves out."""
    return _digest(model.rewards)


def _digest(whole: object) -> str:
    # Formulas and functions are shared between their uses. Each node is encoded once, and named by its number.
    numbers: dict[int, int] = {}
    rows: dict[str, int] = {}

    def encoded(value: Any) -> Any:
        if value is None or isinstance(value, bool | str | float):
            return value
        if isinstance(value, int | Fraction):
            return {"number": f"{value.numerator:x}/{value.denominator:x}"}
        if isinstance(value, tuple):
            return list(map(encoded, value))
        if isinstance(value, Mapping):
            return {"entries": [[key, encoded(value[key])] for key in sorted(value)]}
        if id(value) not in numbers:
            row = [
                _TAGS[Model if isinstance(value, Model) else type(value)],
                {name: encoded(part) for name, part in stated_fields(value).items()},
            ]
            numbers[id(value)] = rows.setdefault(json.dumps(row), len(rows))
        return numbers[id(value)]

    encoded(whole)
    text = "\n".join(rows)
    return f"{_VERSION}:{hashlib.sha256(text.encode()).hexdigest()}"


def stated_fields(node: Any) -> dict[str, Any]:
    """The fields of a part of a model that bear meaning and are not at their defaults, in alphabetical order."""
    return {name: value for name, default in _defaults(node.__class__) if (value := getattr(node, name)) != default}


@functools.cache
def _defaults(kind: Any) -> list[tuple[str, Any]]:
    return sorted(
        (field.name, field.default_factory() if callable(field.default_factory) else field.default)
        for field in fields(kind)
        if field.compare and not any(issubclass(kind, owner) and field.name == name for owner, name in _LEFT_OUT)
    )
