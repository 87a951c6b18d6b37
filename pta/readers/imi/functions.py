"""The definitions of a model's own functions."""

from dataclasses import replace
from typing import Any, cast

from pta.errors import InputError
from pta.model.expressions import Function, Return, Statement
from pta.readers.imi.containers import SharedContainerError, is_change, is_shared
from pta.readers.imi.expressions import ImiExpressionReader
from pta.readers.imi.names import Callee, FunctionText, arrange, cell_names, cells, shape
from pta.readers.imi.order import accesses, own_assignments
from pta.readers.imi.references import with_shared_arrays
from pta.readers.imi.sharing import StaleCopyError, check_function
from pta.readers.imi.statements import BodyReader, discrete_type, read_type
from pta.readers.trees import Tree, parts

MAX_CALL_DEPTH = 50


def read_function(scope: ImiExpressionReader, tree: Tree) -> Callee:
    name, names = parts(tree)[0], scope.names

    def translate(body: BodyReader) -> FunctionText:
        return _translate(replace(scope, effects=True, draws=True), tree, body)

    copying = translate(BodyReader())
    _keep_arguments(scope, copying)
    try:
        text = with_shared_arrays(copying, translate, lambda each: check_function(names, each), _all_statements)
    except SharedContainerError:
        text = copying  # each call is checked with the stacks and queues that it passes
    except StaleCopyError:
        if not accesses(copying.statements).has_effects:
            raise
        text = copying  # only updates can call it, and each is checked with the arrays that it passes
    arguments, dimensions = tuple(cell.type for cell in cells(text.formals)), shape(text.returned)
    if text.kind is None:
        functions, dimensions = [Function(str(name), arguments, None, text.statements)], ()
    else:
        functions = [
            Function(cell, arguments, text.kind, (*text.statements, Return(value)))
            for cell, value in zip(cell_names(str(name), dimensions), cells(text.returned), strict=True)
        ]
    for function in functions:
        names.texts[function] = text
        touched = accesses(function.body)
        if touched.call_depth >= MAX_CALL_DEPTH:
            raise scope.source.error(f"calls from '{name}' go more than {MAX_CALL_DEPTH} deep", name)
        if touched.has_effects:
            if dimensions:
                hint = "after 'var w : ... = u', changing w changes u; write array_copy(u) if a copy is meant"
                message = "a function that returns an array cannot also change variables"
                raise scope.source.error(message, name, None if text is copying else hint)
            names.with_effects.add(function)
    return cast(Callee, arrange(cast(Any, iter(functions)), dimensions))


def _all_statements(text: FunctionText) -> list[Statement]:
    return [*text.statements, *map(Return, cells(text.returned))]


def _translate(scope: ImiExpressionReader, tree: Tree, body: BodyReader) -> FunctionText:
    name, formals, result_type, block, returned = parts(tree)
    for formal, formal_type in map(parts, parts(formals)):
        if formal in scope.bound:
            raise scope.source.error(f"the argument '{formal}' is declared twice", formal)
        word, dimensions = read_type(scope, formal_type)
        scope = scope.binding(formal, body.fresh(discrete_type(scope, word), dimensions))
    arguments = tuple(scope.bound.values())
    statements, scope = body.open_block(scope, block)
    word, dimensions = read_type(scope, result_type)
    if (returned is None) != (word == "void"):
        raise scope.source.error(f"'{name}' must {'not ' * (word == 'void')}end with 'return'", name)
    if returned is None:
        return FunctionText(scope.source, tree, arguments, statements, None, ())
    kind = discrete_type(scope, word)
    last, result = body.returning(scope, kind, dimensions, returned)
    for value in cells(result):
        scope.untimed(value, returned, "a result")
    return FunctionText(scope.source, tree, arguments, (*statements, *last), kind, result)


def _keep_arguments(scope: ImiExpressionReader, text: FunctionText) -> None:
    """IMITATOR forbids replacing an array argument, and it is not plain whether the caller would see it."""
    for statement in own_assignments(text.statements):
        if not is_change(statement) and any(
            is_shared(each.type) and each in text.formals for each in statement.targets
        ):
            raise InputError("a stack or a queue that is an argument cannot be replaced as a whole", statement.place)
        if (whole := scope.names.array_assignments.get(id(statement))) and whole.target in text.formals:
            hint = "assign its cells, which the caller sees, or work on a local array"
            raise InputError("an array that is an argument cannot be replaced as a whole", statement.place, hint)
