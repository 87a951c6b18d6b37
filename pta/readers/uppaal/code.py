"""Functions and their statements.

A function of the model takes and returns single values. So a call that passes a local variable or a selected cell by
reference, or that returns an array or a struct, is written out in place. So is one that resets clocks, which lets the
engines see when a clock's value no longer matters.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, NamedTuple

from pta.errors import InputError
from pta.model.clock_usage import clocks_in
from pta.model.evaluation import assignments, is_timed
from pta.model.expressions import (
    FALSE,
    TRUE,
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
from pta.readers.trees import Token, Tree, new_token, parts
from pta.readers.uppaal.arithmetic import ONE
from pta.readers.uppaal.data import (
    VOID,
    Basic,
    DataType,
    Datum,
    first_option,
    leaves,
    members,
    same_shape,
    single,
    type_words,
)
from pta.readers.uppaal.expressions import ExpressionLowering
from pta.readers.uppaal.lowering import Frame
from pta.readers.uppaal.names import Formal, Namespace, UserFunction

NOTHING = single(VOID, TRUE)
OLD_CONSTANT: Any = Tree("type", [new_token("CONST", "const"), Tree("built_in", [new_token("INT", "int")])])


class _Exit(NamedTuple):
    """What `return` does. In a function that is written out in place, it fills `result` and sets `returned`."""

    type: DataType
    result: tuple[Variable, ...] | None = None
    returned: Variable | None = None


def default_value(whole: DataType) -> Datum:
    zeros: dict[Type, Expression] = {"bool": FALSE, "int": constant(0), "real": constant(Fraction(0))}
    return Datum(whole, tuple(zeros[kind.stored_as] for _, kind in leaves(whole)))


def _missing_result(function: UserFunction) -> Datum:
    """Values that fail when they are evaluated, for a function that ends without `return`."""
    place = function.place._replace(part=f"{function.place.part}, which ends without 'return'")
    failing = operation("within", [constant(0), ONE, ONE], place)
    return Datum(function.result, tuple(Select((cell,), failing) for cell in default_value(function.result).cells))


def _has(node: Any, *kinds: str) -> bool:
    return isinstance(node, Tree) and any(each.data in kinds for each in node.subtrees())


def _always_returns(node: Any) -> bool:
    if node is None or node.data not in ("block", "if", "do"):
        return node is not None and node.data == "return"
    if node.data == "if":
        return len(parts(node)) == 3 and all(map(_always_returns, parts(node)[1:]))
    return any(map(_always_returns, parts(node)[: 1 if node.data == "do" else None]))


@dataclass
class CodeLowering(ExpressionLowering):
    exit: _Exit | None = None

    # Declarations

    def formals(self, tree: Any) -> list[Formal]:
        """In the older syntax, all that is not a constant is passed by reference."""
        found = []
        for item in parts(tree):
            if item.data == "parameter":
                written = [parts(item)]
            else:
                kind, *listed = parts(item)
                shared, kind = (False, OLD_CONSTANT) if kind == "const" else (True, kind)
                written = [[kind, shared, *parts(each)[:2]] for each in listed]
            for kind, by_reference, name, dimensions in written:
                whole, is_constant = self.type_of(kind, dimensions)
                by_reference = bool(by_reference) or any(each.kind in ("clock", "chan") for _, each in leaves(whole))
                found.append(Formal(str(name), whole, is_constant, by_reference, self.source.place(name)))
        return found

    def initialiser(self, node: Any, whole: DataType) -> list[tuple[Datum, Any]]:
        """The value of each cell, and where it is written."""
        if getattr(node, "data", "") != "braces":
            datum = self.read(node)
            if not same_shape(whole, datum.type, exactly=False):
                message = f"type error: '{type_words(whole)}' is needed, not '{type_words(datum.type)}'"
                raise self.source.error(message, node)
            return [(single(kind, cell), node) for (_, kind), cell in zip(leaves(datum.type), datum.cells, strict=True)]
        given, wanted = parts(node)[1::2], [] if isinstance(whole, Basic) else members(whole)
        if len(given) != len(wanted):
            raise self.source.error(f"'{type_words(whole)}' cannot be given a list of {len(given)} values", node)
        return [cell for each, (_, part) in zip(given, wanted, strict=True) for cell in self.initialiser(each, part)]

    def typedef(self, kind: Any, *declarators: Any) -> None:
        for name, dimensions, _ in map(parts, declarators):
            self.names.declare(name, self.type_of(kind, dimensions), self.source.place(name))

    def _new_local(self, whole: DataType, values: tuple[Expression, ...], node: Any, writable: bool = True) -> Datum:
        if not writable and all(isinstance(value, Constant) for value in values):
            return Datum(whole, values)
        cells = self._slots(whole, node)
        self.emit(Assign(cells, values, self.source.place(node)))
        return Datum(whole, cells, writable)

    def _slots(self, whole: DataType, node: Any) -> tuple[Variable, ...]:
        if any(kind.kind not in ("int", "bool", "double") for _, kind in leaves(whole)):
            raise self.source.error(f"a function cannot have a '{type_words(whole)}' of its own", node)
        return tuple(self.changing(node).local(kind.stored_as) for _, kind in leaves(whole))

    def _variables(self, kind: Any, *declarators: Any) -> None:
        for name, dimensions, written in map(parts, declarators):
            whole, is_constant = self.type_of(kind, dimensions)
            self.inventory.spend(whole.size, self.source.place(name))
            values = default_value(whole).cells
            if written is not None:
                pairs = zip(leaves(whole), self.initialiser(written, whole), strict=True)
                values = tuple(self._kept(value, each, is_constant, at)[0] for (_, each), (value, at) in pairs)
            self.names.declare(name, self._new_local(whole, values, name, not is_constant), self.source.place(name))

    def _kept(self, value: Datum, whole: DataType, is_constant: bool, node: Any) -> tuple[Expression, ...]:
        """A `const int` has no range."""
        checked = not is_constant or any(kind.range for _, kind in leaves(whole))
        return self.stored(value, whole, node, "is stored in a variable of a function", checked)

    # Statements

    def statements(self, nodes: list[Any]) -> None:
        for index, node in enumerate(nodes):
            getattr(self, "typedef" if node.data == "typedef" else f"_{node.data}")(*parts(node))
            if self.exit and self.exit.returned and nodes[index + 1 :] and _has(node, "return"):
                with self.changing(node).apart() as rest:
                    self.statements(nodes[index + 1 :])
                self.emit(If(operation("not", [self.exit.returned]), tuple(rest)))
                return

    def _nested(self, *nodes: Any) -> tuple[Statement, ...]:
        assert self.frame is not None
        with self.frame.apart() as block:
            self.inner().statements([node for node in nodes if node is not None])
        return tuple(block)

    def _block(self, *nodes: Any) -> None:
        self.inner().statements(list(nodes))

    def _simple(self, updates: Any) -> None:
        self._updates(*parts(updates))

    def _updates(self, *nodes: Any) -> None:
        for node in nodes:
            self.perform(node)

    def _test(self, node: Any) -> Expression:
        return TRUE if node is None else self.at(node).require_fixed(self.truth(node), "decides what a function does")

    def _if(self, test: Any, then: Any, otherwise: Any = None) -> None:
        condition = self._test(test)
        if isinstance(condition, Constant):
            self.emit(*self._nested(then if condition.value else otherwise))
        else:
            self.emit(If(condition, self._nested(then), self._nested(otherwise)))

    def _loop(self, condition: Expression, body: tuple[Statement, ...], node: Any) -> None:
        if self.exit and self.exit.returned:
            condition = operation("and", [operation("not", [self.exit.returned]), condition])
        self.emit(While(condition, body, self.source.place(node)))

    def _while(self, test: Any, *body: Any) -> None:
        assert self.frame is not None
        with self.frame.apart() as effects:
            condition = self._test(test)
        self.emit(*effects)
        self._loop(condition, self._nested(*body, Tree("again", list(effects))), test or body[0])

    def _again(self, *statements: Statement) -> None:
        self.emit(*statements)

    def _for(self, start: Any, test: Any, step: Any, body: Any) -> None:
        self._simple(start)
        self._while(test, body, step)

    def _do(self, body: Any, test: Any) -> None:
        more = self._new_local(Basic("bool"), (TRUE,), test)
        self._loop(more.cells[0], self._nested(body, Tree("retest", [more, test])), test)

    def _retest(self, more: Datum, test: Any) -> None:
        self.emit(Assign(more.cells, (self._test(test),)))

    def _iteration(self, name: Token, kind: Any, body: Any) -> None:
        whole = self.type_of(kind).type
        values = self.values_of(whole, kind)
        counter = self._new_local(whole, (constant(values.start),), name, writable=True)
        (cell,) = counter.cells
        inner = self.inner({str(name): counter._replace(writable=False)})
        step = Assign((cell,), (operation("+", [cell, ONE]),))
        self._loop(operation("<", [cell, constant(values.stop)]), (*inner._nested(body), step), name)

    def _return(self, word: Token, node: Any) -> None:
        assert self.exit is not None
        if node is None and self.exit.type != VOID:
            raise self.source.error("this function must return a value", word)
        value = NOTHING if node is None else self.read(node)
        cells = (TRUE,) if self.exit.type == VOID else self.stored(value, self.exit.type, word, "is returned", True)
        if self.exit.result is None:
            self.emit(Return(cells[0]))
            return
        self.emit(*[Assign(self.exit.result, cells)] if self.exit.result else ())
        self.emit(*[Assign((self.exit.returned,), (TRUE,))] if self.exit.returned else ())

    # Calls

    def call(self, function: UserFunction, arguments: list[Any], node: Any) -> Datum:
        formals, place = function.formals, self.source.place(node)
        if len(arguments) != len(formals):
            raise InputError(f"'{function.name}' takes {len(formals)} arguments, not {len(arguments)}", place)
        given = self.in_order(arguments, [formal.by_reference for formal in formals])
        given = [self.passed(*each) for each in zip(formals, given, arguments, strict=True)]
        if function.active:
            raise InputError(f"'{function.name}' calls itself, which a function cannot do", place)
        self.inventory.spend(1, place)
        function.active = True
        try:
            result = self._substituted(function, given, node) or self._called(function, given, node)
        finally:
            function.active = False
        # An engine follows a condition while time passes only if it can see the clocks in it.
        calls = (part for cell in result.cells for part in cell.walk() if isinstance(part, Call))
        if self.frame is None and clocks_in(calls):
            hint = "write the constraint in its place, or make the function a single 'return' that calls no other"
            hint += ". As a rate, it would be a differential equation, which is not supported" * self.in_invariant
            raise InputError(f"'{function.name}' reads a clock, so only an update can call it", place, hint)
        return result

    def passed(self, formal: Formal, datum: Datum, node: Any) -> Datum:
        """An argument, checked. One that is passed by reference keeps its cells, and takes the formal's type."""
        needs_variable = formal.by_reference and not formal.is_constant
        if not same_shape(formal.type, datum.type, exactly=needs_variable):
            message = f"type error: '{formal.name}' needs '{type_words(formal.type)}', not '{type_words(datum.type)}'"
            raise self.source.error(message, node)
        if needs_variable and not datum.writable and all(kind.kind != "chan" for _, kind in leaves(formal.type)):
            raise self.source.error(f"'{formal.name}' is a reference, and must be given a variable", node)
        if self._is_shared(formal, datum):
            return Datum(formal.type, datum.cells, datum.writable and not formal.is_constant)
        return datum._replace(writable=False)

    @staticmethod
    def _is_shared(formal: Formal, datum: Datum) -> bool:
        """A constant reference to a computed value, or to one of another type, is a copy."""
        is_place = not any(first_option(cell).children for cell in datum.cells)
        return formal.by_reference and is_place and same_shape(formal.type, datum.type, exactly=True)

    def _in_function(self, function: UserFunction, bound: dict[str, object], frame: Frame | None) -> "CodeLowering":
        return CodeLowering(self.inventory, Namespace(function.names, bound), function.source, frame)

    def _substituted(self, function: UserFunction, given: list[Datum], node: Any) -> Datum | None:
        """A function that only returns an expression, of simple arguments, is that expression."""
        body = parts(function.body)
        if len(body) != 1 or body[0].data != "return" or function.result == VOID or parts(body[0])[1] is None:
            return None
        if _has(body[0], "assignment", "call") or any(token in ("++", "--") for token in body[0].tokens()):
            return None
        if any(cell.children for datum in given for cell in datum.cells):
            return None
        bound: dict[str, object] = {}
        for formal, datum in zip(function.formals, given, strict=True):
            as_given = self._is_shared(formal, datum) or any(map(is_timed, datum.cells))
            cells = () if as_given else self._kept(datum, formal.type, formal.is_constant, node)
            bound[formal.name] = datum if as_given else Datum(formal.type, cells)
        inner, (word, returned) = self._in_function(function, bound, None), parts(body[0])
        value = inner.read(returned)
        if value.kind == "int" and value.cells[0].type == "real" and same_shape(function.result, value.type, True):
            return value  # a bound for a clock, which depends on a parameter
        return Datum(function.result, inner.stored(value, function.result, word, "is returned", True))

    def _called(self, function: UserFunction, given: list[Datum], node: Any) -> Datum:
        pairs = list(zip(function.formals, given, strict=True))
        shared = [cell for formal, datum in pairs if self._is_shared(formal, datum) for cell in datum.cells]
        if not isinstance(function.result, Basic) or any(map(is_timed, self._values(pairs, node, raw=True))):
            return self._written_out(function, pairs, node)
        if any(isinstance(cell, Select) or getattr(cell, "local", False) for cell in shared):
            return self._written_out(function, pairs, node)
        if (key := tuple(shared)) not in function.lowered:
            function.lowered[key] = self._lowered(function, pairs)
        lowered, changes_state = function.lowered[key]
        call = Call(lowered, tuple(self._values(pairs, node)), self.source.place(node))
        if not changes_state and function.result != VOID:
            return single(function.result, call)
        if self.frame is None:
            raise self._not_a_value(function, node)
        targets = (target for each in assignments(lowered.body) for target in each.targets)
        if any(isinstance(first_option(target), Clock) for target in targets):
            return self._written_out(function, pairs, node)
        self.frame.changes_state |= changes_state
        if function.result == VOID:
            self.emit(Evaluate(call))
            return NOTHING
        self.emit(Assign((result := self.frame.local(call.type),), (call,)))
        return single(function.result, result)

    def _not_a_value(self, function: UserFunction, node: Any) -> InputError:
        message = f"'{function.name}' changes variables or returns nothing, so only an update can call it"
        return self.source.error(message, node)

    def _values(self, pairs: list[tuple[Formal, Datum]], node: Any, raw: bool = False) -> Iterator[Expression]:
        for formal, datum in pairs:
            if not self._is_shared(formal, datum):
                yield from datum.cells if raw else self._kept(datum, formal.type, formal.is_constant, node)

    def _lowered(self, function: UserFunction, pairs: list[tuple[Formal, Datum]]) -> tuple[Function, bool]:
        frame, kinds = Frame(), list[Type]()
        inner = self._in_function(function, {}, frame)
        for formal, datum in pairs:
            if not self._is_shared(formal, datum):
                datum = Datum(formal.type, inner._slots(formal.type, function.body), not formal.is_constant)
                kinds += (cell.type for cell in datum.cells)
            inner.names.declare(formal.name, datum, formal.place)
        assert isinstance(function.result, Basic)
        inner.exit = _Exit(function.result)
        inner._block(*parts(function.body))
        # A function without a result returns true, so that it can return early.
        last = TRUE if function.result == VOID else _missing_result(function).cells[0]
        frame.block += [] if any(isinstance(each, Return) for each in frame.block) else [Return(last)]
        return Function(function.name, tuple(kinds), last.type, tuple(frame.block)), frame.changes_state

    def _written_out(self, function: UserFunction, pairs: list[tuple[Formal, Datum]], node: Any) -> Datum:
        frame = self.frame or Frame()
        caller, inner = replace(self, frame=frame), self._in_function(function, {}, frame)
        for formal, datum in pairs:
            if self._is_shared(formal, datum):
                datum = datum.with_indices(frame.saved)
            elif not (datum.kind == "int" and datum.cells[0].type == "real"):  # a parameter cannot be stored
                values = caller._kept(datum, formal.type, formal.is_constant, node)
                may_change = formal.name in function.may_change and not formal.is_constant
                datum = caller._new_local(formal.type, values, node, may_change)
            inner.names.declare(formal.name, datum, formal.place)
        body = parts(function.body)
        early = any(_has(each, "return") for each in body[: -1 if body and body[-1].data == "return" else None])
        result = () if function.result == VOID else caller._slots(function.result, node)
        inner.exit = _Exit(function.result, result, frame.local("bool") if early else None)
        caller.emit(*[Assign((inner.exit.returned,), (FALSE,))] if inner.exit.returned else ())
        inner._block(*body)
        if result and not _always_returns(function.body):
            unfinished = operation("not", [inner.exit.returned]) if inner.exit.returned else TRUE
            caller.emit(If(unfinished, (Assign(result, _missing_result(function).cells),)))
        if self.frame is not None:
            return Datum(function.result, result) if result else NOTHING
        if frame.changes_state or not result:
            raise self._not_a_value(function, node)
        functions = (Function(function.name, (), cell.type, (*frame.block, Return(cell))) for cell in result)
        return Datum(function.result, tuple(Call(each, (), self.source.place(node)) for each in functions))
