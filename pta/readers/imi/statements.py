"""Updates and the bodies of functions."""

import math
from dataclasses import replace
from typing import Any, cast

from lark import Token, Tree

from pta.model.expressions import (
    Assign,
    Call,
    Clock,
    Constant,
    Evaluate,
    Expression,
    Function,
    If,
    Return,
    Select,
    Statement,
    Type,
    Variable,
    While,
    constant,
)
from pta.model.operations import operation
from pta.readers.imi.calls import read_call
from pta.readers.imi.expressions import ImiExpressionReader
from pta.readers.imi.names import Callee, Data, arrange, cell_names, cells, shape
from pta.readers.imi.order import accesses
from pta.readers.linearity import check_linear
from pta.readers.parsing import Node, parts

MAX_CALL_DEPTH = 50
DISCRETE_TYPES: dict[str, Type] = {"int": "int", "bool": "bool", "rational": "real", "rat": "real", "discrete": "real"}


def read_type(scope: ImiExpressionReader, tree: Tree[Token]) -> tuple[Token, tuple[int, ...]]:
    """The word that names a type, and the sizes of its array dimensions, outermost first."""
    nodes = parts(tree)
    if tree.data == "refused_type":
        word = nodes[0] if isinstance(nodes[0], Token) else nodes[1]
        what = "binary words" if word == "binary" else f"{word}s"
        raise scope.source.error(f"{what} are not supported", word, "use an array")
    if tree.data == "type":
        return nodes[0], ()
    word, inner = read_type(scope, nodes[0])
    size = scope.known(nodes[1], "int", "the size of an array")
    if size < 1:
        raise scope.source.error("an array needs at least one cell", nodes[1])
    scope.names.expand(size * math.prod(inner), scope.source.place(word))
    return word, (size, *inner)


def discrete_type(scope: ImiExpressionReader, word: Token) -> Type:
    if word not in DISCRETE_TYPES:
        raise scope.source.error(f"the type '{word}' cannot be used here", word, "use int, rational or bool")
    return DISCRETE_TYPES[word]


def values_for(scope: ImiExpressionReader, node: Node, wanted: Type, dimensions: tuple[int, ...]) -> list[Expression]:
    """The cells of an expression that must have the given type and size."""
    data = scope.data(node, wanted)
    if shape(data) != dimensions:
        sizes = [" x ".join(map(str, each)) for each in (dimensions, shape(data))]
        expected, found = (f"an array of {size}" if size else "a single value" for size in sizes)
        raise scope.source.error(f"type error: expected {expected}, found {found}", node)
    return [scope.converted(value, wanted, node) for value in cells(data)]


class BodyReader:
    """Translates one update or one function, and numbers its local slots."""

    def __init__(self) -> None:
        self.slots = 0
        self.primed = False  # was an update spelt `x' = 0` or `x = 0`, as only versions before 3.4 allow?
        self.arrows = False  # or `x <- 0`, as only 3.4 does?

    def fresh(self, kind: Type, dimensions: tuple[int, ...] = ()) -> Data:
        first, self.slots = self.slots, self.slots + math.prod(dimensions)
        return arrange((Variable(slot, kind, local=True) for slot in range(first, self.slots)), dimensions)

    def block(self, scope: ImiExpressionReader, tree: Tree[Token] | None) -> tuple[Statement, ...]:
        return self.open_block(scope, tree)[0]

    def open_block(
        self, scope: ImiExpressionReader, tree: Tree[Token] | None
    ) -> tuple[tuple[Statement, ...], ImiExpressionReader]:
        """The statements, and the scope at their end."""
        statements: list[Statement] = []
        for node in parts(tree) if tree else ():
            nodes = node.children
            if node.data == "assignment":
                self.primed |= nodes[1].type in ("PRIME", "EQUAL")
                self.arrows |= nodes[1].type == "ARROW"
                statements.append(self._assign(scope, scope.data(nodes[0]), nodes[0], nodes[-1]))
            elif node.data == "local":
                word, dimensions = read_type(scope, nodes[1])
                variable = self.fresh(discrete_type(scope, word), dimensions)
                statements.append(self._assign(scope, variable, nodes[0], nodes[2]))
                scope = scope.binding(nodes[0], variable)
            elif node.data == "call":
                calls = [call for call in cells(read_call(scope, nodes, "real")) if isinstance(call, Call)]
                if not calls:
                    raise scope.source.error("the value of this call is not used", node, "assign it to a variable")
                statements += map(Evaluate, calls)
            elif node.data == "conditional":
                statements += self._conditional(scope, *nodes)
            elif node.data == "for_loop":
                statements += self._for_loop(scope, *nodes)
            elif node.data == "while_loop":
                condition = scope.discrete(nodes[1], "bool", "the condition of a loop")
                statements.append(While(condition, self.block(scope, nodes[2]), scope.source.place(node)))
            else:
                statements += self.block(scope, node)
        return tuple(statements), scope

    def _assign(self, scope: ImiExpressionReader, target: Data, name: Node, value: Node) -> Assign:
        targets, place = tuple(cells(target)), scope.source.place(name)
        first = targets[0].options[0] if isinstance(targets[0], Select) else targets[0]
        if not isinstance(first, Variable | Clock):
            raise scope.source.error("only a variable or a clock can be updated, not a constant or a parameter", name)
        values = values_for(scope, value, first.type, shape(target))
        for each in values:
            if isinstance(first, Clock):
                check_linear(each, place)
            else:
                scope.untimed(each, value, "a discrete variable")
        return Assign(targets, tuple(values), place)

    def _conditional(self, scope: ImiExpressionReader, test: Node, then: Any, otherwise: Any) -> tuple[Statement, ...]:
        condition = scope.discrete(test, "bool", "the condition of an update")
        choice = If(condition, self.block(scope, then), self.block(scope, otherwise))
        if isinstance(condition, Constant):
            return choice.then if condition.value else choice.otherwise
        return (choice,)

    def _for_loop(
        self, scope: ImiExpressionReader, name: Token, first: Node, way: Token, last: Node, body: Any
    ) -> list[Statement]:
        """The bounds are evaluated once, and the body works on a copy of the counter."""
        place = scope.source.place(name)
        counter, limit, copy = cells(self.fresh("int", (3,)))
        bounds = tuple(scope.discrete(node, "int", "the bound of a loop") for node in (first, last))
        advanced = operation("+" if way == "to" else "-", [counter, constant(1)], place)
        step = (Assign((copy, counter), (counter, advanced), place), *self.block(scope.binding(name, copy), body))
        condition = operation("<=" if way == "to" else ">=", [counter, limit], place)
        return [Assign((counter, limit), bounds, place), While(condition, step, place)]


def read_function(scope: ImiExpressionReader, tree: Tree[Token]) -> Callee:
    name, formals, result_type, block, returned = parts(tree)
    body, scope = BodyReader(), replace(scope, effects=True, draws=True)
    arguments: list[Type] = []
    for formal, formal_type in map(parts, parts(formals)):
        if formal in scope.bound:
            raise scope.source.error(f"the argument '{formal}' is declared twice", formal)
        word, dimensions = read_type(scope, formal_type)
        scope = scope.binding(formal, body.fresh(discrete_type(scope, word), dimensions))
        arguments += [discrete_type(scope, word)] * math.prod(dimensions)
    statements, scope = body.open_block(scope, block)
    word, dimensions = read_type(scope, result_type)
    if (returned is None) != (word == "void"):
        raise scope.source.error(f"'{name}' must {'not ' * (word == 'void')}end with 'return'", name)
    if returned is None:
        functions = [Function(str(name), tuple(arguments), None, statements)]
    else:
        kind = discrete_type(scope, word)
        values = [scope.untimed(each, returned, "a result") for each in values_for(scope, returned, kind, dimensions)]
        functions = [
            Function(cell, tuple(arguments), kind, (*statements, Return(value)))
            for cell, value in zip(cell_names(str(name), dimensions), values, strict=True)
        ]
    for function in functions:
        touched = accesses(function.body)
        if touched.call_depth >= MAX_CALL_DEPTH:
            raise scope.source.error(f"calls from '{name}' go more than {MAX_CALL_DEPTH} deep", name)
        if touched.has_effects:
            if dimensions:
                raise scope.source.error("a function that returns an array cannot also change variables", name)
            scope.names.with_effects.add(function)
    return cast(Callee, arrange(cast(Any, iter(functions)), dimensions if returned is not None else ()))
