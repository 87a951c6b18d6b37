"""Reads QuaTEx, the language of expected values that VESTA introduced."""

import re
from collections.abc import Mapping

from pta.errors import InputError, unknown_name
from pta.model import Model
from pta.model.expressions import Expression, Type, Value, Variable
from pta.model.properties import Property
from pta.readers.formulas import FormulaReader
from pta.readers.parsing import Source, parse
from pta.readers.prism.expressions import Syntax
from pta.readers.trees import Token, Tree
from smc.monitors.expectation import Choice, Continue, Definition, DefinitionBody, Elapsed, Expectation, parts

_CLOCKS = {"time": Elapsed("time"), "steps": Elapsed("steps")}


def is_quatex(text: str) -> bool:
    return bool(re.search(r"\beval\s+E\s*\[", text))


def parse_quatex(
    text: str, model: Model, source: str = "<property>", constants: Mapping[str, Value] | None = None
) -> list[Property]:
    """One property for each `eval E[ ... ]`."""
    file = Source(source, text)
    items: list[Syntax] = parse("quatex", file).children
    written: dict[str, Syntax] = {}
    for item in items:
        if item.data == "definition" and written.setdefault(item.children[0].value, item) is not item:
            raise file.error(f"'{item.children[0]}' is defined twice", item)
    properties = []
    for item in items:
        if item.data == "query":
            first, _, _, body, last = item.children[:5]
            shown = " ".join(file.text[first.start : last.end].split())
            formula = _Reader(file, model, constants or {}, written).expectation(body)
            properties.append(Property(formula, shown, file.place(first)))
    if not properties:
        raise InputError("there is nothing to evaluate", file.at(1, 1), "end with a line like: eval E[ Count() ];")
    return properties


class _Reader(FormulaReader):
    """A definition is read once for each list of argument types that it is called with."""

    def __init__(self, source: Source, model: Model, constants: Mapping[str, Value], written: dict[str, Syntax]):
        super().__init__(source, model, constants)
        self.meanings = self._globals = {**_CLOCKS, **self.meanings}
        self._written = written
        self._instances: list[tuple[str, tuple[Type, ...]]] = [("", ())]
        self._expanding: list[str] = []

    def expectation(self, query: Syntax) -> Expectation:
        definitions = [Definition((), self._body(query))]
        while len(definitions) < len(self._instances):
            name, types = self._instances[len(definitions)]
            self._bind(name, [Variable(index, kind, True) for index, kind in enumerate(types)])
            definitions.append(Definition(types, self._body(self._written[name].children[-1])))
        self._refuse_circles(definitions)
        return Expectation(tuple(definitions))

    def _bind(self, name: str, arguments: list[Expression]) -> None:
        self.meanings = self._globals | dict(zip(self._written[name].children[1:-1], arguments, strict=True))

    def _arguments(self, call: Syntax) -> list[Expression]:
        name = call.children[0]
        if name not in self._written:
            raise unknown_name("definition", name, self._written, self.source.place(name))
        arguments, wanted = call.children[2:-1:2], len(self._written[name].children) - 2
        if len(arguments) != wanted:
            raise self.source.error(
                f"'{name}' takes {wanted} argument{'s' * (wanted != 1)}, not {len(arguments)}", name
            )
        return [self.read(argument) for argument in arguments]

    def _continue(self, call: Syntax, next_state: bool) -> Continue:
        arguments = self._arguments(call)
        instance = call.children[0].value, tuple(argument.type for argument in arguments)
        if instance not in self._instances:
            self._instances.append(instance)
        return Continue(self._instances.index(instance), tuple(arguments), next_state)

    def _body(self, node: Syntax) -> DefinitionBody:
        while isinstance(node, Tree) and node.data == "group":
            node = node.children[1]
        if isinstance(node, Tree) and node.data == "choice":
            condition, then, otherwise = node.children
            return Choice(self.typed(condition, "bool", "a condition"), self._body(then), self._body(otherwise))
        if isinstance(node, Tree) and node.data == "next":
            return self._continue(node.children[0], next_state=True)
        if isinstance(node, Tree) and node.data == "call" and node.children[0] in self._written:
            return self._continue(node, next_state=False)
        return self.read(node)

    def read(self, node: Syntax) -> Expression:
        """Within an expression, a definition that stays in the current state is expanded."""
        if isinstance(node, Token):
            return super().read(node)
        if node.data == "choice":
            condition = self.typed(node.children[0], "bool", "a condition")
            token = next(node.tokens())
            return self.apply("if", [condition, *map(self.read, node.children[1:])], token)
        name = node.children[0]
        if node.data == "next" or (node.data == "call" and name in self._expanding):
            hint = "carry the partial result in an argument, as in: Sum(total) = ... # Sum(total + x)"
            message = f"'{self._expanding[0]}' steps or recurses, so it must be the whole value of a branch"
            raise self.source.error(message, node, hint)
        if node.data == "call" and name in self._written:
            outer = self.meanings
            self._bind(name, self._arguments(node))
            self._expanding.append(name.value)
            expansion = self.read(self._written[self._expanding[-1]].children[-1])
            self._expanding.pop()
            self.meanings = outer
            return expansion
        if node.data == "call" and len(node.children) == 3:  # time(), or a formula or a variable written as a call
            return _CLOCKS.get(name) or self.name(name)
        return super().read(node)

    def _refuse_circles(self, definitions: list[Definition]) -> None:
        calls = [
            {part.definition for part in parts(each.body) if isinstance(part, Continue) and not part.next_state}
            for each in definitions
        ]
        for start, reached in enumerate(calls):
            while more := set().union(*(calls[number] for number in reached)) - reached:
                reached = reached | more
            if start in reached:
                name = self._instances[start][0]
                hint = f"write # {name}(...) to go on in the next state"
                raise self.source.error(f"'{name}' calls itself without a step", self._written[name], hint)
