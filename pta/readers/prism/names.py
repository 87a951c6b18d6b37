"""What the names in a PRISM model mean: constants, parameters, formulas and variables."""

from collections.abc import Collection, Mapping, Sequence

from pta.errors import InputError, Place, unknown_name
from pta.model.expressions import COMPARISONS, Clock, Constant, Expression, Operation, Parameter, Value, Variable
from pta.readers.parsing import Source
from pta.readers.prism.expressions import ExpressionReader, Syntax, constant_type, convert_constant
from pta.readers.trees import Token


class MissingValue(InputError):
    """A constant without a value is needed."""


def missing_value(name: str, place: Place, why: str = "") -> MissingValue:
    return MissingValue(f"the constant '{name}' has no value{why}", place, f"give it one with --const {name}=VALUE")


class PrismNames(ExpressionReader):
    """Reads expressions at the top level of a model. Constants and formulas are read when first used, in any order."""

    def __init__(self, source: Source, given: Mapping[str, Value], timed: bool) -> None:
        super().__init__(source)
        self.given, self.timed = given, timed
        self.declared: dict[str, Token] = {}
        self.constants: dict[str, Syntax] = {}
        self.formulas: dict[str, Syntax] = {}
        self.meanings: dict[str, Expression] = {}
        self.parameters: list[str] = []
        self.requested: Collection[str] = ()  # the parameters that the user named, unlike those that lack a value
        self._open: list[str] = []

    def declare(self, name: str, token: Token) -> None:
        if name in self.declared:
            first = self.source.place(self.declared[name])
            raise self.source.error(f"'{name}' is declared twice", token, f"it is first declared on line {first.line}")
        self.declared[name] = token

    def name(self, token: Token) -> Expression:
        return self.resolve(token.value, token)

    def resolve(self, name: str, token: Token) -> Expression:
        if name in self.meanings:
            return self.meanings[name]
        if name not in self.declared:
            raise unknown_name("name", name, self.declared, self.source.place(token))
        if name in self._open:
            cycle = " -> ".join([*self._open[self._open.index(name) :], name])
            raise self.source.error(f"'{name}' is defined in terms of itself: {cycle}", token)
        self._open.append(name)
        try:
            meaning = self.read(self.formulas[name]) if name in self.formulas else self._constant(name, token)
        finally:
            self._open.pop()
        self.meanings[name] = meaning
        return meaning

    def _constant(self, name: str, use: Token) -> Expression:
        keyword, token, body = self.constants[name].children
        kind, place = constant_type(keyword), self.source.place(token)
        if name in self.parameters:
            return Parameter(self.parameters.index(name))
        if name in self.given:
            value = self.given[name]
        elif body is None:
            raise missing_value(name, self.source.place(use))
        else:
            meaning = self.typed(body, "bool" if kind == "bool" else "real", f"the constant '{name}'")
            leaves = {type(part) for part in meaning.walk()}
            if Parameter in leaves and not leaves & {Variable, Clock}:
                return meaning
            value = self.known(meaning, body, f"the value of '{name}'").value
        if self.timed and self.given and kind == "int" and value.denominator != 1:
            kind = "real"  # a timing parameter takes rational values even if declared `int`
        return convert_constant(name, value, kind, place)

    def explain_type_error(self, operands: Sequence[Expression], place: Place) -> None:
        for operand in operands:
            self.forbid_parameters(operand, place)

    def forbid_parameters(self, expression: Expression, place: Place) -> None:
        if not self.parameters or isinstance(expression, Constant):
            return
        for part in expression.walk():
            if isinstance(part, Parameter):
                raise self.not_a_parameter(part, place)

    def forbid_counts(self, expression: Expression, place: Place) -> None:
        """A parameter takes every real value, and between the integers a counter would never reach it."""
        for node in expression.walk() if self.parameters else ():
            if not isinstance(node, Operation) or node.operator not in COMPARISONS or node.operands[0].type == "bool":
                continue
            parts = list(node.walk())
            names = (self.parameters[part.index] for part in parts if isinstance(part, Parameter))
            count = next((name for name in names if constant_type(self.constants[name].children[0]) == "int"), None)
            if count and any(isinstance(part, Variable) for part in parts):
                raise InputError(
                    f"'{count}' cannot be a parameter: it is an integer, and here it is compared with a variable",
                    node.place or place,
                    f"give it one value, or try each with smc --const {count}=1:10; if fractions have a meaning,"
                    " declare it double",
                )

    def not_a_parameter(self, parameter: Parameter, place: Place) -> InputError:
        name = self.parameters[parameter.index]
        rule = "a timing parameter meets only clocks, in linear constraints"
        if name in self.requested:
            return InputError(
                f"'{name}' cannot be a parameter here", place, rule if self.timed else "give it one value"
            )
        return missing_value(name, place, f", and is not a parameter: {rule}")


class Renamed(ExpressionReader):
    """Reads expressions inside a module. Formulas are expanded first; then all names are replaced at once."""

    def __init__(self, names: PrismNames, renaming: Mapping[str, Token]) -> None:
        super().__init__(names.source)
        self.names, self.renaming = names, renaming
        self.measures = names.measures
        self._formulas: dict[str, Expression] = {}

    def rename(self, token: Token) -> Token:
        return self.renaming.get(token.value, token)

    def name(self, token: Token) -> Expression:
        if not self.renaming or token.value not in self.names.formulas:
            return self.names.name(self.rename(token))
        if token.value not in self._formulas:
            self.names.name(token)  # refuses a cycle
            self._formulas[token.value] = self.read(self.names.formulas[token.value])
        return self._formulas[token.value]

    def explain_type_error(self, operands: Sequence[Expression], place: Place) -> None:
        self.names.explain_type_error(operands, place)
