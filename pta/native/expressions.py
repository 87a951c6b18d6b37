"""The one compiler from expressions and statements to native code.

Integers are 64 bits wide, and leaving that range is an error. Reals are doubles that stand for exact numbers, so two
that differ only by rounding compare as equal: 0.1 + 0.2 = 0.3 holds here as it does in the exact evaluator.
"""

import copy
import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Self

from pta.errors import InputError, Place
from pta.linear import Number
from pta.model import Declaration
from pta.model.expressions import (
    COMPARISONS,
    Assign,
    Call,
    Constant,
    Draw,
    Evaluate,
    Expression,
    Function,
    If,
    Operation,
    Return,
    Select,
    Statement,
    Type,
    Value,
    Variable,
    While,
    constant,
)
from pta.model.operations import operation
from pta.model.ranges import Ranges
from pta.native.code import Code, Routine
from pta.native.random import Stream
from pta.native.terms import BOOL, INT, REAL, Cell, NativeType, Term

KINDS: Mapping[Type, NativeType] = {"bool": BOOL, "int": INT, "real": REAL}
ROUNDING = 2.0**-46  # the relative difference below which two reals are the same number
MOST_ITERATIONS = 10_000_000
_OVERFLOW = "an integer does not fit in 64 bits"
_TOTAL = COMPARISONS | {"and", "or", "not", "min", "max", "if"}


def as_double(number: Number, place: Place | None = None) -> float:
    try:
        return float(number)
    except OverflowError:
        raise InputError("a number is too large for simulation, whose reals end at 1e308", place) from None


def compare(relation: str, difference: Term, slack: Term) -> Term:
    """Whether `difference` is in this relation to zero, where anything within `slack` of zero is zero."""
    if relation in ("=", "!="):
        return abs(difference) <= slack if relation == "=" else abs(difference) > slack
    if relation in ("<=", ">"):
        return difference <= slack if relation == "<=" else difference > slack
    return difference >= -slack if relation == ">=" else difference < -slack


class Compiler:
    """Emits code at the current point of `code`.

    `variables` holds the value of each declared variable: cells, or any terms if nothing is assigned.
    `special` is asked first about every expression, and must answer for parameters, locations and formulas.
    `on_clocks` is asked next.
    """

    def __init__(
        self,
        code: Code,
        declarations: Sequence[Declaration],
        variables: Sequence[Term],
        stream: Stream | None = None,
        special: Callable[[Expression], Term | None] = lambda _: None,
    ) -> None:
        self.code, self.declarations, self.stream, self.special = code, declarations, stream, special
        self.reads = self.writes = self._shared = variables
        self.on_clocks: Callable[[Compiler, Expression], Term | None] = lambda _compiler, _node: None
        self.on_write: Callable[[Expression, Term, Term], None] = lambda _target, _cell, _value: None
        self.ranges = Ranges(declarations)
        self.locals: dict[tuple[int, Type], Cell] = {}
        self._functions: dict[Function, Routine] = {}
        self._place: Place | None = None

    def scope(self, reads: Sequence[Term] | None = None, writes: Sequence[Term] | None = None) -> Self:
        """A compiler with local variables of its own, which may keep the model's variables in other cells."""
        other = copy.copy(self)
        other.reads, other.writes, other.locals = reads or self.reads, writes or self.writes, {}
        return other

    # Expressions

    @staticmethod
    def plain(value: Value, kind: Type, place: Place | None = None) -> int | float:
        if kind == "real":
            return as_double(value, place)
        if not -(2**63) <= value < 2**63:
            raise InputError(f"{_OVERFLOW}, the limit of simulation", place)
        return int(value)

    def storage(self, kind: Type) -> NativeType:
        return self.code.real if kind == "real" else KINDS[kind]

    def real(self, expression: Expression) -> Term:
        return self.value(expression).to(REAL)

    def value(self, expression: Expression) -> Term:
        answer = self.special(expression)
        if answer is not None or (answer := self.on_clocks(self, expression)) is not None:
            return answer.get()
        match expression:
            case Constant(value, kind):
                return self.code.term(self.plain(value, kind, self._place), KINDS[kind])
            case Variable(index, _, local):
                return (self.local(expression) if local else self.reads[index]).get()
            case Operation():
                self._place = expression.place or self._place
                return self._operation(expression).to(KINDS[expression.kind])
            case Select(options):
                kind = "real" if any(option.type == "real" for option in options) else expression.type
                result = self.code.local(self.storage(kind), 0)
                for option in self.options(expression):
                    result.set(self.value(option))
                return result.get()
            case Call(function, arguments):
                return self._function(function)(*(self.value(argument) for argument in arguments))
            case Draw():
                return self._draw(expression)
        raise InputError(f"simulation cannot evaluate a '{type(expression).__name__}' formula here", self._place)

    def local(self, variable: Variable) -> Cell:
        key = variable.index, variable.kind
        if key not in self.locals:
            self.locals[key] = self.code.local(self.storage(variable.kind))
        return self.locals[key]

    def options(self, selection: Select) -> Iterator[Expression]:
        """Iterate over this to write the code for each option."""
        index, count = self.value(selection.index), len(selection.options)
        message = f"the index {{value}} is out of range 0..{count - 1}"
        self.code.fail_if((index < 0) | (index >= count), message, selection.place, index)
        for case in self.code.switch(index, count):
            yield selection.options[case]

    def is_total(self, expression: Expression) -> bool:
        """Whether evaluating it can neither fail nor change anything, so that it needs no branch around it."""
        if not isinstance(expression, Operation):
            return not expression.children and not isinstance(expression, Call | Draw)
        if expression.operator == "/":
            low, high = self.ranges(expression.operands[1])
            safe = low > 0 or high < 0
        elif expression.operator in ("+", "-", "*", "negate", "abs"):
            safe = expression.kind == "real" or self._fits(expression)
        else:
            safe = expression.operator in _TOTAL
        return safe and all(self.is_total(operand) for operand in expression.operands)

    def _fits(self, expression: Expression) -> bool:
        low, high = self.ranges(expression)
        return low > -(2**63) and high < 2**63

    def _operation(self, node: Operation) -> Term:
        code, operator = self.code, node.operator
        if operator in ("and", "or"):
            return self._connective(node)
        if operator == "if":
            return self._conditional(node)
        if operator in COMPARISONS:
            return self._comparison(node)
        operands = [self.value(operand) for operand in node.operands]
        if node.kind == "real":
            operands = [operand.to(REAL) for operand in operands]
        first, last = operands[0], operands[-1]
        match operator:
            case "not":
                return ~first
            case "min" | "max":
                return functools.reduce(code.min if operator == "min" else code.max, operands)
            case "+" | "-" | "*":
                return functools.reduce(functools.partial(self._arithmetic, node), operands)
            case "negate" | "abs":
                if first.kind == INT and not self._fits(node):
                    code.fail_if(first.equals(-(2**63)), _OVERFLOW, node.place)
                return -first if operator == "negate" else abs(first)
            case "floor" | "ceil" | "round":
                return self._whole(node, first)
            case "bit_and" | "bit_or" | "bit_xor":
                return first & last if operator == "bit_and" else first | last if operator == "bit_or" else first ^ last
            case "shift_right":
                code.fail_if(last < 0, "negative shift count", node.place)
                return code.select(first < 0, ~(~first >> code.min(last, 63)), first >> code.min(last, 63))
            case "within":
                message = f"the value {{value}} is out of the range {self._span(node.operands[1:])}"
                code.fail_if((first < operands[1]) | (first > last), message, node.place, first)
                return first
            case "pow":
                return self._power(node, first, last)
            case "log":
                code.fail_if((first <= 0) | (last <= 0) | last.equals(1), "logarithm outside its domain", node.place)
                return code.intrinsic("log", first) / code.intrinsic("log", last)
        low, high = self.ranges(node.operands[1])
        if low <= 0 <= high:
            code.fail_if(last.equals(0), "modulo zero" if operator == "mod" else "division by zero", node.place)
        if operator == "/":
            return first / last
        if low <= -1 <= high:
            code.fail_if(first.equals(-(2**63)) & last.equals(-1), _OVERFLOW, node.place)
        if operator == "quotient":
            return first // last
        rest = first % last
        return rest if operator == "remainder" else code.select(rest < 0, rest + abs(last), rest)

    def _span(self, ends: Sequence[Expression]) -> str:
        return f"{self.ranges(ends[0])[0]}..{self.ranges(ends[1])[1]}"

    def _arithmetic(self, node: Operation, left: Term, right: Term) -> Term:
        if node.kind == "real" or self._fits(node):
            return left + right if node.operator == "+" else left - right if node.operator == "-" else left * right
        result, wrapped = self.code.with_overflow({"+": "add", "-": "sub", "*": "mul"}[node.operator], left, right)
        self.code.fail_if(wrapped, _OVERFLOW, node.place)
        return result

    def _connective(self, node: Operation) -> Term:
        code, conjunction = self.code, node.operator == "and"
        if all(self.is_total(operand) for operand in node.operands[1:]):
            terms = [self.value(operand) for operand in node.operands]
            return functools.reduce(Term.__and__ if conjunction else Term.__or__, terms)
        result, end = code.local(BOOL), code.label()
        for operand in node.operands:
            result.set(self.value(operand))
            code.jump(end, ~result if conjunction else result)
        code.place(end)
        return result.get()

    def _conditional(self, node: Operation) -> Term:
        condition, then, otherwise = node.operands
        if self.is_total(then) and self.is_total(otherwise):
            return self.code.select(self.value(condition), self.value(then), self.value(otherwise))
        result = self.code.local(self.storage(node.kind))
        with self.code.when(self.value(condition)) as start_else:
            result.set(self.value(then))
            start_else()
            result.set(self.value(otherwise))
        return result.get()

    def _comparison(self, node: Operation) -> Term:
        if all(self.storage(operand.type) in (BOOL, INT) for operand in node.operands):
            left, right = (self.value(operand) for operand in node.operands)
            relations = {"=": left.equals, "!=": left.differs, "<": left.__lt__, "<=": left.__le__, ">": left.__gt__}
            return relations.get(node.operator, left.__ge__)(right)
        (left, left_size), (right, right_size) = (self._with_size(operand) for operand in node.operands)
        return compare(node.operator, left - right, self.code.tolerance((left_size + right_size) * ROUNDING))

    def differs(self, first: Term, second: Term) -> Term:
        """Whether two numbers differ by more than rounding."""
        if first.kind in (BOOL, INT):
            return first.differs(second)
        sizes = self.code.size(first) + self.code.size(second)
        return compare("!=", first - second, self.code.tolerance(sizes * ROUNDING))

    def _with_size(self, expression: Expression) -> tuple[Term, Term]:
        """A value, and the size of the terms that were added to get it, to which its rounding error is proportional."""
        if isinstance(expression, Operation) and expression.kind == "real" and expression.operator in ("+", "-"):
            values, sizes = zip(*(self._with_size(operand) for operand in expression.operands), strict=True)
            combine = Term.__add__ if expression.operator == "+" else Term.__sub__
            return functools.reduce(combine, values), functools.reduce(Term.__add__, sizes)
        value = self.real(expression)
        return value, self.code.size(value)

    def _whole(self, node: Operation, number: Term) -> Term:
        if number.kind == INT:
            return number
        code = self.code
        code.fail_if(~(code.size(number) < 2.0**63), _OVERFLOW, node.place)
        number = number + 0.5 if node.operator == "round" else number
        slack = code.tolerance(code.min(code.size(number) * ROUNDING, 1e-3))
        if node.operator == "ceil":
            return -code.intrinsic("floor", slack - number).to(INT)
        return code.intrinsic("floor", number + slack).to(INT)

    def _power(self, node: Operation, base: Term, exponent: Term) -> Term:
        code = self.code
        if node.kind == "real":
            power = code.intrinsic("pow", base, exponent)
            code.fail_if(~(abs(power) < math.inf), "a power is undefined or too large", node.place)
            return power
        code.fail_if(exponent < 0, "negative exponent in a power of integers", node.place)
        result = code.local(INT, 1)
        # 64 factors overflow unless the base is -1, 0 or 1, and then only the exponent's parity matters.
        with code.count(0, code.min(exponent, (exponent & 1) + 64)):
            following, wrapped = code.with_overflow("mul", result, base)
            code.fail_if(wrapped, _OVERFLOW, node.place)
            result.set(following)
        return result.get()

    def _draw(self, node: Draw) -> Term:
        code, stream = self.code, self.stream
        if stream is None:
            raise InputError("a random draw is not possible here", node.place)
        if node.distribution == "empirical":
            return code.table(REAL, node.samples)[stream.below(len(node.samples))].get()
        if node.distribution == "exponential":
            return code.drawn(self.exponential_mean(node) * stream.exponential())
        first, second = (self.real(argument) for argument in node.arguments)
        if node.distribution == "normal":
            code.fail_if(~(second >= 0), "a deviation cannot be negative, and is {value}", node.place, second)
            spread, shape = second, stream.normal()
        else:
            code.fail_if(~(first <= second), "a uniform draw starts at {value}, past its end", node.place, first)
            spread, shape = second - first, stream.uniform()
        return first + code.select(spread > 0, code.drawn(spread * shape), 0.0)

    def exponential_mean(self, node: Draw) -> Term:
        """With a rate such as `1/mean`, the mean is linear in the parameters, so it is not worked out from the rate."""
        (rate,) = node.arguments
        is_quotient = isinstance(rate, Operation) and rate.operator == "/"
        above, below = rate.children if is_quotient else (rate, constant(1))
        first, second = self.real(above), self.real(below)
        hint = "if a parameter gives it, keep that parameter's range above 0"
        self.code.fail_if(second.equals(0), "an exponential mean must be positive, and is 0", node.place, hint=hint)
        positive = ((first > 0) & (second > 0)) | ((first < 0) & (second < 0))
        with self.code.when(~positive, rarely=True):
            self.code.fail_if(
                ~positive, "an exponential rate must be positive, and is {value}", node.place, first / second, hint
            )
        mean = operation("/", [below, above], node.place)
        # What depends on parameters alone is worked out before any run, so it must have a value where the rate is 0.
        return self.real(operation("if", [operation("=", [above, constant(0)]), constant(0), mean]))

    # Statements

    def execute(self, statements: Sequence[Statement]) -> None:
        code = self.code
        for statement in statements:
            match statement:
                case Assign():
                    self.assign(statement)
                case If(condition, then, otherwise):
                    with code.when(self.value(condition)) as start_else:
                        self.execute(then)
                        start_else()
                        self.execute(otherwise)
                case While(condition, body, place):
                    rounds = code.local(INT, 0)
                    with code.loop() as loop:
                        code.jump(loop.done, ~self.value(condition))
                        code.poll()
                        rounds.add(1)
                        code.fail_if(rounds > MOST_ITERATIONS, f"a loop runs more than {MOST_ITERATIONS} times", place)
                        self.execute(body)
                case Evaluate(call):
                    self.value(call)
                case Return(value):
                    code.leave(self.value(value))

    def assign(self, statement: Assign) -> None:
        self._place = statement.place or self._place
        stores = [self.prepare_store(*pair) for pair in zip(statement.targets, statement.values, strict=True)]
        for store in stores:
            store()

    def prepare_store(self, target: Expression, source: Expression) -> Callable[[], None]:
        """Evaluate and check one assignment. What is returned emits the store."""
        value = self.value(source)
        low, high = self.ranges(source)

        def write(variable: Expression) -> None:
            assert isinstance(variable, Variable)
            cell = self.local(variable) if variable.local else self.writes[variable.index]
            assert isinstance(cell, Cell)
            self.on_write(variable, cell, value)
            cell.set(value)

        def check(variable: Expression) -> None:
            if isinstance(variable, Variable) and not variable.local:
                declaration = self.declarations[variable.index]
                if (allowed := declaration.range) and (low < allowed[0] or high > allowed[1]):
                    message = (
                        f"'{declaration.name}' would become {{value}}, outside its range {allowed[0]}..{allowed[1]}"
                    )
                    self.code.fail_if((value < allowed[0]) | (value > allowed[1]), message, self._place, value)

        return self.locate(target, check, write)

    def locate(
        self, target: Expression, check: Callable[[Expression], None], write: Callable[[Expression], None]
    ) -> Callable[[], None]:
        """Evaluate a target's indices and `check` its cell now. What is returned emits `write` for that cell."""
        if not isinstance(target, Select):
            check(target)
            return lambda: write(target)
        chosen = self.code.local(INT, 0)
        leaves: list[Expression] = []

        def descend(node: Expression) -> None:
            if isinstance(node, Select):
                for option in self.options(node):
                    descend(option)
            else:
                check(node)
                chosen.set(len(leaves))
                leaves.append(node)

        def store() -> None:
            for case in self.code.switch(chosen, len(leaves)):
                write(leaves[case])

        descend(target)
        return store

    def _function(self, function: Function) -> Routine:
        if function not in self._functions:
            inner = self.scope(self._shared, self._shared)

            def body(*arguments: Term) -> None:
                for index, (kind, argument) in enumerate(zip(function.arguments, arguments, strict=True)):
                    inner.local(Variable(index, kind, True)).set(argument)
                self.code.poll()  # calls multiply, even without a loop
                inner.execute(function.body)

            result = self.storage(function.result) if function.result else None
            define = self.code.routine(*map(self.storage, function.arguments), result=result)
            self._functions[function] = define(body)
        return self._functions[function]
