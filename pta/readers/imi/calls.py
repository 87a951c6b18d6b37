"""Calls of the built-in functions and of the model's own."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any, cast

from pta.errors import InputError, unknown_name
from pta.model.expressions import Call, Evaluate, Expression, Function, Operator, Variable, constant
from pta.model.operations import as_real
from pta.readers.imi.containers import ARITIES, container_call, refuse_aliases
from pta.readers.imi.draws import DISTRIBUTIONS, draw, empirical
from pta.readers.imi.names import (
    ArrayCall,
    Callee,
    Data,
    NewArray,
    arrange,
    cells,
    functions_of,
    leaves,
    mapped,
    shape,
    shared_levels,
)
from pta.readers.imi.order import written_slots
from pta.readers.imi.scope import ImiScope, TypeContext
from pta.readers.trees import Node, Token

_BUILT_IN: Mapping[str, Operator] = {
    "pow": "pow", "mod": "remainder", "int_div": "quotient",
    "abs": "abs", "min": "min", "max": "max", "floor": "floor", "ceil": "ceil", "round": "round",
}  # fmt: skip
_ARRAY_FUNCTIONS = {"array_length": 1, "array_copy": 1, "array_append": 2, "array_mem": 2}


def read_call(scope: ImiScope, nodes: list[Any], context: TypeContext) -> Data:
    name, *arguments = nodes
    place = scope.source.place(name)
    if name in DISTRIBUTIONS and name not in scope.names.functions:
        if not scope.draws:
            raise InputError("a random draw can stand only in an update or a delay", place)
        if name == "empirical":
            return empirical(arguments, scope.source, place)
    if arguments and isinstance(arguments[0], Token) and arguments[0].type == "STRING":
        raise scope.source.error(f"'{name}' takes no text", arguments[0])
    if (callee := scope.names.functions.get(name)) is not None:
        return _call_function(scope, callee() if callable(callee) else callee, name, arguments)
    if name in DISTRIBUTIONS:
        return draw(name, [scope.typed(node, "real") for node in arguments], place)
    if name in ("mod", "int_div"):
        return scope.apply(_BUILT_IN[name], [scope.typed(node, "int") for node in arguments], name)
    if name == "pow" and len(arguments) == 2:
        base, exponent = scope.scalar(arguments[0], context), scope.typed(arguments[1], "int")
        return scope.apply("pow", [base if scope.numerals_type(context) == "int" else as_real(base), exponent], name)
    if name in _BUILT_IN:
        inner = "real" if name in ("floor", "ceil", "round") else context
        return scope.apply(_BUILT_IN[name], [scope.scalar(node, inner) for node in arguments], name)
    if name == "rational_of_int" and len(arguments) == 1:
        return as_real(scope.typed(arguments[0], "int"))
    if _ARRAY_FUNCTIONS.get(name) == len(arguments):
        return _array_function(scope, name, [scope.data(node, arguments) for node in arguments])
    if name in _ARRAY_FUNCTIONS or name == "rational_of_int":
        raise InputError(f"'{name}' is given the wrong number of arguments", place)
    if name in ARITIES:
        return container_call(scope, name, arguments, context)
    known = [*scope.names.functions, *_BUILT_IN, *_ARRAY_FUNCTIONS, *DISTRIBUTIONS, *ARITIES, "rational_of_int"]
    raise unknown_name("function", name, known, place)


def _array_function(scope: ImiScope, name: Token, arguments: list[Data]) -> Data:
    first, array = arguments[0], arguments[-1]
    if isinstance(array, tuple):
        if name == "array_mem":
            return scope.apply("or", [scope.compare("=", first, item, name) for item in array], name)
        if name != "array_append":
            return constant(len(array)) if name == "array_length" else NewArray(array)
        if isinstance(first, tuple) and len({shape(item) for item in first + array}) < 2:
            scope.names.expand(math.prod(shape(first + array)), scope.source.place(name))
            return NewArray(first + array)
    raise scope.source.error(f"type error: '{name}' needs arrays", name)


def _call_function(scope: ImiScope, callee: Callee, name: Token, nodes: list[Node]) -> Data:
    functions = functions_of(callee)
    first = functions[0]
    if first in scope.names.with_effects and not scope.effects:
        raise scope.source.error(f"'{name}' changes variables, so only an update can call it", name)
    if scope.inline and (result := scope.inline(first, name, nodes)) is not None:
        return result
    arguments = _arguments(scope, first, name, nodes)
    values = tuple(cells(arguments))
    if isinstance(callee, tuple):
        scope.repeatable(values, name, "an argument of a function that returns an array")
    calls = tuple(Call(function, values, scope.source.place(name)) for function in functions)
    if not scope.effects:
        refuse_aliases([Evaluate(call) for call in calls])
    if isinstance(callee, tuple) or any(map(shape, arguments)):
        scope.names.array_calls |= dict.fromkeys(map(id, calls), ArrayCall(calls, arguments))
        if not scope.effects and _changes_argument(first, arguments):
            hint = "or pass it array_copy(...) of the array, or of each row if it has rows"
            raise scope.source.error(f"'{name}' changes its array, so only an update can call it", name, hint)
    return arrange(iter(calls), shape(cast(Data, callee)))


def _changes_argument(function: Function, arguments: tuple[Data, ...]) -> bool:
    values, levels = list(cells(arguments)), shared_levels(NewArray(arguments))
    slots = (slot for slot in written_slots(function.body) if slot < len(values) and levels[slot])
    return any(isinstance(leaf, Variable | Call) for slot in slots for leaf in leaves(values[slot]))


def _arguments(scope: ImiScope, callee: Function, name: Token, nodes: list[Node]) -> tuple[Data, ...]:
    """An array is passed as its cells."""
    wanted = list(reversed(callee.arguments))
    count = len(wanted)
    message = f"'{name}' takes {count} value{'s' * (count != 1)}, counting each array cell"

    def checked(node: Node, value: Expression) -> Expression:
        if not wanted:
            raise scope.source.error(message, name)
        return scope.untimed(scope.converted(value, wanted.pop(), node), node, "an argument")

    arguments = tuple(
        mapped(partial(checked, node), scope.data(node, wanted[-1] if wanted else None)) for node in nodes
    )
    if wanted:
        raise scope.source.error(message, name)
    return arguments
