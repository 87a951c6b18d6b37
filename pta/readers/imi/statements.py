"""Updates and the bodies of functions."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from pta.model.containers import MOST_ITEMS
from pta.model.expressions import (
    Assign,
    Call,
    Clock,
    Compound,
    Constant,
    Evaluate,
    Expression,
    If,
    Statement,
    Type,
    Variable,
    While,
    constant,
)
from pta.model.operations import operation
from pta.readers.imi.calls import read_call
from pta.readers.imi.containers import CHANGING, container_statement, refuse_shared_array
from pta.readers.imi.expressions import ImiExpressionReader
from pta.readers.imi.names import ArrayAssignment, Data, arrange, cells, leaves, mapped, shape
from pta.readers.linearity import check_linear
from pta.readers.trees import Node, Token, Tree, parts

Translation = Callable[[ImiExpressionReader], Sequence[Statement]]

DISCRETE_TYPES: dict[str, Type] = {"int": "int", "bool": "bool", "rational": "real", "rat": "real", "discrete": "real"}


def read_type(scope: ImiExpressionReader, tree: Tree) -> tuple[Token | Compound, tuple[int, ...]]:
    """The word that names a type, and the sizes of its array dimensions, outermost first."""
    nodes = parts(tree)
    if tree.data == "compound_type" and isinstance(nodes[0], Token):
        width = scope.source.number(nodes[1])
        if not isinstance(width, int) or not 0 < width <= MOST_ITEMS:
            raise scope.source.error(f"a binary word has from 1 to {MOST_ITEMS} bits", nodes[1])
        return Compound("binary", None, width), ()
    if tree.data == "compound_type":
        inner_word, sizes = read_type(scope, nodes[0])
        item = discrete_type(scope, inner_word)
        for size in reversed(sizes):
            item = Compound("array", item, size)
        return Compound(nodes[1].value, item), ()
    if tree.data == "type":
        return nodes[0], ()
    word, inner = read_type(scope, nodes[0])
    size = scope.known(nodes[1], "int", "the size of an array")
    if size < 1:
        raise scope.source.error("an array needs at least one cell", nodes[1])
    scope.names.expand(size * math.prod(inner), scope.source.place(tree))
    return word, (size, *inner)


def discrete_type(scope: ImiExpressionReader, word: Token | Compound) -> Type:
    if isinstance(word, Compound):
        return word
    if word not in DISCRETE_TYPES:
        raise scope.source.error(f"the type '{word}' cannot be used here", word, "use int, rational or bool")
    return DISCRETE_TYPES[word]


def data_for(scope: ImiExpressionReader, node: Node, wanted: Type, dimensions: tuple[int, ...]) -> Data:
    """An expression that must have the given type and size."""
    data = scope.data(node, wanted)
    if shape(data) != dimensions:
        sizes = [" x ".join(map(str, each)) for each in (dimensions, shape(data))]
        expected, found = (f"an array of {size}" if size else "a single value" for size in sizes)
        raise scope.source.error(f"type error: expected {expected}, found {found}", node)
    return mapped(lambda value: scope.converted(value, wanted, node), data)


def values_for(scope: ImiExpressionReader, node: Node, wanted: Type, dimensions: tuple[int, ...]) -> list[Expression]:
    return list(cells(data_for(scope, node, wanted, dimensions)))


def assignment(scope: ImiExpressionReader, target: Data, name: Node, value: Node) -> Assign:
    first, place = next(leaves(target)), scope.source.place(name)
    if not isinstance(first, Variable | Clock):
        raise scope.source.error("only a variable or a clock can be updated, not a constant or a parameter", name)
    data = data_for(scope, value, first.type, shape(target))
    for each in cells(data):
        if isinstance(first, Clock):
            check_linear(each, place)
        else:
            scope.untimed(each, value, "a discrete variable")
    statement = Assign(tuple(cells(target)), tuple(cells(data)), place)
    if shape(target):
        refuse_shared_array(scope, data, value)
        scope.names.array_assignments[id(statement)] = ArrayAssignment(statement, target, data)
    return statement


def assigning(scope: ImiExpressionReader, target: Data, name: Node, value: Node) -> list[Statement]:
    """`v := stack_pop(s)` reads the top and then pops, which works for a local stack too."""
    match value:
        case Tree(data="call", children=[Token() as function, Token(type="NAME") as container]):
            if function in ("stack_pop", "queue_pop") and function not in scope.names.functions:
                change = container_statement(scope, function, [container])
                top = Tree("call", [function.respelled(function.replace("pop", "top")), container])
                return [assignment(scope, target, name, top), *change]
    return [assignment(scope, target, name, value)]


class BodyReader:
    """Translates one update or one function, and numbers its local slots. Arrays are copied cell by cell."""

    def __init__(self) -> None:
        self.slots = 0
        self.primed = False  # was an update spelt `x' = 0` or `x = 0`, as only versions before 3.4 allow?
        self.arrows = False  # or `x <- 0`, as only 3.4 does?

    def fresh(self, kind: Type, dimensions: tuple[int, ...] = ()) -> Data:
        first, self.slots = self.slots, self.slots + math.prod(dimensions)
        return arrange((Variable(slot, kind, local=True) for slot in range(first, self.slots)), dimensions)

    def block(self, scope: ImiExpressionReader, tree: Tree | None) -> tuple[Statement, ...]:
        return self.open_block(scope, tree)[0]

    def open_block(
        self, scope: ImiExpressionReader, tree: Tree | None
    ) -> tuple[tuple[Statement, ...], ImiExpressionReader]:
        """The statements, and the scope at their end."""
        statements: list[Statement] = []
        for node in parts(tree) if tree else ():
            if node.data == "local":
                name, type_tree, value = node.children
                word, dimensions = read_type(scope, type_tree)
                declaration, variable = self.declare(scope, discrete_type(scope, word), dimensions, name, value)
                statements += declaration
                scope = scope.binding(name, variable)
            else:
                statements += self.evaluating(scope, partial(self._statement, node))
        return tuple(statements), scope

    def evaluating(self, scope: ImiExpressionReader, build: Translation) -> Sequence[Statement]:
        """Translate one statement. A subclass may put others before it."""
        return build(scope)

    def declare(
        self, scope: ImiExpressionReader, kind: Type, dimensions: tuple[int, ...], name: Node, value: Node
    ) -> tuple[Sequence[Statement], Data]:
        """The statements that give a local variable its first value, and the variable."""
        variable = self.fresh(kind, dimensions)
        return self.evaluating(scope, lambda inner: assigning(inner, variable, name, value)), variable

    def returning(
        self, scope: ImiExpressionReader, kind: Type, dimensions: tuple[int, ...], node: Node
    ) -> tuple[Sequence[Statement], Data]:
        """What must run before a function returns, and what it returns."""
        return (), data_for(scope, node, kind, dimensions)

    def _statement(self, node: Tree, scope: ImiExpressionReader) -> Sequence[Statement]:
        nodes = parts(node)
        if node.data == "assignment":
            self.primed |= nodes[1].type in ("PRIME", "EQUAL")
            self.arrows |= nodes[1].type == "ARROW"
            return assigning(scope, scope.data(nodes[0]), nodes[0], nodes[-1])
        if node.data == "call" and nodes[0] in CHANGING and nodes[0] not in scope.names.functions:
            return container_statement(scope, nodes[0], nodes[1:])
        if node.data == "call":
            calls = [Evaluate(call) for call in cells(read_call(scope, nodes, "real")) if isinstance(call, Call)]
            if not calls and nodes[0] not in scope.names.functions:
                raise scope.source.error("the value of this call is not used", node, "assign it to a variable")
            return calls  # none, if the call was inlined
        if node.data == "conditional":
            return self._conditional(scope, *nodes)
        if node.data == "for_loop":
            return self._for_loop(scope, *nodes)
        if node.data == "while_loop":
            condition = scope.discrete(nodes[1], "bool", "the condition of a loop")
            return [While(condition, self.block(scope, nodes[2]), scope.source.place(node))]
        return self.block(scope, node)

    def _conditional(self, scope: ImiExpressionReader, test: Node, then: Any, otherwise: Any) -> tuple[Statement, ...]:
        condition = scope.discrete(test, "bool", "the condition of an update")
        choice = If(condition, self.block(scope, then), self.block(scope, otherwise))
        if isinstance(condition, Constant):
            kept = choice.then if condition.value else choice.otherwise
            return kept or ((If(condition, ()),) if scope.inline else ())  # it shows that no call in the test counts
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
