"""Exact evaluation of expressions and updates, compiled to closures.

Clocks and parameters evaluate to whatever the environment holds for them: numbers, or `Affine` forms. So one
evaluator replays a concrete run, and also turns a guard into linear constraints.
"""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from operator import add, sub
from typing import Any

from pta.errors import InputError, Place
from pta.linear import Number, Piece, Region, Relation, constraint
from pta.model import Declaration
from pta.model.cases import require_few_cases
from pta.model.expressions import (
    COMPARISONS,
    ActionTaken,
    Assign,
    Call,
    Clock,
    Constant,
    Draw,
    Evaluate,
    Expression,
    Function,
    If,
    InLocation,
    Operation,
    Operator,
    Parameter,
    Select,
    Statement,
    Value,
    Variable,
    While,
)
from pta.model.operations import EXACT, checked_bits
from pta.runtime.limits import poll

MOST_ITERATIONS = 1_000_000
_WORK_BETWEEN_POLLS = 1000  # rounds of loops, calls, and words of long numbers
_WORD = 1 << 64
NEGATIONS: dict[str, Operator] = {"=": "!=", "!=": "=", "<": ">=", "<=": ">", ">=": "<", ">": "<="}
_NOT_LINEAR = "clocks and parameters can only be added and multiplied by numbers, in guards and in clock updates"


class Affine:
    """A linear form: a coefficient for each parameter, then for each clock, then a constant."""

    __slots__ = ("numbers",)

    def __init__(self, numbers: Iterable[Number]) -> None:
        self.numbers = tuple(numbers)

    def __add__(self, other: "Affine | Number") -> "Affine":
        if isinstance(other, Affine):
            return Affine(map(add, self.numbers, other.numbers))
        return Affine((*self.numbers[:-1], self.numbers[-1] + other))

    def __sub__(self, other: "Affine | Number") -> "Affine":
        return Affine(map(sub, self.numbers, other.numbers)) if isinstance(other, Affine) else self + -other

    def __rsub__(self, other: Number) -> "Affine":
        return -self + other

    def __mul__(self, factor: "Affine | Number") -> "Affine":
        if isinstance(factor, Affine):
            raise TypeError
        return Affine([number and number * factor for number in self.numbers])

    def __neg__(self) -> "Affine":
        return self * -1

    def __eq__(self, other: object) -> bool:
        raise TypeError  # its truth depends on the valuation

    __radd__, __rmul__ = __add__, __mul__


def unit_forms(dimension: int) -> list[Affine]:
    return list(_unit_forms(dimension))


@functools.lru_cache(maxsize=4)
def _unit_forms(dimension: int) -> tuple[Affine, ...]:
    return tuple(Affine((*[0] * axis, 1, *[0] * (dimension - axis))) for axis in range(dimension))


class Environment:
    """What expressions read and updates write. `values` and `clocks` must be lists if updates are to run."""

    __slots__ = ("action", "clocks", "declarations", "locals", "locations", "parameters", "values", "work")

    def __init__(
        self,
        locations: Sequence[int] = (),
        values: Sequence[Value] = (),
        clocks: Sequence[Affine | Number] = (),
        parameters: Sequence[Affine | Number] = (),
        action: str | None = None,
    ) -> None:
        self.locations, self.parameters, self.action = locations, parameters, action
        self.values: Any = values
        self.clocks: Any = clocks
        self.locals: dict[int, Any] = {}
        self.declarations: Sequence[Declaration] = ()  # if given, assignments must keep to their ranges
        self.work = 0

    def spend(self, work: int) -> None:
        """Let the limits in force stop a long evaluation. A short one always finishes."""
        self.work += work
        if self.work > _WORK_BETWEEN_POLLS:
            self.work = 0
            poll()

    def kept(self, value: Any, place: Place | None) -> Any:
        """Check the length of a value that is assigned, passed to a function or returned from one.

        Those are the only ways in which a model can square a number again and again.
        """
        if (type(value) is int and not -_WORD < value < _WORD) or type(value) is Fraction:
            self.spend(checked_bits(value, place) // 64)
        return value


Evaluator = Callable[[Environment], Any]
Condition = Callable[[Environment], Piece | None]  # None is false
Cases = Callable[[Environment], Region]


def compile_expression(node: Expression) -> Evaluator:
    match node:
        case Constant(value=value):
            plain = value.numerator if isinstance(value, Fraction) and value.denominator == 1 else value
            return lambda _: plain
        case Variable(index=index, local=False):
            return lambda state: state.values[index]
        case Variable(index=index):
            return lambda state: state.locals[index]
        case Clock(index=index):
            return lambda state: state.clocks[index]
        case Parameter(index=index):
            return lambda state: state.parameters[index]
        case InLocation(automaton=automaton, location=location):
            return lambda state: state.locations[automaton] == location
        case ActionTaken(action=action):
            return lambda state: state.action == action
        case Operation():
            return _compile_operation(node)
        case Select():
            options, choose = [compile_expression(option) for option in node.options], _compile_index(node)
            return lambda state: options[choose(state)](state)
        case Call():
            return _compile_call(node)
        case Draw():
            raise InputError(
                f"a variable drawn from a {node.distribution} distribution cannot be analysed exactly",
                node.place,
                "simulate this model with smc",
            )
    raise InputError("only a condition on one state can stand here, not a temporal or probabilistic formula")


def _divide(dividend: Any, divisor: Any) -> Any:
    return dividend * EXACT["/"](1, divisor) if isinstance(dividend, Affine) else EXACT["/"](dividend, divisor)


def _compile_operation(node: Operation) -> Evaluator:
    operands = [compile_expression(operand) for operand in node.operands]
    if node.operator == "if":
        condition, then, otherwise = operands
        return lambda state: then(state) if condition(state) else otherwise(state)
    if node.operator in ("and", "or"):
        deciding = node.operator == "or"

        def connect(state: Environment) -> bool:
            for operand in operands:
                if operand(state) == deciding:
                    return deciding
            return not deciding

        return connect
    function = _divide if node.operator == "/" else EXACT[node.operator]
    if node.operator == "pow" and node.kind == "real":
        base = operands[0]
        operands[0] = lambda state: base(state) * Fraction(1)
    first, last, binary = operands[0], operands[-1], len(operands) == 2

    def apply(state: Environment) -> Any:
        try:
            return function(first(state), last(state)) if binary else function(*[each(state) for each in operands])
        except (TypeError, AttributeError):
            raise InputError(f"this '{node.operator}' is not linear", node.place, _NOT_LINEAR) from None
        except (ArithmeticError, ValueError) as error:
            raise InputError(str(error), node.place) from None

    return apply


def _compile_index(node: Select) -> Callable[[Environment], int]:
    evaluate, size = compile_expression(node.index), len(node.options)

    def choose(state: Environment) -> int:
        index: int = evaluate(state)
        if not 0 <= index < size:
            raise InputError(f"the index {index} is out of the range 0..{size - 1}", node.place)
        return index

    return choose


@functools.lru_cache(maxsize=256)
def _compile_body(function: Function) -> Evaluator:
    return compile_statements(function.body)


def _compile_call(node: Call) -> Evaluator:
    arguments, body = [compile_expression(argument) for argument in node.arguments], _compile_body(node.function)
    place = node.place

    def call(state: Environment) -> Any:
        state.spend(1)
        frame = dict(enumerate([state.kept(argument(state), place) for argument in arguments]))
        outer, state.locals = state.locals, frame
        try:
            return state.kept(body(state), place)
        finally:
            state.locals = outer

    return call


def _compile_target(target: Expression, place: Place | None) -> Callable[[Environment], tuple[Any, int]]:
    """Where a value goes: a container and a key."""
    if isinstance(target, Select):
        options, choose = [_compile_target(option, place) for option in target.options], _compile_index(target)
        return lambda state: options[choose(state)](state)
    assert isinstance(target, Variable | Clock)
    field = "clocks" if isinstance(target, Clock) else "locals" if target.local else "values"
    return lambda state: (getattr(state, field), target.index)


def _check_value(state: Environment, variable: int, value: Any, place: Place | None) -> None:
    if isinstance(value, Affine):
        raise InputError("a discrete variable cannot take a clock's or parameter's value", place)
    if state.declarations and (ends := state.declarations[variable].range) and not ends[0] <= value <= ends[1]:
        name = state.declarations[variable].name
        raise InputError(f"this update gives '{name}' the value {value}, outside {ends[0]}..{ends[1]}", place)


def _compile_statement(statement: Statement) -> Evaluator:
    """The closure's result is that of the `Return` that it met, or None."""
    if isinstance(statement, Assign):
        targets = [_compile_target(target, statement.place) for target in statement.targets]
        values = [compile_expression(value) for value in statement.values]

        def assign(state: Environment) -> None:
            for (store, key), value in [(t(state), v(state)) for t, v in zip(targets, values, strict=True)]:
                if store is state.values:
                    _check_value(state, key, value, statement.place)
                store[key] = state.kept(value, statement.place)

        return assign
    if isinstance(statement, If):
        condition = compile_expression(statement.condition)
        then, otherwise = compile_statements(statement.then), compile_statements(statement.otherwise)
        return lambda state: then(state) if condition(state) else otherwise(state)
    if isinstance(statement, While):
        condition, body = compile_expression(statement.condition), compile_statements(statement.body)

        def loop(state: Environment) -> Any:
            for _ in range(MOST_ITERATIONS + 1):
                if not condition(state):
                    return None
                state.spend(1)
                if (result := body(state)) is not None:
                    return result
            raise InputError(f"this loop runs past the limit of {MOST_ITERATIONS} iterations", statement.place)

        return loop
    if isinstance(statement, Evaluate):
        call = _compile_call(statement.call)

        def discard(state: Environment) -> None:
            call(state)

        return discard
    return compile_expression(statement.value)


def compile_statements(statements: Sequence[Statement]) -> Evaluator:
    steps = [_compile_statement(statement) for statement in statements]

    def run(state: Environment) -> Any:
        for step in steps:
            if (result := step(state)) is not None:
                return result
        return None

    return run


def is_timed(node: Expression) -> bool:
    """Whether an expression mentions a clock or a parameter."""
    pending = [node]
    for part in pending:  # this runs several times on every guard of a model, so it spares the generators
        if type(part) is Clock or type(part) is Parameter:
            return True
        pending += part.children
    return False


def compile_condition(node: Expression, wanted: bool = True) -> Condition:
    """Like `compile_cases`, for a condition that must be convex."""
    cases = compile_cases(node, wanted)
    return lambda state: only_case(cases(state), node)


def only_case(cases: Region, condition: Expression) -> Piece | None:
    if len(cases) > 1:
        message, place = "this condition on clocks or parameters is not convex", getattr(condition, "place", None)
        raise InputError(message, place, "only a guard can be a disjunction of such constraints")
    return cases[0] if cases else None


def compile_cases(node: Expression, wanted: bool = True) -> Cases:
    """The convex pieces in which `node` has the value `wanted`, which may overlap. Clocks are `Affine` forms."""
    if not (isinstance(node, Operation | Select) and is_timed(node)):
        evaluate = compile_expression(node)
        return lambda state: ((),) if evaluate(state) == wanted else ()
    if isinstance(node, Select):
        options, choose = [compile_cases(option, wanted) for option in node.options], _compile_index(node)
        return lambda state: options[choose(state)](state)
    if node.operator == "not":
        return compile_cases(node.operands[0], not wanted)
    if node.operator in COMPARISONS:
        return _compile_comparison(node, node.operator if wanted else NEGATIONS[node.operator])
    if node.operator == "if":
        test, then, otherwise = node.operands
        sides = ((True, then), (False, otherwise))
        return _one_of([_all_of([compile_cases(test, on), compile_cases(side, wanted)], node) for on, side in sides])
    parts = [compile_cases(operand, wanted) for operand in node.operands]
    return _all_of(parts, node) if (node.operator == "and") == wanted else _one_of(parts)


def _all_of(parts: list[Cases], node: Operation) -> Cases:
    def all_of(state: Environment) -> Region:
        found: Region = ((),)
        for part in parts:
            if not (cases := part(state)):
                return ()
            if cases != ((),):
                found = tuple([piece + case for piece in found for case in cases])
                require_few_cases(len(found), node.place)
        return found

    return all_of


def _one_of(parts: list[Cases]) -> Cases:
    def one_of(state: Environment) -> Region:
        found: Region = ()
        for part in parts:
            if () in (cases := part(state)):
                return ((),)
            found += cases
        return tuple(dict.fromkeys(found))

    return one_of


def _compile_comparison(node: Operation, operator: str) -> Cases:
    left, right = map(compile_expression, node.operands[::-1] if "<" in operator else node.operands)
    operator = operator.replace("<", ">")
    relation: Relation = ">" if operator == ">" else ">=" if operator == ">=" else "="

    def compare(state: Environment) -> Region:
        difference = left(state) - right(state)
        *coefficients, rest = difference.numbers if isinstance(difference, Affine) else (difference,)
        if not any(coefficients):
            return ((),) if constraint((), rest, relation).holds(()) != (operator == "!=") else ()
        part = constraint(coefficients, rest, relation)
        return tuple((side.negated(),) for side in part.inequalities()) if operator == "!=" else ((part,),)

    return compare


def expressions_read(statements: Iterable[Statement]) -> Iterator[Expression]:
    """Every expression that running the statements may evaluate. Targets count only for their indices."""
    for statement in statements:
        if isinstance(statement, Assign):
            yield from statement.values
            for target in statement.targets:
                yield from (node.index for node in target.walk() if isinstance(node, Select))
        elif isinstance(statement, If):
            yield statement.condition
            yield from expressions_read(statement.then + statement.otherwise)
        elif isinstance(statement, While):
            yield statement.condition
            yield from expressions_read(statement.body)
        else:
            yield statement.call if isinstance(statement, Evaluate) else statement.value


def nodes_read(expressions: Iterable[Expression]) -> Iterator[Expression]:
    """All nodes of the expressions, and of the functions that they call."""
    entered = set[Function]()
    for expression in expressions:
        for node in expression.walk():
            yield node
            if isinstance(node, Call):
                for function in _reached_from(node.function):
                    if function not in entered:
                        entered.add(function)
                        yield from _own_nodes(function)


@functools.lru_cache(maxsize=1 << 12)
def _own_nodes(function: Function) -> tuple[Expression, ...]:
    """A node that the body shares among several of its parts, like the cell of an array, is listed once."""
    return tuple({id(node): node for each in expressions_read(function.body) for node in each.walk()}.values())


@functools.lru_cache(maxsize=1 << 12)
def _reached_from(function: Function) -> tuple[Function, ...]:
    """The function, and those that it calls, directly or not."""
    called = {node.function: None for node in _own_nodes(function) if isinstance(node, Call)}
    return tuple(dict.fromkeys([function, *(each for callee in called for each in _reached_from(callee))]))


def assignments(statements: Iterable[Statement]) -> Iterator[Assign]:
    """Every assignment that running the statements may perform, in called functions too."""
    pending = list(statements)
    calls = (node for each in expressions_read(pending) for node in each.walk() if isinstance(node, Call))
    for function in {function: None for call in calls for function in _reached_from(call.function)}:
        pending += function.body
    while pending:
        statement = pending.pop()
        if isinstance(statement, Assign):
            yield statement
        elif isinstance(statement, If):
            pending += statement.then + statement.otherwise
        elif isinstance(statement, While):
            pending += statement.body
