"""PRISM's filters, as `filter(max, query, states)` and in the older form `P=? [ path {states}{max} ]`."""

from typing import Protocol

from pta.errors import unknown_name
from pta.model import Model
from pta.model.expressions import TRUE, Expression
from pta.model.properties import Filter
from pta.readers.parsing import Source
from pta.readers.prism.expressions import Syntax
from pta.readers.trees import Token

_OF_NUMBERS = ("min", "max", "sum", "avg", "range", "argmin", "argmax")
_OF_CONDITIONS = ("count", "forall", "exists")
_OPERATORS = (*_OF_NUMBERS, *_OF_CONDITIONS, "first", "state", "print", "printall")
_SIGNS = {"+": "sum", "&": "forall", "|": "exists"}


class OperandReader(Protocol):
    source: Source
    model: Model

    def within(self, node: Syntax, in_path: bool, what: str | None) -> Expression: ...


def read_filter(reader: OperandReader, node: Syntax) -> Filter:
    word, *arguments = node.children[2:-1:2]
    if not isinstance(word, Token) or len(arguments) not in (1, 2):
        hint = 'as in filter(max, P=? [ F "done" ], x>0). Without the states, all are meant'
        raise reader.source.error("a filter takes an operator, a property and a set of states", node, hint)
    if (operator := _SIGNS.get(word, word.value)) not in _OPERATORS:
        raise unknown_name("filter", word.value, _OPERATORS, reader.source.place(word))
    return _filter(reader, operator, reader.within(arguments[0], False, None), arguments[1:], node)


def read_braces(reader: OperandReader, query: Expression, node: Syntax) -> Filter:
    states, *words = node.children[1::3]
    for word in words:
        if word not in ("min", "max"):
            raise reader.source.error("after a filter's states, only {min} and {max} may follow", word)
    operator = "state" if not words else "range" if len(set(words)) > 1 else words[0].value
    return _filter(reader, "forall" if query.type == "bool" else operator, query, [states], node)


def _filter(reader: OperandReader, operator: str, operand: Expression, states: list[Syntax], node: Syntax) -> Filter:
    if reader.model.kind == "timed" or not reader.model.automata:
        hint = "here a property speaks of the initial state"
        raise reader.source.error("filters are supported only on a dtmc, a ctmc or an mdp", node, hint)
    if operator in (_OF_NUMBERS if operand.type == "bool" else _OF_CONDITIONS):
        wanted = "a number" if operand.type == "bool" else "a Boolean"
        raise reader.source.error(f"type error: the filter '{operator}' needs {wanted}", node)
    condition = reader.within(states[0], False, "a filter's set of states") if states else TRUE
    return Filter(operator, operand, condition, reader.source.place(node))
