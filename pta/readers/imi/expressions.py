"""From syntax trees to typed expressions."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from pta.errors import InputError, unknown_name
from pta.model.expressions import (
    FALSE,
    TRUE,
    Call,
    Clock,
    Compound,
    Constant,
    Expression,
    InLocation,
    Operator,
    Parameter,
    Select,
    constant,
)
from pta.model.operations import as_real, operation
from pta.readers.imi.calls import read_call
from pta.readers.imi.containers import is_list, item_of, joint_type, word_literal
from pta.readers.imi.names import Data, NewArray, arrange, cells, indexed_name, mapped, shape
from pta.readers.imi.scope import ImiScope, TypeContext
from pta.readers.parsing import MAX_NESTING, warn
from pta.readers.qualified import respelled
from pta.readers.trees import Node, Token, parts

_RELATIONS: Mapping[str, Operator] = {
    "LESS": "<", "AT_MOST": "<=", "EQUAL": "=", "DIFFERENT": "!=", "AT_LEAST": ">=", "GREATER": ">",
}  # fmt: skip


class ImiExpressionReader(ImiScope):
    """Translates the expressions of one place in a file."""

    def data(self, node: Node, context: TypeContext | None = None) -> Data:
        if not isinstance(node, Token):
            return _RULES[node.data](self, node.children, context or (node,))
        if node.type == "NAME":
            return self.lookup(node)
        if node.type != "NUMBER":
            return TRUE if node.type == "TRUE" else FALSE
        return self.names.numerals.get(node) or self._numeral(node)

    def _numeral(self, token: Token) -> Expression:
        if "e" not in token and "E" not in token:
            found = self.names.numerals[token] = constant(self.source.number(token))
            return found
        if (exponent := re.search(r"[eE]\d*", token)) and exponent.group() in self.names.data:
            hint = f"write {token[: exponent.start()]}*{token[exponent.start() :]}, or the number without an exponent"
            raise self.source.error(f"'{token}' is ambiguous, as '{exponent.group()}' is declared", token, hint)
        return constant(self.source.number(token))

    def lookup(self, name: Token) -> Data:
        if name in self.bound:
            return self.bound[name]
        found = self.names.data.get(respelled(name, self.names.data) if "." in name else name)
        if found is None:
            if name in ("true", "false"):
                return constant(name == "true")
            array, *indices = re.split(r"___(?=\d+(?:___|$))", name)
            if indices and array in self.names.data and all(map(str.isdigit, indices)):
                numbers = [name.respelled(index, "NUMBER") for index in indices]
                return self._indexed([name.respelled(array), *numbers], "real")
            raise unknown_name("name", name, [*self.bound, *self.names.data], self.source.place(name))
        return found() if callable(found) else found

    def label(self, node: Node) -> str:
        """The name of an action or an automaton, with its indices worked out."""
        name, *indices = parts(node) or [node]
        base = self.aliases.get(name) or indexed_name(name)
        if not indices:
            return base
        return base + "".join(f"[{self.known(index, 'int', 'this index')}]" for index in indices)

    def each(self, name: Token, first: Node, last: Node) -> Iterator["ImiExpressionReader"]:
        values = range(self.known(first, "int", "a bound"), self.known(last, "int", "a bound") + 1)
        self.names.expand(values.stop - values.start, self.source.place(name))
        return (self.binding(name, constant(value)) for value in values)

    def location(self, automaton: Node, location: Token) -> InLocation:
        name = self.label(automaton)
        name = name if name in self.names.automata else respelled(name, self.names.automata)
        if name not in self.names.automata:
            raise unknown_name("automaton", name, self.names.automata, self.source.place(automaton))
        index, locations = self.names.automata[name]
        if location not in locations:
            raise unknown_name("location", location, locations, self.source.place(location))
        return InLocation(index, locations[location])

    # One method for each rule of the grammar.

    def _implication(self, nodes: list[Any], context: TypeContext) -> Data:
        self._short(nodes)
        result = self.typed(nodes[0], "bool")
        for sign, node in zip(nodes[1::2], nodes[2::2], strict=True):
            result = self.apply("or", [self.apply("not", [result], sign), self.typed(node, "bool")], sign)
        return result

    def _disjunction(self, nodes: list[Any], context: TypeContext) -> Data:
        return self.apply("or", [self.typed(node, "bool") for node in nodes], nodes[0])

    def _conjunction(self, nodes: list[Any], context: TypeContext) -> Data:
        return self.apply("and", [self.typed(node, "bool") for node in nodes], nodes[0])

    def _negated(self, nodes: list[Any], context: TypeContext) -> Data:
        return self.apply("not", [self.typed(nodes[1], "bool")], nodes[0])

    def _for_all(self, nodes: list[Any], context: TypeContext) -> Data:
        return self.apply("and", [scope.typed(nodes[1], "bool") for scope in self.each(*parts(nodes[0]))], nodes[0])

    def _exists(self, nodes: list[Any], context: TypeContext) -> Data:
        return self.apply("or", [scope.typed(nodes[3], "bool") for scope in self.each(*nodes[:3])], nodes[0])

    def _compared(self, nodes: list[Any], context: TypeContext) -> Data:
        sides, sign = nodes[::2], nodes[1]
        return self.compare(_RELATIONS[sign.type], self.data(sides[0], sides), self.data(sides[1], sides), sign)

    def _inside(self, nodes: list[Any], context: TypeContext) -> Data:
        sign, sides = nodes[1], [nodes[0], *nodes[2:]]
        value, low, high = (self.scalar(side, sides) for side in sides)
        return self.apply("and", [self.apply(">=", [value, low], sign), self.apply("<=", [value, high], sign)], sign)

    def _in_location(self, nodes: list[Any], context: TypeContext) -> Data:
        automaton, sign, location = nodes
        if self.names.accepting is None:
            raise self.source.error("only properties can test a location", automaton, "share a variable or an action")
        test = self.location(automaton, location)
        return test if sign is None or sign.type == "EQUAL" else self.apply("not", [test], sign)

    def _accepting(self, nodes: list[Any], context: TypeContext) -> Data:
        if self.names.accepting is None:
            raise self.source.error("only properties can test 'accepting'", nodes[0])
        return self.names.accepting

    def _sum(self, nodes: list[Any], context: TypeContext) -> Data:
        terms = [self.scalar(node, context) for node in nodes[::2]]
        if len(terms) == 2:
            return self.apply("+" if nodes[1] == "+" else "-", terms, nodes[1])
        for index, sign in enumerate(nodes[1::2], 1):
            if sign == "-":
                terms[index] = self.apply("negate", [terms[index]], sign)
        return self.apply("+", terms, nodes[1])

    def _product(self, nodes: list[Any], context: TypeContext) -> Data:
        self._short(nodes)
        result = self.scalar(nodes[0], context)
        for sign, node in zip(nodes[1::2], nodes[2::2], strict=True):
            if sign == "*":
                result = self.apply("*", [result, self.scalar(node, context)], sign)
            elif not isinstance(node, Token) and node.data == "scaled":  # `1/2 x` is half of x
                divisor, factor = (self.scalar(part, context) for part in parts(node))
                result = self.apply("*", [self._divide(result, divisor, sign, context), factor], sign)
            else:
                result = self._divide(result, self.scalar(node, context), sign, context)
        return result

    def _divide(self, dividend: Expression, divisor: Expression, sign: Token, context: TypeContext) -> Expression:
        whole = dividend.type == divisor.type == "int" and self.numerals_type(context) == "int"
        result = self.apply("quotient" if whole else "/", [dividend, divisor], sign)
        if whole and isinstance(result, Constant) and operation("remainder", [dividend, divisor]) != constant(0):
            if not self.rounds:
                raise self.source.error("this division of ints has a remainder", sign, "write int_div(a, b) to drop it")
            self.names.roundings += 1
            warn(f"this division of ints is rounded to {result.value}, as in IMITATOR", self.source.place(sign))
        return result

    def _minus(self, nodes: list[Any], context: TypeContext) -> Data:
        return self.apply("negate", [self.scalar(nodes[1], context)], nodes[0])

    def _scaled(self, nodes: list[Any], context: TypeContext) -> Data:
        if nodes[0] == "0" and isinstance(nodes[1], Token) and re.fullmatch("b[01]+", nodes[1]):
            return word_literal(self, nodes[1])
        return self.apply("*", (self.scalar(nodes[0], context), self.scalar(nodes[1], context)), nodes[0])

    def _array(self, nodes: list[Any], context: TypeContext) -> Data:
        items = NewArray(self.data(node, context) for node in nodes[1:])
        if len({shape(item) for item in items}) > 1:
            raise self.source.error("the rows of this array differ in size", nodes[0])
        values = list(cells(items))
        self.names.expand(len(values), self.source.place(nodes[0]))
        types = {value.type for value in values}
        if any(isinstance(kind, Compound) for kind in types):
            joint_type(self, types, nodes[0])
            return items
        if len(types) < 2:
            return items
        if "bool" in types:
            raise self.source.error("type error: this array mixes Booleans and numbers", nodes[0])
        return mapped(as_real, items)

    def _indexed(self, nodes: list[Any], context: TypeContext) -> Data:
        data, (name, *indices) = self.data(nodes[0], context), nodes
        while indices:  # a list may hold arrays, and an array lists
            count = 1 if is_list(data) else len(shape(data)) or len(indices)
            if isinstance(data, Expression) and is_list(data):
                data = item_of(self, data, self.discrete(indices[0], "int", "an index"), name)
            else:
                data = self._cells_at(data, [name, *indices[:count]])
            indices = indices[count:]
        return data

    def _cells_at(self, data: Data, nodes: list[Any]) -> Data:
        indices = [self.discrete(node, "int", "an index") for node in nodes[1:]]
        if len(indices) > len(shape(data)) or 0 in shape(data):
            raise self.source.error("type error: this has more indices than the array has dimensions", nodes[-1])
        while indices and isinstance(data, tuple) and isinstance(first := indices[0], Constant):
            if not 0 <= first.value < len(data):  # an error only if it is ever evaluated
                break
            data, indices = data[int(first.value)], indices[1:]
        if not indices:
            return data
        place, dimensions, options = self.source.place(nodes[0]), shape(data), tuple(cells(data))
        if isinstance(options[0], Clock | Parameter) and isinstance(indices[0], Constant):
            raise InputError(f"the index {indices[0].value} is outside 0 .. {dimensions[0] - 1}", place)
        position = indices[0]
        for size, index in zip(dimensions[1:], indices[1:], strict=False):
            checked = Select(tuple(map(constant, range(size))), index, place)
            position = operation("+", [operation("*", [position, constant(size)]), checked])
        rest = dimensions[len(indices) :]
        if rest:
            self.repeatable([position], nodes[-1], "the index of a row")
        stride = len(options) // math.prod(dimensions[: len(indices)])
        return arrange((Select(options[offset::stride], position, place) for offset in range(stride)), rest)

    def _call(self, nodes: list[Any], context: TypeContext) -> Data:
        result = read_call(self, nodes, context)
        if isinstance(result, Call) and result.function.result is None:
            raise self.source.error(f"'{nodes[0]}' returns no value", nodes[0])
        return result

    def _short(self, nodes: list[Any]) -> None:
        if len(nodes) > 2 * MAX_NESTING:
            raise self.source.error(f"this chain has more than {MAX_NESTING} operators", nodes[0])


_RULES: Mapping[str, Callable[[ImiExpressionReader, list[Any], TypeContext], Data]] = {
    "implication": ImiExpressionReader._implication,
    "disjunction": ImiExpressionReader._disjunction,
    "conjunction": ImiExpressionReader._conjunction,
    "negated": ImiExpressionReader._negated,
    "for_all": ImiExpressionReader._for_all,
    "exists": ImiExpressionReader._exists,
    "compared": ImiExpressionReader._compared,
    "inside": ImiExpressionReader._inside,
    "in_location": ImiExpressionReader._in_location,
    "is_in": ImiExpressionReader._in_location,
    "accepting": ImiExpressionReader._accepting,
    "sum": ImiExpressionReader._sum,
    "product": ImiExpressionReader._product,
    "minus": ImiExpressionReader._minus,
    "scaled": ImiExpressionReader._scaled,
    "array": ImiExpressionReader._array,
    "indexed": ImiExpressionReader._indexed,
    "call": ImiExpressionReader._call,
}
