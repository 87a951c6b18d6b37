"""Guards, invariants and updates as generated code. What they say of clocks goes to a stack of atoms, or to the matrix.

The numbers that clocks are compared with depend on the point of the search. So the code holds only their positions in a
table, which is filled for each point.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeGuard

from pta.linear import Constraint, Number
from pta.model.evaluation import NEGATIONS, is_timed, nodes_read
from pta.model.expressions import (
    COMPARISONS,
    TRUE,
    Clock,
    Constant,
    Expression,
    Operation,
    Parameter,
    Select,
    Statement,
    Variable,
)
from pta.model.operations import operation
from pta.native.terms import BOOL, INT, Buffer, Operand, Term
from pta.zones.native.matrix import Atoms, WorkMatrix
from pta.zones.native.packing import Lanes, PackedBounds
from pta.zones.native.variables import DiscreteState, Unsupported, WholeCompiler

_MOST_CASES, _MOST_CASES_OUTSIDE = 64, 512
# A sum of products: of a number, of a clock or a parameter or neither, and of a discrete expression or none.
_LinearSum = dict[tuple[Expression | None, Expression | None], Fraction]
_NUMBER = (None, None)


class TableTerm(NamedTuple):
    numbers: tuple[Number, ...]  # a coefficient for each parameter, then the constant
    strict: bool = False


def convex_cases(guard: Expression, wanted: bool = True) -> list[Expression]:
    """Guards whose disjunction is this one, or its negation, and that offer no choice between clock constraints."""
    if not isinstance(guard, Operation) or not is_timed(guard) or guard.operator == "if":
        return [guard if wanted else operation("not", [guard])]
    if guard.operator == "not":
        return convex_cases(guard.operands[0], not wanted)
    if guard.operator in COMPARISONS:
        relation = guard.operator if wanted else NEGATIONS[guard.operator]
        return [operation(each, guard.operands) for each in (("<", ">") if relation == "!=" else (relation,))]
    parts = [convex_cases(operand, wanted) for operand in guard.operands]
    if math.prod(map(len, parts)) > _MOST_CASES:
        raise Unsupported("a guard with very many cases")
    if (guard.operator == "and") == wanted:
        return [operation("and", chosen) for chosen in itertools.product(*parts)]
    cases = [case for part in parts for case in part]
    return cases if sum(map(is_timed, cases)) > 1 else [operation("or", cases)]


def cases_outside(guard: Expression) -> list[Expression]:
    """Like `convex_cases`, for where a guard fails. A case assumes what those before it deny, so few hold at once."""
    if not isinstance(guard, Operation) or not is_timed(guard) or guard.operator not in ("and", "or"):
        return convex_cases(guard, False)
    parts = sorted(guard.operands, key=is_timed)
    if guard.operator == "or":
        choices = [list(map(cases_outside, parts))]
    else:
        choices = [[*map(convex_cases, parts[:at]), cases_outside(part)] for at, part in enumerate(parts)]
    if sum(math.prod(map(len, each)) for each in choices) > _MOST_CASES_OUTSIDE:
        raise Unsupported("a receiver of a broadcast with very many cases")
    return [operation("and", chosen) for each in choices for chosen in itertools.product(*each)]


def _is_linear(node: Expression) -> TypeGuard[Operation]:
    return isinstance(node, Operation) and node.kind == "real" and node.operator in ("+", "-", "*", "/", "negate")


def _product(left: _LinearSum, right: _LinearSum) -> _LinearSum:
    total: _LinearSum = {}
    for ((symbol, discrete), number), ((other, more), factor) in itertools.product(left.items(), right.items()):
        if symbol and other:
            raise Unsupported("a product of clocks or parameters")
        key = symbol or other, operation("*", [discrete, more]) if discrete and more else discrete or more
        total[key] = total.get(key, 0) + number * factor
    return total


def _sum(left: _LinearSum, right: _LinearSum, factor: Number = 1) -> _LinearSum:
    return left | {key: left.get(key, 0) + factor * number for key, number in right.items()}


class ClockLowering:
    def __init__(self, state: DiscreteState, matrix: WorkMatrix, atoms: Atoms, parameters: int, refusals: bool) -> None:
        """With `refusals`, a threshold that is learnt counts as both a lower and an upper one."""
        self._refusals = refusals
        self.code, self._state, self._matrix, self._atoms = matrix.code, state, matrix, atoms
        self._arithmetic, self._parameters, self._compiler = matrix.arithmetic, parameters, state.compiler
        # The table starts with the thresholds that discrete variables have set so far, in the matrix's order.
        self.learnt = 2 * matrix.size
        self.terms: dict[TableTerm, int] = {}
        self.table, self.most_times = Buffer(self.code, INT), Buffer(self.code, INT)
        self.pushes = 0  # the places so far at which the code may push an atom
        self._dynamic = self.code.array(INT, self._arithmetic.words(1))  # the bound that `_load` builds
        code, state.compiler.on_reset = self.code, self._prepare_reset
        self._load, self._add = code.routine(INT)(self._emit_load), code.routine(INT, INT)(self._emit_add)
        self._push = code.routine(INT, INT, INT)(lambda row, column, at: atoms.push(row, column, self.bounds.load(at)))
        self._push_dynamic = code.routine(INT, INT)(self._emit_push_dynamic)
        self._reset = code.routine(INT)(lambda clock: matrix.reset(clock, self._loaded.load(0)))

    @property
    def bounds(self) -> PackedBounds:
        return self._arithmetic.at(self.table.base())

    @property
    def _loaded(self) -> PackedBounds:
        return self._arithmetic.at(self._dynamic.base())

    def position(self, term: TableTerm) -> int:
        return self.terms.setdefault(term, self.learnt + len(self.terms))

    def _emit_load(self, position: Term) -> None:
        self._loaded.store(0, self.bounds.load(position))

    def _emit_add(self, position: Term, times: Term) -> None:
        packing, most = self._arithmetic.packing, self.most_times[position].get()
        with self.code.when((times > most) | (times < -most), rarely=True):
            self._arithmetic.overflowed.set(True)
        factor = Lanes(self.code, 64, None, times.name()).resized(packing.bits, signed=True)
        multiple = (self.bounds.load(position) - packing.zero).apply("mul", factor) + packing.zero
        self._loaded.store(0, self._arithmetic.plus(self._loaded.load(0), multiple))

    def _emit_push_dynamic(self, row: Term, column: Term) -> None:
        code, arithmetic, bound, size = self.code, self._arithmetic, self._loaded.load(0), self._matrix.size
        self._atoms.push(row, column, bound)
        with code.when(row.differs(0) & column.differs(0)) as start_else:
            for position in (row, column, row + size, column + size):  # no threshold suits a difference of clocks
                self.bounds.store(position, 0)
            start_else()
            past = bound.replaced(Lanes(code, 1, None, row.equals(0).name()), arithmetic.opposite(bound, True))
            positions = [code.select(row.equals(0), column + size, row)]
            if self._refusals:
                past, positions = past & ~arithmetic.packing.included, [row + column, row + column + size]
            for position in positions:
                self.bounds.store(position, arithmetic.least(self.bounds.load(position), past))

    # Linear expressions

    def _sums(self, node: Expression) -> Iterator[_LinearSum]:
        """Iterate over this to write the code for each form that an expression can take."""
        timed = is_timed(node)
        if isinstance(node, Constant):
            yield {_NUMBER: Fraction(node.value)}
        elif isinstance(node, Clock | Parameter):
            yield {(node, None): Fraction(1)}
        elif isinstance(node, Select) and timed:
            for option in self._compiler.options(node):
                yield from self._sums(option)
        elif isinstance(node, Operation) and node.operator == "if" and timed:
            with self.code.when(self._compiler.value(node.operands[0])) as start_else:
                yield from self._sums(node.operands[1])
                start_else()
                yield from self._sums(node.operands[2])
        elif _is_linear(node):
            yield from self._combined(node.operator, node.operands)
        else:
            yield {(None, node): Fraction(1)}

    def _combined(self, operator: str, operands: Sequence[Expression]) -> Iterator[_LinearSum]:
        for last in self._sums(operands[-1]):
            if len(operands) == 1:
                yield _sum({}, last, -1) if operator == "negate" else last
                continue
            if operator == "/" and not (len(last) == 1 and last.get(_NUMBER)):
                raise Unsupported("a division by a variable")
            for rest in self._combined(operator, operands[:-1]):
                if operator in ("+", "-"):
                    yield _sum(rest, last, 1 if operator == "+" else -1)
                else:
                    yield _product(rest, last if operator == "*" else {_NUMBER: 1 / last[_NUMBER]})

    def _terms(self, total: _LinearSum, strict: bool) -> tuple[int, dict[Expression, int]]:
        """Positions in the table: of the part that is fixed, and of what each discrete expression multiplies."""
        parts: dict[Expression | None, list[Number]] = {None: [0] * (self._parameters + 1)}
        for (symbol, discrete), number in total.items():
            if isinstance(symbol, Clock):
                raise Unsupported("a clock that is multiplied by a variable, or read by an update")
            numbers = parts.setdefault(discrete, [0] * (self._parameters + 1))
            plain = number.numerator if number.denominator == 1 else number  # integers are far quicker at each point
            numbers[symbol.index if isinstance(symbol, Parameter) else -1] = plain
        fixed = self.position(TableTerm(tuple(parts[None]), strict))
        return fixed, {key: self.position(TableTerm(tuple(each))) for key, each in parts.items() if key is not None}

    def difference(self, total: _LinearSum, strict: bool) -> tuple[int, int, int, dict[Expression, int]]:
        """The row, the column and the terms of the atom which says that a sum is above zero, or not below it."""
        clocks = {key[0].index + 1: n for key, n in total.items() if isinstance(key[0], Clock) and not key[1] and n}
        if len(clocks) > 2 or (len(clocks) == 2 and sum(clocks.values()) != 0):
            raise Unsupported("a constraint that is no difference of clocks")
        scale = max(map(abs, clocks.values()), default=1)
        row, column = (next((index for index, n in clocks.items() if n * sign > 0), 0) for sign in (1, -1))
        rest = {key: n / scale for key, n in total.items() if key[1] or not isinstance(key[0], Clock)}
        return row, column, *self._terms(rest, strict)

    def as_sum(self, part: Constraint) -> _LinearSum:
        symbols = [*map(Parameter, range(self._parameters)), *map(Clock, range(self._matrix.size - 1)), None]
        numbers = (*part.coefficients, part.constant)
        return {(symbol, None): Fraction(number) for symbol, number in zip(symbols, numbers, strict=True) if number}

    def push(self, total: _LinearSum, strict: bool, varying: bool = False) -> None:
        """The threshold of an atom that is `varying` with the variables is learnt as the search goes."""
        row, column, fixed, multiplied = self.difference(total, strict)
        self.pushes += 1
        if multiplied or varying:
            self._build(fixed, [(position, self._compiler.value(each)) for each, position in multiplied.items()])
            self._push_dynamic(row, column)
        else:
            self._push(row, column, fixed)

    def _build(self, fixed: int, multiples: Sequence[tuple[int, Term]]) -> None:
        self._load(fixed)
        for position, times in multiples:
            self._add(position, times)

    # Conditions

    def _sides(self, relation: str, operands: Sequence[Expression]) -> Iterator[tuple[_LinearSum, bool]]:
        for total in self._combined("-", operands):
            for sign in [1] * ("<" not in relation) + [-1] * (">" not in relation):
                yield _sum({}, total, sign), "=" not in relation

    def split(self, node: Expression) -> tuple[Expression, list[int]]:
        """The part of a condition that needs code, and the atoms that do not, for `push_fixed`.

        Generated models have thousands of different bounds, and tables cost nothing to compile.
        """
        rest, atoms, size = [], [], self._matrix.size
        for part in node.operands if isinstance(node, Operation) and node.operator == "and" else [node]:
            fixed = all(
                isinstance(each, Constant | Clock | Parameter) or _is_linear(each)
                for side in part.children
                for each in side.walk()
            )
            if fixed and isinstance(part, Operation) and part.operator in COMPARISONS - {"!="}:
                found = (self.difference(*side) for side in self._sides(part.operator, part.operands))
                atoms += [(position * size + row) * size + column for row, column, position, _ in found]
            else:
                rest.append(part)
        return operation("and", [TRUE, *rest]), atoms

    def push_fixed(self, atom: Term) -> None:
        size = self._matrix.size
        self._atoms.push(atom // size % size, atom % size, self.bounds.load(atom // (size * size)))

    def condition(self, node: Expression, false: str, wanted: bool = True) -> None:
        """Push the atoms under which a condition has the value `wanted`, or else jump to the label."""
        code = self.code
        if not isinstance(node, Operation) or not is_timed(node):
            value = self._compiler.value(node)
            code.jump(false, ~value if wanted else value)
        elif node.operator == "not":
            self.condition(node.operands[0], false, not wanted)
        elif node.operator == "if":
            with code.when(self._compiler.value(node.operands[0])) as start_else:
                self.condition(node.operands[1], false, wanted)
                start_else()
                self.condition(node.operands[2], false, wanted)
        elif node.operator in COMPARISONS:
            relation = node.operator if wanted else NEGATIONS[node.operator]
            if relation == "!=":
                raise Unsupported("'!=' on clocks")
            varying = any(isinstance(each, Variable) for each in nodes_read([node]))
            for total, strict in self._sides(relation, node.operands):
                self.push(total, strict, varying)
        elif (node.operator == "and") == wanted:
            for operand in node.operands:
                self.condition(operand, false, wanted)
        else:
            self._one_of(node, false, wanted)

    def _one_of(self, node: Operation, false: str, wanted: bool) -> None:
        code, top = self.code, self._atoms.top
        first, holding, end = top.get(), code.local(INT, 0), code.label()
        for operand in node.operands:
            before, fails, after = top.get(), code.label(), code.label()
            self.condition(operand, fails, wanted)
            with code.when(top.equals(before)):  # it holds whatever the clocks say
                top.set(first)
                code.jump(end)
            holding.add(1)
            code.jump(after)
            code.place(fails)
            top.set(before)
            code.place(after)
        code.fail_if(holding > 1, "a disjunction of clock constraints", node.place)
        code.jump(false, holding.equals(0))
        code.place(end)

    def conditions(self, nodes: Sequence[Expression], sizes: list[int]) -> Callable[[Term], Operand]:
        """The body of a routine that evaluates one of the conditions. `sizes` gets the most atoms that each pushes."""

        def body(number: Term) -> Operand:
            self._compiler = self._state.compiler.scope()
            false = self.code.label()
            for case in self.code.switch(number, len(nodes)):
                before = self.pushes
                self.condition(nodes[case], false)
                sizes.append(self.pushes - before)
            self.code.leave(True)
            self.code.place(false)
            return self.code.term(False, BOOL)

        return body

    # Updates

    def update(self, statements: Sequence[Statement]) -> None:
        self._state.compiler.scope().execute(statements)

    def _prepare_reset(self, compiler: WholeCompiler, target: Expression, source: Expression) -> Callable[[], None]:
        """Evaluate a clock's new value. What is returned emits the reset."""
        code, outer = self.code, self._compiler
        self._compiler = compiler
        forms: list[tuple[int, list[tuple[int, Term]]]] = []
        form, clock = code.local(INT), code.local(INT)
        for total in self._sums(source):
            fixed, multiplied = self._terms(total, False)
            form.set(len(forms))
            forms.append((fixed, [(at, code.local(INT, compiler.value(each))) for each, at in multiplied.items()]))
        self._compiler = outer

        def note(leaf: Expression) -> None:
            assert isinstance(leaf, Clock)
            clock.set(leaf.index + 1)

        compiler.locate(target, note, lambda _: None)

        def reset() -> None:
            for case in code.switch(form, len(forms)) if forms[1:] else [0]:
                self._build(*forms[case])
            self._reset(clock)

        return reset
