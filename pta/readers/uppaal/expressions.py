"""UPPAAL's expressions.

The model's expressions have no effects. So an assignment inside an expression is emitted as a statement, ahead of the
statement that uses its value, and operands that were read before it are saved in local variables.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from pta.errors import InputError, unknown_name
from pta.model.evaluation import is_timed
from pta.model.expressions import (
    FALSE,
    Assign,
    Constant,
    Draw,
    Expression,
    If,
    Statement,
    Type,
    Variable,
    constant,
)
from pta.readers.parsing import MAX_NESTING
from pta.readers.trees import Token, Tree, parts
from pta.readers.uppaal.arithmetic import MATHEMATICS, ONE, UNSUPPORTED_FUNCTIONS, Operators
from pta.readers.uppaal.data import (
    BOOLEAN,
    DEFAULT_RANGE,
    DOUBLE,
    INTEGER,
    ArrayOf,
    Basic,
    DataType,
    Datum,
    Record,
    first_option,
    leaves,
    plain,
    same_shape,
    single,
    type_words,
    within,
)
from pta.readers.uppaal.lowering import Frame, Lowering
from pta.readers.uppaal.names import UserFunction
from pta.readers.uppaal.syntax import is_increment

_LEVELS = ("|| or xor imply", "&& and", "|", "^", "&", "== !=", "< <= >= >", "<? >?", "<< >>", "+ -", "* / %", "**")
_PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs.split()}


@dataclass(frozen=True)
class Derivative(Expression):
    """`x'`, until the reader takes it out of its invariant."""

    clock: Expression

    @property
    def type(self) -> Type:
        return "real"


def _size(cell: Expression) -> int:
    """A part that stands in it twice counts twice, as it does for every engine."""
    return sum(1 for _ in cell.walk())


@dataclass
class ExpressionLowering(Lowering):
    def read(self, node: Any) -> Datum:
        self.inventory.work += 1
        if isinstance(node, Token):
            return self._atom(node)
        method: Callable[..., Datum] = getattr(self, f"_{node.data}")
        return method(*node.children)

    def truth(self, node: Any) -> Expression:
        datum = self.read(node)
        return datum.cells[0] if datum.kind == "bool" else self.at(node).truth(datum)

    def in_order(self, nodes: Sequence[Any], places: Sequence[bool] = ()) -> list[Datum]:
        """Operands, from left to right. Those marked in `places` are wanted as variables, not for their values."""
        found: list[Datum] = []
        for node in nodes:
            if self.frame is None or not found:
                found.append(self.read(node))
                continue
            with self.frame.apart() as effects:
                datum = self.read(node)
            for index, earlier in enumerate(found) if effects else ():
                if index < len(places) and places[index]:
                    found[index] = earlier.with_indices(self.frame.saved)
                else:
                    found[index] = Datum(earlier.type, tuple(map(self.frame.saved, earlier.cells)))
            self.emit(*effects)
            found.append(datum)
        return found

    # Atoms and selectors

    def meaning(self, node: Any) -> object:
        """What a name or an expression stands for. A name need not stand for data."""
        if not isinstance(node, Token) or node.type != "NAME":
            return self.read(node)
        if (found := self.names.find(node)) is None:
            if node in ("break", "continue"):
                raise self.source.error(f"'{node}' is not supported", node)
            raise unknown_name("name", node, self.names, self.source.place(node))
        return found

    def _atom(self, token: Token) -> Datum:
        if token.type == "NUMBER":
            return plain(constant(self.source.number(token)))
        if token.type in ("TRUE", "FALSE"):
            return plain(constant(token == "true"))
        if token.type == "STRING":
            return single(Basic("string"), FALSE)
        if token.type == "DEADLOCK":
            raise self.source.error("'deadlock' can stand only in a query", token)
        if not isinstance(found := self.meaning(token), Datum):
            raise self.source.error(f"'{token}' is not a variable or a constant", token)
        return found

    def _group(self, inner: Any) -> Datum:
        return self.read(inner)

    def _indexed(self, array: Any, index: Any) -> Datum:
        whole, position = self.in_order([array, index], [True])
        at = self.at(index)
        if not isinstance(whole.type, ArrayOf):
            raise self.source.error(f"type error: '{type_words(whole.type)}' is not an array", array)
        number = at.integer(position, "is an index")
        if not isinstance(number, Constant):
            self.inventory.spend(whole.type.size // 4 + whole.type.element.size * _size(number), at.place)
        return whole.element(number, at.place)

    def _member(self, owner: Any, selector: Token) -> Datum:
        whole, name = self.read(owner), selector[1:].strip()
        if (found := whole.field(name)) is None:
            known = dict(whole.type.fields) if isinstance(whole.type, Record) else ()
            raise unknown_name("field", name, known, self.source.place(selector))
        return found

    def _call(self, callee: Any, arguments: Tree) -> Datum:
        if isinstance(callee, Token) and self.names.find(callee) is None:
            if callee in UNSUPPORTED_FUNCTIONS:
                raise self.source.error(f"the function '{callee}' is not supported", callee)
            if callee in MATHEMATICS:
                result = self.at(callee).built_in(callee, self.in_order(parts(arguments)))
                self.inventory.spend(_size(result.cells[0]), self.source.place(callee))
                if isinstance(draw := result.cells[0], Draw):
                    frame = self.changing(callee)
                    frame.changes_state = True
                    return single(DOUBLE, frame.saved(draw))
                return result
        if not isinstance(function := self.meaning(callee), UserFunction):
            raise self.source.error("this is not a function", callee)
        return self.call(function, parts(arguments), callee)

    def call(self, function: UserFunction, arguments: list[Any], node: Any) -> Datum:
        raise NotImplementedError

    # Operators

    def _chain(self, *chain: Any) -> Datum:
        """Splits at the operators that bind weakest."""
        if len(chain) == 3 and _PRECEDENCE[chain[1]] > _PRECEDENCE["and"]:  # as most are
            return self._binary(self.at(chain[1]), chain[1], *self.in_order(chain[::2]))
        weakest = min(_PRECEDENCE[sign] for sign in chain[1::2])
        cuts = [index for index in range(1, len(chain), 2) if _PRECEDENCE[chain[index]] == weakest]
        spans = (chain[start + 1 : end] for start, end in itertools.pairwise([-1, *cuts, len(chain)]))
        first, *others = (span[0] if len(span) == 1 else Tree("chain", list(span)) for span in spans)
        if sum(chain[cut] not in ("+", "&&", "and", "||", "or") for cut in cuts) > MAX_NESTING:
            raise self.source.error(
                f"this chain has more than {MAX_NESTING} operators", first, "give names to its parts"
            )
        result = self.read(first)
        for sign, node in zip((chain[cut] for cut in cuts), others, strict=True):
            at = self.at(sign)
            if sign in ("&&", "and", "||", "or", "imply"):
                left = at.apply("not", at.truth(result)) if sign == "imply" else at.truth(result)
                result = single(BOOLEAN, self._connected(at, sign in ("&&", "and"), left, partial(self.truth, node)))
            else:
                result = self._binary(at, sign, *self.in_order([Tree("ready", [result]), node]))
        return result

    def _ready(self, datum: Datum) -> Datum:
        return datum

    def _binary(self, at: Operators, sign: str, left: Datum, right: Datum) -> Datum:
        if sign == "xor":
            return at.binary("!=", plain(at.truth(left)), plain(at.truth(right)))
        if left.kind or sign not in ("==", "!=") or not same_shape(left.type, right.type, exactly=False):
            return at.binary(sign, left, right)
        pairs = zip(map(plain, left.cells), map(plain, right.cells), strict=True)
        return plain(at.apply("and" if sign == "==" else "or", *(at.binary(sign, *pair).cells[0] for pair in pairs)))

    def _connected(self, at: Operators, both: bool, left: Expression, right: Callable[[], Expression]) -> Expression:
        """The right operand has its effects only if the left one does not decide."""
        if left == constant(not both):
            return left
        with (self.frame or Frame()).apart() as effects:
            second = right()
        if not effects or self.frame is None:
            return at.apply("and" if both else "or", left, second)
        result = self.frame.local("bool")
        condition = result if both else at.apply("not", result)
        self.emit(Assign((result,), (left,)), If(condition, (*effects, Assign((result,), (second,)))))
        return result

    def _quantified(self, word: Token, name: Token, kind: Any, body: Any) -> Datum:
        at = self.at(word)
        if word == "sum":
            terms = [inner.read(body) for inner in self.each(name, kind)]
            total = at.apply("+", *map(at.number, terms))
            return single(INTEGER if all(term.kind in ("int", "bool") for term in terms) else DOUBLE, total)
        operands: list[Expression] = []
        for inner in self.each(name, kind):
            with (self.frame or Frame()).apart() as effects:
                operands.append(inner.truth(body))
            if effects:  # of a function that was written out in place
                before = at.apply("and" if word == "forall" else "or", *operands[:-1])
                last = partial(self._after, effects, operands[-1])
                operands = [self._connected(at, word == "forall", before, last)]
        return plain(at.apply("and" if word == "forall" else "or", *operands))

    def _after(self, effects: list[Statement], value: Expression) -> Expression:
        self.emit(*effects)
        return value

    def _conditional(self, test: Any, *sides: Any) -> Datum:
        at, condition, options, effects = self.at(test), self.truth(test), [], []
        if isinstance(condition, Constant):
            return self.read(sides[not condition.value])
        for side in sides:
            with (self.frame or Frame()).apart() as block:
                options.append(self.read(side))
            effects.append(tuple(block))
        first, second = options
        if any(effects) and self.frame:
            condition = self.frame.saved(condition)
            self.emit(If(condition, *effects))
        if not same_shape(first.type, second.type, exactly=False):
            raise self.source.error("type error: the two sides of '? :' differ in type", test)
        alike = same_shape(first.type, second.type, exactly=True)
        if alike and (first.kind in (None, "chan") or (first.writable and second.writable)) and not is_timed(condition):
            both = Datum(ArrayOf(first.type, range(2)), second.cells + first.cells, first.writable and second.writable)
            chosen = both.element(at.number(plain(condition)), at.place)
            return chosen._replace(type=INTEGER) if first.kind == "int" and first.type != second.type else chosen
        if first.kind == second.kind == "void":
            return first
        if first.kind == second.kind == "bool":
            return plain(at.apply("if", condition, first.cells[0], second.cells[0]))
        chosen_number = at.apply("if", at.require_fixed(condition, "decides a '? :'"), *map(at.number, options))
        return single(INTEGER if {first.kind, second.kind} <= {"int", "bool"} else DOUBLE, chosen_number)

    # Changes

    def _prefixed(self, sign: Token, operand: Any) -> Datum:
        if sign not in ("++", "--"):
            return self.at(sign).unary(sign, self.read(operand))
        return self._assignment(operand, sign, Tree("ready", [plain(ONE)]))

    def _postfixed(self, operand: Any, sign: Token) -> Datum:
        target = self.read(operand)
        if sign == "'":
            if target.kind != "clock" or not self.in_invariant:
                raise self.source.error("only a clock has a rate, and only an invariant can state it", sign)
            return single(DOUBLE, Derivative(target.cells[0]))
        old = Datum(target.type, tuple(map(self.changing(sign).saved, target.cells)))
        self.assign(target, self.at(sign).binary(sign[0], old, plain(ONE)), sign)
        return old

    def _assignment(self, left: Any, sign: Token, right: Any, wanted: bool = True) -> Datum:
        """`wanted` says whether its value is used."""
        frame = self.changing(sign)
        target, value = self.in_order([left, right], [True])
        target = target.with_indices(frame.saved) if wanted else target
        if sign not in ("=", ":="):
            value = self.at(sign).binary(sign[:-1], target, value)
        self.assign(target, value, left)
        return target

    def perform(self, node: Any) -> None:
        """An expression whose value is not used."""
        operands = parts(node)
        if getattr(node, "data", "") == "assignment":
            self._assignment(operands[0], operands[1], operands[2], wanted=False)
        elif is_increment(node):
            sign, operand = operands if node.data == "prefixed" else operands[::-1]
            self._assignment(operand, sign, Tree("ready", [plain(ONE)]), wanted=False)
        else:
            self.read(node)

    def assign(self, target: Datum, value: Datum, node: Any) -> None:
        at, frame = self.at(node), self.changing(node)
        if not target.writable:
            at.require_fixed(target.cells[0], "is assigned to")
            raise InputError("this cannot be assigned to: it is a constant, a channel or a computed value", at.place)
        is_local = getattr(first_option(target.cells[0]), "local", False)
        frame.changes_state |= not is_local
        # The engines check the range of a variable of the model, unless it had to be widened.
        checked = is_local or any(map(self.inventory.unset_range, target.cells))
        values = self.stored(value, target.type, node, "is stored in a discrete variable", checked)
        self.emit(Assign(target.cells, values, at.place))

    def stored(self, value: Datum, whole: DataType, node: Any, use: str, checked: bool) -> tuple[Expression, ...]:
        """The cells of a value as a variable of a type would hold them."""
        at, cells = self.at(node), []
        if not same_shape(whole, value.type, exactly=False):
            raise InputError(f"type error: '{type_words(whole)}' is needed, not '{type_words(value.type)}'", at.place)
        self.inventory.spend(whole.size, at.place)
        for (_, kind), (_, given), cell in zip(leaves(whole), leaves(value.type), value.cells, strict=True):
            cells.append(at.converted(single(given, cell), kind, use))
            low, high = kind.range or DEFAULT_RANGE
            fits = given.range and low <= given.range[0] and given.range[1] <= high and isinstance(cell, Variable)
            if checked and kind.kind == "int" and not fits:
                cells[-1] = within(cells[-1], low, high, at.place)
        return tuple(cells)
