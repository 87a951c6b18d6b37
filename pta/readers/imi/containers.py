"""Lists, stacks, queues and binary words: their types, and the built-in functions on them.

IMITATOR passes stacks and queues by reference, and the model knows only values. The two agree unless an update changes
a stack that has two names, and then `refuse_aliases` objects. A local name or an argument is then made to stand for the
variable itself, as for arrays; any other second name is refused.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, cast

from pta.model.containers import CONTAINER_OPERATORS, MOST_ITEMS, BinaryWord, Container, ContainerOperator
from pta.model.evaluation import assignments, expressions_read, nodes_read
from pta.model.expressions import (
    Assign,
    Call,
    Compound,
    Constant,
    Expression,
    Function,
    Operation,
    Return,
    Statement,
    Type,
    Variable,
    constant,
)
from pta.model.operations import common_type, type_name
from pta.readers.imi.names import Data, FunctionText, NewArray, cells, leaves
from pta.readers.imi.order import own_assignments
from pta.readers.imi.scope import ImiScope, TypeContext
from pta.readers.imi.sharing import StaleCopyError
from pta.readers.trees import Node, Token, Tree

_READERS: Mapping[str, ContainerOperator] = {
    "hd": "first", "top": "first", "tl": "rest", "rev": "reverse", "copy": "copy", "length": "length",
    "is_empty": "length", "cons": "prepend", "mem": "member",
}  # fmt: skip
_WORD_FUNCTIONS = ("shift_left", "shift_right", "fill_left", "fill_right", "logand", "logor", "logxor")
_OF_BOTH = ("push", "pop", "clear", "top", "copy", "length", "is_empty")
ARITIES: Mapping[str, int] = {
    "list": 1, "stack": 0, "queue": 0, "lognot": 1, **dict.fromkeys(_WORD_FUNCTIONS, 2),
    "list_cons": 2, "list_mem": 2, **{f"list_{what}": 1 for what in ("hd", "tl", "rev", "length", "is_empty")},
    **{f"{shape}_{what}": 1 + (what == "push") for shape in ("stack", "queue") for what in _OF_BOTH},
}  # fmt: skip
CHANGING = frozenset(f"{shape}_{what}" for shape in ("stack", "queue") for what in ("push", "pop", "clear"))


class SharedContainerError(StaleCopyError):
    """A stack or a queue is changed while it has two names."""


def first_value(kind: Type) -> Any:
    """The initial value of a variable that is given none."""
    if isinstance(kind, Compound):
        return BinaryWord(kind.size) if kind.shape == "binary" else Container(kind.shape)
    return False if kind == "bool" else 0


def _apply(
    scope: ImiScope, operator: ContainerOperator, operands: Sequence[Expression], kind: Type, node: Node
) -> Expression:
    """What fails on constants is left for when it is evaluated, which may be never."""
    if len(values := [operand.value for operand in operands if isinstance(operand, Constant)]) == len(operands):
        with suppress(ValueError):
            return Constant(CONTAINER_OPERATORS[operator](*values), kind)
    return Operation(operator, tuple(operands), kind, scope.source.place(node))


def joint_type(scope: ImiScope, kinds: Iterable[Type | None], node: Node) -> Type | None:
    found = None
    for kind in filter(None, kinds):
        if (joint := common_type(found or kind, kind)) is None:
            raise scope.source.error(f"type error: this mixes {type_name(found or kind)} and {type_name(kind)}", node)
        found = joint
    return found


def _packed(scope: ImiScope, data: Data, node: Node, kept: bool = True) -> Expression:
    """An array as one value. If it is `kept` in a container, IMITATOR would show later changes to it there."""
    if not isinstance(data, tuple):
        return scope.untimed(data, node, "an item")
    if kept and not isinstance(data, NewArray) and any(isinstance(leaf, Variable) for leaf in leaves(data)):
        raise scope.source.error("a container cannot share an array with a variable", node, "give it array_copy(...)")
    items = [_packed(scope, part, node, kept) for part in data]
    return _apply(
        scope, "array", items, Compound("array", joint_type(scope, (i.type for i in items), node), len(items)), node
    )


def _unpacked(scope: ImiScope, value: Expression, node: Node) -> Data:
    kind = value.type
    if not (isinstance(kind, Compound) and kind.shape == "array"):
        return value
    scope.repeatable([value], node, "an array that is taken from a container")
    scope.names.expand(kind.size, scope.source.place(node))
    return tuple(item_of(scope, value, constant(index), node) for index in range(kind.size))


def item_of(scope: ImiScope, container: Expression, index: Expression, node: Node) -> Data:
    assert isinstance(container.type, Compound)
    return _unpacked(scope, _apply(scope, "item", [container, index], container.type.item or "int", node), node)


def refuse_shared_array(scope: ImiScope, data: Data, node: Node) -> None:
    """A variable is about to get this array."""
    if not isinstance(data, NewArray) and any(getattr(cell, "operator", None) == "item" for cell in cells(data)):
        raise scope.source.error("a container cannot share an array with a variable", node, "write array_copy(...)")


def is_list(data: Data) -> bool:
    return isinstance(data, Expression) and isinstance(data.type, Compound) and data.type.shape == "list"


def word_literal(scope: ImiScope, digits: Token) -> Expression:
    """`digits` is what follows the 0 of `0b1010`."""
    if len(digits) > MOST_ITEMS:
        raise scope.source.error(f"a binary word has at most {MOST_ITEMS} bits", digits)
    return Constant(
        cast(Any, BinaryWord(len(digits) - 1, int(digits[1:], 2))), Compound("binary", None, len(digits) - 1)
    )


def _of_shape(
    scope: ImiScope, shape: str, name: Token, node: Node, context: TypeContext | None
) -> tuple[Expression, Compound]:
    value = scope.scalar(node, context)
    if not isinstance(value.type, Compound) or value.type.shape != shape:
        needed = "binary word" if shape == "binary" else shape
        raise scope.source.error(f"type error: '{name}' needs a {needed}, and is given {type_name(value.type)}", node)
    return value, value.type


def _word_function(scope: ImiScope, name: Token, nodes: list[Node]) -> Expression:
    word, kind = _of_shape(scope, "binary", name, nodes[0], None)
    operands = [word]
    if name.startswith("log"):
        operands += [scope.typed(node, kind) for node in nodes[1:]]
    elif name.startswith("shift"):
        operands.append(scope.discrete(nodes[1], "int", "a shift"))
    else:
        count = scope.known(nodes[1], "int", "the number of bits to add")
        if not 0 <= count <= MOST_ITEMS - kind.size:
            raise scope.source.error(f"a binary word can only grow, and to at most {MOST_ITEMS} bits", nodes[1])
        operands, kind = [word, constant(count)], Compound("binary", None, kind.size + count)
    return _apply(scope, cast(ContainerOperator, name.replace("shift", "word")), operands, kind, name)


def _require_arity(scope: ImiScope, name: Token, nodes: list[Node]) -> None:
    if len(nodes) != ARITIES[name]:
        raise scope.source.error(f"'{name}' takes {ARITIES[name]} argument{'s' * (ARITIES[name] != 1)}", name)


def container_call(scope: ImiScope, name: Token, nodes: list[Node], context: TypeContext) -> Data:
    """One of the functions of `ARITIES`, as an expression."""
    _require_arity(scope, name, nodes)
    shape, _, what = cast(Any, name.partition("_"))
    if shape not in ("list", "stack", "queue"):
        return _word_function(scope, name, nodes)
    if name in CHANGING:
        return _popped(scope, name, nodes)
    if not nodes:
        return Constant(cast(Any, Container(shape)), Compound(shape))
    if not what:
        if not isinstance(given := scope.data(nodes[0], context), tuple):
            raise scope.source.error("type error: a list is written list([1, 2])", nodes[0])
        items = [_packed(scope, item, nodes[0]) for item in given]
        return _apply(scope, "list", items, Compound("list", joint_type(scope, (i.type for i in items), name)), name)
    container, kind = _of_shape(scope, shape, name, nodes[-1], nodes if what == "mem" else context)
    operands, operator = [container], _READERS[what]
    if nodes[1:]:
        inner = nodes if what == "mem" else context if isinstance(container, Constant) else kind
        operands.insert(0, _packed(scope, scope.data(nodes[0], inner), nodes[0], kept=what == "cons"))
        kind = Compound(shape, joint_type(scope, [operands[0].type, kind.item], name))
    results: dict[str, Type] = {"first": kind.item or "int", "length": "int", "member": "bool"}
    result = _apply(scope, operator, operands, results.get(operator, kind), name)
    return scope.apply("=", [result, constant(0)], name) if what == "is_empty" else _unpacked(scope, result, name)


def _change(scope: ImiScope, name: Token, nodes: list[Node]) -> Assign:
    _require_arity(scope, name, nodes)
    shape, _, what = name.partition("_")
    target, kind = _of_shape(scope, shape, name, nodes[-1], None)
    if not scope.effects:
        raise scope.source.error(f"'{name}' changes its {shape}, so only an update can call it", name)
    if not all(isinstance(leaf, Variable) for leaf in leaves(target)):
        raise scope.source.error(f"'{name}' can change only a variable, or a cell of an array", nodes[-1])
    scope.repeatable([target], nodes[-1], f"the index of a {shape}")
    operands, operator = [target], "rest" if what == "pop" else "cleared"
    if what == "push":
        item = _packed(scope, scope.data(nodes[0], kind), nodes[0])
        operands.insert(0, scope.converted(item, kind.item or item.type, nodes[0]))
        operator = "prepend" if shape == "stack" else "append"
    place = scope.source.place(name)
    return Assign((target,), (Operation(cast(ContainerOperator, operator), tuple(operands), kind, place),), place)


def container_statement(scope: ImiScope, name: Token, nodes: list[Node]) -> list[Statement]:
    """A push, a pop or a clear that stands alone."""
    return [_change(scope, name, nodes)]


def _popped(scope: ImiScope, name: Token, nodes: list[Node]) -> Data:
    """A pop whose value is used becomes a function of its own, which is given the local variables that it reads."""
    if not name.endswith("pop"):
        raise scope.source.error(f"'{name}' returns no value", name)
    change = _change(scope, name, nodes)
    (target,), kind = change.targets, change.targets[0].type
    assert isinstance(kind, Compound) and kind.item
    used = {node.index: node for node in target.walk() if isinstance(node, Variable) and node.local}
    if isinstance(kind.item, Compound) and kind.item.shape == "array":
        hint = f"read it with {kind.shape}_top, and then call {name} on a line of its own"
        raise scope.source.error(f"'{name}' cannot give an array", name, hint)
    arguments = tuple(used.get(slot, constant(0)) for slot in range(max(used, default=-1) + 1))
    top = Variable(len(arguments), kind.item, local=True)
    body = (Assign((top,), (_apply(scope, "first", [target], kind.item, name),)), change, Return(top))
    function = Function(str(name), tuple(each.type for each in arguments), kind.item, body)
    formals = tuple(Variable(slot, each.type, local=True) for slot, each in enumerate(arguments))
    scope.names.texts[function] = FunctionText(scope.source, Tree("function", []), formals, body[:-1], kind.item, top)
    return Call(function, arguments, scope.source.place(name))


def is_shared(kind: Type) -> bool:
    """Whether IMITATOR would pass a value of this type by reference, and can change it."""
    return isinstance(kind, Compound) and (kind.shape in ("stack", "queue") or is_shared(kind.item or "int"))


def is_change(statement: Assign) -> bool:
    value = statement.values[0]
    changes = isinstance(value, Operation) and value.operator in ("prepend", "append", "rest", "cleared")
    return changes and isinstance(value.type, Compound) and value.type.shape != "list"


def _may_have_a_name(value: Expression) -> bool:
    if isinstance(value, Constant) or not is_shared(value.type):
        return False
    if isinstance(value, Operation):
        return value.operator != "copy" and (
            value.operator in ("item", "first") or any(map(_may_have_a_name, value.operands))
        )
    if isinstance(value, Call):  # what a function made in a local variable is its caller's alone
        returned = [each.value for each in value.function.body if isinstance(each, Return)]
        return any(_may_have_a_name(each) and not (isinstance(each, Variable) and each.local) for each in returned)
    return True


def _is_local(value: Expression) -> bool:
    return any(isinstance(node, Variable) and node.local and is_shared(node.type) for node in value.walk())


def refuse_aliases(statements: Sequence[Statement]) -> None:
    """The statements are all that one step may run."""
    writes = list(assignments(statements))
    if not any(map(is_change, writes)):
        return
    calls = [node for node in nodes_read(expressions_read(statements)) if isinstance(node, Call)]
    bodies = [(statements, 0), *((call.function.body, len(call.arguments)) for call in calls)]
    changes_what_others_see = any(
        isinstance(leaf, Variable) and (not leaf.local or leaf.index < formals)
        for body, formals in bodies
        for leaf in leaves(tuple(each.targets for each in own_assignments(body) if is_change(each)))
    )
    named = [(argument, call.place) for call in calls for argument in call.arguments] * changes_what_others_see
    for each in writes:
        values = each.values[0].children[:-1] if is_change(each) else each.values
        if changes_what_others_see or any(map(_is_local, (*each.targets, *values))):
            named += [(value, each.place) for value in values]
    for value, place in named:
        if _may_have_a_name(value):
            message = "this gives a stack or a queue a second name, in a step that also changes one"
            raise SharedContainerError(message, place, "write stack_copy(...) or queue_copy(...) if a copy is meant")
