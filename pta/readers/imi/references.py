"""Arrays by reference, in a model that knows only cells.

Where copies would be wrong, an array argument or a local array stands for the very cells that it was given, and the
function that takes the argument is inlined. Where that cannot be done the array is copied after all, and `sharing`
refuses the model if the copy makes a difference.
"""

import itertools
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

from pta.errors import InputWarning
from pta.model.evaluation import assignments, expressions_read
from pta.model.expressions import (
    Assign,
    Expression,
    Function,
    If,
    Operation,
    Return,
    Select,
    Statement,
    Type,
    Variable,
    While,
    constant,
)
from pta.readers.imi.containers import is_change, is_shared, refuse_aliases
from pta.readers.imi.expressions import ImiExpressionReader
from pta.readers.imi.names import Data, ImiNames, NewArray, cells, leaves, mapped, shape
from pta.readers.imi.order import accesses, own_assignments, written_slots
from pta.readers.imi.sharing import StaleCopyError
from pta.readers.imi.statements import BodyReader, Translation, data_for
from pta.readers.trees import Node, Token, Tree, parts

_INLINING_COST = 4  # a node of a function takes about as long to inline as this many cells of an array take to make
_Body = TypeVar("_Body")


def with_shared_arrays(
    copying: _Body,
    translate: Callable[[BodyReader], _Body],
    check: Callable[[_Body], None],
    statements_of: Callable[[_Body], Sequence[Statement]],
) -> _Body:
    """The translation that copies arrays if `check` passes it, and otherwise one with references."""

    def check_all(body: _Body) -> None:
        check(body)
        refuse_aliases(statements_of(body))

    try:
        check_all(copying)
    except StaleCopyError:
        pass
    else:
        return copying
    copied: set[int] = set()
    with warnings.catch_warnings(action="ignore", category=InputWarning):  # the first translation has given them
        while True:
            count = len(copied)
            body = translate(_ReferenceReader(copied))
            if len(copied) == count:
                check_all(body)
                return body


class _InlinedCall(NamedTuple):
    name: Token
    statements: tuple[Statement, ...]
    result: Data


class _ReferenceReader(BodyReader):
    """Adds to `copied` the `id` of each piece of text that turns out to need a copy. Its translation is then void."""

    def __init__(self, copied: set[int]) -> None:
        super().__init__()
        self._copied = copied
        self._references: list[tuple[Node, Data]] = []  # those in scope, each with the text that made it

    def block(self, scope: ImiExpressionReader, tree: Tree | None) -> tuple[Statement, ...]:
        outer = len(self._references)
        statements = super().block(scope, tree)
        del self._references[outer:]
        return statements

    def declare(
        self, scope: ImiExpressionReader, kind: Type, dimensions: tuple[int, ...], name: Node, value: Node
    ) -> tuple[Sequence[Statement], Data]:
        array = (
            data_for(replace(scope, inline=None), value, kind, dimensions)
            if dimensions or is_shared(kind)
            else NewArray()
        )
        stored = all(isinstance(leaf, Variable) and leaf.type == kind for leaf in leaves(array))
        if isinstance(array, NewArray) or not stored or id(value) in self._copied:
            return super().declare(scope, kind, dimensions, name, value)
        indices: dict[Expression, Expression] = {}
        statements: list[Statement] = []

        def pinned(cell: Expression) -> Expression:
            """A row is chosen once, so it stays the same when its index changes."""
            if not isinstance(cell, Select):
                return cell
            checked = replace(cell, options=tuple(map(constant, range(len(cell.options)))))
            if checked not in indices:
                (indices[checked],) = cells(self.fresh("int"))
                statements.append(Assign((indices[checked],), (checked,), cell.place))
            return Select(tuple(map(pinned, cell.options)), indices[checked], cell.place)

        self._references.append((value, reference := mapped(pinned, array)))
        return statements, reference

    def returning(
        self, scope: ImiExpressionReader, kind: Type, dimensions: tuple[int, ...], node: Node
    ) -> tuple[Sequence[Statement], Data]:
        return super().declare(scope, kind, dimensions, node, node)

    def evaluating(self, scope: ImiExpressionReader, build: Translation) -> Sequence[Statement]:
        """The bodies of the calls that are inlined run before the statement."""
        calls: list[_InlinedCall] = []
        inner = replace(scope)
        inner.inline = partial(self._inline, inner, calls)
        built = list(build(inner))
        self._notice_replaced(scope.names, built)
        if not calls:
            return built
        # A call that is a statement of its own leaves nothing else to run.
        if built and not _can_run_first(calls, _evaluated_first(built[0])):
            self._copied.update(id(call.name) for call in calls)
        bodies = tuple(statement for call in calls for statement in call.statements)
        if built and isinstance(loop := built[0], While):
            built[0] = replace(loop, body=loop.body + bodies)
        return [*bodies, *built]

    def _notice_replaced(self, names: ImiNames, statements: Sequence[Statement]) -> None:
        """After `u <- ...`, a reference to `u` must keep the old array, which its cells no longer hold."""
        own = set(map(id, own_assignments(statements)))
        for statement in assignments(statements) if self._references else ():
            if any(is_shared(target.type) for target in statement.targets) and not is_change(statement):
                replaced = {cell for cell in leaves(statement.targets) if id(statement) in own or not _is_local(cell)}
                self._copied.update(id(node) for node, held in self._references if replaced.intersection(leaves(held)))
            if whole := names.array_assignments.get(id(statement)):
                targets = {cell for cell in leaves(whole.target) if id(statement) in own or not _is_local(cell)}
                for node, array in self._references:
                    if len(shape(whole.target)) >= len(shape(array)) and not targets.isdisjoint(leaves(array)):
                        self._copied.add(id(node))

    def _inline(
        self, caller: ImiExpressionReader, calls: list[_InlinedCall], function: Function, name: Token, nodes: list[Node]
    ) -> Data | None:
        names = caller.names
        text = names.texts[function]
        arrays = (cell for formal in text.formals for cell in cells(formal) if shape(formal) or is_shared(cell.type))
        slots = {cell.index for cell in arrays if isinstance(cell, Variable)}
        writes = (
            function in names.with_effects
            or slots & written_slots(function.body)
            or any(map(is_change, assignments(function.body)))
        )
        if not (slots and writes) or len(nodes) != len(text.formals) or id(name) in self._copied:
            return None
        names.expand(_INLINING_COST * len(text.tree.subtrees()), caller.source.place(name))
        _, formals, _, block, returned = parts(text.tree)
        scope, outer = ImiExpressionReader(names, text.source, effects=True, draws=True), len(self._references)
        statements: list[Statement] = []
        for formal, like, node in zip(parts(formals), text.formals, nodes, strict=True):
            passing, argument = self.declare(caller, next(cells(like)).type, shape(like), node, node)
            statements += passing
            scope = scope.binding(parts(formal)[0], argument)
        body, scope = self.open_block(scope, block)
        last, result = self.returning(scope, text.kind, shape(text.returned), returned) if text.kind else ((), ())
        del self._references[outer:]
        calls.append(_InlinedCall(name, (*statements, *body, *last), result))
        return result


def _is_local(part: Expression) -> bool:
    return isinstance(part, Variable) and part.local


def _evaluated_first(statement: Statement) -> list[Expression]:
    return [statement.condition] if isinstance(statement, If | While) else list(expressions_read([statement]))


def _surely_evaluated(expression: Expression) -> Iterator[Expression]:
    yield expression
    lazy = isinstance(expression, Operation) and expression.operator in ("and", "or")
    for child in expression.children[:1] if lazy else expression.children:
        yield from _surely_evaluated(child)


def _can_run_first(calls: list[_InlinedCall], rest: list[Expression]) -> bool:
    """Whether each call is always made, and no order among the calls and the rest of the statement could matter."""
    evaluated = {part for expression in rest for part in _surely_evaluated(expression)}
    if any(evaluated.isdisjoint(cells(call.result)) for call in calls):
        return False
    results = {cell for call in calls for cell in cells(call.result)}
    touched = []
    for statements in [*(call.statements for call in calls), tuple(map(Return, rest))]:
        access = accesses(statements)
        reads = access.reads.union(*(filter(_is_local, each.walk()) for each in expressions_read(statements)))
        writes = access.writes.union(*(leaves(each.targets) for each in own_assignments(statements)))
        touched.append((reads | writes, writes - results))
    return not any(writes & used for (used, _), (_, writes) in itertools.permutations(touched, 2))
